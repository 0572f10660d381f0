//! Records: their common header, and the contents of each type.

mod cpu_set;
mod kernel;
mod kind;
mod tool;

pub use cpu_set::CpuSet;
pub use kernel::{
    Aux, BpfEvent, Cgroup, Comm, DeferredCallchain, FileIdentity, Inode, Ksymbol, Lost, Mmap,
    Namespaces, Read, Task, TextPoke, ThreadId, Throttle,
};
pub use kind::{CpuMode, RecordKind};
pub(crate) use tool::parse as tool_body;
pub use tool::{
    Auxtrace, AuxtraceError, AuxtraceInfo, BpfMetadata, EventUpdate, FileBuildId, IdEntry,
    Schedstat, Stat, StatRound, TimeConv,
};

use crate::cursor::Cursor;
use crate::{Endian, Error, Metadata, Sample, Words};

/// Bits of a record header's `misc` field. Most mean different things in different types.
pub mod misc {
    /// MMAP2: the recorder gave up listing this process's mappings.
    pub const PROC_MAP_TIMEOUT: u16 = 1 << 12;
    /// MMAP, MMAP2: the mapping is not executable.
    pub const MMAP_DATA: u16 = 1 << 13;
    /// COMM: the name changed because of an exec.
    pub const COMM_EXEC: u16 = 1 << 13;
    /// FORK: the recorder made the record up for a task that already ran.
    pub const FORK_SYNTHESIZED: u16 = 1 << 13;
    /// SWITCH: the task left the CPU.
    pub const SWITCH_OUT: u16 = 1 << 13;
    /// SAMPLE: the address is that of the very instruction that caused the event.
    pub const EXACT_IP: u16 = 1 << 14;
    /// SWITCH: the task was preempted.
    pub const SWITCH_PREEMPT: u16 = 1 << 14;
    /// MMAP2: the file is identified by build id.
    pub const MMAP_BUILD_ID: u16 = 1 << 14;
    /// BUILD_ID: the length of the id is given.
    pub const BUILD_ID_SIZE: u16 = 1 << 15;
    /// LOST_SAMPLES: a BPF filter dropped them on purpose.
    pub const LOST_SAMPLES_BPF: u16 = 1 << 15;
}

pub(crate) const HEADER_SIZE: usize = 8;

/// The size of perf's TRACING_DATA. A longer one is an early simpleperf's, with the data inside.
pub(crate) const TRACING_HEADER_SIZE: u16 = 16;

/// Where a record was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Position {
    /// An index into [`Reader::file_names`](crate::Reader::file_names).
    pub file: u32,
    /// The record's offset in that file, or that of the compressed record that completed it.
    pub offset: u64,
}

/// One record, undecoded and borrowed.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    bytes: &'a [u8],
    position: Position,
    kind: RecordKind,
    misc: u16,
    endian: Endian,
}

impl<'a> Record<'a> {
    /// Views `bytes`, which hold one whole record and nothing else.
    ///
    /// Gives `None` if they are shorter than a header.
    #[inline]
    pub fn new(bytes: &'a [u8], endian: Endian, position: Position) -> Option<Self> {
        let header: &[u8; HEADER_SIZE] = bytes.first_chunk()?;
        Some(Self {
            bytes,
            position,
            kind: RecordKind(endian.u32_at(header, 0)?),
            misc: endian.u16_at(header, 4)?,
            endian,
        })
    }

    /// A copy to lend on a rare path. Lending the record itself would keep it out of registers
    /// on the usual one.
    #[inline(always)]
    pub(crate) fn aside(&self) -> Self {
        *self
    }

    /// The record's type.
    #[inline]
    pub fn kind(&self) -> RecordKind {
        self.kind
    }

    /// The header's flags: see [`misc`].
    #[inline]
    pub fn misc(&self) -> u16 {
        self.misc
    }

    /// The CPU mode in the header.
    #[inline]
    pub fn cpu_mode(&self) -> CpuMode {
        CpuMode::from_misc(self.misc)
    }

    /// The size field of the header. Tracing data and AUX traces follow outside it.
    pub fn size(&self) -> u16 {
        self.endian.u16_at(self.bytes, 6).unwrap_or_default()
    }

    /// The header and everything up to the next record.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The byte order of [`bytes`](Self::bytes).
    #[inline]
    pub fn endian(&self) -> Endian {
        self.endian
    }

    /// Where the record was read from.
    #[inline]
    pub fn position(&self) -> Position {
        self.position
    }

    /// Decodes the record. `metadata` must be that of its recording.
    pub fn body(&self, metadata: &'a Metadata) -> Result<Body<'a>, Error> {
        if self.kind == RecordKind::SAMPLE {
            return metadata.event_for(self)?.sample(self).map(Body::Sample);
        }
        let body = if self.kind == RecordKind::READ {
            kernel::read(self, metadata.event_for(self)?.attr.read_format)
        } else if self.kind.is_kernel() {
            kernel::parse(self, &mut self.fields())
        } else {
            tool::parse(self)
        };
        body.ok_or_else(|| self.too_short())
    }

    #[inline]
    pub(crate) fn fields(&self) -> Cursor<'a> {
        Cursor::new(&self.bytes[HEADER_SIZE..], self.endian)
    }

    /// The bytes after the contents of a type whose size some kernels overstate.
    pub(crate) fn after_contents(&self) -> Option<&'a [u8]> {
        let mut fields = self.fields();
        kernel::parse(self, &mut fields).map(|_| fields.rest())
    }

    #[cold]
    pub(crate) fn error(&self, problem: &'static str) -> Error {
        Error::Record {
            kind: self.kind,
            offset: self.position.offset,
            problem,
        }
    }

    #[cold]
    pub(crate) fn too_short(&self) -> Error {
        self.error("its contents do not fit in its size")
    }
}

/// The decoded contents of a record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Body<'a> {
    /// MMAP or MMAP2: memory was mapped.
    Mmap(Mmap<'a>),
    /// Records were lost because a buffer was full.
    Lost(Lost),
    /// A thread got a name.
    Comm(Comm<'a>),
    /// A thread ended.
    Exit(Task),
    /// The kernel stopped an event for sampling too often.
    Throttle(Throttle),
    /// The kernel started it again.
    Unthrottle(Throttle),
    /// A thread began.
    Fork(Task),
    /// The counts of a thread.
    Read(Read<'a>),
    /// A sample.
    Sample(Sample<'a>),
    /// New data in an AUX buffer.
    Aux(Aux),
    /// Instruction tracing started for a thread.
    ItraceStart(ThreadId),
    /// This many samples were lost.
    LostSamples(u64),
    /// A context switch, with the other thread if it is SWITCH_CPU_WIDE.
    Switch(Option<ThreadId>),
    /// The namespaces of a thread.
    Namespaces(Namespaces),
    /// Kernel code came or went.
    Ksymbol(Ksymbol<'a>),
    /// A BPF program was loaded or unloaded.
    BpfEvent(BpfEvent),
    /// The path of a cgroup.
    Cgroup(Cgroup<'a>),
    /// The kernel changed its own code.
    TextPoke(TextPoke<'a>),
    /// The hardware's id for an event that writes to an AUX buffer.
    AuxOutputHwId(u64),
    /// The user part of earlier samples' call chains.
    DeferredCallchain(DeferredCallchain<'a>),
    /// An event, in a stream.
    Attr(Box<crate::Attr>, Words<'a>),
    /// A `config` value and the name for it, in old streams.
    EventType(u64, &'a [u8]),
    /// Tracepoint formats, in a stream.
    TracingData(&'a [u8]),
    /// The build id of a file.
    BuildId(FileBuildId<'a>),
    /// The recorder has emptied every buffer once more.
    FinishedRound,
    /// Which buffer, CPU and thread each id belongs to.
    IdIndex(Vec<IdEntry>),
    /// How to decode the AUX traces.
    AuxtraceInfo(AuxtraceInfo<'a>),
    /// A piece of an AUX trace.
    Auxtrace(Auxtrace<'a>),
    /// A decoder's complaint about a trace.
    AuxtraceError(AuxtraceError<'a>),
    /// The ids and names of the threads that were measured.
    ThreadMap(Vec<(i32, &'a [u8])>),
    /// The CPUs that were measured.
    CpuMap(CpuSet),
    /// Settings of `perf stat`, as keys and values.
    StatConfig(Vec<(u64, u64)>),
    /// One reading of `perf stat`.
    Stat(Stat),
    /// The end of an interval of `perf stat`, or of its run.
    StatRound(StatRound),
    /// A further property of the event that has this id.
    EventUpdate(u64, EventUpdate<'a>),
    /// How to turn time stamp counter values into times.
    TimeConv(TimeConv),
    /// A header feature, in a stream.
    Feature(crate::Feature, &'a [u8]),
    /// A piece of the zstd stream that holds other records.
    Compressed(&'a [u8]),
    /// The description of the tasks that already ran is complete.
    FinishedInit,
    /// Keys and values that describe a BPF program.
    BpfMetadata(BpfMetadata<'a>),
    /// Scheduler counters of a CPU, or of one of its domains.
    Schedstat(Schedstat),
    /// A record of simpleperf or hiperf.
    Vendor(crate::vendor::VendorRecord<'a>),
    /// A type that this crate does not know.
    Unknown,
}
