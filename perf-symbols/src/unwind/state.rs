//! The registers and memory of a stopped thread.

use super::architecture::{SLOTS, Slot};
use super::{Architecture, Stuck};

/// The registers of one frame, as far as they are known.
#[derive(Clone, Debug)]
pub struct Registers {
    pub(super) architecture: Architecture,
    values: [u64; SLOTS],
    /// A bit for each slot that has a value.
    known: u64,
    /// Whether the stack pointer is only known to be no lower than its value.
    pub(super) sp_is_guess: bool,
}

impl Registers {
    /// Those of a thread at `pc`, with no other known yet.
    #[inline]
    pub fn new(architecture: Architecture, pc: u64) -> Self {
        let mut registers = Self {
            architecture,
            values: [0; SLOTS],
            known: 0,
            sp_is_guess: false,
        };
        registers.set_pc(pc);
        registers
    }

    /// Sets the register that has this number in DWARF.
    #[inline]
    pub fn set(&mut self, number: u16, value: u64) {
        if let Some(slot) = self.architecture.slot(number) {
            self.put(slot, Some(value));
        }
    }

    /// The architecture that they belong to.
    #[inline]
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// The address of the instruction or, after a step, the one to return to.
    #[inline]
    pub fn pc(&self) -> u64 {
        self.values[usize::from(self.architecture.abi().pc)]
    }

    /// Replaces that address, such as with one that has lost its signature.
    #[inline]
    pub fn set_pc(&mut self, pc: u64) {
        self.put(self.architecture.abi().pc, Some(pc));
    }

    /// The stack pointer.
    #[inline]
    pub fn sp(&self) -> Option<u64> {
        self.get(self.architecture.abi().sp).ok()
    }

    /// The frame pointer.
    #[inline]
    pub fn fp(&self) -> Option<u64> {
        self.get(self.architecture.abi().fp).ok()
    }

    /// The link register, on an architecture that has one.
    #[inline]
    pub fn link(&self) -> Option<u64> {
        self.get(self.architecture.abi().link?).ok()
    }

    #[inline]
    pub(super) fn get(&self, slot: Slot) -> Result<u64, Stuck> {
        match self.known >> slot & 1 {
            0 => Err(Stuck::Register),
            _ => Ok(self.values[usize::from(slot)]),
        }
    }

    #[inline]
    pub(super) fn put(&mut self, slot: Slot, value: Option<u64>) {
        self.known = self.known & !(1 << slot) | u64::from(value.is_some()) << slot;
        self.values[usize::from(slot)] = self.wrap(value.unwrap_or(0));
    }

    /// A number as a register holds it.
    #[inline]
    pub(super) fn wrap(&self, value: u64) -> u64 {
        value & u64::MAX >> (64 - 8 * self.architecture.abi().word)
    }
}

/// A copy of part of a stack.
#[derive(Clone, Copy, Debug)]
pub struct StackCopy<'a> {
    pub(super) start: u64,
    bytes: &'a [u8],
    pub(super) is_big_endian: bool,
}

impl<'a> StackCopy<'a> {
    /// The bytes that lay from the address `start` up.
    #[inline]
    pub fn new(start: u64, bytes: &'a [u8], is_big_endian: bool) -> Self {
        Self {
            start,
            bytes,
            is_big_endian,
        }
    }

    /// The number of `size` bytes, at most 8, at `address`.
    #[inline]
    pub(super) fn read(&self, address: u64, size: u8) -> Result<u64, Stuck> {
        let offset = usize::try_from(address.wrapping_sub(self.start)).ok();
        let bytes = offset.and_then(|offset| self.bytes.get(offset..)?.get(..size.into()));
        let bytes = bytes.ok_or(Stuck::Memory(address))?;
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        Ok(match (bytes.try_into(), self.is_big_endian) {
            (Ok(word), false) => u64::from_le_bytes(word),
            (Ok(word), true) => u64::from_be_bytes(word),
            (Err(_), false) => bytes.iter().rev().fold(0, append),
            (Err(_), true) => bytes.iter().fold(0, append),
        })
    }
}
