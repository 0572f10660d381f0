//! What a field holds.

use crate::Endian;
use crate::abi::Integer;

/// The content of a field in one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// An integer without a sign.
    Unsigned(u64),
    /// An integer with one.
    Signed(i64),
    /// An address.
    Pointer(u64),
    /// Characters, up to the first NUL.
    String(&'a [u8]),
    /// Integers. A structure is an array of its bytes.
    Array(Array<'a>),
    /// A set of CPUs.
    CpuMask(CpuMask<'a>),
}

/// Integers of one type, borrowed from a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) element: Integer,
    pub(crate) endian: Endian,
}

impl<'a> Array<'a> {
    /// The number of whole elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.size
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `index`. A signed one is sign-extended.
    #[inline]
    pub fn get(&self, index: usize) -> Option<u64> {
        let size = self.element.size;
        let bytes = self.bytes.get(index.checked_mul(size)?..)?.get(..size)?;
        Some(self.element.wrap(self.endian.read(bytes)))
    }

    /// The elements in order. Signed ones are sign-extended.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + use<'a> {
        let Self {
            bytes,
            element,
            endian,
        } = *self;
        bytes
            .chunks_exact(element.size)
            .map(move |bytes| element.wrap(endian.read(bytes)))
    }

    /// The bytes as recorded.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

/// A set of CPUs, which the kernel stores as bits in `long`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuMask<'a>(pub(crate) Array<'a>);

impl<'a> CpuMask<'a> {
    /// Whether it has this CPU.
    pub fn contains(&self, cpu: usize) -> bool {
        let bits = 8 * self.0.element.size;
        self.0
            .get(cpu / bits)
            .is_some_and(|word| word >> (cpu % bits) & 1 == 1)
    }

    /// Its CPUs, lowest first.
    pub fn iter(&self) -> impl Iterator<Item = usize> + use<'a> {
        let bits = 8 * self.0.element.size;
        let words = self.0.iter().enumerate().filter(|(_, word)| *word != 0);
        words.flat_map(move |(index, word)| {
            let set = (0..bits).filter(move |bit| word >> bit & 1 == 1);
            set.map(move |bit| index * bits + bit)
        })
    }
}
