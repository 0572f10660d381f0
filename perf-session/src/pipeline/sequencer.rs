//! The serial part: applying side-band records in order, and giving each sample its view.

use std::sync::Arc;
use std::time::Instant;

use perf_format::record::{DeferredCallchain, ThreadId};
use perf_format::{AttrFlags, Body, Container, Error, Metadata, Reader, Record, RecordKind};
use perf_symbols::BuildId;

use super::NO_THREAD;
use super::amend::{self, Deferred, Held, Readings};
use super::batch::{Amendment, Batch};
use crate::itrace::Tracer;
use crate::machine::Machine;
use crate::stack::Stitcher;
use crate::throttle::Pauses;
use crate::{ImageId, Outcome, Records, Settings};

pub(crate) struct Sequencer {
    pub(super) reader: Reader,
    pub(super) state: State,
    pub(super) tracer: Option<Box<Tracer>>,
    pub(super) ended: bool,
    batches: u64,
    items: u64,
}

/// All but the reader, whose records borrow from it.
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
    late_ids: Vec<(ImageId, BuildId)>,
}

impl Sequencer {
    pub fn new(reader: Reader, settings: Settings, machine: Machine) -> Self {
        let outcome = Outcome::new(
            Arc::clone(reader.metadata()),
            Arc::clone(machine.catalog.images()),
        );
        let state = State {
            settings,
            machine,
            outcome,
            samples: 0,
            readings: Readings::default(),
            deferred: Deferred::default(),
            pauses: Pauses::default(),
            stitcher: Stitcher::default(),
            late_ids: Vec::new(),
        };
        Self {
            reader,
            state,
            tracer: None,
            ended: false,
            batches: 0,
            items: 0,
        }
    }

    /// Notes a fault in the header that does not stop the records from being read.
    pub fn note_damage(&mut self, damage: Option<perf_format::Error>) {
        self.state.outcome.damage = damage;
    }

    pub fn metadata(&self) -> &Arc<Metadata> {
        self.tracer
            .as_ref()
            .map_or(self.reader.metadata(), |tracer| tracer.metadata())
    }

    pub fn machine(&self) -> &Machine {
        &self.state.machine
    }

    /// Whether all earlier batches must be done before the next is filled.
    pub fn needs_quiet(&self) -> bool {
        !self.state.late_ids.is_empty()
    }

    /// Fills `batch` with the next items, if the recording has not ended. It may stay empty.
    pub fn fill(&mut self, batch: &mut Batch) -> bool {
        if self.ended {
            return false;
        }
        let started = Instant::now();
        for (image, id) in self.state.late_ids.drain(..) {
            self.state.machine.catalog.identify(image, id);
        }
        batch.clear();
        self.state.machine.forget_views();
        batch.metadata = Arc::clone(self.metadata());
        (batch.number, batch.first_serial) = (self.batches, self.items);
        if let Some(mut tracer) = self.tracer.take() {
            self.merge_into(&mut tracer, batch);
            self.tracer = Some(tracer);
        } else {
            self.read_into(batch);
        }

        self.batches += 1;
        self.items += batch.len() as u64;
        if let Some(progress) = &self.state.settings.progress {
            let (done, total) = self.reader.progress();
            progress(done, total);
        }
        self.state.outcome.serial_time += started.elapsed();
        true
    }

    fn read_into(&mut self, batch: &mut Batch) {
        // A live stream's samples are not kept waiting for its next ones.
        while !(batch.is_full()
            || self.needs_quiet()
            || !Arc::ptr_eq(&batch.metadata, self.reader.metadata())
            || (self.reader.may_block() && batch.len() > 0))
        {
            let result = match self.reader.next_record() {
                Ok(Some((record, metadata))) if record.kind() == RecordKind::SAMPLE => {
                    self.state.sample(&record, metadata, batch)
                }
                Ok(Some((record, metadata))) => self.state.side_band(&record, metadata, batch),
                end => {
                    self.state.end(end.err(), self.reader.metadata(), batch);
                    self.ended = true;
                    return;
                }
            };
            if let Err(error) = result {
                self.state.outcome.skip(error);
            }
            if !batch.is_full() && !self.needs_quiet() {
                self.reader.visit_samples(|record, metadata| {
                    if let Err(error) = self.state.sample(record, metadata, batch) {
                        self.state.outcome.skip(error);
                    }
                    !batch.is_full()
                });
            }
        }
    }

    pub fn finish(self) -> Outcome {
        let State {
            machine,
            mut outcome,
            samples,
            readings,
            pauses,
            ..
        } = self.state;
        outcome
            .counts
            .extend((samples > 0).then_some((RecordKind::SAMPLE, samples)));
        outcome.metadata = Arc::clone(self.reader.metadata());
        outcome.late = self.reader.late_records();
        outcome.unknown_ids = readings.unknown_ids;
        outcome.throttled_samples = pauses.missed(samples);
        outcome.jit_dumps = machine.jit_uses().into();
        outcome.replaced = machine.catalog.replaced();
        outcome.threads = machine.into_threads();
        if let Some(tracer) = self.tracer {
            tracer.finish(&mut outcome);
        }
        outcome
    }
}

impl State {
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
