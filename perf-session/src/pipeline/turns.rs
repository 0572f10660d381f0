//! Passing the output of batches on in order, whichever worker finishes first.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Condvar, Mutex, PoisonError};

use super::{Handover, lock};

pub(crate) struct Turns<S, T, E> {
    state: Mutex<State<S, T, E>>,
    handover: Handover,
    advanced: Condvar,
    /// How many outputs may wait for an earlier one. This bounds memory.
    window: u64,
}

struct State<S, T, E> {
    sink: S,
    next: u64,
    early: BTreeMap<u64, Vec<T>>,
    spare: Vec<Vec<T>>,
    stopped: bool,
    error: Option<E>,
}

impl<S: FnMut(&[T]) -> Result<(), E>, T, E> Turns<S, T, E> {
    pub fn new(sink: S, window: usize) -> Self {
        let state = State {
            sink,
            next: 0,
            early: BTreeMap::new(),
            spare: Vec::new(),
            stopped: false,
            error: None,
        };
        Self {
            state: Mutex::new(state),
            handover: Handover::default(),
            advanced: Condvar::new(),
            window: window as u64,
        }
    }

    /// Takes the output of a batch, leaving an empty buffer. Tells whether more is wanted.
    pub fn submit(&self, number: u64, output: &mut Vec<T>) -> bool {
        let far_ahead =
            |state: &mut State<S, T, E>| !state.stopped && number > state.next + self.window;
        let waited = self
            .advanced
            .wait_while(self.handover.lock(&self.state), far_ahead);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if number != state.next {
            let spare = state.spare.pop().unwrap_or_default();
            state.early.insert(number, mem::replace(output, spare));
            return !state.stopped;
        }
        state.write(output);
        while let Some(mut early) = {
            let next = state.next;
            state.early.remove(&next)
        } {
            state.write(&mut early);
            state.spare.push(early);
        }
        self.advanced.notify_all();
        !state.stopped
    }

    /// Releases the workers that wait for a turn which will never come.
    pub fn stop(&self) {
        lock(&self.state).stopped = true;
        self.advanced.notify_all();
    }

    pub fn finish(self) -> Result<(), E> {
        self.state
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .error
            .map_or(Ok(()), Err)
    }
}

impl<S: FnMut(&[T]) -> Result<(), E>, T, E> State<S, T, E> {
    fn write(&mut self, output: &mut Vec<T>) {
        if !self.stopped && !output.is_empty() {
            self.error = (self.sink)(output).err();
            self.stopped = self.error.is_some();
        }
        output.clear();
        self.next += 1;
    }
}
