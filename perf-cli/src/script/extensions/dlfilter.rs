//! `--dlfilter` and `--list-dlfilters`.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Context as _;
use bstr::ByteSlice;
use perf_scripting::Installation;
use perf_scripting::dlfilter::{self, Error, Filter, Loaded, Stage};
use perf_session::{Images, Item};

use super::{ExtensionArgs, Knowledge};
use crate::context::Context;
use crate::script::Plan;
use crate::terminal::Output;
use crate::text::cells::Put;

const FLAG: &str = "--dlfilter";
const NAME_WIDTH: usize = 36;

/// A filter that has started. Once it has failed, it keeps no sample.
pub struct Dlfilter {
    judges_early: bool,
    state: Mutex<State>,
}

struct State {
    filter: Filter,
    failure: Option<Error>,
    has_failed: bool,
}

impl Dlfilter {
    /// Starts the filter that the flags name, if any.
    pub fn start(
        args: &ExtensionArgs,
        knowledge: Arc<Knowledge>,
        plan: &Plan,
        images: &Arc<Images>,
        output: &mut Output,
    ) -> anyhow::Result<Option<Self>> {
        let Some(name) = &args.dlfilter else {
            return Ok(None);
        };
        check_linking()?;
        // SAFETY: the user has asked for this library to run, and ferf never uses C's `stdout`.
        let filter = unsafe { Loaded::open(name, &args.dlarg, &Installation::find(), knowledge) };
        let (filter, mut text) = (filter.context(FLAG)?, Vec::new());
        let started = filter.start(images, super::options(plan), &mut text);
        output.write_all(&text).and_then(|()| output.flush())?;
        let filter = started.context(FLAG)?;
        Ok(Some(Self {
            judges_early: filter.judges_early(),
            state: Mutex::new(State {
                filter,
                failure: None,
                has_failed: false,
            }),
        }))
    }

    pub fn judges_early(&self) -> bool {
        self.judges_early
    }

    /// What the filter prints goes to `out`.
    pub fn keeps(&self, item: &Item<'_>, stage: Stage, out: &mut Vec<u8>) -> bool {
        let state = &mut *self.lock();
        !state.has_failed
            && (state.filter.keeps(item, stage, out)).unwrap_or_else(|error| {
                (state.failure, state.has_failed) = (Some(error), true);
                false
            })
    }

    /// Gives the filter's failure, once.
    pub fn check(&self) -> anyhow::Result<()> {
        self.lock().failure.take().map_or(Ok(()), Err).context(FLAG)
    }

    pub fn stop(self, output: &mut Output) -> anyhow::Result<()> {
        let (checked, mut text) = (self.check(), Vec::new());
        let state = self.state.into_inner();
        let stopped = (state.unwrap_or_else(PoisonError::into_inner).filter).stop(&mut text);
        output.write_all(&text)?;
        checked.and(stopped.context(FLAG))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// In a static program, a library would bring a second C library, with a `stdout` of its own.
fn check_linking() -> anyhow::Result<()> {
    anyhow::ensure!(
        !cfg!(target_feature = "crt-static"),
        "this ferf is linked statically, so it cannot load a {FLAG}: \
         use the one in the .deb, or from `cargo install`"
    );
    Ok(())
}

pub fn list(context: &Context, verbose: bool) -> anyhow::Result<()> {
    check_linking()?;
    let mut text = b"List of available dlfilters:\n".to_vec();
    // SAFETY: only a filter's own code can describe it, and the user has asked for that.
    for filter in unsafe { dlfilter::list(&Installation::find()) } {
        let name = filter.path.file_name().unwrap_or_default().as_bytes();
        text.put(b"  ").left(name, NAME_WIDTH).put(b" ");
        text.put(&filter.summary).put(b"\n");
        for line in filter.details.lines().filter(|_| verbose) {
            text.spaces(NAME_WIDTH + 3).put(line).put(b"\n");
        }
    }
    let mut output = context.unpaged_output()?;
    output.write_all(&text)?;
    Ok(output.finish()?)
}
