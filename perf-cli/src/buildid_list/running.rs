//! The build ids of the running kernel and its modules.

use std::fs;

use anyhow::Context;
use perf_buildid::{BuildId, LoadedModule};

use crate::compat::Release;

struct Mapped {
    start: u64,
    end: u64,
    id: Option<BuildId>,
    name: String,
}

pub fn kernel_id() -> anyhow::Result<Vec<u8>> {
    let id = perf_buildid::of_running_kernel();
    let id = id.context("/sys/kernel/notes: the kernel's build id cannot be read")?;
    Ok(format!("{id}\n").into_bytes())
}

/// A line for the kernel and for each module, in order of address.
pub fn kernel_maps(release: Release) -> anyhow::Result<Vec<u8>> {
    let module = |module: LoadedModule| Mapped {
        start: module.addresses.start,
        end: module.addresses.end,
        id: perf_buildid::of_loaded_module(&module.name),
        name: module.path,
    };
    let mut all = Vec::from_iter(perf_buildid::loaded_modules().into_iter().map(module));
    all.push(kernel(release)?);
    all.sort_by_key(|mapped| mapped.start);
    let line = |Mapped {
                    start,
                    end,
                    id,
                    name,
                }| {
        let id = id.map(|id: BuildId| id.to_string()).unwrap_or_default();
        format!("{id} {start:16x} {end:16x} {name}\n").into_bytes()
    };
    Ok(all.into_iter().flat_map(line).collect())
}

fn kernel(release: Release) -> anyhow::Result<Mapped> {
    let symbols = fs::read_to_string("/proc/kallsyms").context("/proc/kallsyms")?;
    let address = |name: &str| {
        let line = symbols.lines().find(|line| line.ends_with(name))?;
        u64::from_str_radix(line.split(' ').next()?, 16).ok()
    };
    let data_end = || address(" _edata").filter(|_| release > Release::V6_1);
    Ok(Mapped {
        start: address(" _text")
            .or_else(|| address(" _stext"))
            .unwrap_or(0),
        end: data_end()
            .or_else(|| address(" _etext"))
            .unwrap_or(u64::MAX),
        id: perf_buildid::of_running_kernel(),
        name: "[kernel.kallsyms]".into(),
    })
}
