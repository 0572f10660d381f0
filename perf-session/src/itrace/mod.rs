//! Samples from an Intel PT trace.
//!
//! ```text
//! records -> machine -> ahead ----------------> merge -> emit -> batch
//!                         | spaces                ^
//! file -> buffers -> pieces -> pool of workers -> paths
//! ```
//!
//! Workers turn pieces of trace into paths, in any order. The sequencer then only skips through
//! those to the events that are wanted.

mod ahead;
mod buffers;
mod calls;
mod emit;
mod errors;
mod events;
mod handover;
mod info;
mod log;
mod merge;
mod piece;
mod pokes;
mod pool;
mod record;
mod recorded;
mod settings;
mod spaces;
mod tally;
mod waiting;

use std::sync::Arc;

pub(crate) use merge::Pause;
use perf_format::{Body, CpuMode, Error, Metadata, Reader, Record};
pub(crate) use pool::{Pool, Scratch};
pub use settings::{Itrace, Period, TraceLog, Traced};

use self::ahead::Ahead;
use self::buffers::Buffers;
use self::emit::Emitter;
use self::events::Events;
use self::handover::Landmarks;
use self::info::Setup;
use self::merge::Merger;
use self::spaces::Spaces;
use crate::machine::Machine;
use crate::pipeline::Batch;
use crate::{Outcome, Settings};

/// A thread on a CPU.
#[derive(Clone, Copy)]
struct Who {
    /// Its [`Task::id`](crate::Task::id).
    task: u32,
    tid: i32,
    cpu: i32,
}

#[inline]
fn is_kernel(address: u64) -> bool {
    CpuMode::of_address(address) == CpuMode::Kernel
}

/// The sequencer's part in decoding a trace.
pub(crate) struct Tracer {
    setup: Arc<Setup>,
    pool: Arc<Pool>,
    ahead: Ahead,
    merger: Merger,
}

impl Tracer {
    /// `None` unless the settings ask for decoding, and the recording has a trace of this kind.
    pub fn new(
        reader: &mut Reader,
        settings: &Settings,
        machine: &mut Machine,
    ) -> Result<Option<Self>, Error> {
        let Some((itrace, info)) = settings.itrace.as_ref().zip(reader.trace_info()) else {
            return Ok(None);
        };
        let Some(setup) = Setup::new(info, reader.metadata(), itrace).map(Arc::new) else {
            return Ok(None);
        };
        let Some(traces) = reader.detach_traces()? else {
            return Ok(None);
        };
        let buffers = Buffers::new(traces, &setup, itrace.cpus.as_deref())?;
        let spaces = Spaces::new(Arc::clone(machine.catalog.images()), buffers.list.len());
        let pool = Arc::new(Pool::new(buffers, spaces));
        let events = Events::new(reader.metadata(), &setup, itrace);
        let emitter = Emitter::new(itrace.clone(), Arc::clone(&setup), events);
        Ok(Some(Self {
            ahead: Ahead::new(&setup, &pool, machine),
            merger: Merger::new(emitter, Arc::clone(&pool), setup.sampling(itrace)),
            setup,
            pool,
        }))
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    /// The recording's events, and those of the trace's samples.
    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.merger.emitter.events.shown
    }

    /// Takes in what a stream has added to its metadata.
    pub fn update(&mut self, recorded: &Arc<Metadata>) {
        let emitter = &mut self.merger.emitter;
        if !Arc::ptr_eq(&emitter.events.recorded, recorded) {
            emitter.events = Events::new(recorded, &self.setup, &emitter.itrace);
        }
    }

    pub fn wants_records(&self) -> bool {
        self.ahead.wants_more(&self.pool)
    }

    /// The batch in which the items of the next record wait for their turn.
    pub fn stage(&mut self, machine: &mut Machine) -> &mut Batch {
        self.ahead
            .stage(&self.merger.emitter.events.recorded, machine)
    }

    /// Takes in a record that is about to be applied to the machine.
    pub fn prepare(&mut self, record: &Record<'_>, metadata: &Metadata, machine: &mut Machine) {
        if !self.setup.is_timed
            && let Ok(Body::Exit(exit)) = record.body(metadata)
        {
            self.ahead
                .drain_thread(exit.thread.tid, machine, &self.pool);
        }
    }

    /// Takes in a record, or the end of them, that has staged this many items.
    pub fn note(
        &mut self,
        record: Option<(&Record<'_>, &Metadata)>,
        items: usize,
        machine: &mut Machine,
    ) {
        match record {
            Some(record) => self
                .ahead
                .note(record, items, machine, &self.setup, &self.pool),
            None => self.ahead.end(items, machine, &self.setup, &self.pool),
        }
    }

    /// Adds to `batch` what comes next. The records that are wanted must have been read.
    pub fn merge(&mut self, machine: &Machine, batch: &mut Batch) -> Pause {
        if self.pool.config.get().is_none() {
            let find = |kernel| Landmarks::find(&self.setup, kernel, machine.catalog.images());
            let (landmarks, mut config) = (
                machine.kernel_image().and_then(find),
                self.setup.config.clone(),
            );
            config
                .watched
                .extend(landmarks.map(|landmarks| landmarks.switch));
            self.pool.config.get_or_init(|| config);
            if self.setup.is_timed {
                self.merger.open_all(landmarks);
            }
        }
        self.merger.merge(&mut self.ahead, batch)
    }

    pub fn finish(self, outcome: &mut Outcome) {
        outcome.metadata = Arc::clone(self.metadata());
        let emitter = &self.merger.emitter;
        outcome.trace_errors = emitter.errors;
        let images = outcome.images.iter().map(|(id, _)| id);
        outcome.untraced = images.filter(|id| emitter.has_missed(*id)).collect();
        outcome.damage = outcome.damage.take().or(self.pool.take_damage());
    }
}
