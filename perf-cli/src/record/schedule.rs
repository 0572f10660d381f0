//! When events start and stop, and when a file is full.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Args;
use super::values::Switching;

pub struct Schedule {
    start: Instant,
    /// The times at which the events are yet to be enabled or disabled.
    turns: VecDeque<(Duration, bool)>,
    switching: Switching,
    next_switch: Option<Duration>,
    /// The size of the present file when it had only its description.
    empty_size: u64,
    /// The size of the files before it.
    written: u64,
    size_limit: Option<u64>,
}

impl Schedule {
    /// One that starts now, with a file of this size.
    pub fn new(args: &Args, empty_size: u64) -> Self {
        let times = args.delay.iter().flat_map(|delay| &delay.0).copied();
        let mut turns: VecDeque<_> = times.zip([true, false].into_iter().cycle()).collect();
        turns.pop_front_if(|(time, _)| time.is_zero());
        let switching = args.switch_output.unwrap_or_default();
        Self {
            start: Instant::now(),
            turns,
            switching,
            next_switch: switching.time,
            empty_size,
            written: 0,
            size_limit: args.max_size.filter(|limit| *limit > 0),
        }
    }

    /// For how long nothing is due.
    pub fn time_left(&self) -> Duration {
        let times = [self.turns.front().map(|turn| turn.0), self.next_switch];
        let next = times.into_iter().flatten().min();
        next.map_or(Duration::MAX, |it| it.saturating_sub(self.start.elapsed()))
    }

    /// Whether to enable the events, if it is time for a change.
    pub fn take_turn(&mut self) -> Option<bool> {
        let now = self.start.elapsed();
        Some(self.turns.pop_front_if(|(time, _)| *time <= now)?.1)
    }

    /// The limit on all files together, if a present one of this size reaches it.
    pub fn limit_reached(&self, size: u64) -> Option<u64> {
        self.size_limit
            .filter(|limit| self.written + size >= *limit)
    }

    /// Whether a file of this size is to be switched. `is_signalled` is about SIGUSR2.
    pub fn take_switch(&mut self, size: u64, is_signalled: bool) -> bool {
        let (now, when) = (self.start.elapsed(), self.switching);
        let is_late = self.next_switch.is_some_and(|time| time <= now);
        if is_late {
            self.next_switch = when.time.and_then(|time| time.checked_add(now));
        }
        // A file that has only its description is not worth switching, however large that is.
        let is_full = size > self.empty_size && when.size.is_some_and(|most| size >= most);
        is_late || is_full || (is_signalled && when.at_signal)
    }

    /// Notes the size of a file that is complete, and that of the next.
    pub fn switched(&mut self, complete_size: u64, empty_size: u64) {
        self.written += complete_size;
        self.empty_size = empty_size;
    }
}
