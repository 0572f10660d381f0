//! From symbols as a file lists them to a table.

use std::cmp::Ordering;
use std::sync::OnceLock;

use super::alias::Referee;
use super::entry::MAX_SYMBOLS;
use super::replay::{History, Step};
use super::{Entry, Flag, Names, Overlaps, SymbolTable, order};
use crate::Dialect;

/// perf's bound on the size of a symbol that has no size and no successor.
const PAGE: u64 = 4096;

/// The table is past the limit on symbols or on names.
#[derive(Debug)]
pub(crate) struct Full;

impl Full {
    pub fn miss(self, path: &std::path::Path) -> crate::Miss {
        crate::Miss::TooLarge {
            path: path.into(),
            limit: "16,777,216 symbols or 4 GiB of names",
        }
    }
}

#[derive(Default)]
pub(crate) struct Builder {
    pub names: Names,
    /// The first `sorted` are in table order; the rest are in order of arrival.
    entries: Vec<Entry>,
    sorted: usize,
    /// The symbols that lost their address to another, in table order.
    aliases: Vec<Entry>,
    arrived: u32,
    history: History,
    dialect: Dialect,
}

impl Builder {
    pub fn new(dialect: Dialect, mangled: bool) -> Self {
        let mut builder = Self {
            dialect,
            ..Self::default()
        };
        builder.names.mangled = mangled;
        builder
    }

    pub fn reserve(&mut self, additional: usize) {
        self.entries.reserve(additional.min(MAX_SYMBOLS as usize));
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether a symbol at `start` has a name that begins with `torn`, and goes on.
    pub fn has_longer_name(&self, start: u64, torn: &[u8]) -> bool {
        let here = self.entries.iter().filter(|entry| entry.start == start);
        here.map(|entry| self.names.get(entry.name))
            .any(|name| name.starts_with(torn) && name != torn)
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) -> Result<(), Full> {
        if self.arrived == MAX_SYMBOLS {
            return Err(Full);
        }
        self.entries.push(entry.numbered(self.arrived));
        self.arrived += 1;
        Ok(())
    }

    /// Adds `entry` under a copy of `name`.
    pub fn push_named(&mut self, mut entry: Entry, name: &[u8]) -> Result<(), Full> {
        entry.name = self.names.add(name).ok_or(Full)?;
        self.push(entry)
    }

    /// Gives each symbol without a size one, then leaves a single symbol at each address.
    pub fn settle(&mut self) {
        self.sort();
        self.extend_empty();
        self.drop_aliases();
        self.history.record(self.arrived, Step::Settle);
    }

    /// Says that perf would keep later symbols apart from those so far.
    pub fn end_history(&mut self) {
        self.history.record(self.arrived, Step::End);
    }

    /// The settled symbol that starts last at or before `address`, with its alias chosen.
    pub fn settled_before(&self, address: u64) -> Option<Entry> {
        let entry = &self.entries[self.settled_index(address)?];
        Some(self.referee().with_best_name(entry, &self.aliases))
    }

    /// Ends at `address` the settled symbol that runs across it.
    pub fn cut_at(&mut self, address: u64) {
        if let Some(entry) = self.settled_index(address).map(|i| &mut self.entries[i])
            && entry.start < address
        {
            entry.end = entry.end.min(address);
        }
    }

    /// Takes back the unsettled symbol that starts at `address`.
    pub fn retract(&mut self, address: u64) {
        let fresh = &self.entries[self.sorted..];
        if let Some(index) = fresh.iter().position(|entry| entry.start == address) {
            let entry = self.entries.remove(self.sorted + index);
            self.history.record(self.arrived, Step::Retract(entry));
        }
    }

    /// Where symbols overlap, the table answers as perf's search tree would.
    pub fn finish(mut self) -> SymbolTable {
        self.end_history();
        let history = std::mem::take(&mut self.history);
        self.finish_with(Overlaps::AsPerf(history))
    }

    /// Where symbols overlap, the table answers with the one that arrived last.
    pub fn finish_latest_wins(self) -> SymbolTable {
        self.finish_with(Overlaps::Latest)
    }

    fn finish_with(mut self, overlaps: Overlaps) -> SymbolTable {
        self.sort();
        let mut reach = 0;
        for entry in &mut self.entries {
            *entry = entry.with(Flag::Overlapped, reach > entry.start);
            reach = reach.max(entry.reach());
        }
        self.entries.shrink_to_fit();
        self.aliases.shrink_to_fit();
        SymbolTable {
            fences: self
                .entries
                .iter()
                .step_by(super::FENCE_GAP)
                .map(|entry| entry.start)
                .collect(),
            entries: self.entries,
            aliases: self.aliases,
            names: self.names,
            dialect: self.dialect,
            overlaps,
            pieces: OnceLock::new(),
        }
    }

    fn settled_index(&self, address: u64) -> Option<usize> {
        let settled = &self.entries[..self.sorted];
        let after = settled.partition_point(|entry| entry.start <= address);
        after.checked_sub(1)
    }

    fn referee(&self) -> Referee<'_> {
        Referee {
            names: &self.names,
            dialect: self.dialect,
            style: self.dialect.usual_style(),
        }
    }

    fn sort(&mut self) {
        order::sort_tail(&mut self.entries, self.sorted, &mut self.aliases);
        self.sorted = self.entries.len();
    }

    fn extend_empty(&mut self) {
        let mut next_start = None;
        for entry in self.entries.iter_mut().rev() {
            if entry.is_empty() {
                entry.end = next_start.unwrap_or_else(|| end_of_last(entry.start));
            }
            next_start = Some(entry.start);
        }
    }

    fn drop_aliases(&mut self) {
        let earlier = self.aliases.clone();
        self.aliases.clear();
        let (mut kept, mut next) = (0, 0);
        while let Some(&first) = self.entries.get(next) {
            let rest = &self.entries[next..];
            let count = rest.iter().take_while(|e| e.start == first.start).count();
            let mut survivor = first;
            if count > 1 {
                survivor = survivor_of(&rest[..count], self.referee(), &earlier);
                self.aliases.extend(
                    rest[..count]
                        .iter()
                        .filter(|e| e.order() != survivor.order()),
                );
            }
            self.entries[kept] = survivor;
            kept += 1;
            next += count;
        }
        self.entries.truncate(kept);
        self.sorted = kept;
        order::merge(&mut self.aliases, &earlier);
    }
}

/// Picks among two or more symbols at one address. Names are left unread if that can wait:
/// reading them would page in the whole string table and demangle thousands.
fn survivor_of(group: &[Entry], referee: Referee<'_>, aliases: &[Entry]) -> Entry {
    let (mut first, mut tied, mut uniform) = (group[0], false, true);
    for entry in &group[1..] {
        match referee.rank(entry).cmp(&referee.rank(&first)) {
            Ordering::Greater => (first, tied, uniform) = (*entry, false, true),
            Ordering::Equal => (tied, uniform) = (true, uniform && entry.is_like(&first)),
            Ordering::Less => {}
        }
    }
    let chosen = if uniform {
        first.with(Flag::Tied, tied || first.has(Flag::Tied))
    } else {
        let named = group
            .iter()
            .map(|entry| referee.with_best_name(entry, aliases));
        referee.winner(named).unwrap_or(first)
    };
    chosen.with(Flag::Indirect, group.iter().any(|e| e.has(Flag::Indirect)))
}

/// Where a symbol without a size ends if nothing follows it.
pub(crate) fn end_of_last(start: u64) -> u64 {
    let page_end = start.checked_next_multiple_of(PAGE);
    page_end.map_or(u64::MAX, |end| end.saturating_add(PAGE))
}
