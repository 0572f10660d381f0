//! The pass over the recording, in which the filters choose the samples.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::Context as _;
use foldhash::HashMap;
use perf_analysis::{Collector, Profile, Source};
use perf_format::{Body, Metadata, RecordKind};
use perf_session::{ImageId, Item, Outcome, Records, Resolver, Sample, Session};

use super::columns::Label;
use super::counts::Reading;
use super::settings::Settings;
use crate::context::Context;
use crate::filter::{self, Filters, Ranges};

/// All that a report is printed from.
pub struct Findings {
    pub profile: Profile,
    pub outcome: Outcome,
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

pub fn gather(
    session: Session,
    settings: &Settings<'_>,
    filters: &Filters,
    context: &Context,
) -> anyhow::Result<Findings> {
    let choice = &settings.args.choice;
    let source = Source::new(&session);
    let parallelism = choice
        .parallelism
        .as_deref()
        .map(filter::numbers)
        .transpose()
        .context("--parallelism")?;
    let images = Arc::clone(session.images());
    let new_worker = || Worker {
        filters,
        source: &source,
        parallelism: parallelism.as_ref(),
        socket: choice.socket_filter.filter(|socket| *socket >= 0),
        collector: source.collector(&settings.plan),
        resolver: filters
            .needs_location()
            .then(|| Resolver::new(Arc::clone(&images))),
        verdicts: HashMap::default(),
        cgroups: Vec::new(),
        readings: Vec::new(),
    };
    let event = |name: &Option<OsString>| {
        name.as_ref()
            .map(|name| find_event(name, session.metadata(), context))
            .transpose()
    };
    let (on, off) = (
        event(&choice.switch_on).context("--switch-on")?,
        event(&choice.switch_off).context("--switch-off")?,
    );
    let (mut workers, outcome) =
        if on.is_some() || off.is_some() || settings.args.chains.show_ref_call_graph {
            let mut switch = Switch {
                on,
                off,
                open: on.is_none(),
                shown: choice.show_on_off_events,
            };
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
    let profile = Profile::merge(
        &settings.plan,
        workers.into_iter().map(|worker| worker.collector),
        &outcome,
    );
    context.timings.lap("merging and naming");
    Ok(Findings {
        profile,
        outcome,
        cgroups: cgroups
            .into_iter()
            .map(|(_, id, path)| (id, path))
            .collect(),
        readings,
    })
}

fn find_event(name: &OsString, metadata: &Metadata, context: &Context) -> anyhow::Result<usize> {
    let named = |index: &usize| {
        perf_session::event_name_in(context.compat.dialect, metadata, *index) == name.as_bytes()
    };
    let index = (0..metadata.events().len()).find(named);
    index.with_context(|| {
        format!(
            "there is no event `{}` (`ferf evlist` lists them)",
            name.display()
        )
    })
}

/// The state of `--switch-on` and `--switch-off`.
struct Switch {
    on: Option<usize>,
    off: Option<usize>,
    open: bool,
    shown: bool,
}

impl Switch {
    fn passes(&mut self, event: usize) -> bool {
        let flips = Some(event) == if self.open { self.off } else { self.on };
        self.open ^= flips;
        if flips { self.shown } else { self.open }
    }
}

struct Worker<'a> {
    filters: &'a Filters,
    source: &'a Source,
    parallelism: Option<&'a Ranges<u32>>,
    socket: Option<i32>,
    collector: Collector<'a>,
    /// Present if binaries or symbols are filtered.
    resolver: Option<Resolver>,
    /// Whether each symbol is chosen by name, which would otherwise be demangled for each sample.
    verdicts: HashMap<(ImageId, u32), bool>,
    cgroups: Vec<(u64, u64, Vec<u8>)>,
    readings: Vec<Reading>,
}

impl Worker<'_> {
    /// Samples outside the chosen times and CPUs do not count at all. Those that other filters
    /// reject still count towards the total.
    #[inline]
    fn add(&mut self, item: &Item<'_>, switched_on: impl FnOnce(usize) -> bool) {
        let Some(sample) = item.sample() else {
            return self.note(item);
        };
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
                && self.keeps_location(item, sample);
            if shown {
                self.collector.add(item)
            } else {
                self.collector.add_hidden(item)
            }
        }
    }

    #[inline]
    fn keeps_location(&mut self, item: &Item<'_>, sample: &Sample<'_>) -> bool {
        let Some(resolver) = &mut self.resolver else {
            return true;
        };
        let location = resolver.locate(item.task(), sample.mode, sample.ip);
        let (images, filters) = (resolver.images(), self.filters);
        let names = location.image.map(|image| {
            (
                images.get(image).short_name(),
                images.get(image).long_name(),
            )
        });
        let by_symbol = |(image, symbol)| {
            let by_name = || filters.keeps_symbol(Some(&images.symbol_name(image, symbol)), None);
            let start = images
                .symbols(image)
                .and_then(|table| table.get(symbol))
                .map(|symbol| symbol.start);
            let start = start.map(|start| {
                location
                    .ip
                    .wrapping_sub(location.address)
                    .wrapping_add(start)
            });
            *self.verdicts.entry((image, symbol)).or_insert_with(by_name)
                || filters.keeps_symbol(None, start)
        };
        filters.keeps_dso(names)
            && (filters.keeps_symbol(None, location.image.and(Some(location.ip)))
                || location.image.zip(location.symbol).is_some_and(by_symbol))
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
