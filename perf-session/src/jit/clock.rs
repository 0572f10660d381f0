//! From the times in a jitdump file to those of the recording.

use perf_format::record::TimeConv;
use perf_format::{AttrFlags, Metadata};
use perf_symbols::JitDump;

const CLOCK_REALTIME: i32 = 0;
const CLOCK_MONOTONIC: i32 = 1;
const CLOCK_TAI: i32 = 11;
/// A header's time that is further than this before the first function is on another clock.
const LONGEST_SILENCE: u64 = 24 * 3600 * 1_000_000_000;
/// Code cannot be compiled this long before the file that it is written to was opened.
const LONGEST_HEAD_START: u64 = 1_000_000_000;

/// How well the times of a jitdump file fit those of the recording. Only code at an address that
/// was used more than once depends on that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JitClock {
    /// The clocks are the same, or the recording says how to convert.
    Exact,
    /// The clocks are lined up by the moment at which the file was opened, to about a millisecond.
    Aligned,
    /// The recording began after that moment, and both clocks are taken to count from the boot.
    Assumed,
    /// The clocks are unrelated, so the last function at an address names it throughout.
    Unrelated,
}

impl JitClock {
    /// Whether code at an address that was used more than once gets the right name.
    pub fn is_reliable(self) -> bool {
        matches!(self, Self::Exact | Self::Aligned)
    }
}

pub(super) struct Conversion {
    pub fit: JitClock,
    counter: Option<TimeConv>,
    /// What is added to a time.
    offset: i128,
}

impl Conversion {
    /// `opened` is the time of the file's mapping, or 0 if that was there before the recording.
    pub fn new(
        dump: &JitDump,
        opened: u64,
        metadata: &Metadata,
        counter: Option<TimeConv>,
    ) -> Self {
        let attr = metadata.events().first().map(|event| &event.attr);
        let chosen = attr.filter(|attr| attr.flags.contains(AttrFlags::USE_CLOCKID));
        let clock = chosen.map(|attr| attr.clockid);
        let counter = counter.filter(|it| dump.counts_cycles() && it.mult != 0);
        let first = dump.placements().first().map_or(0, |it| it.time);
        let is_near = |created: &u64| {
            first
                .checked_sub(*created)
                .is_some_and(|gap| gap < LONGEST_SILENCE)
        };
        let begun = Some(dump.created()).filter(is_near).unwrap_or(first);
        // A process in a time namespace has a monotonic clock of its own.
        let is_plausible = first.saturating_add(LONGEST_HEAD_START) >= opened
            && (opened == 0 || first.saturating_sub(opened) < LONGEST_SILENCE);

        let (fit, offset) = match clock {
            None if counter.is_some() => (JitClock::Exact, 0),
            _ if dump.counts_cycles() => (JitClock::Unrelated, 0),
            Some(CLOCK_MONOTONIC) if is_plausible => (JitClock::Exact, 0),
            // Where this errs, code arrives early, while its place is already unused.
            _ if opened != 0 => (JitClock::Aligned, i128::from(opened) - i128::from(begun)),
            Some(CLOCK_REALTIME | CLOCK_TAI) => (JitClock::Unrelated, 0),
            // The other clocks all count from the boot.
            _ => (JitClock::Assumed, 0),
        };
        Self {
            fit,
            counter,
            offset,
        }
    }

    pub fn apply(&self, time: u64) -> u64 {
        match (self.fit, &self.counter) {
            (JitClock::Unrelated, _) => 0,
            (_, Some(counter)) => nanoseconds(counter, time),
            _ => (i128::from(time) + self.offset).clamp(0, u64::MAX.into()) as u64,
        }
    }
}

/// The formula beside `time_zero` in `linux/perf_event.h`.
fn nanoseconds(counter: &TimeConv, mut cycles: u64) -> u64 {
    if counter.short_counter {
        let elapsed = cycles.wrapping_sub(counter.cycles) & counter.mask;
        cycles = counter.cycles.wrapping_add(elapsed);
    }
    let scaled = (u128::from(cycles) * u128::from(counter.mult)) >> counter.shift.min(127);
    counter.zero.wrapping_add(scaled as u64)
}
