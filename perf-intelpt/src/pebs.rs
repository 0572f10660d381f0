//! PEBS records that the CPU wrote into the trace.

use std::collections::BTreeMap;

use crate::packet::ItemSize;

/// A group of values in a PEBS record. The discriminant is its type in a BBP packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Group {
    /// RFLAGS, RIP, then the general registers in the order of their encodings.
    Registers = 1,
    /// The address of the instruction, the counters that overflowed, and the time stamp counter.
    Basic = 4,
    /// The data address, its source, the latency, and the state of a transaction.
    Memory = 5,
    /// The newest branches, as source, target and flags for each.
    Branches0 = 8,
    /// The next ones.
    Branches1 = 9,
    /// The oldest ones.
    Branches2 = 10,
    /// The halves of the XMM registers.
    Vectors = 16,
}

/// The values of one PEBS record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pebs {
    /// By type of block and id: at most 32 of each.
    values: BTreeMap<(u8, u8), u64>,
    open: u8,
    is_32_bit: bool,
}

impl Pebs {
    /// The value with this id in a group.
    pub fn get(&self, group: Group, id: u8) -> Option<u64> {
        self.values.get(&(group as u8, id)).copied()
    }

    /// Whether the registers are those of 32-bit code.
    pub fn is_32_bit(&self) -> bool {
        self.is_32_bit
    }

    pub(crate) fn begin(&mut self, kind: u8, size: ItemSize) {
        self.open = kind;
        if kind == Group::Registers as u8 {
            self.is_32_bit = size == ItemSize::Four;
        }
    }

    pub(crate) fn add(&mut self, id: u8, value: u64) {
        self.values.insert((self.open, id), value);
    }
}
