//! What stands in for `mod.rs` in a ferf that was built without the `tracepoint` feature.

mod memo;

use std::sync::{Arc, Once};

use anyhow::bail;
use perf_format::{Attr, EventType, Metadata};
use perf_session::{Images, Item};

pub use self::memo::Memo;
use crate::input::InputArgs;
use crate::terminal;

pub const MISSING: &str = "this ferf was built without the `tracepoint` feature";

pub fn level() -> Option<(String, u32)> {
    None
}

pub fn ensure_built() -> anyhow::Result<()> {
    bail!(MISSING)
}

#[derive(Clone, Debug, Default)]
pub struct Tracepoints(());

impl Tracepoints {
    pub fn new(_: &Metadata) -> Self {
        Self(())
    }

    pub fn name(&self, _: &Attr) -> Option<String> {
        None
    }

    pub fn field_names(&self, _: &Attr) -> anyhow::Result<Vec<&str>> {
        bail!(MISSING)
    }

    pub fn field_width(&self, _: &Attr, _: &str) -> Option<(usize, bool)> {
        None
    }
}

pub struct Texts {
    tracepoints: Tracepoints,
    input: String,
    warning: Once,
}

impl Texts {
    pub fn new(input: &InputArgs, metadata: &Metadata) -> Self {
        Self {
            tracepoints: Tracepoints::new(metadata),
            input: input.name(),
            warning: Once::new(),
        }
    }

    pub fn with_addresses(self) -> Self {
        self
    }

    pub fn tracepoints(&self) -> &Tracepoints {
        &self.tracepoints
    }

    pub fn needs_symbols(&self) -> bool {
        false
    }

    pub fn writer(&self, _: Arc<Images>) -> Writer<'_> {
        Writer(self)
    }
}

pub struct Writer<'a>(&'a Texts);

impl Writer<'_> {
    pub fn write(&mut self, item: &Item<'_>, _: &mut Vec<u8>) {
        let kind = item
            .sample()
            .map(|sample| item.metadata().events()[sample.event].attr.kind);
        if kind == Some(EventType::TRACEPOINT) {
            self.0.warning.call_once(|| {
                let input = &self.0.input;
                terminal::message(format_args!(
                    "{input}: warning: the fields of tracepoints are left out: {MISSING}"
                ));
            });
        }
    }

    pub fn write_pairs(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        self.write(item, out);
    }

    pub fn write_field(&mut self, item: &Item<'_>, _: &str, out: &mut Vec<u8>) {
        self.write(item, out);
    }

    pub fn write_content(&mut self, item: &Item<'_>, _: &str, out: &mut Vec<u8>) {
        self.write(item, out);
    }
}
