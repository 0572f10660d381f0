//! The build ids of the running kernel and its modules.

use std::fs;

use anyhow::Context;
use foldhash::HashMap;
use perf_buildid::BuildId;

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
    // A kernel built without modules has no such file.
    let list = fs::read_to_string("/proc/modules").unwrap_or_default();
    let mut all = modules(&list, &module_paths());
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

/// Reads the lines of /proc/modules: name, size, users, dependents, state and address.
fn modules(list: &str, paths: &HashMap<String, String>) -> Vec<Mapped> {
    let module = |line: &str| {
        let [name, size, _, _, _, start, ..] = line.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let start = u64::from_str_radix(start.strip_prefix("0x")?, 16).ok()?;
        Some(Mapped {
            start,
            end: start.saturating_add(size.parse().ok()?),
            id: perf_buildid::of_loaded_module(name),
            name: paths
                .get(name)
                .cloned()
                .unwrap_or_else(|| format!("[{name}]")),
        })
    };
    list.lines().filter_map(module).collect()
}

/// The installed file of each module, by the name that the kernel knows it by.
fn module_paths() -> HashMap<String, String> {
    let system = rustix::system::uname();
    let directory = format!("/lib/modules/{}", system.release().to_string_lossy());
    let index = fs::read_to_string(format!("{directory}/modules.dep")).unwrap_or_default();
    let entry = |line: &str| {
        let (path, _dependencies) = line.split_once(':')?;
        let (name, _compression) = path.rsplit('/').next()?.split_once(".ko")?;
        Some((name.replace('-', "_"), format!("{directory}/{path}")))
    };
    index.lines().filter_map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_goes_by_its_file_if_it_has_one() {
        let list = "one_a 4096 0 - Live 0xffffffffc0001000 (O)\ntwo 16 1 one_a, Live 0x10\n";
        let found = modules(
            list,
            &[("two".into(), "/m/two.ko".into())].into_iter().collect(),
        );
        let found: Vec<_> = found.iter().map(|it| (it.name.as_str(), it.end)).collect();
        assert_eq!(
            found,
            [("[one_a]", 0xffff_ffff_c000_2000), ("/m/two.ko", 0x20)]
        );
    }
}
