//! `inject`, `repair` and the workload that goes with them.

mod build_ids;
mod copies;
mod outputs;
mod repair;

use std::fs;
use std::io::{Cursor, Write};
use std::process::Stdio;

use perf_format::{Metadata, Order, Reader, Record};
use testdata::Stage;

use crate::{command, ferf, stage};

/// Whether the input and the output are pipes.
const DIRECTIONS: [(bool, bool); 4] = [(false, false), (false, true), (true, false), (true, true)];

/// What `inject FLAGS` makes of a recording, which must go without a word on stderr.
#[track_caller]
fn inject(stage: &Stage, flags: &str, input: &[u8], pipes: (bool, bool)) -> Vec<u8> {
    let (output, notes) = inject_noting(stage, flags, input, pipes);
    assert_eq!(notes, "");
    output
}

#[track_caller]
fn inject_noting(
    stage: &Stage,
    flags: &str,
    input: &[u8],
    (pipe_in, pipe_out): (bool, bool),
) -> (Vec<u8>, String) {
    fs::write(stage.path("in"), input).unwrap();
    let from = if pipe_in { "" } else { "-i in" };
    let to = if pipe_out { "" } else { "-o out" };
    let mut child = command(stage, &format!("inject {flags} {from} {to}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let run = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(if pipe_in { input } else { &[] }));
        child.wait_with_output().unwrap()
    });
    let notes = String::from_utf8(run.stderr).unwrap();
    assert!(run.status.success(), "{notes}");
    match pipe_out {
        true => (run.stdout, notes),
        false => (fs::read(stage.path("out")).unwrap(), notes),
    }
}

fn open(recording: &[u8]) -> Reader {
    let mut reader = Reader::from_stream(Cursor::new(recording.to_vec())).unwrap();
    reader.set_order(Order::File);
    reader
}

/// What `pick` finds in the records, in the order they were written.
fn collect<T>(
    recording: &[u8],
    mut pick: impl FnMut(&Record<'_>, &Metadata) -> Option<T>,
) -> Vec<T> {
    let (mut reader, mut found) = (open(recording), Vec::new());
    while let Some((record, metadata)) = reader.next_record().unwrap() {
        found.extend(pick(&record, metadata));
    }
    found
}

#[test]
fn the_workload_ends_and_has_its_symbol() {
    let stage = stage(&[]);
    assert_eq!(ferf(&stage, "test -w noploop 0.01").text(), "");
    let program = fs::read(env!("CARGO_BIN_EXE_ferf")).unwrap();
    assert!(memchr::memmem::find(&program, b"\0noploop\0").is_some());
    for (line, cause) in [
        ("test -w noploop 0", "`0` is no number of seconds"),
        ("test -w noploop inf", "`inf` is no number of seconds"),
        ("test -w leafloop", "lacks the workload `leafloop`"),
        ("test", "lacks perf's self-tests"),
    ] {
        assert!(ferf(&stage, line).error().contains(cause), "{line}");
    }
}

#[test]
fn flags_that_cannot_be_followed_are_refused() {
    let stage = stage(&["flat.data"]);
    for (flags, cause) in [
        ("--itrace=i10g", "the period 10 needs a unit"),
        ("--strip", "--strip needs --itrace"),
        ("-s", "lacks perf's --sched-stat"),
        ("--known-build-ids=abc", "`abc` is not a hexadecimal id"),
    ] {
        let run = ferf(&stage, &format!("inject -i flat.data -o out {flags}"));
        assert!(run.error().contains(cause), "{run:?}");
        assert!(!stage.path("out").exists());
    }
}
