//! The lines that other tools run. Those of Hotspot and gProfiler's `record` are in `steering`.

use std::os::unix::fs::symlink;

use super::{able_to, record};
use crate::{Run, SYMBOLS, ferf, stage};

#[test]
fn cargo_flamegraph_gets_whole_stacks() {
    let stage = able_to!("");
    for flags in ["", "-z=3"] {
        record(
            &stage,
            &format!("-F 997 --call-graph dwarf,64000 -g {flags} ./work 50 -0"),
        );
        for flag in ["", "--no-inline"] {
            let script = ferf(&stage, &format!("script --force {flag} -i perf.data")).stdout;
            let has_all = |stack: &str| {
                [" spin+", " main+", " _start+"]
                    .iter()
                    .all(|it| stack.contains(it))
            };
            assert!(
                script.split("\n\n").filter(|it| has_all(it)).count() > 10,
                "{script}"
            );
        }
    }
}

#[test]
fn each_line_that_reads_a_recording_gives_what_its_tool_looks_for() {
    let stage = stage(&["chains.data", "branches.data"]);
    for (line, wanted) in [
        // FlameGraph, inferno, speedscope, Firefox Profiler and gProfiler
        ("--header -i chains.data", "# cmdline :"),
        ("-F +pid -i chains.data", "/"),
        ("-F +srcline -i chains.data", "cpu-clock"),
        // perf2bolt
        ("-F pid,event,ip -f -i chains.data", "cpu-clock"),
        ("-F pid,ip,brstack -f -i branches.data", "/0x"),
        (
            "--show-mmap-events --no-itrace -f -i chains.data",
            "PERF_RECORD_MMAP2",
        ),
        (
            "--show-task-events --no-itrace -f -i chains.data",
            "PERF_RECORD_COMM exec",
        ),
        // llvm-profgen
        (
            "--show-mmap-events -F comm,pid -i chains.data",
            "PERF_RECORD_MMAP2",
        ),
    ] {
        let run = ferf(&stage, &format!("script {line} {SYMBOLS}"));
        assert!(
            run.code == Some(0) && run.stdout.contains(wanted),
            "{line}: {run:#?}"
        );
    }
    assert!(
        ferf(&stage, "buildid-list -f -i chains.data")
            .text()
            .contains(" /srv/bin/")
    );
    let run = ferf(&stage, "script -F pid,event,addr,ip -f -i chains.data");
    let refusal = "' event do not have ADDR attribute set. Cannot print 'addr' field.";
    assert!(run.error().contains("Samples for '") && run.stderr.contains(refusal));

    let pid = ferf(&stage, "script -F pid -i branches.data").stdout;
    let pid = pid.split_whitespace().next().unwrap();
    let run = ferf(
        &stage,
        &format!("script -F ip,brstack --pid {pid} -i branches.data"),
    );
    assert!(run.stdout.contains("/0x"));
}

#[test]
fn under_the_name_perf_it_is_the_same() {
    let stage = stage(&["flat.data"]);
    symlink(env!("CARGO_BIN_EXE_ferf"), stage.path("perf")).unwrap();
    for line in [
        "--version",
        "version --build-options",
        "evlist -i flat.data",
        "kvm",
    ] {
        let perf = Run::of(stage.command(stage.path("perf")).args(line.split(' ')));
        let ferf = ferf(&stage, line);
        assert_eq!(
            (perf.code, perf.stdout, perf.stderr),
            (ferf.code, ferf.stdout, ferf.stderr)
        );
    }
}

#[test]
fn magic_trace_gets_the_branches_of_a_trace() {
    let fields = "pid,tid,time,flags,ip,addr,sym,symoff,synth,dso,event,period";
    let line = format!("script -i pt.data --ns --itrace=bep -F {fields} {SYMBOLS}");
    let text = ferf(&stage(&["pt.data"]), &line).stdout;
    for wanted in [" call ", " return ", " => ", " cbr: "] {
        assert!(text.contains(wanted), "{wanted}: {text}");
    }
}
