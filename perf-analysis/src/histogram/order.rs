//! Putting rows in order.

use rayon::prelude::*;

use super::matrix::Matrix;
use super::{Histogram, Measure, Row, standing};
use crate::{Direction, Key, rank};

/// One thing to sort rows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// A figure of the member with this index, largest first.
    Measure(usize, Measure),
    /// A key. Names and ids ascend; weights and cycles descend.
    Key(Key),
    /// Callers before their callees, between rows that were first seen in the same thread.
    /// It goes by the depth of their call trees.
    Callers,
}

impl Histogram<'_> {
    /// Puts the rows in another order.
    pub fn sort(&mut self, criteria: &[Criterion]) {
        let count = self.entries.len();
        let one_thread = self
            .entries
            .iter()
            .all(|entry| entry.task == self.entries[0].task);
        let (mut matrix, mut partial) = (Matrix::new(count), Vec::new());
        for criterion in criteria {
            let column = self.column(|row| Self::number(row, criterion));
            match criterion {
                Criterion::Callers if !one_thread => partial.push(matrix.keep_apart(column)),
                _ => matrix.pack(column),
            }
        }
        if partial.is_empty() {
            self.order = self.order_with_keys(matrix);
            return;
        }
        let by_keys = self.order_with_keys(Matrix::new(count));
        let (words, width) = matrix.gather(&by_keys);
        drop(matrix);
        let row = |index: usize| &words[index * width..][..width];
        let order = rank::by_insertion(count, |new, old| precedes(row(new), row(old), &partial));
        self.order = order.iter().map(|index| by_keys[*index as usize]).collect();
    }

    /// The keys tell all rows apart, so they leave nothing to chance.
    fn order_with_keys(&self, mut matrix: Matrix) -> Vec<u32> {
        for key in &self.grouping.keys {
            matrix.pack(self.column(|row| row.identity(*key)));
        }
        matrix.order()
    }

    fn column(&self, number: impl Fn(&Row<'_>) -> u128 + Sync) -> Vec<u128> {
        (0..self.entries.len())
            .into_par_iter()
            .map(|index| number(&self.row(index)))
            .collect()
    }

    fn number(row: &Row<'_>, criterion: &Criterion) -> u128 {
        match *criterion {
            Criterion::Measure(member, measure) => (!row.measure(member, measure)).into(),
            Criterion::Key(key @ Key::Place(role, aspect)) => {
                standing::display_order(row.place(role), role, aspect)
                    .unwrap_or_else(|| row.identity(key))
            }
            Criterion::Key(key) => row.identity(key),
            Criterion::Callers => {
                let chains = row.profile().plan.chains.as_ref();
                let deepest_first =
                    chains.is_some_and(|chains| chains.direction == Direction::CallerFirst);
                let depth = if deepest_first {
                    !row.entry().depth
                } else {
                    row.entry().depth
                };
                u128::from(row.task()) << u32::BITS | u128::from(depth)
            }
        }
    }
}

/// The words whose indices are in `partial` count only between rows of the same thread.
#[inline]
fn precedes(new: &[u128], old: &[u128], partial: &[usize]) -> bool {
    for (index, (new, old)) in new.iter().zip(old).enumerate() {
        if new != old && ((new ^ old) >> u32::BITS == 0 || !partial.contains(&index)) {
            return new < old;
        }
    }
    false
}
