//! Deciding which instruction is sampled next.

/// How often an instruction is sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Period {
    /// Never.
    #[default]
    Never,
    /// Once in this many instructions. Zero is taken as one.
    Instructions(u64),
    /// Once in this many ticks of the time stamp counter, rounded down to a power of two.
    /// Between timing packets, an instruction counts as a tick.
    Ticks(u64),
}

/// Positions are counts of instructions from the start of the trace.
#[derive(Clone, Debug)]
pub(super) enum Pacer {
    Never,
    Counting { period: u64, last: u64 },
    Timing(Timer),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Timer {
    period: u64,
    /// What turns a position into a time.
    offset: u64,
    /// The start of the last period that had its sample, or needs none.
    served: u64,
    /// Whether tracing has been on since then. A period that passed untraced is owed no sample.
    is_running: bool,
}

impl Pacer {
    pub fn new(period: Period) -> Self {
        match period {
            Period::Never => Self::Never,
            Period::Instructions(period) => Self::Counting {
                period: period.max(1),
                last: 0,
            },
            Period::Ticks(0) => Self::Counting { period: 1, last: 0 },
            Period::Ticks(ticks) => Self::Timing(Timer {
                period: 1 << ticks.ilog2(),
                ..Timer::default()
            }),
        }
    }

    /// The position after the next instruction to sample, as seen from `position`.
    #[inline]
    pub fn due(&mut self, position: u64) -> u64 {
        match self {
            Self::Never => u64::MAX,
            Self::Counting { period, last } => last.saturating_add(*period),
            Self::Timing(timer) => position.saturating_add(timer.remaining(position)),
        }
    }

    /// Notes that the instruction before `position` was sampled.
    #[inline]
    pub fn sampled(&mut self, position: u64) {
        match self {
            Self::Never => {}
            Self::Counting { last, .. } => *last = position,
            Self::Timing(timer) => {
                let start = timer.start_of(position.wrapping_add(timer.offset));
                let next = timer.served.wrapping_add(timer.period);
                timer.served = if start > timer.served { start } else { next };
            }
        }
    }

    #[inline]
    pub fn set_time(&mut self, position: u64, now: u64) {
        if let Self::Timing(timer) = self {
            timer.offset = now.wrapping_sub(position);
        }
    }

    pub fn pause(&mut self) {
        if let Self::Timing(timer) = self {
            timer.is_running = false;
        }
    }
}

impl Timer {
    #[inline]
    fn start_of(&self, time: u64) -> u64 {
        time & !(self.period - 1)
    }

    #[inline]
    fn remaining(&mut self, position: u64) -> u64 {
        let time = position
            .wrapping_add(self.offset)
            .wrapping_add((!self.is_running).into());
        let start = self.start_of(time);
        if start < self.served {
            return self.period;
        }
        if start > self.served {
            if self.is_running {
                return 1;
            }
            (self.served, self.is_running) = (start, true);
        }
        self.period - (time - start)
    }
}
