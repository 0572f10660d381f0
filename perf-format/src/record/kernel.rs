//! The contents of the records that the kernel defines, samples apart.
#![allow(missing_docs, reason = "perf_event_open(2) describes the fields")]

use std::ops::Range;

use super::{Body, Record, RecordKind, misc};
use crate::cursor::Cursor;
use crate::sample::Counters;
use crate::{ReadFormat, Words};

/// A thread and its process. Either is -1 where it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(clippy::exhaustive_structs, reason = "a thread has these two ids")]
pub struct ThreadId {
    pub pid: i32,
    pub tid: i32,
}

impl ThreadId {
    #[inline]
    pub(crate) fn parse(fields: &mut Cursor<'_>) -> Option<Self> {
        Some(Self {
            pid: fields.i32()?,
            tid: fields.i32()?,
        })
    }
}

/// A mapping of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mmap<'a> {
    pub thread: ThreadId,
    pub start: u64,
    pub len: u64,
    /// For the kernel's own mapping, the address of the symbol that its path ends with.
    pub file_offset: u64,
    pub identity: FileIdentity<'a>,
    /// `PROT_*` bits. An MMAP record tells only whether `PROT_EXEC` was set.
    pub prot: u32,
    /// `MAP_*` bits.
    pub flags: u32,
    pub path: &'a [u8],
}

impl<'a> Mmap<'a> {
    pub const PROT_READ: u32 = 1;
    pub const PROT_WRITE: u32 = 2;
    pub const PROT_EXEC: u32 = 4;
    pub const MAP_SHARED: u32 = 1;
    pub const MAP_PRIVATE: u32 = 2;
    pub const MAP_HUGETLB: u32 = 0x40000;

    /// Whether a mapping's path stands for memory that no file backs.
    pub fn is_anonymous_path(path: &[u8]) -> bool {
        const PREFIXES: [&[u8]; 4] = [b"/dev/zero", b"/anon_hugepage", b"[stack", b"/SYSV"];
        path == b"//anon" || path == b"[heap]" || PREFIXES.iter().any(|it| path.starts_with(it))
    }

    /// Whether it has no file that could name its code.
    pub fn is_anonymous(&self) -> bool {
        Self::is_anonymous_path(self.path) || self.flags & Self::MAP_HUGETLB != 0
    }

    /// A private mapping of code, with no identity.
    pub fn new(thread: ThreadId, range: Range<u64>, file_offset: u64, path: &'a [u8]) -> Self {
        Self {
            thread,
            start: range.start,
            len: range.end.saturating_sub(range.start),
            file_offset,
            identity: FileIdentity::None,
            prot: Self::PROT_READ | Self::PROT_EXEC,
            flags: Self::MAP_PRIVATE,
            path,
        }
    }
}

/// What tells a mapped file from another with the same path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileIdentity<'a> {
    /// Nothing: the record is an MMAP.
    #[default]
    None,
    Inode(Inode),
    BuildId(&'a [u8]),
}

/// A file on a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Inode {
    pub major: u32,
    pub minor: u32,
    pub number: u64,
    pub generation: u64,
}

/// Records that did not fit in the buffer of the event with this id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lost {
    pub id: u64,
    pub count: u64,
}

/// A thread's new name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comm<'a> {
    pub thread: ThreadId,
    pub name: &'a [u8],
}

/// The beginning or end of a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    pub thread: ThreadId,
    pub parent: ThreadId,
    pub time: u64,
}

/// The beginning or end of throttling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Throttle {
    pub time: u64,
    pub id: u64,
    pub stream_id: u64,
}

/// The counts of a thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Read<'a> {
    pub thread: ThreadId,
    pub counters: Counters<'a>,
}

/// A newly filled part of an AUX buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Aux {
    pub offset: u64,
    pub size: u64,
    pub flags: u64,
}

impl Aux {
    pub const TRUNCATED: u64 = 1;
    pub const OVERWRITE: u64 = 2;
    pub const PARTIAL: u64 = 4;
    pub const COLLISION: u64 = 8;
}

/// The namespaces of a thread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Namespaces {
    pub thread: ThreadId,
    /// Device and inode of the net, uts, ipc, pid, user, mnt and cgroup namespaces.
    pub links: Vec<(u64, u64)>,
}

/// Code that the kernel added or removed at run time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ksymbol<'a> {
    pub address: u64,
    pub len: u32,
    /// 1 for a BPF program, 2 for out-of-line code.
    pub kind: u16,
    pub flags: u16,
    pub name: &'a [u8],
}

impl Ksymbol<'_> {
    pub const REMOVED: u16 = 1;
}

/// The loading (kind 1) or unloading (kind 2) of a BPF program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BpfEvent {
    pub kind: u16,
    pub flags: u16,
    pub id: u32,
    pub tag: [u8; 8],
}

/// The path of the cgroup that samples call by this id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cgroup<'a> {
    pub id: u64,
    pub path: &'a [u8],
}

/// A change to the kernel's code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextPoke<'a> {
    pub address: u64,
    pub old: &'a [u8],
    pub new: &'a [u8],
}

/// The addresses that replace `cookie` at the end of earlier call chains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeferredCallchain<'a> {
    pub cookie: u64,
    pub addresses: Words<'a>,
}

pub(super) fn read<'a>(record: &Record<'a>, format: ReadFormat) -> Option<Body<'a>> {
    let mut fields = record.fields();
    Some(Body::Read(Read {
        thread: ThreadId::parse(&mut fields)?,
        counters: Counters::parse(&mut fields, format)?,
    }))
}

pub(super) fn parse<'a>(record: &Record<'a>, fields: &mut Cursor<'a>) -> Option<Body<'a>> {
    Some(match record.kind() {
        RecordKind::MMAP | RecordKind::MMAP2 => Body::Mmap(mmap(record, fields)?),
        RecordKind::LOST => Body::Lost(Lost {
            id: fields.u64()?,
            count: fields.u64()?,
        }),
        RecordKind::COMM => Body::Comm(Comm {
            thread: ThreadId::parse(fields)?,
            name: fields.padded_text()?,
        }),
        RecordKind::EXIT => Body::Exit(task(fields)?),
        RecordKind::FORK => Body::Fork(task(fields)?),
        RecordKind::THROTTLE => Body::Throttle(throttle(fields)?),
        RecordKind::UNTHROTTLE => Body::Unthrottle(throttle(fields)?),
        RecordKind::AUX => Body::Aux(Aux {
            offset: fields.u64()?,
            size: fields.u64()?,
            flags: fields.u64()?,
        }),
        RecordKind::ITRACE_START => Body::ItraceStart(ThreadId::parse(fields)?),
        RecordKind::LOST_SAMPLES => Body::LostSamples(fields.u64()?),
        RecordKind::SWITCH => Body::Switch(None),
        RecordKind::SWITCH_CPU_WIDE => Body::Switch(Some(ThreadId::parse(fields)?)),
        RecordKind::NAMESPACES => {
            let (thread, count) = (ThreadId::parse(fields)?, fields.u64()?);
            let links = fields.list(count, 16, |mut link| link.u64().zip(link.u64()))?;
            Body::Namespaces(Namespaces { thread, links })
        }
        RecordKind::KSYMBOL => Body::Ksymbol(Ksymbol {
            address: fields.u64()?,
            len: fields.u32()?,
            kind: fields.u16()?,
            flags: fields.u16()?,
            name: fields.padded_text()?,
        }),
        RecordKind::BPF_EVENT => Body::BpfEvent(BpfEvent {
            kind: fields.u16()?,
            flags: fields.u16()?,
            id: fields.u32()?,
            tag: fields.array()?,
        }),
        RecordKind::CGROUP => Body::Cgroup(Cgroup {
            id: fields.u64()?,
            path: fields.padded_text()?,
        }),
        RecordKind::TEXT_POKE => Body::TextPoke(text_poke(fields)?),
        RecordKind::AUX_OUTPUT_HW_ID => Body::AuxOutputHwId(fields.u64()?),
        RecordKind::CALLCHAIN_DEFERRED => Body::DeferredCallchain(DeferredCallchain {
            cookie: fields.u64()?,
            addresses: fields.counted_words()?,
        }),
        _ => Body::Unknown,
    })
}

fn mmap<'a>(record: &Record<'a>, fields: &mut Cursor<'a>) -> Option<Mmap<'a>> {
    let mut mmap = Mmap {
        thread: ThreadId::parse(fields)?,
        start: fields.u64()?,
        len: fields.u64()?,
        file_offset: fields.u64()?,
        ..Mmap::default()
    };
    if record.kind() == RecordKind::MMAP2 {
        mmap.identity = identity(record.misc(), fields)?;
        (mmap.prot, mmap.flags) = (fields.u32()?, fields.u32()?);
    } else if record.misc() & misc::MMAP_DATA == 0 {
        mmap.prot = Mmap::PROT_EXEC;
    }
    mmap.path = fields.padded_text()?;
    Some(mmap)
}

fn identity<'a>(flags: u16, fields: &mut Cursor<'a>) -> Option<FileIdentity<'a>> {
    if flags & misc::MMAP_BUILD_ID != 0 {
        let [length, ..] = fields.array::<4>()?;
        let id = fields.bytes(20)?;
        return Some(FileIdentity::BuildId(&id[..id.len().min(length.into())]));
    }
    Some(FileIdentity::Inode(Inode {
        major: fields.u32()?,
        minor: fields.u32()?,
        number: fields.u64()?,
        generation: fields.u64()?,
    }))
}

fn task(fields: &mut Cursor<'_>) -> Option<Task> {
    let (pid, parent_pid) = (fields.i32()?, fields.i32()?);
    let (tid, parent_tid) = (fields.i32()?, fields.i32()?);
    Some(Task {
        thread: ThreadId { pid, tid },
        parent: ThreadId {
            pid: parent_pid,
            tid: parent_tid,
        },
        time: fields.u64()?,
    })
}

fn throttle(fields: &mut Cursor<'_>) -> Option<Throttle> {
    Some(Throttle {
        time: fields.u64()?,
        id: fields.u64()?,
        stream_id: fields.u64()?,
    })
}

fn text_poke<'a>(fields: &mut Cursor<'a>) -> Option<TextPoke<'a>> {
    let address = fields.u64()?;
    let (old, new) = (usize::from(fields.u16()?), usize::from(fields.u16()?));
    // The two lengths and the bytes are padded together.
    let bytes = fields.bytes((4 + old + new).next_multiple_of(8) - 4)?;
    Some(TextPoke {
        address,
        old: &bytes[..old],
        new: &bytes[old..old + new],
    })
}
