//! Ordering by time, against a plain statement of perf's rules.

use perf_format::{AttrFlags, RecordKind};

use super::*;

/// A sample's time, or `None` for a round marker.
type Step = Option<u64>;

/// The positions of the steps in the order that they are delivered, and how many came late.
fn model(steps: &[Step]) -> (Vec<u64>, u64) {
    let (mut delivered, mut waiting) = (Vec::new(), Vec::<(u64, u64)>::new());
    let (mut limit, mut last_released, mut late) = (0, 0, 0);
    for (position, step) in (0..).zip(steps) {
        match *step {
            Some(0 | u64::MAX) => delivered.push(position),
            Some(time) => {
                late += u64::from(time < last_released);
                waiting.push((time, position));
            }
            None => {
                waiting.sort();
                let Some(&(newest, _)) = waiting.last() else {
                    continue;
                };
                for (time, position) in waiting.extract_if(.., |entry| entry.0 <= limit) {
                    delivered.push(position);
                    last_released = time;
                }
                limit = newest;
            }
        }
    }
    waiting.sort();
    delivered.extend(waiting.iter().map(|entry| entry.1));
    (delivered, late)
}

fn build(endian: Endian, steps: &[Step]) -> Recording {
    let add = |recording: Recording, (position, step): (u64, &Step)| match step {
        Some(time) => recording.at(*time).sample(position),
        None => recording.round(),
    };
    (0..).zip(steps).fold(recording(endian), add)
}

fn read(mut reader: Reader) -> (Vec<u64>, u64) {
    let mut delivered = Vec::new();
    while let Some((record, metadata)) = reader.next_record().unwrap() {
        if let Body::Sample(sample) = record.body(metadata).unwrap() {
            delivered.extend(sample.ip());
        }
    }
    (delivered, reader.late_records())
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step =
        prop_oneof![12 => (0..30_u64).prop_map(Some), 4 => Just(None), 1 => Just(Some(u64::MAX))];
    prop::collection::vec(step, 0..80)
}

/// As `read`, but with up to `run` samples at a time.
fn read_in_runs(mut reader: Reader, run: usize) -> (Vec<u64>, u64) {
    let mut delivered = Vec::new();
    let mut add = |record: &perf_format::Record<'_>, metadata: &perf_format::Metadata| {
        if let Body::Sample(sample) = record.body(metadata).unwrap() {
            delivered.extend(sample.ip());
        }
        delivered.len() % run != 0
    };
    while let Some((record, metadata)) = reader.next_record().unwrap() {
        add(&record, metadata);
        reader.visit_samples(&mut add);
    }
    (delivered, reader.late_records())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn follows_the_rules(endian in endian(), steps in steps(), pipe: bool) {
        let bytes = finish(build(endian, &steps), pipe);
        prop_assert_eq!(read(open(&bytes)), model(&steps));
    }

    #[test]
    fn runs_of_samples_keep_the_order(endian in endian(), steps in steps(), pipe: bool, run in 1..5_usize) {
        let bytes = finish(build(endian, &steps), pipe);
        prop_assert_eq!(read_in_runs(open(&bytes), run), model(&steps));
    }

    #[test]
    fn compression_changes_nothing(endian in endian(), steps in steps(), size in 1..200_usize) {
        let pieces = compressed(&build(endian, &steps), size);
        let add = |outer: Recording, piece: &Vec<u8>| outer.record(&Body::Compressed(piece), 0);
        let bytes = finish(pieces.iter().fold(recording(endian), add), true);
        prop_assert_eq!(read(open(&bytes)), model(&steps));
    }
}

#[test]
fn rounds_too_large_to_keep_are_read_again() {
    // Four buffers of 1 MiB a round, whose times interleave.
    const RUN: u64 = 20_000;
    let run = |round: u64, cpu: u64| (0..RUN).map(move |n| Some(1 + (round * RUN + n) * 3 + cpu));
    let round = |round| (0..4).flat_map(move |cpu| run(round, cpu)).chain([None]);
    let steps: Vec<Step> = (0..2).flat_map(round).collect();
    let bytes = finish(build(Endian::Little, &steps), false);
    let expected = model(&steps);
    assert!(read(open(&bytes)) == expected);
    assert!(read_in_runs(open(&bytes), 1000) == expected);
}

#[test]
fn side_band_records_are_ordered_with_samples() {
    let built = recording(Endian::Big)
        .at(30)
        .sample(1)
        .at(20)
        .exec("a")
        .at(40)
        .exit();
    let (mut reader, mut kinds) = (open(&finish(built, false)), Vec::new());
    while let Some((record, _)) = reader.next_record().unwrap() {
        kinds.push(record.kind());
    }
    assert_eq!(
        kinds,
        [RecordKind::COMM, RecordKind::SAMPLE, RecordKind::EXIT]
    );
}

#[test]
fn without_trailers_the_order_is_the_files() {
    let mut attr = Attr::cpu_clock(SampleType::empty());
    attr.flags.remove(AttrFlags::SAMPLE_ID_ALL);
    let built = Recording::new(Endian::Little).event("", attr);
    let bytes = finish(built.at(9).sample(1).at(5).sample(2), false);
    assert_eq!(addresses(open(&bytes)), [1, 2]);
}

/// Gives a few bytes at a time, and counts how often it is asked.
struct Trickle(Cursor<Vec<u8>>, std::sync::mpsc::Sender<()>);

impl std::io::Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.1.send(()).unwrap();
        let count = buffer.len().min(300);
        self.0.read(&mut buffer[..count])
    }
}

#[test]
fn a_stream_is_read_only_after_a_warning_that_it_may_block() {
    let steps: Vec<Step> = (1..200).map(|n| (n % 9 != 0).then_some(n ^ 3)).collect();
    let bytes = finish(build(Endian::Little, &steps), true);
    for order in [Order::Time, Order::File] {
        let (sender, reads) = std::sync::mpsc::channel();
        let mut reader = Reader::from_stream(Trickle(Cursor::new(bytes.clone()), sender)).unwrap();
        reader.set_order(order);
        reads.try_iter().count();
        let (mut unwarned, mut more) = (0, true);
        while more {
            let warned = reader.may_block();
            more = reader.next_record().unwrap().is_some();
            assert!(reads.try_iter().count() == 0 || warned);
            unwarned += usize::from(!warned);
        }
        assert!(unwarned > steps.len() / 2, "{order:?}: {unwarned}");
    }
}
