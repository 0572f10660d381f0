//! The time, in ticks of the time stamp counter, from the packets that tell it.

use crate::Config;
use crate::packet::Packet;

/// What a TSC packet cannot hold.
const WRAP: u64 = 1 << 56;
/// A TSC packet can be overtaken by an MTC, and so seem to go back by up to this much.
const SLIP: u64 = 0x10000;
/// Cycles that seem this much slower than the ratio says include a time when the core was stopped.
const SLOWEST: f64 = 1.25;
/// The bits of the crystal clock in a TMA.
const TMA_BITS: u32 = 16;

/// The crystal clock, as tied to the time stamp counter by a TMA.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Crystal {
    /// The time of the last MTC period that began before the TMA.
    base: u64,
    /// The crystal's ticks since then.
    ticks: u64,
    mtc: u8,
    /// Whether `mtc` is from the TMA, which lacks its top bits if the period is long.
    is_partial: bool,
}

impl Crystal {
    fn advance(&mut self, mtc: u8, config: &Config) -> u64 {
        let known_bits = TMA_BITS - config.mtc_shift();
        if std::mem::take(&mut self.is_partial) && known_bits < u8::BITS {
            self.mtc |= mtc >> known_bits << known_bits;
            if self.mtc >= mtc {
                self.mtc = self.mtc.wrapping_sub(1 << known_bits);
            }
        }
        let periods = u64::from(mtc.wrapping_sub(self.mtc).wrapping_sub(1)) + 1;
        self.mtc = mtc;
        self.ticks = self.ticks.wrapping_add(periods << config.mtc_shift());
        self.base.wrapping_add(config.crystal_to_tsc(self.ticks))
    }
}

impl Config {
    fn mtc_shift(&self) -> u32 {
        u32::from(self.mtc_period).min(TMA_BITS - 1)
    }

    pub(crate) fn knows_crystal(&self) -> bool {
        self.tsc_per_crystal.0 != 0 && self.tsc_per_crystal.1 != 0
    }

    fn crystal_to_tsc(&self, ticks: u64) -> u64 {
        let (numerator, denominator) = self.tsc_per_crystal;
        (u128::from(ticks) * u128::from(numerator) / u128::from(denominator)) as u64
    }

    fn ticks_per_cycle(&self, ratio: u8) -> Option<f64> {
        (ratio != 0).then(|| f64::from(self.max_non_turbo) / f64::from(ratio))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Clock {
    /// 0 until a TSC has come.
    pub now: u64,
    /// What the last TSC said, which `now` may have passed already.
    pub tsc: u64,
    /// The core-to-bus ratio, or 0.
    pub ratio: u8,
    pub has_cycles: bool,
    crystal: Option<Crystal>,
    /// The time from which cycles are counted, or 0, and their count.
    cycles_from: u64,
    cycles: u64,
    /// The ticks in a cycle, measured between the last MTC and the next.
    measured: Option<f64>,
}

impl Clock {
    /// `reference` is a whole value of the counter from soon after the trace was made, or 0.
    pub fn set(&mut self, tsc: u64, reference: u64, after_cyc: bool) {
        self.crystal = None;
        if self.now == 0 {
            let distance = (tsc.wrapping_sub(reference) << 8).cast_signed() >> 8;
            let nearest = reference.checked_add_signed(distance);
            self.tsc = nearest.filter(|_| reference != 0).unwrap_or(tsc);
            self.now = self.tsc;
        } else {
            self.tsc = self.now & !(WRAP - 1) | tsc;
            let wrapped = self.tsc.wrapping_add(WRAP);
            if self.now.saturating_sub(self.tsc) >= SLIP && (reference == 0 || wrapped < reference)
            {
                self.tsc = wrapped;
            }
            self.now = self.now.max(self.tsc);
        }
        if after_cyc {
            self.count_from_now(None);
        }
    }

    pub fn tie_crystal(&mut self, crystal: u16, fast: u16, config: &Config) {
        let into_period = u64::from(crystal) & ((1 << config.mtc_shift()) - 1);
        let since = u64::from(fast) + config.crystal_to_tsc(into_period);
        self.crystal = Some(Crystal {
            base: self.tsc.wrapping_sub(since),
            ticks: 0,
            mtc: (crystal >> config.mtc_shift()) as u8,
            is_partial: true,
        });
    }

    /// MTC packets mean nothing until the next TMA.
    pub fn untie_crystal(&mut self) {
        self.crystal = None;
    }

    /// Forgets the time, at a gap in the trace.
    pub fn forget(&mut self) {
        (self.now, self.crystal, self.cycles_from) = (0, None, 0);
    }

    /// Takes an MTC, and tells whether it gave a time.
    pub fn tick(&mut self, mtc: u8, config: &Config) -> bool {
        let Some(crystal) = &mut self.crystal else {
            return false;
        };
        self.now = self.now.max(crystal.advance(mtc, config));
        true
    }

    /// Starts counting cycles at an MTC that came straight after a CYC.
    pub fn calibrate(&mut self, ahead: impl Iterator<Item = Packet>, config: &Config) {
        let measured = self.measure(ahead, config);
        self.count_from_now(measured);
    }

    /// The rate up to the next such MTC, if the core runs at one speed until then.
    fn measure(&self, ahead: impl Iterator<Item = Packet>, config: &Config) -> Option<f64> {
        let (mut crystal, mut time) = (self.crystal?, self.now);
        let (mut cycles, mut ratio, mut after_cyc) = (0u64, None, false);
        for packet in ahead {
            match packet {
                Packet::Cyc(count) => cycles = cycles.wrapping_add(count),
                Packet::Cbr(new) if *ratio.get_or_insert(new) != new => return None,
                Packet::Mtc(mtc) => {
                    time = Some(crystal.advance(mtc, config)).filter(|new| *new >= time)?;
                    if after_cyc {
                        let rate = (time - self.now) as f64 / cycles as f64;
                        let usual = config.ticks_per_cycle(ratio.unwrap_or(self.ratio));
                        let is_slow = usual.is_some_and(|usual| rate / usual > SLOWEST);
                        return (cycles != 0 && !is_slow).then_some(rate);
                    }
                }
                Packet::Tsc(_)
                | Packet::Tma { .. }
                | Packet::TipDisable(_)
                | Packet::TraceStop
                | Packet::Overflow
                | Packet::ExStop { .. }
                | Packet::Mwait(_)
                | Packet::PowerEntry(_)
                | Packet::PowerExit(_) => return None,
                _ => {}
            }
            after_cyc = matches!(packet, Packet::Cyc(_));
        }
        None
    }

    fn count_from_now(&mut self, measured: Option<f64>) {
        (self.cycles_from, self.cycles, self.measured) = (self.now, 0, measured);
    }

    /// Takes a CBR, and tells whether the ratio is new.
    pub fn set_ratio(&mut self, ratio: u8, config: &Config) -> bool {
        let is_new = std::mem::replace(&mut self.ratio, ratio) != ratio;
        // Without CYC packets this time would never be replaced, and no seam would fit.
        if is_new && config.cycles {
            self.count_from_now(self.measured);
        }
        is_new
    }

    /// Takes a CYC, and tells whether it gave a time.
    #[inline]
    pub fn add_cycles(&mut self, count: u64, config: &Config) -> bool {
        self.has_cycles = true;
        self.cycles = self.cycles.wrapping_add(count);
        let rate = self.measured.or_else(|| config.ticks_per_cycle(self.ratio));
        let Some(rate) = rate.filter(|_| self.cycles_from != 0) else {
            return false;
        };
        // perf's sum is in floating point too, and its rounding shows in the nanoseconds.
        let time = self.cycles_from as f64 + self.cycles as f64 * rate;
        self.now = self.now.max(time as u64);
        true
    }

    /// The ticks that pass if each instruction takes two cycles.
    pub fn duration(&self, instructions: u64, config: &Config) -> u64 {
        let cycles = instructions.wrapping_mul(2);
        match (config.max_non_turbo, self.ratio) {
            (0, _) | (_, 0) => cycles,
            (usual, ratio) => cycles.wrapping_mul(usual.into()) / u64::from(ratio),
        }
    }
}
