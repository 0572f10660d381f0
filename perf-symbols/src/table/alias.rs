//! Which of several symbols at one address gives it its name.

use std::cmp::{Ordering, Reverse};

use super::{Binding, Entry, Flag, Names, SymbolKind};
use crate::{Demangle, Dialect};

/// perf's preferences among aliases.
#[derive(Clone, Copy)]
pub(super) struct Referee<'a> {
    pub names: &'a Names,
    pub dialect: Dialect,
    /// Names are compared as they are printed.
    pub style: Demangle,
}

impl Referee<'_> {
    /// Every preference that needs no name, the weightiest first. Greater is better.
    #[inline]
    pub fn rank(&self, entry: &Entry) -> u8 {
        let merits = [
            !entry.is_empty(),
            self.dialect.prefers_typed_symbols() && entry.kind() != SymbolKind::Label,
            entry.binding() != Binding::Weak,
            entry.binding() == Binding::Global,
        ];
        merits
            .iter()
            .fold(0, |rank, &has| rank << 1 | u8::from(has))
    }

    /// Whether `later` takes the address from `holder`, which arrived before it.
    pub fn displaces(&self, later: &Entry, holder: &Entry) -> bool {
        match self.rank(later).cmp(&self.rank(holder)) {
            Ordering::Equal => self.has_better_name(later, holder),
            unequal => unequal.is_gt(),
        }
    }

    /// The best of `rivals`, which are in order of arrival.
    pub fn winner(&self, rivals: impl IntoIterator<Item = Entry>) -> Option<Entry> {
        rivals.into_iter().reduce(|holder, later| {
            if self.displaces(&later, &holder) {
                later
            } else {
                holder
            }
        })
    }

    /// `entry` under the best of its own name and those of the sorted `aliases` tied with it.
    pub fn with_best_name(&self, entry: &Entry, aliases: &[Entry]) -> Entry {
        let mut named = *entry;
        if entry.has(Flag::Tied) {
            named.name = self.break_tie(entry, aliases).name;
        }
        named
    }

    fn break_tie(&self, entry: &Entry, aliases: &[Entry]) -> Entry {
        let from = aliases.partition_point(|alias| alias.start < entry.start);
        let rest = &aliases[from..];
        let rivals = &rest[..rest
            .iter()
            .take_while(|alias| alias.start == entry.start)
            .count()];
        let (before, after) =
            rivals.split_at(rivals.partition_point(|alias| alias.order() < entry.order()));
        self.winner(before.iter().chain([entry]).chain(after).copied())
            .unwrap_or(*entry)
    }

    fn has_better_name(&self, later: &Entry, holder: &Entry) -> bool {
        let raw = self.names.get(holder.name);
        // Most ties are one symbol in two tables, and need no demangling.
        let order = if raw == self.names.get(later.name) {
            Ordering::Equal
        } else {
            self.name_rank(later).cmp(&self.name_rank(holder))
        };
        let is_syscall_wrapper = || raw.starts_with(b"SyS") || raw.starts_with(b"compat_SyS");
        order.is_gt() || (order.is_eq() && is_syscall_wrapper())
    }

    fn name_rank(&self, entry: &Entry) -> (Reverse<usize>, usize) {
        let name = self.names.spell(entry, self.style);
        let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
        (Reverse(underscores), name.len())
    }
}
