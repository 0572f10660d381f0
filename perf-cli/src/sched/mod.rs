//! `ferf sched`: what the scheduler did.

mod latency;
mod map;
mod record;
mod timehist;

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::RangeInclusive;

use anyhow::{Context as _, bail, ensure};
use perf_analysis::Roster;
use perf_analysis::sched::{Decoder, Event};
use perf_format::{RecordKind, SampleType};
use perf_session::{Item, Outcome, Records, Session};

use crate::context::Context;
use crate::input::InputArgs;
use crate::replay;
use crate::skipped::Skipped;
use crate::symbol_args::SymbolArgs;
use crate::terminal::Output;
use crate::text::putf;
use crate::tracepoints::Tracepoints;
use crate::{filter, reading, script};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    shared: SharedArgs,
    #[command(subcommand)]
    command: Command,
}

/// The options that may come before the subcommand as well as after it.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct SharedArgs {
    #[command(flatten)]
    input: InputArgs,
    /// Say more: name each thread on every line of `map`, and with `latency -H`, chart each row
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    #[arg(short = 'D', long, hide = true)]
    dump_raw_trace: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show how long each thread waited for a CPU
    #[command(aliases = ["lat", "late", "laten", "latenc"])]
    Latency(latency::Args),
    /// List each stretch that a thread spent on a CPU
    Timehist(Box<timehist::Args>),
    /// Draw which thread each CPU ran
    Map(map::Args),
    /// Print the samples, as `ferf script` does
    Script(Box<script::Args>),
    /// Record the scheduler's events on every CPU
    #[command(aliases = ["rec", "reco", "recor"])]
    Record(Box<crate::record::Args>),
    #[command(hide = true, alias = "stats")]
    Replay(Absent),
}

#[derive(Debug, clap::Args)]
struct Absent {
    words: Vec<OsString>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let outer = args.shared;
    match args.command {
        Command::Latency(args) => latency::run(&args, &args.shared.after(outer)?, context),
        Command::Timehist(args) => timehist::run(&args, &args.shared.after(outer)?, context),
        Command::Map(args) => map::run(&args, &args.shared.after(outer)?, context),
        Command::Script(mut args) => {
            args.input = input_after(&args.input, outer.input);
            args.verbose = args.verbose.saturating_add(outer.verbose);
            args.dump_raw_trace |= outer.dump_raw_trace;
            script::run(*args, context)
        }
        Command::Record(args) => record::run(*args, context),
        Command::Replay(_) => bail!("ferf lacks perf's `sched replay` and `sched stats`"),
    }
}

fn input_after(inner: &InputArgs, outer: InputArgs) -> InputArgs {
    InputArgs {
        input: inner.input.clone().or(outer.input),
        force: inner.force || outer.force,
        ..InputArgs::default()
    }
}

impl SharedArgs {
    /// Adds the options that came before the subcommand.
    fn after(&self, outer: Self) -> anyhow::Result<Self> {
        ensure!(
            !self.dump_raw_trace && !outer.dump_raw_trace,
            "-D is not supported here: `ferf sched script -D` dumps the records"
        );
        Ok(Self {
            input: input_after(&self.input, outer.input),
            verbose: self.verbose.saturating_add(outer.verbose),
            dump_raw_trace: false,
        })
    }
}

/// The one range of `--time`.
fn window(time: Option<&str>) -> anyhow::Result<RangeInclusive<u64>> {
    let range = time.map(|text| filter::interval(text, 0)).transpose();
    Ok((range.context("--time")?).map_or(0..=u64::MAX, |(start, stop)| start..=stop))
}

/// What a subcommand is shown.
enum Occurrence<'a> {
    Event(Event<'a>),
    /// The thread with this index in the roster has exited.
    Exit(usize),
    /// Any other sample, or a LOST record.
    Other,
}

/// A recording of the scheduler that is about to be read.
struct Pass<'a> {
    session: Session,
    decoder: Decoder,
    input: &'a InputArgs,
    context: &'a Context,
}

/// What is left of a [`Pass`] that has run.
struct Passed<'a> {
    roster: Roster,
    outcome: Outcome,
    skipped: Skipped,
    input: &'a InputArgs,
    context: &'a Context,
}

impl<'a> Pass<'a> {
    /// `wakings` is whether `sched_waking` counts as a wake-up.
    fn open(
        shared: &'a SharedArgs,
        symbols: &SymbolArgs,
        wakings: bool,
        context: &'a Context,
    ) -> anyhow::Result<Self> {
        let input = &shared.input;
        let mut settings = reading::settings(context, input, symbols, shared.verbose > 0)?;
        settings.records = Records::Only([Roster::RECORDS, &[RecordKind::LOST]].concat());
        let session = Session::new(input.open()?, settings);
        let metadata = session.metadata();
        let tracepoints = Tracepoints::new(metadata);
        let formats = replay::formats(&tracepoints, metadata, input, context);
        let decoder = Decoder::new(&formats, wakings, context.compat.dialect);
        let (decoder, name) = (decoder.with_context(|| input.name())?, input.name());
        let Some(switch) = decoder.switch_event() else {
            bail!("{name}: it has no sched:sched_switch events (`ferf sched record` records them)");
        };
        let needed = SampleType::CPU | SampleType::TIME | SampleType::RAW;
        ensure!(
            metadata.events()[switch].attr.sample_type.contains(needed),
            "{name}: its samples lack times, CPU numbers or fields (`ferf record -R` adds them)"
        );
        Ok(Self {
            session,
            decoder,
            input,
            context,
        })
    }

    /// How many CPUs the machine had available and online, if the recording says.
    fn cpus(&self) -> Option<(u32, u32)> {
        let counts = self.session.metadata().features().cpu_counts().ok()??;
        let most = perf_analysis::sched::MAX_CPUS;
        Some((counts.available.min(most), counts.online.min(most)))
    }

    fn run(
        self,
        mut visit: impl FnMut(&mut Roster, &Item<'_>, Occurrence<'_>) -> io::Result<()>,
    ) -> anyhow::Result<Passed<'a>> {
        let (mut roster, skipped) = (Roster::default(), Skipped::default());
        let outcome = self.session.for_each(|item| {
            let occurrence = match item.sample() {
                Some(sample) => (skipped.check(item, self.decoder.event(sample)).flatten())
                    .map_or(Occurrence::Other, Occurrence::Event),
                None => (roster.apply(item.record(), item.metadata()))
                    .filter(|_| item.record().kind() == RecordKind::EXIT)
                    .map_or(Occurrence::Other, Occurrence::Exit),
            };
            visit(&mut roster, item, occurrence)
        })?;
        Ok(Passed {
            roster,
            outcome,
            skipped,
            input: self.input,
            context: self.context,
        })
    }
}

impl Passed<'_> {
    /// The line on records that the kernel had no room for, if there were any.
    fn write_losses(&self, out: &mut Vec<u8>) {
        let (lost, chunks) = (
            self.outcome.lost_records,
            self.outcome.count(RecordKind::LOST),
        );
        let all: u64 = self.outcome.counts.values().sum();
        if lost > 0 {
            let share = lost as f64 / all as f64 * 100.0;
            putf!(
                out,
                "  INFO: {share:.3}% lost events ({lost} out of {all}, in {chunks} chunks)\n"
            );
        }
    }

    /// Writes the last of the text, and reports what was wrong with the recording.
    fn conclude(self, mut output: Output, text: &[u8]) -> anyhow::Result<()> {
        output.write_all(text)?;
        output.finish()?;
        reading::conclude(self.context, self.input, self.outcome)?;
        self.skipped.conclude(self.input)
    }
}
