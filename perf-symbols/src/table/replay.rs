//! Overlaps in ELF files, answered as perf answers them.
//!
//! perf keeps symbols in a red-black tree by start and takes the first one on its way down that
//! covers the address. So with nested symbols its answer follows from the order in which symbols
//! were added and aliases removed. A table keeps a few words of that history, and plays it back
//! only if an address in an overlap is ever looked up.

use std::cmp::Ordering;

use super::red_black::RedBlack;
use super::{Entry, Flag, Pieces, SymbolTable, order};

/// Aliases are told apart by name only within this many symbols of an overlap. Elsewhere, which
/// of two neighbours leaves the tree all but never reshapes it at the overlap, and comparing all
/// the names in a large C++ program would take ten times as long as the rest.
const NEAR: usize = 128;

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

    /// Whether `entry` went into perf's tree.
    pub fn includes(&self, entry: &Entry) -> bool {
        self.0.last().is_some_and(|last| entry.order() < last.0)
    }

    /// What perf finds in each overlap of `table`.
    pub fn replay(&self, table: &SymbolTable) -> Pieces {
        let mut replay = Replay::new(table, self);
        let mut added = 0;
        for &(arrived, ref step) in &self.0 {
            replay.insert(added, arrived);
            added = arrived;
            match step {
                Step::Settle => replay.remove_aliases(),
                Step::Retract(entry) => replay.remove(replay.keys[entry.order() as usize]),
                Step::End => {}
            }
        }
        replay.pieces()
    }

    fn retracted(&self) -> Vec<&Entry> {
        let entries = self.0.iter().filter_map(|(_, step)| match step {
            Step::Retract(entry) => Some(entry),
            _ => None,
        });
        entries.collect()
    }
}

struct Replay<'a> {
    table: &'a SymbolTable,
    /// Every symbol that was ever in the tree, in table order. The tree's keys index this.
    all: Vec<&'a Entry>,
    /// The key of each symbol, by order of arrival.
    keys: Vec<u32>,
    held: Vec<bool>,
    is_near_overlap: Vec<bool>,
    tree: RedBlack,
}

impl<'a> Replay<'a> {
    fn new(table: &'a SymbolTable, history: &'a History) -> Self {
        let mut all = Vec::with_capacity(table.entries.len() + table.aliases.len() + 1);
        all.extend(&table.entries);
        order::merge(&mut all, &table.aliases.iter().collect::<Vec<_>>());
        order::merge(&mut all, &history.retracted());
        all.retain(|entry| history.includes(entry));
        let mut keys = vec![0; all.len()];
        let mut is_near_overlap = vec![false; all.len()];
        for (key, entry) in all.iter().enumerate() {
            keys[entry.order() as usize] = key as u32;
            if entry.has(Flag::Overlapped) {
                is_near_overlap[key.saturating_sub(NEAR)..all.len().min(key + NEAR)].fill(true);
            }
        }
        Self {
            table,
            keys,
            held: vec![false; all.len()],
            is_near_overlap,
            tree: RedBlack::new(all.len()),
            all,
        }
    }

    /// Adds the symbols that arrived in `from..to`.
    ///
    /// No search is needed. Chain all the keys that the tree will hold, then unchain the new ones
    /// from last to first: each is left pointing at the neighbours that it had on arrival.
    fn insert(&mut self, from: u32, to: u32) {
        let fresh = &self.keys[from as usize..to as usize];
        for &key in fresh {
            self.held[key as usize] = true;
        }
        let nobody = self.all.len() as u32;
        let mut links = vec![(nobody, nobody); self.all.len() + 1];
        let mut below = nobody;
        for key in (0..nobody).filter(|&key| self.held[key as usize]) {
            links[key as usize].0 = below;
            links[below as usize].1 = key;
            below = key;
        }
        for &key in fresh.iter().rev() {
            let (below, above) = links[key as usize];
            links[below as usize].1 = above;
            links[above as usize].0 = below;
        }
        let somebody = |key| Some(key).filter(|&key| key != nobody);
        for &key in fresh {
            let (below, above) = links[key as usize];
            self.tree.insert(key, somebody(below), somebody(above));
        }
    }

    fn remove(&mut self, key: u32) {
        self.held[key as usize] = false;
        self.tree.remove(key);
    }

    fn remove_aliases(&mut self) {
        let referee = self.table.referee(self.table.dialect.usual_style());
        let mut holder: Option<usize> = None;
        for key in 0..self.all.len() {
            if !self.held[key] {
                continue;
            }
            let entry = self.all[key];
            let Some(rival) = holder.filter(|&rival| self.all[rival].start == entry.start) else {
                holder = Some(key);
                continue;
            };
            let displaces = match self.is_near_overlap[key] {
                true => referee.displaces(entry, self.all[rival]),
                false => referee.rank(entry) > referee.rank(self.all[rival]),
            };
            let (winner, loser) = if displaces {
                (key, rival)
            } else {
                (rival, key)
            };
            holder = Some(winner);
            self.remove(loser as u32);
        }
    }

    /// A search takes the same path for all addresses between two edges of symbols.
    fn pieces(&self) -> Pieces {
        let entries = &self.table.entries;
        let mut edges = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let next = entries.get(index + 1);
            if [Some(entry), next]
                .iter()
                .flatten()
                .any(|e| e.has(Flag::Overlapped))
            {
                edges.extend([entry.start, entry.reach()]);
            }
        }
        edges.sort_unstable();
        let mut pieces = Pieces::default();
        for edge in edges {
            pieces.push(edge, self.find(edge));
        }
        pieces
    }

    /// The index in the table of the symbol that perf finds.
    fn find(&self, address: u64) -> Option<u32> {
        let entries = &self.table.entries;
        // Where the tree holds an alias, the table has its stand-in, first among those there.
        let index_of = |key: u32| {
            let node = self.all[key as usize];
            let same = entries.binary_search_by_key(&node.sort_key(), Entry::sort_key);
            same.unwrap_or_else(|_| entries.partition_point(|entry| entry.start < node.start))
        };
        let compare = |key: u32| match &entries[index_of(key)] {
            entry if entry.covers(address) => Ordering::Equal,
            entry => address.cmp(&entry.start),
        };
        self.tree.find(compare).map(|key| index_of(key) as u32)
    }
}
