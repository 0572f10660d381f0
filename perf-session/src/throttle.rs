//! Estimating the samples that the kernel did not take while it throttled an event.
//!
//! The kernel stops an event that has had its allowance of samples for one tick of the timer, and
//! starts it again at the next.

use foldhash::HashMap;
use perf_format::record::Throttle;
use perf_format::{AttrFlags, Event, EventType};

const SECOND: f64 = 1e9;
/// That of `HZ=100`, in nanoseconds. Any more of a pause was spent off the CPU.
const LONGEST_TICK: u64 = 10_000_000;
/// The default of `perf_event_max_sample_rate`, in samples a second.
const USUAL_LIMIT: f64 = 100_000.0;
/// The `config` of `task-clock`, which with `cpu-clock` before it counts nanoseconds.
const LAST_CLOCK: u64 = 1;

#[derive(Default)]
struct Stream {
    started: Option<u64>,
    stopped: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Pauses {
    streams: HashMap<u64, Stream>,
    /// The samples that events with a known rate have missed.
    timed: f64,
    /// The pauses of other events.
    others: u64,
    /// How many allowances those have missed, going by how fast the last one was used up.
    allowances: f64,
    /// The same in samples, if the limit is the usual one.
    at_usual_limit: f64,
}

impl Pauses {
    pub fn begin(&mut self, record: &Throttle) {
        self.streams.entry(record.stream_id).or_default().stopped = Some(record.time);
    }

    pub fn end(&mut self, record: &Throttle, event: Option<&Event>) {
        let stream = self.streams.entry(record.stream_id).or_default();
        let started = stream.started.replace(record.time);
        let Some((stopped, Event { attr, .. })) = stream.stopped.take().zip(event) else {
            return;
        };
        let pause = record.time.saturating_sub(stopped).min(LONGEST_TICK) as f64;
        if attr.flags.contains(AttrFlags::FREQ) {
            self.timed += pause * attr.sample_period as f64 / SECOND;
        } else if attr.kind == EventType::SOFTWARE && attr.config <= LAST_CLOCK {
            self.timed += pause / attr.sample_period.max(1) as f64;
        } else {
            let burst = started.and_then(|started| stopped.checked_sub(started));
            let burst = burst.unwrap_or(LONGEST_TICK).clamp(1, LONGEST_TICK) as f64;
            self.others += 1;
            self.allowances += pause / burst;
            self.at_usual_limit += pause / burst * USUAL_LIMIT * (burst + pause) / SECOND;
        }
    }

    /// The estimate for a recording with this many samples, of which each pause took an allowance.
    pub fn missed(&self, samples: u64) -> u64 {
        let allowance = samples as f64 / self.others.max(1) as f64;
        (self.timed + (self.allowances * allowance).min(self.at_usual_limit)).round() as u64
    }
}
