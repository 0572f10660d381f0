//! Samples that need more than their own fields: group reads, deferred call chains and
//! samples of time spent off the CPU.

use foldhash::HashMap;
use perf_format::record::{DeferredCallchain, Position, ThreadId};
use perf_format::sample::{Counters, context};
use perf_format::{AttrFlags, Endian, Event, Metadata, Record, Sample, SampleType, Words};

use super::batch::Amendment;

/// Whether any sample of this event may need amending.
#[inline]
pub(super) fn is_special(event: &Event) -> bool {
    let attr = &event.attr;
    attr.sample_type.contains(SampleType::READ)
        || attr.flags.contains(AttrFlags::DEFER_CALLCHAIN)
        || event.attr.is_bpf_output()
}

/// The true values of an `offcpu-time` sample, which a BPF program put in its payload.
pub(super) fn off_cpu(event: &Event, sample: &Sample<'_>, endian: Endian) -> Option<Amendment> {
    if !(event.attr.is_bpf_output() && event.is_off_cpu()) {
        return None;
    }
    let raw = sample.raw()?;
    let half = |at: usize| Some(endian.u32(*raw.get(at..)?.first_chunk()?).cast_signed());
    let words = Words::new(raw, endian);
    let size = usize::try_from(words.get(2)?).ok()?.checked_mul(8)?;
    let chain = raw.get(24..)?.get(..size)?;
    Some(Amendment {
        thread: Some(ThreadId {
            pid: half(0)?,
            tid: half(4)?,
        }),
        period: words.get(1),
        ip: Words::new(chain, endian).get(1),
        chain: Some(chain.to_vec()),
        ..Amendment::default()
    })
}

/// The last value of each counter.
#[derive(Default)]
pub(super) struct Readings {
    /// By id and, where each thread has a counter of its own under that id, by thread.
    last: HashMap<(u64, Option<i32>), u64>,
    pub unknown_ids: u64,
}

impl Readings {
    /// The event and rise of each counter that has risen.
    pub fn rises(
        &mut self,
        counters: Counters<'_>,
        thread: Option<i32>,
        metadata: &Metadata,
    ) -> Vec<(usize, u64)> {
        let rise = |counter: perf_format::sample::Counter| {
            let Some((id, event)) = counter
                .id
                .and_then(|id| Some((id, metadata.event_with_id(id)?)))
            else {
                self.unknown_ids += 1;
                return None;
            };
            let before = self.last.insert((id, thread), counter.value).unwrap_or(0);
            Some((event, counter.value.wrapping_sub(before))).filter(|(_, rise)| *rise != 0)
        };
        counters.iter().filter_map(rise).collect()
    }
}

/// A sample whose call chain ends in a cookie.
pub(super) struct Held {
    number: u64,
    bytes: Vec<u8>,
    position: Position,
    pub event: usize,
    cookie: u64,
    /// The chain without the cookie.
    start: Vec<u8>,
}

impl Held {
    pub fn record(&self, endian: Endian) -> Option<Record<'_>> {
        Record::new(&self.bytes, endian, self.position)
    }

    /// The whole chain, if `rest` is the part that this sample waits for.
    pub fn joined(&self, rest: &DeferredCallchain<'_>) -> Option<Vec<u8>> {
        (rest.cookie == self.cookie).then(|| [&self.start[..], rest.addresses.as_bytes()].concat())
    }
}

/// The samples that wait for the user part of their call chains.
#[derive(Default)]
pub(super) struct Deferred {
    by_thread: HashMap<i32, Vec<Held>>,
    count: u64,
}

impl Deferred {
    /// Keeps the sample if its chain is incomplete, and tells whether it is.
    pub fn hold(&mut self, record: &Record<'_>, sample: &Sample<'_>, event: usize) -> bool {
        let chain = sample.callchain().unwrap_or_default();
        let mut end = chain.iter().rev();
        let (Some(cookie), Some(context::USER_DEFERRED)) = (end.next(), end.next()) else {
            return false;
        };
        self.count += 1;
        let tid = sample.thread().unwrap_or(super::NO_THREAD).tid;
        self.by_thread.entry(tid).or_default().push(Held {
            number: self.count,
            bytes: record.bytes().to_vec(),
            position: record.position(),
            event,
            cookie,
            start: chain.as_bytes()[..8 * (chain.len() - 1)].to_vec(),
        });
        true
    }

    pub fn take(&mut self, tid: i32) -> Vec<Held> {
        self.by_thread.remove(&tid).unwrap_or_default()
    }

    /// Every sample that still waits, oldest first.
    pub fn take_all(&mut self) -> Vec<Held> {
        let mut all: Vec<Held> = self.by_thread.drain().flat_map(|(_, held)| held).collect();
        all.sort_unstable_by_key(|held| held.number);
        all
    }
}
