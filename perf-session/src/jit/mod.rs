//! When the functions of jitdump files arrive in their processes.

mod clock;
mod reuse;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use perf_format::record::{Mmap, TimeConv, misc};
use perf_format::{Body, Metadata, Record};
use perf_symbols::JitDump;

use self::clock::Conversion;
pub use self::clock::JitClock;
use self::reuse::overlaps;

/// Whether this is the mapping by which a process makes its jitdump file known.
pub fn announces_jit_dump(mmap: &Mmap<'_>) -> bool {
    JitDump::is_named(mmap.path) && mmap.prot & Mmap::PROT_EXEC != 0
}

/// Whether a JIT compiler may keep its code in a mapping with this path, and map it again to
/// change its protection.
pub fn may_hold_jit_code(path: &[u8]) -> bool {
    perf_format::record::Mmap::is_anonymous_path(path)
        || path.starts_with(b"[anon")
        || path.starts_with(b"/memfd:")
}

/// A function's arrival at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JitArrival {
    /// The time on the recording's clock.
    pub time: u64,
    /// The run-time address of its first byte.
    pub address: u64,
    /// Its index among the functions of its dump.
    pub function: u32,
}

#[derive(Debug)]
struct Timeline<T> {
    owner: T,
    /// The next is the last.
    arrivals: Vec<JitArrival>,
}

/// The arrivals that are yet to come, from any number of dumps, each with an owner of type `T`.
///
/// A [`Session`](crate::Session) has one. It is public for programs that rewrite recordings.
#[derive(Debug)]
pub struct JitAgenda<T> {
    timelines: Vec<Timeline<T>>,
    /// The time of each timeline's next arrival, and its index.
    next: BinaryHeap<Reverse<(u64, usize)>>,
    /// The paths of each process's dumps, and their timelines.
    by_process: HashMap<i32, Vec<(Vec<u8>, usize)>>,
    counter: Option<TimeConv>,
}

impl<T> Default for JitAgenda<T> {
    fn default() -> Self {
        Self {
            timelines: Vec::new(),
            next: BinaryHeap::new(),
            by_process: HashMap::default(),
            counter: None,
        }
    }
}

impl<T> JitAgenda<T> {
    /// Is to be shown each record that is no sample, in order. It notes how the CPU's counter
    /// relates to times, and drops what was to come for a process that runs a new program or whose
    /// id is used again.
    pub fn observe(&mut self, record: &Record<'_>, body: &Body<'_>) {
        match body {
            Body::TimeConv(counter) => self.counter = Some(*counter),
            Body::Fork(fork) if fork.thread.pid != fork.parent.pid => self.end(fork.thread.pid),
            Body::Comm(comm) if record.misc() & misc::COMM_EXEC != 0 => self.end(comm.thread.pid),
            _ => {}
        }
    }

    /// Whether a dump has been added for the program that this process now runs.
    pub fn follows(&self, pid: i32) -> bool {
        self.by_process.contains_key(&pid)
    }

    /// Whether the one that this mapping announces has.
    pub fn contains(&self, mmap: &Mmap<'_>) -> bool {
        let mut dumps = self.by_process.get(&mmap.thread.pid).into_iter().flatten();
        dumps.any(|(path, _)| path == mmap.path)
    }

    /// Adds the dump that `mmap` announced at the time `opened`, before which nothing of it arrives.
    pub fn add(
        &mut self,
        mmap: &Mmap<'_>,
        opened: u64,
        dump: &JitDump,
        metadata: &Metadata,
        owner: T,
    ) -> JitClock {
        let conversion = Conversion::new(dump, opened, metadata, self.counter);
        let timed = dump.placements().iter().map(|placement| JitArrival {
            time: conversion.apply(placement.time).max(opened),
            address: placement.address,
            function: placement.function,
        });
        let mut arrivals = Vec::new();
        if conversion.fit == JitClock::Assumed {
            // The first code at an address needs no clock, so it need not suffer from a bad one.
            let fresh = timed
                .clone()
                .zip(overlaps(dump))
                .filter(|(_, hit)| !hit.earlier);
            arrivals.extend(fresh.map(|(arrival, _)| JitArrival {
                time: opened,
                ..arrival
            }));
        }
        arrivals.extend(timed);
        arrivals.reverse();

        let index = self.timelines.len();
        self.next
            .extend(arrivals.last().map(|first| Reverse((first.time, index))));
        self.timelines.push(Timeline { owner, arrivals });
        let dumps = self.by_process.entry(mmap.thread.pid).or_default();
        dumps.push((mmap.path.into(), index));
        conversion.fit
    }

    fn end(&mut self, pid: i32) {
        for (_, index) in self.by_process.remove(&pid).unwrap_or_default() {
            self.timelines[index].arrivals = Vec::new();
        }
    }

    /// Whether nothing is to come.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.next.is_empty()
    }

    /// Takes the earliest arrival, unless that is after `time`.
    #[inline]
    pub fn take_due(&mut self, time: u64) -> Option<(&T, JitArrival)> {
        loop {
            let &Reverse((_, index)) = self.next.peek().filter(|next| next.0.0 <= time)?;
            self.next.pop();
            let arrivals = &mut self.timelines[index].arrivals;
            if let Some(arrival) = arrivals.pop() {
                self.next
                    .extend(arrivals.last().map(|next| Reverse((next.time, index))));
                return Some((&self.timelines[index].owner, arrival));
            }
        }
    }
}
