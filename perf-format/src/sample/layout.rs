//! Where an event's samples keep each field, worked out once per event.

use super::{BranchStack, Counters, Registers, Sample};
use crate::cursor::Cursor;
use crate::record::{HEADER_SIZE, ThreadId};
use crate::{Attr, Record, SampleType};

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

/// The offset of each field in a record, by the number of its bit; 0 for one that is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Offsets([u16; SLOTS]);

impl Offsets {
    #[inline]
    pub fn get(&self, field: SampleType) -> Option<usize> {
        let offset = self.0[field.bits().trailing_zeros() as usize];
        (offset != 0).then_some(offset.into())
    }

    #[inline]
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
}

impl Layout {
    pub fn new(mut present: SampleType) -> Self {
        // The two forms of weight share a slot.
        if present.contains(SampleType::WEIGHT_STRUCT) {
            present |= SampleType::WEIGHT;
        }
        let (fixed, floating) = FIELD_ORDER.split_at(FIXED_FIELDS);
        let mut layout = Self {
            fixed: Offsets::default(),
            fixed_end: HEADER_SIZE as u16,
            floating: floating
                .iter()
                .copied()
                .filter(|field| present.contains(*field))
                .collect(),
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

    /// The thread of a sample if it has one, or `None` if its fields overrun it.
    #[inline(always)]
    pub fn check(&self, record: &Record<'_>, attr: &Attr) -> Option<Option<ThreadId>> {
        let (fixed, rest) = record.bytes().split_at_checked(self.fixed_end.into())?;
        let mut fields = Cursor::new(rest, record.endian());
        for &field in &self.floating {
            pass(field, &mut fields, attr)?;
        }
        let thread = self
            .fixed
            .get(SampleType::TID)
            .and_then(|offset| fixed.get(offset..));
        Some(thread.and_then(|bytes| ThreadId::parse(&mut Cursor::new(bytes, record.endian()))))
    }

    /// Locates the fields of a sample, or gives `None` if they overrun it.
    #[inline(always)]
    pub fn locate<'a>(&self, record: &Record<'a>, attr: &'a Attr) -> Option<Sample<'a>> {
        let bytes = record.bytes();
        let mut fields = Cursor::new(bytes.get(self.fixed_end.into()..)?, record.endian());
        let mut offsets = self.fixed;
        // Most events have one such field at most. Copying offsets that were just set one by one
        // would stall the CPU.
        if let [first, rest @ ..] = &self.floating[..] {
            pass(*first, &mut fields, attr)?;
            for &field in rest {
                offsets.set(field, (bytes.len() - fields.rest().len()).try_into().ok()?);
                pass(field, &mut fields, attr)?;
            }
        }
        Some(Sample {
            bytes,
            attr,
            offsets,
            mode: record.cpu_mode(),
            endian: record.endian(),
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
