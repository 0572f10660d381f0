//! The options and settings of `trace`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::ensure;

use crate::config::Config;
use crate::input::InputArgs;
use crate::record::{self, values};
use crate::symbol_args::SymbolArgs;
use crate::text::put;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) input: InputArgs,
    /// Write to this file, or - for stdout [default: stderr]
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Only these system calls and events, which may be patterns; after a leading !, all others
    #[arg(short, long, visible_alias = "expr", value_name = "NAME,...")]
    pub(super) event: Vec<String>,
    /// Only the events whose fields pass this test, as in `perf record --filter`
    #[arg(long, value_name = "FILTER")]
    pub(super) filter: Option<String>,
    /// Show system calls even if -e names none
    #[arg(long)]
    pub(super) syscalls: Option<bool>,
    /// Only these page faults
    #[arg(short = 'F', long, value_name = "KIND", num_args = 0..=1, default_missing_value = "maj")]
    pub(super) pf: Option<Faults>,
    /// Only the system calls that failed
    #[arg(long)]
    pub(super) failure: bool,
    /// Only the system calls that took at least this long
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    pub(super) duration: Option<f64>,
    /// Only these processes
    #[arg(short, long, value_name = "PID,...")]
    pub(super) pid: Option<String>,
    /// Only these threads
    #[arg(short, long, value_name = "TID,...")]
    pub(super) tid: Option<String>,
    /// Leave out these threads
    #[arg(long, value_name = "TID,...")]
    pub(super) filter_pids: Option<String>,
    /// Only these CPUs, such as 0,2-3
    #[arg(short = 'C', long, value_name = "CPU,...")]
    pub(super) cpu: Option<String>,
    /// Start showing at this event
    #[arg(long, value_name = "EVENT")]
    pub(super) switch_on: Option<OsString>,
    /// Stop showing at this event
    #[arg(long, value_name = "EVENT")]
    pub(super) switch_off: Option<OsString>,
    /// Show the events of --switch-on and --switch-off too
    #[arg(long)]
    pub(super) show_on_off_events: bool,
    /// Stop after this many lines of calls and events
    #[arg(long, value_name = "N")]
    pub(super) max_events: Option<u64>,

    /// Show only a summary of the system calls
    #[arg(short, long)]
    pub(super) summary: bool,
    /// Show the summary after the lines
    #[arg(short = 'S', long)]
    pub(super) with_summary: bool,
    /// Count each error in the summary; implies -s without -S
    #[arg(long)]
    pub(super) errno_summary: bool,
    /// What the summary has a table for
    #[arg(long, value_name = "MODE", default_value = "thread")]
    pub(super) summary_mode: SummaryMode,
    /// The most rows of a table
    #[arg(long, value_name = "N")]
    pub(super) max_summary: Option<usize>,
    /// Add the time on a CPU to the summary, from sched:sched_stat_runtime
    #[arg(long)]
    pub(super) sched: bool,

    /// Show the name of each thread (the default)
    #[arg(long)]
    pub(super) comm: Option<bool>,
    /// Show CPU numbers
    #[arg(long)]
    pub(super) show_cpu: bool,
    /// Show whole timestamps, not the time since the first sample
    #[arg(short = 'T', long)]
    pub(super) time: bool,
    /// Show each sample of a system call on a line of its own too
    #[arg(long)]
    pub(super) print_sample: bool,
    /// Show the fields of events as `script` does
    #[arg(long = "libtraceevent_print")]
    pub(super) libtraceevent_print: bool,
    /// Show sets of CPUs as lists
    #[arg(long)]
    pub(super) bitmask_list: bool,
    /// Only what has a call chain at least this deep
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) min_stack: usize,
    /// The most frames of a call chain
    #[arg(long, value_name = "N", default_value_t = 127)]
    pub(super) max_stack: usize,
    /// Show the file and the symbol at both addresses of a page fault, and a probe's address
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub(super) verbose: u8,
    /// Trace every task
    #[arg(short, long)]
    pub(super) all_cpus: bool,
    /// Samples are always shown in order of time
    #[arg(long, hide = true)]
    sort_events: bool,
    #[command(flatten)]
    pub(super) symbols: SymbolArgs,
    #[command(flatten)]
    pub(super) live: LiveArgs,
    #[command(subcommand)]
    pub(super) command: Option<Command>,
}

/// The options that mean nothing for a recording.
#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(about = None, long_about = None)]
pub struct LiveArgs {
    /// Trace the processes that this user has now
    #[arg(short, long, value_name = "USER", value_parser = values::user)]
    pub uid: Option<u32>,
    /// Leave new tasks untraced
    #[arg(long)]
    pub no_inherit: bool,
    /// Show call chains: fp, dwarf[,BYTES] or lbr
    #[arg(long, value_name = "MODE", value_parser = values::chains)]
    pub call_graph: Option<values::Chains>,
    /// The size of each buffer, in pages or such as 8M
    #[arg(short, long, value_name = "SIZE", value_parser = values::buffers)]
    pub mmap_pages: Option<[Option<usize>; 2]>,
    /// Start after this many milliseconds
    #[arg(short = 'D', long, value_name = "MS", value_parser = values::delay)]
    pub delay: Option<values::Delay>,
    /// The command to run and trace
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    pub workload: Vec<OsString>,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Record system calls, to be read with -i
    Record(Box<record::Args>),
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Faults {
    All,
    Maj,
    Min,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum SummaryMode {
    Thread,
    Total,
}

fn milliseconds(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| *number >= 0.0);
    number.ok_or("it must be a number of milliseconds, such as 0.5")
}

impl Args {
    pub(super) fn shows_lines(&self) -> bool {
        !self.summary && (self.with_summary || !self.errno_summary)
    }

    pub(super) fn shows_summary(&self) -> bool {
        self.summary || self.with_summary || self.errno_summary
    }
}

/// What the `trace` section of the configuration says.
#[derive(Clone, Copy)]
pub struct Looks {
    pub timestamps: bool,
    pub durations: bool,
    pub argument_names: bool,
    pub zeros: bool,
    pub prefixes: bool,
    /// The width of a call before its result.
    pub alignment: usize,
    /// Whether an event's fields are shown by its `print fmt`.
    pub print_fmt: bool,
}

impl Looks {
    pub fn new(args: &Args, config: &Config) -> anyhow::Result<Self> {
        const WIDEST: usize = 4096;
        let shows = |what: &str| config.boolean(&format!("trace.show_{what}"));
        let argument_names = shows("arg_names")?.unwrap_or(true);
        let alignment = config.parsed("trace.args_alignment")?.unwrap_or(70);
        ensure!(
            alignment <= WIDEST,
            "trace.args_alignment exceeds the limit of {WIDEST}"
        );
        let beautifiers = config.text("trace.tracepoint_beautifiers");
        Ok(Self {
            timestamps: shows("timestamp")?.unwrap_or(true),
            durations: shows("duration")?.unwrap_or(true),
            argument_names,
            // Without names, only its place tells which argument a value is.
            zeros: shows("zeros")?.unwrap_or(false) || !argument_names,
            prefixes: shows("prefix")?.unwrap_or(false),
            alignment,
            print_fmt: args.libtraceevent_print
                || beautifiers.is_some_and(|name| name.eq_ignore_ascii_case("libtraceevent")),
        })
    }

    /// Begins an entry of a list of arguments or fields, which began at `start`.
    pub fn label(&self, out: &mut Vec<u8>, start: usize, name: &str) {
        if out.len() > start {
            put!(out, ", ");
        }
        if self.argument_names {
            put!(out, name, ": ");
        }
    }
}
