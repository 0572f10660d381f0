//! Symbols in address order, and the search among them.

mod alias;
mod builder;
mod entry;
mod latest;
mod names;
mod order;
mod pieces;
mod red_black;
mod replay;

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use alias::Referee;
pub(crate) use builder::{Builder, Full, end_of_last};
pub use entry::{Binding, SymbolKind};
pub(crate) use entry::{Entry, Flag};
pub(crate) use names::{Names, STUB_SUFFIX, until_zero};
use pieces::Pieces;
use replay::History;

use crate::{Demangle, Dialect};

const FENCE_GAP: usize = 16;

/// The symbols of one binary, kernel or JIT map, in address order.
pub struct SymbolTable {
    entries: Vec<Entry>,
    /// The start of every `FENCE_GAP`th entry. They stay in the CPU's cache where the entries do
    /// not, and those between two are fetched together, not one after another.
    fences: Vec<u64>,
    /// The symbols that lost their address to another, in the same order.
    aliases: Vec<Entry>,
    names: Names,
    dialect: Dialect,
    overlaps: Overlaps,
    /// The outcome of `overlaps`, worked out when an address in one is first looked up.
    pieces: OnceLock<Pieces>,
}

/// Who names an address that several symbols may cover.
enum Overlaps {
    AsPerf(History),
    Latest,
}

impl SymbolTable {
    /// The file that holds the names, if it has been written over since they were read. Names
    /// that the table has given may then be wrong.
    pub fn changed_file(&self) -> Option<&std::path::Path> {
        self.names.changed_file()
    }

    /// A table of functions from `(start, size, name)`, in any order.
    ///
    /// Zero sizes and aliases are treated as in an ELF file. Where symbols overlap, the one given
    /// last wins. Symbols past the limit of 16,777,216 or 4 GiB of names are left out.
    ///
    /// ```
    /// let table = perf_symbols::SymbolTable::from_symbols([(0x40, 8, "b"), (0x10, 0, "a")]);
    /// assert_eq!(table.lookup(0x3f).unwrap().raw_name(), b"a");
    /// assert!(table.lookup(0x48).is_none());
    /// ```
    pub fn from_symbols(symbols: impl IntoIterator<Item = (u64, u64, impl AsRef<[u8]>)>) -> Self {
        let mut builder = Builder::new(Dialect::default(), true);
        let _ = symbols.into_iter().try_for_each(|(start, size, name)| {
            builder.push_named(Entry::function(start, size, 0), name.as_ref())
        });
        builder.settle();
        builder.finish_latest_wins()
    }

    /// The symbol that names `address`.
    #[inline]
    pub fn lookup(&self, address: u64) -> Option<Symbol<'_>> {
        self.lookup_span(address).0
    }

    /// As [`lookup`](Self::lookup), with a range around `address` in which the answer is the same.
    pub fn lookup_span(&self, address: u64) -> (Option<Symbol<'_>>, RangeInclusive<u64>) {
        let entries = &self.entries;
        let after = self.count_up_to(address);
        let before_next = entries.get(after).map_or(u64::MAX, |next| next.start - 1);
        let Some(nearest) = after.checked_sub(1) else {
            return (None, 0..=before_next);
        };
        let entry = &entries[nearest];
        if let Some(pieces) = self.pieces_around(entry) {
            let owner = pieces
                .owner(address)
                .filter(|&index| entries[index as usize].covers(address));
            (owner.map(|index| self.at(index)), address..=address)
        } else if entry.covers(address) {
            (
                Some(self.at(nearest as u32)),
                entry.start..=before_next.min(entry.reach() - 1),
            )
        } else {
            (None, entry.reach()..=before_next)
        }
    }

    /// How many entries start at or before `address`.
    fn count_up_to(&self, address: u64) -> usize {
        let fences = self.fences.partition_point(|start| *start <= address);
        let first = fences.saturating_sub(1) * FENCE_GAP;
        let near = self.entries[first..].iter().take(FENCE_GAP);
        first + near.filter(|entry| entry.start <= address).count()
    }

    /// Who owns the addresses from the start of `entry` on, if others reach into it.
    fn pieces_around(&self, entry: &Entry) -> Option<&Pieces> {
        match &self.overlaps {
            _ if !entry.has(Flag::Overlapped) => None,
            Overlaps::AsPerf(history) if !history.includes(entry) => None,
            Overlaps::AsPerf(history) => Some(self.pieces.get_or_init(|| history.replay(self))),
            Overlaps::Latest => Some(self.pieces.get_or_init(|| latest::pieces(&self.entries))),
        }
    }

    /// The symbol with this [`index`](Symbol::index).
    pub fn get(&self, index: u32) -> Option<Symbol<'_>> {
        ((index as usize) < self.len()).then(|| self.at(index))
    }

    /// Every symbol, by start.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> + DoubleEndedIterator {
        (0..self.len() as u32).map(|index| self.at(index))
    }

    /// The number of symbols, not counting aliases.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no symbols.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn at(&self, index: u32) -> Symbol<'_> {
        let entry = &self.entries[index as usize];
        Symbol {
            index,
            start: entry.start,
            end: entry.end,
            binding: entry.binding(),
            kind: entry.kind(),
            table: self,
        }
    }

    fn referee(&self, style: Demangle) -> Referee<'_> {
        Referee {
            names: &self.names,
            dialect: self.dialect,
            style,
        }
    }

    /// Entry `index`, under the alias that is best when names are printed in `style`.
    fn named(&self, index: u32, style: Demangle) -> Entry {
        let entry = &self.entries[index as usize];
        self.referee(style).with_best_name(entry, &self.aliases)
    }
}

impl Default for SymbolTable {
    fn default() -> Self {
        Builder::default().finish()
    }
}

impl fmt::Debug for SymbolTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SymbolTable({} symbols)", self.len())
    }
}

/// A named range of addresses in a [`SymbolTable`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// Its place in the table: a dense key for caches.
    pub index: u32,
    /// The first address.
    pub start: u64,
    /// The address after the last.
    pub end: u64,
    /// Who can refer to it.
    pub binding: Binding,
    /// What it names.
    pub kind: SymbolKind,
    table: &'a SymbolTable,
}

impl<'a> Symbol<'a> {
    /// The name as the file has it, which is also [`name`](Self::name) with [`Demangle::Off`].
    pub fn raw_name(&self) -> &'a [u8] {
        let entry = self.table.named(self.index, Demangle::Off);
        self.table.names.get(entry.name)
    }

    /// The name as perf prints it. Each call demangles afresh, so keep the result.
    ///
    /// perf prefers the alias with the longest printed name, so the style can change which alias
    /// is chosen. Names in JIT maps are never demangled, and a kernel's only on request.
    pub fn name(&self, style: Demangle) -> Cow<'a, [u8]> {
        let entry = self.table.named(self.index, style);
        self.table.names.spell(&entry, style)
    }
}

impl fmt::Debug for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.raw_name().escape_ascii();
        write!(f, "{:#x}..{:#x} {name}", self.start, self.end)
    }
}
