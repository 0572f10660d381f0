//! From ranges of addresses that may overlap to the one that counts at each address.

use std::collections::BinaryHeap;
use std::ops::{Range, RangeInclusive};

const NONE: u32 = u32::MAX;

/// A number for some addresses.
#[derive(Default)]
pub(super) struct Spans {
    /// Each address at which the answer changes, and the answer from there on.
    changes: Box<[(u64, u32)]>,
}

impl Spans {
    /// Where ranges overlap, the greatest number wins.
    pub fn new(mut ranges: Vec<(Range<u64>, u32)>) -> Self {
        ranges.sort_unstable_by_key(|(range, _)| range.start);
        let mut bounds: Vec<u64> = (ranges.iter())
            .flat_map(|(range, _)| [range.start, range.end])
            .collect();
        bounds.sort_unstable();
        let (mut ahead, mut open) = (ranges.into_iter().peekable(), BinaryHeap::new());
        let winner = |at: u64| {
            while let Some((range, number)) = ahead.next_if(|(range, _)| range.start <= at) {
                open.push((number, range.end));
            }
            while open.peek().is_some_and(|(_, end)| *end <= at) {
                open.pop();
            }
            (at, open.peek().map_or(NONE, |(number, _)| *number))
        };
        let mut changes: Vec<_> = bounds.into_iter().map(winner).collect();
        changes.dedup_by_key(|(_, number)| *number);
        Self {
            changes: changes.into(),
        }
    }

    pub fn get(&self, address: u64) -> Option<usize> {
        let after = self.changes.partition_point(|(at, _)| *at <= address);
        let (_, number) = self.changes[after.checked_sub(1)?];
        (number != NONE).then_some(number as usize)
    }

    /// Narrows `same`, which holds `address`, to where the answer is the one there.
    pub fn narrow(&self, address: u64, same: &mut RangeInclusive<u64>) {
        let after = self.changes.partition_point(|(at, _)| *at <= address);
        let first = self.changes[..after].last().map_or(0, |(at, _)| *at);
        let last = self.changes.get(after).map_or(u64::MAX, |(at, _)| at - 1);
        *same = first.max(*same.start())..=last.min(*same.end());
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn the_greatest_number_wins(ends in proptest::collection::vec((0..40u64, 0..40u64), 0..12)) {
        let ranges: Vec<_> = ends.iter().map(|(start, end)| *start..*end).collect();
        let spans = Spans::new(ranges.iter().cloned().zip(0..).collect());
        for address in 0..41 {
            let expected = ranges.iter().rposition(|range| range.contains(&address));
            proptest::prop_assert_eq!(spans.get(address), expected);
            let mut same = 0..=41;
            spans.narrow(address, &mut same);
            proptest::prop_assert!(same.contains(&address));
            proptest::prop_assert!(same.all(|other| spans.get(other) == expected));
        }
    }
}
