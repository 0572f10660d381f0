//! The three clocks that timing packets tell of.

use std::num::NonZeroU8;

use crate::packet::Packet;

/// The timing packets of a made-up trace.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Clock {
    /// The time stamp counter at the start.
    pub start: u64,
    /// Its ticks in one of the crystal clock.
    pub ticks_per_crystal: NonZeroU8,
    /// The core-to-bus ratio at which a cycle takes one tick.
    pub base_ratio: NonZeroU8,
    /// An MTC is written every two to this power crystal ticks; at most 15.
    pub mtc_period: Option<u8>,
    /// Whether there are CYC packets.
    pub cycles: bool,
}

impl Default for Clock {
    /// 2.4 GHz from a 24 MHz crystal, with perf's default period.
    fn default() -> Self {
        Self {
            start: 1 << 32,
            ticks_per_crystal: const { NonZeroU8::new(100).unwrap() },
            base_ratio: const { NonZeroU8::new(24).unwrap() },
            mtc_period: Some(3),
            cycles: false,
        }
    }
}

#[derive(Debug)]
pub(super) struct Timer {
    clock: Clock,
    pub ratio: u8,
    now: u64,
    /// The cycles that no CYC has told of, times the base ratio.
    uncounted: u64,
}

impl Timer {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            ratio: clock.base_ratio.get(),
            now: clock.start,
            uncounted: 0,
        }
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    pub fn skip(&mut self, ticks: u64) {
        self.now += ticks;
    }

    /// Stops early if an MTC is due, and gives it.
    pub fn run_until(&mut self, until: u64) -> Option<Packet> {
        let mtc = self.clock.mtc_period.map(|period| {
            let ticks = u64::from(self.clock.ticks_per_crystal.get()) << (period & 15);
            let count = self.now / ticks + 1;
            (count * ticks, Packet::Mtc(count as u8))
        });
        let mtc = mtc.filter(|(time, _)| *time <= until);
        let stop = mtc.map_or(until, |(time, _)| time);
        self.uncounted += (stop - self.now) * u64::from(self.ratio);
        self.now = stop;
        mtc.map(|(_, packet)| packet)
    }

    /// TSC, and TMA if there are MTCs for it to place.
    pub fn stamp(&self) -> [Option<Packet>; 2] {
        let ticks = u64::from(self.clock.ticks_per_crystal.get());
        let (crystal, fast) = ((self.now / ticks) as u16, (self.now % ticks) as u16);
        let tma = self.clock.mtc_period.map(|_| Packet::Tma { crystal, fast });
        [Some(Packet::Tsc(self.now)), tma]
    }

    pub fn cycles(&mut self) -> Option<Packet> {
        let base = u64::from(self.clock.base_ratio.get());
        let count = self.uncounted / base;
        self.uncounted %= base;
        (self.clock.cycles && count > 0).then_some(Packet::Cyc(count))
    }
}
