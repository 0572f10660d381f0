//! Byte order, and arrays of words that are still in it.

use std::fmt;

/// The byte order of the machine that wrote a recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(clippy::exhaustive_enums, reason = "there is no third order")]
pub enum Endian {
    /// Least significant byte first.
    #[default]
    Little,
    /// Most significant byte first.
    Big,
}

macro_rules! readers {
    ($($int:ident $at:ident),*) => {$(
        #[doc = concat!("Decodes a `", stringify!($int), "`.")]
        #[inline]
        pub fn $int(self, bytes: [u8; size_of::<$int>()]) -> $int {
            match self {
                Self::Little => $int::from_le_bytes(bytes),
                Self::Big => $int::from_be_bytes(bytes),
            }
        }

        #[inline]
        pub(crate) fn $at(self, bytes: &[u8], offset: usize) -> Option<$int> {
            Some(self.$int(*bytes.get(offset..)?.first_chunk()?))
        }
    )*};
}

impl Endian {
    /// The byte order of this machine, and so of what its kernel writes.
    pub const NATIVE: Self = match cfg!(target_endian = "big") {
        true => Self::Big,
        false => Self::Little,
    };

    readers!(u16 u16_at, u32 u32_at, u64 u64_at);
}

/// A borrowed array of `u64`s in a recording's byte order, at any alignment.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Words<'a> {
    words: &'a [[u8; 8]],
    endian: Endian,
}

impl<'a> Words<'a> {
    /// Views `bytes` as words, leaving out a last partial one.
    #[inline]
    pub fn new(bytes: &'a [u8], endian: Endian) -> Self {
        let (words, _) = bytes.as_chunks();
        Self { words, endian }
    }

    /// The number of words.
    #[inline]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The word at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<u64> {
        self.words.get(index).map(|word| self.endian.u64(*word))
    }

    /// The words in order.
    #[inline]
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + Clone + use<'a> {
        let endian = self.endian;
        self.words.iter().map(move |word| endian.u64(*word))
    }

    /// The bytes as recorded, which are quicker to hash or compare than the words.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.words.as_flattened()
    }
}

impl fmt::Debug for Words<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
