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

    /// The code around `address` after the first `count` changes, up to the edge of any.
    pub fn apply<'a>(&'a self, count: usize, address: u64, original: Region<'a>) -> Region<'a> {
        if count == 0 {
            return original;
        }
        let places = lock(&self.places);
        let is_made = |(_, index): &&(u64, usize)| *index < count;
        let later = places.range((address, usize::MAX)..).find(is_made);
        let mut edges = 0..later.map_or(u64::MAX, |(start, _)| *start);
        let (mut region, mut newest) = (original, None);
        for &(start, index) in places.range(..(address, usize::MAX)).rev().filter(is_made) {
            let bytes = &self.bytes[index];
            let end = start + bytes.len() as u64;
            edges.start = edges.start.max(if end <= address { end } else { start });
            if end > address {
                edges.end = edges.end.min(end);
                if newest < Some(index) {
                    (region, newest) = (
                        Region::new(bytes.as_ptr() as u64, start, bytes),
                        Some(index),
                    );
                }
            }
            if address - start >= MAX_SIZE as u64 {
                break;
            }
        }
        let start = edges.start.max(region.start);
        let Some(rest) = region.from(start) else {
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
                assert!(region.from(address).is_some());
                assert!(version[region.start as usize - 100..].starts_with(region.bytes));
            }
        }
    }
}
