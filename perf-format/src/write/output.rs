//! Appending fields in a byte order.

use crate::{Endian, Error};

/// Bytes under construction. A value that does not fit its field is remembered, not truncated.
#[derive(Clone, Debug)]
pub(super) struct Output {
    pub bytes: Vec<u8>,
    pub endian: Endian,
    problem: Option<&'static str>,
}

macro_rules! integers {
    ($($int:ident)*) => {$(
        pub fn $int(&mut self, value: $int) -> &mut Self {
            match self.endian {
                Endian::Little => self.raw(&value.to_le_bytes()),
                Endian::Big => self.raw(&value.to_be_bytes()),
            }
        }
    )*};
}

impl Output {
    pub fn new(endian: Endian) -> Self {
        Self {
            bytes: Vec::new(),
            endian,
            problem: None,
        }
    }

    integers!(u16 u32 u64 i32 i64);

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn zeros(&mut self, count: usize) -> &mut Self {
        self.bytes.resize(self.bytes.len() + count, 0);
        self
    }

    /// Pads to a multiple of 8.
    pub fn align(&mut self) -> &mut Self {
        self.zeros(self.bytes.len().next_multiple_of(8) - self.bytes.len())
    }

    pub fn words(&mut self, words: impl IntoIterator<Item = u64>) -> &mut Self {
        words.into_iter().fold(self, Self::u64)
    }

    pub fn count16(&mut self, count: usize) -> &mut Self {
        let count = self.narrow(count);
        self.u16(count)
    }

    pub fn count32(&mut self, count: usize) -> &mut Self {
        let count = self.narrow(count);
        self.u32(count)
    }

    pub fn count64(&mut self, count: usize) -> &mut Self {
        self.u64(count as u64)
    }

    pub fn narrow<T: Default>(&mut self, value: impl TryInto<T>) -> T {
        value.try_into().unwrap_or_else(|_| {
            self.refuse("a number is too large for its field");
            T::default()
        })
    }

    /// Bytes in a field of `size`, which they may fill.
    pub fn field(&mut self, bytes: &[u8], size: usize) -> &mut Self {
        match size.checked_sub(bytes.len()) {
            Some(spare) => self.raw(bytes).zeros(spare),
            None => self.refuse("a name or id is too long for its field"),
        }
    }

    /// Text and a NUL, padded to a multiple of 8.
    pub fn padded_text(&mut self, text: &[u8]) -> &mut Self {
        self.without_nul(text).raw(text).zeros(1).align()
    }

    /// Text as features have it: after its length, and padded as perf pads it.
    pub fn sized_text(&mut self, text: &[u8]) -> &mut Self {
        let size = (text.len() + 1).next_multiple_of(64);
        self.without_nul(text).count32(size).field(text, size)
    }

    fn without_nul(&mut self, text: &[u8]) -> &mut Self {
        if text.contains(&0) {
            self.refuse("text cannot hold a NUL");
        }
        self
    }

    pub fn refuse(&mut self, problem: &'static str) -> &mut Self {
        self.problem.get_or_insert(problem);
        self
    }

    /// The bytes, unless something since the last call did not fit.
    pub fn checked(&mut self) -> Result<&[u8], Error> {
        match self.problem.take() {
            Some(problem) => Err(Error::Unwritable(problem)),
            None => Ok(&self.bytes),
        }
    }
}
