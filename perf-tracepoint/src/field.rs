//! One field of a format, and reading it from a record.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{space0, u32 as decimal};
use nom::combinator::opt;
use nom::sequence::delimited;
use nom::{IResult, Parser};

use crate::abi::Integer;
use crate::{Abi, Array, CpuMask, Endian, OutOfRecord, Value};

const REFERENCE_SIZE: usize = 4;

/// What sort of [`Value`] a field has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// An integer, with or without a sign.
    Integer,
    /// An address.
    Pointer,
    /// An array of `char`.
    String,
    /// Any other array, or a structure.
    Array,
    /// A `cpumask_t`.
    CpuMask,
}

/// Where a field's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Storage {
    /// In the field itself.
    Fixed,
    /// From the field to the end of the record: its size is given as 0.
    Trailing,
    /// `__data_loc`: the field holds a length, and an offset from the start of the record.
    Dynamic,
    /// `__rel_loc`: the same, with the offset counted from the end of the field.
    Relative,
}

/// A field of an event. Its methods take a record: the raw payload of a sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    // A compiled `print fmt` or filter has a copy of the field for each time that it names it.
    name: Arc<str>,
    type_name: Arc<str>,
    offset: u32,
    size: u32,
    kind: Kind,
    storage: Storage,
    element: Integer,
    endian: Endian,
}

impl Field {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its declaration without the name, such as `const char *`, `u8[6]` or `__data_loc char[]`.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// Its offset in a record.
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    /// Its size. For dynamic data, this is the size of the reference.
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// The sort of value that it has.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Where its bytes are.
    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// Whether it, or each of its elements, has a sign.
    pub fn is_signed(&self) -> bool {
        self.element.signed
    }

    /// The size of one element, which for an integer or a pointer is its own: 1, 2, 4 or 8.
    pub fn element_size(&self) -> usize {
        self.element.size
    }

    /// Its content, by its kind.
    #[inline]
    pub fn value<'a>(&self, record: &'a [u8]) -> Result<Value<'a>, OutOfRecord> {
        Ok(match self.kind {
            Kind::Integer if self.is_signed() => Value::Signed(self.integer(record)?.cast_signed()),
            Kind::Integer => Value::Unsigned(self.integer(record)?),
            Kind::Pointer => Value::Pointer(self.integer(record)?),
            Kind::String => Value::String(self.string(record)?),
            Kind::Array => Value::Array(self.array(record)?),
            Kind::CpuMask => Value::CpuMask(CpuMask(self.array(record)?)),
        })
    }

    /// Its content as a number, sign-extended if it has a sign. An array gives its first element.
    #[inline(always)]
    pub fn integer(&self, record: &[u8]) -> Result<u64, OutOfRecord> {
        // Most fields are one whole word.
        if (self.storage, self.size, self.element.size) == (Storage::Fixed, 8, 8)
            && let Some(word) = record
                .get(self.offset as usize..)
                .and_then(<[u8]>::first_chunk::<8>)
        {
            return Ok(self.endian.read(word));
        }
        self.any_integer(record)
    }

    #[inline]
    fn any_integer(&self, record: &[u8]) -> Result<u64, OutOfRecord> {
        let bytes = self.bytes(record)?;
        let first = bytes.get(..self.element.size).unwrap_or_default();
        Ok(self.element.wrap(self.endian.read(first)))
    }

    /// Its bytes up to the first NUL.
    #[inline]
    pub fn string<'a>(&self, record: &'a [u8]) -> Result<&'a [u8], OutOfRecord> {
        self.bytes(record).map(until_nul)
    }

    /// Its bytes as elements. An integer is an array of one.
    #[inline]
    pub fn array<'a>(&self, record: &'a [u8]) -> Result<Array<'a>, OutOfRecord> {
        Ok(Array {
            bytes: self.bytes(record)?,
            element: self.element,
            endian: self.endian,
        })
    }

    /// Its bytes, or for dynamic data those that it points to.
    #[inline]
    pub fn bytes<'a>(&self, record: &'a [u8]) -> Result<&'a [u8], OutOfRecord> {
        self.range(record).map(|range| &record[range])
    }

    /// Where its bytes are. This is the one place that follows a reference.
    #[inline]
    pub(crate) fn range(&self, record: &[u8]) -> Result<Range<usize>, OutOfRecord> {
        let (offset, own) = (self.offset(), slice(record, self.offset(), self.size())?);
        // A probe's array of strings has a reference for each.
        let reference = &own[..own.len().min(REFERENCE_SIZE)];
        let base = match self.storage {
            Storage::Fixed => return Ok(offset..offset + own.len()),
            Storage::Trailing => return Ok(offset..record.len()),
            Storage::Dynamic => 0,
            Storage::Relative => offset + reference.len(),
        };
        let reference = self.endian.read(reference) as u32;
        let start = base + usize::from(reference as u16);
        let length = match own.len() {
            // Before Linux 2.6.32, a reference had no length and always led to a string.
            2 => until_nul(record.get(start..).unwrap_or_default()).len(),
            _ => (reference >> 16) as usize,
        };
        slice(record, start, length).map(|_| start..start + length)
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Integer | Kind::Pointer)
    }

    pub(crate) fn element(&self) -> Integer {
        self.element
    }

    /// The field for one of an array of references. Any field is its own first.
    pub(crate) fn reference(&self, index: u64) -> Option<Self> {
        let skipped = u32::try_from(index)
            .ok()?
            .checked_mul(REFERENCE_SIZE as u32)?;
        Some(Self {
            offset: self.offset.checked_add(skipped)?,
            size: self
                .size
                .checked_sub(skipped)
                .filter(|size| index == 0 || *size > 0)?,
            ..self.clone()
        })
    }

    /// Parses a line such as `field:char comm[16]; offset:8; size:16; signed:0;`.
    pub(crate) fn parse(line: &[u8], abi: Abi) -> Option<Self> {
        let start = (space0, tag("field"), opt(tag(" special")), tag(":"));
        let declaration = delimited(start, take_until(";"), tag(";"));
        let mut whole = (
            declaration,
            number("offset:"),
            number("size:"),
            opt(number("signed:")),
        );
        let (_, (declaration, offset, size, signed)) = whole.parse(line).ok()?;
        let (name, type_name) = split_declaration(declaration.to_str().ok()?)?;
        let mut field = Self {
            name: name.into(),
            type_name: type_name.into(),
            offset,
            size,
            kind: Kind::Integer,
            storage: Storage::Fixed,
            element: Integer {
                size: 1,
                signed: signed.is_some_and(|signed| signed != 0),
            },
            endian: abi.endian(),
        };
        field.classify(abi);
        Some(field)
    }

    fn classify(&mut self, abi: Abi) {
        let (base, bounds) = self.type_name.split_once('[').unzip();
        let base = base.unwrap_or(&self.type_name);
        let is_pointer = base.contains('*');
        let mut words = base
            .split([' ', '*'])
            .filter(|word| !word.is_empty())
            .peekable();
        self.storage = match words.next_if(|word| matches!(*word, "__data_loc" | "__rel_loc")) {
            Some("__data_loc") => Storage::Dynamic,
            Some(_) => Storage::Relative,
            None if self.size == 0 => Storage::Trailing,
            None => Storage::Fixed,
        };
        let is_word = |size: &usize| matches!(size, 1 | 2 | 4 | 8);
        let size = self.size();
        let count = bounds.and_then(|bounds| bounds.strip_suffix(']')?.parse::<usize>().ok());
        let by_count = count
            .and_then(|count| size.checked_div(count))
            .filter(is_word);
        let has = |wanted| words.clone().any(|word| word == wanted);
        (self.kind, self.element.size) = match self.storage {
            Storage::Fixed if bounds.is_none() && is_word(&size) => (
                if is_pointer {
                    Kind::Pointer
                } else {
                    Kind::Integer
                },
                size,
            ),
            _ if is_pointer => (Kind::Array, abi.long_size()),
            _ if has("cpumask_t") => (Kind::CpuMask, abi.long_size()),
            Storage::Dynamic if size == 2 => (Kind::String, 1),
            _ if has("char") && !has("unsigned") => (Kind::String, 1),
            _ => {
                let by_type = abi.integer(words).map(|integer| integer.size);
                (Kind::Array, by_count.or(by_type).unwrap_or(1))
            }
        };
        self.element.signed &= !is_pointer && self.kind != Kind::CpuMask;
    }
}

fn number<'a>(key: &'static str) -> impl FnMut(&'a [u8]) -> IResult<&'a [u8], u32> {
    move |input| delimited((space0, tag(key), space0), decimal, tag(";")).parse(input)
}

/// The name and the type in `char comm[16]`, `void *site` or `__data_loc char[] path`.
fn split_declaration(declaration: &str) -> Option<(&str, String)> {
    let declaration = declaration.trim();
    let bounds_at = declaration.find('[').filter(|_| declaration.ends_with(']'));
    let (start, bounds) = declaration.split_at(bounds_at.unwrap_or(declaration.len()));
    // Some of ftrace's own fields have names like `graph_ent.func`.
    let in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    let start = start.trim_end();
    let (base, name) = start.split_at(start.trim_end_matches(in_name).len());
    let base = base.trim_end();
    (!base.is_empty() && !name.is_empty()).then(|| (name, [base, bounds].concat()))
}

#[inline]
pub(crate) fn slice(record: &[u8], start: usize, length: usize) -> Result<&[u8], OutOfRecord> {
    let end = start.saturating_add(length);
    record.get(start..end).ok_or(OutOfRecord {
        start,
        end,
        record: record.len(),
    })
}

#[inline]
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
