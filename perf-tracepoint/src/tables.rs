//! The look-up tables in tracing data. A line that makes no sense is skipped.

use std::collections::BTreeMap;

use bstr::ByteSlice;

fn address(text: &[u8]) -> Option<u64> {
    let text = text.trim_ascii().to_str().ok()?;
    u64::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok()
}

/// `printk_formats`: the kernel's constant strings that records refer to by address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PrintkStrings(BTreeMap<u64, Vec<u8>>);

impl PrintkStrings {
    /// Parses lines such as `0xffffffff81234567 : "text"`.
    pub fn parse(text: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let (start, quoted) = line.split_once_str(":")?;
            let string = quoted
                .trim_ascii()
                .strip_prefix(b"\"")?
                .strip_suffix(b"\"")?;
            // The final line break of a `trace_printk` would split the event's line.
            let string = string.strip_suffix(b"\\n").unwrap_or(string);
            Some((address(start)?, string.to_vec()))
        };
        Self(text.lines().filter_map(entry).collect())
    }

    /// The string at `address`, with line breaks, tabs and quotes escaped as the kernel lists them.
    pub fn get(&self, address: u64) -> Option<&[u8]> {
        self.0.get(&address).map(Vec::as_slice)
    }
}

/// The kernel's symbols. perf has left them out of its tracing data since Linux 3.1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kallsyms(BTreeMap<u64, Vec<u8>>);

impl Kallsyms {
    /// Parses the text of `/proc/kallsyms`. Of the names at one address, the first is kept.
    pub fn parse(text: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let mut words = line.fields_with(|c| c.is_ascii_whitespace());
            let (start, kind, name) = (address(words.next()?)?, words.next()?, words.next()?);
            // Absolute symbols are not addresses, and `$x` and the like only mark Arm code.
            let is_place = start != 0 && !matches!(kind, b"a" | b"A") && !name.starts_with(b"$");
            is_place.then(|| (start, name.to_vec()))
        };
        Self(text.lines().rev().filter_map(entry).collect())
    }

    /// The start and the name of the symbol that holds `address`. The last one has no extent.
    pub fn find(&self, address: u64) -> Option<(u64, &[u8])> {
        self.0
            .last_key_value()
            .filter(|(last, _)| address <= **last)?;
        let (start, name) = self.0.range(..=address).next_back()?;
        Some((*start, name))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// `saved_cmdlines`: the names of the threads that the kernel last traced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandLines(BTreeMap<i32, Vec<u8>>);

impl CommandLines {
    /// Parses lines such as `1234 bash`.
    pub fn parse(text: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let (tid, name) = line.split_once_str(" ")?;
            Some((tid.to_str().ok()?.parse().ok()?, name.to_vec()))
        };
        Self(text.lines().filter_map(entry).collect())
    }

    /// The name of a thread.
    pub fn get(&self, tid: i32) -> Option<&[u8]> {
        self.0.get(&tid).map(Vec::as_slice)
    }
}
