//! Reading the fields of a record from front to back.

use crate::{Endian, Words};

/// The unread part of a record. Every method gives `None` when too few bytes are left.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    rest: &'a [u8],
    endian: Endian,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(rest: &'a [u8], endian: Endian) -> Self {
        Self { rest, endian }
    }

    #[inline]
    pub fn endian(&self) -> Endian {
        self.endian
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*head)
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(|[byte]| byte)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(|bytes| self.endian.u16(bytes))
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(|bytes| self.endian.u32(bytes))
    }

    #[inline]
    pub fn i32(&mut self) -> Option<i32> {
        self.u32().map(u32::cast_signed)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(|bytes| self.endian.u64(bytes))
    }

    /// The bytes of `count` items of `size` bytes, where the count comes from the file.
    #[inline]
    pub fn items(&mut self, count: u64, size: usize) -> Option<&'a [u8]> {
        self.bytes(usize::try_from(count).ok()?.checked_mul(size)?)
    }

    #[inline]
    pub fn words(&mut self, count: u64) -> Option<Words<'a>> {
        Some(Words::new(self.items(count, 8)?, self.endian))
    }

    /// A `u32` count and that many bytes.
    #[inline]
    pub fn sized_bytes(&mut self) -> Option<&'a [u8]> {
        let size = self.u32()?;
        self.items(size.into(), 1)
    }

    /// A `u64` count and that many words.
    #[inline]
    pub fn counted_words(&mut self) -> Option<Words<'a>> {
        let count = self.u64()?;
        self.words(count)
    }

    /// `count` items of `size` bytes, each decoded by `item`.
    pub fn list<T>(
        &mut self,
        count: u64,
        size: usize,
        mut item: impl FnMut(Cursor<'a>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let items = self.items(count, size)?.chunks_exact(size);
        items
            .map(|bytes| item(Self::new(bytes, self.endian)))
            .collect()
    }

    /// Text in a field of `size` bytes, which it may fill.
    pub fn text_in(&mut self, size: usize) -> Option<&'a [u8]> {
        self.bytes(size).map(until_nul)
    }

    /// Text that ends in a NUL and is padded to a multiple of 8.
    pub fn padded_text(&mut self) -> Option<&'a [u8]> {
        let length = memchr::memchr(0, self.rest)?;
        let padded = (length + 1).next_multiple_of(8).min(self.rest.len());
        Some(&self.bytes(padded)?[..length])
    }
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
