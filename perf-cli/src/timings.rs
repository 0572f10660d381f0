//! The wall time of each phase of a run, for `--timings`.

use std::sync::Mutex;
use std::time::Instant;

use crate::terminal;

pub struct Timings {
    enabled: bool,
    start: Instant,
    ends: Mutex<Vec<(&'static str, Instant)>>,
}

impl Timings {
    pub fn new(enabled: bool) -> Self {
        Self {
            enabled,
            start: Instant::now(),
            ends: Mutex::default(),
        }
    }

    /// Ends `phase`, which began when the one before it ended.
    pub fn lap(&self, phase: &'static str) {
        if let Ok(mut ends) = self.ends.lock() {
            ends.push((phase, Instant::now()));
        }
    }

    /// Prints the phases on stderr, if that was asked for.
    pub fn print(&self) {
        let (true, Ok(ends)) = (self.enabled, self.ends.lock()) else {
            return;
        };
        let line = |phase: &str, start: Instant, end: Instant| {
            let milliseconds = (end - start).as_secs_f64() * 1e3;
            terminal::message(format_args!("{milliseconds:10.1} ms  {phase}"));
        };
        let mut start = self.start;
        for &(phase, end) in ends.iter() {
            line(phase, std::mem::replace(&mut start, end), end);
        }
        line("total", self.start, Instant::now());
    }
}
