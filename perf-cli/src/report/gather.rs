//! The pass over the recording, in which the filters choose the samples.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use perf_analysis::{Collector, Profile, Source};
use perf_annotate::{Counter, Hits};
use perf_format::{Body, RecordKind};
use perf_session::{Images, Item, Outcome, Records, Session};

use super::columns::Label;
use super::counts::Reading;
use super::payload::Describer;
use super::settings::Settings;
use crate::context::Context;
use crate::doctor::Hint;
use crate::filter::{Filters, LocationFilter, Ranges, Switch};

/// All that a report is printed from.
pub struct Findings {
    pub profile: Profile,
    pub outcome: Outcome,
    /// Empty unless functions may be annotated.
    pub hits: Hits,
    /// The paths of control groups, by id.
    pub cgroups: BTreeMap<u64, Vec<u8>>,
    /// The counts for `--threads`, in the recording's order.
    pub readings: Vec<Reading>,
}

/// The records that [`gather`] needs besides samples.
pub fn records(settings: &Settings<'_>) -> Records {
    let cgroups = settings.layout.labels().any(|label| label == Label::Cgroup);
    let kinds = [
        cgroups.then_some(RecordKind::CGROUP),
        settings.args.views.threads.then_some(RecordKind::READ),
    ];
    match kinds {
        [None, None] => Records::None,
        _ => Records::Only(kinds.into_iter().flatten().collect()),
    }
}

/// What the workers of one pass share.
pub struct Gatherer<'a> {
    settings: &'a Settings<'a>,
    filters: &'a Filters,
    hint: &'a Hint,
    source: Source,
    parallelism: Option<Ranges<u32>>,
    images: Arc<Images>,
}

impl<'a> Gatherer<'a> {
    pub fn new(
        session: &Session,
        settings: &'a Settings<'a>,
        filters: &'a Filters,
        hint: &'a Hint,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            settings,
            filters,
            hint,
            source: Source::new(session),
            parallelism: settings.args.choice.samples.levels_of_parallelism()?,
            images: Arc::clone(session.images()),
        })
    }

    pub fn worker(&self) -> Worker<'_> {
        let Self {
            settings,
            filters,
            images,
            ..
        } = self;
        Worker {
            filters,
            hint: self.hint,
            source: &self.source,
            parallelism: self.parallelism.as_ref(),
            socket: settings.args.choice.samples.socket(),
            collector: self.source.collector(&settings.plan),
            counter: settings.annotates.then(|| Counter::new(Arc::clone(images))),
            describer: Describer::new(
                settings.texts.writer(Arc::clone(images)),
                &settings.layout,
                settings.args.columns.raw_trace,
            ),
            locations: LocationFilter::new(filters, images),
            cgroups: Vec::new(),
            readings: Vec::new(),
        }
    }

    pub fn switch(&self, session: &Session, context: &Context) -> anyhow::Result<Switch> {
        let choice = &self.settings.args.choice.samples;
        choice.switch(session.metadata(), context.compat.dialect)
    }
}

pub fn gather(
    session: Session,
    settings: &Settings<'_>,
    filters: &Filters,
    hint: &Hint,
    context: &Context,
) -> anyhow::Result<Findings> {
    let gatherer = Gatherer::new(&session, settings, filters, hint)?;
    let (new_worker, mut switch) = (|| gatherer.worker(), gatherer.switch(&session, context)?);
    let (mut workers, outcome) = if switch.is_used() || settings.args.chains.show_ref_call_graph {
        let mut worker = new_worker();
        let Ok(outcome) = session.for_each(|item| {
            worker.add(item, |event| switch.passes(event));
            Ok::<(), Infallible>(())
        });
        (vec![worker], outcome)
    } else {
        session.fold(new_worker, |worker, item| worker.add(item, |_| true))
    };
    context.timings.lap("reading and counting samples");
    let mut cgroups: Vec<_> = workers
        .iter_mut()
        .flat_map(|worker| worker.cgroups.drain(..))
        .collect();
    let mut readings: Vec<_> = workers
        .iter_mut()
        .flat_map(|worker| worker.readings.drain(..))
        .collect();
    // The first path of each group wins.
    cgroups.sort_unstable_by(|a, b| b.cmp(a));
    readings.sort_by_key(|reading| reading.serial);
    let counters = workers.iter().flat_map(|worker| &worker.counter);
    let hits = Hits::merge(Arc::clone(&outcome.images), counters);
    let profile = Profile::merge(
        &settings.plan,
        workers.into_iter().map(|worker| worker.collector),
        &outcome,
    );
    context.timings.lap("merging and naming");
    Ok(Findings {
        profile,
        outcome,
        hits,
        cgroups: cgroups
            .into_iter()
            .map(|(_, id, path)| (id, path))
            .collect(),
        readings,
    })
}

pub struct Worker<'a> {
    filters: &'a Filters,
    hint: &'a Hint,
    source: &'a Source,
    parallelism: Option<&'a Ranges<u32>>,
    socket: Option<i32>,
    pub collector: Collector<'a>,
    pub counter: Option<Counter>,
    describer: Option<Describer<'a>>,
    locations: LocationFilter<'a>,
    /// The serial number of each record, and its id and path.
    pub cgroups: Vec<(u64, u64, Vec<u8>)>,
    readings: Vec<Reading>,
}

impl Worker<'_> {
    /// Samples outside the chosen times and CPUs do not count at all. Those that other filters
    /// reject still count towards the total.
    #[inline]
    pub fn add(&mut self, item: &Item<'_>, switched_on: impl FnOnce(usize) -> bool) {
        let Some(sample) = item.sample() else {
            return self.note(item);
        };
        self.hint.see(item);
        if self.filters.keeps_time(sample.time.unwrap_or(0))
            && switched_on(sample.event)
            && self.filters.keeps_cpu(sample.cpu)
        {
            let task = item.task();
            let shown = self.filters.keeps_thread(&task.comm, task.pid, task.tid)
                && self
                    .parallelism
                    .is_none_or(|levels| levels.contains(task.parallelism))
                && self
                    .socket
                    .is_none_or(|socket| socket == self.source.socket(sample.cpu))
                && self.locations.keeps(task, sample);
            if shown {
                if let Some(describer) = &mut self.describer {
                    let payload = sample.fields.raw().unwrap_or_default();
                    describer.describe(item, sample.event, payload, &mut self.collector);
                }
                if let Some(counter) = &mut self.counter {
                    counter.add(item);
                }
                self.collector.add(item)
            } else {
                self.collector.add_hidden(item)
            }
        }
    }

    /// The session has already reported any record that cannot be decoded.
    fn note(&mut self, item: &Item<'_>) {
        let (record, metadata, serial) = (item.record(), item.metadata(), item.serial());
        match record.body(metadata) {
            Ok(Body::Cgroup(cgroup)) => self.cgroups.push((serial, cgroup.id, cgroup.path.into())),
            Ok(Body::Read(read)) => {
                self.readings
                    .extend(read.counters.iter().filter_map(|counter| {
                        let event = counter
                            .id
                            .and_then(|id| metadata.event_with_id(id))
                            .or(metadata.event_index(record).ok())?;
                        Some(Reading {
                            serial,
                            thread: (read.thread.pid, read.thread.tid),
                            event,
                            value: counter.value,
                        })
                    }))
            }
            _ => {}
        }
    }
}
