//! Numbering of distinct sequences of words or bytes.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Distinct sequences, stored end to end and numbered from 0 as they arrive.
#[derive(Clone, Default)]
pub(crate) struct Sequences<T = u32> {
    words: Vec<T>,
    ends: Vec<usize>,
    /// Part of the hash is kept beside each number, so that growing reads no sequence again.
    index: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl<T: Copy + Eq + Hash> Sequences<T> {
    /// The number of this sequence. A new one gets the number that `len` had.
    #[inline]
    pub fn intern(&mut self, sequence: &[T]) -> usize {
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = self.hasher.hash_one(sequence) as u32;
        let same =
            |&(own, number): &(u32, u32)| own == hash && self.get(number as usize) == sequence;
        if let Some(&(_, number)) = self.index.find(spread(hash), same) {
            return number as usize;
        }
        let number = self.len();
        self.words.extend_from_slice(sequence);
        self.ends.push(self.words.len());
        self.index
            .insert_unique(spread(hash), (hash, number as u32), |&(own, _)| spread(own));
        number
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[T] {
        &self.words[self.range(number)]
    }

    #[inline]
    fn range(&self, number: usize) -> Range<usize> {
        number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]
    }

    /// Frees what only `intern` needs.
    pub fn seal(&mut self) {
        self.index = HashTable::new();
    }
}
