//! `ferf sched`: what the scheduler did.

mod latency;
mod map;
mod pass;
mod record;
mod timehist;

use std::ffi::OsString;
use std::ops::RangeInclusive;

use anyhow::{Context as _, bail, ensure};

use crate::context::Context;
use crate::input::InputArgs;
use crate::{filter, script};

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
