//! The serial part: reading records in order, and filling batches with them.

use std::sync::Arc;
use std::time::Instant;

use perf_format::{Metadata, Reader, RecordKind};

use super::batch::Batch;
use super::state::State;
use crate::itrace::Tracer;
use crate::machine::Machine;
use crate::{Outcome, Settings};

pub(crate) struct Sequencer {
    pub(super) reader: Reader,
    pub(super) state: State,
    pub(super) tracer: Option<Box<Tracer>>,
    pub(super) ended: bool,
    batches: u64,
    items: u64,
}

impl Sequencer {
    pub fn new(reader: Reader, settings: Settings, machine: Machine) -> Self {
        let state = State::new(Arc::clone(reader.metadata()), settings, machine);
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
                self.read_run(batch);
            }
        }
    }

    /// Adds the samples that are at hand. As a function of its own, the loop has the registers.
    #[inline(never)]
    fn read_run(&mut self, batch: &mut Batch) {
        self.reader.visit_samples(|record, metadata| {
            if let Err(error) = self.state.sample(record, metadata, batch) {
                self.state.outcome.skip(error);
            }
            !batch.is_full()
        });
    }

    pub fn finish(self) -> Outcome {
        let mut outcome = self.state.finish();
        outcome.metadata = Arc::clone(self.reader.metadata());
        outcome.late = self.reader.late_records();
        if let Some(tracer) = self.tracer {
            tracer.finish(&mut outcome);
        }
        outcome
    }
}
