//! The event attribute: `struct perf_event_attr`, at any of its sizes.

mod bits;

pub use bits::{AttrFlags, BranchSampleType, ReadFormat, SampleType};

use crate::Endian;
use crate::cursor::Cursor;
use crate::numbered::numbered;

numbered! {
    /// The source of an event. Values without a name are those of dynamic PMUs.
    EventType {
        HARDWARE = 0,
        SOFTWARE = 1,
        TRACEPOINT = 2,
        HW_CACHE = 3,
        RAW = 4,
        BREAKPOINT = 5,
        SYNTHESIZED = 0x8000_0000,
    }
}

/// How an event was set up. Fields that the writer's version lacked are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "perf_event_open(2) describes each field")]
pub struct Attr {
    pub kind: EventType,
    /// The size as recorded, where 0 stands for the first version's 64 bytes.
    pub size: u32,
    pub config: u64,
    /// The period, or with [`AttrFlags::FREQ`] the frequency.
    pub sample_period: u64,
    pub sample_type: SampleType,
    pub read_format: ReadFormat,
    pub flags: AttrFlags,
    pub precise_ip: u8,
    /// A number of events, or with [`AttrFlags::WATERMARK`] of bytes.
    pub wakeup: u32,
    pub bp_type: u32,
    /// For a breakpoint, its address.
    pub config1: u64,
    /// For a breakpoint, its length.
    pub config2: u64,
    pub branch_sample_type: BranchSampleType,
    pub sample_regs_user: u64,
    pub sample_stack_user: u32,
    pub clockid: i32,
    pub sample_regs_intr: u64,
    pub aux_watermark: u32,
    pub sample_max_stack: u16,
    pub aux_sample_size: u32,
    pub aux_action: u32,
    pub sig_data: u64,
    pub config3: u64,
    pub config4: u64,
    /// The bytes after `config4`, as recorded but without trailing zeros.
    pub extension: Vec<u8>,
}

impl Attr {
    /// Whether this is the software event that BPF programs write through.
    #[inline]
    pub fn is_bpf_output(&self) -> bool {
        const BPF_OUTPUT: u64 = 10;
        self.kind == EventType::SOFTWARE && self.config == BPF_OUTPUT
    }

    /// The size of the first version.
    pub(crate) const MIN_SIZE: usize = 64;
    /// The size up to the last field that has a name here.
    pub(crate) const KNOWN_SIZE: usize = 144;
    pub(crate) const PRECISE_SHIFT: u32 = 15;

    /// An event with a period of 1. Its samples have `fields`, and also the address, thread, time,
    /// period and event id. Its other records have trailers.
    pub fn new(kind: EventType, config: u64, fields: SampleType) -> Self {
        use SampleType as S;
        Self {
            kind,
            config,
            sample_period: 1,
            sample_type: fields | S::IDENTIFIER | S::IP | S::TID | S::TIME | S::PERIOD,
            flags: AttrFlags::SAMPLE_ID_ALL,
            ..Self::default()
        }
    }

    /// As [`new`](Self::new), for the software clock that every kernel has.
    pub fn cpu_clock(fields: SampleType) -> Self {
        Self::new(EventType::SOFTWARE, 0, fields)
    }

    /// The number of bytes that the attribute at the start of `bytes` says it takes.
    pub(crate) fn stated_size(bytes: &[u8], endian: Endian) -> Option<usize> {
        match endian.u32_at(bytes, 4)? as usize {
            0 => Some(Self::MIN_SIZE),
            size => Some(size).filter(|size| *size >= Self::MIN_SIZE),
        }
    }

    /// Decodes an attribute from a slot that may be shorter or longer than the size it states.
    pub(crate) fn parse(slot: &[u8], endian: Endian) -> Option<Self> {
        let bytes = &slot[..Self::stated_size(slot, endian)?.min(slot.len())];
        let (known, extension) = bytes.split_at(bytes.len().min(Self::KNOWN_SIZE));
        let mut padded = [0; Self::KNOWN_SIZE];
        padded[..known.len()].copy_from_slice(known);
        let used = extension
            .iter()
            .rposition(|byte| *byte != 0)
            .map_or(0, |last| last + 1);

        let mut fields = Cursor::new(&padded, endian);
        let (kind, size) = (EventType(fields.u32()?), fields.u32()?);
        let (config, sample_period) = (fields.u64()?, fields.u64()?);
        let sample_type = SampleType::from_bits_retain(fields.u64()?);
        let read_format = ReadFormat::from_bits_retain(fields.u64()?);
        let (flags, precise_ip) = split_flags(fields.u64()?, endian);
        Some(Self {
            kind,
            size,
            config,
            sample_period,
            sample_type,
            read_format,
            flags,
            precise_ip,
            wakeup: fields.u32()?,
            bp_type: fields.u32()?,
            config1: fields.u64()?,
            config2: fields.u64()?,
            branch_sample_type: BranchSampleType::from_bits_retain(fields.u64()?),
            sample_regs_user: fields.u64()?,
            sample_stack_user: fields.u32()?,
            clockid: fields.i32()?,
            sample_regs_intr: fields.u64()?,
            aux_watermark: fields.u32()?,
            sample_max_stack: fields.u16()?,
            aux_sample_size: fields.bytes(2).and(fields.u32())?,
            aux_action: match endian {
                Endian::Little => fields.u32()?,
                Endian::Big => fields.u32()?.reverse_bits(),
            },
            sig_data: fields.u64()?,
            config3: fields.u64()?,
            config4: fields.u64()?,
            extension: extension[..used].to_vec(),
        })
    }

    /// Whether this is the software event that counts nothing and only carries side-band records.
    pub fn is_dummy(&self) -> bool {
        const PERF_COUNT_SW_DUMMY: u64 = 9;
        self.kind == EventType::SOFTWARE && self.config == PERF_COUNT_SW_DUMMY
    }

    /// Whether this is `cpu-clock` or `task-clock`, whose periods are nanoseconds.
    pub fn is_clock(&self) -> bool {
        self.kind == EventType::SOFTWARE && self.config <= 1
    }
}

/// A big-endian compiler fills bit fields from the top, and keeps the order of bits within each.
fn split_flags(word: u64, endian: Endian) -> (AttrFlags, u8) {
    let (bits, precise) = match endian {
        Endian::Little => (word, word >> Attr::PRECISE_SHIFT),
        Endian::Big => (word.reverse_bits(), word >> (62 - Attr::PRECISE_SHIFT)),
    };
    let flags = AttrFlags::from_bits_retain(bits & !(3 << Attr::PRECISE_SHIFT));
    (flags, precise as u8 & 3)
}
