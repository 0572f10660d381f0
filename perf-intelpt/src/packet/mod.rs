//! The packets of a trace, as in volume 3 of Intel's manual.

pub(crate) mod code;
mod operands;
mod read;
mod write;

pub use operands::{Ip, ItemSize, Tnt};
pub(crate) use read::rfind_psb;
pub use read::{Packets, decode, find_psb};

/// The bytes of a PSB, which no other run of packets can spell.
pub const PSB: [u8; 16] = [
    2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
];

/// The size of the longest packet.
pub const MAX_SIZE: usize = PSB.len();

/// Why bytes are not a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes end before the packet does.
    #[error("the trace ends inside a packet")]
    Truncated,
    /// No packet is written this way.
    #[error("the bytes are not a packet")]
    Invalid,
}

/// One packet. A field called `fup` says that a FUP follows with the packet's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Packet {
    /// PAD: nothing.
    Pad,
    /// TNT, short or long: whether conditional branches were taken.
    Tnt(Tnt),
    /// TIP: the target of an indirect branch, a return or a far transfer.
    Tip(Ip),
    /// TIP.PGE: tracing starts here.
    TipEnable(Ip),
    /// TIP.PGD: tracing stops.
    TipDisable(Ip),
    /// FUP: the address at which something asynchronous happened.
    Fup(Ip),
    /// MODE.Exec: CS.L, CS.D and, with event trace, the interrupt flag.
    ModeExec {
        long: bool,
        default_32: bool,
        interrupts: bool,
    },
    /// MODE.TSX: whether a transaction is open, or has just aborted.
    ModeTsx { in_transaction: bool, aborted: bool },
    /// PIP: the page tables' address, and whether a guest is running.
    Pip { cr3: u64, non_root: bool },
    /// VMCS: the address of a guest's control structure.
    Vmcs(u64),
    /// TSC: the low 56 bits of the time stamp counter.
    Tsc(u64),
    /// TMA: the crystal clock's low 16 bits and the 9-bit fast counter, at the last TSC.
    Tma { crystal: u16, fast: u16 },
    /// MTC: eight bits of the crystal clock.
    Mtc(u8),
    /// CYC: core cycles since the last CYC.
    Cyc(u64),
    /// CBR: the ratio of core to bus clock.
    Cbr(u8),
    /// PSB: decoding can start here.
    Psb,
    /// PSBEND: the end of the state that follows a PSB.
    PsbEnd,
    /// OVF: packets were dropped.
    Overflow,
    /// TraceStop: the program entered a range that ends tracing.
    TraceStop,
    /// MNT: a model-specific value.
    Maintenance(u64),
    /// PTW: the operand of a `ptwrite`, of eight bytes if `wide` and otherwise four.
    Ptwrite { value: u64, wide: bool, fup: bool },
    /// EXSTOP: execution stopped.
    ExStop { fup: bool },
    /// MWAIT: the hints in bits 0-7 and the extensions in bits 32-33.
    Mwait(u64),
    /// PWRE: a sleep state was entered. See [`crate::synth::PowerEntry`].
    PowerEntry(u16),
    /// PWRX: a sleep state was left; 40 bits. See [`crate::synth::PowerExit`].
    PowerExit(u64),
    /// BBP: a block of PEBS items of this `kind` and `size` begins.
    BlockBegin { kind: u8, size: ItemSize },
    /// BIP: one value in a block.
    BlockItem { id: u8, value: u64, size: ItemSize },
    /// BEP: the blocks of a PEBS record end.
    BlockEnd { fup: bool },
    /// CFE: an interrupt or another event of this `kind`.
    ControlFlowEvent { kind: u8, vector: u8, fup: bool },
    /// EVD: a value that belongs to the next CFE.
    EventData { kind: u8, value: u64 },
}

impl Packet {
    /// The block that is open after this packet, given the one that was open before.
    ///
    /// Inside a block, some bytes that would be a short TNT open a BIP instead.
    #[inline(always)]
    pub fn block_after(&self, before: Option<ItemSize>) -> Option<ItemSize> {
        match self {
            Self::BlockBegin { size, .. } => Some(*size),
            Self::BlockItem { .. }
            | Self::Pad
            | Self::Fup(_)
            | Self::Tsc(_)
            | Self::Tma { .. }
            | Self::Mtc(_)
            | Self::Cyc(_)
            | Self::Cbr(_)
            | Self::Maintenance(_)
            | Self::ExStop { .. }
            | Self::PowerEntry(_)
            | Self::PowerExit(_) => before,
            _ => None,
        }
    }
}
