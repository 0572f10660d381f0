//! Lists of names and numbers on the command line.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, ensure};
use bstr::ByteSlice;
use foldhash::HashSet;

const MAX_FILE_SIZE: u64 = 256 << 20;

/// A set of names.
#[derive(Clone, Debug, Default)]
pub struct Names(HashSet<Vec<u8>>);

impl Names {
    /// Reads `a,b,file://PATH`, where the file has a name on each line.
    pub fn parse(list: &OsStr) -> anyhow::Result<Self> {
        let mut names = HashSet::default();
        for entry in list.as_bytes().split_str(",") {
            let Some(path) = entry.strip_prefix(b"file://") else {
                names.insert(entry.into());
                continue;
            };
            let path = Path::new(OsStr::from_bytes(path));
            let text = read(path).with_context(|| path.display().to_string())?;
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
            names.extend(text.lines().map(Vec::from));
        }
        names.remove(b"".as_slice());
        Ok(Self(names))
    }

    #[inline]
    pub fn contains(&self, name: &[u8]) -> bool {
        self.0.contains(name)
    }

    pub fn sorted(self) -> Vec<Vec<u8>> {
        let mut names: Vec<_> = self.0.into_iter().collect();
        names.sort_unstable();
        names
    }

    /// The name, if there is exactly one.
    pub fn only(&self) -> Option<&[u8]> {
        let first = self.0.iter().next().filter(|_| self.0.len() == 1);
        first.map(Vec::as_slice)
    }

    /// Takes out the hexadecimal addresses, each covering `width` bytes.
    ///
    /// A short word such as `add` or `f1` could be either, and stays a name too.
    pub(super) fn take_addresses(&mut self, width: u64) -> Ranges<u64> {
        const LONGEST_AMBIGUOUS: usize = 8;
        let mut ranges = Vec::new();
        self.0.retain(|name| {
            let text = name.to_str().unwrap_or_default().trim();
            let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
            let Ok(start) = u64::from_str_radix(digits.unwrap_or(text), 16) else {
                return true;
            };
            ranges.push((start, start.saturating_add(width.saturating_sub(1))));
            text.len() <= LONGEST_AMBIGUOUS && !text.starts_with(|c: char| c.is_ascii_digit())
        });
        Ranges::new(ranges)
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut text = Vec::new();
    let size = (File::open(path)?.take(MAX_FILE_SIZE + 1)).read_to_end(&mut text)?;
    ensure!(size as u64 <= MAX_FILE_SIZE, "exceeds the limit of 256 MiB");
    Ok(text)
}

/// A set of numbers, as sorted ranges that include both ends and do not overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ranges<T>(Vec<(T, T)>);

impl<T: Copy + Ord> Ranges<T> {
    pub(super) fn new(mut ranges: Vec<(T, T)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        Self(ranges)
    }

    #[inline]
    pub fn contains(&self, value: T) -> bool {
        let index = self.0.partition_point(|range| range.1 < value);
        self.0.get(index).is_some_and(|range| range.0 <= value)
    }
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split_terminator(',').map(str::trim)
}

/// Reads a list of process or thread ids, where -1 is the id of no task.
pub fn ids(list: &str) -> anyhow::Result<Ranges<i32>> {
    let range = |entry: &str| {
        let id = entry.parse().ok().map(|id| (id, id));
        id.with_context(|| format!("`{entry}` is not a number"))
    };
    entries(list)
        .map(range)
        .collect::<Result<_, _>>()
        .map(Ranges::new)
}

/// Reads a list such as `0,2-3`.
pub fn numbers(list: &str) -> anyhow::Result<Ranges<u32>> {
    let range = |entry: &str| {
        let (first, last) = entry.split_once('-').unwrap_or((entry, entry));
        let range = first.parse().ok().zip(last.parse().ok());
        let range = range.filter(|(first, last)| first <= last);
        range.with_context(|| format!("`{entry}` is neither a number nor a range such as 0-3"))
    };
    entries(list)
        .map(range)
        .collect::<Result<_, _>>()
        .map(Ranges::new)
}
