//! The packets of a trace, and the tracks of its threads.

use std::sync::Arc;

use foldhash::HashMap;

use super::schema::{IID, NAME, PACKET, event, interned, packet, track};
use crate::protobuf::Message;
use crate::text::text;

/// The sequence of everything but samples.
pub(super) const TRACK_SEQUENCE: u64 = 1;
/// The names of tracepoints are interned below this.
const FIRST_SLICE_NAME: u64 = 1 << 24;

/// A thread. Perfetto has no id for an unknown one, which becomes the idle task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Who {
    pub pid: u32,
    pub tid: u32,
}

impl Who {
    pub fn new(pid: i32, tid: i32) -> Self {
        let tid = u32::try_from(tid).unwrap_or(0);
        Self {
            pid: u32::try_from(pid).ok().filter(|_| tid > 0).unwrap_or(tid),
            tid,
        }
    }
}

pub(super) struct Trace {
    /// The packets that have not been written yet.
    pub bytes: Vec<u8>,
    /// The track of each thread, and the name that it was last given.
    threads: HashMap<Who, (u64, Vec<u8>)>,
    processes: HashMap<u32, u64>,
    tracks: u64,
    slice_names: HashMap<Arc<str>, u64>,
}

impl Trace {
    /// `intern` appends to the first packet's interned data.
    pub fn new(intern: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut trace = Self {
            bytes: Vec::new(),
            threads: HashMap::default(),
            processes: HashMap::default(),
            tracks: 0,
            slice_names: HashMap::default(),
        };
        trace.packet(TRACK_SEQUENCE, |out| {
            out.uint(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED)
                .nested(packet::INTERNED_DATA, intern);
        });
        trace
    }

    #[inline]
    pub fn packet(&mut self, sequence: u64, fill: impl FnOnce(&mut Vec<u8>)) {
        (self.bytes).nested(PACKET, |out| fill(out.uint(packet::SEQUENCE_ID, sequence)));
    }

    /// The track of a thread, which is described if it or its name is new.
    #[inline]
    pub fn thread(&mut self, who: Who, name: &[u8]) -> u64 {
        match self.threads.get(&who) {
            Some((track, known)) if known == name => *track,
            known => self.describe_thread(known.map(|(track, _)| *track), who, name),
        }
    }

    #[cold]
    fn describe_thread(&mut self, known: Option<u64>, who: Who, name: &[u8]) -> u64 {
        let process = self.processes.get(&who.pid).copied();
        if process.is_none() || who.pid == who.tid {
            let track = self.describe(process, |out| {
                out.nested(track::PROCESS, |out| {
                    out.uint(track::PID, who.pid)
                        .bytes(track::PROCESS_NAME, &*text(name));
                });
            });
            self.processes.insert(who.pid, track);
        }
        let track = self.describe(known, |out| {
            out.nested(track::THREAD, |out| {
                out.uint(track::PID, who.pid)
                    .uint(track::TID, who.tid)
                    .bytes(track::THREAD_NAME, &*text(name));
            });
        });
        self.threads.insert(who, (track, name.into()));
        track
    }

    /// A new track under that of a thread.
    pub fn child(&mut self, parent: u64, name: &str) -> u64 {
        self.describe(None, |out| {
            (out.uint(track::PARENT_UUID, parent)).bytes(track::NAME, name);
        })
    }

    fn describe(&mut self, known: Option<u64>, fill: impl FnOnce(&mut Vec<u8>)) -> u64 {
        self.tracks += u64::from(known.is_none());
        let track = known.unwrap_or(self.tracks);
        self.packet(TRACK_SEQUENCE, |out| {
            (out).nested(packet::TRACK_DESCRIPTOR, |out| {
                fill(out.uint(track::UUID, track))
            });
        });
        track
    }

    pub fn instant(&mut self, track: u64, time: u64, name: u64, arguments: &[u8]) {
        self.event(track, time, event::INSTANT, |out| {
            out.uint(event::NAME_IID, name).extend_from_slice(arguments);
        });
    }

    pub fn begin(&mut self, track: u64, time: u64, name: &Arc<str>) {
        let id = self.slice_names.get(name).copied().unwrap_or_else(|| {
            let id = FIRST_SLICE_NAME + self.slice_names.len() as u64;
            self.slice_names.insert(Arc::clone(name), id);
            self.packet(TRACK_SEQUENCE, |out| {
                out.nested(packet::INTERNED_DATA, |out| {
                    intern(interned::EVENT_NAMES, id, name.as_bytes(), out);
                });
            });
            id
        });
        self.event(track, time, event::SLICE_BEGIN, |out| {
            out.uint(event::NAME_IID, id);
        });
    }

    pub fn end(&mut self, track: u64, time: u64) {
        self.event(track, time, event::SLICE_END, |_| {});
    }

    #[inline]
    fn event(&mut self, track: u64, time: u64, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) {
        self.packet(TRACK_SEQUENCE, |out| {
            (out.uint(packet::TIMESTAMP, time)).nested(packet::TRACK_EVENT, |out| {
                fill(out.uint(event::TYPE, kind).uint(event::TRACK_UUID, track));
            });
        });
    }
}

/// Appends a name to one of the tables of interned data.
pub(super) fn intern(table: u32, id: u64, name: &[u8], out: &mut Vec<u8>) {
    out.nested(table, |out| _ = out.uint(IID, id).bytes(NAME, name));
}
