//! Overlaps in JIT maps, where code written later replaced what was there.

use std::collections::BinaryHeap;

use super::{Entry, Pieces};

/// Sweeps upward through the sorted `entries`, keeping the open ones in a heap by arrival.
pub(super) fn pieces(entries: &[Entry]) -> Pieces {
    let mut pieces = Pieces::default();
    let mut open = BinaryHeap::<(u32, u32)>::new();
    let mut waiting = entries.iter().zip(0..).peekable();
    let reach = |index: u32| entries[index as usize].reach();
    loop {
        let owner_ends = open.peek().map(|&(_, owner)| reach(owner));
        let next_starts = waiting.peek().map(|(entry, _)| entry.start);
        let Some(here) = owner_ends.into_iter().chain(next_starts).min() else {
            return pieces;
        };
        while let Some((entry, index)) = waiting.next_if(|(entry, _)| entry.start == here) {
            open.push((entry.order(), index));
        }
        while open.peek().is_some_and(|&(_, owner)| reach(owner) <= here) {
            open.pop();
        }
        pieces.push(here, open.peek().map(|&(_, owner)| owner));
    }
}
