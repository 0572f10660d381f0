//! Samples as Arrow record batches.

mod builder;
mod choice;
mod export;

use std::num::NonZero;
use std::sync::{Arc, Mutex};

use perf_session::Item;
use pyo3::prelude::*;

use self::builder::Members;
pub use self::choice::choose;
pub use self::export::Batch;
use crate::background::lock;
use crate::cell::{Cell, Names, Shape};
use crate::extract::Extractor;
use crate::pass::{Job, Packer, Pass};

/// The name and type of a column.
type Heading = (String, Shape);

struct Tabulator {
    layout: Vec<Heading>,
    members: Members,
    names: Arc<Names>,
    most_rows: usize,
    /// Whether a batch has been sent. A pass gives at least one, which has the schema.
    has_sent: bool,
}

impl Tabulator {
    fn take(&mut self) -> Batch {
        self.has_sent = true;
        let members = std::mem::replace(&mut self.members, Members::new(&self.layout));
        Batch::new(members.finish(&self.names))
    }
}

impl Packer for Tabulator {
    type Piece = Cell;
    type Parcel = Batch;

    fn make(&self) -> impl Fn(&mut Extractor<'_>, &Item<'_>, &mut Vec<Cell>) + Sync + use<> {
        |extractor, item, out| {
            if let Some(sample) = item.sample() {
                extractor.extract(item, sample, out);
            }
        }
    }

    fn pack(&mut self, mut cells: &[Cell], send: &mut dyn FnMut(Batch)) {
        while !cells.is_empty() {
            let room = (self.most_rows - self.members.rows()).saturating_mul(self.layout.len());
            let (now, later) = cells.split_at(room.min(cells.len()));
            self.members.extend(now);
            if self.members.rows() == self.most_rows {
                send(self.take());
            }
            cells = later;
        }
    }

    fn finish(mut self, send: &mut dyn FnMut(Batch)) {
        if self.members.rows() > 0 || !self.has_sent {
            send(self.take());
        }
    }
}

/// An iterator over batches.
#[pyclass(module = "ferf._ferf")]
pub struct Batches(Mutex<Pass<Batch>>);

impl Batches {
    pub fn start(job: Job, layout: Vec<Heading>, rows: Option<NonZero<usize>>) -> PyResult<Self> {
        let tabulator = Tabulator {
            members: Members::new(&layout),
            layout,
            names: job.query.names.clone(),
            most_rows: rows.map_or(usize::MAX, NonZero::get),
            has_sent: false,
        };
        Ok(Self(Pass::start(job, tabulator)?.into()))
    }
}

#[pymethods]
impl Batches {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Batch>> {
        lock(&self.0).next(py)
    }
}
