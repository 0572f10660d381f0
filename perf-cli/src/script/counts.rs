//! The readings in a file from `perf stat record`.

use std::io::Write;

use foldhash::HashMap;
use perf_format::record::Stat;
use perf_format::{Body, Metadata, RecordKind};

use super::layout::Layout;
use crate::compat::Release;
use crate::text::cells::Put;

/// The CPU of a counter that follows its threads.
const ANY_CPU: i32 = -1;
/// The key of the setting that `perf stat --no-scale` clears.
const SCALE: u64 = 2;

pub const KINDS: [RecordKind; 5] = [
    RecordKind::STAT_CONFIG,
    RecordKind::THREAD_MAP,
    RecordKind::CPU_MAP,
    RecordKind::STAT,
    RecordKind::STAT_ROUND,
];

/// The latest reading of each counter, printed at the end of each round.
#[derive(Default)]
pub struct Counts {
    threads: Vec<i32>,
    cpus: Vec<i32>,
    /// By event, index of the thread, and CPU.
    readings: HashMap<(usize, u32, i32), Stat>,
    /// The readings at the end of the round before. Empty for perf 6.1, which prints totals.
    earlier: HashMap<(usize, u32, i32), Stat>,
    /// Whether to make up for the time that a counter was not on the hardware.
    scales: bool,
    has_title: bool,
}

/// What one counter counted in a round.
pub struct Row {
    pub event: usize,
    pub cpu: i32,
    pub tid: i32,
    /// The value, the time enabled and the time running.
    pub counts: [u64; 3],
}

impl Counts {
    /// Gives the time and the rows of the round that a record ends.
    pub fn take(
        &mut self,
        body: &Body<'_>,
        metadata: &Metadata,
        release: Release,
    ) -> Option<(u64, Vec<Row>)> {
        match body {
            Body::StatConfig(terms) => {
                self.scales = terms.iter().any(|&(key, value)| key == SCALE && value != 0)
            }
            Body::ThreadMap(threads) => {
                self.threads = threads.iter().map(|(tid, _)| *tid).collect()
            }
            Body::CpuMap(set) => self.cpus.clone_from(&set.cpus),
            Body::Stat(stat) => {
                let event = metadata.event_with_id(stat.id).unwrap_or(0);
                self.readings
                    .insert((event, stat.thread, stat.cpu.cast_signed()), *stat);
            }
            Body::StatRound(round) => {
                let rows = self.rows(metadata);
                if release > Release::V6_1 {
                    self.earlier.clone_from(&self.readings);
                }
                return Some((round.time, rows));
            }
            _ => {}
        }
        None
    }

    pub fn put_round(&mut self, time: u64, rows: &[Row], layouts: &[Layout], out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_title, true) {
            out.put(b"CPU   THREAD             VAL             ENA             RUN            TIME EVENT\n");
        }
        for row in rows {
            let (cpu, tid, [value, enabled, running]) = (row.cpu, row.tid, row.counts);
            let _ = write!(
                out,
                "{cpu:3} {tid:8} {value:15} {enabled:15} {running:15} {time:15} "
            );
            out.put(&layouts[row.event].name).put(b"\n");
        }
    }

    fn rows(&self, metadata: &Metadata) -> Vec<Row> {
        let mut rows = Vec::new();
        for (event, recorded) in metadata.events().iter().enumerate() {
            let own = recorded.cpus.as_ref().filter(|_| self.cpus != [ANY_CPU]);
            let cpus = own.map_or(&self.cpus, |set| &set.cpus);
            for (thread, &tid) in (0..).zip(&self.threads) {
                rows.extend(cpus.iter().map(|&cpu| Row {
                    event,
                    cpu,
                    tid,
                    counts: self.rise(&(event, thread, cpu)),
                }));
            }
        }
        rows
    }

    /// A counter's value, time enabled and time running in this round.
    fn rise(&self, key: &(usize, u32, i32)) -> [u64; 3] {
        let [now, before] = [&self.readings, &self.earlier]
            .map(|readings| readings.get(key).copied().unwrap_or_default());
        let enabled = now.enabled.saturating_sub(before.enabled);
        let running = now.running.saturating_sub(before.running);
        let value = match now.value.saturating_sub(before.value) {
            _ if self.scales && running == 0 => 0,
            value if self.scales && running < enabled => {
                (value as f64 * enabled as f64 / running as f64) as u64
            }
            value => value,
        };
        [value, enabled, running]
    }
}
