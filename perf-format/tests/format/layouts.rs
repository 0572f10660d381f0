//! Bytes spelled out from the kernel's headers, so that reader and writer cannot share a mistake.

use perf_format::record::{Position, ThreadId};
use perf_format::sample::{Branch, BranchFlags};
use perf_format::write::{Encoder, SampleValues};
use perf_format::{AttrFlags, Event, Feature, Record, RecordKind};

use super::*;

const BITMAP: usize = 72;

#[test]
fn attributes_are_as_short_as_their_fields_allow() {
    let size = |set: fn(&mut Attr)| {
        let mut attr = Attr::cpu_clock(SampleType::empty());
        set(&mut attr);
        let bytes = finish(Recording::new(Endian::Little).event("", attr), false);
        let size = open(&bytes).metadata().events()[0].attr.size;
        assert_eq!(bytes[16..24], words(&[u64::from(size) + 16]));
        size
    };
    assert_eq!(size(|_| {}), 64);
    assert_eq!(size(|attr| attr.config2 = 1), 72);
    assert_eq!(size(|attr| attr.sample_regs_user = 1), 96);
    assert_eq!(size(|attr| attr.sample_max_stack = 1), 112);
    assert_eq!(size(|attr| attr.config3 = 1), 136);
    assert_eq!(size(|attr| attr.extension = vec![1]), 176);
}

#[test]
fn the_oldest_header_has_no_bitmap_and_an_attribute_of_no_size() {
    let header = words(&[72, 80, 72, 80, 152, 16, 0, 0]);
    let attr = words(&[1, 0, 1, SampleType::IP.bits(), 0, 0, 0, 0, 0, 0]);
    let sample = words(&[9 | 16 << 48, 0x1234]);
    let reader = open(&[b"PERFFILE".to_vec(), header, attr, sample].concat());
    assert_eq!(reader.metadata().file_layout().unwrap().version, 1);
    assert_eq!(addresses(reader), [0x1234]);
}

#[test]
fn big_endian_bit_fields_fill_from_the_top() {
    let mut attr = Attr::default();
    (attr.flags, attr.precise_ip) = (AttrFlags::DISABLED | AttrFlags::SAMPLE_ID_ALL, 2);
    let bytes = finish(Recording::new(Endian::Big).event("", attr), true);
    assert_eq!(bytes[16 + 8 + 40..][..4], [0x80, 0x01, 0x20, 0]);

    let mut attr = Attr::default();
    attr.sample_type = SampleType::TID | SampleType::BRANCH_STACK;
    let mut values = SampleValues::default();
    values.thread = ThreadId { pid: 1, tid: 2 };
    values.branches = vec![Branch::new(0, 0, BranchFlags(1 | 0x1234 << 4))];
    let mut encoder = Encoder::new(Endian::Big);
    let bytes = encoder.sample(&attr, &values).unwrap().bytes();
    assert_eq!(bytes[8..16], [0, 0, 0, 1, 0, 0, 0, 2]);
    assert_eq!(bytes[40..], [0x81, 0x23, 0x40, 0, 0, 0, 0, 0]);
}

#[test]
fn a_32_bit_big_endian_bitmap_is_recognised() {
    let mut bytes = finish(
        counting(Endian::Big, 1).features(round_trip::set_features),
        false,
    );
    let expected = open(&bytes).metadata().features().clone();
    for long in bytes[BITMAP..BITMAP + 32].chunks_mut(8) {
        long.rotate_left(4);
    }
    assert!(expected.contains(Feature::E_MACHINE));
    assert_eq!(open(&bytes).metadata().features(), &expected);
}

#[test]
fn sample_fields_are_not_in_the_order_of_their_bits() {
    use SampleType as S;
    let mut attr = Attr::default();
    attr.sample_type =
        S::IP | S::CALLCHAIN | S::ID | S::CPU | S::PERIOD | S::STREAM_ID | S::CGROUP | S::AUX;
    let event = Event::new(attr, Vec::new());
    let bytes = words(&[9, 10, 11, 12, 13, 14, 1, 15, 16, 8, 17]);
    let record = Record::new(&bytes, Endian::Little, Position::default()).unwrap();
    let v = SampleValues::from(&event.sample(&record).unwrap());
    assert_eq!(
        [v.ip, v.id, v.stream_id, v.cpu.into(), v.period],
        [10, 11, 12, 13, 14]
    );
    assert_eq!((v.callchain, v.cgroup, v.aux), (vec![15], 16, words(&[17])));
}

#[test]
fn cpu_sets_have_three_forms() {
    let cpus = |contents: &[u8]| {
        let built = recording(Endian::Little).raw(RecordKind::CPU_MAP, 0, contents);
        let mut reader = open(&finish(built, false));
        let (record, metadata) = reader.next_record().unwrap().unwrap();
        match record.body(metadata).unwrap() {
            Body::CpuMap(set) => set.cpus,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(cpus(&[0, 0, 2, 0, 3, 0, 0xff, 0xff]), [3, -1]);
    assert_eq!(
        cpus(&[1, 0, 2, 0, 4, 0, 5, 0, 0, 0, 1, 0, 0, 0]),
        [0, 2, 32]
    );
    assert_eq!(
        cpus(&[1, 0, 1, 0, 8, 0, 9, 9, 9, 9, 0, 0, 0, 0, 2, 0, 0, 0]),
        [33]
    );
    assert_eq!(cpus(&[2, 0, 1, 0, 4, 0, 6, 0]), [-1, 4, 5, 6]);
}

#[test]
fn an_overlong_kernel_symbol_record_has_its_trailer_before_the_junk() {
    let contents = [
        words(&[0x1000, 16]),
        b"name\0\0\0\0".to_vec(),
        words(&[7, 55, 1, 99, 99]),
    ];
    let built = recording(Endian::Little).raw(RecordKind::KSYMBOL, 0, &contents.concat());
    let mut reader = open(&finish(built, false));
    let (record, metadata) = reader.next_record().unwrap().unwrap();
    assert_eq!(metadata.time_of(&record), Some(55));
}
