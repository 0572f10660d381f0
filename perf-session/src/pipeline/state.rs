//! Applying side-band records in order, and giving each sample its view.

use std::sync::Arc;

use perf_format::record::{DeferredCallchain, ThreadId};
use perf_format::{AttrFlags, Body, Container, Error, Metadata, Record, RecordKind};
use perf_symbols::BuildId;

use super::NO_THREAD;
use super::amend::{self, Deferred, Held, Readings};
use super::batch::{Amendment, Batch};
use crate::machine::Machine;
use crate::stack::Stitcher;
use crate::throttle::Pauses;
use crate::{ImageId, Outcome, Records, Settings};

/// All that the sequencer has but the reader, whose records borrow from it.
pub(super) struct State {
    pub settings: Settings,
    pub machine: Machine,
    pub outcome: Outcome,
    samples: u64,
    readings: Readings,
    deferred: Deferred,
    pauses: Pauses,
    stitcher: Stitcher,
    /// Build ids that came after their images were mapped, to be set between batches.
    pub late_ids: Vec<(ImageId, BuildId)>,
}

impl State {
    pub fn new(metadata: Arc<Metadata>, settings: Settings, machine: Machine) -> Self {
        Self {
            outcome: Outcome::new(metadata, Arc::clone(machine.catalog.images())),
            settings,
            machine,
            samples: 0,
            readings: Readings::default(),
            deferred: Deferred::default(),
            pauses: Pauses::default(),
            stitcher: Stitcher::default(),
            late_ids: Vec::new(),
        }
    }

    pub fn finish(self) -> Outcome {
        let (mut outcome, samples) = (self.outcome, self.samples);
        (outcome.counts).extend((samples > 0).then_some((RecordKind::SAMPLE, samples)));
        outcome.unknown_ids = self.readings.unknown_ids;
        outcome.throttled_samples = self.pauses.missed(samples);
        outcome.jit_dumps = self.machine.jit_uses().into();
        outcome.replaced = self.machine.catalog.replaced();
        outcome.threads = self.machine.into_threads();
        outcome
    }

    #[inline(always)]
    pub fn sample(
        &mut self,
        record: &Record<'_>,
        metadata: &Metadata,
        batch: &mut Batch,
    ) -> Result<(), Error> {
        self.samples += 1;
        self.machine.apply_claims();
        self.machine.catch_up(|| metadata.time_of(record));
        let index = metadata.event_index(record)?;
        let event = &metadata.events()[index];
        if amend::is_special(event)
            || self.settings.stitch_lbr
            || self.settings.off_cpu_as.is_some()
        {
            return self.special_sample(*record, index, metadata, batch);
        }
        let thread = event.sampled_thread(record)?.unwrap_or(NO_THREAD);
        let task = self.machine.view(thread, &mut batch.tasks);
        batch.push(record, task, index, None);
        Ok(())
    }

    #[inline(never)]
    fn special_sample(
        &mut self,
        record: Record<'_>,
        index: usize,
        metadata: &Metadata,
        batch: &mut Batch,
    ) -> Result<(), Error> {
        let record = &record;
        let event = &metadata.events()[index];
        let sample = event.sample(record)?;
        let defers =
            self.settings.merge_deferred && event.attr.flags.contains(AttrFlags::DEFER_CALLCHAIN);
        if !(defers && self.deferred.hold(record, &sample, index)) {
            self.amended_sample(record, index, None, metadata, batch);
        }
        Ok(())
    }

    #[inline(never)]
    fn amended_sample(
        &mut self,
        record: &Record<'_>,
        index: usize,
        chain: Option<Vec<u8>>,
        metadata: &Metadata,
        batch: &mut Batch,
    ) {
        let event = &metadata.events()[index];
        let Ok(sample) = event.sample(record) else {
            return;
        };
        let mut amendment = amend::off_cpu(event, &sample, record.endian()).unwrap_or(Amendment {
            chain,
            ..Amendment::default()
        });
        let thread = amendment.thread.or(sample.thread());
        if event.is_off_cpu() {
            amendment.event = self.settings.off_cpu_as;
        }
        if self.settings.stitch_lbr {
            amendment.older_calls = self.stitcher.older_calls(&sample, metadata).into();
        }
        let task = self
            .machine
            .view(thread.unwrap_or(NO_THREAD), &mut batch.tasks);
        let Some(counters) = sample.counters() else {
            return batch.push(record, task, index, Some(Box::new(amendment)));
        };
        if self.settings.records == Records::All {
            let alone = Amendment {
                record_only: true,
                ..Amendment::default()
            };
            batch.push(record, task, index, Some(Box::new(alone)));
        }
        let inherited = thread.filter(|_| event.attr.flags.contains(AttrFlags::INHERIT));
        for (event, rise) in
            self.readings
                .rises(counters, inherited.map(|thread| thread.tid), metadata)
        {
            let amendment = Amendment {
                event: Some(event),
                period: Some(rise),
                ..amendment.clone()
            };
            batch.push(record, task, index, Some(Box::new(amendment)));
        }
    }

    /// Takes in the end of the records, and what caused it if they are not whole.
    pub fn end(&mut self, damage: Option<Error>, metadata: &Metadata, batch: &mut Batch) {
        self.outcome.damage = damage.or(self.outcome.damage.take());
        let waiting = self.deferred.take_all();
        self.release(waiting, None, metadata, batch);
    }

    fn release(
        &mut self,
        waiting: Vec<Held>,
        rest: Option<&DeferredCallchain<'_>>,
        metadata: &Metadata,
        batch: &mut Batch,
    ) {
        for held in waiting {
            if let Some(record) = held.record(metadata.endian()) {
                self.amended_sample(
                    &record,
                    held.event,
                    rest.and_then(|rest| held.joined(rest)),
                    metadata,
                    batch,
                );
            }
        }
    }

    #[inline(never)]
    pub fn side_band(
        &mut self,
        record: &Record<'_>,
        metadata: &Metadata,
        batch: &mut Batch,
    ) -> Result<(), Error> {
        *self.outcome.counts.entry(record.kind()).or_default() += 1;
        let body = record.body(metadata)?;
        // Records that the recorder made up can have any bytes where their trailer should be.
        let event = if record.kind().is_kernel() {
            metadata.event_index(record).unwrap_or(0)
        } else {
            0
        };
        self.outcome.tally(record, &body, event);
        self.machine.prepare_jit(record, &body, metadata);

        let exits = matches!(body, Body::Exit(_));
        if !exits {
            self.machine.apply(record, &body);
        }
        let subject = || subject(record, &body, metadata, event);
        if self.settings.records.includes(record.kind()) {
            batch.tasks.push(self.machine.task(subject()));
            batch.push(record, batch.tasks.len() as u32 - 1, event, None);
        }
        match &body {
            Body::Exit(task) => {
                self.stitcher.forget(task.thread.tid);
                self.machine.apply(record, &body);
            }
            Body::Mmap(_) if self.settings.preload_kernel => self.preload_kernel(metadata),
            Body::Throttle(throttle) => self.pauses.begin(throttle),
            Body::Unthrottle(throttle) => self.pauses.end(throttle, metadata.events().get(event)),
            Body::BuildId(entry) => {
                self.late_ids.extend(self.machine.catalog.list(entry));
                let trailer = metadata.event_for(record).and_then(|e| e.trailer(record));
                if let Some(thread) = trailer.ok().and_then(|trailer| trailer.thread) {
                    self.machine.claim(entry, thread);
                }
            }
            Body::DeferredCallchain(rest) => {
                self.machine.apply_claims();
                let waiting = self.deferred.take(subject().tid);
                self.release(waiting, Some(rest), metadata, batch);
            }
            _ => {}
        }
        Ok(())
    }

    fn preload_kernel(&mut self, metadata: &Metadata) {
        let Some(kernel) = self.machine.kernel_image() else {
            return;
        };
        self.settings.preload_kernel = false;
        let images = Arc::clone(self.machine.catalog.images());
        let mut events = metadata.events().iter().map(|event| &event.attr);
        let sampled =
            events.any(|attr| !attr.is_dummy() && !attr.flags.contains(AttrFlags::EXCLUDE_KERNEL));
        // A stream may yet bring the id that the symbols must be checked against.
        let identified =
            metadata.container() != Container::Pipe || images.get(kernel).build_id().is_some();
        if sampled && identified {
            // Without the thread, the first worker that needs them loads them.
            let _ = std::thread::Builder::new().spawn(move || images.kernel(kernel).is_some());
        }
    }
}

/// The thread that a record is about.
fn subject(record: &Record<'_>, body: &Body<'_>, metadata: &Metadata, event: usize) -> ThreadId {
    match body {
        Body::Mmap(mmap) => mmap.thread,
        Body::Comm(comm) => comm.thread,
        Body::Fork(task) | Body::Exit(task) => task.thread,
        Body::Namespaces(namespaces) => namespaces.thread,
        _ => {
            let event = metadata
                .events()
                .get(event)
                .filter(|_| record.kind().is_kernel());
            event
                .and_then(|event| event.trailer(record).ok()?.thread)
                .unwrap_or(NO_THREAD)
        }
    }
}

impl Records {
    fn includes(&self, kind: RecordKind) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Only(kinds) => kinds.contains(&kind),
        }
    }
}
