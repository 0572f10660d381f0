//! What stands in for `tracepoints.rs` without the feature: they are samples like any others.

use perf_format::Metadata;
use perf_session::{Dialect, Sample};

use super::encoder::Happening;

pub(super) struct Tracepoints;

impl Tracepoints {
    pub fn new(_: &Metadata, _: Dialect) -> Self {
        Self
    }

    pub fn has_switches(&self) -> bool {
        false
    }

    pub fn intern_names(&self, _: &mut Vec<u8>) {}

    pub fn read(&self, _: &Sample<'_>) -> Option<Happening> {
        None
    }
}
