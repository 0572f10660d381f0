//! The options of `top`, and what they are to the recorder and to a report.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Context as _;
use clap::ArgAction;

use crate::annotate::CodeArgs;
use crate::config::Config;
use crate::measure::{EventArgs, TargetArgs};
use crate::options::LACKING;
use crate::options::values;
use crate::record::values as recorded;
use crate::source_args::SourceArgs;
use crate::symbol_args::SymbolArgs;
use crate::{record, report};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten, next_help_heading = "Sampling")]
    pub sampling: SamplingArgs,
    #[command(flatten, next_help_heading = "Updates")]
    pub updates: UpdateArgs,
    #[command(flatten, next_help_heading = "Rows")]
    rows: RowArgs,
    #[command(flatten, next_help_heading = "Annotating")]
    code: CodeArgs,
    #[command(flatten, next_help_heading = "Symbols")]
    symbols: SymbolArgs,
    #[command(flatten)]
    source: SourceArgs,
    /// Use kallsyms even if a vmlinux is found
    #[arg(long)]
    ignore_vmlinux: bool,
    #[command(flatten)]
    other: OtherArgs,
}

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct SamplingArgs {
    #[command(flatten)]
    events: EventArgs,
    #[command(flatten)]
    target: TargetArgs,
    /// Measure the processes that this user has now
    #[arg(short, long, value_name = "USER", value_parser = recorded::user)]
    uid: Option<u32>,
    /// Leave new tasks unmeasured
    #[arg(short = 'i', long)]
    no_inherit: bool,
    /// Samples in a second, or `max` [default: 4000]
    #[arg(short = 'F', long, value_name = "HZ", value_parser = recorded::frequency)]
    freq: Option<recorded::Frequency>,
    /// Take a sample for this many events
    #[arg(short, long, value_name = "N", conflicts_with = "freq")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..1 << 63))]
    count: Option<u64>,
    /// Record and show call chains
    #[arg(short = 'g')]
    chains: bool,
    /// fp, dwarf[,BYTES] or lbr, and then any settings of report's -g
    #[arg(long, value_name = "MODE,SETTING,...")]
    call_graph: Option<String>,
    /// Count the last branches taken
    #[arg(short, long, conflicts_with = "branch_filter")]
    branch_any: bool,
    /// Count those of these kinds, such as any_call,u
    #[arg(short = 'j', long, value_name = "KIND,...", value_parser = perf_record::event::parse_branch_filter)]
    branch_filter: Option<perf_format::BranchSampleType>,
    /// Record the namespaces of tasks
    #[arg(long)]
    namespaces: bool,
    /// Record each sample's cgroup
    #[arg(long)]
    all_cgroups: bool,
    /// Leave out BPF programs
    #[arg(long)]
    no_bpf_event: bool,
    /// The size of each buffer, in pages or such as 8M
    #[arg(short, long, value_name = "SIZE", value_parser = recorded::buffers)]
    mmap_pages: Option<[Option<usize>; 2]>,
    /// Run the recorder with this real-time priority
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..100))]
    realtime: Option<i32>,
}

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct UpdateArgs {
    /// The time between updates
    #[arg(short, long, value_name = "SECONDS", default_value = "2", value_parser = delay)]
    pub delay: Duration,
    /// Start each update from nothing, where old samples otherwise fade
    #[arg(short, long)]
    pub zero: bool,
    /// Leave out the kernel's samples
    #[arg(short = 'K', long = "hide_kernel_symbols")]
    pub hides_kernel: bool,
    /// Leave out those of processes
    #[arg(short = 'U', long = "hide_user_symbols")]
    pub hides_user: bool,
    /// Print plain text [default, except on a terminal]
    #[arg(long)]
    pub stdio: bool,
    /// Open the browser [default on a terminal]
    #[arg(long)]
    pub tui: bool,
    /// Print this many rows [default: as many as fit]
    #[arg(short = 'E', long, value_name = "N")]
    pub entries: Option<usize>,
    /// Only rows with at least this many samples
    #[arg(short = 'f', long, value_name = "N")]
    pub count_filter: Option<u64>,
    /// Annotate this function, once it has samples
    #[arg(long, value_name = "SYMBOL")]
    pub sym_annotate: Option<OsString>,
}

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct RowArgs {
    /// Group and sort by these keys; +KEY adds to the default [default: dso,symbol]
    #[arg(short, long, value_name = "KEY,...")]
    sort: Option<String>,
    /// Show these columns; +KEY adds to the default
    #[arg(long, value_name = "KEY,...")]
    fields: Option<String>,
    /// Show the number of samples
    #[arg(short = 'n', long)]
    show_nr_samples: bool,
    /// Show the sum of their periods
    #[arg(long)]
    show_total_period: bool,
    /// Nest each key under the one before
    #[arg(short = 'H', long)]
    hierarchy: bool,
    /// Fix the widths of the columns
    #[arg(short = 'w', long, value_name = "WIDTH,...")]
    column_widths: Option<String>,
    /// Sort by the event with this index in its group
    #[arg(long, value_name = "N")]
    group_sort_idx: Option<usize>,
    /// Show a tracepoint's fields as they are
    #[arg(long)]
    raw_trace: bool,
    /// Count each sample for its callers too [default with call chains]
    #[arg(long)]
    children: Option<bool>,
    /// Use only this many frames of each call chain [default: 127]
    #[arg(long, value_name = "N", value_parser = values::stack_depth)]
    max_stack: Option<usize>,
    /// Count what these functions call as their own
    #[arg(long, value_name = "REGEX")]
    ignore_callees: Option<String>,
    /// Continue call chains with the last branches
    #[arg(long)]
    branch_history: bool,
    /// Complete call stacks that overflowed the branch records
    #[arg(long)]
    stitch_lbr: bool,
    /// Only these commands
    #[arg(long, value_name = "COMM,...")]
    comms: Option<OsString>,
    /// Only these binaries
    #[arg(long, value_name = "DSO,...")]
    dsos: Option<OsString>,
    /// Only these symbols
    #[arg(long, value_name = "SYMBOL,...")]
    symbols: Option<OsString>,
    /// Only samples after this event
    #[arg(long, value_name = "EVENT")]
    switch_on: Option<OsString>,
    /// Only samples before this event
    #[arg(long, value_name = "EVENT")]
    switch_off: Option<OsString>,
    /// Count those two events too
    #[arg(long)]
    show_on_off_events: bool,
    /// Only rows with at least this percentage
    #[arg(long, value_name = "PERCENT", value_parser = values::percent::<f32>)]
    percent_limit: Option<f32>,
    /// Whether percentages are of the chosen samples or of all [default: absolute]
    #[arg(long, value_parser = ["relative", "absolute"])]
    percentage: Option<String>,
    /// Show addresses, paths and the origin of each symbol
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
}

/// perf's options that tune only how it reads, and one that ferf lacks.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct OtherArgs {
    #[arg(long, hide = true)]
    overwrite: bool,
    #[arg(long, hide = true)]
    force: bool,
    #[arg(long, hide = true)]
    num_thread_synthesize: Option<u32>,
    #[arg(long, hide = true)]
    proc_map_timeout: Option<u32>,

    #[arg(short = 'D', long, hide = true, help_heading = LACKING)]
    dump_symtab: bool,
}

pub fn delay(text: &str) -> anyhow::Result<Duration> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .filter(|it| (0.1..=86_400.0).contains(it));
    (seconds.map(Duration::from_secs_f64)).context("expected a number of seconds from 0.1 to 86400")
}

/// Parts the way of recording chains from the settings for showing them.
fn split_call_graph(list: &str) -> anyhow::Result<(Option<recorded::Chains>, String)> {
    let words = Vec::from_iter(list.split(','));
    let count = match words[..] {
        ["dwarf" | "fp", size, ..] if size.parse::<u32>().is_ok() => 2,
        ["dwarf" | "fp" | "lbr" | "no", ..] => 1,
        _ => 0,
    };
    let mode = (count > 0).then(|| recorded::chains(&words[..count].join(",")));
    Ok((
        mode.transpose().context("--call-graph")?,
        words[count..].join(","),
    ))
}

impl SamplingArgs {
    /// What is measured, in perf's words.
    pub fn target(&self) -> String {
        let list = |ids: &[i32]| Vec::from_iter(ids.iter().map(i32::to_string)).join(",");
        let tasks = match (&self.target.pid[..], &self.target.tid[..], self.uid) {
            ([], [], None) => "all".into(),
            ([], [], Some(uid)) => format!("uid: {uid}"),
            ([], threads, _) => format!("target_tid: {}", list(threads)),
            (processes, ..) => format!("target_pid: {}", list(processes)),
        };
        match &self.target.cpu {
            Some(cpus) => format!("{tasks}, CPUs: {cpus}"),
            None => tasks,
        }
    }
}

impl Args {
    pub fn split(
        self,
        config: &Config,
    ) -> anyhow::Result<(record::Args, report::Args, UpdateArgs)> {
        let Self { sampling, rows, .. } = self;
        let configured = config.text("top.call-graph").filter(|_| sampling.chains);
        let graph = sampling.call_graph.as_deref().or(configured);
        let (mode, shape) = graph.map(split_call_graph).transpose()?.unwrap_or_default();
        let has_branches = sampling.branch_any || sampling.branch_filter.is_some();
        let recording = record::Args {
            chains: sampling.chains || graph.is_some() || rows.branch_history,
            call_graph: mode,
            events: sampling.events,
            target: sampling.target,
            uid: sampling.uid,
            no_inherit: sampling.no_inherit,
            freq: sampling.freq,
            count: sampling.count,
            branch_any: sampling.branch_any || (rows.branch_history && !has_branches),
            branch_filter: sampling.branch_filter,
            namespaces: sampling.namespaces,
            all_cgroups: sampling.all_cgroups,
            no_bpf_event: sampling.no_bpf_event,
            mmap_pages: sampling.mmap_pages,
            realtime: sampling.realtime,
            sample_cpu: true,
            // Losses are shown with the rows.
            quiet: rows.verbose == 0,
            ..record::Args::default()
        };

        let mut shown = report::Args {
            verbose: rows.verbose,
            code: self.code,
            symbols: self.symbols,
            source: self.source,
            ..report::Args::default()
        };
        (shown.input.is_live, shown.symbols.ignore_vmlinux) = (true, self.ignore_vmlinux);
        let columns = &mut shown.columns;
        (columns.sort, columns.fields, columns.hierarchy) =
            (rows.sort, rows.fields, rows.hierarchy);
        (columns.show_nr_samples, columns.show_total_period) =
            (rows.show_nr_samples, rows.show_total_period);
        (columns.column_widths, columns.raw_trace) = (rows.column_widths, rows.raw_trace);
        columns.group_sort_idx = rows.group_sort_idx.unwrap_or(0);
        (columns.branch_stack, columns.skip_empty) = (Some(has_branches), Some(false));
        let chains = &mut shown.chains;
        chains.children = Some(
            rows.children
                .or(config.boolean("top.children")?)
                .unwrap_or(true),
        );
        chains
            .call_graph
            .extend(Some(shape).filter(|shape| !shape.is_empty()));
        (chains.max_stack, chains.ignore_callees) = (rows.max_stack, rows.ignore_callees);
        (chains.branch_history, chains.stitch_lbr) = (rows.branch_history, rows.stitch_lbr);
        let filters = &mut shown.filters;
        (filters.comms, filters.dsos, filters.symbols) = (rows.comms, rows.dsos, rows.symbols);
        let choice = &mut shown.choice;
        (choice.samples.switch_on, choice.samples.switch_off) = (rows.switch_on, rows.switch_off);
        choice.samples.show_on_off_events = rows.show_on_off_events;
        (choice.percent_limit, choice.percentage) = (rows.percent_limit, rows.percentage);
        Ok((recording, shown, self.updates))
    }
}
