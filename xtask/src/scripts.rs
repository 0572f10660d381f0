//! `cargo xtask scripts`: the scripts that come with perf must print under ferf what they print
//! under perf.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use testdata::Stage;

use crate::perf::{self, Perf};
use crate::process;

#[derive(clap::Args)]
pub struct Options {
    /// Where perf's scripts are installed.
    #[arg(long, value_name = "DIR", default_value = "/usr/lib/perf-core")]
    exec_path: PathBuf,
    /// Check this binary, and build none.
    #[arg(long, value_name = "PATH")]
    ferf: Option<PathBuf>,
}

/// Threads that contend for a lock, and programs that read, write and fail. Only this is recorded.
const WORKLOAD: &str = "ls /no/such/file; cat / ; seq 20000 | sort --parallel=2 | gzip | wc -c
    python3 -c 'import concurrent.futures as f; list(f.ThreadPoolExecutor(3).map(sum, [range(400000)] * 9))'";

/// A script with its arguments, and either the events to record for it or a recording in testdata.
const CHECKS: [(&str, &str); 13] = [
    ("python/syscall-counts.py", "raw_syscalls:sys_enter"),
    ("python/syscall-counts.py sort", "raw_syscalls:sys_enter"),
    ("python/syscall-counts-by-pid.py", "raw_syscalls:sys_enter"),
    ("python/failed-syscalls-by-pid.py", "raw_syscalls:sys_exit"),
    (
        "python/futex-contention.py",
        "syscalls:sys_enter_futex,syscalls:sys_exit_futex",
    ),
    ("python/stackcollapse.py", "chains-6.1.data"),
    (
        "python/stackcollapse.py --include-tid --kernel",
        "inlined.data",
    ),
    ("python/intel-pt-events.py", "pt.data"),
    ("python/intel-pt-events.py --insn-trace", "pt.data"),
    ("python/intel-pt-events.py --src-trace", "pt-thread.data"),
    (
        "perl/rw-by-pid.pl",
        "syscalls:sys_*_read,syscalls:sys_*_write",
    ),
    ("perl/failed-syscalls.pl", "raw_syscalls:sys_exit"),
    (
        "perl/wakeup-latency.pl",
        "sched:sched_switch,sched:sched_wakeup",
    ),
];

/// What perf's `Util.py` prints when its Python cannot name system calls.
const NO_AUDIT: &str = "package to get syscall names";

pub fn run(options: &Options) -> Result<()> {
    let (perfs, ferf) = (perf::installed(), process::ferf(options.ferf.as_deref())?);
    let oldest = perf::find(&perfs, "6.1")?;
    let mut failures = 0;
    for (line, source) in CHECKS {
        let is_fixture = source.ends_with(".data");
        let stage = Stage::new(if is_fixture {
            std::slice::from_ref(&source)
        } else {
            &[]
        })?;
        if !is_fixture {
            let mut record = stage.command(oldest);
            record.args([
                "record",
                "-q",
                "-N",
                "-m",
                "1024",
                "-o",
                "perf.data",
                "-e",
                source,
            ]);
            process::output(record.args(["--", "sh", "-c", WORKLOAD]))?;
        }
        let check = Check {
            stage,
            recording: if is_fixture { source } else { "perf.data" },
            line,
            exec_path: &options.exec_path,
        };
        let verdicts: Vec<_> = perfs
            .iter()
            // 6.1 takes `??:0` for a source line, where its successors say that there is none.
            .filter(|perf| !(perf.release == "6.1" && line.ends_with("--src-trace")))
            .map(|perf| (perf, check.compare(perf, &ferf)))
            .collect();
        for (perf, verdict) in &verdicts {
            let words = match verdict {
                Verdict::Same(lines) => &format!("the same {lines} lines"),
                Verdict::Different(how) => how,
                Verdict::Unable(why) => &format!("this perf cannot run it: {why:.120}"),
            };
            println!("{line:48} {:5} {words}", perf.release);
        }
        let any = |test: fn(&Verdict) -> bool| verdicts.iter().any(|(_, it)| test(it));
        let is_met = any(|it| matches!(it, Verdict::Same(_)))
            && !any(|it| matches!(it, Verdict::Different(_)));
        failures += usize::from(!is_met);
    }
    ensure!(
        failures == 0,
        "{failures} scripts differ, or no perf can run them"
    );
    Ok(())
}

enum Verdict {
    Same(usize),
    Different(String),
    Unable(String),
}

struct Check<'a> {
    stage: Stage,
    recording: &'a str,
    line: &'a str,
    exec_path: &'a Path,
}

impl Check<'_> {
    fn compare(&self, perf: &Perf, ferf: &Path) -> Verdict {
        let mut command = self.stage.command(&perf.program);
        let expected = self.text(command.envs(perf::python_home(&perf.release)));
        let expected = match expected {
            Ok(text) if text.is_empty() => return Verdict::Unable("it prints nothing".into()),
            Ok(text) if text.contains(NO_AUDIT) => {
                return Verdict::Unable("it lacks `audit`".into());
            }
            Ok(text) => text,
            Err(error) => return Verdict::Unable(format!("{error:#}").replace('\n', " ")),
        };
        match self.text(self.stage.command(ferf).env("FERF_COMPAT", &perf.release)) {
            Ok(text) if text == expected => Verdict::Same(text.lines().count()),
            Ok(text) => {
                let same = text
                    .lines()
                    .zip(expected.lines())
                    .take_while(|(a, b)| a == b)
                    .count();
                let [ours, theirs] = [&text, &expected].map(|it| it.lines().nth(same));
                Verdict::Different(format!("DIFFERS\n  perf: {theirs:?}\n  ferf: {ours:?}"))
            }
            Err(error) => Verdict::Different(format!("FAILS: {error:#}")),
        }
    }

    fn text(&self, command: &mut Command) -> Result<String> {
        let mut words = self.line.split(' ');
        let script = self
            .exec_path
            .join("scripts")
            .join(words.next().unwrap_or_default());
        command.args([
            "script",
            "-i",
            self.recording,
            "--symfs",
            "symfs",
            "--kallsyms",
            "kallsyms",
        ]);
        command.arg("-s").arg(script).arg("--").args(words);
        command
            .env("PERF_EXEC_PATH", self.exec_path)
            .env("PYTHONDONTWRITEBYTECODE", "1");
        // Some of the Perl scripts break ties by the order of a hash.
        command
            .env("PERL_HASH_SEED", "0")
            .env("PERL_PERTURB_KEYS", "0");
        Ok(String::from_utf8_lossy(&process::output(command)?).into())
    }
}
