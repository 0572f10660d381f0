//! An output appears whole or not at all.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use perf_format::write::Recording;
use perf_format::{Attr, Endian, RecordKind, SampleType};
use rustix::process::{Pid, Signal, kill_process};
use testdata::Stage;

use super::collect;
use crate::{Run, SYMBOLS, command, ferf, ferf_fed, ferf_within, fixture, perf_text, stage};

const SAMPLES: u64 = 40_000;

/// A stage whose `out` is taken.
fn occupied(recordings: &[&str]) -> Stage {
    let stage = stage(recordings);
    fs::create_dir(stage.path("there")).unwrap();
    fs::write(stage.path("there/out"), "precious").unwrap();
    stage
}

#[track_caller]
fn assert_untouched(stage: &Stage) {
    assert_eq!(fs::read(stage.path("there/out")).unwrap(), b"precious");
    assert_eq!(fs::read_dir(stage.path("there")).unwrap().count(), 1);
}

#[test]
fn the_output_may_be_the_input() {
    for line in ["inject -b", "repair"] {
        let stage = stage(&["chains.data"]);
        let run = ferf(&stage, &format!("{line} -i chains.data -o chains.data"));
        assert_eq!(run.code, Some(0), "{run:?}");
        let script = ferf(&stage, &format!("script -i chains.data {SYMBOLS}"));
        assert_eq!(script.text(), perf_text("chains.data/script@7.3"));
        let backup = fs::read(stage.path("chains.data.old")).unwrap();
        assert_eq!(backup, fixture("chains.data"));
    }
}

#[test]
fn the_replaced_file_does_not_take_the_place_of_the_input() {
    let stage = occupied(&[]);
    fs::write(stage.path("there/out.old"), fixture("demo.data")).unwrap();
    let run = ferf(&stage, "repair -i there/out.old -o there/out");
    assert_eq!(run.code, Some(0), "{run:?}");
    let read = |name| fs::read(stage.path(name)).unwrap();
    assert_eq!(read("there/out.old"), fixture("demo.data"));
    assert_eq!(read("there/out.old.old"), b"precious");
}

#[test]
fn an_old_directory_recording_does_not_cost_the_stream() {
    let stage = occupied(&[]);
    fs::create_dir(stage.path("there/out.old")).unwrap();
    assert!(under_way(&stage).wait().unwrap().success());
    let read = |name| fs::read(stage.path(name)).unwrap();
    assert!(read("there/out").starts_with(b"PERFILE2"));
    assert_eq!(read("there/out.old.old"), b"precious");
}

#[test]
fn a_disk_that_fills_up_loses_nothing() {
    for name in ["inject", "repair", &format!("archive --all {SYMBOLS}")] {
        let stage = occupied(&["demo.data"]);
        let run = ferf_within(4, &stage, &format!("{name} -i demo.data -o there/out"));
        assert!(run.error().contains("there/out: File too large"), "{run:?}");
        assert_untouched(&stage);

        let run = ferf(&stage, &format!("{name} -i demo.data -o /dev/full"));
        assert!(run.error().contains("/dev/full: No space left"), "{run:?}");
    }
}

#[test]
fn a_damaged_input_leaves_the_output_alone() {
    let stage = occupied(&[]);
    fs::write(stage.path("cut"), &fixture("demo.data")[..3001]).unwrap();
    let run = ferf(&stage, "inject -i cut -o there/out");
    assert!(run.error().contains("cut short") && run.error().contains("`ferf repair`"));
    assert_untouched(&stage);
}

#[test]
fn a_pipe_that_breaks_off_keeps_its_whole_records() {
    let built = Recording::new(Endian::Little).event("e", Attr::cpu_clock(SampleType::empty()));
    let stream = (1..=3).fold(built, Recording::sample).into_pipe().unwrap();
    let stage = stage(&[]);
    let run = ferf_fed(&stage, "inject -o out", &stream[..stream.len() - 5]);
    assert!(run.error().ends_with("has every record before that\n"));
    let script = ferf(&stage, "script -i out -F ip");
    assert!(script.text().split_whitespace().eq(["1", "2"]));
}

#[test]
fn a_redirected_standard_output_is_written_where_it_is() {
    let stage = stage(&["chains.data"]);
    let mut inject = command(&stage, "inject -i chains.data -o /dev/stdout");
    let output = fs::File::create(stage.path("out")).unwrap();
    Run::of(inject.stdout(output.try_clone().unwrap())).text();
    let size = stage.path("out").metadata().unwrap().len();
    assert!(size > 0 && size == output.metadata().unwrap().len());
}

#[test]
fn a_missing_directory_is_named_as_the_system_does() {
    let run = ferf(&stage(&["flat.data"]), "inject -i flat.data -o no/out");
    assert!(run.error().contains("no/out: No such file or directory"));
}

/// An `inject` that has read more than a pipe holds, and waits for more.
fn under_way(stage: &Stage) -> Child {
    let built = Recording::new(Endian::Little).event("e", Attr::cpu_clock(SampleType::empty()));
    let stream = (0..SAMPLES).fold(built, Recording::sample).into_pipe();
    crate::under_way(&mut command(stage, "inject -o there/out"), &stream.unwrap())
}

#[test]
fn a_signal_loses_nothing() {
    for signal in [Signal::TERM, Signal::KILL] {
        let stage = occupied(&[]);
        let mut child = under_way(&stage);
        let _open = child.stdin.take();
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_untouched(&stage);
    }
}

#[test]
fn the_interrupt_that_ends_the_recorder_completes_the_file() {
    let stage = occupied(&[]);
    let mut child = under_way(&stage);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert!(child.wait().unwrap().success());
    let output = fs::read(stage.path("there/out")).unwrap();
    let kinds = collect(&output, |record, _| Some(record.kind()));
    let samples = kinds.iter().filter(|kind| **kind == RecordKind::SAMPLE);
    assert_eq!(samples.count() as u64, SAMPLES);
}

#[test]
fn the_kernel_that_a_directory_holds_goes_along() {
    let stage = stage(&["threads.data"]);
    fs::create_dir(stage.path("threads.data/kcore_dir")).unwrap();
    fs::write(stage.path("threads.data/kcore_dir/modules"), "listed").unwrap();
    ferf(&stage, "inject -i threads.data -o out").text();
    let copy = fs::read(stage.path("out/kcore_dir/modules")).unwrap();
    assert_eq!(copy, b"listed");
    let mode = stage.path("out").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    assert_eq!(ferf(&stage, "evlist -i out").text(), "cpu-clock\n");
}
