//! Sets of register values.

use crate::Words;
use crate::cursor::Cursor;

/// The registers that a sample saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Registers<'a> {
    /// 0 if there were none to save, 1 for 32-bit code, 2 for 64-bit code.
    pub abi: u64,
    /// Bit n is set if register n, in the architecture's `perf_regs.h`, was asked for.
    pub mask: u64,
    /// A value for each bit of the mask, lowest first.
    pub values: Words<'a>,
    /// The vector registers, one after the other.
    pub vectors: Words<'a>,
    /// The predicate registers, likewise.
    pub predicates: Words<'a>,
}

const ABI_SIMD: u64 = 4;

impl<'a> Registers<'a> {
    pub(super) fn parse(fields: &mut Cursor<'a>, mask: u64) -> Option<Self> {
        let abi = fields.u64()?;
        let mut registers = Self {
            abi: abi & !ABI_SIMD,
            mask,
            ..Self::default()
        };
        if abi != 0 {
            registers.values = fields.words(mask.count_ones().into())?;
        }
        if abi & ABI_SIMD != 0 {
            let vector_words = fields.u64()?.checked_mul(fields.u64()?)?;
            let predicate_words = fields.u64()?.checked_mul(fields.u64()?)?;
            registers.vectors = fields.words(vector_words)?;
            registers.predicates = fields.words(predicate_words)?;
        }
        Some(registers)
    }

    /// The number and value of each register.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u64)> + use<'a> {
        let mask = self.mask;
        (0..u64::BITS)
            .filter(move |bit| mask >> bit & 1 != 0)
            .zip(self.values.iter())
    }
}
