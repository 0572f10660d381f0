//! What each architecture's ABI says about registers and frames.

/// An instruction set whose stacks can be unwound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Architecture {
    X86_64,
    I386,
    Aarch64,
    Arm,
    Riscv64,
    Ppc64,
    S390x,
}

/// The index of a register among those that are tracked. The first 32 are DWARF's numbers.
pub(super) type Slot = u8;

pub(super) const SLOTS: usize = 34;
const NUMBERED: u16 = 32;
/// For a program counter that has no low number.
const PC: Slot = 32;
/// For POWER's link register, and for the length of SVE vectors, which sizes some frames.
const EXTRA: Slot = 33;

/// The registers that have a part in calls.
pub(super) struct Abi {
    /// The size of a register in bytes.
    pub word: u8,
    pub pc: Slot,
    pub sp: Slot,
    /// What leads to the chain of frames.
    pub fp: Slot,
    /// Where a call leaves the return address, unless it pushes it.
    pub link: Option<Slot>,
    /// The canonical frame address (CFA), less the caller's stack pointer.
    pub cfa_bias: i64,
}

const fn abi(word: u8, [pc, sp, fp]: [Slot; 3], link: Option<Slot>, cfa_bias: i64) -> Abi {
    Abi {
        word,
        pc,
        sp,
        fp,
        link,
        cfa_bias,
    }
}

impl Architecture {
    #[inline]
    pub(super) fn abi(self) -> &'static Abi {
        match self {
            Self::X86_64 => const { &abi(8, [16, 7, 6], None, 0) },
            Self::I386 => const { &abi(4, [8, 4, 5], None, 0) },
            Self::Aarch64 => const { &abi(8, [PC, 31, 29], Some(30), 0) },
            Self::Arm => const { &abi(4, [15, 13, 11], Some(14), 0) },
            Self::Riscv64 => const { &abi(8, [PC, 2, 8], Some(1), 0) },
            Self::Ppc64 => const { &abi(8, [PC, 1, 1], Some(EXTRA), 0) },
            Self::S390x => const { &abi(8, [PC, 15, 15], Some(14), 160) },
        }
    }

    /// The slot of the register with this DWARF number, if a step can depend on it.
    #[inline]
    pub(super) fn slot(self, number: u16) -> Option<Slot> {
        match (self, number) {
            // Compilers for s390x save general registers in floating-point ones.
            (Self::Aarch64 | Self::Riscv64 | Self::Ppc64 | Self::S390x, ..NUMBERED) => {
                Some(number as Slot)
            }
            (Self::X86_64 | Self::I386 | Self::Arm, _) => {
                (number <= self.abi().pc.into()).then_some(number as Slot)
            }
            (Self::Aarch64, 32) | (Self::S390x, 65) => Some(PC),
            // `.eh_frame` and `.debug_frame` number the link register differently.
            (Self::Aarch64, 46) | (Self::Ppc64, 65 | 108) => Some(EXTRA),
            _ => None,
        }
    }

    pub(super) fn is_x86(self) -> bool {
        matches!(self, Self::X86_64 | Self::I386)
    }
}
