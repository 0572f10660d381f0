//! The code that each buffer's CPU ran over time, for decoders that run ahead of the merge.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use perf_format::CpuMode;
use perf_intelpt::{Code, Region, Space};

use super::pokes::Pokes;
use crate::pipeline::lock;
use crate::{Images, Task};

/// A thread, and its kernel's code, at some moment.
#[derive(Clone)]
pub(super) struct View {
    pub task: Arc<Task>,
    /// Views with the same number have the same code.
    pub space: u64,
    /// How many changes the kernel had made to its own.
    pub pokes: usize,
}

#[derive(Default)]
struct History {
    /// From which value of the time stamp counter on each view holds.
    views: VecDeque<(u64, View)>,
    /// The time that decoding has come to.
    reached: u64,
}

impl History {
    fn trim(&mut self) {
        while self
            .views
            .get(1)
            .is_some_and(|(time, _)| *time <= self.reached)
        {
            self.views.pop_front();
        }
    }
}

/// The views of every buffer.
pub(super) struct Spaces {
    images: Arc<Images>,
    pub pokes: Pokes,
    histories: Vec<Mutex<History>>,
    /// Every view from before this time has been added.
    horizon: AtomicU64,
}

impl Spaces {
    pub fn new(images: Arc<Images>, buffers: usize) -> Self {
        let histories = (0..buffers).map(|_| Mutex::default()).collect();
        Self {
            images,
            pokes: Pokes::default(),
            histories,
            horizon: AtomicU64::new(0),
        }
    }

    /// Says that no view from before `time` is yet to come. With `u64::MAX`, none at all.
    pub fn advance(&self, time: u64) {
        self.horizon.fetch_max(time, Ordering::AcqRel);
    }

    fn horizon(&self) -> u64 {
        self.horizon.load(Ordering::Acquire)
    }

    pub fn knows(&self, time: u64) -> bool {
        time.saturating_add(1) <= self.horizon()
    }

    /// Adds a view that holds from the horizon on. A buffer's first one holds from the start.
    pub fn add(&self, buffer: usize, view: &View) {
        let mut history = lock(&self.histories[buffer]);
        if history
            .views
            .back()
            .is_none_or(|(_, last)| last.space != view.space)
        {
            history.views.push_back((self.horizon(), view.clone()));
            history.trim();
        }
    }

    /// Lets go of the views of a buffer that had been replaced by this time.
    pub fn release(&self, buffer: usize, time: u64) {
        let mut history = lock(&self.histories[buffer]);
        history.reached = time;
        history.trim();
    }

    pub fn code(&self, buffer: usize) -> BufferCode<'_> {
        BufferCode {
            spaces: self,
            buffer,
            view: None,
        }
    }
}

/// What a decoder reads one buffer's code through.
pub(super) struct BufferCode<'a> {
    spaces: &'a Spaces,
    buffer: usize,
    view: Option<View>,
}

impl Code for BufferCode<'_> {
    fn select(&mut self, time: u64) -> Option<Space> {
        let horizon = self.spaces.horizon();
        if time.saturating_add(1) > horizon {
            return None;
        }
        let history = lock(&self.spaces.histories[self.buffer]);
        let next = history
            .views
            .partition_point(|(from, _)| *from <= time)
            .max(1);
        let until = history.views.get(next).map_or(horizon, |(from, _)| *from);
        self.view = history.views.get(next - 1).map(|(_, view)| view.clone());
        Some(Space::new(
            self.view.as_ref().map_or(0, |view| view.space),
            until,
        ))
    }

    fn region(&self, address: u64) -> Option<Region<'_>> {
        let (View { task, pokes, .. }, images) = (self.view.as_ref()?, &*self.spaces.images);
        let mapping = task.mapping(CpuMode::of_address(address), address, images)?;
        let whole = match task.mapped_code(&mapping, address, images) {
            Some(code) => Region::new(code.bytes.as_ptr() as u64, code.start, code.bytes),
            None => Region::new(mapping.image.index() as u64, address, &[]),
        };
        Some(self.spaces.pokes.apply(*pokes, address, whole))
    }
}
