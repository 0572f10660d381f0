//! Inlined calls and source lines, from debug information in every form and state.

use std::fs;

use testdata::Stage;

use crate::{Run, ferf, fixture, perf_text, stage};

const WHOLE: &str = "inlined.data/script_-F_+srcline@7.3";
const WITHOUT_CALLS: &str = "inlined.data/script_--no-inline@7.3";

/// A stage with the program in the directory `own`, after a shell has run `change` there.
pub fn changed(change: &str) -> Stage {
    let stage = stage(&["inlined.data"]);
    fs::create_dir(stage.path("own")).unwrap();
    fs::write(stage.path("own/inlined"), fixture("symfs/srv/bin/inlined")).unwrap();
    let mut shell = stage.command("sh");
    let shell = shell.args(["-ec", change]).current_dir(stage.path("own"));
    assert!(shell.status().unwrap().success(), "{change}");
    stage
}

fn script(stage: &Stage, options: &str) -> Run {
    ferf(
        stage,
        &format!("script -i inlined.data --symfs own,flat {options}"),
    )
}

/// The one warning of a run that succeeded.
#[track_caller]
fn warning(run: &Run) -> &str {
    assert_eq!(
        (run.code, run.stderr.lines().count()),
        (Some(0), 1),
        "{}",
        run.stderr
    );
    let start = "ferf: warning: source lines or inlined calls of /srv/bin/inlined are missing: ";
    run.stderr
        .strip_prefix(start)
        .expect(&run.stderr)
        .trim_end()
}

#[test]
fn every_form_of_debug_information_gives_the_text_of_the_plain_one() {
    let kept = ["zstd", "dwo", "dwp", "dwz", "dwz5"];
    let kept = kept.map(|form| format!("cp ../symfs/srv/debug/{form}/* ."));
    let made = [
        "objcopy --compress-debug-sections=zlib-gabi inlined",
        "objcopy --compress-debug-sections=zlib-gnu inlined",
        "objcopy --remove-section=.debug_aranges inlined",
        "objcopy --only-keep-debug inlined a.debug; objcopy -g --add-gnu-debuglink=a.debug inlined",
    ];
    for change in kept.iter().map(String::as_str).chain(made) {
        let run = script(&changed(change), "-F +srcline");
        assert_eq!(run.text(), perf_text(WHOLE), "{change}");
    }
}

#[test]
fn a_binary_without_debug_information_is_mentioned_only_on_request() {
    let stage = changed("objcopy -g inlined");
    assert_eq!(script(&stage, "").text(), perf_text(WITHOUT_CALLS));
    let verbose = script(&stage, "-v").stderr;
    assert_eq!(verbose, "ferf: no debug information for /srv/bin/inlined\n");
}

#[test]
fn damage_costs_the_inlined_calls_and_gives_one_warning() {
    let cut = |name| {
        format!(
            "objcopy --dump-section {name}=part inlined; truncate -s 40 part; objcopy --update-section {name}=part inlined"
        )
    };
    for (change, cause) in [
        (cut(".debug_info"), ".debug_info: "),
        (cut(".debug_abbrev"), "unit at 0x0: "),
    ] {
        let stage = changed(&change);
        let run = script(&stage, "");
        assert_eq!(run.stdout, perf_text(WITHOUT_CALLS), "{change}");
        assert!(
            warning(&run).starts_with(&format!("own/inlined: {cause}")),
            "{run:?}"
        );
        let report = ferf(&stage, "report -i inlined.data --symfs own,flat");
        assert_eq!(warning(&report), warning(&run));
        script(&stage, "--no-inline").text();
    }
}

#[test]
fn a_missing_part_is_named_and_leaves_the_lines() {
    let lines = perf_text("inlined.data/script_--no-inline_-F_ip,srcline_--full-source-path@7.3");
    let names = |text: &str| -> Vec<String> {
        let name = |line: &str| line.rsplit(['/', ' ']).next().unwrap().into();
        text.lines().map(name).collect()
    };
    for (form, part) in [("dwo", "inlined.dwo"), ("dwz", "shared")] {
        let stage = changed(&format!("cp ../symfs/srv/debug/{form}/inlined ."));
        let run = script(&stage, "");
        assert!(
            warning(&run).ends_with(&format!("{part}: not found")),
            "{run:?}"
        );
        let run = script(&stage, "--no-inline -F ip,srcline");
        assert_eq!(names(&run.stdout), names(&lines), "{form}");
    }
}

#[test]
fn an_archive_has_every_file_of_debug_information() {
    let kept = ["dwo", "dwp", "dwz", "dwz5"];
    let kept = kept.map(|form| format!("cp ../symfs/srv/debug/{form}/* ."));
    let made = [
        "objcopy --only-keep-debug inlined a; objcopy -g --add-gnu-debuglink=a inlined",
        // The binary supplies the symbols, so only the lines come from the debug file.
        "mkdir .debug; objcopy --only-keep-debug inlined .debug/inlined; objcopy -g inlined",
    ];
    for change in kept.iter().map(String::as_str).chain(made) {
        let stage = changed(change);
        ferf(&stage, "archive --symfs own,flat inlined.data").text();
        fs::remove_dir_all(stage.path("own")).unwrap();
        let run = ferf(
            &stage,
            "script -i inlined.data --archive inlined.data.tar -F +srcline",
        );
        assert_eq!(run.text(), perf_text(WHOLE), "{change}");
    }
}

/// perf counts only one of the lines at an address, and gives `_start` an offset of 4194311.
#[test]
fn every_line_on_a_stack_counts_once_as_a_caller() {
    let whole = perf_text(WHOLE);
    let samples: Vec<&str> = whole.split_terminator("\n\n").collect();
    let run = ferf(
        &changed(""),
        "report -i inlined.data --symfs own,flat -q -g none -s srcline",
    );
    let rows: Vec<Vec<&str>> = (run.text().lines())
        .map(|row| row.split_whitespace().collect())
        .collect();
    let mut named = 0;
    for row in rows
        .iter()
        .filter(|row| !row.is_empty() && row[2] != "_start+7")
    {
        let has_line = |sample: &&&str| sample.split_whitespace().any(|word| word == row[2]);
        let share = samples.iter().filter(has_line).count() as f64 / samples.len() as f64;
        assert_eq!(row[0], format!("{:.2}%", 100.0 * share), "{}", row[2]);
        named += 1;
    }
    let lines = whole
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let lines: std::collections::BTreeSet<_> = lines.filter(|line| line.contains(':')).collect();
    assert_eq!(named, lines.len());
}

#[test]
fn older_releases_inline_only_stacks_that_they_unwound() {
    let run = ferf(
        &changed(""),
        "--compat 6.12 script -i inlined.data --symfs own,flat",
    );
    assert_eq!(run.text(), perf_text(WITHOUT_CALLS));
}

#[test]
fn source_code_that_cannot_be_read_is_left_out() {
    let stage = changed("rm ../symfs; mkdir ../symfs ../programs; mkfifo ../programs/runtime.h");
    assert_eq!(
        script(&stage, "--no-inline -F +srccode").text(),
        perf_text(WITHOUT_CALLS)
    );
    assert!(
        script(&stage, "-F comm,srcline")
            .error()
            .contains("need `ip`")
    );
}
