//! The options, the configuration and the recording's events, resolved into one set of settings.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Context as _, bail, ensure};
use perf_analysis::{Chains, Direction, Key, NameTest, Plan, Unit, Zoom};
use perf_format::{AttrFlags, Container, Feature, Metadata, SampleType};

use super::args::Args;
use super::breakdown;
use super::call_graph::CallGraph;
use super::columns::{self, Column, Figure, Label};
use super::layout::{Circumstances, Layout, Processor};
use super::paint::Paint;
use super::payload::{self, Events};
use crate::compat::Release;
use crate::context::Context;
use crate::filter::{containing, matching};
use crate::itrace::Decoding;
use crate::options::values;
use crate::tracepoints::{self, Texts};

const DEFAULT_PARENT: &str = "^sys_|^do_page_fault";
const LIVE_ORDER: &str = "dso,sym";
const DEFAULT_TIME_QUANTUM: u64 = 100_000_000;
const DEFAULT_CACHE_LINE: u32 = 64;
/// Far above any real column, and small enough that padding cannot exhaust memory.
const MAX_COLUMN_WIDTH: u16 = u16::MAX;

pub struct Settings<'a> {
    pub args: &'a Args,
    pub release: Release,
    pub processor: Processor,
    pub plan: Plan,
    pub layout: Layout,
    pub texts: Texts,
    /// Its `shape` is `None` if there are no call graphs to show.
    pub graph: CallGraph,
    /// Whether frames are shown with what their branches did.
    pub branch_notes: bool,
    pub children: bool,
    pub groups: bool,
    pub skip_empty: bool,
    /// Whether percentages are of the samples that the filters chose.
    pub relative: bool,
    pub row_limit: f32,
    /// The fewest samples that a row must have.
    pub least_samples: u64,
    pub functions: Option<NameTest>,
    pub zoom: Zoom,
    /// The member of each group that rows are sorted by.
    pub sort_member: usize,
    /// Whether functions may be annotated, for which samples are also counted by address.
    pub annotates: bool,
    pub widths: Vec<usize>,
    pub separator: Option<&'a str>,
    pub verbose: bool,
    pub cache_line: u32,
    pub paint: Paint,
}

/// What the recording's events hold, as far as perf knows before it reads a record.
struct Contents {
    /// A stream may describe more events later. perf looks at none of them in advance.
    streamed: bool,
    chains: bool,
    branches: bool,
    switches: bool,
    /// The stacks that are made from a trace.
    made: SampleType,
}

impl Contents {
    fn new(metadata: &Metadata, decoding: &Decoding, args: &Args) -> Self {
        let streamed = metadata.container() == Container::Pipe && !args.input.is_live;
        let attrs = || metadata.events().iter().map(|event| &event.attr);
        let made = match streamed && !args.traces.is_given() {
            true => SampleType::empty(),
            false => decoding.stacks(),
        };
        Self {
            made,
            streamed,
            chains: made.contains(SampleType::CALLCHAIN)
                || (!streamed && has(metadata, SampleType::CALLCHAIN)),
            branches: made.contains(SampleType::BRANCH_STACK)
                || (!streamed
                    && metadata.features().contains(Feature::BRANCH_STACK)
                    && !has(metadata, SampleType::STACK_USER)),
            switches: !streamed
                && attrs().any(|attr| attr.flags.contains(AttrFlags::CONTEXT_SWITCH)),
        }
    }
}

fn has(metadata: &Metadata, field: SampleType) -> bool {
    metadata
        .events()
        .iter()
        .any(|event| event.attr.sample_type.contains(field))
}

impl<'a> Settings<'a> {
    pub fn new(
        args: &'a Args,
        context: &Context,
        metadata: &Metadata,
        decoding: &Decoding,
    ) -> anyhow::Result<Self> {
        let (config, release) = (&context.config, context.compat.release);
        let contents = Contents::new(metadata, decoding, args);
        let unit = unit(args, metadata, &contents)?;
        let asked_children = args
            .chains
            .children
            .or(config.boolean("report.children")?)
            .unwrap_or(true);
        let children = asked_children
            && unit == Unit::Sample
            && !(args.columns.hierarchy && release < Release::V7_3);
        let (texts, count) = (Texts::new(&args.input, metadata), metadata.events().len());
        let events = Events {
            metadata,
            tracepoints: texts.tracepoints(),
            names: super::event_names(metadata, context),
            is_raw: args.columns.raw_trace,
        };
        let only_tracepoints =
            !contents.streamed && count > 0 && events.tracepoint_indices().count() == count;
        if only_tracepoints
            && args.columns.sort.is_none()
            && let Err(missing) = tracepoints::ensure_built()
        {
            let input = args.input.name();
            crate::terminal::message(format_args!(
                "{input}: warning: the fields of tracepoints are left out: {missing}"
            ));
        }
        let around = Circumstances {
            release,
            unit,
            processor: processor(metadata),
            children,
            has_switches: contents.switches,
            events: &events,
            by_payload: only_tracepoints && tracepoints::ensure_built().is_ok(),
            has_parent: args.chains.parent.is_some(),
            branch_history: args.chains.branch_history,
            configured_order: match args.input.is_live {
                true => Some(LIVE_ORDER),
                false => config.text("report.sort_order"),
            },
            order_place: config.place("report.sort_order"),
        };
        let percentage = args
            .choice
            .percentage
            .as_deref()
            .map(is_relative)
            .transpose()?;
        let symbol_text = args.choice.symbol_text.as_ref().or(args
            .choice
            .samples
            .symbol_filter
            .as_ref());
        let mut settings = Self {
            args,
            release,
            processor: around.processor,
            plan: Plan::default(),
            layout: Layout::new(&args.columns, around)?,
            graph: CallGraph::new(args, config)?,
            branch_notes: args.chains.branch_history && contents.branches,
            children: children && contents.chains,
            groups: args
                .columns
                .group
                .or(config.boolean("report.group")?)
                .unwrap_or(true),
            skip_empty: skip_empty(args, context)?,
            relative: percentage
                .or(config.with("hist.percentage", is_relative)?)
                .unwrap_or(false),
            row_limit: args
                .choice
                .percent_limit
                .or(config.with("report.percent-limit", values::percent)?)
                .unwrap_or(0.0),
            least_samples: 0,
            zoom: Zoom::default(),
            sort_member: args.columns.group_sort_idx,
            annotates: false,
            functions: symbol_text.map(|text| containing(text.as_bytes().into())),
            widths: args
                .columns
                .column_widths
                .as_deref()
                .map(widths)
                .transpose()?
                .unwrap_or_default(),
            separator: args.columns.field_separator.as_deref(),
            verbose: verbose(args, context),
            cache_line: metadata
                .features()
                .cache_line_size()
                .ok()
                .flatten()
                .unwrap_or(DEFAULT_CACHE_LINE),
            paint: Paint::new(args.columns.stdio_color.as_deref(), config)?,
            texts,
        };
        settings.check(&contents)?;
        if !settings.children {
            settings
                .layout
                .withdraw([columns::CHILDREN, columns::CHILDREN_LATENCY]);
        }
        if unit == Unit::Branch || !(contents.chains || contents.streamed || settings.branch_notes)
        {
            settings.graph.shape = None;
        }
        let usual = if asked_children {
            Direction::CallerFirst
        } else {
            Direction::CalleeFirst
        };
        let inverted = args.chains.inverted.then_some(Direction::CallerFirst);
        let direction = inverted.or(settings.graph.direction).unwrap_or(usual);
        settings.plan = settings.plan(unit, direction, metadata)?;
        if let Some(chains) = &mut settings.plan.chains {
            chains.depth = decoding.depth(args.chains.max_stack, chains.depth);
        }
        Ok(settings)
    }

    /// Refuses options that the recording cannot serve.
    fn check(&self, contents: &Contents) -> anyhow::Result<()> {
        let (args, shows) = (self.args, |column| self.layout.shown.contains(&column));
        if !contents.chains && !contents.streamed {
            ensure!(
                !shows(Column::Label(Label::Parent)),
                "the `parent` key needs call chains (`perf record -g`)"
            );
            ensure!(
                self.branch_notes || !(self.graph.requested || args.chains.branch_history),
                "-g and --branch-history need call chains or branches (`perf record -g` or `-b`)"
            );
        }
        let timed = [
            Column::Figure(columns::LATENCY),
            Column::Figure(columns::CHILDREN_LATENCY),
            Column::Label(Label::Parallelism),
        ];
        ensure!(
            contents.switches
                || !(args.columns.latency
                    || args.choice.samples.parallelism.is_some()
                    || timed.into_iter().any(shows)),
            "latency and parallelism need a file from `perf record --latency`"
        );
        ensure!(
            !matches!(self.separator, Some("" | ".")),
            "--field-separator cannot be empty or `.`"
        );
        ensure!(
            !(args.later.total_cycles && contents.branches),
            "--total-cycles is not supported yet"
        );
        Ok(())
    }

    fn plan(&self, unit: Unit, direction: Direction, metadata: &Metadata) -> anyhow::Result<Plan> {
        let args = self.args;
        let mut plan = Plan::new(self.keys(self.layout.labels()));
        if self.breakdowns().next().is_some() {
            plan.keys.push(breakdown::KEY);
        }
        plan.keys
            .extend(self.layout.labels().filter_map(|label| match label {
                Label::TraceField { text, .. } => Some(Key::Field(payload::shown(text))),
                _ => None,
            }));
        plan.unit = unit;
        plan.time_quantum = args
            .columns
            .time_quantum
            .as_deref()
            .map_or(Ok(DEFAULT_TIME_QUANTUM), duration)?;
        plan.named_only = args.choice.samples.hide_unresolved;
        (plan.addresses, plan.image_paths) = (self.verbose, self.verbose);
        if self.layout.labels().any(|label| label == Label::Parent) {
            plan.parent = Some(
                matching(args.chains.parent.as_deref().unwrap_or(DEFAULT_PARENT))
                    .context("--parent")?,
            );
        }
        plan.parent_required = args.chains.exclude_other;
        let mut chains = Chains::default();
        chains.direction = direction;
        chains.depth = args.chains.max_stack.unwrap_or(chains.depth);
        (chains.by_address, chains.branches) = (self.graph.by_address, self.graph.branches);
        plan.source_paths = args.source.full_source_path;
        chains.by_line =
            self.graph.shape.is_some() && (self.graph.by_line || self.graph.by_address);
        // Only call graphs and the keys that go by function or line can show inlined calls.
        let shows_calls = |label| {
            matches!(
                label,
                Label::Symbol(_)
                    | Label::SymbolOffset
                    | Label::SourceLine(_)
                    | Label::SourceFile
                    | Label::Ipc
            )
        };
        chains.inlined = args.source.inlines(self.release, metadata)
            && (self.graph.shape.is_some()
                || (self.children
                    && (self.functions.is_some() || self.layout.labels().any(shows_calls))));
        chains.borrow = args.chains.show_ref_call_graph;
        chains.cut_below = args
            .chains
            .ignore_callees
            .as_deref()
            .map(matching)
            .transpose()
            .context("--ignore-callees")?;
        let needed = self.children
            || self.graph.shape.is_some()
            || plan.parent.is_some()
            || chains.cut_below.is_some();
        plan.chains = needed.then_some(chains);
        Ok(plan)
    }

    pub fn keys(&self, labels: impl IntoIterator<Item = Label>) -> Vec<Key> {
        labels
            .into_iter()
            .flat_map(|label| label.keys(self.cache_line))
            .collect()
    }

    #[cfg(feature = "tui")]
    pub fn reads_callers_first(&self) -> bool {
        (self.plan.chains.iter()).all(|chains| chains.direction == Direction::CallerFirst)
    }

    pub fn breakdowns(&self) -> impl Iterator<Item = breakdown::Breakdown> {
        self.layout.shown.iter().filter_map(|column| match column {
            Column::Figure(Figure::Breakdown(breakdown)) => Some(*breakdown),
            _ => None,
        })
    }
}

pub fn verbose(args: &Args, context: &Context) -> bool {
    !args.quiet && (args.verbose > 0 || context.verbose > 0)
}

pub fn skip_empty(args: &Args, context: &Context) -> anyhow::Result<bool> {
    Ok(args
        .columns
        .skip_empty
        .or(context.config.boolean("report.skip-empty")?)
        .unwrap_or(true))
}

fn unit(args: &Args, metadata: &Metadata, contents: &Contents) -> anyhow::Result<Unit> {
    let branches =
        args.columns.branch_stack.unwrap_or(contents.branches) && !args.chains.branch_history;
    let recorded =
        |field| contents.streamed || contents.made.contains(field) || has(metadata, field);
    match (branches, args.columns.mem_mode) {
        (true, true) => bail!("--mem-mode cannot count branches (add --no-branch-stack)"),
        (true, _) if !recorded(SampleType::BRANCH_STACK) => {
            bail!("-b needs branch stacks (`perf record -b`)")
        }
        (_, true) if !recorded(SampleType::DATA_SRC) => {
            bail!("--mem-mode needs data sources (`perf record -d`)")
        }
        (true, _) => Ok(Unit::Branch),
        (_, true) => Ok(Unit::Access),
        _ => Ok(Unit::Sample),
    }
}

fn processor(metadata: &Metadata) -> Processor {
    match metadata.features().architecture() {
        b"x86_64" | b"amd64" | b"x86" | [b'i', _, b'8', b'6'] => Processor::X86,
        name if name.starts_with(b"ppc") || name.starts_with(b"powerpc") => Processor::PowerPc,
        _ => Processor::Other,
    }
}

fn is_relative(word: &str) -> anyhow::Result<bool> {
    ensure!(
        matches!(word, "relative" | "absolute"),
        "expected relative or absolute"
    );
    Ok(word == "relative")
}

fn widths(list: &str) -> anyhow::Result<Vec<usize>> {
    let width = |word: &str| {
        if word.is_empty() {
            Ok(0)
        } else {
            word.trim().parse::<u16>().map(usize::from)
        }
    };
    let widths: Result<_, _> = list.split(',').map(width).collect();
    widths.ok().with_context(|| {
        format!("--column-widths: `{list}` is not a list of numbers up to {MAX_COLUMN_WIDTH}")
    })
}

/// Reads a number of nanoseconds, or of the unit that follows it.
fn duration(text: &str) -> anyhow::Result<u64> {
    let units = [
        ("ns", 1),
        ("us", 1_000),
        ("ms", 1_000_000),
        ("s", 1_000_000_000),
        ("", 1),
    ];
    let read = |(unit, scale): (&str, u64)| {
        text.strip_suffix(unit)?
            .trim()
            .parse::<u64>()
            .ok()?
            .checked_mul(scale)
    };
    let nanoseconds = units.into_iter().find_map(read).filter(|time| *time > 0);
    nanoseconds.with_context(|| format!("--time-quantum: `{text}` is not a time such as 10ms"))
}
