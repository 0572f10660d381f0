//! Sums over samples. They stop at the largest number instead of overflowing.

use std::ops::AddAssign;

/// How much a set of samples amounts to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// How many there are.
    pub count: u64,
    /// The sum of their periods.
    pub period: u64,
    /// The sum of their periods, each times 1000 and divided by the threads then running: their
    /// share of wall-clock time.
    pub latency: u64,
    /// The sums of their three weights.
    pub weights: [u64; 3],
}

impl AddAssign<&Totals> for Totals {
    #[inline]
    fn add_assign(&mut self, other: &Totals) {
        self.count = self.count.saturating_add(other.count);
        self.period = self.period.saturating_add(other.period);
        self.latency = self.latency.saturating_add(other.latency);
        for (own, other) in self.weights.iter_mut().zip(other.weights) {
            *own = own.saturating_add(other);
        }
    }
}

/// What one event's samples amount to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventTotals {
    /// Everything that was counted, hidden or not.
    pub all: Totals,
    /// What was not hidden.
    pub shown: Totals,
    /// The number of samples in `all`. It is less than its count when branches are counted.
    pub samples: u64,
    /// The number of samples in `shown`.
    pub shown_samples: u64,
    /// The number of samples taken while only one thread ran.
    pub serial_samples: u64,
}

impl AddAssign<&EventTotals> for EventTotals {
    fn add_assign(&mut self, other: &EventTotals) {
        self.all += &other.all;
        self.shown += &other.shown;
        self.samples += other.samples;
        self.shown_samples += other.shown_samples;
        self.serial_samples += other.serial_samples;
    }
}
