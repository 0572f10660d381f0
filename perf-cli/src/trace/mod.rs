//! `ferf trace -i`: the system calls in a recording, and the events between them.

mod architecture;
mod args;
mod arguments;
mod calls;
mod constants;
mod fields;
mod lines;
mod selection;
mod style;
mod summary;

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use perf_analysis::Roster;
use perf_analysis::syscalls::{Decoder, Summary};
use perf_session::{Item, Records, Session, event_name};

use self::architecture::Architecture;
pub use self::args::Args;
use self::args::{Looks, SummaryMode};
use self::calls::Calls;
use self::lines::{Lines, Moment, Source, State};
use self::selection::Selection;
use crate::context::Context;
use crate::reading;
use crate::replay::{self, Callers};
use crate::rewrite::{Existing, TextFile};
use crate::skipped::Skipped;
use crate::terminal::Output;
use crate::tracepoints::Texts;

struct Trace<'a> {
    args: &'a Args,
    decoder: Decoder,
    selection: Selection,
    roster: Roster,
    summary: Summary,
    lines: Lines<'a>,
    skipped: Skipped,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let input = &args.input;
    ensure!(
        args.workload.is_empty() && input.input.is_some(),
        "ferf's `trace` only reads recordings: name one with -i (`perf trace record` makes them)"
    );
    let mut settings = reading::settings(context, input, &args.symbols, args.verbose > 0)?;
    settings.records = Records::Only(Roster::RECORDS.into());
    let session = Session::new(input.open()?, settings);
    let texts = Texts::new(input, session.metadata());
    let mut trace = Trace::new(&args, &session, &texts, context)?;
    let (file, mut output) = match &args.output {
        Some(path) => TextFile::create(path, Existing::Replaced, input, context)
            .map(|(file, output)| (Some(file), output))?,
        None => (None, context.error_output()?),
    };

    let out = &mut Vec::new();
    let ended = session.for_each(|item| {
        trace.take(out, item);
        trace.pass_on(out, &mut output)
    });
    let outcome = match ended {
        Ok(outcome) => Some(outcome),
        Err(Stop::Full) => None,
        Err(Stop::Failed(error)) => return Err(error.into()),
    };
    trace.lines.interrupt(out, &trace.roster);
    if args.shows_summary() {
        summary::write(
            out,
            &trace.summary,
            &trace.roster,
            &trace.lines.calls,
            &args,
        );
    }
    output.write_all(out)?;
    output.finish()?;
    file.map(TextFile::commit).transpose()?;
    if let Some(outcome) = outcome {
        args.symbols.note_unusable(&outcome.images);
        reading::conclude(context, input, outcome)?;
    }
    trace.skipped.conclude(input)
}

/// Why the rest of a recording is not read.
enum Stop {
    /// `--max-events` is reached.
    Full,
    Failed(io::Error),
}

impl<'a> Trace<'a> {
    fn new(args: &'a Args, session: &Session, texts: &'a Texts, context: &Context) -> anyhow::Result<Self> {
        let (metadata, name, dialect) = (
            session.metadata(),
            args.input.name(),
            context.compat.dialect,
        );
        let tracepoints = texts.tracepoints();
        let formats = replay::formats(tracepoints, metadata, &args.input, context);
        let decoder =
            Decoder::new(metadata.events(), &formats, args.sched).context(name.clone())?;
        let events = 0..formats.len();
        ensure!(
            events
                .clone()
                .any(|event| decoder.reads(event) || formats[event].is_some()),
            "{name}: it has no system calls, page faults or tracepoints (`perf trace record` records them)"
        );
        let long_size = tracepoints.data().map(|data| data.abi().long_size());
        let mut calls = Calls::new(Architecture::of(metadata, long_size).context(name)?);
        let names: Vec<_> = events
            .clone()
            .map(|event| event_name(metadata, event, dialect))
            .collect();
        let selection = Selection::new(args, metadata, &names, &formats, &mut calls, dialect)?;

        let mut looks = Looks::new(args, &context.config)?;
        let has_faults = |event: usize| decoder.reads(event) && formats[event].is_none();
        looks.durations &= events.clone().any(has_faults)
            || selection.wants_calls(events.filter(|event| decoder.reads_calls(*event)));
        let sources = formats
            .iter()
            .map(|format| Source::new(*format, args, &calls));
        let lines = Lines {
            args,
            looks,
            events: names.into_iter().zip(sources).collect(),
            calls,
            callers: Callers::new(session, context.compat.release),
            texts: looks.print_fmt.then(|| texts.writer(Arc::clone(session.images()))),
            state: State::default(),
        };
        Ok(Self {
            args,
            decoder,
            selection,
            roster: Roster::default(),
            summary: Summary::new(args.summary_mode == SummaryMode::Thread),
            lines,
            skipped: Skipped::default(),
        })
    }

    #[inline]
    fn take(&mut self, out: &mut Vec<u8>, item: &Item<'_>) {
        let Some(sample) = item.sample() else {
            self.roster.apply(item);
            return;
        };
        if !self.selection.covers(sample) || sample.event >= self.lines.events.len() {
            return;
        }
        if self.lines.state.origin.is_none() && !self.args.time {
            self.lines.state.origin = sample.time;
        }
        if self.skipped.check(item, self.selection.passes(sample)) != Some(true) {
            return;
        }
        let step = self.skipped.check(item, self.decoder.step(sample));
        let Some(mut step) = step.filter(|step| step.is_some() || self.args.shows_lines()) else {
            return;
        };
        let thread = self.roster.enter(sample.pid, sample.tid);
        if self.roster[thread].is_narrow {
            step = step.map(|step| self.lines.calls.widen(step));
        }
        let gives_path = matches!(self.lines.events[sample.event].1, Source::Path(_));
        if !(self.selection.names(sample.event, step) || gives_path) {
            return;
        }
        if let Some(step) = step.filter(|_| self.args.shows_summary()) {
            self.summary.add(thread, sample.time.unwrap_or(0), step);
        }
        if self.args.shows_lines() {
            let roster = &self.roster;
            let at = Moment {
                item,
                sample,
                roster,
                thread,
            };
            self.skipped
                .check(item, self.lines.add(out, at, step, &self.decoder));
        }
    }

    #[inline]
    fn pass_on(&self, out: &mut Vec<u8>, output: &mut Output) -> Result<(), Stop> {
        if out.is_empty() {
            return Ok(());
        }
        output.write_all(out).map_err(Stop::Failed)?;
        out.clear();
        if self.lines.is_full() {
            Err(Stop::Full)
        } else {
            Ok(())
        }
    }
}
