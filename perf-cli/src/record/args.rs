//! The options of `record`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use perf_format::BranchSampleType;
use perf_record::event::parse_branch_filter;

use super::values::{self, Chains, Delay, Frequency, Snapshots, Switching};
use crate::measure::{EventArgs, TargetArgs};
use crate::options::LACKING;

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub events: EventArgs,
    #[command(flatten)]
    pub target: TargetArgs,
    /// Measure the processes that this user has now
    #[arg(short, long, value_name = "USER", value_parser = values::user)]
    pub uid: Option<u32>,
    /// Give each thread a buffer, and leave new tasks unmeasured
    #[arg(long)]
    pub per_thread: bool,
    /// Leave new tasks unmeasured
    #[arg(short = 'i', long)]
    pub no_inherit: bool,
    /// Measure them even with -t
    #[arg(long, hide = true, overrides_with = "no_inherit")]
    pub inherit: bool,
    /// Measure only user code
    #[arg(long, conflicts_with = "all_kernel")]
    pub all_user: bool,
    /// Measure only the kernel
    #[arg(long)]
    pub all_kernel: bool,

    /// Samples in a second, or `max` [default: 4000]
    #[arg(short = 'F', long, value_name = "HZ", value_parser = values::frequency)]
    pub freq: Option<Frequency>,
    /// Fail if the kernel allows fewer
    #[arg(long)]
    pub strict_freq: bool,
    /// Take a sample for this many events
    #[arg(short, long, value_name = "N", conflicts_with = "freq")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..1 << 63))]
    pub count: Option<u64>,
    /// Take no samples
    #[arg(short, long)]
    pub no_samples: bool,

    /// Record call chains
    #[arg(short = 'g')]
    pub chains: bool,
    /// How: fp[,FRAMES][,defer], dwarf[,BYTES] or lbr
    #[arg(long, value_name = "MODE", value_parser = values::chains)]
    pub call_graph: Option<Chains>,
    /// Keep only the kernel's part of each chain
    #[arg(long, conflicts_with = "user_callchains")]
    pub kernel_callchains: bool,
    /// Keep only the process's part
    #[arg(long)]
    pub user_callchains: bool,
    /// Record the time that threads are blocked, and where, as the event offcpu-time
    #[arg(long)]
    pub off_cpu: bool,

    /// Record the last branches taken
    #[arg(short, long, conflicts_with = "branch_filter")]
    pub branch_any: bool,
    /// Record those of these kinds, such as any_call,u
    #[arg(short = 'j', long, value_name = "KIND,...", value_parser = parse_branch_filter)]
    pub branch_filter: Option<BranchSampleType>,
    /// Record data addresses, with their sources and mappings
    #[arg(short, long)]
    pub data: bool,
    /// Record where in the memory hierarchy data came from
    #[arg(long)]
    pub sample_mem_info: bool,
    /// Record mappings of data
    #[arg(long)]
    pub data_mmap: Option<bool>,
    /// Record physical data addresses
    #[arg(long)]
    pub phys_data: bool,
    /// Record the size of the page that holds the data
    #[arg(long)]
    pub data_page_size: bool,
    /// Record the size of the page that holds the instruction
    #[arg(long)]
    pub code_page_size: bool,
    /// Record weights, such as latencies
    #[arg(short = 'W', long)]
    pub weight: bool,
    /// Record the flags of hardware transactions
    #[arg(long)]
    pub transaction: bool,
    /// Record raw data, times and CPUs
    #[arg(short = 'R', long)]
    pub raw_samples: bool,
    /// Record times (the default)
    #[arg(short = 'T', long)]
    pub timestamp: Option<bool>,
    /// Record periods, even where they are fixed
    #[arg(short = 'P', long)]
    pub period: Option<bool>,
    /// Record CPU numbers
    #[arg(long)]
    pub sample_cpu: bool,
    /// Record each sample's event id
    #[arg(long)]
    pub sample_identifier: bool,
    /// Record registers at the interrupt; `?` lists them
    #[arg(short = 'I', long, value_name = "NAME,...", value_parser = values::registers)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub intr_regs: Option<u64>,
    /// Record the registers of the process
    #[arg(long, value_name = "NAME,...", value_parser = values::registers)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub user_regs: Option<u64>,
    /// Take times from this clock, such as monotonic
    #[arg(short = 'k', long, value_name = "CLOCK", value_parser = values::clock)]
    pub clockid: Option<i32>,

    /// Record context switches
    #[arg(long, alias = "latency")]
    pub switch_events: bool,
    /// Record the counts of each thread that ends
    #[arg(short, long)]
    pub stat: bool,
    /// Record for how long each `:S` event was enabled and running
    #[arg(long)]
    pub running_time: bool,
    /// Record the namespaces of tasks
    #[arg(long)]
    pub namespaces: bool,
    /// Record each sample's cgroup
    #[arg(long)]
    pub all_cgroups: bool,
    /// Leave out BPF programs
    #[arg(long)]
    pub no_bpf_event: bool,
    /// What to describe of that which already runs: all, no, or some of task, mmap and cgroup
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',')]
    pub synth: Vec<Existing>,

    /// The file, or - for stdout [default: stdout if it is a pipe, else perf.data]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Compress with zstd, at a level from 1 to 22
    #[arg(short = 'z', long, value_name = "LEVEL", value_parser = values::level)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    pub compression_level: Option<i32>,
    /// Stop at this size, such as 100M
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub max_size: Option<u64>,
    /// Start a new file at SIGUSR2 (`signal`), at a size such as 1G, or after a time such as 30s
    #[arg(long, value_name = "WHEN,...", value_parser = values::switching)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "signal")]
    pub switch_output: Option<Switching>,
    /// Keep only this many of those files
    #[arg(long, value_name = "N")]
    pub switch_max_files: Option<NonZeroUsize>,
    /// Add the time to the file's name
    #[arg(long)]
    pub timestamp_filename: bool,

    /// The size of each buffer, and of that for a trace, in pages or such as 8M
    #[arg(short, long, value_name = "SIZE[,SIZE]", value_parser = values::buffers)]
    pub mmap_pages: Option<[Option<usize>; 2]>,
    /// Keep only the newest samples of each buffer, until the file is switched or ends
    #[arg(long)]
    pub overwrite: bool,
    /// Keep only the newest part of a trace, at SIGUSR2, and with `e` at the end
    #[arg(short = 'S', long, value_name = "[e][BYTES]", value_parser = values::snapshots)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub snapshot: Option<Snapshots>,
    /// Store each sample at once
    #[arg(long)]
    pub no_buffering: bool,
    /// Run the recorder with this real-time priority
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..100))]
    pub realtime: Option<i32>,

    /// Start after this many milliseconds, with -1 only when told, or record in ranges such as 10-20,30-40
    #[arg(short = 'D', long, value_name = "MS", value_parser = values::delay)]
    pub delay: Option<Delay>,
    /// Take requests such as `enable` and `disable`, and acknowledge them
    #[arg(long, value_name = "fd:CTL[,ACK]|fifo:CTL[,ACK]")]
    pub control: Option<String>,

    /// List and cache the binaries of idle processes too
    #[arg(long)]
    pub buildid_all: bool,
    /// Put build ids in mappings (the default)
    #[arg(long)]
    pub buildid_mmap: Option<bool>,
    /// Neither list binaries in the header nor cache them
    #[arg(short = 'B', long)]
    pub no_buildid: bool,
    /// Cache no binaries
    #[arg(short = 'N', long)]
    pub no_buildid_cache: bool,

    /// Check the options, and record nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print only errors
    #[arg(short, long)]
    pub quiet: bool,
    /// Say more; twice, print each event's attribute
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub verbose: u8,
    #[command(flatten)]
    pub other: OtherArgs,
    /// Whether the command prints to standard error, because standard output is spoken for.
    #[arg(skip)]
    pub spares_standard_output: bool,
    /// The command to run and measure
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    pub workload: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Existing {
    All,
    No,
    Task,
    Mmap,
    Cgroup,
}

/// perf's options that change nothing in what ferf records, and those that it lacks.
#[derive(Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct OtherArgs {
    // These tune how perf itself reads and writes.
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    aio: Option<Option<u8>>,
    #[arg(long, hide = true, value_parser = ["node", "cpu"])]
    affinity: Option<String>,
    #[arg(long, hide = true)]
    mmap_flush: Option<String>,
    #[arg(long, hide = true)]
    num_thread_synthesize: Option<u32>,
    #[arg(long, hide = true)]
    proc_map_timeout: Option<u32>,
    // Each file has the times of its first and last sample, every wait, and every task.
    #[arg(long, hide = true)]
    timestamp_boundary: bool,
    #[arg(long, hide = true)]
    off_cpu_thresh: Option<u64>,
    #[arg(long, hide = true)]
    tail_synthesize: bool,

    #[arg(long, hide = true, help_heading = LACKING, num_args = 0..=1, require_equals = true)]
    threads: Option<Option<String>>,
    #[arg(long, hide = true, help_heading = LACKING, num_args = 0..=1, require_equals = true)]
    aux_sample: Option<Option<String>>,
    #[arg(long, hide = true, help_heading = LACKING, num_args = 0..=1, require_equals = true)]
    debuginfod: Option<Option<String>>,
    #[arg(long, hide = true, help_heading = LACKING)]
    kcore: bool,
    #[arg(long, hide = true, help_heading = LACKING)]
    vmlinux: Option<PathBuf>,
    #[arg(long, hide = true, help_heading = LACKING)]
    switch_output_event: Option<String>,
    #[arg(long, hide = true, help_heading = LACKING)]
    setup_filter: Option<String>,
}
