//! Where the names of a table are kept.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Entry, Flag};
use crate::contents::Contents;
use crate::{Demangle, demangle};

pub(crate) const STUB_SUFFIX: &[u8] = b"@plt";

/// Zero-terminated strings in one space of positions: first string tables that stay in their
/// files, then names of our own.
#[derive(Default)]
pub(crate) struct Names {
    borrowed: Vec<Borrowed>,
    own_base: u32,
    own: Vec<u8>,
    /// Whether names go through the demangler.
    pub mangled: bool,
}

struct Borrowed {
    base: u32,
    file: Arc<Contents>,
    range: Range<usize>,
}

impl Names {
    /// Adds a string table, and returns the position of its first byte.
    pub fn borrow(&mut self, file: &Arc<Contents>, range: Range<usize>) -> Option<u32> {
        debug_assert!(self.own.is_empty(), "own names would move");
        let (base, file) = (self.own_base, Arc::clone(file));
        self.own_base = base.checked_add(u32::try_from(range.len()).ok()?)?;
        self.borrowed.push(Borrowed { base, file, range });
        Some(base)
    }

    /// A file with some of the names that has been written over since it was mapped.
    pub fn changed_file(&self) -> Option<&Path> {
        (self.borrowed.iter()).find_map(|table| table.file.changed_file())
    }

    /// Copies a name, and returns its position.
    pub fn add(&mut self, name: &[u8]) -> Option<u32> {
        let offset = u32::try_from(self.own.len()).ok()?;
        let position = self.own_base.checked_add(offset)?;
        self.own.extend_from_slice(name);
        self.own.push(0);
        Some(position)
    }

    pub fn get(&self, position: u32) -> &[u8] {
        let rest = match position.checked_sub(self.own_base) {
            Some(offset) => self.own.get(offset as usize..),
            None => self.borrowed_from(position),
        };
        until_zero(rest.unwrap_or_default())
    }

    fn borrowed_from(&self, position: u32) -> Option<&[u8]> {
        let table = self.borrowed.iter().rfind(|table| table.base <= position)?;
        let strings = table.file.get(table.range.clone())?;
        strings.get((position - table.base) as usize..)
    }

    /// The name of `entry` as it is printed.
    pub fn spell(&self, entry: &Entry, style: Demangle) -> Cow<'_, [u8]> {
        let raw = self.get(entry.name);
        if !self.mangled {
            return Cow::Borrowed(raw);
        }
        match raw.strip_suffix(STUB_SUFFIX) {
            Some(target) if entry.has(Flag::Stub) => match demangle(target, style) {
                Cow::Borrowed(same) if same == target => Cow::Borrowed(raw),
                target => Cow::Owned([&target, STUB_SUFFIX].concat()),
            },
            _ => demangle(raw, style),
        }
    }
}

/// The zero-terminated string at the start of `bytes`.
pub(crate) fn until_zero(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
