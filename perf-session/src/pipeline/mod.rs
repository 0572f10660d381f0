//! From records to workers.
//!
//! There is no reading thread. Each worker in turn takes the sequencer, fills a batch of its
//! own, lets go and processes the batch while it is still in that core's cache.

mod amend;
mod batch;
mod handover;
mod sequencer;
mod state;
mod traced;
mod turns;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

pub(crate) use batch::Batch;
use perf_format::record::ThreadId;
pub(crate) use sequencer::Sequencer;
pub(crate) use turns::Turns;

use self::handover::Handover;
use crate::Outcome;
use crate::itrace::{Pool, Scratch};

pub(crate) const NO_THREAD: ThreadId = ThreadId { pid: -1, tid: -1 };

/// A worker's panic reaches the caller through rayon, so the others need not repeat it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A sequencer that workers share.
pub(crate) struct Feed {
    sequencer: Mutex<Sequencer>,
    handover: Handover,
    /// Held for reading by each worker that is processing a batch.
    busy: RwLock<()>,
    pool: Option<Arc<Pool>>,
}

impl Feed {
    pub fn new(sequencer: Sequencer) -> Self {
        Self {
            pool: sequencer.pool().cloned(),
            sequencer: Mutex::new(sequencer),
            handover: Handover::default(),
            busy: RwLock::new(()),
        }
    }

    /// Runs one worker: `process` on batch after batch, and `then` on what that gives, until
    /// the recording ends or `then` declines.
    pub fn work<S>(
        &self,
        state: &mut S,
        mut process: impl FnMut(&mut S, &Batch),
        mut then: impl FnMut(&mut S, u64) -> bool,
    ) {
        let mut batch = Batch::new(Arc::clone(lock(&self.sequencer).metadata()));
        let mut scratch = Scratch::default();
        loop {
            let mut sequencer = self.take_sequencer(&mut scratch);
            if sequencer.needs_quiet() {
                drop(self.busy.write());
            }
            if !sequencer.fill(&mut batch) {
                return;
            }
            let busy = self.busy.read();
            drop(sequencer);
            process(state, &batch);
            drop(busy);
            if !then(state, batch.number) {
                return;
            }
            if let Some(pool) = self.pool.as_ref().filter(|_| batch.awaits_trace) {
                let _busy = self.busy.read();
                pool.work_or_wait(&mut scratch);
            }
        }
    }

    /// Waits for the sequencer, and meanwhile decodes any trace that there is.
    fn take_sequencer(&self, scratch: &mut Scratch) -> MutexGuard<'_, Sequencer> {
        while let Some(pool) = &self.pool {
            if let Ok(sequencer) = self.sequencer.try_lock() {
                return sequencer;
            }
            let _busy = self.busy.read();
            if !pool.work(scratch) {
                break;
            }
        }
        self.handover.lock(&self.sequencer)
    }

    pub fn finish(self) -> Outcome {
        self.sequencer
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .finish()
    }
}
