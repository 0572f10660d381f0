//! Which events a command line asks to count.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use perf_format::EventType;
use perf_record::event::{Catalog, Selector};
use perf_record::{EventSet, Opened};

use super::args::CountArgs;
use super::metrics::{self, CLOCK, ELAPSED, METRICS, Metric};
use super::tally::{self, Event};
use super::topology::Level;
use crate::compat::Release;
use crate::measure::restrict;

/// perf 6's default events after its clock, and what each `-d` adds.
const OLDER_EVENTS: [&str; 4] = [
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses",
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
];

/// Why an event is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reason {
    Named,
    /// `-M` needs it.
    Metric,
    /// It has a line by default, if the machine has it.
    Usual,
    /// The figure of another event needs it.
    Partner,
}

pub struct Choice {
    pub selectors: Vec<Selector>,
    reasons: Vec<Reason>,
    metrics: Vec<&'static Metric>,
    has_core_pmu: bool,
    release: Release,
}

impl Choice {
    /// `on_cpus` is whether every task on some CPUs is measured.
    pub fn new(
        args: &CountArgs,
        catalog: &Catalog,
        release: Release,
        on_cpus: bool,
    ) -> anyhow::Result<Self> {
        let clock = if on_cpus { "cpu-clock" } else { CLOCK };
        let selectors = args.events.selectors(catalog, "")?;
        let mut choice = Self {
            reasons: vec![Reason::Named; selectors.len()],
            selectors,
            metrics: named_metrics(&args.metrics)?,
            has_core_pmu: catalog.pmus().iter().any(|pmu| pmu.is_core),
            release,
        };
        let is_plain = choice.selectors.is_empty() && choice.metrics.is_empty() && !args.null;
        let details = u8::from(!is_plain)..=args.detailed.min(3);
        let mut lists = needs(&choice.metrics, Reason::Metric, Reason::Metric);
        if release < Release::V7_3 {
            lists.extend(is_plain.then_some((CLOCK, Reason::Named)));
            lists.extend(details.map(|it| (OLDER_EVENTS[usize::from(it)], Reason::Named)));
        } else {
            let usual: Vec<_> = METRICS
                .iter()
                .filter(|it| details.contains(&it.detail))
                .collect();
            lists.extend(needs(&usual, Reason::Usual, Reason::Partner));
            choice.metrics.extend(usual);
            choice.metrics.sort_by_key(|it| std::ptr::from_ref(*it));
            choice.metrics.dedup_by_key(|it| it.name);
        }
        let mut seen = BTreeSet::from([ELAPSED]);
        for (list, reason) in lists.into_iter().filter(|it| seen.insert(it.0)) {
            choice
                .selectors
                .extend(catalog.parse(if list == CLOCK { clock } else { list })?);
            choice.reasons.resize(choice.selectors.len(), reason);
        }
        choice.narrow(args);
        Ok(choice)
    }

    /// Applies the options that concern every event.
    fn narrow(&mut self, args: &CountArgs) {
        restrict(&mut self.selectors, args.all_user, args.all_kernel);
        if !args.for_each_cgroup.is_empty() {
            let events = std::mem::take(&mut self.selectors);
            for name in &args.for_each_cgroup {
                for mut event in events.iter().cloned() {
                    event.cgroup = Some(name.clone());
                    self.selectors.push(event);
                }
            }
            self.reasons = self.reasons.repeat(args.for_each_cgroup.len());
        }
    }

    /// The events as the kernel took them. It is an error if it took none.
    pub fn describe(
        &self,
        set: &EventSet,
        level: Level,
        is_verbose: bool,
    ) -> anyhow::Result<Vec<Event>> {
        let is_latest = self.release >= Release::V7_3;
        let describe = |(
            Opened {
                event, counters, ..
            },
            &reason,
        ): (&Opened, &Reason)| {
            let is_supported = !counters.is_empty() || event.tool().is_some();
            let unit = event
                .unit
                .clone()
                .filter(|_| event.tool().is_none() || !is_latest);
            let mut described = Event {
                name: if level == Level::Cpu {
                    with_pmu(event)
                } else {
                    event.name.clone()
                }
                .into(),
                attr: event.attr.clone(),
                unit: unit.unwrap_or_default().into(),
                scale: event.scale.unwrap_or(1.0),
                cgroup: event.cgroup.clone(),
                pmu: event.cpus.as_ref().and(event.pmu.clone()),
                is_supported,
                ..Event::default()
            };
            // Cycles stay, so that a machine without a PMU is recognised.
            let is_dropped = !is_supported && !is_verbose && !described.counts("cycles");
            described.is_hidden =
                reason == Reason::Partner || (reason == Reason::Usual && is_dropped);
            described
        };
        let mut events: Vec<Event> = set
            .events()
            .iter()
            .zip(&self.reasons)
            .map(describe)
            .collect();
        if let Some(first) = self
            .selectors
            .first()
            .filter(|_| is_latest && !events.iter().any(|it| it.is_supported))
        {
            let is_hardware = [EventType::HARDWARE, EventType::HW_CACHE, EventType::RAW]
                .contains(&first.attr.kind);
            ensure!(
                self.has_core_pmu || !is_hardware,
                "cannot count {}: this machine has no PMU, which many virtual machines lack; \
                 use a software event such as task-clock, or have the hypervisor pass the PMU through",
                first.name
            );
            bail!(
                "cannot count {}: this machine does not support it; `ferf list` shows the events that it has",
                first.name
            );
        }
        tally::join_copies(&mut events, |index| self.selectors[index].machine_wide);
        metrics::attach(&mut events, &self.metrics, |index| {
            self.reasons[index] != Reason::Named
        });
        if !is_latest {
            metrics::attach_older(&mut events);
        }
        Ok(events)
    }
}

/// The events of these metrics: first those that have their lines, and then the others.
fn needs(metrics: &[&Metric], lines: Reason, others: Reason) -> Vec<(&'static str, Reason)> {
    let rest = metrics
        .iter()
        .flat_map(|it| [(it.top, others), (it.bottom, others)]);
    metrics
        .iter()
        .map(|it| (it.line, lines))
        .chain(rest)
        .collect()
}

fn named_metrics(names: &[String]) -> anyhow::Result<Vec<&'static Metric>> {
    let answers = |metric: &Metric, name: &String| {
        [metric.name, metric.group()]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(name))
    };
    if let Some(name) = names
        .iter()
        .find(|name| !METRICS.iter().any(|it| answers(it, name)))
    {
        bail!(
            "there is no metric `{name}`: `ferf list metric` shows those that there are; vendors' metrics are not built in"
        );
    }
    Ok(METRICS
        .iter()
        .filter(|it| names.iter().any(|name| answers(it, name)))
        .collect())
}

/// A name that tells the copies of an uncore PMU apart.
fn with_pmu(event: &Selector) -> String {
    match (
        event.pmu.as_ref().filter(|_| event.machine_wide),
        event.name.split_once('/'),
    ) {
        (Some(pmu), Some((_, rest))) => format!("{pmu}/{rest}"),
        (Some(pmu), None) => format!("{pmu}/{}/", event.name),
        (None, _) => event.name.clone(),
    }
}
