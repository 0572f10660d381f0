//! Files that are not recordings, or cannot be read.

use std::fs;
use std::os::unix::fs::symlink;

use crate::{ferf, ferf_fed, fixture, stage};

const COMMANDS: [&str; 8] = [
    "script",
    "report --stdio",
    "report --stats",
    "report --header-only",
    "report -D",
    "doctor",
    "evlist",
    "buildid-list",
];

#[test]
fn every_command_gives_one_line_with_the_file_and_the_cause() {
    let stage = stage(&[]);
    let files: [(&str, &[u8]); 5] = [
        ("empty", b""),
        (
            "text",
            b"This is a note, and it is long enough to be taken for a header.\n",
        ),
        ("zeros", &[0; 4096]),
        ("half-a-header", &fixture("flat.data")[..50]),
        (
            "bad.gz",
            b"\x1f\x8b\x08\x00 is how gzip starts, but this is not it",
        ),
    ];
    for (name, bytes) in files {
        fs::write(stage.path(name), bytes).unwrap();
    }
    fs::create_dir(stage.path("directory")).unwrap();
    // Root can read a file whatever its mode, but nobody can read this one.
    symlink("loop", stage.path("loop")).unwrap();

    let mut messages = String::new();
    let others = ["directory", "loop", "missing"];
    for name in files.map(|(name, _)| name).into_iter().chain(others) {
        let runs = COMMANDS.map(|command| ferf(&stage, &format!("{command} -i {name}")));
        for run in &runs {
            assert_eq!((run.error(), &*run.stdout), (runs[0].error(), ""));
        }
        messages += runs[0].error();
    }
    messages += ferf(&stage, "script").error();
    messages += ferf_fed(&stage, "script -i -", b"").error();
    insta::assert_snapshot!(messages);
}

#[test]
fn huge_counts_in_the_header_are_not_believed() {
    const ATTR_SIZE: usize = 16;
    const ATTRS_SIZE: usize = 32;
    const DATA_OFFSET: usize = 40;
    const DATA_SIZE: usize = 48;
    let stage = stage(&[]);
    for field in [ATTR_SIZE, ATTRS_SIZE, DATA_OFFSET, DATA_SIZE] {
        for value in [1 << 40, u64::MAX] {
            let mut bytes = fixture("flat.data");
            bytes[field..field + 8].copy_from_slice(&value.to_le_bytes());
            fs::write(stage.path("bad.data"), bytes).unwrap();
            let run = ferf(&stage, "script -i bad.data -F tid");
            assert!(run.error().contains("bad.data"), "{run:?}");
        }
    }
}

/// Spoils one word at a time, all through a recording, and runs each command on the result.
fn spoil(name: &str, commands: &[&str]) {
    const PLACES: usize = 40;
    let (stage, whole) = (stage(&[]), fixture(name));
    let places = (0..whole.len() - 8).step_by(whole.len() / PLACES);
    for (index, place) in places.enumerate() {
        let (mut bytes, place) = (whole.clone(), place & !7);
        bytes[place..place + 8].fill([0xff, 0x7f, 0][index % 3]);
        fs::write(stage.path("bad.data"), bytes).unwrap();
        for command in commands {
            let run = ferf(&stage, &format!("{command} -i bad.data"));
            let stderr = run.stderr;
            assert!(
                matches!(run.code, Some(0 | 1)),
                "{command}: {name} at {place}: {stderr}"
            );
        }
    }
}

#[test]
fn a_spoiled_word_anywhere_causes_no_panic() {
    const RECORDINGS: [&str; 6] = [
        "chains.data",
        "group-read.data",
        "zstd.data",
        "branches.data",
        "memory.data",
        "stat.pipe",
    ];
    const COMMANDS: [&str; 3] = [
        "script --header --symfs symfs",
        "report --stdio --symfs symfs",
        "report -D --symfs symfs",
    ];
    for name in RECORDINGS {
        spoil(name, &COMMANDS);
    }
}

#[cfg(feature = "tracepoint")]
#[test]
fn a_spoiled_word_among_tracepoints_causes_no_panic() {
    spoil(
        "sched.data",
        &["sched latency -H", "sched timehist -SwMV", "sched map"],
    );
    spoil(
        "calls-awkward.data",
        &["trace -S", "data convert --all --to-ctf trace"],
    );
}

#[test]
fn a_spoiled_word_beside_an_instruction_trace_causes_no_panic() {
    for name in ["pt.data", "pt-snapshots.data"] {
        spoil(name, &["script --itrace=i5ibxwpoIeglGL --symfs symfs"]);
    }
}
