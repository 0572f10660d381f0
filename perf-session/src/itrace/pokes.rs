//! The changes that a kernel made to its own code while it was traced.

use std::collections::BTreeSet;
use std::sync::Mutex;

use perf_format::record::TextPoke;
use perf_intelpt::Region;

use crate::pipeline::lock;

/// The longest change is a whole trampoline, which fits in a page.
const MAX_SIZE: usize = 4096;

/// Changes are only ever added, so a count of them stands for the code at some moment.
#[derive(Default)]
pub(super) struct Pokes {
    bytes: boxcar::Vec<Box<[u8]>>,
    /// The address and index of each.
    places: Mutex<BTreeSet<(u64, usize)>>,
}

impl Pokes {
    pub fn count(&self) -> usize {
        self.bytes.count()
    }

    pub fn add(&self, poke: &TextPoke<'_>) {
        let fits = poke.address.checked_add(MAX_SIZE as u64).is_some();
        if fits && (1..=MAX_SIZE).contains(&poke.new.len()) {
            let index = self.bytes.push(poke.new.into());
            lock(&self.places).insert((poke.address, index));
        }
    }

    /// The code around `address` after the first `count` changes, up to the edge of a later one.
    pub fn apply<'a>(&'a self, count: usize, address: u64, original: Region<'a>) -> Region<'a> {
        if count == 0 {
            return original;
        }
        let places = lock(&self.places);
        let end_of = |&(start, index): &(u64, usize)| start + self.bytes[index].len() as u64;
        let here = (address, usize::MAX);
        let near = places.range((address.saturating_sub(MAX_SIZE as u64), 0)..here);
        let over = near
            .clone()
            .filter(|place| place.1 < count && end_of(place) > address);
        let newest = over.max_by_key(|(_, index)| *index);
        let region = newest.map_or(original, |&(start, index)| {
            Region::new(self.bytes[index].as_ptr() as u64, start, &self.bytes[index])
        });

        let later = newest.map_or(0, |(_, index)| index + 1)..count;
        let is_later = |place: &&(u64, usize)| later.contains(&place.1);
        let before = places.range(..here).rev().find(is_later);
        let first = near.filter(is_later).chain(before).map(end_of).max();
        let after = places.range(here..).find(is_later);
        let edges = first.unwrap_or(0)..after.map_or(u64::MAX, |(start, _)| *start);
        let start = edges.start.max(region.start);
        let Some(rest) = region.bytes_from(start) else {
            return region;
        };
        let size = (edges.end - start).min(rest.len() as u64);
        Region::new(region.id, start, &rest[..size as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_has_the_newest_change_at_every_address() {
        let (pokes, original) = (Pokes::default(), [0; 16]);
        let mut versions = vec![original];
        for (number, range) in (1..).zip([2..10, 4..6, 9..12, 4..6, 0..16]) {
            let (mut version, mut poke) = (versions[versions.len() - 1], TextPoke::default());
            version[range.clone()].fill(number);
            (poke.address, poke.new) = (100 + range.start as u64, &version[range]);
            pokes.add(&poke);
            versions.push(version);
        }
        for (count, version) in versions.iter().enumerate() {
            for address in 100..116 {
                let region = pokes.apply(count, address, Region::new(0, 100, &original));
                assert!(region.bytes_from(address).is_some());
                assert!(version[region.start as usize - 100..].starts_with(region.bytes));
            }
        }
    }
}
