//! Where an event's samples keep each field, worked out once per event.

use super::{BranchStack, Counters, Registers, Sample};
use crate::cursor::Cursor;
use crate::record::HEADER_SIZE;
use crate::{Attr, Endian, Record, SampleType};

/// A field of OpenHarmony's own kernel: the process that each address of the chain is in.
pub(crate) const SERVER_PIDS: SampleType = SampleType::from_bits_retain(1 << 31);

/// The bits that have an offset. WEIGHT_STRUCT, the next, shares that of WEIGHT.
const SLOTS: usize = 24;

/// The order in which the kernel writes the fields, which is not that of their bits.
pub(crate) const FIELD_ORDER: [SampleType; 25] = [
    SampleType::IDENTIFIER,
    SampleType::IP,
    SampleType::TID,
    SampleType::TIME,
    SampleType::ADDR,
    SampleType::ID,
    SampleType::STREAM_ID,
    SampleType::CPU,
    SampleType::PERIOD,
    SampleType::READ,
    SampleType::CALLCHAIN,
    SampleType::RAW,
    SampleType::BRANCH_STACK,
    SampleType::REGS_USER,
    SERVER_PIDS,
    SampleType::STACK_USER,
    SampleType::WEIGHT,
    SampleType::DATA_SRC,
    SampleType::TRANSACTION,
    SampleType::REGS_INTR,
    SampleType::PHYS_ADDR,
    SampleType::CGROUP,
    SampleType::DATA_PAGE_SIZE,
    SampleType::CODE_PAGE_SIZE,
    SampleType::AUX,
];

/// How many fields come before the first whose size varies.
const FIXED_FIELDS: usize = 9;
/// Those fields, as a set.
const FIXED_SET: SampleType = {
    let (mut set, mut index) = (SampleType::empty(), 0);
    while index < FIXED_FIELDS {
        set = set.union(FIELD_ORDER[index]);
        index += 1;
    }
    set
};

/// The offset of each field in a record, by the number of its bit; 0 for one that has no set place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Offsets([u16; SLOTS]);

impl Offsets {
    #[inline]
    fn get(&self, field: SampleType) -> Option<usize> {
        let offset = self.0[field.bits().trailing_zeros() as usize];
        (offset != 0).then_some(offset.into())
    }

    fn set(&mut self, field: SampleType, offset: u16) {
        if let Some(slot) = self.0.get_mut(field.bits().trailing_zeros() as usize) {
            *slot = offset;
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    fixed: Offsets,
    fixed_end: u16,
    /// The fields whose size depends on the sample, and those after them.
    floating: Vec<SampleType>,
    /// The same as a set.
    floating_set: SampleType,
}

impl Layout {
    pub fn new(mut present: SampleType) -> Self {
        // The two forms of weight share a slot.
        if present.contains(SampleType::WEIGHT_STRUCT) {
            present |= SampleType::WEIGHT;
        }
        let (fixed, floating) = FIELD_ORDER.split_at(FIXED_FIELDS);
        let floating = floating.iter().copied();
        let floating: Vec<_> = floating.filter(|field| present.contains(*field)).collect();
        let mut layout = Self {
            fixed: Offsets::default(),
            fixed_end: HEADER_SIZE as u16,
            floating_set: floating.iter().copied().collect(),
            floating,
        };
        for &field in fixed.iter().filter(|field| present.contains(**field)) {
            layout.fixed.set(field, layout.fixed_end);
            layout.fixed_end += 8;
        }
        if let Some(&first) = layout.floating.first() {
            layout.fixed.set(first, layout.fixed_end);
        }
        layout
    }

    /// The offset of a field that has the same place in every sample.
    #[inline]
    pub fn offset_of(&self, field: SampleType) -> Option<usize> {
        self.fixed.get(field)
    }

    /// The offset of any field in a sample. Most have a set place, so keeping the offsets of the
    /// others in each sample would cost more than finding them when they are asked for.
    #[inline(always)]
    pub(super) fn find(&self, field: SampleType, sample: &Sample<'_>) -> Option<usize> {
        match self.fixed.get(field) {
            // The first test is settled at compile time, which spares fixed fields the second.
            None if !FIXED_SET.contains(field) && self.floating_set.contains(field) => {
                self.walk_to(field, sample.bytes, sample.endian, sample.attr)
            }
            offset => offset,
        }
    }

    #[inline(never)]
    fn walk_to(
        &self,
        goal: SampleType,
        bytes: &[u8],
        endian: Endian,
        attr: &Attr,
    ) -> Option<usize> {
        let mut fields = Cursor::new(bytes.get(self.fixed_end.into()..)?, endian);
        for &field in self.floating.iter().take_while(|field| **field != goal) {
            pass(field, &mut fields, attr)?;
        }
        Some(bytes.len() - fields.rest().len())
    }

    /// A view of a sample, or `None` if its fields overrun it.
    #[inline(always)]
    pub fn locate<'a>(&'a self, record: &Record<'a>, attr: &'a Attr) -> Option<Sample<'a>> {
        let (bytes, endian) = (record.bytes(), record.endian());
        let mut fields = Cursor::new(bytes.get(self.fixed_end.into()..)?, endian);
        // The two usual layouts are spared the loop.
        if self.floating_set == SampleType::RAW {
            pass(SampleType::RAW, &mut fields, attr)?;
        } else if self.floating_set == SampleType::CALLCHAIN {
            pass(SampleType::CALLCHAIN, &mut fields, attr)?;
        } else {
            for &field in &self.floating {
                pass(field, &mut fields, attr)?;
            }
        }
        Some(Sample {
            bytes,
            attr,
            layout: self,
            mode: record.cpu_mode(),
            endian,
        })
    }
}

/// Passes over a field. Call chains and payloads are common enough to be done in line.
#[inline(always)]
fn pass(field: SampleType, fields: &mut Cursor<'_>, attr: &Attr) -> Option<()> {
    match field {
        SampleType::CALLCHAIN => fields.counted_words().map(drop),
        SampleType::RAW => fields.sized_bytes().map(drop),
        _ => {
            // A copy, so that the caller's cursor can stay in registers.
            let mut rest = *fields;
            skip(field, &mut rest, attr).map(|()| *fields = rest)
        }
    }
}

#[inline(never)]
fn skip(field: SampleType, fields: &mut Cursor<'_>, attr: &Attr) -> Option<()> {
    match field {
        SERVER_PIDS => fields.counted_words().map(drop),
        SampleType::READ => Counters::parse(fields, attr.read_format).map(drop),
        SampleType::BRANCH_STACK => BranchStack::parse(fields, attr.branch_sample_type).map(drop),
        SampleType::REGS_USER => Registers::parse(fields, attr.sample_regs_user).map(drop),
        SampleType::REGS_INTR => Registers::parse(fields, attr.sample_regs_intr).map(drop),
        SampleType::STACK_USER => super::user_stack(fields).map(drop),
        SampleType::AUX => super::aux(fields).map(drop),
        _ => fields.u64().map(drop),
    }
}
