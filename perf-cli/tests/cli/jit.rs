//! jitdump files, read directly, out of an archive, and by way of `inject --jit`.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use perf_format::record::{Body, TimeConv};
use perf_format::write::Recording;
use perf_format::{Attr, AttrFlags, Endian, SampleType};
use testdata::{JitDumpFile, Stage};

use crate::programs::{PID, last_words, names, save};
use crate::{command, ferf, ferf_fed, fixture, stage};

pub const SECOND: u64 = 1_000_000_000;
pub const HERE: u64 = 0x7000_0000;
const THERE: u64 = HERE + 0x100;
const CODE: &[u8] = &[0x90; 16];
pub const MONOTONIC: Option<i32> = Some(1);
const REALTIME: Option<i32> = Some(0);
const DUMP: &str = "jit-7.dump";

/// A process that maps its dump at the time `opened`, and then memory for code.
pub fn start(stage: &Stage, clock: Option<i32>, opened: u64) -> Recording {
    let mut attr = Attr::cpu_clock(SampleType::empty());
    attr.flags.set(AttrFlags::USE_CLOCKID, clock.is_some());
    attr.clockid = clock.unwrap_or(0);
    let recording = Recording::new(Endian::Little).event("cpu-clock", attr);
    announce(
        stage,
        recording.thread(PID, PID).at(0).exec("vm").at(opened),
    )
}

fn announce(stage: &Stage, recording: Recording) -> Recording {
    let path = stage.path(DUMP);
    let recording = recording.mmap(0x1000..0x2000, 0, path.as_os_str().as_bytes());
    recording.mmap(HERE..HERE + 0x1000, 0, "//anon")
}

/// `old` and `new` take turns at one address, and then `new` moves, a `step` apart.
fn turns(file: JitDumpFile, begun: u64, step: u64) -> JitDumpFile {
    let file = file.at(begun + step).load(HERE, CODE, "old");
    let file = file.at(begun + 2 * step).load(HERE, CODE, "new");
    file.at(begun + 3 * step).shift(1, HERE, THERE, 16)
}

/// Writes that dump, for a process that began it at this time on its own clock.
pub fn save_turns(stage: &Stage, begun: u64) {
    let dump = turns(JitDumpFile::new(begun), begun, SECOND);
    fs::write(stage.path(DUMP), dump.bytes).unwrap();
}

/// A sample after each of those steps, if the dump was begun at 10 s.
pub fn sample_turns(recording: Recording) -> Recording {
    let at = |seconds: u64| seconds * SECOND + SECOND / 2;
    let recording = recording.at(at(11)).sample(HERE + 1);
    // As for a change of protection.
    let recording = recording.at(at(12)).mmap(HERE..HERE + 0x1000, 0, "//anon");
    recording.sample(HERE + 2).at(at(13)).sample(THERE + 3)
}

/// The names must be the same in all three ways. Gives the warnings of `inject`.
#[track_caller]
fn assert_names(stage: &Stage, expected: &str) -> String {
    let direct = ferf(stage, "script -F ip,sym");
    assert_eq!(
        (direct.code, &*last_words(&direct.stdout)),
        (Some(0), expected)
    );
    assert_eq!(ferf(stage, "archive --all -o all.tar").code, Some(0));
    let injected = ferf(stage, "inject --jit -i perf.data -o injected.data");
    let _ = fs::remove_file(stage.path(DUMP));
    assert_eq!(
        last_words(&ferf(stage, "script -F ip,sym -i all.tar").stdout),
        expected
    );
    assert_eq!(names(stage, "-i injected.data"), expected);
    injected.stderr
}

#[test]
fn an_address_has_the_name_of_its_time_in_either_byte_order() {
    for big_endian in [false, true] {
        let stage = stage(&[]);
        let header = JitDumpFile::with_header(big_endian, 0, 10 * SECOND, 0);
        fs::write(stage.path(DUMP), turns(header, 10 * SECOND, SECOND).bytes).unwrap();
        let early = start(&stage, MONOTONIC, 10 * SECOND).sample(HERE);
        save(&stage, sample_turns(early).sample(THERE + 16));
        assert_eq!(assert_names(&stage, "[unknown] old new new [unknown]"), "");
    }
}

#[test]
fn another_clock_is_lined_up_where_it_can_be() {
    for (clock, opened, begun, expected) in [
        (None, 10 * SECOND, 5000 * SECOND, "old new new"),
        (None, 10 * SECOND, SECOND, "old new new"),
        (REALTIME, 10 * SECOND, 5000 * SECOND, "old new new"),
        // A time namespace.
        (MONOTONIC, 10 * SECOND, SECOND, "old new new"),
        // A process that ran before the recording did. Its first function does not wait.
        (None, 0, 10 * SECOND, "old new new"),
        (None, 0, 5000 * SECOND, "old old new"),
        (REALTIME, 0, 5000 * SECOND, "new new new"),
    ] {
        let stage = stage(&[]);
        save_turns(&stage, begun);
        save(&stage, sample_turns(start(&stage, clock, opened)));
        let warning = assert_names(&stage, expected);
        assert_eq!(warning.contains("record with `-k mono`"), opened == 0);
    }
}

#[test]
fn readings_of_the_cycle_counter_are_converted() {
    let stage = stage(&[]);
    let header = JitDumpFile::with_header(false, 0, 0, 1);
    fs::write(stage.path(DUMP), turns(header, 0, 4 * SECOND).bytes).unwrap();
    let mut counter = TimeConv::default();
    (counter.mult, counter.shift, counter.zero) = (1 << 29, 31, 10 * SECOND);
    let recording = crate::programs::recording().record(&Body::TimeConv(counter), 0);
    save(&stage, sample_turns(announce(&stage, recording)));
    assert_eq!(assert_names(&stage, "old new new"), "");
}

#[test]
fn code_passes_to_a_child_and_yields_to_a_file() {
    let stage = stage(&[]);
    save_turns(&stage, 10 * SECOND);
    let forked = start(&stage, MONOTONIC, 10 * SECOND)
        .at(11 * SECOND + 1)
        .fork(9, 9);
    let child = forked.at(14 * SECOND).thread(9, 9).sample(HERE);
    let parent = child.thread(PID, PID).sample(HERE);
    save(
        &stage,
        parent
            .mmap(HERE..THERE, 0, "/no/such/file")
            .sample(HERE)
            .sample(THERE),
    );
    assert_names(&stage, "old new [unknown] new");
}

#[test]
fn code_ends_with_its_program() {
    let stage = stage(&[]);
    save_turns(&stage, 10 * SECOND);
    let first = start(&stage, MONOTONIC, 10 * SECOND)
        .at(11 * SECOND)
        .sample(HERE);
    let second = first.exec("other").mmap(HERE..HERE + 0x1000, 0, "//anon");
    save(&stage, sample_turns(second));
    assert_names(&stage, "old [unknown] [unknown] [unknown]");
}

#[test]
fn inject_takes_a_stream_and_other_flags() {
    let stage = stage(&[]);
    save_turns(&stage, 10 * SECOND);
    let stream = sample_turns(start(&stage, MONOTONIC, 10 * SECOND))
        .into_pipe()
        .unwrap();
    let flags = ["", "-b", "-B", "--compat 6.1"];
    for (index, flags) in flags.iter().enumerate() {
        ferf_fed(
            &stage,
            &format!("inject --jit {flags} -o {index}.data"),
            &stream,
        )
        .text();
    }
    fs::write(stage.path("in.pipe"), stream).unwrap();
    let piped = command(&stage, "inject --jit -b -i in.pipe")
        .output()
        .unwrap();
    fs::remove_file(stage.path(DUMP)).unwrap();
    for index in 0..flags.len() {
        assert_eq!(names(&stage, &format!("-i {index}.data")), "old new new");
    }
    assert_eq!(
        last_words(ferf_fed(&stage, "script -F ip,sym", &piped.stdout).text()),
        "old new new"
    );
}

#[test]
fn a_torn_dump_gives_what_it_has_and_a_bad_one_a_warning() {
    let stage = stage(&[]);
    let mut bytes = turns(JitDumpFile::new(0), 10 * SECOND, SECOND).bytes;
    bytes.pop();
    fs::write(stage.path(DUMP), bytes).unwrap();
    save(&stage, sample_turns(start(&stage, MONOTONIC, 10 * SECOND)));
    assert_eq!(names(&stage, ""), "old new [unknown]");
    assert_eq!(assert_names(&stage, "old new [unknown]"), "");

    fs::write(stage.path(DUMP), "something else").unwrap();
    for line in ["script", "inject --jit -i perf.data -o out.data"] {
        let run = ferf(&stage, line);
        assert_eq!((run.code, run.stderr.lines().count()), (Some(0), 1));
        assert!(run.stderr.ends_with("jit-7.dump: not a jitdump file\n"));
    }
}

/// The fixture's three functions each count down on their second line.
#[test]
fn a_real_recording_has_names_lines_and_callers_with_its_dump_beside_it() {
    let stage = stage(&["jitdump.data"]);
    fs::write(
        stage.path("jit-24001.dump"),
        fixture("symfs/srv/jit-24001.dump"),
    )
    .unwrap();
    ferf(&stage, "buildid-cache -a symfs/srv/bin/jitdump").text();
    ferf(&stage, "inject --jit -i jitdump.data -o injected.data").text();
    for input in ["jitdump.data", "injected.data"] {
        let stacks = |options| {
            let run = ferf(&stage, &format!("script -i {input} --no-inline {options}"));
            let words = |stack: &str| {
                let words = stack
                    .split_whitespace()
                    .filter(|it| u64::from_str_radix(it, 16).is_err());
                words.collect::<Vec<_>>().join(" ")
            };
            let mut stacks: Vec<_> = run.text().split_terminator("\n\n").map(words).collect();
            stacks.dedup();
            stacks
        };
        let expected = ["earlier", "usurper", "nomadic"].map(|it| format!("{it} run main _start"));
        assert_eq!(stacks("-F ip,sym"), expected);
        let lines = stacks("-F ip,srcline --max-stack 1");
        assert_eq!(lines, ["toy.src:11", "toy.src:21", "toy.src:31"]);
    }
}

#[test]
fn a_map_past_the_limit_is_named() {
    let stage = stage(&[]);
    // No other test or process has this id.
    let pid = 12_000_000 + std::process::id() as i32;
    let map = format!("/tmp/perf-{pid}.map");
    let mapped = crate::programs::recording()
        .thread(pid, pid)
        .mmap(0x1000..0x2000, 0, "//anon");
    save(&stage, mapped.sample(0x1001));
    fs::write(&map, vec![b'x'; 17 << 20]).unwrap();
    let run = ferf(&stage, "script -F ip,sym");
    fs::remove_file(&map).unwrap();
    let warning = format!("{map}: more than 16 MiB in one line");
    assert!(run.stderr.contains(&warning), "{run:?}");
}
