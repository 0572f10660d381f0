//! Counting and sampling what runs now.

mod child;
mod counters;
mod recorder;
mod spool;

use perf_record::Target;
use perf_record::event::{Catalog, Selector};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub use self::child::Child;
pub use self::counters::Counters;
pub use self::recorder::Recorder;
use crate::error::of_measuring;

/// The attributes of `ferf._subject.Subject`: what is measured, and where.
#[derive(FromPyObject)]
pub struct Subject {
    events: String,
    pids: Vec<i32>,
    tids: Vec<i32>,
    inherit: bool,
    awaits_exec: bool,
}

impl Subject {
    fn selectors(&self, catalog: &Catalog) -> PyResult<Vec<Selector>> {
        catalog
            .parse(&self.events)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn target(&self) -> PyResult<Target> {
        let target = match self.tids.is_empty() {
            true => Target::processes(&self.pids),
            false => Target::threads(&self.tids),
        };
        match target.map_err(of_measuring)? {
            // A process that ends just now has no threads, and none would stand for every task.
            target if target.is_machine_wide() => {
                Err(PyValueError::new_err("there is no thread to measure"))
            }
            target => Ok(target),
        }
    }
}
