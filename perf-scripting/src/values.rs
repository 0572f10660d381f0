//! A sample's fields as perf holds them, where one that was not recorded has a value too.

use perf_format::sample::NO_DATA_SOURCE;
use perf_format::sample::Weight;
use perf_format::{Attr, Endian, EventType, Metadata, SampleType};
use perf_session::{Dialect, Item, Sample, TraceFlags};

const ABSENT: u64 = u64::MAX;
/// [`NO_DATA_SOURCE`] as it was before levels had numbers.
const NO_SOURCE_6_1: u64 = 0x0508_0021;

pub struct Values {
    pub time: u64,
    pub cpu: u32,
    pub addr: u64,
    pub id: u64,
    pub stream_id: u64,
    pub weight: Weight,
    pub transaction: u64,
    pub data_src: u64,
    pub phys_addr: u64,
    pub flags: TraceFlags,
    pub instructions: u64,
    pub cycles: u64,
}

impl Values {
    pub fn of(sample: &Sample<'_>, metadata: &Metadata, dialect: Dialect) -> Self {
        let (fields, traced) = (&sample.fields, sample.traced);
        let made_id = traced.and(metadata.events()[sample.event].ids.first().copied());
        // A group's reading yields a sample for each member, and that has the member's id.
        let counters = fields.counters().into_iter().flat_map(|all| all.iter());
        let member_id = (counters.filter_map(|counter| counter.id))
            .find(|id| metadata.event_with_id(*id) == Some(sample.event));
        let (instructions, cycles) = traced.and_then(|it| it.ipc).unwrap_or_default();
        Self {
            time: time(sample),
            cpu: sample.cpu.unwrap_or(u32::MAX),
            addr: (fields.addr().or(traced.map(|it| it.target))).unwrap_or(0),
            id: member_id.or(fields.id()).or(made_id).unwrap_or(ABSENT),
            stream_id: fields.stream_id().or(made_id).unwrap_or(ABSENT),
            weight: fields.weight().unwrap_or_default(),
            transaction: fields.transaction().unwrap_or(0),
            data_src: fields.data_src().unwrap_or(match dialect {
                _ if traced.is_some() => 0,
                Dialect::V6_1 => NO_SOURCE_6_1,
                _ => NO_DATA_SOURCE,
            }),
            phys_addr: fields.phys_addr().unwrap_or(0),
            flags: traced.map_or(TraceFlags::empty(), |it| it.flags),
            instructions,
            cycles,
        }
    }
}

#[inline]
pub fn time(sample: &Sample<'_>) -> u64 {
    (sample.time.or(sample.traced.map(|_| 0))).unwrap_or(ABSENT)
}

/// The kernel's number for the mode of an item's record.
pub fn cpu_mode(item: &Item<'_>) -> u8 {
    const MASK: u8 = 7;
    item.record().misc() as u8 & MASK
}

/// Whether the `addr` of an event's samples is one that can have a symbol: a branch's target, or
/// the address of a page fault.
pub fn names_addr(attr: &Attr) -> bool {
    const BRANCH_INSTRUCTIONS: u32 = 4;
    const PAGE_FAULTS: [u64; 3] = [2, 5, 6];
    attr.sample_type.contains(SampleType::ADDR)
        && match attr.kind {
            EventType::HARDWARE => {
                attr.config as u32 == BRANCH_INSTRUCTIONS && attr.sample_period == 1
            }
            EventType::SOFTWARE => PAGE_FAULTS.contains(&attr.config),
            _ => false,
        }
}

/// A `struct perf_event_attr` of this machine, at least as long as that release knows it.
pub fn attr_bytes(attr: &Attr, dialect: Dialect) -> Vec<u8> {
    let known = match dialect {
        Dialect::V6_1 => 128,
        Dialect::V6_12 => 136,
        _ => 144,
    };
    let mut bytes = attr.to_bytes(Endian::NATIVE);
    bytes.resize(bytes.len().max(known), 0);
    let size = attr.size.min(bytes.len() as u32);
    bytes[4..8].copy_from_slice(&size.to_ne_bytes());
    bytes
}
