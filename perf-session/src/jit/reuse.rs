//! Which addresses have held more than one function.

use std::collections::BTreeMap;

use perf_symbols::JitDump;

use crate::{ImageId, Images};

impl Images {
    /// For each function of a jitdump file, whether it has shared an address with another.
    pub fn jit_reuse(&self, id: ImageId) -> Vec<bool> {
        let Some(dump) = self.jit_dump(id) else {
            return Vec::new();
        };
        let mut shared = vec![false; dump.functions().len()];
        for (placement, overlap) in dump.placements().iter().zip(overlaps(dump)) {
            shared[placement.function as usize] |= overlap.earlier || overlap.later;
        }
        shared
    }
}

/// Which other placements have had some of a placement's addresses.
#[derive(Clone, Copy, Default)]
pub(super) struct Overlap {
    pub earlier: bool,
    pub later: bool,
}

/// The overlaps of each of a dump's placements, in their order.
pub(super) fn overlaps(dump: &JitDump) -> Vec<Overlap> {
    let ranges = dump.placements().iter().map(|placement| {
        let size = dump
            .function(placement.function)
            .map_or(0, |it| it.code.len());
        (
            placement.address,
            placement.address.saturating_add(size as u64),
        )
    });
    let later = meets_any_before(ranges.clone().rev());
    let both = meets_any_before(ranges)
        .into_iter()
        .zip(later.into_iter().rev());
    both.map(|(earlier, later)| Overlap { earlier, later })
        .collect()
}

fn meets_any_before(ranges: impl Iterator<Item = (u64, u64)>) -> Vec<bool> {
    // The ends of the joined ranges so far, by their starts.
    let mut taken = BTreeMap::<u64, u64>::new();
    let meets = |(mut start, mut end): (u64, u64)| {
        let mut met = false;
        while let Some((&from, &to)) = taken
            .range(..end)
            .next_back()
            .filter(|(_, to)| **to > start)
        {
            taken.remove(&from);
            (start, end, met) = (start.min(from), end.max(to), true);
        }
        taken.insert(start, end);
        met
    };
    ranges.map(meets).collect()
}
