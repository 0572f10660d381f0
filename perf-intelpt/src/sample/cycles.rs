//! Counting the cycles that pass while tracing is on.

use crate::path::Tally;

#[derive(Clone, Debug, Default)]
pub(super) struct Cycles {
    /// Whether they come from CYC packets, and are not derived from the time.
    are_counted: bool,
    /// As far as packets have been read.
    total: u64,
    /// As far as the flow has caught up.
    approximate: u64,
    /// At the last event for which the trace told them.
    told: u64,
    /// Whether it tells them for the next instruction or incident.
    pub are_exact: bool,
    /// The time and total that they are derived from, and the cycles in a tick.
    origin: (u64, u64),
    pub per_tick: f64,
}

impl Cycles {
    #[inline]
    pub fn tally(&mut self, tally: Tally, now: u64) {
        match tally {
            Tally::Add(count) => {
                (self.total, self.are_counted) = (self.total.wrapping_add(count), true);
            }
            Tally::Derive if now > self.origin.0 => {
                let total = (now - self.origin.0) as f64 * self.per_tick + self.origin.1 as f64;
                self.total = self.total.max(total as u64);
            }
            Tally::Restart => self.origin = (now, self.total),
            Tally::Derive | Tally::Nothing => {}
        }
    }

    #[inline]
    pub fn catch_up(&mut self, exact: bool) {
        (self.approximate, self.are_exact) = (self.total, exact);
    }

    /// At an error the flow goes no further, so every cycle so far is told.
    pub fn settle(&mut self, are_exact: bool) {
        (self.approximate, self.told, self.are_exact) = (self.total, self.total, are_exact);
    }

    /// The count for an event.
    #[inline]
    pub fn take(&mut self, approximate: bool) -> Option<u64> {
        let is_exact = std::mem::take(&mut self.are_exact);
        if is_exact {
            self.told = self.approximate;
        }
        match approximate {
            true => Some(self.approximate),
            false => (is_exact || !self.are_counted).then_some(self.told),
        }
    }
}
