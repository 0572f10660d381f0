//! The flags of `script` and the recording's events, resolved into what every worker needs.

use std::sync::Arc;

use anyhow::Context as _;
use jiff::tz::TimeZone;
use perf_format::feature::ClockData;
use perf_format::{Metadata, Reader, RecordKind};

use super::extensions::Dlfilter;
use super::fields::{Choices, Class, Fields, set};
use super::layout::{Layout, Rules};
use super::traced::TracePlan;
use super::{Args, counts};
use crate::compat::Compat;
use crate::filter::{Filters, Names, Switch};
use crate::inspect::dump::Dumper;
use crate::itrace::Decoding;
use crate::text::registers::RegisterNames;
use crate::tracepoints::Texts;

/// perf's limit, whatever the recording's was.
const DEFAULT_MAX_STACK: usize = 127;

/// What printed times count from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimeBase {
    Clock,
    FirstLine,
    PreviousLine,
}

pub struct Plan {
    pub rules: Rules,
    /// Those of the events that are known at the start.
    pub layouts: Arc<[Layout]>,
    /// The generation of the metadata that they were made from.
    pub generation: u64,
    pub filters: Filters,
    pub switch: Switch,
    /// The types of record that are printed besides samples.
    pub shown: Vec<RecordKind>,
    pub max_stack: usize,
    pub stop_symbols: Option<Names>,
    pub time_base: TimeBase,
    pub nanoseconds: bool,
    pub wall_clock: Option<(ClockData, TimeZone)>,
    pub narrow: bool,
    pub kernel_paths: bool,
    /// Whether call chains have inlined calls.
    pub inlines: bool,
    pub source_paths: bool,
    pub registers: RegisterNames,
    pub texts: Texts,
    pub traces: TracePlan,
    /// For `-D`.
    pub dumper: Option<Dumper>,
    pub dlfilter: Option<Dlfilter>,
    /// Whether the readings of counters are printed, and not left to a script.
    pub shows_counts: bool,
    /// Whether the events were counted by `perf stat`, not sampled.
    counted: bool,
}

impl Plan {
    pub fn new(
        args: &Args,
        choices: Choices,
        reader: &Reader,
        decoding: &Decoding,
        compat: Compat,
    ) -> anyhow::Result<Self> {
        let metadata = reader.metadata();
        let rules = Rules {
            choices,
            hide_chains: args.hide_call_graph,
            has_trace: reader.trace_info().is_some(),
            compat,
        };
        rules.check(metadata)?;
        let layouts: Arc<[Layout]> = rules.layouts(metadata).into();

        let mut filters = args.filters.clone();
        (filters.addr_range, filters.relative_time) = (args.addr_range, args.reltime);
        let mut shown = args.show.kinds();
        shown.extend(
            (args.merge_callchains == Some(false)).then_some(RecordKind::CALLCHAIN_DEFERRED),
        );
        let wants_clock = layouts.iter().any(|layout| layout.fields.has(Fields::TOD));
        let clock = if wants_clock {
            metadata.features().clock_data()?
        } else {
            None
        };

        Ok(Self {
            filters: Filters::new(&filters, metadata)?,
            switch: match decoding.itrace {
                Some(_) => Switch::new([&None; 2], false, metadata, compat.dialect)?,
                None => switch(args, metadata, compat)?,
            },
            traces: TracePlan::new(&args.traces, metadata, compat.release)?,
            shown,
            max_stack: decoding.depth(args.max_stack, DEFAULT_MAX_STACK),
            stop_symbols: args
                .stop_bt
                .as_deref()
                .map(Names::parse)
                .transpose()
                .context("--stop-bt")?,
            time_base: match (args.reltime, args.deltatime) {
                (true, _) => TimeBase::FirstLine,
                (_, true) => TimeBase::PreviousLine,
                _ => TimeBase::Clock,
            },
            nanoseconds: args.ns || args.traces.wants_nanoseconds(),
            wall_clock: clock.map(|clock| (clock, TimeZone::system())),
            narrow: args.latency,
            kernel_paths: args.show_kernel_path,
            inlines: args.source.inlines(compat.release, metadata),
            source_paths: args.source.full_source_path,
            registers: RegisterNames::new(metadata),
            texts: Texts::new(&args.input, metadata),
            dumper: None,
            dlfilter: None,
            shows_counts: true,
            generation: metadata.generation(),
            counted: metadata
                .events()
                .iter()
                .all(|event| event.attr.sample_period == 0),
            rules,
            layouts,
        })
    }

    /// Takes in the events whose samples are made from a trace.
    pub fn add_events(&mut self, args: &Args, metadata: &Metadata) -> anyhow::Result<()> {
        self.rules.check(metadata)?;
        (self.layouts, self.generation) =
            (self.rules.layouts(metadata).into(), metadata.generation());
        self.switch = switch(args, metadata, self.rules.compat)?;
        Ok(())
    }

    /// Whether the depth of the calls in a trace matters.
    pub fn follows_calls(&self) -> bool {
        let fields = self.rules.choices.of(Class::Hardware).fields;
        fields.has(Fields::CALLINDENT) || self.traces.functions.is_some()
    }

    /// Whether any event has one of these fields.
    pub fn prints(&self, fields: Fields) -> bool {
        self.layouts.iter().any(|layout| layout.fields.has(fields))
    }

    /// The records that a printer has to see besides samples.
    pub fn records(&self) -> Vec<RecordKind> {
        let mut kinds = self.shown.clone();
        kinds.extend(
            self.traces
                .shows_errors
                .then_some(RecordKind::AUXTRACE_ERROR),
        );
        kinds.extend(self.prints(Fields::CGROUP).then_some(RecordKind::CGROUP));
        kinds.extend(
            self.prints(set![MACHINE_PID VCPU])
                .then_some(RecordKind::ID_INDEX),
        );
        kinds.extend(counts::KINDS.iter().filter(|_| self.counted));
        kinds
    }

    /// Fails if the filter has.
    pub fn check(&self) -> anyhow::Result<()> {
        self.dlfilter.as_ref().map_or(Ok(()), Dlfilter::check)
    }

    /// Runs a pass on as many threads as can share it.
    pub fn in_order<T: Send>(
        &self,
        pass: impl FnOnce() -> anyhow::Result<T> + Send,
    ) -> anyhow::Result<T> {
        match self.is_serial() {
            true => super::on_one_thread(pass),
            false => pass(),
        }
    }

    /// Whether a line can depend on those before it, so that one printer must see every item.
    fn is_serial(&self) -> bool {
        self.counted
            || self.time_base != TimeBase::Clock
            || self.switch.is_used()
            || self.follows_calls()
            || self.prints(set![CGROUP MACHINE_PID VCPU DATA_SRC METRIC SRCCODE])
    }
}

fn switch(args: &Args, metadata: &Metadata, compat: Compat) -> anyhow::Result<Switch> {
    let events = [&args.switch_on, &args.switch_off];
    Switch::new(events, args.show_on_off_events, metadata, compat.dialect)
}
