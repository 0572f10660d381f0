//! Whose turn it is among the buffers.
//!
//! CPUs share their crystal clock, so many events have the same time. The standard heap would
//! order those otherwise than perf's output does.

/// The time of a buffer's next event, and its index.
type Entry = (u64, usize);

/// A binary heap with the earliest entry first.
#[derive(Default)]
pub(super) struct Waiting(Vec<Entry>);

impl Waiting {
    pub fn earliest(&self) -> Option<u64> {
        self.0.first().map(|(time, _)| *time)
    }

    pub fn push(&mut self, entry: Entry) {
        self.0.push(entry);
        self.raise(self.0.len() - 1);
    }

    /// Removes the earliest, if that is before `limit`.
    pub fn pop_before(&mut self, limit: u64) -> Option<usize> {
        self.earliest().filter(|time| *time < limit)?;
        let mut place = 0;
        while let Some(children) = self.0.get(2 * place + 1..).filter(|rest| !rest.is_empty()) {
            let takes_second = matches!(children, [first, second, ..] if second.0 <= first.0);
            let child = 2 * place + 1 + usize::from(takes_second);
            self.0.swap(place, child);
            place = child;
        }
        let (_, index) = self.0.swap_remove(place);
        if place < self.0.len() {
            self.raise(place);
        }
        Some(index)
    }

    fn raise(&mut self, mut place: usize) {
        while place > 0 && self.0[(place - 1) / 2].0 > self.0[place].0 {
            self.0.swap(place, (place - 1) / 2);
            place = (place - 1) / 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn entries_leave_in_order_of_time(times in prop::collection::vec(0..8u64, 0..20)) {
            let mut waiting = Waiting::default();
            times.iter().enumerate().for_each(|(index, time)| waiting.push((*time, index)));
            let left: Vec<u64> = std::iter::from_fn(|| waiting.pop_before(6)).map(|index| times[index]).collect();
            let mut early: Vec<u64> = times.into_iter().filter(|time| *time < 6).collect();
            early.sort_unstable();
            prop_assert_eq!(left, early);
        }
    }
}
