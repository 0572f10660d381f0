//! Overlapping symbols, cut into pieces that each have one owner.

/// From each start to the next, the entry with that index names the addresses that it covers.
#[derive(Default)]
pub(super) struct Pieces(Vec<(u64, Option<u32>)>);

impl Pieces {
    /// Starts a piece above all the others.
    pub fn push(&mut self, start: u64, owner: Option<u32>) {
        if self.0.last().is_none_or(|last| last.1 != owner) {
            self.0.push((start, owner));
        }
    }

    pub fn owner(&self, address: u64) -> Option<u32> {
        let after = self.0.partition_point(|piece| piece.0 <= address);
        self.0[after.checked_sub(1)?].1
    }
}
