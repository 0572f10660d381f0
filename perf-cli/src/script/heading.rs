//! The start of every line: thread, CPU and time.

use std::io::Write;

use perf_format::RecordKind;
use perf_format::record::misc;

use super::fields::Fields;
use super::layout::Layout;
use super::{Plan, TimeBase};
use crate::compat::Release;
use crate::text::cells::Put;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The host process that runs a guest, and one of its virtual CPUs.
pub type Guest = (u64, i64);

/// The circumstances of a sample or record.
#[derive(Clone, Copy)]
pub struct Heading<'a> {
    pub comm: &'a [u8],
    pub pid: i32,
    pub tid: i32,
    pub cpu: Option<u32>,
    pub time: Option<u64>,
    pub kind: RecordKind,
    pub misc: u16,
    pub guest: Option<Guest>,
}

/// Prints headings. Relative times make it depend on the lines before.
pub struct Headings<'p> {
    plan: &'p Plan,
    origin: Option<u64>,
    /// The last number of seconds that had at most eight digits, its text and the length of that.
    seconds: (u64, [u8; 8], usize),
}

impl<'p> Headings<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self {
            plan,
            origin: None,
            seconds: (0, *b"    0   ", 5),
        }
    }

    #[inline]
    pub fn put(&mut self, heading: &Heading<'_>, layout: &Layout, out: &mut Vec<u8>) {
        self.put_thread(heading, layout, out);
        self.put_moment(heading, layout.fields, out);
    }

    /// The part that is the same for every sample of a thread and event.
    pub fn put_thread(&self, heading: &Heading<'_>, layout: &Layout, out: &mut Vec<u8>) {
        let (fields, comm) = (layout.fields, heading.comm);
        if let Some((machine, cpu)) = heading.guest {
            if fields.has(Fields::MACHINE_PID) {
                out.put(b"VM:").decimal(machine, 5).put(b" ");
            }
            if fields.has(Fields::VCPU) {
                let _ = write!(out, "VCPU:{cpu:03} ");
            }
        }
        if fields.has(Fields::COMM) {
            match (self.plan.narrow, layout.chains) {
                (true, _) => out.right(&comm[..comm.len().min(8)], 8),
                (false, true) => out.put(comm),
                (false, false) => out.right(comm, 16),
            }
            .put(b" ");
        }
        let width = if self.plan.rules.compat.release == Release::V6_1 {
            5
        } else {
            7
        };
        let mut tid = itoa::Buffer::new();
        match (fields.has(Fields::PID), fields.has(Fields::TID)) {
            (true, true) => out
                .decimal(heading.pid, width)
                .put(b"/")
                .left(tid.format(heading.tid).as_bytes(), width),
            (true, false) => out.decimal(heading.pid, width),
            (false, true) => out.decimal(heading.tid, width),
            (false, false) => return,
        }
        .put(b" ");
    }

    #[inline]
    pub fn put_moment(&mut self, heading: &Heading<'_>, fields: Fields, out: &mut Vec<u8>) {
        if fields.has(Fields::CPU) {
            match heading.cpu.map_or(-1, u32::cast_signed) {
                cpu if self.plan.narrow => _ = out.decimal(cpu, 3).put(b" "),
                cpu @ 0..1000 => _ = out.put(b"[").digits::<3>(cpu.cast_unsigned()).put(b"] "),
                cpu => _ = write!(out, "[{cpu:03}] "),
            }
        }
        if fields.has(Fields::MISC) {
            put_misc(heading, out);
        }
        let time = heading.time.unwrap_or(u64::MAX);
        if fields.has(Fields::TOD) {
            self.put_time_of_day(time, out);
        }
        if fields.has(Fields::TIME) {
            let time = self.relative(time);
            self.put_seconds(time / NANOS_PER_SECOND, out);
            self.put_fraction(time, out).put(b": ");
        }
    }

    /// A copy of a fixed size needs no call.
    #[inline]
    fn put_seconds(&mut self, seconds: u64, out: &mut Vec<u8>) {
        let (start, (last, text, length)) = (out.len(), &mut self.seconds);
        if *last == seconds {
            out.extend_from_slice(text);
            return out.truncate(start + *length);
        }
        let new = &out.decimal(seconds, 5)[start..];
        if let Some(room) = text.get_mut(..new.len()) {
            room.copy_from_slice(new);
            (*last, *length) = (seconds, new.len());
        }
    }

    /// Made-up records have a time of 0, which is no origin.
    #[inline]
    fn relative(&mut self, time: u64) -> u64 {
        let (origin, known) = (
            self.origin.unwrap_or(time),
            Some(time).filter(|time| *time != 0),
        );
        self.origin = match self.plan.time_base {
            TimeBase::Clock => return time,
            TimeBase::FirstLine => self.origin.or(known),
            TimeBase::PreviousLine => known,
        };
        time.wrapping_sub(origin)
    }

    #[inline]
    fn put_fraction<'o>(&self, time: u64, out: &'o mut Vec<u8>) -> &'o mut Vec<u8> {
        let nanos = (time % NANOS_PER_SECOND) as u32;
        if self.plan.nanoseconds {
            out.put(b".").digits::<9>(nanos)
        } else {
            out.put(b".").digits::<6>(nanos / 1000)
        }
    }

    fn put_time_of_day(&self, time: u64, out: &mut Vec<u8>) {
        let Some((clock, zone)) = &self.plan.wall_clock else {
            out.put(b"disabled ");
            return;
        };
        let nanos = clock
            .wall_clock
            .wrapping_add(time)
            .wrapping_sub(clock.sample_clock);
        let instant = jiff::Timestamp::from_nanosecond(nanos.into()).unwrap_or_default();
        let _ = write!(out, "{}", zone.to_datetime(instant).strftime("%F %T"));
        self.put_fraction(nanos, out).put(b" ");
    }
}

fn put_misc(heading: &Heading<'_>, out: &mut Vec<u8>) {
    use RecordKind as K;
    // perf tests the mode as if it were a set of bits, so the hypervisor is `KUH`.
    const MODES: [(u16, u8); 5] = [(1, b'K'), (2, b'U'), (3, b'H'), (4, b'G'), (5, b'g')];
    let particular: &[(u16, u8)] = match heading.kind {
        K::MMAP | K::MMAP2 => &[(misc::MMAP_DATA, b'M')],
        K::COMM => &[(misc::COMM_EXEC, b'E')],
        K::SWITCH | K::SWITCH_CPU_WIDE => &[
            (misc::SWITCH_OUT, b'S'),
            (misc::SWITCH_OUT | misc::SWITCH_PREEMPT, b'p'),
        ],
        _ => &[],
    };
    let set = MODES
        .iter()
        .chain(particular)
        .filter(|(bits, _)| heading.misc & bits == *bits);
    let letters: Vec<u8> = set.map(|(_, letter)| *letter).collect();
    out.left(&letters, 5).put(b" ");
}
