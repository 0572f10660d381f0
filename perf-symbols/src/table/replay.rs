//! Overlaps in ELF files, answered as perf answers them.
//!
//! perf keeps symbols in a red-black tree by start and takes the first one on its way down that
//! covers the address. So with nested symbols its answer follows from the order in which symbols
//! were added and aliases removed. A table keeps a few words of that history, and plays it back
//! only if an address in an overlap is ever looked up.

use std::cmp::Ordering;

use super::red_black::RedBlack;
use super::{Entry, SymbolTable};

/// What was done to a table, each step with the number of symbols that had arrived by then.
#[derive(Default)]
pub(super) struct History(Vec<(u32, Step)>);

pub(super) enum Step {
    Settle,
    Retract(Entry),
    End,
}

impl History {
    pub fn record(&mut self, arrived: u32, step: Step) {
        if !matches!(self.0.last(), Some((_, Step::End))) {
            self.0.push((arrived, step));
        }
    }

    /// How many symbols went into perf's tree.
    pub fn len(&self) -> u32 {
        self.0.last().map_or(0, |&(arrived, _)| arrived)
    }

    fn retracted(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter_map(|(_, step)| match step {
            Step::Retract(entry) => Some(entry),
            _ => None,
        })
    }
}

/// perf's tree. Its keys are indices into `all`.
pub(super) struct Replay {
    /// Every symbol that was ever in the tree, in table order.
    all: Vec<Entry>,
    tree: RedBlack,
}

impl Replay {
    pub fn new(table: &SymbolTable, history: &History) -> Self {
        let ever = table.entries.iter().chain(&table.aliases);
        let mut all: Vec<Entry> = ever.chain(history.retracted()).copied().collect();
        all.retain(|entry| entry.order() < history.len());
        all.sort_by_key(Entry::sort_key);
        let mut keys = vec![0; all.len()];
        for (entry, key) in all.iter().zip(0..) {
            keys[entry.order() as usize] = key;
        }
        let mut held = vec![false; all.len()];
        let tree = RedBlack::new(all.len());
        let mut replay = Self { all, tree };
        let mut added = 0;
        for (arrived, step) in &history.0 {
            for &key in &keys[added..*arrived as usize] {
                replay.tree.insert(key);
                held[key as usize] = true;
            }
            added = *arrived as usize;
            match step {
                Step::Settle => replay.remove_aliases(table, &mut held),
                Step::Retract(entry) => replay.tree.remove(keys[entry.order() as usize]),
                Step::End => {}
            }
        }
        replay
    }

    fn remove_aliases(&mut self, table: &SymbolTable, held: &mut [bool]) {
        let referee = table.referee(table.dialect.usual_style());
        let mut holder: Option<usize> = None;
        for (key, entry) in self.all.iter().enumerate() {
            if !held[key] {
                continue;
            }
            let Some(rival) = holder.filter(|&rival| self.all[rival].start == entry.start) else {
                holder = Some(key);
                continue;
            };
            let mut loser = key;
            if referee.displaces(entry, &self.all[rival]) {
                (holder, loser) = (Some(key), rival);
            }
            held[loser] = false;
            self.tree.remove(loser as u32);
        }
    }

    /// The index in `entries` of the symbol that perf finds.
    pub fn find(&self, entries: &[Entry], address: u64) -> Option<usize> {
        let key = self.tree.find(|key| match &self.all[key as usize] {
            entry if entry.covers(address) => Ordering::Equal,
            entry => address.cmp(&entry.start),
        })?;
        let found = &self.all[key as usize];
        // If the tree holds an alias, the table has its stand-in, first among those at its start.
        let same = entries.binary_search_by_key(&found.sort_key(), Entry::sort_key);
        Some(same.unwrap_or_else(|_| entries.partition_point(|entry| entry.start < found.start)))
    }
}
