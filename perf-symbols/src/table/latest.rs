//! Overlaps in JIT maps, where code written later replaced what was there.

use std::collections::BinaryHeap;

use super::Entry;

/// The address space cut into pieces that each have one owner.
pub(super) struct Pieces(Vec<Piece>);

/// From `start` to the next piece, entry `owner` names the addresses that it covers.
struct Piece {
    start: u64,
    owner: u32,
}

impl Pieces {
    /// Sweeps upward through the sorted `entries`, keeping the open ones in a heap by arrival.
    pub fn new(entries: &[Entry]) -> Self {
        let mut pieces: Vec<Piece> = Vec::new();
        let mut open = BinaryHeap::<(u32, u32)>::new();
        let mut waiting = entries.iter().zip(0..).peekable();
        let reach = |index: u32| entries[index as usize].reach();
        loop {
            let owner_ends = open.peek().map(|&(_, owner)| reach(owner));
            let next_starts = waiting.peek().map(|(entry, _)| entry.start);
            let Some(here) = owner_ends.into_iter().chain(next_starts).min() else {
                return Self(pieces);
            };
            while let Some((entry, index)) = waiting.next_if(|(entry, _)| entry.start == here) {
                open.push((entry.order(), index));
            }
            while open.peek().is_some_and(|&(_, owner)| reach(owner) <= here) {
                open.pop();
            }
            if let Some(&(_, owner)) = open.peek()
                && pieces.last().is_none_or(|piece| piece.owner != owner)
            {
                pieces.push(Piece { start: here, owner });
            }
        }
    }

    pub fn find(&self, entries: &[Entry], address: u64) -> Option<usize> {
        let after = self.0.partition_point(|piece| piece.start <= address);
        let owner = self.0[after.checked_sub(1)?].owner as usize;
        entries[owner].covers(address).then_some(owner)
    }
}
