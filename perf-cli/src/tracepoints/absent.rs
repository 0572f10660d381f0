//! What stands in for `mod.rs` in a ferf that was built without the `tracepoint` feature.

use anyhow::bail;
use perf_format::{Attr, Metadata};

pub const MISSING: &str = "this ferf was built without the `tracepoint` feature";

#[derive(Clone, Debug, Default)]
pub struct Tracepoints;

impl Tracepoints {
    pub fn new(_: &Metadata) -> Self {
        Self
    }

    pub fn name(&self, _: &Attr) -> Option<String> {
        None
    }

    pub fn field_names(&self, _: &Attr) -> anyhow::Result<Vec<&str>> {
        bail!(MISSING)
    }
}
