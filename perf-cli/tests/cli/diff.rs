//! `diff`, where it does more than perf or does better.

use std::fs;

use perf_format::write::Recording;
use perf_format::{Attr, Endian, SampleType};
use testdata::Stage;

use crate::{SYMBOLS, ferf, ferf_fed, fixture, stage};

const MILLISECOND: u64 = 1_000_000;

/// Writes a recording in which each command has so many samples of this period.
fn write(stage: &Stage, name: &str, period: u64, commands: &[(&str, usize)]) {
    let attr = Attr::cpu_clock(SampleType::PERIOD);
    let mut recording = Recording::new(Endian::Little).event("cpu-clock", attr);
    for (command, count) in commands {
        recording = (0..*count).fold(recording.exec(command), |recording, _| {
            recording.sample_with(|sample| sample.period = period)
        });
    }
    fs::write(stage.path(name), recording.into_file().unwrap()).unwrap();
}

fn builds() -> Stage {
    let stage = stage(&[]);
    write(
        &stage,
        "old",
        MILLISECOND,
        &[("parse", 400), ("draw", 400), ("save", 200)],
    );
    write(
        &stage,
        "new",
        MILLISECOND,
        &[("parse", 600), ("draw", 420), ("save", 80)],
    );
    write(
        &stage,
        "fine",
        MILLISECOND / 4,
        &[("parse", 1600), ("draw", 1640), ("save", 800)],
    );
    write(&stage, "empty", MILLISECOND, &[]);
    stage
}

fn lines(text: &str) -> Vec<String> {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    text.lines().map(words).collect()
}

#[test]
fn absolute_time_is_compared_and_noise_is_marked() {
    let stage = builds();
    assert_eq!(
        lines(ferf(&stage, "diff -q -s comm -c absolute old new").text()),
        [
            "1.00 s 1.10 s +100.00 ms +10.0% 137.48 ms noise [total]",
            "400.00 ms 600.00 ms +200.00 ms +50.0% 94.87 ms slower parse",
            "200.00 ms 80.00 ms -120.00 ms -60.0% 50.20 ms faster save",
            "400.00 ms 420.00 ms +20.00 ms +5.0% 85.91 ms noise draw",
        ]
    );
    let exact = ferf(&stage, "diff -q -s comm -c absolute -t , old new");
    assert!(
        exact
            .text()
            .replace(' ', "")
            .contains("400000000,600000000,+200000000,+50.0%,")
    );
}

#[test]
fn a_gate_fails_only_for_growth_beyond_its_limit_and_noise() {
    let stage = builds();
    let gate = |words: &str| ferf(&stage, &format!("diff -s comm --fail-over {words}"));
    let failed = gate("19 old new");
    assert_eq!(
        failed.error(),
        "ferf: new: `parse` grew by 20.0% of the baseline's cpu-clock, over the limit of 19%\n"
    );
    assert!(failed.stdout.contains("slower  parse"));
    gate("21 old new").text();
    // Another rate of sampling is no change.
    gate("0 old fine").text();
    // A filter makes its samples the total.
    assert!(
        gate("49% -C parse old new")
            .error()
            .contains("the total grew by 50.0%")
    );
    gate("0 -C draw old new").text();
}

#[test]
fn a_gate_does_not_pass_for_lack_of_samples() {
    let stage = builds();
    for (files, culprit) in [
        ("old empty", "empty"),
        ("empty old", "empty"),
        ("-C no old new", "old"),
    ] {
        let run = ferf(&stage, &format!("diff --fail-over 5 {files}"));
        let start = format!("ferf: {culprit}: there are no samples to compare");
        assert!(run.error().starts_with(&start), "{run:?}");
        assert_eq!(run.error().contains("filters"), culprit == "old");
    }
    let run = ferf(&stage, "diff old empty");
    assert!(run.code == Some(0) && run.stderr.contains("no samples"));
    fs::write(stage.path("faults"), fixture("addresses.data")).unwrap();
    let run = ferf(&stage, "diff -q --fail-over 5 old faults");
    assert!(run.error().contains("none of the baseline's events"));
    fs::write(stage.path("both"), fixture("events.data")).unwrap();
    let run = ferf(&stage, "diff -q --fail-over 5000 both faults");
    assert!(
        run.error()
            .contains("faults: it lacks the baseline's event cpu-clock")
    );
}

#[test]
fn the_files_default_as_in_perf_and_one_can_be_piped() {
    let stage = builds();
    let named = ferf(&stage, "diff -s comm old new");
    fs::copy(stage.path("old"), stage.path("perf.data.old")).unwrap();
    assert_eq!(ferf(&stage, "diff -s comm new").text(), named.text());
    fs::copy(stage.path("new"), stage.path("perf.data")).unwrap();
    assert_eq!(ferf(&stage, "diff -s comm").text(), named.text());
    let stream = fixture("stream.pipe");
    let piped = ferf_fed(&stage, "diff -q -s comm old -", &stream);
    assert!(piped.text().contains("family"));
}

#[test]
fn mistakes_get_one_line() {
    let stage = builds();
    for (words, cause) in [
        ("old missing", "missing: "),
        ("-c median old new", "expected delta"),
        ("-c wdiff:1 old new", "two weights"),
        (
            "-c cycles old new",
            "old: --stream and `-c cycles` need branch stacks",
        ),
        ("-c ratio --fail-over 5 old new", "only with `-c absolute`"),
        ("--fail-over -5 old new", "a percentage"),
        ("--cycles-hist old new", "only with `-c cycles`"),
        ("-o 2 old new", "from 0 to 1"),
        ("-s nonsense old new", "unknown key"),
        ("-s period,comm old new", "tell rows apart"),
        ("-s overhead,comm old new", "tell rows apart"),
        ("--time 1,2:3,4:5,6 old new", "3 ranges for 2"),
        ("--stream -s comm old new", "cannot be used with"),
        (
            "-c absolute --percentage relative old new",
            "does not go with",
        ),
        ("- -", "only one"),
    ] {
        let run = ferf(&stage, &format!("diff {words}"));
        assert!(
            run.error().contains(cause) && run.stdout.is_empty(),
            "{words}: {run:?}"
        );
    }
}

#[test]
fn a_stream_matches_only_the_same_path() {
    let stage = stage(&["branches.data", "branches-be.data"]);
    let run = ferf(
        &stage,
        &format!("diff {SYMBOLS} --stream branches.data branches-be.data"),
    );
    let pairs: Vec<_> = run
        .stdout
        .lines()
        .filter_map(|it| it.split_once('\t'))
        .collect();
    let is_same = |(old, new): &(&str, &str)| old.trim() == new.trim() || old.ends_with('-');
    assert!(pairs.iter().all(is_same));
    assert_eq!(run.stdout.matches("hot chain pair").count(), 5);
    // As perf has it.
    assert_eq!(pairs[0].0.trim(), "cycles: 28, hits: 24.99%");
}
