//! How a trace was made, and how much of it to decode.

use crate::synth::Synth;

/// How much of a trace is passed over for speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// Nothing: every instruction is followed.
    #[default]
    Instructions,
    /// No code is read. Each address in a packet counts as a sampled instruction.
    Addresses,
    /// As `Addresses`, for those in PSBs alone.
    Psbs,
}

/// What a decoder must be told, since the trace does not say it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Whether branches were traced. On by default.
    pub branches: bool,
    /// Whether a return to its call is a TNT bit. On by default.
    pub return_compression: bool,
    /// Which bit of the crystal clock is the lowest in an MTC: from 0 to 15.
    pub mtc_period: u8,
    /// The ticks of the time stamp counter in one of the crystal, as a fraction. MTC packets are
    /// ignored if it has a zero.
    pub tsc_per_crystal: (u32, u32),
    /// Whether CYC packets were enabled. They tell no time otherwise.
    pub cycles: bool,
    /// Whether the CPU held CYC packets back until it had counted to a threshold.
    pub cycle_threshold: bool,
    /// The core-to-bus ratio at which a cycle is a tick of the time stamp counter.
    pub max_non_turbo: u8,
    /// The bus clock, in kHz.
    pub bus_kilohertz: u32,
    /// Whether MODE.Exec packets have the interrupt flag, as they do with event trace.
    pub interrupt_flag: bool,
    /// Whether a FUP may have the address after an indirect branch, in place of its own. That is
    /// an erratum of Goldmont.
    pub late_fups: bool,
    /// How much is decoded.
    pub depth: Depth,
    /// A direct jump or call to one of these is an event, whatever the sampler wants.
    pub watched: Vec<u64>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            branches: true,
            return_compression: true,
            mtc_period: 0,
            tsc_per_crystal: (0, 0),
            cycles: false,
            cycle_threshold: false,
            max_non_turbo: 0,
            bus_kilohertz: 0,
            interrupt_flag: false,
            late_fups: false,
            depth: Depth::default(),
            watched: Vec::new(),
        }
    }
}

impl Config {
    /// The event for a core that runs at `ratio` times the bus clock.
    pub fn frequency(&self, ratio: u8) -> Synth {
        Synth::Cbr {
            ratio,
            max_non_turbo: self.max_non_turbo,
            kilohertz: self.bus_kilohertz.wrapping_mul(ratio.into()),
        }
    }
}
