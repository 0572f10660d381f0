//! The pieces that feature bodies are made of, as nom parsers.

use nom::bytes::complete::take;
use nom::error::{Error, ErrorKind};
use nom::number::{Endianness, complete};
use nom::{IResult, Parser};

use crate::Endian;
use crate::cursor::until_nul;

pub(crate) type Parsed<'a, T> = IResult<&'a [u8], T>;

/// Parsers for one byte order.
#[derive(Clone, Copy)]
pub(crate) struct Grammar(pub Endian);

impl Grammar {
    fn order(self) -> Endianness {
        match self.0 {
            Endian::Little => Endianness::Little,
            Endian::Big => Endianness::Big,
        }
    }

    pub fn u16(self, input: &[u8]) -> Parsed<'_, u16> {
        complete::u16(self.order()).parse(input)
    }

    pub fn u32(self, input: &[u8]) -> Parsed<'_, u32> {
        complete::u32(self.order()).parse(input)
    }

    pub fn u64(self, input: &[u8]) -> Parsed<'_, u64> {
        complete::u64(self.order()).parse(input)
    }

    /// One item after another.
    pub fn pair<'a, A, B>(
        self,
        input: &'a [u8],
        first: impl FnOnce(Self, &'a [u8]) -> Parsed<'a, A>,
        second: impl FnOnce(Self, &'a [u8]) -> Parsed<'a, B>,
    ) -> Parsed<'a, (A, B)> {
        let (input, a) = first(self, input)?;
        let (input, b) = second(self, input)?;
        Ok((input, (a, b)))
    }

    /// A 32-bit length and that many bytes.
    pub fn sized(self, input: &[u8]) -> Parsed<'_, &[u8]> {
        let (input, length) = self.u32(input)?;
        take(length)(input)
    }

    /// Text in a sized field, without its padding. Even empty text has its NUL, so a size of 0
    /// is damage.
    pub fn text(self, input: &[u8]) -> Parsed<'_, &[u8]> {
        match self.sized(input)? {
            (_, []) => Err(reject(input)),
            (rest, field) => Ok((rest, until_nul(field))),
        }
    }

    /// A 32-bit count and that many strings.
    pub fn texts(self, input: &[u8]) -> Parsed<'_, Vec<&[u8]>> {
        self.list(input, Self::text)
    }

    /// A 32-bit count and that many items.
    pub fn list<'a, T>(
        self,
        input: &'a [u8],
        item: impl Fn(Self, &'a [u8]) -> Parsed<'a, T>,
    ) -> Parsed<'a, Vec<T>> {
        let (input, count) = self.u32(input)?;
        self.repeat(input, count.into(), item)
    }

    /// `count` items, each of which takes at least a byte. Memory grows only as they are found.
    pub fn repeat<'a, T>(
        self,
        mut input: &'a [u8],
        count: u64,
        item: impl Fn(Self, &'a [u8]) -> Parsed<'a, T>,
    ) -> Parsed<'a, Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..count {
            let (rest, value) = item(self, input)?;
            items.push(value);
            input = rest;
        }
        Ok((input, items))
    }

    /// Items up to the end of the body.
    pub fn until_end<'a, T>(
        self,
        input: &'a [u8],
        item: impl Fn(Self, &'a [u8]) -> Parsed<'a, T>,
    ) -> Parsed<'a, Vec<T>> {
        let items = nom::multi::many_till(|input| item(self, input), nom::combinator::eof);
        items.map(|(items, _)| items).parse(input)
    }

    /// Accepts only version 1, the only one that any versioned feature has had.
    pub fn version_one<T: From<u8> + PartialEq>(input: &[u8], version: T) -> Parsed<'_, ()> {
        if version == T::from(1) {
            Ok((input, ()))
        } else {
            Err(reject(input))
        }
    }
}

pub(crate) fn reject(input: &[u8]) -> nom::Err<Error<&[u8]>> {
    nom::Err::Error(Error::new(input, ErrorKind::Verify))
}
