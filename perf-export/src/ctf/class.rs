//! A class of events: the types of its members, and how values of those are stored.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::Write;

use bstr::ByteSlice;
use perf_tracepoint::{Field, Kind, OutOfRecord, Storage};

/// The integers that members have. All are little-endian and unaligned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Integer {
    S32,
    U32,
    Hex32,
    S64,
    U64,
    Hex64,
}

impl Integer {
    pub const ALL: [Self; 6] = [
        Self::S32,
        Self::U32,
        Self::Hex32,
        Self::S64,
        Self::U64,
        Self::Hex64,
    ];

    /// As in perf, a `long` without a sign is taken for an address.
    fn of(field: &Field) -> Self {
        let is_address = field.type_name().contains('*') || field.type_name().contains("long");
        match (field.is_signed(), field.element_size()) {
            (false, _) if is_address || field.kind() == Kind::CpuMask => Self::Hex64,
            (false, 8) => Self::U64,
            (false, _) => Self::U32,
            (true, 8) => Self::S64,
            (true, _) => Self::S32,
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::S32 | Self::U32 | Self::Hex32 => 4,
            Self::S64 | Self::U64 | Self::Hex64 => 8,
        }
    }

    #[inline]
    pub fn put(self, out: &mut Vec<u8>, value: u64) {
        match self.size() {
            4 => out.extend_from_slice(&(value as u32).to_le_bytes()),
            _ => out.extend_from_slice(&value.to_le_bytes()),
        }
    }

    /// The values of a [`Type::Sequence`].
    pub fn put_all(self, out: &mut Vec<u8>, values: impl ExactSizeIterator<Item = u64>) {
        Self::U32.put(out, values.len() as u64);
        values.for_each(|value| self.put(out, value));
    }
}

/// A string ends at a NUL and is UTF-8, so other bytes and control characters become `\xNN`.
pub(super) fn put_string(out: &mut Vec<u8>, text: &[u8]) {
    for (start, end, character) in text.char_indices() {
        let bytes = &text[start..end];
        if character.is_control() || !bytes.is_utf8() {
            bytes
                .iter()
                .for_each(|byte| drop(write!(out, "\\x{byte:02x}")));
        } else {
            out.extend_from_slice(bytes);
        }
    }
    out.push(0);
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Type {
    Integer(Integer),
    String,
    Array(Integer, usize),
    /// A count, which is a member of its own, and that many integers.
    Sequence(Integer),
}

impl Type {
    pub fn of(field: &Field) -> Self {
        let integer = Integer::of(field);
        match (field.kind(), field.storage()) {
            (Kind::Integer | Kind::Pointer, _) => Self::Integer(integer),
            (Kind::String, _) => Self::String,
            (_, Storage::Fixed) => Self::Array(integer, field.size() / field.element_size()),
            _ => Self::Sequence(integer),
        }
    }

    /// Stores a field of which this is the type.
    #[inline]
    pub fn put(self, out: &mut Vec<u8>, field: &Field, raw: &[u8]) -> Result<(), OutOfRecord> {
        match self {
            Self::Integer(integer) => integer.put(out, field.integer(raw)?),
            Self::String => put_string(out, field.string(raw)?),
            Self::Array(integer, _) => {
                (field.array(raw)?.iter()).for_each(|value| integer.put(out, value))
            }
            Self::Sequence(integer) => integer.put_all(out, field.array(raw)?.iter()),
        }
        Ok(())
    }
}

/// The declaration of a class. It displays as the body of a structure.
#[derive(Debug)]
pub(super) struct Class {
    pub name: Vec<u8>,
    members: Vec<String>,
    /// The identifiers in use, and for each the last number that was tried after it.
    taken: HashMap<String, u32>,
}

impl Class {
    pub fn new(name: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.into(),
            members: Vec::new(),
            taken: HashMap::new(),
        }
    }

    /// Adds a member. The count of a sequence is named `NAME_len`.
    pub fn add(&mut self, name: &str, kind: Type) {
        let (kind, length) = match kind {
            Type::Sequence(integer) => {
                return self.add_sequence(&format!("{name}_len"), name, integer);
            }
            Type::String => ("string".into(), String::new()),
            Type::Integer(integer) => (format!("{integer:?}"), String::new()),
            Type::Array(integer, length) => (format!("{integer:?}"), format!("[{length}]")),
        };
        let name = self.identifier(name);
        self.members.push(format!("{kind} {name}{length}"));
    }

    pub fn add_sequence(&mut self, count: &str, name: &str, integer: Integer) {
        let (count, name) = (self.identifier(count), self.identifier(name));
        self.members.push(format!("{:?} {count}", Integer::U32));
        self.members.push(format!("{integer:?} {name}[{count}]"));
    }

    /// Readers drop one leading underscore, which keeps a name from being taken for a keyword.
    fn identifier(&mut self, name: &str) -> String {
        let plain = format!(
            "_{}",
            name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        );
        let mut name = plain.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(plain.clone()).or_default();
            *number += 1;
            name = format!("{plain}_dupl_{number}");
        }
        self.taken.insert(name.clone(), 0);
        name
    }
}

impl Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.members.iter()).try_for_each(|member| writeln!(f, "\t\t{member};"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_members_have_one_name() {
        let mut class = Class::new("event");
        let names = ["a.b", "a_b_dupl_2", "a_b", "a-b", "a_b_dupl_1"];
        let expected = [
            "_a_b",
            "_a_b_dupl_2",
            "_a_b_dupl_1",
            "_a_b_dupl_3",
            "_a_b_dupl_1_dupl_1",
        ];
        assert_eq!(names.map(|name| class.identifier(name)), expected);
    }
}
