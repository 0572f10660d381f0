//! The readings in a file from `perf stat record`.

use std::io::Write;

use foldhash::HashMap;
use perf_format::record::Stat;
use perf_format::{Body, Metadata, RecordKind};

use super::layout::Layout;
use super::put::Put;
use crate::compat::Release;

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

impl Counts {
    pub fn take(
        &mut self,
        body: &Body<'_>,
        metadata: &Metadata,
        layouts: &[Layout],
        release: Release,
        out: &mut Vec<u8>,
    ) {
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
                self.put_round(round.time, metadata, layouts, out);
                if release > Release::V6_1 {
                    self.earlier.clone_from(&self.readings);
                }
            }
            _ => {}
        }
    }

    fn put_round(&mut self, time: u64, metadata: &Metadata, layouts: &[Layout], out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_title, true) {
            out.put(b"CPU   THREAD             VAL             ENA             RUN            TIME EVENT\n");
        }
        for (index, (event, layout)) in metadata.events().iter().zip(layouts).enumerate() {
            let own = event.cpus.as_ref().filter(|_| self.cpus != [ANY_CPU]);
            let cpus = own.map_or(&self.cpus, |set| &set.cpus);
            for (thread, tid) in (0..).zip(&self.threads) {
                for &cpu in cpus {
                    let [value, enabled, running] = self.rise(&(index, thread, cpu));
                    let _ = write!(
                        out,
                        "{cpu:3} {tid:8} {value:15} {enabled:15} {running:15} {time:15} "
                    );
                    out.put(&layout.name).put(b"\n");
                }
            }
        }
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
