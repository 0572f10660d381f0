//! Sort keys for all rows, packed so that comparing two looks nothing up and reads little.

use rayon::prelude::*;

/// A few words for each row. Comparing them is comparing the columns that were added, in turn.
pub(super) struct Matrix {
    /// For each word, its value in each row.
    words: Vec<Vec<u128>>,
    /// The bits of the last word that are not in use.
    room: u32,
    rows: usize,
}

impl Matrix {
    pub fn new(rows: usize) -> Self {
        Self {
            words: Vec::new(),
            room: 0,
            rows,
        }
    }

    /// Adds a column in as few bits as its range needs.
    pub fn pack(&mut self, column: Vec<u128>) {
        let (least, most) = column.iter().fold((u128::MAX, 0), |(least, most), value| {
            (least.min(*value), most.max(*value))
        });
        let bits = u128::BITS - most.saturating_sub(least).leading_zeros();
        if bits == 0 {
            return;
        }
        match self.words.last_mut().filter(|_| bits <= self.room) {
            Some(last) => last
                .iter_mut()
                .zip(column)
                .for_each(|(word, value)| *word = *word << bits | (value - least)),
            None => {
                _ = self.push(
                    column.into_iter().map(|value| value - least).collect(),
                    u128::BITS,
                )
            }
        }
        self.room -= bits;
    }

    /// Adds a column as a word of its own, and returns the index of that word.
    pub fn keep_apart(&mut self, column: Vec<u128>) -> usize {
        self.push(column, 0)
    }

    fn push(&mut self, word: Vec<u128>, room: u32) -> usize {
        self.room = room;
        self.words.push(word);
        self.words.len() - 1
    }

    /// The words of these rows, one row after another, and how many each has.
    pub fn gather(&self, rows: &[u32]) -> (Vec<u128>, usize) {
        let words = rows
            .iter()
            .flat_map(|row| self.words.iter().map(|word| word[*row as usize]));
        (words.collect(), self.words.len())
    }

    /// The indices of the rows in ascending order.
    pub fn order(&self) -> Vec<u32> {
        let Some((first, others)) = self.words.split_first() else {
            return (0..self.rows as u32).collect();
        };
        let rest = |row: u32| others.iter().map(move |word| word[row as usize]);
        let mut order: Vec<(u128, u32)> = first.iter().copied().zip(0..).collect();
        order.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| rest(a.1).cmp(rest(b.1))));
        order.into_iter().map(|(_, row)| row).collect()
    }
}
