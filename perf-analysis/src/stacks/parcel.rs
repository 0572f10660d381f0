//! What a worker hands over for one batch, by numbers of its own.

use std::sync::Arc;

use perf_session::StackEnd;

use super::{Event, Sample, Thread};
use crate::collect::sites::Site;

pub(super) struct Parcel<N> {
    pub worker: usize,
    /// All events, whenever the worker learns of more.
    pub events: Vec<Event>,
    /// The sites and threads that the worker has numbered since its last parcel.
    pub sites: Vec<NamedSite>,
    pub threads: Vec<Thread>,
    pub entries: Vec<Entry>,
    /// The sites of each entry's stack, innermost first.
    pub stacks: Vec<u32>,
    pub notes: Vec<N>,
}

impl<N> Parcel<N> {
    pub fn new(worker: usize) -> Self {
        Self {
            worker,
            events: Vec::new(),
            sites: Vec::new(),
            threads: Vec::new(),
            entries: Vec::new(),
            stacks: Vec::new(),
            notes: Vec::new(),
        }
    }
}

#[derive(Clone)]
pub(super) struct NamedSite {
    pub site: Site,
    /// The name of its symbol.
    pub symbol: Option<Arc<[u8]>>,
}

pub(super) struct Entry {
    /// Its `thread` is the worker's number, and its `stack` is not set.
    pub sample: Option<Sample>,
    pub cut: Option<StackEnd>,
    /// How much of the parcel's `stacks` and `notes` is this entry's.
    pub sites: usize,
    pub note: usize,
}
