//! All that a decoder carries from one packet to the next.

use crate::clock::Clock;
use crate::packet::ItemSize;
use crate::synth::EventData;
use crate::{Flags, Pebs};

/// A place in a trace, and what is known there.
///
/// It counts nothing, so two that start at different PSBs soon become equal. Equal states decode
/// the rest alike: see [`split`](crate::split).
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub(super) offset: u64,
    pub(super) phase: Phase,
    /// Whether the next path has to start with a gap.
    pub(super) after_gap: bool,
    /// The next instruction, or 0.
    pub(super) ip: u64,
    /// What the addresses in packets are relative to.
    pub(super) last_ip: u64,
    /// The return addresses of the calls since the last PSB.
    pub(super) calls: Vec<u64>,
    pub(super) last: Last,
    pub(super) enabled: bool,
    pub(super) overflowed: bool,
    pub(super) in_transaction: bool,
    /// How the CPU runs, and how it will after the next far transfer.
    pub(super) cpu: Cpu,
    pub(super) next_cpu: Cpu,
    pub(super) block: Option<ItemSize>,
    pub(super) waiting: Waiting,
    pub(super) pebs: Pebs,

    pub(super) clock: Clock,
    /// The instructions since a packet last told the time.
    pub(super) untimed: u64,
    /// The latest time that an event may have.
    pub(super) reached: u64,
    /// What that was at the last gap, until the clock is past it.
    pub(super) before_gap: u64,
    /// Whether packets have told a time that the flow has yet to catch up with.
    pub(super) is_behind: bool,
    pub(super) cycles_are_exact: bool,
    pub(super) after_cyc: bool,
    pub(super) reported_ratio: u8,
}

/// What the next packet is expected to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// Nothing before a PSB can be trusted.
    Unsynced,
    /// Any with an address, after an error. If `blind`, it must not depend on the one before.
    Seeking {
        blind: bool,
    },
    /// Those between PSB and PSBEND.
    Status(Status),
    Following,
    /// The FUP that the last packet announced.
    Announced(Announced),
    /// The TIP of a branch that came before these outcomes.
    Deferred(u64),
    /// The TIP of an interrupt, or of an aborted transaction.
    Diverted {
        aborted: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Status {
    /// Where the PSB is.
    pub offset: u64,
    /// What its FUP said, or 0.
    pub ip: u64,
    pub entry: Entry,
}

/// How the decoder came to a PSB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Entry {
    Unsynced,
    Seeking {
        blind: bool,
    },
    /// `walked` says that it went through code up to the PSB's address.
    Following {
        walked: bool,
    },
}

/// What a FUP gives the address of, other than an interrupt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Announced {
    InterruptFlag,
    Transaction { open: bool, aborted: bool },
    Ptwrite(u64),
    ExStop,
    Pebs,
    ControlFlowEvent,
}

/// Events whose address the next FUP will give, whenever it comes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Waiting {
    pub mwait: Option<u64>,
    pub power_entry: Option<u16>,
    /// Its type and vector.
    pub event: Option<(u8, u8)>,
    pub data: Vec<EventData>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cpu {
    pub bitness: u8,
    pub interrupts: bool,
    pub in_guest: bool,
}

/// The last instruction that ran, which perf shows for events that have none of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Last {
    pub instruction: (u64, u8),
    pub flags: Flags,
}

impl State {
    /// Knows nothing, and looks for a PSB from this offset in the trace on.
    pub fn new(offset: u64) -> Self {
        let cpu = Cpu {
            bitness: 64,
            interrupts: false,
            in_guest: false,
        };
        Self {
            offset,
            phase: Phase::Unsynced,
            after_gap: false,
            ip: 0,
            last_ip: 0,
            calls: Vec::new(),
            last: Last::default(),
            enabled: false,
            overflowed: false,
            in_transaction: false,
            cpu,
            next_cpu: cpu,
            block: None,
            waiting: Waiting::default(),
            pebs: Pebs::default(),
            clock: Clock::default(),
            untimed: 0,
            reached: 0,
            before_gap: 0,
            is_behind: false,
            cycles_are_exact: false,
            after_cyc: false,
            reported_ratio: 0,
        }
    }

    /// The offset in the trace of the next packet.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The time for which the decoder [selects](crate::Code::select) code. It may be an estimate.
    pub fn time(&self) -> u64 {
        self.reached
    }

    /// The least that [`time`](Self::time) can be from here on.
    pub fn earliest_time(&self) -> u64 {
        self.reached.min(self.clock.now.max(self.before_gap))
    }

    /// Says that the next byte does not follow from the last, as between two snapshots.
    pub fn note_gap(&mut self) {
        self.clock.forget();
        *self = Self {
            after_gap: true,
            clock: self.clock.clone(),
            reached: self.reached,
            before_gap: self.reached,
            reported_ratio: self.reported_ratio,
            ..Self::new(self.offset)
        };
    }
}
