//! The flags of `inject`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, bail};
use bstr::ByteSlice;
use clap::ArgAction;
use foldhash::HashMap;
use perf_buildid::BuildId;

use crate::filter::Names;
use crate::input::InputArgs;
use crate::itrace::ItraceArgs;
use crate::options::LACKING;
use crate::symbol_args::SymbolArgs;

#[derive(Debug, clap::Args)]
#[command(mut_arg("input", |arg| arg.default_value("-").help("The recording, or - for stdin")))]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    /// The new recording, or - for a stream on stdout
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,
    /// Add the build ids of the files that have samples
    #[arg(short = 'b', long)]
    build_ids: bool,
    /// Add the build ids of all mapped files
    #[arg(long)]
    buildid_all: bool,
    /// Drop the mappings of files without samples, and put build ids in the others
    #[arg(short = 'B', long)]
    mmap2_buildids: bool,
    /// Put build ids in all mappings
    #[arg(long)]
    mmap2_buildid_all: bool,
    /// The ids to use for these paths; implies -b
    #[arg(long, value_name = "ID PATH[,ID PATH...]")]
    known_build_ids: Option<OsString>,
    /// Write a file for each function in the jitdump files, and add mappings of them
    #[arg(short, long)]
    pub jit: bool,
    #[command(flatten)]
    pub traces: ItraceArgs,
    /// With --itrace, drop the recorded samples and context switches
    #[arg(long)]
    pub strip: bool,
    /// With --itrace, read the kernel's code from this vmlinux
    #[arg(short = 'k', long, value_name = "FILE")]
    vmlinux: Option<PathBuf>,
    /// With --itrace, use kallsyms even if a vmlinux is found
    #[arg(long)]
    ignore_vmlinux: bool,
    /// With --itrace, take kernel symbols from this copy of /proc/kallsyms
    #[arg(long, value_name = "FILE")]
    kallsyms: Option<PathBuf>,
    /// With --itrace, look for binaries under this directory
    #[arg(long, value_name = "DIR[,LAYOUT]", help_heading = crate::options::OWN)]
    symfs: Option<OsString>,
    /// Show each build id on stderr
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    #[command(flatten)]
    unsupported: Unsupported,
}

/// perf's flags that ferf lacks.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct Unsupported {
    #[arg(short, long, hide = true, help_heading = LACKING)]
    sched_stat: bool,
    #[arg(long, hide = true, help_heading = LACKING, num_args = 0..=1, require_equals = true)]
    vm_time_correlation: Option<Option<OsString>>,
    #[arg(long, hide = true, help_heading = LACKING, num_args = 0..=1, require_equals = true)]
    guest_data: Option<Option<OsString>>,
    #[arg(long, hide = true, help_heading = LACKING)]
    guestmount: Option<OsString>,
    #[arg(long, hide = true, help_heading = LACKING)]
    unwind_style: Option<OsString>,
    #[arg(long, hide = true, help_heading = LACKING)]
    convert_callchain: bool,
    #[arg(long, hide = true, help_heading = LACKING)]
    aslr: bool,
}

/// Which ids are added, and where.
#[derive(Clone, Copy)]
pub struct Style {
    /// In the mappings, and not in records or the header.
    pub in_mappings: bool,
    /// Only for files with samples.
    pub only_hit: bool,
}

impl Args {
    pub fn check(&self) -> anyhow::Result<()> {
        let dependent = [
            ("strip", self.strip),
            ("vmlinux", self.vmlinux.is_some()),
            ("ignore-vmlinux", self.ignore_vmlinux),
            ("kallsyms", self.kallsyms.is_some()),
            ("symfs", self.symfs.is_some()),
        ];
        if let Some((flag, _)) = dependent
            .iter()
            .find(|(_, given)| *given && !self.traces.is_given())
        {
            bail!("inject --{flag} needs --itrace");
        }
        Ok(())
    }

    /// Where the code of a trace is found.
    pub fn symbols(&self) -> SymbolArgs {
        SymbolArgs {
            symfs: self.symfs.clone(),
            kallsyms: self.kallsyms.clone(),
            vmlinux: self.vmlinux.clone(),
            ignore_vmlinux: self.ignore_vmlinux,
            ..SymbolArgs::default()
        }
    }

    /// Of several flags, the one that perf prefers.
    pub fn style(&self) -> Option<Style> {
        let styles = [
            (self.buildid_all, false, false),
            (self.build_ids, false, true),
            (self.mmap2_buildid_all, true, false),
            (self.mmap2_buildids, true, true),
            (self.known_build_ids.is_some(), false, true),
        ];
        let (_, in_mappings, only_hit) = styles.into_iter().find(|(given, ..)| *given)?;
        Some(Style {
            in_mappings,
            only_hit,
        })
    }

    pub fn known_ids(&self) -> anyhow::Result<HashMap<Vec<u8>, BuildId>> {
        let mut known = HashMap::default();
        let list = Names::parse(self.known_build_ids.as_deref().unwrap_or_default());
        for entry in list.context("--known-build-ids")?.sorted() {
            let entry = entry.trim_ascii_start();
            let parsed = entry.split_once_str(" ").and_then(|(id, path)| {
                let path = Some(path.trim_ascii_start()).filter(|path| !path.is_empty());
                Some((path?, BuildId::from_hex(id.to_str().ok()?)?))
            });
            match parsed {
                Some((path, id)) => drop(known.entry(path.to_vec()).or_insert(id)),
                None if entry.is_empty() => {}
                None => bail!(
                    "--known-build-ids: `{}` is not a hexadecimal id, a space and a path",
                    entry.as_bstr()
                ),
            }
        }
        Ok(known)
    }
}
