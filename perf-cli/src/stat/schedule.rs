//! When counting starts, when each interval ends, and when counting stops.

use std::time::{Duration, Instant};

use super::args::CountArgs;

/// What it is time for.
pub enum Alarm {
    /// The end of `-D`, from which times now count.
    Start,
    Interval,
    LastInterval,
    Timeout,
}

pub struct Schedule {
    pub start: Instant,
    delay: Option<Duration>,
    interval: Option<Duration>,
    /// The end of the present interval, or the timeout.
    due: Option<Duration>,
    intervals_left: Option<u32>,
}

impl Schedule {
    /// One that starts now. For each of the options, 0 stands for none.
    pub fn new(args: &CountArgs) -> Self {
        let time = |ms: Option<u32>| Some(Duration::from_millis(ms.filter(|it| *it > 0)?.into()));
        Self {
            start: Instant::now(),
            delay: time(args.delay.try_into().ok()),
            interval: time(args.interval_print),
            due: time(args.interval_print.or(args.timeout)),
            intervals_left: args.interval_count.filter(|count| *count > 0),
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        Some(self.start + self.delay.or(self.due)?)
    }

    pub fn take_alarm(&mut self) -> Option<Alarm> {
        self.deadline().filter(|it| *it <= Instant::now())?;
        if self.delay.take().is_some() {
            self.start = Instant::now();
            return Some(Alarm::Start);
        }
        let Some(interval) = self.interval else {
            return Some(Alarm::Timeout);
        };
        // The next multiple, so that neither printing nor a pause shifts the intervals.
        let past = self.start.elapsed().div_duration_f64(interval).floor();
        self.due = Some(interval.mul_f64(past + 1.0));
        self.intervals_left = self.intervals_left.map(|count| count.saturating_sub(1));
        Some(match self.intervals_left {
            Some(0) => Alarm::LastInterval,
            _ => Alarm::Interval,
        })
    }
}
