//! `ferf trace`: the system calls of running tasks or in a recording, and the events between them.

pub mod architecture;
mod args;
mod arguments;
mod calls;
mod constants;
mod fields;
mod lines;
mod live;
mod selection;
mod style;
mod summary;
mod tally;

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use perf_analysis::Roster;
use perf_analysis::syscalls::{Decoder, Summary};
use perf_format::Reader;
use perf_session::{Item, Records, Session, event_name};

use self::architecture::Architecture;
pub use self::args::Args;
use self::args::{Command, LiveArgs, Looks, SummaryMode};
use self::calls::Calls;
use self::lines::{Lines, Moment, Source, State};
use self::selection::Selection;
use self::tally::{Sieve, Tally};
use crate::context::Context;
use crate::filter::Switch;
use crate::reading;
use crate::replay::{self, Callers};
use crate::rewrite::{Existing, TextFile};
use crate::skipped::Skipped;
use crate::terminal::Output;
use crate::tracepoints::Texts;

struct Trace<'a> {
    args: &'a Args,
    switch: Switch,
    sieve: Sieve,
    tally: Tally,
    lines: Lines<'a>,
}

pub fn run(mut args: Args, context: &Context) -> anyhow::Result<()> {
    if let Some(Command::Record(args)) = args.command.take() {
        return live::record(*args, context);
    }
    if args.input.input.is_none() {
        return live::run(args, context, |args, reader| show(args, reader, context));
    }
    ensure!(
        args.live == LiveArgs::default(),
        "-i goes with no command, and with none of -u, -m, -D, --no-inherit and --call-graph"
    );
    show(&args, args.input.open()?, context)
}

fn show(args: &Args, reader: Reader, context: &Context) -> anyhow::Result<()> {
    let input = &args.input;
    let mut settings = reading::settings(context, input, &args.symbols, args.verbose > 0)?;
    settings.records = Records::Only(Roster::RECORDS.into());
    let session = Session::new(reader, settings);
    let texts = Texts::new(input, session.metadata());
    let mut trace = Trace::new(args, &session, &texts, context)?;
    let (file, mut output) = match &args.output {
        Some(path) => TextFile::create(path, Existing::Replaced, input, context)
            .map(|(file, output)| (Some(file), output.at(path)))?,
        None => (None, context.error_output()?),
    };

    let out = &mut Vec::new();
    let ended = if args.shows_lines() || trace.switch.is_used() {
        session.for_each(|item| {
            trace.take(out, item);
            trace.pass_on(out, &mut output)
        })
    } else {
        Ok((trace.tally).add_all(session, &trace.sieve, &trace.lines.calls))
    };
    let outcome = match ended {
        Ok(outcome) => Some(outcome),
        Err(Stop::Full) => None,
        Err(Stop::Failed(error)) => return Err(error.into()),
    };
    let Tally { roster, summary } = &trace.tally;
    trace.lines.interrupt(out, roster);
    if let Some(summary) = summary {
        summary::write(out, summary, roster, &trace.lines.calls, args);
    }
    output.write_all(out)?;
    output.finish()?;
    file.map(TextFile::commit).transpose()?;
    if let Some(outcome) = outcome {
        args.symbols.note_unusable(&outcome.images);
        reading::conclude(context, input, outcome)?;
    }
    trace.sieve.skipped.conclude(input)
}

/// Why the rest of a recording is not read.
enum Stop {
    /// `--max-events` is reached.
    Full,
    Failed(io::Error),
}

impl<'a> Trace<'a> {
    fn new(
        args: &'a Args,
        session: &Session,
        texts: &'a Texts,
        context: &Context,
    ) -> anyhow::Result<Self> {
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
            "{name}: it has no system calls, page faults or tracepoints (`ferf trace record` records them)"
        );
        let long_size = tracepoints.data().map(|data| data.abi().long_size());
        let mut calls = Calls::new(Architecture::of(metadata, long_size).context(name)?);
        let names: Vec<_> = events
            .clone()
            .map(|event| event_name(metadata, event, dialect))
            .collect();
        let selection = Selection::new(args, metadata, &names, &formats, &mut calls)?;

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
            texts: looks
                .print_fmt
                .then(|| texts.writer(Arc::clone(session.images()))),
            state: State::default(),
        };
        let switches = [&args.switch_on, &args.switch_off];
        let by_thread = args.summary_mode == SummaryMode::Thread;
        Ok(Self {
            args,
            switch: Switch::new(switches, args.show_on_off_events, metadata, dialect)?,
            sieve: Sieve {
                decoder,
                selection,
                skipped: Skipped::default(),
            },
            tally: Tally {
                roster: Roster::default(),
                summary: args.shows_summary().then(|| Summary::new(by_thread)),
            },
            lines,
        })
    }

    #[inline]
    fn take(&mut self, out: &mut Vec<u8>, item: &Item<'_>) {
        let Self {
            sieve,
            tally,
            lines,
            ..
        } = self;
        let Some(sample) = item.sample() else {
            tally.roster.apply(item.record(), item.metadata());
            return;
        };
        let is_covered = self.switch.passes(sample.event) && sieve.selection.covers(sample);
        let Some((_, source)) = lines.events.get(sample.event).filter(|_| is_covered) else {
            return;
        };
        if lines.state.origin.is_none() && !self.args.time {
            lines.state.origin = sample.time;
        }
        let Some(mut act) = sieve.read(item, sample) else {
            return;
        };
        let (is_wanted, thread) = tally.add(&mut act, &sieve.selection, &lines.calls);
        if self.args.shows_lines()
            && (is_wanted || matches!(source, Source::Path(_) | Source::Paths(_)))
        {
            let roster = &tally.roster;
            let at = Moment {
                item,
                sample,
                roster,
                thread,
            };
            (sieve.skipped).check(item, lines.add(out, at, act.step, &sieve.decoder));
        }
    }

    #[inline]
    fn pass_on(&self, out: &mut Vec<u8>, output: &mut Output) -> Result<(), Stop> {
        if out.is_empty() {
            return Ok(());
        }
        output.write_all(out).map_err(Stop::Failed)?;
        out.clear();
        if self.args.input.is_live {
            output.flush().map_err(Stop::Failed)?;
        }
        if self.lines.is_full() {
            Err(Stop::Full)
        } else {
            Ok(())
        }
    }
}
