//! Where entries of a JIT map overlap, perf's choice is arbitrary. Without them, every program
//! that is timed prints the same names.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;

pub fn drop_overlaps(path: &Path) -> Result<()> {
    let text = fs::read(path)?;
    Ok(fs::write(path, latest(&String::from_utf8_lossy(&text)))?)
}

/// The lines that no later line which is kept overlaps, by address.
fn latest(text: &str) -> String {
    let mut kept: BTreeMap<u64, (u64, &str)> = BTreeMap::new();
    for line in text.lines().rev() {
        let Some((start, end)) = span(line) else {
            continue;
        };
        let before = kept.range(..end).next_back();
        if before.is_none_or(|(_, &(its_end, _))| its_end <= start) {
            kept.entry(start).or_insert((end, line));
        }
    }
    kept.values().flat_map(|&(_, line)| [line, "\n"]).collect()
}

fn span(line: &str) -> Option<(u64, u64)> {
    let hex = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
    let mut numbers = line.split(' ').map(hex);
    let start = numbers.next()??;
    Some((start, start.checked_add(numbers.next()??)?))
}

#[test]
fn the_last_of_overlapping_entries_is_kept() {
    let map = "10 10 old\n30 8 beside\n18 18 new\n40 4 apart\n";
    assert_eq!(latest(map), "18 18 new\n30 8 beside\n40 4 apart\n");
}
