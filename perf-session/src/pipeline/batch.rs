//! A run of items, with all that a worker needs to process them alone.

use std::ops::Range;
use std::sync::Arc;

use perf_format::record::{Position, ThreadId};
use perf_format::{Endian, Metadata, Record, RecordKind, Words};

use crate::{Item, Sample, Task};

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
    amendment: Option<Box<Amendment>>,
}

pub(crate) struct Batch {
    pub(super) number: u64,
    pub(super) first_serial: u64,
    pub(super) metadata: Arc<Metadata>,
    pub(super) tasks: Vec<Task>,
    bytes: Vec<u8>,
    entries: Vec<Entry>,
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
        }
    }

    pub(super) fn clear(&mut self) {
        self.tasks.clear();
        self.bytes.clear();
        self.entries.clear();
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.bytes.len() >= FULL
    }

    #[inline]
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
            amendment,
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
            let mut item = Item {
                record,
                metadata,
                task,
                serial,
                sample: None,
            };
            let amendment = entry.amendment.as_deref();
            if record.kind() == RecordKind::SAMPLE
                && !amendment.is_some_and(|amendment| amendment.record_only)
                && let Some(event) = metadata.events().get(entry.event as usize)
                && let Ok(fields) = event.sample(&record)
            {
                let mut sample = Sample::new(entry.event as usize, event, fields);
                if let Some(amendment) = amendment {
                    amendment.apply(&mut sample, record.endian());
                }
                item.sample = Some(&sample);
                visit(&item)?;
            } else {
                visit(&item)?;
            }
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
