//! `--dlfilter`, beyond the cases that real perf answers.

use std::fs;

use testdata::Stage;

use crate::{Run, SYMBOLS, command, ferf, perf_text, stage};

fn with_filter() -> Stage {
    let stage = stage(&["flat.data", "pt.data"]);
    stage.build_filter().unwrap();
    stage
}

#[test]
fn magic_trace_gets_only_the_branches_between_functions() {
    let stage = with_filter();
    let fields = "pid,tid,time,flags,ip,addr,sym,symoff,synth,dso,event,period";
    let line = format!("script -i pt.data {SYMBOLS} --ns --itrace=bep -F {fields}");
    let all = ferf(&stage, &line);
    let stays = |line: &str| {
        let function = |end: &str| Some(end.split_once("+0x")?.0.rsplit(' ').next()?.to_owned());
        let ends = line
            .split_once("=>")
            .map(|(from, to)| [from, to].map(function));
        matches!(ends, Some([Some(from), Some(to)]) if from == to)
    };
    let (within, between): (Vec<_>, Vec<_>) = all.text().lines().partition(|line| stays(line));
    assert!(within.len() > 10 && between.len() > 10);
    let kept = ferf(
        &stage,
        &format!("{line} --dlfilter filter.so --dlarg changes"),
    );
    assert_eq!(kept.text().lines().collect::<Vec<_>>(), between);
}

#[test]
fn a_failing_filter_is_named_and_still_stopped() {
    let stage = with_filter();
    let run = |mode| {
        let line = format!("script -i flat.data {SYMBOLS} --dlfilter filter.so --dlarg {mode}");
        ferf(&stage, &line)
    };
    assert!(
        run("fail-start")
            .error()
            .contains("filter.so: `start` failed with -5")
    );
    assert!(run("fail-stop").error().contains("`stop` failed with -1"));
    let failed = run("fail-event");
    assert!(failed.error().contains("`filter_event` failed with -22"));
    let whole = perf_text("flat.data/script@7.3");
    let before: String = whole.split_inclusive('\n').take(2).collect();
    assert_eq!(failed.stdout, before + "stop after 3\n");
}

#[test]
fn what_is_no_filter_is_refused() {
    let stage = with_filter();
    let run = |name| ferf(&stage, &format!("script -i flat.data --dlfilter {name}"));
    assert!(run("absent.so").error().contains("absent.so"));
    assert!(run("flat.data").error().contains("./flat.data"));
    fs::write(stage.path("other.c"), "int other;").unwrap();
    Run::of(
        stage
            .command("cc")
            .args(["-shared", "-o", "other.so", "other.c"]),
    )
    .text();
    assert!(run("other.so").error().contains("it is no filter"));
}

#[test]
fn installed_filters_are_listed_and_found() {
    let stage = with_filter();
    fs::create_dir_all(stage.path("core/dlfilters")).unwrap();
    fs::copy(stage.path("filter.so"), stage.path("core/dlfilters/far.so")).unwrap();
    fs::write(stage.path("junk.so"), "junk").unwrap();
    let run = |line| Run::of(command(&stage, line).env("PERF_EXEC_PATH", "core"));
    let entry = |name| format!("  {name:36} A filter for tests\n");
    let list = format!(
        "List of available dlfilters:\n{}{}",
        entry("filter.so"),
        entry("far.so")
    );
    assert_eq!(run("script --list-dlfilters").text(), list);
    let details = format!("{0:39}Its argument says\n{0:39}what it does\n", "");
    assert!(run("script -v --list-dlfilters").text().ends_with(&details));
    let found = run("script -i flat.data -F tid --dlfilter far.so");
    assert!(found.text().contains("\nstop after "));
}
