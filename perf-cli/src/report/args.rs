//! The options of `report`.

use std::ffi::OsString;

use clap::{ArgAction, ArgMatches};

use crate::annotate::CodeArgs;
use crate::filter::FilterArgs;
use crate::input::InputArgs;
use crate::inspect::InspectArgs;
use crate::itrace::ItraceArgs;
use crate::options::values;
use crate::source_args::SourceArgs;
use crate::symbol_args::SymbolArgs;

#[derive(Debug, Default, clap::Args)]
#[command(mut_arg("dsos", |dsos| dsos.short('d')))]
pub struct Args {
    // First, because reading the other fields takes their values away.
    #[command(flatten)]
    pub limit_position: LimitPosition,
    #[command(flatten)]
    pub input: InputArgs,
    /// Show addresses, paths and the origin of each symbol
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// Print no headings or warnings
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten, next_help_heading = "Columns")]
    pub columns: ColumnArgs,
    #[command(flatten, next_help_heading = "Call graphs")]
    pub chains: ChainArgs,
    #[command(flatten, next_help_heading = "Choosing samples")]
    pub filters: FilterArgs,
    #[command(flatten)]
    pub choice: RowArgs,
    #[command(flatten, next_help_heading = "Other views")]
    pub views: ViewArgs,
    #[command(flatten)]
    pub traces: ItraceArgs,
    #[command(flatten, next_help_heading = "Symbols")]
    pub symbols: SymbolArgs,
    #[command(flatten)]
    pub source: SourceArgs,
    /// Use kallsyms even if a vmlinux is found
    #[arg(long)]
    pub ignore_vmlinux: bool,
    #[command(flatten, next_help_heading = "Annotating, in the browser")]
    pub code: CodeArgs,
    #[command(flatten)]
    pub later: LaterArgs,
    #[command(flatten)]
    pub _idle: IdleArgs,
}

#[derive(Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ColumnArgs {
    /// Group and sort by these keys; +KEY adds to the default [default: comm,dso,symbol]
    #[arg(short, long, value_name = "KEY,...")]
    pub sort: Option<String>,
    /// Show these columns; +KEY adds to the default
    #[arg(short = 'F', long, value_name = "KEY,...")]
    pub fields: Option<String>,
    /// Show a tracepoint's fields as they are, not as its `print fmt` has them
    #[arg(long)]
    pub raw_trace: bool,
    /// Show the number of samples
    #[arg(short = 'n', long)]
    pub show_nr_samples: bool,
    /// Show the sum of their periods
    #[arg(long)]
    pub show_total_period: bool,
    /// Show the shares of the kernel and of processes
    #[arg(long, alias = "showcpuutilization")]
    pub show_cpu_utilization: bool,
    /// Sort by share of wall-clock time (needs `perf record --latency`)
    #[arg(long)]
    pub latency: bool,
    /// Nest each key under the one before
    #[arg(short = 'H', long)]
    pub hierarchy: bool,
    /// Show the events of a group, or else all events, side by side
    #[arg(long)]
    pub group: Option<bool>,
    /// Sort by the event with this index in its group
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub group_sort_idx: usize,
    /// Leave out events without samples [default]
    #[arg(long)]
    pub skip_empty: Option<bool>,
    /// Count each taken branch [default if the recording has branch stacks]
    #[arg(short, long)]
    pub branch_stack: Option<bool>,
    /// Count memory accesses by their cost
    #[arg(long)]
    pub mem_mode: bool,
    /// The step of the `time` key, in ns, us, ms or s [default: 100ms]
    #[arg(long, value_name = "TIME")]
    pub time_quantum: Option<String>,
    /// Show times in nanoseconds
    #[arg(long)]
    pub ns: bool,
    /// Fix the widths of the columns; 0 leaves one as it is
    #[arg(short = 'w', long, value_name = "WIDTH,...")]
    pub column_widths: Option<String>,
    /// Put this between columns; within them it becomes a dot
    #[arg(short = 't', long, value_name = "TEXT")]
    pub field_separator: Option<String>,
    /// Colour percentages: always, never or auto
    #[arg(long, value_name = "WHEN", num_args = 0..=1, default_missing_value = "always")]
    pub stdio_color: Option<String>,
    /// Print plain text [default, except on a terminal]
    #[arg(long)]
    pub stdio: bool,
    /// Open the browser [default on a terminal]
    #[arg(long)]
    pub tui: bool,
    /// Print the rows and call graphs as JSON
    #[arg(long, help_heading = crate::options::OWN)]
    #[arg(conflicts_with_all = ["tui", "column_widths", "field_separator", "stdio_color", "threads"])]
    #[arg(conflicts_with_all = ["header", "header_only", "stats", "tasks", "mmaps", "dump_raw_trace"])]
    pub json: bool,
}

#[derive(Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ChainArgs {
    /// Any of graph|fractal|flat|folded|none, THRESHOLD[,LIMIT], caller|callee,
    /// function|address|srcline, branch, percent|period|count [default: graph,0.5,caller,function,percent]
    #[arg(short = 'g', long, value_name = "SETTING,...", num_args = 0..=1,
        default_missing_value = "graph,0.5,caller,function,percent")]
    pub call_graph: Vec<String>,
    #[arg(long, hide = true, overrides_with = "call_graph")]
    pub no_call_graph: bool,
    /// Count each sample for its callers too [default]
    #[arg(long)]
    pub children: Option<bool>,
    /// Start call graphs at the outermost caller
    #[arg(short = 'G', long)]
    pub inverted: bool,
    /// Use only this many frames of each call chain; -1 is no limit [default: 127]
    #[arg(long, value_name = "N", value_parser = values::stack_depth)]
    pub max_stack: Option<usize>,
    /// Complete call stacks that overflowed the branch records, from earlier samples
    #[arg(long)]
    pub stitch_lbr: bool,
    /// Count what these functions call as their own
    #[arg(long, value_name = "REGEX")]
    pub ignore_callees: Option<String>,
    /// Add a `parent` key: the first frame that matches [default: ^sys_|^do_page_fault]
    #[arg(short, long, value_name = "REGEX")]
    pub parent: Option<String>,
    /// Hide samples that have no parent
    #[arg(short = 'x', long)]
    pub exclude_other: bool,
    /// Continue call chains with the last branches
    #[arg(long)]
    pub branch_history: bool,
    /// Give a sample without a call chain that of the sample before it
    #[arg(long)]
    pub show_ref_call_graph: bool,
}

#[derive(Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct RowArgs {
    #[command(flatten)]
    pub samples: crate::stacks::ChoiceArgs,
    /// The same as --symbol-filter
    #[arg(value_name = "TEXT")]
    pub symbol_text: Option<OsString>,
    /// Only rows and call-graph branches with at least this percentage
    #[arg(long, value_name = "PERCENT", value_parser = values::percent::<f32>)]
    pub percent_limit: Option<f32>,
    /// Whether percentages are of the chosen samples or of all [default: absolute]
    #[arg(long, value_parser = ["relative", "absolute"])]
    pub percentage: Option<String>,
}

#[derive(Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ViewArgs {
    #[command(flatten)]
    pub inspect: InspectArgs,
    /// Add each thread's counts (needs `perf record -s`)
    #[arg(short = 'T', long)]
    pub threads: bool,
    /// The layout of those counts
    #[arg(long, value_name = "STYLE", value_parser = ["normal", "raw"])]
    pub pretty: Option<String>,
}

/// perf's options for what ferf cannot do yet. Their `--no-` forms are accepted.
#[derive(Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct LaterArgs {
    #[arg(long, hide = true)]
    pub total_cycles: bool,
}

/// perf's options that do not change a report.
#[derive(Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct IdleArgs {
    #[arg(short, long, hide = true)]
    modules: bool,
    #[arg(long, hide = true)]
    addr2line_style: Option<OsString>,
    #[arg(long, hide = true)]
    unwind_style: Option<OsString>,
    #[arg(long, hide = true)]
    samples: Option<u32>,
}

/// How many `-g` options come before `--percent-limit`. Both set the threshold, and the last wins.
#[derive(Debug, Default)]
pub struct LimitPosition(pub usize);

impl clap::FromArgMatches for LimitPosition {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let limit = matches.index_of("percent_limit");
        let graphs = matches.indices_of("call_graph").into_iter().flatten();
        Ok(Self(graphs.filter(|graph| Some(*graph) < limit).count()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|position| *self = position)
    }
}

impl clap::Args for LimitPosition {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}
