//! What `record` says on stderr. The lines in brackets are perf's, which scripts look for.

use std::fmt::Arguments;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use perf_record::event::Selector;
use perf_record::record::Summary;

use super::Args;
use super::outputs::Outputs;
use crate::compat::Release;
use crate::measure::attributes;
use crate::terminal;

#[derive(Clone, Copy)]
pub struct Voice {
    is_quiet: bool,
}

impl Voice {
    pub fn of(args: &Args) -> Self {
        Self {
            is_quiet: args.quiet,
        }
    }

    pub fn line(self, text: Arguments<'_>) {
        if !self.is_quiet {
            // A recording goes on without its stderr.
            let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
        }
    }

    pub fn warn(self, text: &str) {
        if !self.is_quiet {
            terminal::message(format_args!("warning: {text}"));
        }
    }

    pub fn progress(self, text: Arguments<'_>) {
        self.line(format_args!("[ perf record: {text} ]"));
    }

    pub fn events(self, enabled: bool, name: Option<&str>) {
        let state = if enabled { "enabled" } else { "disabled" };
        match name {
            Some(name) => self.line(format_args!("Event {name} {state}")),
            None => self.line(format_args!("Events {state}")),
        }
    }

    pub fn dumped(self, name: Option<&Path>) {
        if let Some(name) = name {
            self.progress(format_args!("Dump {}", name.display()));
        }
    }

    /// The last lines. `stamped` is the file's name, if that has a time in it.
    pub fn captured(
        self,
        summary: &Summary,
        outputs: &Outputs,
        stamped: Option<&Path>,
        wakeups: u64,
    ) {
        self.progress(format_args!("Woken up {wakeups} times to write data"));
        self.dumped(stamped);
        let (megabytes, samples) = (summary.size as f64 / f64::from(1 << 20), summary.samples);
        let (name, suffix) = (outputs.name(), stamped.map_or("", |_| ".<timestamp>"));
        self.progress(format_args!(
            "Captured and wrote {megabytes:.3} MB {name}{suffix} ({samples} samples)"
        ));
    }

    pub fn attributes(self, events: &[Selector], release: Release) {
        self.line(format_args!("{}", attributes(events, release).trim_end()));
    }

    /// Warns of what an output lacks, and fails if it was cut short.
    pub fn conclude(self, summary: Summary, outputs: &Outputs) -> anyhow::Result<()> {
        summary
            .warnings
            .iter()
            .for_each(|warning| self.warn(warning));
        let (lost, kept) = (summary.lost, summary.samples);
        if lost > 0 {
            let share = lost as f64 / (lost + kept) as f64 * 100.0;
            self.warn(&format!(
                "{lost} samples were lost ({share:.2}%): enlarge the buffers with -m, or sample less often"
            ));
        }
        if summary.throttled > 0 {
            self.warn(&format!(
                "the kernel paused sampling {} times because it was too fast: sample less often",
                summary.throttled
            ));
        }
        let cause = match summary.failure {
            None => return Ok(()),
            // Left bare, a closed pipe stays recognisable.
            Some(perf_format::Error::Io(cause)) => anyhow::Error::new(cause),
            Some(other) => other.into(),
        };
        Err(cause)
            .with_context(|| format!("{}: it ends early, with {kept} samples", outputs.name()))
    }
}
