//! One run over a recording, which keeps a little ahead of Python.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};

use perf_session::{Item, Outcome, Session};
use pyo3::prelude::*;

use crate::background;
use crate::error::{self, DamagedError, Error};
use crate::extract::{Extractor, Query};

/// How many parcels may wait for Python.
const BACKLOG: usize = 2;

/// Gathers the output of workers, in order, into parcels for Python.
pub trait Packer: Send + 'static {
    /// What workers make.
    type Piece: Default + Send;
    type Parcel: Send + 'static;

    fn make(
        &self,
    ) -> impl Fn(&mut Extractor<'_>, &Item<'_>, &mut Vec<Self::Piece>) + Sync + use<Self>;
    fn pack(&mut self, pieces: &[Self::Piece], send: &mut dyn FnMut(Self::Parcel));
    /// Sends what is left.
    fn finish(self, send: &mut dyn FnMut(Self::Parcel));
}

/// A recording that is ready for a pass.
pub struct Job {
    pub name: String,
    pub session: Session,
    pub query: Query,
    pub threads: Option<NonZero<usize>>,
}

enum Message<T> {
    Parcel(T),
    End {
        warnings: Vec<String>,
        damage: Option<String>,
    },
}

/// Dropping it stops the threads.
pub struct Pass<T> {
    /// `None` after the end.
    receiver: Option<Receiver<Message<T>>>,
    is_dropped: Arc<AtomicBool>,
    /// The process that has the threads.
    owner: u32,
}

impl<T: Send + 'static> Pass<T> {
    pub fn start<P: Packer<Parcel = T>>(job: Job, mut packer: P) -> PyResult<Self> {
        let Job {
            name,
            session,
            query,
            threads,
        } = job;
        // The global pool would be gone in the child of a fork, and held up by an idle iterator.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZero::get));
        let pool = pool
            .build()
            .map_err(|error| Error::new_err(error.to_string()))?;
        let (sender, receiver) = sync_channel(BACKLOG);
        let pass = Self {
            receiver: Some(receiver),
            is_dropped: Arc::default(),
            owner: std::process::id(),
        };
        let is_dropped = pass.is_dropped.clone();
        let work = move || {
            let (images, make) = (session.images().clone(), packer.make());
            let mut send = |parcel| drop(sender.send(Message::Parcel(parcel)));
            let outcome = session.map_ordered(
                || Extractor::new(&query, &images),
                |extractor, item, out| match is_dropped.load(Relaxed) {
                    // The sink is what stops a session, and it is called only for some output.
                    true => out.push(P::Piece::default()),
                    false => make(extractor, item, out),
                },
                |pieces| {
                    let is_wanted = !is_dropped.load(Relaxed);
                    is_wanted.then(|| packer.pack(pieces, &mut send)).ok_or(())
                },
            );
            if let Ok(outcome) = outcome {
                packer.finish(&mut send);
                drop(sender.send(ending(&name, &outcome)));
            }
        };
        background::spawn(move || pool.install(work))?;
        Ok(pass)
    }

    /// The next parcel. After the last, this warns of losses and raises for damage, once.
    pub fn next(&mut self, py: Python<'_>) -> PyResult<Option<T>> {
        let Some(receiver) = &mut self.receiver else {
            return Ok(None);
        };
        if self.owner != std::process::id() {
            return Err(Error::new_err(
                "a pass cannot go on after a fork: start another in this process",
            ));
        }
        match background::receive(py, receiver)? {
            Message::Parcel(parcel) => Ok(Some(parcel)),
            Message::End { warnings, damage } => {
                self.receiver = None;
                error::warn(py, &warnings)?;
                damage.map_or(Ok(None), |text| Err(DamagedError::new_err(text)))
            }
        }
    }
}

impl<T> Drop for Pass<T> {
    fn drop(&mut self) {
        self.is_dropped.store(true, Relaxed);
        if self.owner != std::process::id() {
            // A thread that the fork left behind may hold the channel's lock.
            std::mem::forget(self.receiver.take());
        }
    }
}

fn ending<T>(name: &str, outcome: &Outcome) -> Message<T> {
    let counts = [
        // A recorder reports the same losses both ways.
        (
            outcome.lost_records.max(outcome.lost_samples),
            "records were lost while recording",
        ),
        (
            outcome.aux_faults.truncated,
            "pieces of the trace were lost while recording",
        ),
        (
            outcome.unknown_ids,
            "samples have an id that is not in the header",
        ),
        (
            outcome.trace_errors,
            "errors interrupted the decoding of the trace",
        ),
        (
            outcome.untraced.len() as u64,
            "binaries were not found, so their part of the trace is left out",
        ),
        (outcome.late, "records are out of order"),
        (outcome.unlisted_maps, "processes lack their mappings"),
        (
            outcome.replaced.len() as u64,
            "binaries were replaced while recording, so names may be wrong",
        ),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    Message::End {
        warnings: counts
            .map(|(count, what)| format!("{name}: {count} {what}"))
            .collect(),
        damage: outcome
            .damage
            .as_ref()
            .map(|error| format!("{name}: {error}")),
    }
}
