//! Finding the good records after damage.

use perf_format::salvage::Salvage;
use perf_format::{Body, Endian, RecordKind};
use proptest::prelude::*;

use crate::{compressed, counting, endian, finish, open, recording, seeded, try_open};

/// The size of a sample of `counting`.
const SAMPLE_SIZE: usize = 56;

fn addresses(salvage: &mut Salvage) -> Vec<u64> {
    let mut addresses = Vec::new();
    while let Some((record, metadata)) = salvage.next_record().unwrap() {
        if let Ok(Body::Sample(sample)) = record.body(metadata) {
            addresses.extend(sample.ip());
        }
    }
    addresses
}

#[test]
fn compressed_records_end_at_the_first_damage() {
    let pieces = compressed(&counting(Endian::Little, 100), 64);
    let add = |built: perf_format::write::Recording, piece: &Vec<u8>| {
        built.raw(RecordKind::COMPRESSED, 0, piece)
    };
    let mut bytes = finish(pieces.iter().fold(recording(Endian::Little), add), true);
    let all: Vec<u64> = (1..=100).collect();
    assert_eq!(addresses(&mut open(&bytes).into_salvage()), all);

    let header = bytes.len() - (8 + pieces.last().unwrap().len()) - 10 * (8 + 64);
    bytes[header..header + 8].fill(0);
    let mut salvage = open(&bytes).into_salvage();
    let kept = addresses(&mut salvage);
    assert!((1..100).contains(&kept.len()) && all.starts_with(&kept));
    assert!(salvage.losses().undecodable > 0);
}

#[test]
fn records_of_unknown_types_are_no_damage() {
    let built = counting(Endian::Big, 2).raw(RecordKind(40), 0, &[1; 8]);
    let bytes = finish(built.raw(RecordKind(99), 0, &[2; 8]).sample(3), false);
    let mut salvage = open(&bytes).into_salvage();
    assert_eq!(addresses(&mut salvage), [1, 2, 3]);
    assert_eq!(salvage.losses().gaps, []);
}

#[test]
fn a_compressed_record_of_an_unknown_type_is_no_damage() {
    let inner = counting(Endian::Little, 2).raw(RecordKind(40), 0, &[1; 8]);
    let mut built = recording(Endian::Little);
    for piece in compressed(&inner.sample(3), 64) {
        built = built.raw(RecordKind::COMPRESSED, 0, &piece);
    }
    let mut salvage = open(&finish(built, true)).into_salvage();
    assert_eq!(addresses(&mut salvage), [1, 2, 3]);
    assert_eq!(salvage.losses().undecodable, 0);
}

#[test]
fn what_looks_like_records_inside_a_damaged_sample_is_not_taken_for_them() {
    // A LOST record, by its header, that ends where the last two samples begin.
    let size = 8 + 20 * SAMPLE_SIZE as u64;
    let built = recording(Endian::Little).sample_with(|it| it.callchain = vec![size << 48 | 2]);
    let mut bytes = finish((1..=22).fold(built, |built, ip| built.sample(ip)), false);
    let first = open(&bytes).metadata().file_layout().unwrap().data_offset as usize;
    bytes[first..first + 8].fill(0);
    let kept = addresses(&mut open(&bytes).into_salvage());
    assert_eq!(kept, (1..=22).collect::<Vec<_>>());
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn junk_between_records_costs_none(
        endian in endian(),
        after in 1..20_usize,
        junk in prop::collection::vec(any::<u8>(), 1..300),
    ) {
        let mut bytes = finish(counting(endian, 20), true);
        let at = bytes.len() - after * SAMPLE_SIZE;
        bytes.splice(at..at, junk.iter().copied());
        let mut salvage = open(&bytes).into_salvage();
        prop_assert_eq!(addresses(&mut salvage), (1..=20).collect::<Vec<_>>());
        let gaps: Vec<_> = salvage.losses().gaps.iter().map(|gap| (gap.position.offset, gap.size)).collect();
        prop_assert_eq!(gaps, [(at as u64, junk.len() as u64)]);
    }

    #[test]
    fn any_changed_bytes_cost_little(
        pipe in any::<bool>(),
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = finish(counting(Endian::Little, 40), pipe);
        let layout = open(&bytes).metadata().file_layout();
        let first = layout.map_or(bytes.len() - 40 * SAMPLE_SIZE, |it| it.data_offset as usize);
        let mut only_samples = true;
        for (place, byte) in &changes {
            let place = place.index(bytes.len());
            only_samples &= (first..first + 40 * SAMPLE_SIZE).contains(&place);
            bytes[place] = *byte;
        }
        let kept = try_open(&bytes).map_or(0, |it| addresses(&mut it.into_salvage()).len());
        prop_assert!(!only_samples || kept >= 40 - changes.len());
    }
}
