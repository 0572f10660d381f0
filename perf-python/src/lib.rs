//! The native half of the `ferf` Python module. The public half is in `python/ferf`.
//!
//! A pass over a recording runs on threads that never touch Python. Its workers turn each sample
//! into cells, one for each column. Those then become Arrow arrays, or stay in a `Sample` until
//! an attribute is asked for.
#![cfg(feature = "extension")]

mod background;
mod cell;
mod column;
mod error;
mod extract;
mod fields;
mod live;
mod pass;
mod record;
mod sample;
mod source;
mod table;

/// The native half of `ferf`.
#[pyo3::pymodule]
mod _ferf {
    #[pymodule_export]
    use crate::{
        error::{DamagedError, Error, FormatError, LossWarning},
        live::{Child, Counters, Recorder},
        record::Record,
        sample::{Entries, Sample},
        source::Source,
        table::{Batch, Batches},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
