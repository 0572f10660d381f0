//! What passes through, and what `--compat` leaves out.

use perf_format::record::Auxtrace;
use perf_format::write::{Encoder, Recording};
use perf_format::{
    Attr, AttrFlags, Body, BranchSampleType, Endian, EventType, Feature, RecordKind, SampleType,
};

use super::{DIRECTIONS, collect, inject, inject_noting, open};
use crate::{Run, SYMBOLS, command, ferf, ferf_fed, fixture, perf_text, stage};

fn samples(recording: &[u8]) -> Vec<(usize, Vec<u8>)> {
    collect(recording, |record, metadata| {
        let sample = || (metadata.event_index(record).unwrap(), record.bytes().into());
        (record.kind() == RecordKind::SAMPLE).then(sample)
    })
}

#[test]
fn the_output_has_the_text_that_perf_prints_for_the_input() {
    let stage = stage(&[]);
    for name in [
        "chains.data",
        "family.data",
        "deferred.data",
        "group-read.data",
        "processes.data",
        "stream-6.1.pipe",
        "zstd.data",
        "zstd.pipe",
        "attr-64.data",
        "attr-176.pipe",
        "big-endian.data",
    ] {
        let expected = perf_text(&format!("{name}/script@7.3"));
        for flag in ["", "-b", "-B", "--mmap2-buildid-all"] {
            for pipes in [(false, false), (true, true)] {
                let (output, _) = inject_noting(&stage, flag, &fixture(name), pipes);
                let script = ferf_fed(&stage, &format!("script -i - {SYMBOLS}"), &output);
                assert_eq!(script.stdout, expected, "{name} {flag} {pipes:?}");
            }
        }
    }
}

#[test]
fn a_directory_becomes_one_file() {
    let stage = stage(&["threads.data"]);
    ferf(&stage, "inject -i threads.data -o out").text();
    let script = ferf(&stage, &format!("script -i out {SYMBOLS}"));
    assert_eq!(script.text(), perf_text("threads.data/script@7.3"));
}

#[test]
fn a_stream_is_copied_to_the_byte() {
    let (stage, stream) = (stage(&[]), fixture("zstd.pipe"));
    assert_eq!(inject(&stage, "", &stream, (true, true)), stream);
}

#[test]
fn hundreds_of_events_keep_their_samples_at_another_attribute_size() {
    const EVENTS: usize = 700;
    let stage = stage(&[]);
    let built = || {
        let mut built = Recording::new(Endian::Little).attr_size(176);
        for event in 0..EVENTS {
            let attr = Attr::new(EventType::RAW, event as u64, SampleType::empty());
            built = built.event(&format!("event-{event}"), attr);
        }
        (0..EVENTS).fold(built, |built, event| built.of_event(event).sample(1))
    };
    for input in [built().into_file().unwrap(), built().into_pipe().unwrap()] {
        for pipes in DIRECTIONS {
            let output = inject(&stage, "-b", &input, pipes);
            assert_eq!(samples(&output), samples(&input));
            let reader = open(&output);
            let last = &reader.metadata().events()[EVENTS - 1];
            assert_eq!(last.name.as_deref(), Some(&b"event-699"[..]));
            if let Some(layout) = reader.metadata().file_layout() {
                // The header, and for each event an id, the first version's attribute and a section.
                assert_eq!(layout.data_offset as usize, 104 + EVENTS * (8 + 64 + 16));
            }
        }
    }
}

#[test]
fn an_event_that_a_stream_describes_late_gets_into_the_file() {
    let attr = Attr::cpu_clock(SampleType::empty());
    let built = Recording::new(Endian::Little).event("first", attr.clone());
    let mut stream = built.sample(1).into_pipe().unwrap();
    let (mut encoder, id) = (Encoder::new(Endian::Little), 9_u64.to_le_bytes());
    let ids = perf_format::Words::new(&id, Endian::Little);
    let late = Body::Attr(Box::new(attr.clone()), ids);
    stream.extend(encoder.record(&late, 0, None).unwrap().bytes());
    let mut values = perf_format::write::SampleValues::default();
    values.id = 9;
    stream.extend(encoder.sample(&attr, &values).unwrap().bytes());

    for pipes in DIRECTIONS {
        let output = inject(&stage(&[]), "--buildid-all", &stream, pipes);
        assert_eq!(samples(&output), samples(&stream));
        assert_eq!(samples(&output)[1].0, 1);
    }
}

const TRACING_DATA: &[u8] = b"\x17\x08\x44tracing0.6\0\0\0";

/// Has a trace, tracing data, and a feature, records and attributes from the future.
fn with_everything() -> Recording {
    let mut attr = Attr::cpu_clock(SampleType::BRANCH_STACK);
    (attr.config3, attr.config4) = (3, 4);
    attr.branch_sample_type = BranchSampleType::ANY | BranchSampleType::COUNTERS;
    let mut trace = Auxtrace::default();
    trace.data = b"a trace.";
    Recording::new(Endian::Little)
        .event("cpu-clock", attr)
        .features(|features| {
            features.insert(Feature(60), b"a future");
            features.insert(Feature::TRACING_DATA, TRACING_DATA);
            Ok(())
        })
        .sample_with(|sample| {
            sample.branches = vec![Default::default(); 2];
            sample.branch_counters = vec![7, 7];
        })
        .raw(RecordKind(40), 0, b"a kernel")
        .raw(RecordKind(99), 0, b"its perf")
        .record(&Body::Auxtrace(trace), 0)
}

#[test]
fn features_traces_and_unknown_records_pass_through() {
    let stage = stage(&[]);
    let wanted = [RecordKind(40), RecordKind(99), RecordKind::AUXTRACE];
    let kept = |recording: &[u8]| {
        collect(recording, |record, _| {
            (wanted.contains(&record.kind())).then(|| record.bytes().to_vec())
        })
    };
    for input in [with_everything().into_file(), with_everything().into_pipe()] {
        let input = input.unwrap();
        for (flag, pipes) in ["", "-b", "-B", ""].into_iter().zip(DIRECTIONS) {
            let output = inject(&stage, flag, &input, pipes);
            assert_eq!((kept(&output).len(), kept(&output)), (3, kept(&input)));
            let reader = open(&output);
            let features = reader.metadata().features();
            assert_eq!(features.raw(Feature(60)), Some(&b"a future"[..]));
            assert_eq!(features.raw(Feature::TRACING_DATA), Some(TRACING_DATA));
            for (offset, _) in features.auxtrace_index().unwrap().unwrap_or_default() {
                assert_eq!(u32::from(output[offset as usize]), RecordKind::AUXTRACE.0);
            }
        }
    }
}

#[test]
fn compat_says_what_it_drops() {
    let (stage, input) = (stage(&[]), with_everything().into_file().unwrap());
    for (release, config3, counters) in [("6.1", 0, None), ("6.12", 3, Some(2))] {
        let flags = format!("--compat {release}");
        let (output, notes) = inject_noting(&stage, &flags, &input, (false, false));
        for what in ["type 40", "type 99", "the 60 header feature", "config4"] {
            assert!(notes.contains(what), "{notes}");
        }
        assert_eq!(notes.contains("branch counters"), counters.is_none());
        let attr = open(&output).metadata().events()[0].attr.clone();
        assert_eq!((attr.config3, attr.config4), (config3, 0));
        let branches = collect(&output, |record, metadata| match record.body(metadata) {
            Ok(Body::Sample(sample)) => {
                let stack = sample.branch_stack()?;
                Some((stack.iter().count(), stack.counters().map(|it| it.len())))
            }
            Ok(Body::Unknown) => panic!("{record:?}"),
            _ => None,
        });
        assert_eq!(branches, [(2, counters)]);
    }
}

#[test]
fn compat_joins_deferred_chains_and_unpacks() {
    let stage = stage(&[]);
    let sorted_samples = |text: &str| {
        let mut samples: Vec<String> = text.split("\n\n").map(Into::into).collect();
        samples.sort();
        samples
    };
    for name in ["deferred.data", "zstd.data"] {
        let (output, _) = inject_noting(&stage, "--compat 6.1", &fixture(name), (false, false));
        let kinds = collect(&output, |record, _| Some(record.kind()));
        let is_new = |kind: &RecordKind| kind.0 == 22 || kind.0 > RecordKind::FINISHED_INIT.0;
        assert!(!kinds.iter().any(is_new));
        let attr = open(&output).metadata().events()[0].attr.clone();
        assert!(attr.size <= 128 && !attr.flags.contains(AttrFlags::DEFER_CALLCHAIN));
        let script = ferf(&stage, &format!("script -i out {SYMBOLS}"));
        let expected = perf_text(&format!("{name}/script@7.3"));
        assert_eq!(sorted_samples(script.text()), sorted_samples(&expected));
    }
}

#[test]
fn the_environment_never_drops_anything() {
    let stage = stage(&["deferred.data"]);
    ferf(&stage, "inject -i deferred.data -o plain").text();
    let mut with_variable = command(&stage, "inject -i deferred.data -o out");
    Run::of(with_variable.env("FERF_COMPAT", "6.1")).text();
    let read = |name| std::fs::read(stage.path(name)).unwrap();
    assert_eq!(read("out"), read("plain"));
}
