//! `ferf stat report`.

use std::sync::Arc;

use anyhow::{Context as _, ensure};
use perf_format::record::StatRound;
use perf_format::{Body, Container, EventType, Metadata, Order, RecordKind};
use perf_session::event_name;

use super::args::ReportArgs;
use super::metrics;
use super::print::{Printer, Sheet, Totals};
use super::settings::Settings;
use super::tally::{self, Adding, Count, Event, Readings, Spot, Tally};
use super::topology::{Level, Topology};
use crate::compat::Release;
use crate::context::Context;

const KINDS: [RecordKind; 4] = [
    RecordKind::THREAD_MAP,
    RecordKind::STAT_CONFIG,
    RecordKind::STAT,
    RecordKind::STAT_ROUND,
];

pub fn run(args: &ReportArgs, context: &Context) -> anyhow::Result<()> {
    let mut reader = args.input.open()?;
    reader.set_order(Order::File);
    let mut replay = Replay {
        args,
        context,
        settings: Settings::from_terms(&[]),
        threads: Vec::new(),
        readings: Readings::new(),
        before: (Readings::new(), 0),
        started: None,
    };
    while let Some((record, metadata)) = reader.next_record().with_context(|| args.input.name())? {
        if KINDS.contains(&record.kind()) {
            let body = record.body(metadata).with_context(|| args.input.name())?;
            replay
                .take(&body, metadata)
                .with_context(|| args.input.name())?;
        }
    }
    let name = args.input.name();
    ensure!(
        replay.started.is_some(),
        "{name}: it has no counts: `stat record` makes such a recording, and `report` reads samples"
    );
    Ok(())
}

struct Replay<'a> {
    args: &'a ReportArgs,
    context: &'a Context,
    settings: Settings,
    threads: Vec<(i32, Vec<u8>)>,
    /// Those of this round.
    readings: Readings,
    /// Those at the end of the last interval, and its time.
    before: (Readings, u64),
    started: Option<Started>,
}

/// What is known by the end of the first round.
struct Started {
    printer: Printer,
    events: Vec<Event>,
    topology: Topology,
}

impl Replay<'_> {
    fn take(&mut self, body: &Body<'_>, metadata: &Arc<Metadata>) -> anyhow::Result<()> {
        match body {
            Body::StatConfig(terms) => self.settings = Settings::from_terms(terms),
            Body::ThreadMap(threads) => {
                self.threads = threads
                    .iter()
                    .map(|&(tid, name)| (tid, name.into()))
                    .collect()
            }
            Body::Stat(stat) => {
                let known = self
                    .started
                    .as_ref()
                    .map_or(usize::MAX, |it| it.events.len());
                let event = metadata
                    .event_with_id(stat.id)
                    .filter(|it| *it < known.min(metadata.events().len()));
                let event = event.with_context(|| {
                    format!("a count has the id {}, which no event has", stat.id)
                })?;
                let thread = self.threads.get(stat.thread as usize);
                let tid = thread
                    .with_context(|| {
                        format!(
                            "a count is of thread number {}, which is not listed",
                            stat.thread
                        )
                    })?
                    .0;
                let count = Count {
                    value: stat.value,
                    enabled: stat.enabled,
                    running: stat.running,
                };
                self.readings.insert(
                    (
                        event,
                        Spot {
                            cpu: stat.cpu.cast_signed(),
                            tid,
                        },
                    ),
                    count,
                );
            }
            Body::StatRound(round) => self.round(round, metadata)?,
            _ => {}
        }
        Ok(())
    }

    fn round(&mut self, round: &StatRound, metadata: &Metadata) -> anyhow::Result<()> {
        let started = self
            .started
            .take()
            .map_or_else(|| self.start(metadata), Ok)?;
        let Started {
            printer,
            events,
            topology,
        } = self.started.insert(started);
        let scales = self.args.show.scale.unwrap_or(self.settings.scales);
        let (readings, mut tally) = (std::mem::take(&mut self.readings), Tally::default());
        let elapsed = round.time.saturating_sub(self.before.1);
        tally.add(
            &Adding {
                events,
                topology,
                scales,
            },
            &self.before.0,
            &readings,
            elapsed,
        );
        let sheet = Sheet {
            events,
            topology,
            tally: &tally,
        };
        if self.settings.interval == 0 {
            return printer.total(
                &sheet,
                &Totals {
                    runs: vec![elapsed],
                    ..Totals::default()
                },
            );
        }
        self.before.0.extend(readings);
        self.before.1 = round.time;
        printer.interval(&sheet, round.time)
    }

    fn start(&self, metadata: &Metadata) -> anyhow::Result<Started> {
        let (show, compat) = (&self.args.show, &self.context.compat);
        let level = show.level().unwrap_or(self.settings.level);
        let has =
            |number: fn(&Spot) -> i32| self.readings.keys().any(|(_, spot)| number(spot) >= 0);
        match level {
            Level::Whole => {}
            Level::Thread => ensure!(
                has(|spot| spot.tid),
                "its counts are of CPUs, not of threads"
            ),
            _ => ensure!(has(|spot| spot.cpu), "its counts are of tasks, not of CPUs"),
        }
        let is_stream = metadata.container() == Container::Pipe;
        let mut topology = match Topology::recorded(level, metadata.features())? {
            // perf's streams of counts describe no machine, and it takes them to be of this one.
            None if is_stream => Topology::running(level)?,
            recorded => recorded.context("it does not say which core each CPU is in")?,
        };
        topology.thread_names = self.threads.iter().cloned().collect();

        let describe = |(index, event): (usize, &perf_format::Event)| Event {
            name: event_name(metadata, index, compat.dialect),
            attr: event.attr.clone(),
            unit: event.unit.clone().unwrap_or_default(),
            scale: event.scale.unwrap_or(1.0),
            // The kinds of core in a hybrid processor are told apart by their CPUs.
            pmu: event.cpus.as_ref().map(|set| format!("{:?}", set.cpus)),
            ..Event::default()
        };
        let mut events: Vec<Event> = metadata.events().iter().enumerate().map(describe).collect();
        self.readings
            .keys()
            .for_each(|key| events[key.0].is_supported = true);
        let is_uncore = |event: &perf_format::Event| {
            event.cpus.is_some() && event.attr.kind > EventType::BREAKPOINT
        };
        tally::join_copies(&mut events, |index| is_uncore(&metadata.events()[index]));
        if compat.release < Release::V7_3 {
            metrics::attach_older(&mut events);
        }

        let mut printer = Printer::new(show, show.output.as_deref(), self.context)?;
        let words = metadata.features().command_line()?.filter(|_| !is_stream);
        printer.title = [
            b"'",
            &words.map_or(b"pipe".into(), |it| it.join(&b' '))[..],
            b"'",
        ]
        .concat();
        Ok(Started {
            printer,
            events,
            topology,
        })
    }
}
