//! Standard input, packed files, and outputs that fail.

use std::fs::{self, File};
use std::io;

use crate::{Run, SYMBOLS, command, ferf, ferf_fed, fixture, perf_text, stage};

const PRINTERS: [&str; 9] = [
    "script -i flat.data --symfs symfs",
    "report --stdio -i flat.data --symfs symfs",
    "report --stats -i flat.data",
    "report --header-only -i flat.data",
    "report --tasks -i flat.data --symfs symfs",
    "report -D -i flat.data --symfs symfs",
    "evlist -i flat.data",
    "buildid-list -i flat.data --force",
    "version",
];

#[test]
fn standard_input_takes_either_container_from_a_pipe_or_a_file() {
    for name in [
        "flat.data",
        "zstd.data",
        "stream.pipe",
        "zstd.pipe",
        "attr-176.pipe",
    ] {
        let (stage, expected) = (stage(&[name]), perf_text(&format!("{name}/script@7.3")));
        let line = format!("script -i - {SYMBOLS}");
        assert_eq!(ferf_fed(&stage, &line, &fixture(name)).text(), expected);
        let file = File::open(stage.path(name)).unwrap();
        assert_eq!(Run::of(command(&stage, &line).stdin(file)).text(), expected);
    }
}

#[test]
fn the_default_input_is_a_pipe_or_else_perf_data() {
    let (stage, line) = (stage(&[]), format!("script {SYMBOLS}"));
    fs::write(stage.path("perf.data"), fixture("flat.data")).unwrap();
    assert_eq!(
        ferf(&stage, &line).text(),
        perf_text("flat.data/script@7.3")
    );
    let piped = ferf_fed(&stage, &line, &fixture("stream.pipe"));
    assert_eq!(piped.text(), perf_text("stream.pipe/script@7.3"));
}

#[test]
fn a_packed_recording_reads_like_the_plain_one() {
    let expected = perf_text("flat.data/script@7.3");
    for name in ["flat.data.gz", "flat.data.xz", "flat.data.zst"] {
        let stage = stage(&[name]);
        assert_eq!(
            ferf(&stage, &format!("script -i {name} {SYMBOLS}")).text(),
            expected
        );
        let piped = ferf_fed(&stage, &format!("script -i - {SYMBOLS}"), &fixture(name));
        assert_eq!(piped.text(), expected);
    }
}

#[test]
fn a_piped_recording_lists_its_tasks() {
    let run = ferf_fed(&stage(&[]), "report -i - --task", &fixture("stream.pipe"));
    assert!(run.text().contains("family"));
    assert_eq!(run.text(), perf_text("stream.pipe/report_--tasks@7.3"));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let stage = stage(&["flat.data"]);
    for line in PRINTERS {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let run = Run::of(command(&stage, line).stdout(writer));
        assert_eq!((run.code, &*run.stderr), (Some(0), ""), "{line}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let stage = stage(&["flat.data"]);
    for line in PRINTERS {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let run = Run::of(command(&stage, line).stdout(full));
        assert!(run.error().contains("No space left"), "{line}: {run:?}");
    }
}
