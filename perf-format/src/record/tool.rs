//! The contents of the records that perf itself writes.

use super::{
    Body, CpuMode, CpuSet, HEADER_SIZE, Record, RecordKind, TRACING_HEADER_SIZE, ThreadId, misc,
};
use crate::cursor::{Cursor, until_nul};
use crate::trace::TraceKind;
use crate::{Attr, Feature, Words};

/// The build id of a file that has samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileBuildId<'a> {
    /// The process that runs the guest which has the file, or -1 for the host.
    pub machine_pid: i32,
    /// Whether the file is kernel or user code.
    pub mode: CpuMode,
    /// The id. Old writers padded shorter ones to 20 bytes with zeros.
    pub id: &'a [u8],
    /// The path, or a name such as `[kernel.kallsyms]`.
    pub path: &'a [u8],
}

impl<'a> FileBuildId<'a> {
    /// Where the path starts in the record.
    pub(crate) const PATH_OFFSET: usize = 36;

    /// The id of a file of the host.
    pub fn new(mode: CpuMode, id: &'a [u8], path: &'a [u8]) -> Self {
        Self {
            machine_pid: -1,
            mode,
            id,
            path,
        }
    }

    /// Decodes the part after the machine's pid, which the oldest files do not have.
    pub(crate) fn parse(machine_pid: i32, flags: u16, mut fields: Cursor<'a>) -> Option<Self> {
        let (id, [length, ..]) = (fields.bytes(20)?, fields.array::<4>()?);
        let stated = flags & misc::BUILD_ID_SIZE != 0;
        Some(Self {
            machine_pid,
            mode: CpuMode::from_misc(flags),
            id: id.get(..length.into()).filter(|_| stated).unwrap_or(id),
            path: until_nul(fields.rest()),
        })
    }
}

/// What an event id was opened on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IdEntry {
    /// The id that records carry.
    pub id: u64,
    /// The number of the ring buffer.
    pub index: u64,
    /// The CPU, or -1 for any.
    pub cpu: i64,
    /// The thread, or -1 for any.
    pub tid: i64,
    /// The host process that runs the guest, and the guest's CPU. A process of 0 means the host.
    pub guest: Option<(u64, i64)>,
}

/// What a decoder needs to know about the AUX traces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuxtraceInfo<'a> {
    /// The hardware that made them.
    pub kind: TraceKind,
    /// Parameters, whose meaning depends on the kind.
    pub words: Words<'a>,
}

/// A piece of an AUX trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Auxtrace<'a> {
    /// The piece's offset in its buffer's stream.
    pub offset: u64,
    /// A value that tells pieces apart; for Intel PT, a time stamp counter.
    pub reference: u64,
    /// The number of the ring buffer.
    pub index: u32,
    /// The thread, or -1 for a buffer per CPU.
    pub tid: i32,
    /// The CPU, or -1 for a buffer per thread.
    pub cpu: i32,
    /// The trace.
    pub data: &'a [u8],
}

/// A decoder's complaint about a trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuxtraceError<'a> {
    /// 1 for an instruction trace.
    pub kind: u32,
    /// The decoder's number for the error.
    pub code: u32,
    /// The CPU, or -1.
    pub cpu: i32,
    /// The thread that ran.
    pub thread: ThreadId,
    /// The address that the decoder had reached.
    pub ip: u64,
    /// The time, which the first version of the record lacks.
    pub time: Option<u64>,
    /// What went wrong.
    pub message: &'a [u8],
    /// The host process that runs the guest, and the guest's CPU.
    pub guest: Option<(i32, i32)>,
}

/// One reading of `perf stat`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stat {
    /// An id of the event.
    pub id: u64,
    /// An index into the event's CPUs.
    pub cpu: u32,
    /// An index into the thread map.
    pub thread: u32,
    /// The count.
    pub value: u64,
    /// For how many nanoseconds the event was enabled.
    pub enabled: u64,
    /// For how many of those it was counting.
    pub running: u64,
}

/// The end of a set of readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StatRound {
    /// Whether the run ended, not just an interval.
    pub last: bool,
    /// Nanoseconds since the run began.
    pub time: u64,
}

/// A property of an event that its attribute has no room for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum EventUpdate<'a> {
    /// The unit of scaled counts.
    Unit(&'a [u8]),
    /// The factor that turns counts into that unit.
    Scale(f64),
    /// The name.
    Name(&'a [u8]),
    /// The CPUs that the event was opened on.
    Cpus(CpuSet),
    /// A property that this crate does not know, by number.
    Unknown(u64),
}

/// The fields of `struct perf_event_mmap_page` that turn counter values into times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "perf_event_open(2) describes the fields")]
pub struct TimeConv {
    pub shift: u64,
    pub mult: u64,
    pub zero: u64,
    /// This and the later fields are zero in a short record.
    pub cycles: u64,
    pub mask: u64,
    pub has_zero: bool,
    pub short_counter: bool,
}

/// Keys and values that describe a BPF program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BpfMetadata<'a> {
    /// The program's name.
    pub program: &'a [u8],
    /// The keys and values.
    pub entries: Vec<(&'a [u8], &'a [u8])>,
}

/// A line of `/proc/schedstat`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schedstat {
    /// When it was read.
    pub time: u64,
    /// The CPU.
    pub cpu: u32,
    /// The version of the file, which fixes the order of the counters.
    pub version: u16,
    /// The scheduling domain, or `None` for the CPU's own line.
    pub domain: Option<u16>,
    /// The line's numbers.
    pub counters: Vec<u64>,
}

pub(crate) fn parse<'a>(record: &Record<'a>) -> Option<Body<'a>> {
    if record.kind().vendor_name().is_some() {
        return crate::vendor::parse(record);
    }
    let (inside, outside) = record.bytes().split_at_checked(record.size().into())?;
    let mut cursor = Cursor::new(
        inside.get(HEADER_SIZE..).unwrap_or_default(),
        record.endian(),
    );
    let fields = &mut cursor;
    Some(match record.kind() {
        RecordKind::ATTR => {
            let slot = fields.bytes(Attr::stated_size(fields.rest(), fields.endian())?)?;
            let attr = Attr::parse(slot, fields.endian())?;
            Body::Attr(Box::new(attr), remaining_words(fields))
        }
        RecordKind::EVENT_TYPE => Body::EventType(fields.u64()?, until_nul(fields.rest())),
        RecordKind::TRACING_DATA if record.size() > TRACING_HEADER_SIZE => {
            Body::TracingData(fields.sized_bytes()?)
        }
        RecordKind::TRACING_DATA => Body::TracingData(outside),
        RecordKind::BUILD_ID => {
            Body::BuildId(FileBuildId::parse(fields.i32()?, record.misc(), *fields)?)
        }
        RecordKind::FINISHED_ROUND => Body::FinishedRound,
        RecordKind::ID_INDEX => Body::IdIndex(id_index(fields)?),
        RecordKind::AUXTRACE_INFO => Body::AuxtraceInfo(AuxtraceInfo {
            kind: TraceKind(fields.u32()?),
            words: fields.bytes(4).map(|_| remaining_words(fields))?,
        }),
        RecordKind::AUXTRACE => Body::Auxtrace(Auxtrace {
            offset: fields.bytes(8).and(fields.u64())?,
            reference: fields.u64()?,
            index: fields.u32()?,
            tid: fields.i32()?,
            cpu: fields.i32()?,
            data: outside,
        }),
        RecordKind::AUXTRACE_ERROR => Body::AuxtraceError(auxtrace_error(fields)?),
        RecordKind::THREAD_MAP => {
            let count = fields.u64()?;
            let thread = |mut entry: Cursor<'a>| Some((entry.u64()? as i32, entry.text_in(16)?));
            Body::ThreadMap(fields.list(count, 24, thread)?)
        }
        RecordKind::CPU_MAP => Body::CpuMap(CpuSet::parse(fields)?),
        RecordKind::STAT_CONFIG => {
            let count = fields.u64()?;
            Body::StatConfig(fields.list(count, 16, |mut term| term.u64().zip(term.u64()))?)
        }
        RecordKind::STAT => Body::Stat(Stat {
            id: fields.u64()?,
            cpu: fields.u32()?,
            thread: fields.u32()?,
            value: fields.u64()?,
            enabled: fields.u64()?,
            running: fields.u64()?,
        }),
        RecordKind::STAT_ROUND => Body::StatRound(StatRound {
            last: fields.u64()? == 1,
            time: fields.u64()?,
        }),
        RecordKind::EVENT_UPDATE => event_update(fields)?,
        RecordKind::TIME_CONV => Body::TimeConv(time_conv(fields)?),
        RecordKind::FEATURE => {
            Body::Feature(Feature(fields.u64()?.try_into().ok()?), fields.rest())
        }
        RecordKind::COMPRESSED => Body::Compressed(fields.rest()),
        RecordKind::COMPRESSED2 => {
            let size = fields.u64()?;
            Body::Compressed(fields.items(size, 1)?)
        }
        RecordKind::FINISHED_INIT => Body::FinishedInit,
        RecordKind::BPF_METADATA => {
            let (program, count) = (fields.text_in(512)?, fields.u64()?);
            let entry = |mut entry: Cursor<'a>| entry.text_in(64).zip(entry.text_in(256));
            let entries = fields.list(count, 64 + 256, entry)?;
            Body::BpfMetadata(BpfMetadata { program, entries })
        }
        RecordKind::SCHEDSTAT_CPU => Body::Schedstat(schedstat(fields, false)?),
        RecordKind::SCHEDSTAT_DOMAIN => Body::Schedstat(schedstat(fields, true)?),
        _ => Body::Unknown,
    })
}

fn remaining_words<'a>(fields: &Cursor<'a>) -> Words<'a> {
    Words::new(fields.rest(), fields.endian())
}

fn id_index(fields: &mut Cursor<'_>) -> Option<Vec<IdEntry>> {
    let count = fields.u64()?;
    let mut entries = fields.list(count, 32, |mut entry| {
        Some(IdEntry {
            id: entry.u64()?,
            index: entry.u64()?,
            cpu: entry.u64()?.cast_signed(),
            tid: entry.u64()?.cast_signed(),
            guest: None,
        })
    })?;
    let guests = fields.list(count, 16, |mut entry| {
        Some((entry.u64()?, entry.u64()?.cast_signed()))
    });
    for (entry, guest) in entries.iter_mut().zip(guests.unwrap_or_default()) {
        entry.guest = Some(guest);
    }
    Some(entries)
}

fn auxtrace_error<'a>(fields: &mut Cursor<'a>) -> Option<AuxtraceError<'a>> {
    const MESSAGE_SIZE: usize = 64;
    let (kind, code, cpu) = (fields.u32()?, fields.u32()?, fields.i32()?);
    let (thread, revision, ip) = (ThreadId::parse(fields)?, fields.u32()?, fields.u64()?);
    Some(AuxtraceError {
        kind,
        code,
        cpu,
        thread,
        ip,
        time: if revision >= 1 {
            Some(fields.u64()?)
        } else {
            None
        },
        message: fields.text_in(MESSAGE_SIZE.min(fields.rest().len()))?,
        guest: fields.i32().zip(fields.i32()).filter(|_| revision >= 2),
    })
}

fn event_update<'a>(fields: &mut Cursor<'a>) -> Option<Body<'a>> {
    let (kind, id) = (fields.u64()?, fields.u64()?);
    let update = match kind {
        0 => EventUpdate::Unit(until_nul(fields.rest())),
        1 => EventUpdate::Scale(f64::from_bits(fields.u64()?)),
        2 => EventUpdate::Name(until_nul(fields.rest())),
        3 => EventUpdate::Cpus(CpuSet::parse(fields)?),
        _ => EventUpdate::Unknown(kind),
    };
    Some(Body::EventUpdate(id, update))
}

fn time_conv(fields: &mut Cursor<'_>) -> Option<TimeConv> {
    Some(TimeConv {
        shift: fields.u64()?,
        mult: fields.u64()?,
        zero: fields.u64()?,
        cycles: fields.u64().unwrap_or(0),
        mask: fields.u64().unwrap_or(0),
        has_zero: fields.u8().is_some_and(|flag| flag != 0),
        short_counter: fields.u8().is_some_and(|flag| flag != 0),
    })
}

fn schedstat(fields: &mut Cursor<'_>, of_domain: bool) -> Option<Schedstat> {
    let (time, cpu, version, domain) = (fields.u64()?, fields.u32()?, fields.u16()?, fields.u16()?);
    let (narrow, wide) = match (of_domain, version) {
        (false, _) => (6, 3),
        (true, ..=16) => (3 * 8 + 12, 0),
        (true, 17..) => (3 * 11 + 12, 0),
    };
    let mut counters = fields.list(narrow, 4, |mut counter| counter.u32().map(u64::from))?;
    counters.extend(fields.words(wide)?.iter());
    Some(Schedstat {
        time,
        cpu,
        version,
        domain: of_domain.then_some(domain),
        counters,
    })
}
