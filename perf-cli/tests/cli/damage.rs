//! Recordings that were cut short or never finished. The truth comes from walking their records
//! here, without `perf-format`.

use std::fs;
use std::ops::Range;

use crate::{Run, SYMBOLS, ferf, ferf_fed, fixture, perf_text, stage};

const TIMES: &str = "script -F time --ns --symfs symfs";
const PIPE_HEADER_SIZE: usize = 16;
/// Where a file's header has the offset and size of its records.
const DATA_OFFSET: usize = 40;
const DATA_SIZE: usize = 48;
const SAMPLE: u8 = 9;
/// In a sample of an address, a thread and a time.
const TIME_OFFSET: usize = 24;
/// Shares no factor with the records' sizes, so cuts fall in every part of one.
const CUT_STEP: usize = 61;

fn word(bytes: &[u8], at: usize) -> usize {
    u64::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize
}

fn data_area(file: &[u8]) -> Range<usize> {
    let start = word(file, DATA_OFFSET);
    start..start + word(file, DATA_SIZE)
}

fn records(bytes: &[u8], mut area: Range<usize>) -> Vec<Range<usize>> {
    let mut records = Vec::new();
    while !area.is_empty() {
        let end = area.start + (word(bytes, area.start) >> 48);
        records.push(area.start..end);
        area.start = end;
    }
    records
}

/// The times of the samples that end by `cut`, in order.
fn times_before(bytes: &[u8], records: &[Range<usize>], cut: usize) -> Vec<usize> {
    let samples = records
        .iter()
        .filter(|r| r.end <= cut && bytes[r.start] == SAMPLE);
    let mut times: Vec<usize> = samples
        .map(|r| word(bytes, r.start + TIME_OFFSET))
        .collect();
    times.sort_unstable();
    times
}

fn times_printed(run: &Run) -> Vec<usize> {
    let time = |line: &str| line.replace([' ', '.', ':'], "").parse().unwrap();
    run.stdout.lines().map(time).collect()
}

#[test]
fn a_file_cut_anywhere_gives_every_whole_sample_and_one_line() {
    let (stage, whole) = (stage(&[]), fixture("flat.data"));
    let records = records(&whole, data_area(&whole));
    let edges = records.iter().map(|record| record.end);
    for cut in (1..whole.len()).step_by(CUT_STEP).chain(edges) {
        fs::write(stage.path("cut.data"), &whole[..cut]).unwrap();
        let run = ferf(&stage, &format!("{TIMES} -i cut.data"));
        assert!(run.error().contains("cut.data"), "cut at {cut}: {run:?}");
        assert_eq!(
            times_printed(&run),
            times_before(&whole, &records, cut),
            "cut at {cut}"
        );
    }
}

#[test]
fn a_stream_cut_inside_a_record_gives_every_whole_sample_and_one_line() {
    let (stage, whole) = (stage(&[]), fixture("stream.pipe"));
    let records = records(&whole, PIPE_HEADER_SIZE..whole.len());
    let is_inside = |cut: &usize| records.iter().all(|record| record.start != *cut);
    for cut in (1..whole.len()).step_by(CUT_STEP).filter(is_inside) {
        let run = ferf_fed(&stage, &format!("{TIMES} -i -"), &whole[..cut]);
        assert!(
            run.error().contains("standard input"),
            "cut at {cut}: {run:?}"
        );
        assert_eq!(
            times_printed(&run),
            times_before(&whole, &records, cut),
            "cut at {cut}"
        );
    }
}

#[test]
fn a_cut_in_compressed_data_loses_only_what_follows() {
    for name in [
        "zstd.data",
        "zstd-6.1.data",
        "flat.data.gz",
        "flat.data.xz",
        "flat.data.zst",
    ] {
        let (stage, whole) = (stage(&[name]), fixture(name));
        let all = times_printed(&ferf(&stage, &format!("{TIMES} -i {name}")));
        let mut delivered = 0;
        for cut in (1..whole.len()).step_by(3 * CUT_STEP) {
            fs::write(stage.path("cut.data"), &whole[..cut]).unwrap();
            let run = ferf(&stage, &format!("{TIMES} -i cut.data"));
            assert!(
                run.error().contains("cut.data"),
                "{name} cut at {cut}: {run:?}"
            );
            let times = times_printed(&run);
            assert!(
                times.iter().all(|time| all.contains(time)),
                "{name} cut at {cut}"
            );
            assert!(times.len() >= delivered, "{name} cut at {cut}");
            delivered = times.len();
        }
        // A packer's last block may hold the whole file, but perf's records end before its features.
        assert!(name.starts_with("flat") || delivered == all.len(), "{name}");
    }
}

/// What a recorder leaves when it is killed: no size in the header, and no features.
fn unfinished(name: &str) -> Vec<u8> {
    let mut bytes = fixture(name);
    bytes.truncate(data_area(&bytes).end);
    bytes[DATA_SIZE..DATA_SIZE + 8].fill(0);
    bytes
}

#[test]
fn a_killed_recorder_loses_no_sample() {
    let stage = stage(&[]);
    for name in ["flat.data", "zstd.data", "zstd-6.1.data"] {
        fs::write(stage.path("killed.data"), unfinished(name)).unwrap();
        for (command, case) in [("script", "script"), ("report --stdio", "report_--stdio")] {
            let run = ferf(&stage, &format!("{command} -i killed.data {SYMBOLS}"));
            assert!(run.error().contains("killed.data"), "{run:?}");
            // With its name lost, an event is named from its attribute, modifiers and all.
            let text = run.stdout.replace("cpu-clock:H", "cpu-clock");
            assert_eq!(text, perf_text(&format!("{name}/{case}@7.3")));
        }
    }
}

#[test]
fn messages_say_what_is_missing() {
    let (stage, whole) = (stage(&[]), fixture("attr-112.data"));
    let (area, killed) = (data_area(&whole), unfinished("attr-112.data"));
    let stream = fixture("attr-176.pipe");
    let files = [
        ("in-events.data", &whole[..area.start - 20]),
        ("in-a-record.data", &whole[..area.end - 20]),
        ("after-records.data", &whole[..area.end]),
        ("in-features.data", &whole[..whole.len() - 20]),
        ("killed.data", &killed),
        ("killed-in-a-record.data", &killed[..area.end - 20]),
        ("in-a-record.pipe", &stream[..stream.len() - 20]),
    ];
    let messages = files.map(|(name, bytes)| {
        fs::write(stage.path(name), bytes).unwrap();
        ferf(&stage, &format!("{TIMES} -i {name}"))
            .error()
            .to_owned()
    });
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn a_cut_in_one_file_of_a_directory_spares_the_others() {
    let stage = stage(&["threads.data"]);
    let line = format!("{TIMES} -i threads.data");
    let mut expected = times_printed(&ferf(&stage, &line));

    let path = stage.path("threads.data/data.0");
    let whole = fs::read(&path).unwrap();
    let records = records(&whole, 0..whole.len());
    let cut = records[records.len() / 2].start + 4;
    fs::write(&path, &whole[..cut]).unwrap();
    let kept = times_before(&whole, &records, cut);
    let all = times_before(&whole, &records, whole.len());
    expected.retain(|time| kept.contains(time) || !all.contains(time));

    let run = ferf(&stage, &line);
    assert!(run.error().contains("data.0"), "{run:?}");
    assert_eq!(times_printed(&run), expected);
}

#[test]
fn part_of_a_directory_does_not_pass_for_the_whole() {
    let stage = stage(&["threads.data"]);
    fs::copy(stage.path("threads.data/data"), stage.path("alone")).unwrap();
    let alone = ferf(&stage, "script -i alone");
    assert!(
        alone.error().contains("missing its files data.N"),
        "{alone:?}"
    );

    fs::remove_file(stage.path("threads.data/data.0")).unwrap();
    let rest = ferf(&stage, "script -i threads.data");
    assert!(
        rest.error().contains("missing data.0") && !rest.stdout.is_empty(),
        "{rest:?}"
    );
}
