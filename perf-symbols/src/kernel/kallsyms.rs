//! The text of `/proc/kallsyms`: an address, a type letter, a name and perhaps `[module]`.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Anchor, is_noise};
use crate::contents::Contents;
use crate::table::{Builder, Entry, Full, end_of_last, until_zero};
use crate::text::{for_each_line, hex_field};
use crate::{Binding, Miss, SymbolKind, SymbolTable};

pub(super) const LIVE: &str = "/proc/kallsyms";

/// Copies of the entry code in x86-64 kernels 4.14 to 4.19, far from the rest.
const TRAMPOLINE: &[u8] = b"__entry_SYSCALL_64_trampoline";

/// An absolute symbol names nothing, but may be the anchor.
const ABSOLUTE: u8 = b'A';

/// A line: its address, the position of its name, and its letter.
#[derive(Clone, Copy)]
struct Row(u64, u32, u8);

impl Row {
    const SIZE: usize = 13;

    fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [self.2; Self::SIZE];
        bytes[..8].copy_from_slice(&self.0.to_le_bytes());
        bytes[8..12].copy_from_slice(&self.1.to_le_bytes());
        bytes
    }

    #[inline]
    fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let [address @ .., a, b, c, d, letter] = *bytes;
        Self(
            u64::from_le_bytes(address),
            u32::from_le_bytes([a, b, c, d]),
            letter,
        )
    }

    #[inline]
    fn entry(self, start: u64, size: u64) -> Entry {
        let (binding, kind) = match self.2 {
            b'T' => (Binding::Global, SymbolKind::Function),
            b'W' => (Binding::Weak, SymbolKind::Function),
            b't' | b'w' => (Binding::Local, SymbolKind::Function),
            b'D' | b'B' => (Binding::Global, SymbolKind::Object),
            _ => (Binding::Local, SymbolKind::Object),
        };
        Entry::new(start, size, self.1, binding, kind)
    }
}

/// The lines outside modules, in a form that can be saved and mapped: names, then rows.
pub(super) struct Core {
    pub contents: Arc<Contents>,
    pub names: Range<usize>,
    pub rows: Range<usize>,
}

impl Core {
    fn rows(&self) -> impl ExactSizeIterator<Item = Row> {
        let (rows, _) = self.contents[self.rows.clone()].as_chunks();
        rows.iter().map(Row::from_bytes)
    }

    pub fn address_of(&self, name: &[u8]) -> Option<u64> {
        let names = &self.contents[self.names.clone()];
        let is_wanted = |row: &Row| names.get(row.1 as usize..).map(until_zero) == Some(name);
        self.rows().find(is_wanted).map(|row| row.0)
    }

    /// The table, moved so that the anchor is where it was while recording.
    pub fn table(
        &self,
        anchor: Option<Anchor<'_>>,
        mut builder: Builder,
        path: &Path,
    ) -> Result<SymbolTable, Miss> {
        let shift = anchor.map_or(Ok(0), |a| a.shift(self.address_of(a.name), path))?;
        builder.names.borrow(&self.contents, self.names.clone());
        builder.reserve(self.rows().len());
        for row in self.rows().filter(|row| row.2 != ABSOLUTE) {
            let entry = row.entry(row.0.wrapping_add(shift), 0);
            builder.push(entry).map_err(|full| full.miss(path))?;
        }
        self.contents.release();
        builder.settle();
        Ok(builder.finish())
    }
}

/// The lines of modules, by address.
#[derive(Default)]
pub(super) struct Modules {
    names: Vec<u8>,
    /// Each with the position of its module's tag in `names`.
    rows: Vec<(Row, u32)>,
}

impl Modules {
    fn name(&self, position: u32) -> &[u8] {
        until_zero(&self.names[position as usize..])
    }

    fn push(&mut self, line: &Line<'_>, tag: &[u8]) -> Option<()> {
        let tag = match self.rows.last() {
            Some(&(_, last)) if self.name(last) == tag => last,
            _ => append(&mut self.names, tag)?,
        };
        let name = append(&mut self.names, line.name)?;
        self.rows.push((Row(line.address, name, line.letter), tag));
        Some(())
    }

    /// The address of the first function of the module tagged `tag`.
    pub fn first_function(&self, tag: &[u8]) -> Option<u64> {
        let mut rows = self.rows.iter();
        let first = rows.find(|(row, owner)| b"tTwW".contains(&row.2) && self.name(*owner) == tag);
        first.map(|(row, _)| row.0)
    }

    /// The table of the module tagged `tag`, relative to `base`.
    pub fn table(&self, tag: &[u8], base: u64, mut builder: Builder) -> Result<SymbolTable, Full> {
        for (index, &(row, owner)) in self.rows.iter().enumerate() {
            if row.0 < base || self.name(owner) != tag {
                continue;
            }
            // The gap before another module belongs to no symbol.
            let end = match self.rows.get(index + 1) {
                Some(&(next, owner)) if self.name(owner) == tag => next.0,
                Some((next, _)) => next.0.min(end_of_last(row.0)),
                None => end_of_last(row.0),
            };
            builder.push_named(row.entry(row.0 - base, end - row.0), self.name(row.1))?;
        }
        builder.settle();
        Ok(builder.finish())
    }
}

pub(super) fn read(input: impl Read, path: &Path) -> Result<(Core, Modules), Miss> {
    let (mut names, mut rows, mut modules) = (Vec::new(), Vec::<u8>::new(), Modules::default());
    let mut any_address = false;
    for_each_line(input, path, |text, is_ended| {
        let Some(line) = Line::parse(text).filter(Line::is_wanted) else {
            return Ok(());
        };
        if !is_ended {
            let rows = rows.as_chunks().0.iter().map(Row::from_bytes);
            let core = rows.map(|row| (row.0, until_zero(&names[row.1 as usize..])));
            let others = (modules.rows.iter()).map(|(row, _)| (row.0, modules.name(row.1)));
            let is_whole =
                |(at, name): (u64, &[u8])| at == line.address && name.starts_with(line.name);
            if core.chain(others).any(is_whole) {
                return Ok(());
            }
        }
        any_address |= line.address != 0;
        let added = match line.tag {
            Some(tag) => modules.push(&line, tag),
            None => append(&mut names, line.name).map(|name| {
                rows.extend_from_slice(&Row(line.address, name, line.letter).to_bytes());
            }),
        };
        added.ok_or_else(|| Full.miss(path))
    })?;
    if rows.is_empty() && modules.rows.is_empty() {
        return Err(Miss::corrupt(
            path,
            "no line has the form ADDRESS TYPE NAME",
        ));
    } else if !any_address {
        return Err(Miss::AddressesHidden { path: path.into() });
    }
    modules.rows.sort_by_key(|(row, _)| row.0);
    let middle = names.len();
    names.append(&mut rows);
    let core = Core {
        names: 0..middle,
        rows: middle..names.len(),
        contents: Arc::new(Contents::Owned(names)),
    };
    Ok((core, modules))
}

/// Adds a zero-terminated name, and returns its position.
fn append(names: &mut Vec<u8>, name: &[u8]) -> Option<u32> {
    let position = names.len();
    names.extend_from_slice(name);
    names.push(0);
    u32::try_from(names.len()).ok().map(|_| position as u32)
}

struct Line<'a> {
    address: u64,
    letter: u8,
    name: &'a [u8],
    tag: Option<&'a [u8]>,
}

impl<'a> Line<'a> {
    fn parse(text: &'a [u8]) -> Option<Self> {
        let (address, &[letter, b' ' | b'\t', ref rest @ ..]) = hex_field(text)? else {
            return None;
        };
        let rest = rest.trim_ascii();
        let (name, tag) = match memchr::memchr2(b'\t', b' ', rest) {
            Some(gap) => (&rest[..gap], Some(rest[gap..].trim_ascii_start())),
            None => (rest, None),
        };
        Some(Self {
            address,
            letter,
            name,
            tag,
        })
    }

    fn is_wanted(&self) -> bool {
        let has_place = matches!(self.letter.to_ascii_uppercase(), b'T' | b'W' | b'D' | b'B');
        let may_anchor = self.letter == ABSOLUTE && self.tag.is_none();
        let is_named = !self.name.is_empty() && !is_noise(self.name) && self.name != TRAMPOLINE;
        (has_place || may_anchor) && is_named
    }
}
