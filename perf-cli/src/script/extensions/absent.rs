//! What stands in for `handlers` in a ferf that was built without the `tracepoint` feature.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::ensure;
use perf_format::Metadata;
use perf_session::{Outcome, Session, Settings};

use super::Knowledge;
use crate::context::Context;
use crate::script::{Args, Plan};
use crate::tracepoints::MISSING;

pub enum Request {}

impl Request {
    pub fn take(args: &Args, _: &Context) -> anyhow::Result<ControlFlow<(), Option<Self>>> {
        let own = &args.extensions;
        ensure!(
            own.script.is_none() && own.gen_script.is_none() && !own.list && own.words.is_empty(),
            "scripting (-s, -g, -l): {MISSING}"
        );
        Ok(ControlFlow::Continue(None))
    }

    pub fn start(self, _: &Args, _: Arc<Knowledge>) -> anyhow::Result<Handlers> {
        match self {}
    }
}

pub enum Handlers {}

impl Handlers {
    pub fn adjust(&self, _: &mut Plan, _: &mut Settings) {
        match *self {}
    }

    pub fn run(self, _: Session, _: &Plan, _: &Args, _: &Context) -> anyhow::Result<Outcome> {
        match self {}
    }
}

pub fn system_calls(_: &Metadata) -> Option<fn(usize) -> Option<&'static str>> {
    None
}
