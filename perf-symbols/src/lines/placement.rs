//! From the addresses of symbols to those that the linker gave.

use std::ops::RangeInclusive;

use crate::Binary;
use crate::binary::Segment;
use crate::elf::{Elf, MODULE_BASE};

/// How the addresses of symbols become those of the debug information.
pub(super) enum Placement {
    /// They are offsets in a file with these segments.
    Mapped(Vec<Segment>),
    /// They are greater by this much.
    Moved(u64),
    Module,
}

impl Placement {
    pub fn mapped(binary: &Binary) -> Self {
        // The files that `perf inject --jit` writes have sections but no segments.
        let sections = binary.debug.files.iter().flat_map(Elf::code_sections);
        let sections = sections.map(|(addresses, offset)| Segment {
            address: addresses.start,
            offset,
            file_size: addresses.end - addresses.start,
            memory_size: 0,
            align: 1,
        });
        Self::Mapped(match &binary.segments[..] {
            [] => sections.collect(),
            segments => segments.into(),
        })
    }

    pub fn linked(&self, address: u64) -> Option<u64> {
        match self {
            Self::Mapped(segments) => segments.iter().find_map(|own| own.address_of(address)),
            Self::Moved(shift) => Some(address.wrapping_sub(*shift)),
            Self::Module => address.checked_add(MODULE_BASE),
        }
    }

    /// The part of `around` that is moved as `address` is.
    pub fn within_segment(&self, address: u64, around: RangeInclusive<u64>) -> RangeInclusive<u64> {
        let Self::Mapped(segments) = self else {
            return around;
        };
        let ends = |own: &Segment| [own.offset, own.offset.saturating_add(own.file_size)];
        let (mut first, mut last) = around.into_inner();
        for end in segments.iter().flat_map(ends) {
            match end <= address {
                true => first = first.max(end),
                false => last = last.min(end - 1),
            }
        }
        first..=last
    }
}
