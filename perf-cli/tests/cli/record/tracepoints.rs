//! Recording tracepoints, and tracing as a program runs.

use std::fs;

use super::{Running, able_to, record, wait_until};
use crate::ferf;

const CALLS: &str = "-e raw_syscalls:sys_enter";

fn kernel_copies_paths() -> bool {
    let format = fs::read_to_string("/sys/kernel/tracing/events/syscalls/sys_enter_openat/format");
    format.is_ok_and(|format| format.contains("__filename_val"))
}

#[test]
fn a_filter_keeps_only_its_hits() {
    let stage = able_to!(CALLS);
    let copy = "dd if=/dev/zero of=/dev/null bs=777 count=25 status=none";
    assert_eq!(
        record(
            &stage,
            &format!("-e raw_syscalls:sys_exit --filter ret==777 {copy}")
        ),
        50
    );
    assert_eq!(
        ferf(&stage, "script -F trace")
            .text()
            .matches(" = 777\n")
            .count(),
        50
    );
}

#[test]
fn a_killed_recorder_leaves_the_formats() {
    let stage = able_to!(CALLS);
    let work = Running::work(&stage);
    let recorder = Running::ferf(&stage, &format!("record {CALLS} -o out -p {}", work.0.id()));
    let script = || ferf(&stage, "script -i out -F event,trace").stdout;
    wait_until(|| !script().is_empty());
    drop(recorder);
    assert!(
        script().starts_with("raw_syscalls:sys_enter: NR "),
        "{}",
        script()
    );
}

#[test]
fn a_command_is_traced_with_its_paths() {
    let stage = able_to!(CALLS);
    let name = "long-".repeat(12);
    let run = ferf(&stage, &format!("trace -e openat,exit_group cat {name}"));
    assert_eq!(run.code, Some(0), "{run:#?}");
    assert!(run.stderr.contains("exit_group(error_code: 1)"), "{run:#?}");
    assert!(!run.stderr.contains("mmap("), "{run:#?}");
    if kernel_copies_paths() {
        let call = format!("openat(dfd: CWD, filename: \"{name}\"");
        let line = run
            .stderr
            .lines()
            .find(|line| line.contains(&call))
            .expect(&run.stderr);
        assert!(
            line.ends_with("= -1 ENOENT (No such file or directory)"),
            "{line}"
        );
    }
}

#[test]
fn a_running_process_is_traced_until_enough_is_shown() {
    let stage = able_to!(CALLS);
    let work = Running::work(&stage);
    let run = ferf(
        &stage,
        &format!("trace -e clock_gettime --max-events 3 -p {}", work.0.id()),
    );
    assert_eq!(
        (run.code, run.stderr.matches("clock_gettime(").count()),
        (Some(0), 3),
        "{run:#?}"
    );
}

#[test]
fn a_summary_is_the_same_live_and_from_a_recording() {
    let stage = able_to!(CALLS);
    let copy = "dd if=/dev/zero of=/dev/null count=321 status=none";
    ferf(&stage, &format!("trace record -q -o out {copy}")).text();
    for line in ["trace -s -i out".into(), format!("trace -s {copy}")] {
        let summary = ferf(&stage, &line).stderr;
        let is_row = |line: &str| line.split_whitespace().take(2).eq(["write", "321"]);
        assert!(summary.lines().any(is_row), "{summary}");
    }
}
