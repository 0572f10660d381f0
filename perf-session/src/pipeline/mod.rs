//! From records to workers.
//!
//! There is no reading thread. Each worker in turn takes the sequencer, fills a batch of its
//! own, lets go and processes the batch while it is still in that core's cache.

mod amend;
mod batch;
mod sequencer;
mod turns;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

pub(crate) use batch::Batch;
use perf_format::record::ThreadId;
pub(crate) use sequencer::Sequencer;
pub(crate) use turns::Turns;

use crate::Outcome;

pub(crate) const NO_THREAD: ThreadId = ThreadId { pid: -1, tid: -1 };

/// A worker's panic reaches the caller through rayon, so the others need not repeat it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A sequencer that workers share.
pub(crate) struct Feed {
    sequencer: Mutex<Sequencer>,
    /// Held for reading by each worker that is processing a batch.
    busy: RwLock<()>,
}

impl Feed {
    pub fn new(sequencer: Sequencer) -> Self {
        Self {
            sequencer: Mutex::new(sequencer),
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
        loop {
            let mut sequencer = lock(&self.sequencer);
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
        }
    }

    pub fn finish(self) -> Outcome {
        self.sequencer
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .finish()
    }
}
