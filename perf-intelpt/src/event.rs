//! What a trace says happened.

use crate::Pebs;
use crate::synth::Synth;

bitflags::bitflags! {
    /// The nature of a branch, and the state of the CPU. The bits are perf's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// Any branch.
        const BRANCH = 1 << 0;
        /// A call of any kind.
        const CALL = 1 << 1;
        /// A return of any kind.
        const RETURN = 1 << 2;
        /// A branch that need not be taken.
        const CONDITIONAL = 1 << 3;
        /// A system call, or the return from one.
        const SYSCALLRET = 1 << 4;
        /// No instruction asked for it.
        const ASYNC = 1 << 5;
        /// An interrupt, or the return from one.
        const INTERRUPT = 1 << 6;
        /// A transaction was aborted.
        const TX_ABORT = 1 << 7;
        /// Tracing starts.
        const TRACE_BEGIN = 1 << 8;
        /// Tracing stops.
        const TRACE_END = 1 << 9;
        /// A transaction is open.
        const IN_TX = 1 << 10;
        /// A guest is entered.
        const VMENTRY = 1 << 11;
        /// A guest is left.
        const VMEXIT = 1 << 12;
        /// Interrupts are disabled.
        const INTR_DISABLE = 1 << 13;
        /// Interrupts become enabled or disabled.
        const INTR_TOGGLE = 1 << 14;
    }
}

bitflags::bitflags! {
    /// What an [`Event`] is. One may be several of these, or none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Kinds: u8 {
        /// A branch that was taken.
        const BRANCH = 1 << 0;
        /// An instruction that the period picked.
        const INSTRUCTION = 1 << 1;
        /// The start, commit or abort of a transaction.
        const TRANSACTION = 1 << 2;
    }
}

/// Why the decoder lost its way. It goes on at the next address that the trace gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A byte starts no packet.
    #[error("Bad packet")]
    BadPacket,
    /// Nothing is mapped at the address, or what is there is no instruction.
    #[error("Failed to get instruction")]
    NoInstruction,
    /// The [`Region`](crate::Region) with this id has no bytes.
    #[error("Failed to get instruction")]
    NoBytes(u64),
    /// The code cannot have made these packets.
    #[error("Trace doesn't match instruction")]
    Mismatch,
    /// The CPU dropped packets.
    #[error("Overflow packet")]
    Overflow,
    /// The buffer was full. Only the recorder knows of this, so the decoder never says it.
    #[error("Lost trace data")]
    Lost,
    /// The code loops without any branch that would make a packet.
    #[error("Never-ending loop (refer perf config intel-pt.max-loops)")]
    EndlessLoop,
    /// Fewer than 64 branches follow the mark of a software `ptwrite`.
    #[error("Broken emulated ptwrite")]
    BrokenPtwrite,
}

impl Error {
    /// perf's number for the error. The text is perf's too.
    pub fn code(self) -> u32 {
        match self {
            Self::BadPacket => 3,
            Self::NoInstruction | Self::NoBytes(_) => 5,
            Self::Mismatch => 6,
            Self::Overflow => 7,
            Self::Lost => 8,
            Self::EndlessLoop => 10,
            Self::BrokenPtwrite => 11,
        }
    }
}

/// Something that an [`Event`] brings besides its addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// A PEBS record.
    Pebs(Pebs),
    /// An event with a payload. Those at one spot are in perf's order.
    Synth(Synth),
    /// An error, which is always the event's only detail.
    Error(Error),
}

/// One spot in the flow, with all that happened there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<'a> {
    /// What it is.
    pub kinds: Kinds,
    /// The address of the instruction, or 0 where tracing starts.
    pub from: u64,
    /// The target of the branch, or 0.
    pub to: u64,
    /// The nature of the branch.
    pub flags: Flags,
    /// The address of the last instruction that ran.
    pub instruction: u64,
    /// Its length, or 0 if the event is not tied to one.
    pub length: u8,
    /// Whether the code is 64-bit.
    pub is_64_bit: bool,
    /// Whether a guest was running, before the event and after it.
    pub in_guest: [bool; 2],
    /// The time stamp counter, or 0 before the trace has given it.
    pub time: u64,
    /// How many instructions have run, this one included.
    pub instructions: u64,
    /// How many cycles have passed while tracing, if the trace tells that for this spot.
    pub cycles: Option<u64>,
    /// How many gaps in the trace came before.
    pub gaps: u32,
    /// What else happened.
    pub details: &'a [Detail],
}

impl Event<'_> {
    /// The same event with these details, such as a copy of its own that outlives its path.
    #[inline]
    pub fn with_details<'a>(&self, details: &'a [Detail]) -> Event<'a> {
        Event {
            kinds: self.kinds,
            from: self.from,
            to: self.to,
            flags: self.flags,
            instruction: self.instruction,
            length: self.length,
            is_64_bit: self.is_64_bit,
            in_guest: self.in_guest,
            time: self.time,
            instructions: self.instructions,
            cycles: self.cycles,
            gaps: self.gaps,
            details,
        }
    }

    /// The error, if this is one.
    #[inline]
    pub fn error(&self) -> Option<Error> {
        match self.details {
            [Detail::Error(error)] => Some(*error),
            _ => None,
        }
    }
}
