//! The mappings that wait for their first sample.
//!
//! A mapping leaves at its first hit, so most addresses find nothing here. The work for each is
//! one look in a table of the places that are known to be empty.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::files::FileId;

/// The key of the kernel's mappings, which are looked up for every process.
pub const KERNEL_SPACE: i32 = -1;

const GRANULE_BITS: u32 = 16;
const GRANULE_SIZE: u64 = 1 << GRANULE_BITS;
const TABLE_SIZE: usize = 2048;

/// What is left of a mapping.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub start: u64,
    pub end: u64,
    pub file_offset: u64,
    pub prot: u32,
    pub flags: u32,
    pub identity: Option<perf_format::record::Inode>,
    pub file: FileId,
}

#[derive(Clone, Default)]
struct Space {
    /// By start. A child shares its parent's until either changes.
    mappings: Rc<BTreeMap<u64, Waiting>>,
    /// Changes whenever a mapping is added. No two spaces have the same, but for 0.
    epoch: u64,
}

impl Space {
    /// The last mapping that overlaps `first..=last`.
    fn overlap(&self, first: u64, last: u64) -> Option<Waiting> {
        let (_, mapping) = self.mappings.range(..=last).next_back()?;
        Some(*mapping).filter(|mapping| mapping.end > first)
    }

    fn vacate(&mut self, start: u64, end: u64) {
        while let Some(old) = self.overlap(start, end - 1) {
            let mappings = Rc::make_mut(&mut self.mappings);
            mappings.remove(&old.start);
            if old.start < start {
                mappings.insert(old.start, Waiting { end: start, ..old });
            }
            if old.end > end {
                let mut tail = old;
                tail.start = end;
                tail.file_offset = old.file_offset.wrapping_add(end - old.start);
                mappings.insert(end, tail);
            }
        }
    }

    fn take(&mut self, address: u64) -> Option<Waiting> {
        let hit = self.overlap(address, address)?;
        Rc::make_mut(&mut self.mappings).remove(&hit.start)
    }
}

#[derive(Clone, Copy)]
struct Current {
    pid: i32,
    /// That of its space, or 0 if that is empty.
    epoch: u64,
}

pub struct Unhit {
    current: Option<Current>,
    processes: HashMap<i32, Space>,
    kernel: Space,
    epochs: u64,
    /// Granules of addresses, each with the epoch of a space that has nothing in it.
    empty: Box<[(u64, u64); TABLE_SIZE]>,
}

impl Unhit {
    pub fn new() -> Self {
        Self {
            processes: HashMap::default(),
            kernel: Space::default(),
            current: None,
            epochs: 0,
            empty: Box::new([(u64::MAX, 0); TABLE_SIZE]),
        }
    }

    /// Puts `mapping`, or nothing, in place of all that a process has in `start..end`.
    pub fn replace(&mut self, pid: i32, start: u64, end: u64, mapping: Option<Waiting>) {
        if start >= end {
            return;
        }
        let space = match pid {
            KERNEL_SPACE => {
                self.empty.fill((u64::MAX, 0));
                &mut self.kernel
            }
            _ => self.processes.entry(pid).or_default(),
        };
        self.current = None;
        space.vacate(start, end);
        if let Some(mapping) = mapping {
            Rc::make_mut(&mut space.mappings).insert(start, mapping);
            self.epochs += 1;
            space.epoch = self.epochs;
        }
    }

    /// Starts a process with the mappings of its parent, or with none.
    pub fn fork(&mut self, pid: i32, parent: Option<i32>) {
        let inherited = parent.and_then(|parent| self.processes.get(&parent));
        let mut space = inherited.cloned().unwrap_or_default();
        self.epochs += 1;
        space.epoch = self.epochs;
        self.processes.insert(pid, space);
        self.current = None;
    }

    /// Makes a process the one that [`take`](Self::take) looks in, and tells whether it or the
    /// kernel has any mapping left.
    #[inline]
    pub fn enter(&mut self, pid: i32) -> bool {
        if self.current.is_none_or(|current| current.pid != pid) {
            let space = self.processes.get(&pid);
            let space = space.filter(|space| !space.mappings.is_empty());
            let epoch = space.map_or(0, |space| space.epoch);
            self.current = Some(Current { pid, epoch });
        }
        self.current.is_some_and(|current| current.epoch != 0) || !self.kernel.mappings.is_empty()
    }

    /// Moves the mappings that hold any of these addresses to `hits`.
    #[inline]
    pub fn take(&mut self, addresses: impl Iterator<Item = u64>, hits: &mut Vec<Waiting>) {
        let Some(current) = self.current else {
            return;
        };
        for address in addresses {
            let granule = address >> GRANULE_BITS;
            if self.empty[granule as usize % TABLE_SIZE] != (granule, current.epoch) {
                self.search(current, address, hits);
            }
        }
    }

    /// Takes the mappings at an address, or notes that its granule has none.
    #[cold]
    #[inline(never)]
    fn search(&mut self, Current { pid, epoch }: Current, address: u64, hits: &mut Vec<Waiting>) {
        let (granule, first) = (address >> GRANULE_BITS, address & !(GRANULE_SIZE - 1));
        let mut empty = true;
        let user = self.processes.get_mut(&pid);
        for space in user.into_iter().chain([&mut self.kernel]) {
            if space.overlap(first, first | (GRANULE_SIZE - 1)).is_some() {
                hits.extend(space.take(address));
                empty = false;
            }
        }
        if empty {
            self.empty[granule as usize % TABLE_SIZE] = (granule, epoch);
        }
    }
}
