//! `repair`. The truth is the place of each record in the undamaged recording.

use std::fs;
use std::ops::Range;

use bstr::ByteSlice;
use perf_format::write::Recording;
use perf_format::{Attr, Endian, EventType, Feature, RecordKind, SampleType};
use testdata::Stage;

use super::{collect, open};
use crate::{ferf, fixture, stage};

const SECTOR: usize = 512;
const HOLE: usize = 4096;
/// Where a file's header has the size of its records.
const DATA_SIZE: Range<usize> = 48..56;

/// The place and bytes of each record that is not part of a stream's description.
fn records(recording: &[u8]) -> Vec<(Range<usize>, Vec<u8>)> {
    collect(recording, |record, _| {
        let (start, bytes) = (record.position().offset as usize, record.bytes());
        let describes = [RecordKind::ATTR, RecordKind::FEATURE].contains(&record.kind());
        (!describes).then(|| (start..start + bytes.len(), bytes.to_vec()))
    })
}

/// Checks that the records of `whole` whose places pass `survives` are kept, and no others.
#[track_caller]
fn assert_keeps(
    stage: &Stage,
    (whole, damaged): (&[u8], &[u8]),
    survives: impl Fn(&Range<usize>) -> bool,
) -> String {
    fs::write(stage.path("bad"), damaged).unwrap();
    let run = ferf(stage, "repair -i bad -o good");
    assert_eq!(run.code, Some(0), "{run:?}");
    let kept = records(&fs::read(stage.path("good")).unwrap());
    let mut expected = records(whole);
    expected.retain(|(place, _)| survives(place));
    let (kept, expected) = (kept.into_iter(), expected.into_iter());
    let total = format!("kept {} of {}: {}", kept.len(), expected.len(), run.stderr);
    assert!(kept.map(|it| it.1).eq(expected.map(|it| it.1)), "{total}");
    run.stderr
}

fn sample_area(recording: &[u8]) -> Range<usize> {
    let all = records(recording);
    let is_sample = |(_, bytes): &&(_, Vec<u8>)| u32::from(bytes[0]) == RecordKind::SAMPLE.0;
    all.iter().find(is_sample).unwrap().0.start..all.last().unwrap().0.end
}

#[test]
fn a_recording_cut_anywhere_keeps_every_whole_record() {
    let stage = stage(&[]);
    for name in ["chains.data", "stream.pipe"] {
        let whole = fixture(name);
        for cut in sample_area(&whole).step_by(97) {
            let notes = assert_keeps(&stage, (&whole, &whole[..cut]), |place| place.end <= cut);
            assert!(notes.contains("lost") || name == "stream.pipe", "{notes}");
        }
    }
}

#[test]
fn a_killed_recorder_s_file_keeps_every_whole_record() {
    let whole = fixture("graph.data");
    let end = sample_area(&whole).end - 100;
    let mut killed = whole[..end].to_vec();
    killed[DATA_SIZE].fill(0);
    let notes = assert_keeps(&stage(&[]), (&whole, &killed), |place| place.end <= end);
    assert!(notes.contains("the recorder did not finish"), "{notes}");
}

#[test]
fn a_hole_costs_only_the_records_in_it() {
    let stage = stage(&[]);
    for name in ["graph.data", "demo.data"] {
        let whole = fixture(name);
        let area = sample_area(&whole);
        let sectors = (area.start.next_multiple_of(SECTOR)..).step_by(SECTOR);
        let sectors = sectors.take_while(|start| start + HOLE < area.end);
        let between_records = records(&whole).into_iter().map(|(place, _)| place.start);
        let between_records =
            between_records.filter(|at| (area.start..area.end - HOLE).contains(at));
        for start in sectors.chain(between_records.skip(8).step_by(7)) {
            let mut damaged = whole.clone();
            damaged[start..start + HOLE].fill(0);
            let outside = |place: &Range<usize>| place.end <= start || place.start >= start + HOLE;
            let notes = assert_keeps(&stage, (&whole, &damaged), outside);
            assert!(notes.contains("lost"), "{notes}");
            let repaired = open(&fs::read(stage.path("good")).unwrap());
            let features = repaired.metadata().features();
            assert!(features.contains(Feature::HOSTNAME));
        }
    }
}

#[test]
fn a_sound_recording_is_said_to_be() {
    let whole = fixture("sideband.data");
    let notes = assert_keeps(&stage(&[]), (&whole, &whole), |_| true);
    assert!(notes.contains("found no damage"), "{notes}");
}

#[test]
fn a_tracepoint_whose_format_is_lost_gets_a_stand_in() {
    let attr = Attr::new(EventType::TRACEPOINT, 316, SampleType::RAW);
    let built = Recording::new(Endian::Little).event("", attr).sample(1);
    let (stage, whole) = (stage(&[]), built.into_file().unwrap());
    let notes = assert_keeps(&stage, (&whole, &whole), |_| true);
    assert!(notes.contains("formats of its tracepoints"), "{notes}");
    let repaired = open(&fs::read(stage.path("good")).unwrap());
    let formats = repaired.metadata().features().raw(Feature::TRACING_DATA);
    assert!(formats.unwrap().contains_str("name: id_316\nID: 316\n"));
}
