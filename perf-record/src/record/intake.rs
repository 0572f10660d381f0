//! What the recorder does with each record on its way from a ring to the output.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;
use perf_format::record::Position;
use perf_format::{Body, Endian, Metadata, Record, RecordKind, Sample};

use super::binaries::Binaries;
use super::off_cpu::OffCpu;
use super::ring::Ring;
use super::sink::Sink;

/// What has gone into one output.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub lost: u64,
    pub throttled: u64,
    /// The times of the first and the last sample.
    pub span: Option<(u64, u64)>,
}

pub(super) struct Intake {
    pub metadata: Metadata,
    pub binaries: Binaries,
    /// With the index of its event.
    pub off_cpu: Option<(usize, OffCpu)>,
    /// The processes that have been measured, some of which have ended.
    pub processes: HashSet<i32>,
    pub tally: Tally,
    /// The highest time so far.
    pub latest: u64,
}

impl Intake {
    /// Takes the new records of all rings in order of time, and tells whether there were any.
    ///
    /// A full disk then cuts off the newest records, and not the mappings that a task made before
    /// it moved to another CPU.
    pub fn take_round<'r>(
        &mut self,
        rings: impl Iterator<Item = &'r mut Ring>,
        sink: &mut Sink,
    ) -> bool {
        let mut rings = Vec::from_iter(rings.filter_map(|ring| ring.notice().then_some(ring)));
        let mut turns = BinaryHeap::from_iter((0..rings.len()).map(|index| Reverse((0, index))));
        while let Some(Reverse((_, index))) = turns.pop() {
            let limit = turns.peek().map(|Reverse((time, _))| *time);
            rings[index].drain(|bytes| {
                let later = limit.and_then(|limit| self.time_of(bytes).filter(|it| *it > limit));
                match later {
                    Some(time) => turns.push(Reverse((time, index))),
                    None => self.take(bytes, sink),
                }
                later.is_none()
            });
        }
        !rings.is_empty()
    }

    #[inline]
    fn time_of(&self, bytes: &[u8]) -> Option<u64> {
        let record = Record::new(bytes, Endian::NATIVE, Position::default())?;
        self.metadata.time_of(&record)
    }

    #[inline]
    pub fn take(&mut self, bytes: &[u8], sink: &mut Sink) {
        let Some(record) = Record::new(bytes, Endian::NATIVE, Position::default()) else {
            return;
        };
        if let Some((event, off_cpu)) = &mut self.off_cpu {
            self.latest = self.latest.max(self.metadata.time_of(&record).unwrap_or(0));
            if self.metadata.event_index(&record).ok() == Some(*event) && off_cpu.take(&record) {
                return;
            }
        }
        if record.kind() == RecordKind::SAMPLE {
            return store(
                &record,
                &self.metadata,
                &mut self.tally,
                &mut self.binaries,
                sink,
            );
        }
        if let Ok(body) = record.body(&self.metadata) {
            match &body {
                Body::Lost(lost) => self.tally.lost += lost.count,
                Body::LostSamples(count) => self.tally.lost += count,
                Body::Throttle(_) => self.tally.throttled += 1,
                Body::Mmap(mmap) => self.binaries.mapped(mmap),
                Body::Fork(fork) => {
                    self.processes.insert(fork.thread.pid);
                    self.binaries.ran(fork.parent.pid);
                }
                _ => {}
            }
            if let Some((_, off_cpu)) = &mut self.off_cpu {
                off_cpu.observe(&body, self.metadata.time_of(&record).unwrap_or(0));
            }
        }
        sink.push(&[bytes], false);
    }

    /// Stores the waits that ended by `limit` or, with `all`, every wait up to that time.
    pub fn store_waits(&mut self, limit: u64, all: bool, sink: &mut Sink) {
        let (metadata, tally, binaries) = (&self.metadata, &mut self.tally, &mut self.binaries);
        let store = |record: &Record<'_>| store(record, metadata, tally, binaries, sink);
        match &mut self.off_cpu {
            Some((_, off_cpu)) if all => off_cpu.settle_all(limit, store),
            Some((_, off_cpu)) => off_cpu.settle(limit, store),
            None => {}
        }
    }
}

#[inline]
fn store(
    record: &Record<'_>,
    metadata: &Metadata,
    tally: &mut Tally,
    binaries: &mut Binaries,
    sink: &mut Sink,
) {
    let Ok(sample) = metadata.event_for(record).and_then(|it| it.sample(record)) else {
        return sink.push(&[record.bytes()], true);
    };
    if let Some(time) = sample.time() {
        let (first, last) = tally.span.unwrap_or((time, time));
        tally.span = Some((first.min(time), last.max(time)));
    }
    if let Some(thread) = sample.thread() {
        binaries.ran(thread.pid);
    }
    push_trimmed(record.bytes(), &sample, sink);
}

/// The kernel pads a stack that is shorter than was asked for, often to ten times its size. The
/// format lets each sample state its own size, so the padding is left out.
#[inline]
fn push_trimmed(bytes: &[u8], sample: &Sample<'_>, sink: &mut Sink) {
    let Some(stack) = sample.user_stack().filter(|stack| stack.requested > 0) else {
        return sink.push(&[bytes], true);
    };
    let (start, requested) = (stack.offset + 8, stack.requested as usize);
    // A stack that fills its room is taken to be cut short, so a word of the padding stays.
    let kept = (stack.bytes.len() + 1).next_multiple_of(8).min(requested);
    let size = (bytes.len() - (requested - kept)) as u16;
    let parts = [
        &bytes[..6],
        &size.to_ne_bytes(),
        &bytes[8..stack.offset],
        &(kept as u64).to_ne_bytes(),
        &bytes[start..start + kept],
        &bytes[start + requested..],
    ];
    sink.push(&parts, true);
}
