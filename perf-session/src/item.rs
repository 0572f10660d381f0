//! What a worker is given: one record or sample, in its circumstances.

use perf_format::{CpuMode, Event, Metadata, Record, Words};

use crate::pipeline::NO_THREAD;
use crate::{Task, Traced};

/// A sample, or another record if the session's settings ask for those.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub(crate) record: Record<'a>,
    pub(crate) metadata: &'a Metadata,
    pub(crate) task: &'a Task,
    pub(crate) serial: u64,
    pub(crate) sample: Option<&'a Sample<'a>>,
}

impl<'a> Item<'a> {
    /// The record. One that has the values of a group's counters yields a sample for each.
    ///
    /// It may be made up: by the recorder, or by the reader from what a vendor stored in parts.
    #[inline]
    pub fn record(&self) -> &Record<'a> {
        &self.record
    }

    /// The events and features as they were known at this point.
    #[inline]
    pub fn metadata(&self) -> &'a Metadata {
        self.metadata
    }

    /// The thread that the record is about: as the record left it, or just before its exit.
    #[inline]
    pub fn task(&self) -> &'a Task {
        self.task
    }

    /// How many items came before this one.
    #[inline]
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The sample, if this is one.
    #[inline]
    pub fn sample(&self) -> Option<&'a Sample<'a>> {
        self.sample
    }
}

/// A sample as commands see it, after group reads are split and deferred call chains joined.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// The index of its event.
    pub event: usize,
    /// The address of the instruction, or 0.
    pub ip: u64,
    /// Whose address that is.
    pub mode: CpuMode,
    /// The process, or -1.
    pub pid: i32,
    /// The thread, or -1.
    pub tid: i32,
    /// The time in nanoseconds.
    pub time: Option<u64>,
    /// The CPU.
    pub cpu: Option<u32>,
    /// How many events it stands for.
    pub period: u64,
    /// The call chain, innermost first, with its markers: see [`Resolver::stack`](crate::Resolver::stack).
    pub chain: Option<Words<'a>>,
    /// The calls that its branch records have lost, if those are stitched.
    pub(crate) older_calls: &'a [u64],
    /// What a trace tells of it, if it is made from one.
    pub traced: Option<&'a Traced>,
    /// Every field as it was recorded.
    pub fields: perf_format::Sample<'a>,
}

impl<'a> Sample<'a> {
    // Returned through memory, a sample would cost more to move than to decode.
    #[inline(always)]
    pub(crate) fn new(index: usize, event: &Event, fields: perf_format::Sample<'a>) -> Self {
        let thread = fields.thread().unwrap_or(NO_THREAD);
        Self {
            event: index,
            ip: fields.ip().unwrap_or(0),
            mode: fields.cpu_mode(),
            pid: thread.pid,
            tid: thread.tid,
            time: fields.time(),
            cpu: fields.cpu(),
            period: fields.period().unwrap_or(event.attr.sample_period),
            chain: fields.callchain(),
            older_calls: &[],
            traced: None,
            fields,
        }
    }
}
