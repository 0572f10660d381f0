//! `report --stats`: how many records of each type there are.

use std::collections::BTreeSet;
use std::io::Write;

use perf_format::record::EventUpdate;
use perf_format::{Body, Container, Feature, Reader, RecordKind};
use perf_session::{Item, Outcome, Records, Session, event_name};

use super::Inspection;
use crate::compat::Release;
use crate::terminal::Output;
use crate::text::{events, put, putf};

const TRACE_NOTE: &str =
    " (excludes AUX area (e.g. instruction trace) decoded / synthesized events)";

/// The number of samples of each event.
#[derive(Default)]
pub struct SampleCounts(Vec<u64>);

impl SampleCounts {
    #[inline]
    pub fn add(&mut self, event: usize) {
        if self.0.len() <= event {
            self.0.resize(event + 1, 0);
        }
        self.0[event] += 1;
    }

    pub fn of(&self, event: usize) -> u64 {
        self.0.get(event).copied().unwrap_or(0)
    }
}

/// What is counted for one event.
pub struct EventCounts {
    pub name: Vec<u8>,
    pub samples: u64,
    pub lost: u64,
    pub dropped: u64,
}

#[derive(Default)]
struct Tally {
    samples: SampleCounts,
    /// The events that a record of their own gave a name.
    named: BTreeSet<usize>,
}

pub fn print(out: &mut Output, reader: Reader, job: &Inspection<'_>) -> anyhow::Result<Outcome> {
    let mut settings = job.settings.clone();
    settings.records = Records::Only(vec![RecordKind::EVENT_UPDATE]);
    let (tallies, outcome) = Session::new(reader, settings).fold(Tally::default, Tally::add);

    let (metadata, compat) = (&outcome.metadata, &job.context.compat);
    let is_named = |index| {
        let updated = || tallies.iter().any(|tally| tally.named.contains(&index));
        metadata.container() != Container::Pipe || (compat.release > Release::V6_1 && updated())
    };
    let events = (0..metadata.events().len()).map(|index| EventCounts {
        name: match is_named(index) {
            true => event_name(metadata, index, compat.dialect),
            false => events::name_from_attr(metadata, index, compat),
        },
        samples: tallies.iter().map(|tally| tally.samples.of(index)).sum(),
        lost: outcome
            .lost_samples_by_event
            .get(&index)
            .copied()
            .unwrap_or(0),
        dropped: outcome
            .dropped_samples_by_event
            .get(&index)
            .copied()
            .unwrap_or(0),
    });
    out.write_all(&table(&outcome, events, job))?;
    Ok(outcome)
}

impl Tally {
    #[inline]
    fn add(&mut self, item: &Item<'_>) {
        let metadata = item.metadata();
        if let Some(sample) = item.sample() {
            self.samples.add(sample.event);
        } else if let Ok(Body::EventUpdate(id, EventUpdate::Name(_))) = item.record().body(metadata)
        {
            self.named.insert(metadata.event_with_id(id).unwrap_or(0));
        }
    }
}

/// The counts by type of record, and then by event.
pub fn table(
    outcome: &Outcome,
    events: impl Iterator<Item = EventCounts>,
    job: &Inspection<'_>,
) -> Vec<u8> {
    let release = job.context.compat.release;
    let width = if release == Release::V6_1 { 16 } else { 20 };
    let row = |name: &str, count: u64| format!("{name:>width$} events: {count:10}");
    let traced = outcome.metadata.features().contains(Feature::AUXTRACE);
    let mut out = Vec::new();
    put!(
        &mut out,
        "\nAggregated stats:",
        if traced { TRACE_NOTE } else { "" },
        "\n"
    );

    // Types beyond perf's own are other recorders' extensions, and not part of its total.
    let kinds = (1..=RecordKind::SCHEDSTAT_DOMAIN.0).map(RecordKind);
    let total: u64 = kinds.clone().map(|kind| outcome.count(kind)).sum();
    if total > 0 || !job.skip_empty {
        put!(&mut out, row("TOTAL", total), "\n");
    }
    for kind in kinds {
        let count = outcome.count(kind);
        let listed = count > 0 || (!job.skip_empty && is_known_to(release, kind));
        let Some(name) = kind.name().filter(|_| listed) else {
            continue;
        };
        put!(&mut out, row(name, count));
        if total > 0 {
            putf!(&mut out, "  ({:4.1}%)", 100.0 * count as f64 / total as f64);
        }
        out.push(b'\n');
    }
    for event in events {
        let counts = [
            ("SAMPLE", event.samples),
            ("LOST_SAMPLES", event.lost),
            ("LOST_SAMPLES (BPF)", event.dropped),
        ];
        let rows = counts.into_iter().filter(|(_, count)| *count > 0);
        let rows: String = rows.map(|(name, count)| row(name, count) + "\n").collect();
        if !rows.is_empty() || !job.skip_empty {
            put!(&mut out, event.name, " stats:\n", rows);
        }
    }
    out
}

fn is_known_to(release: Release, kind: RecordKind) -> bool {
    release >= Release::V7_3
        || (kind <= RecordKind::FINISHED_INIT && kind != RecordKind::CALLCHAIN_DEFERRED)
}
