//! Branch stacks.

use crate::cursor::Cursor;
use crate::{BranchSampleType, Endian, Words};

/// The last branches that a CPU took before a sample, newest first.
#[derive(Clone, Copy, Debug, Default)]
pub struct BranchStack<'a> {
    hardware_index: Option<u64>,
    entries: &'a [[u8; ENTRY_SIZE]],
    counters: Option<Words<'a>>,
    endian: Endian,
}

const ENTRY_SIZE: usize = 24;

/// One branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// The address of the branch instruction.
    pub from: u64,
    /// Its target.
    pub to: u64,
    /// What the CPU knew about it.
    pub flags: BranchFlags,
}

impl Branch {
    /// A branch between two addresses.
    pub fn new(from: u64, to: u64, flags: BranchFlags) -> Self {
        Self { from, to, flags }
    }
}

impl<'a> BranchStack<'a> {
    #[inline]
    pub(super) fn parse(fields: &mut Cursor<'a>, kind: BranchSampleType) -> Option<Self> {
        let count = fields.u64()?;
        let mut stack = Self {
            endian: fields.endian(),
            ..Self::default()
        };
        if kind.contains(BranchSampleType::HW_INDEX) {
            stack.hardware_index = Some(fields.u64()?);
        }
        stack.entries = fields.items(count, ENTRY_SIZE)?.as_chunks().0;
        if kind.contains(BranchSampleType::COUNTERS) {
            stack.counters = Some(fields.words(count)?);
        }
        Some(stack)
    }

    /// The number of branches.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The branches, newest first.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Branch> + ExactSizeIterator + use<'a> {
        let endian = self.endian;
        self.entries.iter().map(move |entry| {
            let word = |index: usize| endian.u64(entry.as_chunks().0[index]);
            Branch {
                from: word(0),
                to: word(1),
                flags: BranchFlags::from_recorded(word(2), endian),
            }
        })
    }

    /// Which of the CPU's registers held the newest branch.
    pub fn hardware_index(&self) -> Option<u64> {
        self.hardware_index
    }

    /// For each branch, the packed counts of the group's events since the one before.
    pub fn counters(&self) -> Option<Words<'a>> {
        self.counters
    }
}

/// What a CPU knew about a branch: the bit fields of `struct perf_branch_entry`, as a
/// little-endian machine lays them out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BranchFlags(pub u64);

macro_rules! bit_fields {
    ($($(#[$doc:meta])* $name:ident: $shift:literal, $width:literal => $convert:expr, $kind:ty;)*) => {
        const FIELDS: &'static [(u32, u32)] = &[$(($shift, $width)),*];
        $(
            $(#[$doc])*
            #[inline]
            pub fn $name(self) -> $kind {
                $convert(self.0 >> $shift & ((1 << $width) - 1))
            }
        )*
    };
}

impl BranchFlags {
    bit_fields! {
        /// Whether the target was mispredicted.
        mispredicted: 0, 1 => |bit| bit != 0, bool;
        /// Whether it was predicted. Neither is set if the CPU does not tell.
        predicted: 1, 1 => |bit| bit != 0, bool;
        /// Whether the branch was inside a transaction.
        in_transaction: 2, 1 => |bit| bit != 0, bool;
        /// Whether it aborted one.
        abort: 3, 1 => |bit| bit != 0, bool;
        /// The cycles since the branch before, or 0.
        cycles: 4, 16 => |bits| bits as u16, u16;
        /// A `PERF_BR_*` value.
        kind: 20, 4 => |bits| bits as u8, u8;
        /// A `PERF_BR_SPEC_*` value.
        speculation: 24, 2 => |bits| bits as u8, u8;
        /// A `PERF_BR_NEW_*` value, valid where the kind is 15.
        extended_kind: 26, 4 => |bits| bits as u8, u8;
        /// A `PERF_BR_PRIV_*` value.
        privilege: 30, 3 => |bits| bits as u8, u8;
        /// Whether the branch was not taken, which only synthesized stacks tell.
        not_taken: 33, 1 => |bit| bit != 0, bool;
        /// The bits that have no meaning yet.
        reserved: 34, 30 => |bits| bits as u32, u32;
    }

    #[inline]
    fn from_recorded(word: u64, endian: Endian) -> Self {
        if endian == Endian::Little {
            return Self(word);
        }
        // A big-endian compiler allots the same fields from the top of the word.
        let moved = |&(shift, width): &(u32, u32)| (word << shift) >> (64 - width) << shift;
        Self(Self::FIELDS.iter().map(moved).sum())
    }

    pub(crate) fn to_recorded(self, endian: Endian) -> u64 {
        if endian == Endian::Little {
            return self.0;
        }
        let moved = |&(shift, width): &(u32, u32)| (self.0 >> shift) << (64 - width) >> shift;
        Self::FIELDS.iter().map(moved).sum()
    }
}
