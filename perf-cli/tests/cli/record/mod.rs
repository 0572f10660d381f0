//! Recording real programs. Where the kernel refuses that, these tests say so and check nothing.

mod binaries;
mod clients;
mod endings;
mod flames;
mod samples;
mod steering;
mod top;
#[cfg(feature = "tracepoint")]
mod tracepoints;

use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use testdata::Stage;

use crate::{command, ferf, stage};

/// Runs in NAME for as many milliseconds of CPU time as its first argument says, then sleeps for
/// those of its second.
const WORK: &str = r#"
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
char name[] = TEXT;
void NAME(long end) { while (clock() < end) for (volatile int i = 0; i < 100000; i++); }
void nap(long ms) { usleep(ms * 1000); }
int main(int count, char **words) {
    NAME(atol(words[1]) * (CLOCKS_PER_SEC / 1000));
    if (count > 2) nap(atol(words[2]));
}
"#;

/// The event for a short run. Cycles, the default with a PMU, start with a burst of samples.
const CLOCK: &str = "-e cpu-clock";

fn compile(stage: &Stage, program: &str, function: &str) {
    fs::write(stage.path("work.c"), WORK).unwrap();
    let mut cc = stage.command("cc");
    cc.args([
        "work.c",
        "-g",
        "-fno-omit-frame-pointer",
        "-Wl,--build-id",
        "-o",
        program,
    ]);
    cc.args([format!("-DNAME={function}"), format!("-DTEXT={function:?}")]);
    assert!(cc.status().unwrap().success());
}

/// A stage with `./work`, which spins in `spin`, if this user may open these events.
fn stage_for(events: &str) -> Option<Stage> {
    let stage = stage(&[]);
    let run = ferf(&stage, &format!("record -qB -o /dev/null {events} true"));
    let refusals = [
        "perf_event_paranoid",
        "seccomp",
        "CONFIG_PERF_EVENTS",
        "permission is denied",
        "tracefs",
        // What sandboxes that stand in for the kernel answer.
        "No such device",
    ];
    if refusals.iter().any(|words| run.stderr.contains(words)) {
        eprintln!("not tested: {}", run.stderr);
        return None;
    }
    run.text();
    compile(&stage, "work", "spin");
    Some(stage)
}

/// Leaves the test unless the events can be opened.
macro_rules! able_to {
    ($events:expr) => {
        match $crate::record::stage_for($events) {
            Some(stage) => stage,
            None => return,
        }
    };
}
use able_to;

/// Records into `perf.data`, and gives the number of samples that the recorder announces.
#[track_caller]
fn record(stage: &Stage, line: &str) -> usize {
    let event = if line.contains("-e ") { "" } else { CLOCK };
    let run = ferf(stage, &format!("record -o perf.data {event} {line}"));
    assert_eq!(run.code, Some(0), "{run:#?}");
    announced(&run.stderr)
}

#[track_caller]
fn announced(stderr: &str) -> usize {
    let (before, _) = stderr.rsplit_once(" samples) ]").expect(stderr);
    before.rsplit_once('(').unwrap().1.parse().unwrap()
}

/// The function of each sample.
#[track_caller]
fn functions(stage: &Stage, file: &str) -> Vec<String> {
    let run = ferf(stage, &format!("script -i {file} -G -F ip,sym"));
    assert_eq!(run.code, Some(0), "{run:#?}");
    let last_word = |line: &str| line.split_whitespace().last().map(String::from);
    run.stdout.lines().filter_map(last_word).collect()
}

#[track_caller]
fn assert_mostly(functions: &[String], name: &str) {
    let count = functions.iter().filter(|it| *it == name).count();
    assert!(
        count > 10 && 2 * count > functions.len(),
        "{name}: {functions:?}"
    );
}

/// Records into a new file until that has samples in `spin`.
#[track_caller]
fn record_a_while(stage: &Stage, file: &str, line: &str) {
    let mut recorder = Running::ferf(stage, &format!("record -o {file} {line}"));
    wait_for_samples(stage, file);
    recorder.signal(Signal::INT);
    recorder.0.wait().unwrap();
}

/// A process of the test's, which does not outlive it.
struct Running(Child);

impl Running {
    fn ferf(stage: &Stage, line: &str) -> Self {
        Self(
            command(stage, line)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    /// `./work`, once it has been executed.
    fn work(stage: &Stage) -> Self {
        Self(
            stage
                .command(stage.path("work"))
                .arg("600000")
                .spawn()
                .unwrap(),
        )
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Waits until a recording under way has some dozens of samples in `spin`.
#[track_caller]
fn wait_for_samples(stage: &Stage, file: &str) {
    let script = || ferf(stage, &format!("script -i {file} -G -F ip,sym")).stdout;
    wait_until(|| script().matches(" spin\n").count() > 40);
}
