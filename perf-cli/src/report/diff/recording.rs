//! One of the recordings, read as `report` reads it.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use perf_analysis::{Blocks, Chains, Direction, EventTotals, Grouping, Histogram};
use perf_analysis::{Criterion, Measure};
use perf_format::{Event, Reader, SampleType};
use perf_session::{Resolver, Session};

use super::args::{Args, Compute};
use crate::context::Context;
use crate::doctor::Hint;
use crate::filter::Filters;
use crate::inspect::{self, Inspection};
use crate::itrace::{Decoding, Purpose};
use crate::reading;
use crate::report::columns::{self, Column, Label};
use crate::report::gather::{self, Findings};
use crate::report::settings::{self, Settings};
use crate::report::{self, print};

pub struct Recording<'a> {
    pub settings: Settings<'a>,
    pub findings: Findings,
    pub event_names: Vec<Vec<u8>>,
    /// The keys, and those of them that a filter leaves only one value.
    pub labels: Vec<Label>,
    pub hidden: Vec<Column>,
    /// For `-c cycles`.
    pub blocks: Option<Blocks>,
    decoding: Decoding,
}

pub fn read_all<'a>(
    reports: &'a [report::Args],
    args: &Args,
    compute: Compute,
    context: &Context,
) -> anyhow::Result<Vec<Recording<'a>>> {
    ensure!(
        !(args.dump_raw_trace || compute == Compute::Cycles)
            || reports.iter().all(|report| report.input.path().is_some()),
        "-D and `-c cycles` read each recording twice, and standard input can be read once"
    );
    // A mistake in the last name should not wait for the others to be read.
    let readers = reports.iter().map(|report| report.input.open());
    let readers = readers.collect::<anyhow::Result<Vec<_>>>()?;
    let read = |(report, reader)| Recording::read(report, reader, args, compute, context);
    reports.iter().zip(readers).map(read).collect()
}

impl<'a> Recording<'a> {
    fn read(
        report: &'a report::Args,
        reader: Reader,
        args: &Args,
        compute: Compute,
        context: &Context,
    ) -> anyhow::Result<Self> {
        let (input, metadata) = (&report.input, reader.metadata());
        let has_branches = |it: &Event| it.attr.sample_type.contains(SampleType::BRANCH_STACK);
        ensure!(
            !(args.stream || compute == Compute::Cycles)
                || metadata.events().iter().any(has_branches),
            "{}: --stream and `-c cycles` need branch stacks (`perf record -b`)",
            input.name()
        );
        let verbose = settings::verbose(report, context);
        let fresh = || reading::settings(context, input, &report.symbols, verbose);
        if args.dump_raw_trace {
            dump(report, fresh()?, context)?;
        }
        let mut decoding = Decoding::new(
            &report.traces,
            Purpose::Report,
            context.compat.release,
            &reader,
        )?;
        let mut settings = Settings::new(report, context, metadata, &decoding)?;
        let labels = labels(&settings)?;
        if args.stream {
            let mut chains = Chains::default();
            chains.direction = Direction::CalleeFirst;
            (chains.by_line, chains.branches, chains.inlined) = (true, true, true);
            settings.plan.chains = Some(chains);
        }
        let filters = Filters::new(&report.filters, metadata).with_context(|| input.name())?;
        let session = |reader, mut reading: perf_session::Settings, decoding: &Decoding| {
            reading.itrace.clone_from(&decoding.itrace);
            (reading.keep_exited, reading.preload_kernel) = (true, true);
            reading.off_cpu_as = filters.off_cpu_as;
            reading.records = gather::records(&settings);
            Session::new(reader, reading)
        };
        decoding.limit_to(&filters);
        let first = session(reader, fresh()?, &decoding);
        let findings = gather::gather(first, &settings, &filters, &Hint::default(), context)?;
        let blocks = match compute {
            Compute::Cycles => Some(blocks(
                session(input.open()?, fresh()?, &decoding),
                &filters,
            )),
            _ => None,
        };
        let metadata = &findings.outcome.metadata;
        let hidden = print::write_fixed_columns(&mut Vec::new(), &settings, &filters);
        Ok(Self {
            event_names: report::event_names(metadata, context),
            hidden: Some(hidden)
                .filter(|it| it.len() < labels.len())
                .unwrap_or_default(),
            labels,
            settings,
            findings,
            blocks,
            decoding,
        })
    }

    pub fn name(&self) -> String {
        self.settings.args.input.name()
    }

    pub fn events(&self) -> &[Event] {
        self.findings.outcome.metadata.events()
    }

    pub fn totals(&self, event: usize) -> EventTotals {
        self.findings.profile.event(event)
    }

    /// The event that counts the same as one of the baseline's. One with the same name is best.
    /// With `by_time`, any clock will do for another.
    pub fn counterpart(&self, baseline: &Self, event: usize, by_time: bool) -> Option<usize> {
        let wanted = &baseline.events()[event].attr;
        let distance = |(index, own): (usize, &Event)| {
            let is_named_alike = self.event_names[index] == baseline.event_names[event];
            // The numbers of tracepoints and of most PMUs differ between machines.
            let is_same = (own.attr.kind, own.attr.config) == (wanted.kind, wanted.config);
            (is_named_alike || is_same || (by_time && own.attr.is_clock() && wanted.is_clock()))
                .then_some((!is_named_alike, !is_same, index != event, index))
        };
        let nearest = self.events().iter().enumerate().filter_map(distance).min();
        nearest.map(|(.., index)| index)
    }

    pub fn histogram(&self, event: usize) -> Histogram<'_> {
        let mut grouping = Grouping::new(event, self.settings.keys(self.labels.iter().copied()));
        grouping.trees = self
            .settings
            .plan
            .chains
            .as_ref()
            .is_some_and(|it| it.branches);
        let hottest = grouping
            .trees
            .then_some(Criterion::Measure(0, Measure::Period));
        Histogram::new(&self.findings.profile, grouping, hottest.as_slice())
    }

    /// Says what was lost or skipped, and fails if the recording is damaged.
    pub fn conclude(self, context: &Context) -> anyhow::Result<()> {
        let (args, outcome) = (self.settings.args, self.findings.outcome);
        self.decoding
            .conclude(context, &args.input, &outcome, args.quiet)?;
        if args.quiet {
            return reading::conclude_quietly(context, &args.input, outcome);
        }
        args.symbols.note_unusable(&outcome.images);
        reading::conclude(context, &args.input, outcome)
    }
}

/// The keys of `--sort`, without the column that `report` adds to `symbol`.
fn labels(settings: &Settings<'_>) -> anyhow::Result<Vec<Label>> {
    let labels: Vec<_> = settings
        .layout
        .labels()
        .filter(|it| *it != Label::Ipc)
        .collect();
    let asked = settings.args.columns.sort.as_deref().unwrap_or_default();
    // `report` puts these two first, unless the order names them.
    let is_sum = |column: &Column| matches!(column, Column::Figure(it) if ![columns::OVERHEAD, columns::LATENCY].contains(it));
    if labels.is_empty()
        || labels
            .iter()
            .any(|it| matches!(it, Label::TraceField { .. }))
        || settings.layout.sorted.iter().any(is_sum)
        || ["overhead", "latency"].iter().any(|it| asked.contains(it))
    {
        bail!("--sort: `{asked}` must be keys that tell rows apart, such as comm,dso,symbol");
    }
    Ok(labels)
}

fn blocks(session: Session, filters: &Filters) -> Blocks {
    let mut blocks = Blocks::new(Resolver::new(Arc::clone(session.images())));
    // The first pass reports any damage.
    let Ok(_) = session.for_each(|item| {
        let task = item.task();
        if let Some(sample) = item.sample()
            && filters.keeps_time(sample.time.unwrap_or(0))
            && filters.keeps_cpu(sample.cpu)
            && filters.keeps_thread(&task.comm, task.pid, task.tid)
        {
            blocks.add(item);
        }
        Ok::<(), Infallible>(())
    });
    blocks
}

fn dump(
    report: &report::Args,
    settings: perf_session::Settings,
    context: &Context,
) -> anyhow::Result<()> {
    let job = Inspection {
        context,
        input: &report.input,
        filters: &report.filters,
        settings,
        quiet: true,
        traces: &report.traces,
        skip_empty: true,
    };
    inspect::dump(job)
}
