//! The readings in a file from `perf stat record`.

use std::io::Write;

use foldhash::HashMap;
use perf_format::record::Stat;
use perf_format::{Body, Metadata, RecordKind};

use super::layout::Layout;
use super::put::Put;

pub const KINDS: [RecordKind; 4] = [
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
    has_title: bool,
}

impl Counts {
    pub fn take(
        &mut self,
        body: &Body<'_>,
        metadata: &Metadata,
        layouts: &[Layout],
        out: &mut Vec<u8>,
    ) {
        match body {
            Body::ThreadMap(threads) => {
                self.threads = threads.iter().map(|(tid, _)| *tid).collect()
            }
            Body::CpuMap(set) => self.cpus.clone_from(&set.cpus),
            Body::Stat(stat) => {
                let event = metadata.event_with_id(stat.id).unwrap_or(0);
                self.readings
                    .insert((event, stat.thread, stat.cpu.cast_signed()), *stat);
            }
            Body::StatRound(round) => self.put_round(round.time, metadata, layouts, out),
            _ => {}
        }
    }

    fn put_round(&mut self, time: u64, metadata: &Metadata, layouts: &[Layout], out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_title, true) {
            out.put(b"CPU   THREAD             VAL             ENA             RUN            TIME EVENT\n");
        }
        for (index, (event, layout)) in metadata.events().iter().zip(layouts).enumerate() {
            let cpus = event.cpus.as_ref().map_or(&self.cpus, |set| &set.cpus);
            for (thread, tid) in (0..).zip(&self.threads) {
                for &cpu in cpus {
                    let reading = self
                        .readings
                        .get(&(index, thread, cpu))
                        .copied()
                        .unwrap_or_default();
                    let Stat {
                        value,
                        enabled,
                        running,
                        ..
                    } = reading;
                    let _ = write!(
                        out,
                        "{cpu:3} {tid:8} {value:15} {enabled:15} {running:15} {time:15} "
                    );
                    out.put(&layout.name).put(b"\n");
                }
            }
        }
    }
}
