//! The recordings that are timed, and how they are made.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::jit_map;
use crate::process;

pub struct Input {
    pub name: &'static str,
    /// How many times faster than the fastest perf ferf must be.
    pub target: f64,
    options: &'static [&'static str],
    workload: Workload,
}

enum Workload {
    /// Deep stacks through C++ and JIT code in one process.
    Node { seconds: f64 },
    /// Thousands of short processes.
    Compiler { files: f64 },
    /// System calls, context switches and allocations of `tar` and `dd`.
    Copy { blocks: f64 },
}

pub const ALL: [Input; 5] = [
    Input {
        name: "flat",
        target: 5.0,
        options: &["-e", "cpu-clock", "-c", "25000"],
        workload: Workload::Node { seconds: 40.0 },
    },
    Input {
        name: "fp",
        target: 10.0,
        options: &["-e", "cpu-clock", "-c", "50000", "-g"],
        workload: Workload::Node { seconds: 25.0 },
    },
    Input {
        name: "zstd",
        target: 10.0,
        options: &["-e", "cpu-clock", "-c", "50000", "-g", "-z"],
        workload: Workload::Node { seconds: 25.0 },
    },
    Input {
        name: "build",
        target: 10.0,
        options: &["-e", "cpu-clock", "-c", "100000", "-g"],
        workload: Workload::Compiler { files: 700.0 },
    },
    Input {
        name: "tracepoints",
        target: 10.0,
        options: &["-e", TRACEPOINTS],
        workload: Workload::Copy { blocks: 300_000.0 },
    },
];

const TRACEPOINTS: &str = "raw_syscalls:sys_enter,raw_syscalls:sys_exit,syscalls:sys_enter_openat,\
    sched:sched_switch,sched:sched_waking,kmem:kmalloc,kmem:kfree,kmem:mm_page_alloc";

const NODE: [&str; 4] = [
    "node",
    "--perf-basic-prof",
    "--logfile=/dev/null",
    "--no-logfile-per-isolate",
];

/// One of [`ALL`].
pub fn named(name: &str) -> &'static Input {
    let input = ALL.iter().find(|input| input.name == name);
    input.expect("the tasks name only inputs that exist")
}

impl Input {
    pub fn path(&self, dir: &Path) -> PathBuf {
        dir.join(self.name).with_extension("data")
    }

    pub fn record_if_missing(&self, perf: &str, dir: &Path, scale: f64) -> Result<()> {
        let path = self.path(dir);
        if path.exists() {
            return Ok(());
        }
        eprintln!("recording {}", path.display());
        let unfinished = path.with_extension("part");
        let mut command = Command::new(perf);
        command.args(["record", "-q", "-N", "-m", "64M"]);
        command
            .args(self.options)
            .arg("-o")
            .arg(&unfinished)
            .arg("--");
        command.env("DEBUGINFOD_URLS", "").stdout(Stdio::null());
        let scripts = process::workspace().join("xtask/workloads");
        match self.workload {
            Workload::Node { seconds } => {
                command.args(NODE).arg(scripts.join("service.js"));
                let pid_file = tempfile::NamedTempFile::new()?;
                command
                    .arg((seconds * scale).to_string())
                    .arg(pid_file.path());
                process::run(&mut command)?;
                let pid: u32 = fs::read_to_string(pid_file)?.parse()?;
                jit_map::drop_overlaps(Path::new(&format!("/tmp/perf-{pid}.map")))?;
            }
            Workload::Copy { blocks } => {
                let count = (blocks * scale).ceil();
                let line = format!(
                    "tar -cf - /usr/include 2>/dev/null | dd bs=512 count={count} status=none"
                );
                process::run(command.args(["sh", "-c", &line]))?;
            }
            Workload::Compiler { files } => {
                command.arg("sh").arg(scripts.join("compile.sh"));
                process::run(command.arg((files * scale).ceil().to_string()))?;
            }
        }
        Ok(fs::rename(unfinished, path)?)
    }
}
