//! What reading a recording found, beyond its samples.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use perf_format::record::{Aux, misc};
use perf_format::{Body, Error, Metadata, Record, RecordKind};

use crate::{ImageId, Images, JitUse, Task, Thread};

/// How many AUX records report each kind of fault in a hardware trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuxFaults {
    /// The trace was cut, because its buffer was full.
    pub truncated: u64,
    /// The trace has gaps.
    pub partial: u64,
    /// A sample collided with another.
    pub collided: u64,
}

/// The totals of a session that has run.
#[non_exhaustive]
pub struct Outcome {
    /// The events and features, as known at the end.
    pub metadata: Arc<Metadata>,
    /// Every image that was mapped.
    pub images: Arc<Images>,
    /// The threads in order of [`id`](Thread::id): all of them if exited ones are kept.
    pub threads: Vec<Thread>,
    /// The images whose path had other files during the run too, with no id to tell which a
    /// mapping was of. Their samples may have the names of another version.
    pub replaced: Vec<ImageId>,
    /// The jitdump files that processes mapped, in order.
    pub jit_dumps: Vec<JitUse>,
    /// How many records of each type there were, those that were skipped included.
    pub counts: BTreeMap<RecordKind, u64>,
    /// How many were skipped because their type is unknown.
    pub unknown: BTreeMap<RecordKind, u64>,
    /// How many records the kernel had no room for.
    pub lost_records: u64,
    /// How many samples it, or the hardware, lost.
    pub lost_samples: u64,
    /// Those by the index of their event.
    pub lost_samples_by_event: BTreeMap<usize, u64>,
    /// An estimate of how many samples it did not take while it throttled events.
    pub throttled_samples: u64,
    /// How many samples a BPF filter dropped, by the index of their event.
    pub dropped_samples_by_event: BTreeMap<usize, u64>,
    /// How many AUX records say that the trace was cut, has gaps, or had a collision.
    pub aux_faults: AuxFaults,
    /// How many errors in decoding a trace were delivered.
    pub trace_errors: u64,
    /// The images that a trace went through and whose code was not found, in order.
    pub untraced: Vec<ImageId>,
    /// For how many processes the recorder gave up listing mappings.
    pub unlisted_maps: u64,
    /// How many counter values belong to no known event.
    pub unknown_ids: u64,
    /// How many records came too late to be put in order.
    pub late: u64,
    /// How many records were skipped because they make no sense.
    pub malformed: u64,
    /// Why the recording could not be read whole: what ended it early, or else the first
    /// malformed record. Everything else was delivered.
    pub damage: Option<Error>,
    /// The time spent reading, ordering and applying records, which only one thread can do.
    pub serial_time: Duration,
}

impl Outcome {
    pub(crate) fn new(metadata: Arc<Metadata>, images: Arc<Images>) -> Self {
        Self {
            metadata,
            images,
            threads: Vec::new(),
            replaced: Vec::new(),
            jit_dumps: Vec::new(),
            throttled_samples: 0,
            counts: BTreeMap::new(),
            unknown: BTreeMap::new(),
            lost_records: 0,
            lost_samples: 0,
            lost_samples_by_event: BTreeMap::new(),
            dropped_samples_by_event: BTreeMap::new(),
            aux_faults: AuxFaults::default(),
            trace_errors: 0,
            untraced: Vec::new(),
            unlisted_maps: 0,
            unknown_ids: 0,
            late: 0,
            malformed: 0,
            damage: None,
            serial_time: Duration::ZERO,
        }
    }

    /// One for a session that is still running, with the threads of these tasks and no totals.
    pub fn so_far<'a>(
        metadata: Arc<Metadata>,
        images: Arc<Images>,
        tasks: impl IntoIterator<Item = &'a Task>,
    ) -> Self {
        let mut outcome = Self::new(metadata, images);
        outcome.threads.extend(tasks.into_iter().map(Task::thread));
        outcome.threads.sort_unstable_by_key(|thread| thread.id);
        outcome
    }

    /// How many records of this type there were.
    pub fn count(&self, kind: RecordKind) -> u64 {
        self.counts.get(&kind).copied().unwrap_or(0)
    }

    /// The thread with this [`Task::id`](crate::Task::id), if it was kept.
    pub fn thread(&self, id: u32) -> Option<&Thread> {
        let index = self
            .threads
            .binary_search_by_key(&id, |thread| thread.id)
            .ok()?;
        self.threads.get(index)
    }

    pub(crate) fn tally(&mut self, record: &Record<'_>, body: &Body<'_>, event: usize) {
        let add = |total: &mut u64, count: u64| *total = total.saturating_add(count);
        match *body {
            Body::Lost(lost) => add(&mut self.lost_records, lost.count),
            Body::LostSamples(count) if record.misc() & misc::LOST_SAMPLES_BPF != 0 => {
                add(
                    self.dropped_samples_by_event.entry(event).or_default(),
                    count,
                );
            }
            Body::LostSamples(count) => {
                add(&mut self.lost_samples, count);
                add(self.lost_samples_by_event.entry(event).or_default(), count);
            }
            Body::Aux(aux) => {
                let has = |flag| u64::from(aux.flags & flag != 0);
                self.aux_faults.truncated += has(Aux::TRUNCATED);
                self.aux_faults.partial += has(Aux::PARTIAL);
                self.aux_faults.collided += has(Aux::COLLISION);
            }
            Body::Mmap(_) => {
                self.unlisted_maps += u64::from(record.misc() & misc::PROC_MAP_TIMEOUT != 0)
            }
            Body::Unknown => *self.unknown.entry(record.kind()).or_default() += 1,
            _ => {}
        }
    }

    pub(crate) fn skip(&mut self, error: Error) {
        self.malformed += 1;
        self.damage.get_or_insert(error);
    }
}
