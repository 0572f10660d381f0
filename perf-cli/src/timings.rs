//! The wall time of each phase of a run, for `--timings`.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::terminal;

pub struct Timings {
    enabled: bool,
    start: Instant,
    ends: Mutex<Vec<(&'static str, Instant)>>,
    parts: Mutex<Vec<(&'static str, Duration)>>,
}

impl Timings {
    pub fn new(enabled: bool) -> Self {
        Self {
            enabled,
            start: Instant::now(),
            ends: Mutex::default(),
            parts: Mutex::default(),
        }
    }

    /// Ends `phase`, which began when the one before it ended.
    pub fn lap(&self, phase: &'static str) {
        if let Ok(mut ends) = self.ends.lock() {
            ends.push((phase, Instant::now()));
        }
    }

    /// Notes work that was spread through the phases.
    pub fn part(&self, work: &'static str, time: Duration) {
        if let Ok(mut parts) = self.parts.lock() {
            parts.push((work, time));
        }
    }

    /// Prints the phases on stderr, if that was asked for.
    pub fn print(&self) {
        let (true, Ok(ends), Ok(parts)) = (self.enabled, self.ends.lock(), self.parts.lock())
        else {
            return;
        };
        let line = |phase: &str, time: Duration| {
            let milliseconds = time.as_secs_f64() * 1e3;
            terminal::message(format_args!("{milliseconds:10.1} ms  {phase}"));
        };
        let mut start = self.start;
        for &(phase, end) in ends.iter() {
            line(phase, end - std::mem::replace(&mut start, end));
        }
        line("total", self.start.elapsed());
        for (work, time) in parts.iter() {
            line(&format!("  of which {work}"), *time);
        }
    }
}
