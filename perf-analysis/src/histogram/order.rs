//! Putting rows in order.

use rayon::prelude::*;

use super::{Histogram, Measure, Row, rank, standing};
use crate::{Direction, Key};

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

/// A number for each row and column, so that comparing two rows looks nothing up.
struct Matrix {
    numbers: Vec<u128>,
    columns: usize,
}

impl Matrix {
    fn new<C: Sync>(
        rows: &[Row<'_>],
        columns: &[C],
        number: impl Fn(&Row<'_>, &C) -> u128 + Sync,
    ) -> Self {
        let mut numbers = vec![0; rows.len() * columns.len()];
        numbers
            .par_chunks_mut(columns.len().max(1))
            .zip(rows)
            .for_each(|(numbers, row)| {
                for (slot, column) in numbers.iter_mut().zip(columns) {
                    *slot = number(row, column);
                }
            });
        Self {
            numbers,
            columns: columns.len(),
        }
    }

    #[inline]
    fn row(&self, index: usize) -> &[u128] {
        &self.numbers[index * self.columns..][..self.columns]
    }

    fn stable_order(&self, count: usize) -> Vec<u32> {
        let mut order: Vec<u32> = (0..count as u32).collect();
        order.par_sort_by(|a, b| self.row(*a as usize).cmp(self.row(*b as usize)));
        order
    }
}

impl Histogram<'_> {
    /// Puts the rows in another order.
    pub fn sort(&mut self, criteria: &[Criterion]) {
        let rows: Vec<Row<'_>> = (0..self.entries.len())
            .map(|index| self.row(index))
            .collect();
        let by_keys = Matrix::new(&rows, &self.grouping.keys, |row, key| row.identity(*key))
            .stable_order(rows.len());
        let rows: Vec<Row<'_>> = by_keys.iter().map(|index| rows[*index as usize]).collect();
        let matrix = Matrix::new(&rows, criteria, Self::number);
        let one_thread = rows.iter().all(|row| row.task() == rows[0].task());
        let order = if one_thread || !criteria.contains(&Criterion::Callers) {
            matrix.stable_order(rows.len())
        } else {
            rank::by_insertion(rows.len(), |new, old| {
                precedes(matrix.row(new), matrix.row(old), criteria)
            })
        };
        self.order = order.iter().map(|index| by_keys[*index as usize]).collect();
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

#[inline]
fn precedes(new: &[u128], old: &[u128], criteria: &[Criterion]) -> bool {
    let decides = |((new, old), criterion): &((&u128, &u128), &Criterion)| {
        new != old && (!matches!(criterion, Criterion::Callers) || (*new ^ *old) >> u32::BITS == 0)
    };
    new.iter()
        .zip(old)
        .zip(criteria)
        .find(decides)
        .is_some_and(|((new, old), _)| new < old)
}
