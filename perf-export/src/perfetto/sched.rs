//! Context switches and wake-ups, as the ftrace events that Perfetto's scheduling views read.

use std::sync::Arc;

use foldhash::HashMap;

use super::encoder::Note;
use super::schema::{PACKET, ftrace, packet};
use super::tracks::{Trace, Who};
use crate::protobuf::Message;
use crate::text::text;

/// The state of a thread that has exited.
pub(super) const DEAD: u8 = b'X';
/// That of an ordinary thread. Context-switch records have none.
const USUAL_PRIORITY: i32 = 120;
const IDLE: Party<'static> = Party {
    comm: b"swapper",
    tid: 0,
    priority: USUAL_PRIORITY,
};

/// A thread, as the scheduler's events describe it.
#[derive(Clone, Copy)]
pub(super) struct Party<'a> {
    pub comm: &'a [u8],
    pub tid: i32,
    pub priority: i32,
}

impl<'a> Party<'a> {
    fn of(note: &'a Note) -> Self {
        Self {
            comm: &note.comm,
            tid: note.who.tid.cast_signed(),
            priority: USUAL_PRIORITY,
        }
    }

    fn write(self, first_field: u32, out: &mut Vec<u8>) {
        out.bytes(first_field, &*text(self.comm))
            .int(first_field + 1, self.tid)
            .int(first_field + 2, self.priority);
    }
}

/// When and where the scheduler acted.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    pub time: u64,
    pub cpu: u32,
}

impl Occasion {
    /// Appends a packet. `state` is the letter of the thread that leaves.
    pub fn switch(self, prev: Party<'_>, state: u8, next: Party<'_>, out: &mut Vec<u8>) {
        self.write(prev.tid, ftrace::SCHED_SWITCH, out, |out| {
            prev.write(ftrace::PREV, out);
            next.write(
                ftrace::NEXT,
                out.uint(ftrace::PREV_STATE, state_bits(state)),
            );
        });
    }

    /// Appends a packet.
    #[cfg_attr(not(feature = "tracepoint"), expect(dead_code))]
    pub fn wakeup(self, waker: i32, woken: Party<'_>, out: &mut Vec<u8>) {
        (self).write(waker, ftrace::SCHED_WAKING, out, |out| {
            woken.write(ftrace::WOKEN, out)
        });
    }

    fn write(self, tid: i32, kind: u32, out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
        out.nested(PACKET, |out| {
            out.nested(packet::FTRACE_EVENTS, |out| {
                (out.uint(ftrace::CPU, self.cpu)).nested(ftrace::EVENT, |out| {
                    out.uint(ftrace::TIMESTAMP, self.time)
                        .int(ftrace::PID, tid.max(0))
                        .nested(kind, fill);
                });
            });
        });
    }
}

/// A trace that does not name its kernel is taken to have the bits of Linux 4.4.
fn state_bits(letter: u8) -> u16 {
    const NO_LOAD: u16 = 0x400;
    match letter {
        b'R' => 0,
        b'D' => 0x2,
        b'I' => 0x2 | NO_LOAD,
        b'T' => 0x4,
        b't' => 0x8,
        b'X' | b'x' => 0x10,
        b'Z' => 0x20,
        b'P' => 0x200,
        _ => 0x1,
    }
}

/// Follows context-switch records, each of which tells of one thread.
///
/// Whatever runs between two of them is shown as idle. Without CPU numbers there is no place in the
/// scheduling views, so each thread gets slices instead.
#[derive(Default)]
pub(super) struct Switches {
    running: HashMap<Who, Option<u32>>,
    tracks: HashMap<Who, u64>,
}

impl Switches {
    pub fn enter(&mut self, note: &Note, time: u64, trace: &mut Trace) {
        // The record of its leaving may have been lost.
        self.leave(note, time, b'R', trace);
        let thread = trace.thread(note.who, &note.comm);
        self.running.insert(note.who, note.cpu);
        if let Some(cpu) = note.cpu {
            return Occasion { time, cpu }.switch(IDLE, b'R', Party::of(note), &mut trace.bytes);
        }
        let track = self.tracks.entry(note.who);
        let track = *track.or_insert_with(|| trace.child(thread, "Scheduling"));
        trace.begin(track, time, &Arc::from("Running"));
    }

    pub fn leave(&mut self, note: &Note, time: u64, state: u8, trace: &mut Trace) {
        match (self.running.remove(&note.who), self.tracks.get(&note.who)) {
            (Some(Some(cpu)), _) => {
                Occasion { time, cpu }.switch(Party::of(note), state, IDLE, &mut trace.bytes);
            }
            (Some(None), Some(track)) => trace.end(*track, time),
            _ => {}
        }
    }
}
