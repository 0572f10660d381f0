//! The binary as its users meet it, where real perf's text is not the measure.

/// Leaves the test on a machine that lacks a program. CI installs them all.
#[cfg(feature = "tracepoint")]
macro_rules! needs {
    ($program:literal) => {
        if !testdata::has_program($program) {
            return eprintln!("not tested: there is no {}", $program);
        }
    };
}

mod annotate;
mod archive;
mod bad_input;
#[cfg(feature = "tui")]
mod browser;
mod buildid_cache;
mod convert;
mod damage;
#[cfg(feature = "debuginfod")]
mod debuginfod;
mod diff;
mod differences;
mod dlfilter;
mod doctor;
mod export;
mod faults;
mod flamegraph;
mod generate;
mod inject;
mod jit;
mod lines;
mod options;
mod programs;
mod record;
mod report_differences;
mod report_json;
mod right_file;
#[cfg(feature = "tracepoint")]
mod sched;
mod script;
#[cfg(feature = "tracepoint")]
mod scripting;
mod stacks;
mod stat;
mod streams;
#[cfg(feature = "tracepoint")]
mod syscalls;
mod terminal;
#[cfg(feature = "tracepoint")]
mod tracepoints;
mod traces;

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::{fs, thread};

use testdata::Stage;

const SYMBOLS: &str = "--symfs symfs --kallsyms kallsyms";

fn stage(recordings: &[&str]) -> Stage {
    Stage::new(recordings).unwrap()
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(testdata::root().join(name)).unwrap()
}

/// What real perf printed for a case of the tables.
fn perf_text(case: &str) -> String {
    String::from_utf8(fixture(&format!("expected/{case}.txt"))).unwrap()
}

/// ferf with the arguments in `line`, which has no quoting.
fn command(stage: &Stage, line: &str) -> Command {
    let mut command = stage.command(env!("CARGO_BIN_EXE_ferf"));
    command.args(line.split_whitespace());
    // A shell makes its background jobs ignore these, and ferf would too.
    // SAFETY: between fork and exec the closure only makes system calls.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::signal(libc::SIGQUIT, libc::SIG_DFL);
            Ok(())
        })
    };
    command
}

fn ferf(stage: &Stage, line: &str) -> Run {
    Run::of(&mut command(stage, line))
}

/// Runs ferf with a pipe for its standard input.
fn ferf_fed(stage: &Stage, line: &str, input: &[u8]) -> Run {
    let mut command = command(stage, line);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        // ferf may rightly stop reading early.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap().into()
    })
}

/// Runs ferf where no file can grow past so many blocks, which it meets as it does a full disk.
fn ferf_within(blocks: u32, stage: &Stage, line: &str) -> Run {
    let script = format!("ulimit -f {blocks}; exec \"$0\" {line}");
    let mut shell = stage.command("sh");
    Run::of(shell.args(["-c", &script, env!("CARGO_BIN_EXE_ferf")]))
}

/// Starts a command on a stream that stays open, and waits until it has read most of it.
fn under_way(command: &mut Command, stream: &[u8]) -> Child {
    const PIPE_SIZE: usize = 64 << 10;
    assert!(stream.len() > 8 * PIPE_SIZE);
    command.stdin(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(stream).unwrap();
    child
}

#[derive(Debug)]
struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&testdata::without_tip(&output.stdout)).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl Run {
    fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// The output of a run that succeeded in silence.
    #[track_caller]
    fn text(&self) -> &str {
        assert_eq!((self.code, &*self.stderr), (Some(0), ""));
        &self.stdout
    }

    /// The one line of a run that failed, without a panic or a signal.
    #[track_caller]
    fn error(&self) -> &str {
        assert!(matches!(self.code, Some(1 | 129)), "{self:#?}");
        assert_eq!(self.stderr.lines().count(), 1, "{self:#?}");
        &self.stderr
    }
}
