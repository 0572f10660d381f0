//! The events that perf synthesizes from a trace, and the raw payloads of their samples.
//!
//! A payload is little-endian on any host. Its size is four short of a multiple of eight, because
//! the sample's size word comes before it.

mod fields;
mod payload;

pub use fields::{EventData, Mwait, PowerEntry, PowerExit};

/// The `attr.type` of every event here.
pub const EVENT_TYPE: u32 = 0x8000_0000;

/// Which event. The discriminant is its `attr.config`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are the variants of `Synth`")]
pub enum Kind {
    Ptwrite,
    Mwait,
    PowerEntry,
    ExStop,
    PowerExit,
    Cbr,
    Psb,
    ControlFlowEvent,
    InterruptFlag,
}

impl Kind {
    const ALL: [(Self, &'static str); 9] = [
        (Self::Ptwrite, "ptwrite"),
        (Self::Mwait, "mwait"),
        (Self::PowerEntry, "pwre"),
        (Self::ExStop, "exstop"),
        (Self::PowerExit, "pwrx"),
        (Self::Cbr, "cbr"),
        (Self::Psb, "psb"),
        (Self::ControlFlowEvent, "evt"),
        (Self::InterruptFlag, "iflag"),
    ];

    /// The event with this `attr.config`.
    pub fn from_config(config: u64) -> Option<Self> {
        Self::ALL
            .get(usize::try_from(config).ok()?)
            .map(|&(kind, _)| kind)
    }

    /// The event's `attr.config`.
    pub fn config(self) -> u64 {
        self as u64
    }

    /// perf's name for the event.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// One event. A field called `exact` says that the trace gave the sample's address.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Synth {
    /// `ptwrite`: a value that the program wrote into the trace.
    Ptwrite { value: u64, exact: bool },
    /// `mwait`: the program asked for a sleep state.
    Mwait(Mwait),
    /// `pwre`: a sleep state was entered.
    PowerEntry(PowerEntry),
    /// `exstop`: execution stopped.
    ExStop { exact: bool },
    /// `pwrx`: a sleep state was left.
    PowerExit(PowerExit),
    /// `cbr`: the core-to-bus `ratio` changed. `max_non_turbo` is 0 if it is not known.
    Cbr {
        ratio: u8,
        max_non_turbo: u8,
        kilohertz: u32,
    },
    /// `psb`: there is a PSB at this `offset` in the stream.
    Psb { offset: u64 },
    /// `evt`: a CFE packet, with the EVD packets that came before it.
    ControlFlowEvent {
        kind: u8,
        vector: u8,
        exact: bool,
        data: Vec<EventData>,
    },
    /// `iflag`: interrupts were `enabled` or disabled, perhaps by a branch to `branch`.
    InterruptFlag { enabled: bool, branch: Option<u64> },
}

impl Synth {
    /// Which event this is.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Ptwrite { .. } => Kind::Ptwrite,
            Self::Mwait(_) => Kind::Mwait,
            Self::PowerEntry(_) => Kind::PowerEntry,
            Self::ExStop { .. } => Kind::ExStop,
            Self::PowerExit(_) => Kind::PowerExit,
            Self::Cbr { .. } => Kind::Cbr,
            Self::Psb { .. } => Kind::Psb,
            Self::ControlFlowEvent { .. } => Kind::ControlFlowEvent,
            Self::InterruptFlag { .. } => Kind::InterruptFlag,
        }
    }
}
