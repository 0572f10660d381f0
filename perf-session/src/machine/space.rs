//! An address space whose every version can be kept: a copy is one pointer, and a change copies
//! only a path through a tree. Copying whole lists would be quadratic on builds and JITs.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use perf_format::record::Inode;

use crate::ImageId;

/// A range of addresses and the image behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mapping {
    /// The first address.
    pub start: u64,
    /// The address after the last.
    pub end: u64,
    /// The offset of `start` in the image, as recorded.
    pub file_offset: u64,
    /// What is mapped.
    pub image: ImageId,
    /// `PROT_*` bits.
    pub prot: u32,
    /// `MAP_*` bits.
    pub flags: u32,
    /// The device and inode that were recorded with it.
    pub inode: Option<Inode>,
    /// Whether the image's symbols are at run-time addresses, not at offsets.
    pub absolute: bool,
}

impl Mapping {
    /// Where `ip` is among the image's symbols.
    #[inline]
    pub fn image_address(&self, ip: u64) -> u64 {
        if self.absolute {
            ip
        } else {
            ip.wrapping_sub(self.start).wrapping_add(self.file_offset)
        }
    }

    fn tail_from(self, start: u64) -> Self {
        let file_offset = self.file_offset.wrapping_add(start - self.start);
        Self {
            start,
            file_offset,
            ..self
        }
    }
}

/// A treap, ordered by address.
type Tree = Option<Arc<Node>>;

#[derive(Clone)]
struct Node {
    below: Tree,
    above: Tree,
    priority: u64,
    mapping: Mapping,
}

/// Mappings that do not overlap, under a layer of JIT functions that do not either.
///
/// A compiler maps its memory anew to change the protection, which must not remove its functions.
#[derive(Clone, Default)]
pub(crate) struct AddressSpace {
    root: Tree,
    functions: Tree,
    /// Spaces with the same stamp have the same mappings.
    pub stamp: u64,
}

impl AddressSpace {
    /// The recorded mapping at an address.
    #[inline]
    pub fn find(&self, address: u64) -> Option<&Mapping> {
        find(&self.root, address)
    }

    /// The JIT function at an address, or else as much of the mapping there as none covers.
    #[inline]
    pub fn resolve(&self, address: u64) -> Option<Mapping> {
        match self.functions {
            None => self.find(address).copied(),
            Some(_) => self.resolve_layers(address),
        }
    }

    #[inline(never)]
    fn resolve_layers(&self, address: u64) -> Option<Mapping> {
        let (mut next, mut free) = (&self.functions, 0..u64::MAX);
        while let Some(node) = next {
            if address < node.mapping.start {
                (next, free.end) = (&node.below, node.mapping.start);
            } else if address >= node.mapping.end {
                (next, free.start) = (&node.above, node.mapping.end);
            } else {
                return Some(node.mapping);
            }
        }
        let whole = self.find(address)?;
        Some(Mapping {
            end: whole.end.min(free.end),
            ..whole.tail_from(whole.start.max(free.start))
        })
    }

    /// Puts `mapping`, or nothing, in place of all the mappings in `start..end`.
    pub fn replace(&mut self, start: u64, end: u64, mapping: Option<Mapping>, stamp: u64) {
        if start < end {
            replace(&mut self.root, start, end, mapping);
            self.stamp = stamp;
        }
    }

    /// The same among the JIT functions.
    pub fn overlay(&mut self, start: u64, end: u64, function: Option<Mapping>, stamp: u64) {
        if start < end && (function.is_some() || self.functions.is_some()) {
            replace(&mut self.functions, start, end, function);
            self.stamp = stamp;
        }
    }

    /// The mappings in order of address.
    pub fn iter(&self) -> impl Iterator<Item = &Mapping> {
        let (mut path, mut next) = (Vec::<&Node>::new(), self.root.as_deref());
        std::iter::from_fn(move || {
            while let Some(node) = next {
                path.push(node);
                next = node.below.as_deref();
            }
            let node = path.pop()?;
            next = node.above.as_deref();
            Some(&node.mapping)
        })
    }
}

#[inline]
fn find(tree: &Tree, address: u64) -> Option<&Mapping> {
    let mut node = tree.as_deref()?;
    loop {
        let side = if address < node.mapping.start {
            &node.below
        } else if address >= node.mapping.end {
            &node.above
        } else {
            return Some(&node.mapping);
        };
        node = side.as_deref()?;
    }
}

fn replace(tree: &mut Tree, start: u64, end: u64, mapping: Option<Mapping>) {
    let head = find(tree, start)
        .filter(|old| old.start < start)
        .map(|old| Mapping { end: start, ..*old });
    let tail = find(tree, end)
        .filter(|old| old.start < end)
        .map(|old| old.tail_from(end));
    let (below, rest) = split(tree.take(), head.map_or(start, |head| head.start));
    let (_, above) = split(rest, end);
    let middle = [head, mapping, tail]
        .into_iter()
        .flatten()
        .map(leaf)
        .fold(None, join);
    *tree = join(join(below, middle), above);
}

fn leaf(mapping: Mapping) -> Tree {
    // Seeded at random, so that no recording can make the tree deep.
    static PRIORITIES: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
    let priority = PRIORITIES.hash_one(mapping.start);
    Some(Arc::new(Node {
        below: None,
        above: None,
        priority,
        mapping,
    }))
}

/// The mappings that start before `address`, and the others.
fn split(tree: Tree, address: u64) -> (Tree, Tree) {
    let Some(mut root) = tree else {
        return (None, None);
    };
    let node = Arc::make_mut(&mut root);
    if node.mapping.start < address {
        let above;
        (node.above, above) = split(node.above.take(), address);
        (Some(root), above)
    } else {
        let below;
        (below, node.below) = split(node.below.take(), address);
        (below, Some(root))
    }
}

fn join(below: Tree, above: Tree) -> Tree {
    match (below, above) {
        (Some(mut low), Some(high)) if low.priority >= high.priority => {
            let node = Arc::make_mut(&mut low);
            node.above = join(node.above.take(), Some(high));
            Some(low)
        }
        (low @ Some(_), Some(mut high)) => {
            let node = Arc::make_mut(&mut high);
            node.below = join(low, node.below.take());
            Some(high)
        }
        (low, high) => low.or(high),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SIZE: u64 = 48;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_version_agrees_with_a_table_of_addresses(
            changes in prop::collection::vec((0..SIZE, 0..SIZE, any::<bool>(), any::<bool>()), 0..30),
        ) {
            let (mut space, mut table) = (AddressSpace::default(), [[None; 2]; SIZE as usize]);
            let mut versions = Vec::new();
            for (number, (start, end, mapped, is_jit)) in (0..).zip(changes) {
                let image = ImageId(number);
                let mapping = Mapping {
                    start, end, file_offset: 1000, image, prot: 0, flags: 0, inode: None, absolute: false,
                };
                let change = if is_jit { AddressSpace::overlay } else { AddressSpace::replace };
                change(&mut space, start, end, mapped.then_some(mapping), number.into());
                for address in start..end {
                    table[address as usize][usize::from(is_jit)] = mapped.then_some((image, 1000 + address - start));
                }
                versions.push((space.clone(), table));
            }
            for (space, table) in versions {
                for (address, [mapped, function]) in (0..).zip(table) {
                    let found = space.resolve(address);
                    let place = found.map(|found| (found.image, found.image_address(address)));
                    prop_assert_eq!(place, function.or(mapped));
                    let mut inside = found.iter().flat_map(|found| found.start..found.end);
                    prop_assert!(inside.all(|other| space.resolve(other) == found));
                }
                prop_assert!(space.iter().is_sorted_by(|a, b| a.end <= b.start));
            }
        }
    }
}
