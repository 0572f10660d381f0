//! A run of items, with all that a worker needs to process them alone.

use std::ops::Range;
use std::sync::Arc;

use perf_format::record::{Position, ThreadId};
use perf_format::{Endian, Metadata, Record, RecordKind, Words};

use crate::{Item, Sample, Task, Traced};

/// A batch is full at this many bytes of records. Small enough that a worker's input and output
/// stay in its core's cache.
const FULL: usize = 64 << 10;

/// What a sample's record does not say, or says wrongly.
#[derive(Clone, Default)]
pub(super) struct Amendment {
    /// The event that a value of a group read is counted for.
    pub event: Option<usize>,
    pub period: Option<u64>,
    pub ip: Option<u64>,
    pub thread: Option<ThreadId>,
    /// In the recording's byte order.
    pub chain: Option<Vec<u8>>,
    /// What comes before the oldest call in the branch records.
    pub older_calls: Vec<u64>,
    /// Whether the item is the record alone, whose samples come next.
    pub record_only: bool,
}

struct Entry {
    bytes: Range<usize>,
    position: Position,
    task: u32,
    event: u32,
    /// An index into the batch's list, or past its end.
    traced: u32,
    amendment: Option<Box<Amendment>>,
}

pub(crate) struct Batch {
    pub number: u64,
    pub(super) first_serial: u64,
    pub(super) metadata: Arc<Metadata>,
    pub(super) tasks: Vec<Task>,
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    traced: Vec<Traced>,
    /// Whether it is not full because a piece of trace has to be decoded first.
    pub(super) awaits_trace: bool,
    /// The last of its views that was taken into another batch, that batch, and the index there.
    last_taken: Option<(u32, u64, u32)>,
}

impl Batch {
    pub fn new(metadata: Arc<Metadata>) -> Self {
        Self {
            number: 0,
            first_serial: 0,
            metadata,
            tasks: Vec::new(),
            bytes: Vec::new(),
            entries: Vec::new(),
            traced: Vec::new(),
            awaits_trace: false,
            last_taken: None,
        }
    }

    pub(super) fn clear(&mut self) {
        self.tasks.clear();
        self.bytes.clear();
        self.entries.clear();
        self.traced.clear();
        self.awaits_trace = false;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= FULL
    }

    #[inline(always)]
    pub(super) fn push(
        &mut self,
        record: &Record<'_>,
        task: u32,
        event: usize,
        amendment: Option<Box<Amendment>>,
    ) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(record.bytes());
        self.entries.push(Entry {
            bytes: start..self.bytes.len(),
            position: record.position(),
            task,
            event: event as u32,
            traced: u32::MAX,
            amendment,
        });
    }

    pub fn add_task(&mut self, task: Task) -> u32 {
        self.tasks.push(task);
        self.tasks.len() as u32 - 1
    }

    /// Adds a record that was not read, and that `write` appends.
    #[inline]
    pub fn push_made(
        &mut self,
        task: u32,
        event: usize,
        traced: Option<Traced>,
        write: impl FnOnce(&mut Vec<u8>),
    ) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.entries.push(Entry {
            bytes: start..self.bytes.len(),
            position: Position::default(),
            task,
            event: event as u32,
            traced: traced.map_or(u32::MAX, |_| self.traced.len() as u32),
            amendment: None,
        });
        self.traced.extend(traced);
    }

    /// An item's record, the index of its event, and its thread.
    pub fn get(&self, index: usize) -> Option<(Record<'_>, usize, &Task)> {
        let entry = self.entries.get(index)?;
        let bytes = &self.bytes[entry.bytes.clone()];
        let record = Record::new(bytes, self.metadata.endian(), entry.position)?;
        Some((
            record,
            entry.event as usize,
            &self.tasks[entry.task as usize],
        ))
    }

    /// Adds an item of another batch, perhaps with other bytes for its record.
    pub fn take_from(&mut self, other: &mut Self, index: usize, bytes: Option<&[u8]>) {
        let entry = &mut other.entries[index];
        let task = match other.last_taken {
            Some((view, batch, index)) if (view, batch) == (entry.task, self.number) => index,
            _ => self.add_task(other.tasks[entry.task as usize].clone()),
        };
        other.last_taken = Some((entry.task, self.number, task));
        let start = self.bytes.len();
        self.bytes
            .extend_from_slice(bytes.unwrap_or(&other.bytes[entry.bytes.clone()]));
        let (bytes, amendment) = (start..self.bytes.len(), entry.amendment.take());
        self.entries.push(Entry {
            bytes,
            task,
            amendment,
            ..*entry
        });
    }

    #[inline]
    pub fn try_for_each<E>(
        &self,
        mut visit: impl FnMut(&Item<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let metadata = &*self.metadata;
        for (serial, entry) in (self.first_serial..).zip(&self.entries) {
            let bytes = &self.bytes[entry.bytes.clone()];
            let Some(record) = Record::new(bytes, metadata.endian(), entry.position) else {
                continue;
            };
            let task = &self.tasks[entry.task as usize];
            let amendment = entry.amendment.as_deref();
            let mut sample;
            // With one call for both cases, `visit` is compiled in line.
            let sample = if record.kind() == RecordKind::SAMPLE
                && !amendment.is_some_and(|amendment| amendment.record_only)
                && let Some(event) = metadata.events().get(entry.event as usize)
                && let Some(fields) = event.whole_sample(&record)
            {
                sample = Sample::new(entry.event as usize, event, fields);
                sample.traced = self.traced.get(entry.traced as usize);
                if let Some(amendment) = amendment {
                    amendment.apply(&mut sample, record.endian());
                }
                Some(&sample)
            } else {
                None
            };
            visit(&Item {
                record,
                metadata,
                task,
                serial,
                sample,
            })?;
        }
        Ok(())
    }
}

impl Amendment {
    #[cold]
    fn apply<'a>(&'a self, sample: &mut Sample<'a>, endian: Endian) {
        sample.event = self.event.unwrap_or(sample.event);
        sample.period = self.period.unwrap_or(sample.period);
        sample.ip = self.ip.unwrap_or(sample.ip);
        if let Some(thread) = self.thread {
            (sample.pid, sample.tid) = (thread.pid, thread.tid);
        }
        sample.older_calls = &self.older_calls;
        if let Some(chain) = &self.chain {
            sample.chain = Some(Words::new(chain, endian));
        }
    }
}
