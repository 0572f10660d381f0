//! Recordings that are cut short, unfinished or corrupt.

use perf_format::write::{FileWriter, Options, SampleValues};
use perf_format::{Feature, Features, RecordKind};

use super::*;

/// Where each sample of a recording ends.
fn sample_ends(bytes: &[u8]) -> Vec<usize> {
    let (mut reader, mut ends) = (in_file_order(bytes), Vec::new());
    while let Some((record, _)) = reader.next_record().unwrap() {
        if record.kind() == RecordKind::SAMPLE {
            ends.push(record.position().offset as usize + record.bytes().len());
        }
    }
    ends
}

#[test]
fn a_cut_at_any_length_gives_every_whole_record() {
    for (endian, pipe) in [
        (Endian::Little, false),
        (Endian::Big, false),
        (Endian::Big, true),
    ] {
        let bytes = finish(counting(endian, 3).round().sample(4), pipe);
        let ends = sample_ends(&bytes);
        for length in 0..bytes.len() {
            let whole = ends.iter().filter(|end| **end <= length).count() as u64;
            let (found, error) = match try_open(&bytes[..length]) {
                Ok(reader) => salvage(reader),
                Err(error) => (Vec::new(), Some(error)),
            };
            assert_eq!(found, Vec::from_iter(1..=whole), "at {length}");
            // A stream that is cut between two records cannot be told from a whole one.
            let torn = ends.iter().any(|end| (end - 40..*end).contains(&length));
            assert!(error.is_some() || (pipe && !torn), "at {length}");
        }
    }
}

#[test]
fn a_killed_recorder_leaves_its_records() {
    let built = counting(Endian::Little, 3);
    let source = open(&finish(recording(Endian::Little), false));
    let mut out = Cursor::new(Vec::new());
    let mut writer =
        FileWriter::new(&mut out, source.metadata().events(), Options::default()).unwrap();
    built
        .records()
        .for_each(|record| writer.write(&record).unwrap());
    drop(writer);

    // perf has set the bits of its features by then.
    for bitmap in [0, 0xf8] {
        out.get_mut()[72] = bitmap;
        let (found, error) = salvage(open(out.get_ref()));
        assert_eq!(found, [1, 2, 3]);
        assert!(matches!(error, Some(Error::Unfinished { .. })), "{error:?}");
    }
}

#[test]
fn a_record_of_no_size_ends_the_recording() {
    let mut bytes = finish(counting(Endian::Little, 3), false);
    let second = sample_ends(&bytes)[0];
    bytes[second..second + 8].fill(0);
    let (found, error) = salvage(open(&bytes));
    assert_eq!(found, [1]);
    assert!(matches!(error, Some(Error::Framing { offset, .. }) if offset == second as u64));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let refusal = |bytes: &[u8]| try_open(bytes).err().unwrap().to_string();
    assert_eq!(refusal(b""), "the file is empty");
    assert_eq!(
        refusal(b"\x7fELF"),
        "not a perf recording: it starts with \"\\x7fELF\""
    );
}

#[rustfmt::skip]
fn decode_features(f: &Features) -> [bool; 23] {
    macro_rules! decoded { ($($getter:ident)*) => { [$(f.$getter().is_ok()),*] } }
    decoded!(
        cpu_counts cpu_topology numa_nodes pmu_mappings caches memory_topology cpu_capabilities
        pmu_capabilities hybrid_topology cpu_domains elf_machine cache_line_size build_ids
        command_line event_descriptions groups auxtrace_index sample_times bpf_programs bpf_types
        compression clock_data meta_info
    )
}

/// Decodes all that can be, and gives the bytes of each record.
fn decode_everything(bytes: &[u8], order: Order) -> Vec<Vec<u8>> {
    let Ok(mut reader) = try_open(bytes) else {
        return Vec::new();
    };
    reader.set_order(order);
    let mut records = Vec::new();
    while let Ok(Some((record, metadata))) = reader.next_record() {
        records.push(record.bytes().to_vec());
        match record.body(metadata) {
            Ok(Body::Sample(sample)) => drop(SampleValues::from(&sample)),
            _ => drop(
                metadata
                    .event_for(&record)
                    .map(|event| event.trailer(&record)),
            ),
        }
    }
    decode_features(reader.metadata().features());
    drop(reader.embedded_symbols());
    records
}

fn varied(endian: Endian) -> Recording {
    let mut attr = Attr::cpu_clock(SampleType::all());
    attr.read_format = perf_format::ReadFormat::all();
    let start = counting(endian, 2)
        .event("all", attr)
        .features(round_trip::set_features);
    let start = start
        .of_event(1)
        .sample_with(|sample| sample.user_stack = vec![1; 9]);
    let built = round_trip::bodies(endian)
        .iter()
        .fold(start, |r, body| r.record(body, 0));
    built.record(
        &Body::Compressed(&compressed(&counting(endian, 5), 9999)[0]),
        0,
    )
}

fn flips() -> impl Strategy<Value = Vec<(prop::sample::Index, u8)>> {
    let byte = prop_oneof![Just(0), Just(0xff), any::<u8>()];
    prop::collection::vec((any::<prop::sample::Index>(), byte), 1..12)
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn records_before_changed_bytes_survive(endian in endian(), pipe: bool, flips in flips()) {
        let mut bytes = finish(varied(endian), pipe);
        let (before, ends) = (decode_everything(&bytes, Order::File), sample_ends(&bytes));
        // The first two samples, and all that describes them, are spared.
        for (place, byte) in flips {
            let rest = &mut bytes[ends[1]..];
            rest[place.index(rest.len())] = byte;
        }
        let spared = before.iter().position(|r| endian.u32(*r.first_chunk().unwrap()) == 9).unwrap() + 2;
        prop_assert_eq!(&decode_everything(&bytes, Order::File)[..spared], &before[..spared]);
        prop_assert!(decode_everything(&bytes, Order::Time).contains(&before[spared - 1]));
    }

    #[test]
    fn changed_bytes_anywhere_never_panic(source in 0..4_usize, flips in flips()) {
        let built = [varied(Endian::Big), varied(Endian::Little), vendors::simpleperf(), vendors::hiperf(197)];
        let mut bytes = finish(built.into_iter().nth(source).unwrap(), source == 1);
        for (place, byte) in flips {
            // The header and events are a small part of the whole, so they get half of the changes.
            let reach = if byte % 2 == 0 { 400 } else { bytes.len() };
            bytes[place.index(reach)] = byte;
        }
        decode_everything(&bytes, Order::Time);
    }

    #[test]
    fn feature_bodies_never_panic(body in prop::collection::vec(prop_oneof![6 => 0..3_u8, 1 => any::<u8>()], 0..120)) {
        let mut features = Features::new(Endian::Little);
        (1..=129).for_each(|number| features.insert(Feature(number), &body));
        let decoded = decode_features(&features);
        prop_assert_eq!(decoded[0], body.is_empty() || body.len() >= 8);
    }
}
