//! Sorting entries, which is most of the time that loading a large binary takes.

use super::Entry;
use super::entry::MAX_SYMBOLS;

const INDEX_BITS: u32 = MAX_SYMBOLS.ilog2();

/// Sorts `entries`, of which the first `sorted` already are and the rest are in order of arrival.
///
/// The room after the end of `spare` is used meanwhile: fresh pages cost as much as the sort.
pub(super) fn sort_tail(entries: &mut Vec<Entry>, sorted: usize, spare: &mut Vec<Entry>) {
    if entries[sorted.saturating_sub(1)..].is_sorted_by_key(|entry| entry.start) {
        return;
    }
    let in_use = spare.len();
    append_sorted(spare, &entries[sorted..]);
    entries.truncate(sorted);
    merge(entries, &spare[in_use..]);
    spare.truncate(in_use);
}

/// Sorting one word for each entry, its start above its index, is faster than moving the entries.
/// That needs starts within a terabyte of each other, as file offsets are.
fn append_sorted(out: &mut Vec<Entry>, entries: &[Entry]) {
    let starts = entries.iter().map(|entry| entry.start);
    let widen = |(low, high): (u64, u64), start| (low.min(start), high.max(start));
    let (low, high) = starts.clone().fold((u64::MAX, 0), widen);
    if high.saturating_sub(low).leading_zeros() < INDEX_BITS {
        let from = out.len();
        out.extend_from_slice(entries);
        return out[from..].sort_unstable_by_key(Entry::sort_key);
    }
    let word = |(start, index): (u64, u64)| (start - low) << INDEX_BITS | index;
    let mut words: Vec<u64> = starts.zip(0..).map(word).collect();
    words.sort_unstable();
    let entry = |word: &u64| entries[(word % u64::from(MAX_SYMBOLS)) as usize];
    out.extend(words.iter().map(entry));
}

/// Adds sorted entries to sorted entries, working backwards so as to need no other room.
pub(super) fn merge<T: Copy + std::borrow::Borrow<Entry>>(entries: &mut Vec<T>, others: &[T]) {
    let mut left = entries.len();
    entries.extend_from_slice(others);
    for (index, other) in others.iter().enumerate().rev() {
        if left == 0 {
            entries[..=index].copy_from_slice(&others[..=index]);
            break;
        }
        let key = other.borrow().sort_key();
        while left > 0 && entries[left - 1].borrow().sort_key() > key {
            entries[left + index] = entries[left - 1];
            left -= 1;
        }
        entries[left + index] = *other;
    }
}
