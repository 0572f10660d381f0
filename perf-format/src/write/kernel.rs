//! Encoding the records that the kernel defines.

use super::encoder::Header;
use super::output::Output;
use super::sample::{self, SampleValues};
use crate::record::{FileIdentity, Mmap, Task, ThreadId, Throttle, misc};
use crate::{Body, RecordKind as K};

/// The room that records have for a build id.
pub(super) const BUILD_ID_SIZE: usize = 20;

impl Output {
    pub fn thread(&mut self, thread: ThreadId) -> &mut Self {
        self.i32(thread.pid).i32(thread.tid)
    }
}

/// Appends the contents of a kernel record, or gives `None` for any other.
pub(super) fn put(out: &mut Output, body: &Body<'_>, flags: u16) -> Option<Header<'static>> {
    let (kind, _) = match body {
        Body::Mmap(mapping) => return Some(mmap(out, mapping, flags)),
        Body::Sample(view) => {
            sample::put(out, view.attr(), &SampleValues::from(view));
            (K::SAMPLE, out)
        }
        Body::Lost(lost) => (K::LOST, out.u64(lost.id).u64(lost.count)),
        Body::Comm(comm) => (K::COMM, out.thread(comm.thread).padded_text(comm.name)),
        Body::Exit(exit) => (K::EXIT, task(out, exit)),
        Body::Fork(fork) => (K::FORK, task(out, fork)),
        Body::Throttle(start) => (K::THROTTLE, throttle(out, start)),
        Body::Unthrottle(end) => (K::UNTHROTTLE, throttle(out, end)),
        Body::Read(read) => {
            let mut values = SampleValues::default();
            values.set_counters(&read.counters);
            sample::put_counters(out.thread(read.thread), read.counters.format(), &values);
            (K::READ, out)
        }
        Body::Aux(aux) => (K::AUX, out.words([aux.offset, aux.size, aux.flags])),
        Body::ItraceStart(thread) => (K::ITRACE_START, out.thread(*thread)),
        Body::LostSamples(count) => (K::LOST_SAMPLES, out.u64(*count)),
        Body::Switch(None) => (K::SWITCH, out),
        Body::Switch(Some(other)) => (K::SWITCH_CPU_WIDE, out.thread(*other)),
        Body::Namespaces(spaces) => {
            out.thread(spaces.thread).count64(spaces.links.len());
            let links = spaces.links.iter().flat_map(|link| [link.0, link.1]);
            (K::NAMESPACES, out.words(links))
        }
        Body::Ksymbol(symbol) => {
            out.u64(symbol.address).u32(symbol.len);
            out.u16(symbol.kind).u16(symbol.flags);
            (K::KSYMBOL, out.padded_text(symbol.name))
        }
        Body::BpfEvent(event) => {
            out.u16(event.kind).u16(event.flags);
            (K::BPF_EVENT, out.u32(event.id).raw(&event.tag))
        }
        Body::Cgroup(cgroup) => (K::CGROUP, out.u64(cgroup.id).padded_text(cgroup.path)),
        Body::TextPoke(poke) => {
            out.u64(poke.address);
            out.count16(poke.old.len()).count16(poke.new.len());
            (K::TEXT_POKE, out.raw(poke.old).raw(poke.new).align())
        }
        Body::AuxOutputHwId(id) => (K::AUX_OUTPUT_HW_ID, out.u64(*id)),
        Body::DeferredCallchain(chain) => {
            out.u64(chain.cookie).count64(chain.addresses.len());
            (K::CALLCHAIN_DEFERRED, out.words(chain.addresses.iter()))
        }
        _ => return None,
    };
    Some(Header::new(kind, flags))
}

fn mmap(out: &mut Output, mmap: &Mmap<'_>, flags: u16) -> Header<'static> {
    let mut header = Header::new(K::MMAP2, flags & !(misc::MMAP_BUILD_ID | misc::MMAP_DATA));
    if mmap.prot & Mmap::PROT_EXEC == 0 {
        header.misc |= misc::MMAP_DATA;
    }
    out.thread(mmap.thread);
    out.words([mmap.start, mmap.len, mmap.file_offset]);
    match mmap.identity {
        FileIdentity::None => header.kind = K::MMAP,
        FileIdentity::Inode(inode) => {
            out.u32(inode.major).u32(inode.minor);
            out.words([inode.number, inode.generation]);
        }
        FileIdentity::BuildId(id) => {
            header.misc |= misc::MMAP_BUILD_ID;
            out.field(&[id.len() as u8], 4).field(id, BUILD_ID_SIZE);
        }
    }
    if header.kind == K::MMAP2 {
        out.u32(mmap.prot).u32(mmap.flags);
    }
    out.padded_text(mmap.path);
    header
}

fn task<'o>(out: &'o mut Output, task: &Task) -> &'o mut Output {
    out.i32(task.thread.pid).i32(task.parent.pid);
    out.i32(task.thread.tid).i32(task.parent.tid).u64(task.time)
}

fn throttle<'o>(out: &'o mut Output, throttle: &Throttle) -> &'o mut Output {
    out.words([throttle.time, throttle.id, throttle.stream_id])
}
