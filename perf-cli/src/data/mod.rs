//! `ferf data convert`: a recording in the format of another tool.

#[cfg(feature = "tracepoint")]
mod ctf;
mod json;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{bail, ensure};
use perf_session::{Item, Outcome, Records, Session};

use crate::context::Context;
use crate::filter::{FilterArgs, Filters};
use crate::gaps;
use crate::input::InputArgs;
use crate::skipped::Skipped;
use crate::symbol_args::SymbolArgs;
use crate::{reading, terminal};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to do with the recording
    action: Action,
    #[command(flatten)]
    input: InputArgs,
    /// Write perf's JSON to this file, or - for stdout; -f overwrites it
    #[arg(long, value_name = "FILE")]
    to_json: Option<PathBuf>,
    /// Write the Common Trace Format to this directory
    #[arg(long, value_name = "DIR")]
    to_ctf: Option<PathBuf>,
    /// CTF: add the records of names, forks, exits and mappings
    #[arg(long)]
    all: bool,
    /// CTF: give the time of day, for a recording made with `perf record -k`
    #[arg(long)]
    tod: bool,
    /// Only these times: "START,STOP ...", 10%/2,... or 0%-10%,...
    #[arg(long, value_name = "RANGES")]
    time: Option<String>,
    /// Say why each file has no symbols
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    symbols: SymbolArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Action {
    Convert,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let Action::Convert = args.action;
    match (&args.to_json, &args.to_ctf) {
        (Some(path), None) => {
            ensure!(!args.all && !args.tod, "--all and --tod need --to-ctf");
            json::convert(path, &args, context)
        }
        #[cfg(feature = "tracepoint")]
        (None, Some(path)) => ctf::convert(path, &args, context),
        #[cfg(not(feature = "tracepoint"))]
        (None, Some(_)) => bail!("--to-ctf: {}", crate::tracepoints::MISSING),
        _ => bail!("give either --to-json or --to-ctf"),
    }
}

/// What workers share while they convert.
struct Conversion<'a> {
    args: &'a Args,
    context: &'a Context,
    filters: Filters,
    outside: AtomicU64,
    skipped: Skipped,
}

impl<'a> Conversion<'a> {
    fn open(
        args: &'a Args,
        records: Records,
        context: &'a Context,
    ) -> anyhow::Result<(Self, Session)> {
        let mut settings =
            reading::settings(context, &args.input, &args.symbols, args.verbose > 0)?;
        settings.records = records;
        settings.preload_kernel = args.to_json.is_some();
        let session = Session::new(args.input.open()?, settings);
        gaps::note_trace(&args.input, &session);
        let filters = FilterArgs {
            time: args.time.clone(),
            ..FilterArgs::default()
        };
        let conversion = Self {
            args,
            context,
            filters: Filters::new(&filters, session.metadata())?,
            outside: AtomicU64::new(0),
            skipped: Skipped::default(),
        };
        Ok((conversion, session))
    }

    #[inline]
    fn keeps(&self, item: &Item<'_>) -> bool {
        let time = item.sample().and_then(|sample| sample.time);
        let keeps = self.filters.keeps_time(time.unwrap_or(0));
        if !keeps {
            self.outside.fetch_add(1, Ordering::Relaxed);
        }
        keeps
    }

    /// Says what was converted, and then what was wrong with the recording.
    fn conclude(self, outcome: Outcome, path: &std::path::Path) -> anyhow::Result<()> {
        let (args, name) = (self.args, self.args.input.name());
        self.context.progress.end();
        let but = match self.outside.into_inner() {
            0 => String::new(),
            count => format!(", but for {count} samples outside --time"),
        };
        terminal::message(format_args!("converted {name} to {}{but}", path.display()));
        args.symbols.note_unusable(&outcome.images);
        if args.verbose > 0 {
            gaps::note_missing_symbols(&outcome.images);
        }
        reading::conclude(self.context, &args.input, outcome)?;
        self.skipped.conclude(&args.input)
    }
}
