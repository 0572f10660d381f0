//! simpleperf's and hiperf's extensions.

use perf_format::feature::CpuCounts;
use perf_format::record::{Mmap, ThreadId};
use perf_format::vendor::{EmbeddedFile, FileKind, Vendor};
use perf_format::{EventType, Feature, RecordKind as K};

use super::*;

fn u32s(values: &[u32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&u32s(&[bytes.len() as u32]), bytes].concat()
}

fn with_feature(built: Recording, feature: Feature, body: &[u8]) -> Recording {
    built.features(|features| {
        features.insert(feature, body);
        Ok(())
    })
}

/// The name at `offset` into a mapping at 0x7000 of the file from 0x2000 on.
fn name_at(file: &EmbeddedFile, offset: u64, prot: u32) -> Option<&str> {
    let mut mapping = Mmap::new(ThreadId::default(), 0x7000..0x9000, 0x2000, &file.path);
    mapping.prot |= prot;
    let symbol = file.symbol_at(file.address_of(0x7000 + offset, &mapping))?;
    str::from_utf8(&symbol.name).ok()
}

/// A recording as simpleperf makes them, with a file in each of its forms.
#[rustfmt::skip]
pub fn simpleperf() -> Recording {
    let listed = |path: &[u8], start, after: &[u64]| sized(&[
        path, &u32s(&[2]), &words(&[0x5000]), &u32s(&[1]),
        &words(&[start]), &u32s(&[8]), b"f\0", &words(after),
    ].concat());
    let list = [listed(b"/old\0", 0x5010, &[]), listed(b"/new\0", 0x6010, &[0x1000])].concat();
    // Path, type 2, code at 0x50, a symbol of 8 bytes at 0x2050, and code at offset 0x10.
    let message = b"\x0a\x03/pb\x10\x02\x18\x50\x22\x08\x08\xd0\x40\x10\x08\x1a\x01f\x32\x02\x08\x10";
    let meta_info = b"event_type_info\0cpu-cycles,0,0\nsched:sched_switch,2,47\0";
    let kallsyms = b"0000000000007000 T alias\n0000000000007000 T first\n\
                     0000000000007008 D data\n0000000000007020 t second\t[module]\n";
    let whole = [&u32s(&[K::SIMPLEPERF_KERNEL_SYMBOL.0, (12 + kallsyms.len() as u32) << 16]), &sized(kallsyms)[..]].concat();

    let built = Recording::new(Endian::Little)
        .event("", Attr::new(EventType::HARDWARE, 0, SampleType::empty()))
        .event("", Attr::new(EventType::TRACEPOINT, 47, SampleType::empty()));
    let built = with_feature(built, Feature::SIMPLEPERF_FILE, &list);
    let built = with_feature(built, Feature::SIMPLEPERF_FILE2, &sized(message));
    with_feature(built, Feature::SIMPLEPERF_META_INFO, meta_info)
        .raw(K::SIMPLEPERF_SPLIT, 0, &whole[..30])
        .raw(K::SIMPLEPERF_SPLIT, 0, &whole[30..])
        .raw(K::SIMPLEPERF_SPLIT_END, 0, &[])
        .raw(K::TRACING_DATA, 0, &sized(b"formats inside the record"))
        .sample(1)
        .raw(K::SIMPLEPERF_EVENT_ID, 0, &words(&[1, 1, 99]))
        .sample_with(|sample| (sample.id, sample.ip) = (99, 2))
}

#[test]
fn simpleperf_symbols_are_found_from_run_time_addresses() {
    let files = open(&finish(simpleperf(), false))
        .embedded_symbols()
        .unwrap();
    let [old, new, protobuf, kernel] = &files[..] else {
        panic!("{files:?}")
    };
    for file in [old, new, protobuf] {
        let names = [0xf, 0x10, 0x17, 0x18].map(|offset| name_at(file, offset, 0));
        assert_eq!(names, [None, Some("f"), Some("f"), None], "{file:?}");
    }
    let mut jit = Mmap::new(ThreadId::default(), 0x6000..0x7000, 0x9000, b"/new");
    jit.prot |= 0x4000;
    assert_eq!(new.address_of(0x6010, &jit), 0x6010);

    assert_eq!(kernel.kind, FileKind::Kernel);
    let names = [0, 0x1f, 0x20].map(|offset| name_at(kernel, offset, 0).unwrap());
    assert_eq!(names, ["first", "first", "second"]);
}

#[test]
fn simpleperf_describes_its_events_in_its_own_way() {
    let mut reader = open(&finish(simpleperf(), false));
    let metadata = reader.metadata();
    let names: Vec<_> = metadata
        .events()
        .iter()
        .map(|e| e.name.as_deref())
        .collect();
    assert_eq!(names, [None, Some(&b"sched:sched_switch"[..])]);
    let formats = metadata.features().raw(Feature::TRACING_DATA);
    assert_eq!(formats.unwrap(), b"formats inside the record");

    let mut events = Vec::new();
    while let Some((record, metadata)) = reader.next_record().unwrap() {
        match record.body(metadata).unwrap() {
            Body::Sample(_) => events.push(metadata.event_index(&record).unwrap()),
            body => assert!(!matches!(body, Body::Unknown)),
        }
    }
    assert_eq!(events, [0, 1]);
}

#[test]
fn early_simpleperf_has_symbols_among_its_samples() {
    let symbol = |start, file| [words(&[start, 8, file]), b"f\0\0\0\0\0\0\0".to_vec()].concat();
    let built = counting(Endian::Little, 1)
        .features(|features| features.set_command_line(&["simpleperf"]))
        .raw(
            K::SIMPLEPERF_DSO,
            0,
            &[&words(&[2, 1])[..], b"/longer/path\0\0\0\0"].concat(),
        )
        .raw(
            K::SIMPLEPERF_DSO,
            0,
            &[&words(&[2, 2, 0x400])[..], b"/short\0\0"].concat(),
        )
        .raw(K::SIMPLEPERF_SYMBOL, 0, &symbol(0x410, 2))
        .raw(K::SIMPLEPERF_SYMBOL, 0, &symbol(0x10, 1));
    let files = open(&finish(built, false)).embedded_symbols().unwrap();
    let found: Vec<_> = files
        .iter()
        .map(|f| (&*f.path, name_at(f, 0x10, 0)))
        .collect();
    assert_eq!(
        found,
        [(&b"/longer/path"[..], Some("f")), (b"/short", Some("f"))]
    );
}

#[test]
fn simpleperf_can_compress_and_keep_its_first_records_in_a_feature() {
    let frame = |built: Recording| {
        let bytes: Vec<_> = built.records().flat_map(|r| r.bytes().to_vec()).collect();
        zstd::encode_all(&bytes[..], 1).unwrap()
    };
    let wrap = |outer: Recording, inner| outer.record(&Body::Compressed(&frame(inner)), 0);
    let start = || recording(Endian::Little);
    let first = wrap(start(), start().at(0).sample(7));
    let first = first.records().next().unwrap().bytes();
    let built = with_feature(start(), Feature::SIMPLEPERF_INIT_MAP, first);
    let built = wrap(wrap(built, start().at(0).sample(8)), start().sample(9));
    assert_eq!(addresses(open(&finish(built, false))), [7, 8, 9]);
}

/// A recording as hiperf makes them, with its table of stacks under this number.
#[rustfmt::skip]
pub fn hiperf(table_feature: u32) -> Recording {
    let files = [
        u32s(&[1]), sized(b"/lib\0"), u32s(&[3]), words(&[0x3000, 0x2000]), sized(b"0aff\0"), u32s(&[2]),
        words(&[0x3040]), u32s(&[8]), sized(b"sized\0"), words(&[0x3010]), u32s(&[0]), sized(b"open\0"),
    ];
    let node = |index, address: u64, caller: u64| {
        let kept = address & (1 << 63 | ((1 << 40) - 1));
        [u32s(&[index]), words(&[kept | caller << 40])].concat()
    };
    let table = [
        u32s(&[1, 7, 4096, 3]),
        node(5, 0xffff_ffc0_0000_1000, 9), node(9, perf_format::sample::context::USER, 2), node(2, 0x7010, 0),
    ];
    // The id, address, thread, time and period; no chain; the innermost node and the depth.
    let sample = words(&[1, 0x1000, 7 | 7 << 32, 5, 1, 0, 5 | 3 << 23]);

    let built = with_feature(recording(Endian::Little), Feature::HIPERF_FILES_SYMBOL, &files.concat());
    let built = with_feature(built, Feature::CMDLINE, &sized(b"hiperf record\0"));
    with_feature(built, Feature(table_feature), &table.concat())
        .features(|features| features.set_cpu_counts(CpuCounts::new(1, 3)))
        .raw(K::SAMPLE, 1, &sample)
        .thread(7, 7)
        .sample(0x2000)
}

#[test]
fn hiperf_chains_are_put_back_in_their_samples() {
    for table_feature in [196, 197] {
        let (mut reader, mut chains) = (open(&finish(hiperf(table_feature), false)), Vec::new());
        while let Some((record, metadata)) = reader.next_record().unwrap() {
            assert_eq!(usize::from(record.size()), record.bytes().len());
            let sample = metadata.events()[0].sample(&record).unwrap();
            chains.push(Vec::from_iter(sample.callchain().unwrap().iter()));
        }
        assert_eq!(
            chains,
            [vec![0xffff_ffc0_0000_1000, -512_i64 as u64, 0x7010], vec![]]
        );
    }
}

#[test]
fn hiperf_features_are_read_as_it_means_them() {
    let reader = open(&finish(hiperf(197), false));
    let features = reader.metadata().features();
    assert_eq!(features.vendor(), Some(Vendor::Hiperf));
    assert_eq!(features.cpu_counts().unwrap(), Some(CpuCounts::new(4, 3)));
    assert_eq!(
        features.command_line().unwrap().unwrap(),
        [b"hiperf record"]
    );

    let file = &reader.embedded_symbols().unwrap()[0];
    assert_eq!(file.build_id, Some(vec![0x0a, 0xff]));
    // Some versions leave junk in `prot`, where simpleperf has a mark.
    let names = [0xf, 0x3f, 0x47, 0x48].map(|offset| name_at(file, offset, u32::MAX));
    assert_eq!(names, [None, Some("open"), Some("sized"), None]);
}

#[test]
fn server_pids_come_before_the_user_stack() {
    let mut attr = Attr::default();
    attr.sample_type = SampleType::from_bits_retain(1 << 31) | SampleType::STACK_USER;
    let built = Recording::new(Endian::Little).event("", attr);
    let mut reader = open(&finish(
        built.raw(K::SAMPLE, 2, &words(&[2, 5, 6, 8, 0x41, 1])),
        false,
    ));
    let (record, metadata) = reader.next_record().unwrap().unwrap();
    let sample = metadata.events()[0].sample(&record).unwrap();
    assert_eq!(sample.user_stack().unwrap().bytes, b"A");
}
