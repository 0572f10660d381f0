//! `flamegraph -- COMMAND`: the recording that is made for it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use perf_record::event::Catalog;
use tempfile::TempDir;

use crate::context::Context;
use crate::input::DEFAULT_FILE;
use crate::record::values::{self, Chains, Frequency};
use crate::record::{self, Ending, Job, Outputs};
use crate::rewrite::is_standard_output;
use crate::stacks::StackArgs;

/// Unwinding needs no frame pointers, and only the used part of each copy is stored.
const CHAINS: &str = "dwarf,65528";
/// A prime, so that samples do not fall in step with a timer.
const FREQUENCY: &str = "997";

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct RecordingArgs {
    /// Samples in a second, or `max` [default: 997]
    #[arg(short = 'F', long, value_name = "HZ", value_parser = values::frequency)]
    freq: Option<Frequency>,
    /// How stacks are taken: fp, dwarf[,BYTES] or lbr [default: dwarf,65528]
    #[arg(long, value_name = "MODE", value_parser = values::chains)]
    call_graph: Option<Chains>,
    /// Also record where threads wait
    #[arg(long)]
    off_cpu: bool,
    /// Keep the recording, in this file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The command to run and record, in place of -i
    #[arg(
        trailing_var_arg = true,
        value_name = "COMMAND",
        conflicts_with = "input"
    )]
    pub command: Vec<OsString>,
}

pub struct Recorded {
    pub path: PathBuf,
    scratch: TempDir,
    ending: Ending,
}

impl RecordingArgs {
    /// Whether any option says how to record.
    pub fn has_options(&self) -> bool {
        self.freq.is_some() || self.call_graph.is_some() || self.off_cpu || self.save.is_some()
    }

    /// Records the command, if there will be a place for its `graph`.
    pub fn run(
        &self,
        stacks: &StackArgs,
        graph: &Path,
        baseline: Option<&OsStr>,
        context: &Context,
    ) -> anyhow::Result<Recorded> {
        let old = graph.metadata().ok();
        let takes_stdout = graph == "-" || old.as_ref().is_some_and(is_standard_output);
        if !takes_stdout && old.is_none_or(|old| old.is_file() || old.is_dir()) {
            ensure!(!graph.is_dir(), "{}: it is a directory", graph.display());
            let directory = std::path::absolute(graph)?.with_file_name("");
            tempfile::tempfile_in(directory).with_context(|| graph.display().to_string())?;
        }
        let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
        let path = self
            .save
            .clone()
            .unwrap_or_else(|| scratch.path().join(DEFAULT_FILE));
        ensure!(
            !is_same_place(&path, graph)
                && baseline.is_none_or(|it| !is_same_place(&path, it.as_ref()))
                && path.as_os_str() != "-"
                && path.metadata().map_or(true, |it| it.is_file()),
            "--save needs a file of its own"
        );
        let args = record::Args {
            freq: Some(self.freq.map_or_else(|| values::frequency(FREQUENCY), Ok)?),
            call_graph: Some(self.call_graph.map_or_else(|| values::chains(CHAINS), Ok)?),
            off_cpu: self.off_cpu,
            sample_cpu: stacks.filters.cpu.is_some() || stacks.choice.socket_filter.is_some(),
            switch_events: stacks.choice.parallelism.is_some(),
            output: Some(path.clone()),
            no_buildid_cache: self.save.is_none(),
            // Losses are reported by the reader.
            quiet: true,
            spares_standard_output: takes_stdout,
            workload: self.command.clone(),
            ..record::Args::default()
        };
        let catalog = Catalog::running();
        let events = (stacks.event.as_ref())
            .map(|event| catalog.parse(&event.to_string_lossy()))
            .transpose()?;
        let outputs = Outputs::new(&args)?;
        let ending =
            Job::new(args, catalog, events.unwrap_or_default(), context)?.run(outputs, None)?;
        context.timings.lap("recording");
        Ok(Recorded {
            path,
            scratch,
            ending,
        })
    }
}

/// Neither file need exist yet.
fn is_same_place(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| {
        let path = path
            .canonicalize()
            .or_else(|_| std::path::absolute(path))
            .ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    resolved(a).is_some_and(|a| Some(a) == resolved(b))
}

impl Recorded {
    /// Removes the recording unless it was to be kept, and ends as the command did.
    pub fn end(self) -> anyhow::Result<()> {
        drop(self.scratch);
        self.ending.follow();
        Ok(())
    }
}
