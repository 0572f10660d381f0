//! The options of `ferf stat`, `stat record` and `stat report`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgAction, value_parser};

use super::topology::Level;
use crate::input::InputArgs;
use crate::measure::{EventArgs, TargetArgs};
use crate::options::LACKING;

#[derive(Debug, clap::Args)]
#[command(
    disable_help_subcommand = true,
    subcommand_value_name = "record|report"
)]
pub struct Args {
    #[command(flatten)]
    pub count: CountArgs,
    #[command(subcommand)]
    pub action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    /// Also keep the counts in a recording, which -o names [default: perf.data]
    #[command(aliases = ["rec", "reco", "recor"])]
    Record(Box<CountArgs>),
    /// Print the counts in a recording
    #[command(aliases = ["rep", "repo", "repor"])]
    Report(Box<ReportArgs>),
}

#[derive(Debug, clap::Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub show: ShowArgs,
}

#[derive(Debug, clap::Args)]
pub struct CountArgs {
    #[command(flatten)]
    pub events: EventArgs,
    /// Count what these derived figures need: see `ferf list metric`
    #[arg(short = 'M', long, value_name = "NAME,...", value_delimiter = ',')]
    pub metrics: Vec<String>,
    /// Add cache events; up to three times for more
    #[arg(short, long, action = ArgAction::Count)]
    pub detailed: u8,
    /// Count none of the default events, and only take the time
    #[arg(short, long)]
    pub null: bool,
    /// Count in the kernel only
    #[arg(long, conflicts_with = "all_user")]
    pub all_kernel: bool,
    /// Count in user code only
    #[arg(long)]
    pub all_user: bool,
    /// Count every event in each of these cgroups
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        conflicts_with = "cgroup"
    )]
    pub for_each_cgroup: Vec<String>,
    #[command(flatten)]
    pub target: TargetArgs,
    /// Leave out the threads and processes that start later
    #[arg(short = 'i', long)]
    pub no_inherit: bool,
    /// Run the command N times and print means; 0 is until interrupted
    #[arg(short, long, value_name = "N", default_value_t = 1)]
    pub repeat: u32,
    /// List the time of each run
    #[arg(long)]
    pub table: bool,
    /// Print the counts of each interval of this length
    #[arg(short = 'I', long, value_name = "MS")]
    pub interval_print: Option<u32>,
    /// Stop after N intervals
    #[arg(long, value_name = "N", requires = "interval_print")]
    pub interval_count: Option<u32>,
    /// Clear the terminal for each interval
    #[arg(long, requires = "interval_print")]
    pub interval_clear: bool,
    /// Print the totals after the intervals
    #[arg(long)]
    pub summary: bool,
    /// With -x, do not start the lines of those totals with `summary`
    #[arg(long)]
    pub no_csv_summary: bool,
    /// Stop after this time, and end the command
    #[arg(long, value_name = "MS", conflicts_with = "interval_print")]
    pub timeout: Option<u32>,
    /// Start to count after this time; -1 waits for --control
    #[arg(short = 'D', long, value_name = "MS", default_value_t = 0)]
    #[arg(value_parser = value_parser!(i32).range(-1..))]
    pub delay: i32,
    /// Take `enable`, `disable` and `stop` from fd:CTL[,ACK] or fifo:CTL[,ACK]
    #[arg(long, value_name = "CHANNEL")]
    pub control: Option<String>,
    /// A shell command to run before each run
    #[arg(long, value_name = "COMMAND")]
    pub pre: Option<OsString>,
    /// A shell command to run after each run
    #[arg(long, value_name = "COMMAND")]
    pub post: Option<OsString>,
    /// Write out the file systems' caches before each run
    #[arg(short = 'S', long)]
    pub sync: bool,
    /// Print no counts
    #[arg(long)]
    pub quiet: bool,
    #[command(flatten)]
    pub show: ShowArgs,
    #[command(flatten)]
    pub other: OtherArgs,
    /// The command to run, and its arguments
    #[arg(trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Debug, clap::Args)]
pub struct ShowArgs {
    /// Print fields with this between them
    #[arg(short = 'x', long, value_name = "TEXT", conflicts_with_all = ["json_output"])]
    pub field_separator: Option<String>,
    /// Print a JSON object on each line
    #[arg(short, long)]
    pub json_output: bool,
    /// Group digits as the locale does [default]
    #[arg(short = 'B', long)]
    pub big_num: Option<bool>,
    /// Make up for the time that a counter was off the hardware [default]
    #[arg(long)]
    pub scale: Option<bool>,
    /// Leave out counts of 0
    #[arg(long)]
    pub hide_zero_events: bool,
    /// Print only the derived figures, in columns
    #[arg(long)]
    pub metric_only: bool,
    /// With -j, do not say whether a figure is good
    #[arg(long)]
    pub metric_no_threshold: bool,
    /// Print to this file, not to stderr
    #[arg(short, long, value_name = "FILE", conflicts_with = "log_fd")]
    pub output: Option<PathBuf>,
    /// Add to the end of that file
    #[arg(long)]
    pub append: bool,
    /// Print to this open descriptor
    #[arg(long, value_name = "FD")]
    pub log_fd: Option<i32>,
    /// Show raw counts, and the default events that the machine lacks; twice, each event's attribute
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// Print each CPU apart
    #[arg(short = 'A', long, alias = "no-merge", group = "level")]
    no_aggr: bool,
    /// Print each core apart
    #[arg(long, group = "level")]
    per_core: bool,
    /// Print each die apart
    #[arg(long, group = "level")]
    per_die: bool,
    /// Print each socket apart
    #[arg(long, group = "level")]
    per_socket: bool,
    /// Print each NUMA node apart
    #[arg(long, group = "level")]
    per_node: bool,
    /// Print each thread of -p or -t apart
    #[arg(long, group = "level")]
    per_thread: bool,
}

/// perf's options that change nothing in what ferf counts, and those that it lacks.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct OtherArgs {
    // ferf counts each event of a figure once and in no group, and reads counters from any CPU.
    #[arg(long, hide = true)]
    metric_no_group: bool,
    #[arg(long, hide = true)]
    metric_no_merge: bool,
    #[arg(long, hide = true)]
    affinity: bool,

    #[arg(long, hide = true, help_heading = LACKING)]
    topdown: bool,
    #[arg(long, hide = true, help_heading = LACKING)]
    td_level: Option<String>,
    #[arg(short = 'T', long, hide = true, help_heading = LACKING)]
    transaction: bool,
    #[arg(long, hide = true, help_heading = LACKING)]
    smi_cost: bool,
    #[arg(long, hide = true, help_heading = LACKING, num_args = 0..=1, require_equals = true)]
    iostat: Option<Option<String>>,
    #[arg(long, hide = true, help_heading = LACKING, num_args = 0..=1, require_equals = true)]
    per_cache: Option<Option<String>>,
    #[arg(long, hide = true, help_heading = LACKING)]
    per_cluster: bool,
    #[arg(long, hide = true, help_heading = LACKING)]
    hybrid_merge: bool,
    #[arg(long, hide = true, help_heading = LACKING)]
    cputype: Option<String>,
    #[arg(long, hide = true, help_heading = LACKING)]
    pmu_filter: Option<String>,
}

impl CountArgs {
    /// The length of an interval in milliseconds. As for the other times, 0 stands for none.
    pub fn interval(&self) -> Option<u32> {
        self.interval_print.filter(|length| *length > 0)
    }
}

impl ShowArgs {
    pub fn level(&self) -> Option<Level> {
        let levels = [
            (self.no_aggr, Level::Cpu),
            (self.per_core, Level::Core),
            (self.per_die, Level::Die),
            (self.per_socket, Level::Socket),
            (self.per_node, Level::Node),
            (self.per_thread, Level::Thread),
        ];
        levels
            .into_iter()
            .find_map(|(chosen, level)| chosen.then_some(level))
    }
}
