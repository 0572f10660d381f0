//! Runs of instructions that only the last of can be a branch.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};

use crate::Flags;

/// Longer runs are split, so that a block has a fixed size.
const MAX_INSTRUCTIONS: usize = 29;
const MAX_INSTRUCTION_SIZE: u8 = 15;
/// What a jump passes over to say that the next 64 branches spell a value.
const PTWRITE_MARK: &[u8] = b"\x0f\x0bperf,ptwrite  ";

/// How the last instruction of a block picks the next. Those from `Conditional` on need a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    /// It is no branch.
    Onward,
    Jump,
    Call,
    /// A call to the next instruction only reads the program counter, and the CPU knows it.
    CallNext,
    /// A jump that opens a software `ptwrite`.
    Ptwrite,
    Conditional,
    Return,
    IndirectCall,
    /// An indirect jump, or a far transfer. The CPU's stack of calls takes no part in those.
    Indirect,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub start: u64,
    /// Where a direct branch goes.
    pub target: u64,
    /// The nature of the last instruction.
    pub flags: Flags,
    pub exit: Exit,
    pub count: u8,
    /// How far from the start each instruction ends.
    ends: [u8; MAX_INSTRUCTIONS],
}

impl Block {
    /// The block that `bytes` open with, unless they open with no instruction.
    pub fn decode(bytes: &[u8], start: u64, bitness: u8) -> Option<Self> {
        let options = DecoderOptions::NO_INVALID_CHECK;
        let mut decoder = Decoder::try_with_ip(bitness.into(), bytes, start, options).ok()?;
        let mut block = Self {
            start,
            target: 0,
            flags: Flags::empty(),
            exit: Exit::Onward,
            count: 0,
            ends: [0; MAX_INSTRUCTIONS],
        };
        for end in &mut block.ends {
            let instruction = decoder.decode();
            if instruction.is_invalid() {
                break;
            }
            *end = decoder.position() as u8;
            block.count += 1;
            (block.exit, block.flags) = classify(&instruction, &bytes[decoder.position()..]);
            block.target = instruction.near_branch_target();
            if block.exit != Exit::Onward || *end > u8::MAX - MAX_INSTRUCTION_SIZE {
                break;
            }
        }
        (block.count > 0).then_some(block)
    }

    /// The address and length of an instruction.
    #[inline]
    pub fn instruction(&self, index: usize) -> (u64, u8) {
        let offset = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let address = self.start.wrapping_add(offset.into());
        (address, self.ends[index] - offset)
    }

    #[inline]
    pub fn last(&self) -> (u64, u8) {
        self.instruction(usize::from(self.count) - 1)
    }

    /// The address after the last instruction.
    #[inline]
    pub fn end(&self) -> u64 {
        let size = self.ends[usize::from(self.count) - 1];
        self.start.wrapping_add(size.into())
    }

    /// How many instructions come before the one at `address`, if that is in the block.
    pub fn before(&self, address: u64) -> Option<u32> {
        (0..self.count.into()).find(|index| self.instruction(*index as usize).0 == address)
    }
}

fn classify(instruction: &Instruction, following: &[u8]) -> (Exit, Flags) {
    use Mnemonic as M;
    let is_direct = matches!(
        instruction.op0_kind(),
        OpKind::NearBranch16 | OpKind::NearBranch32 | OpKind::NearBranch64
    );
    let skips = (instruction.near_branch_target()).wrapping_sub(instruction.next_ip());
    let is_marked = || skips == PTWRITE_MARK.len() as u64 && following.starts_with(PTWRITE_MARK);
    let (exit, flags) = match instruction.mnemonic() {
        M::Jmp if is_direct && is_marked() => (Exit::Ptwrite, Flags::empty()),
        M::Jmp if is_direct => (Exit::Jump, Flags::empty()),
        M::Jmp => (Exit::Indirect, Flags::empty()),
        M::Call if is_direct && skips == 0 => (Exit::CallNext, Flags::CALL),
        M::Call if is_direct => (Exit::Call, Flags::CALL),
        M::Call if instruction.is_call_near_indirect() => (Exit::IndirectCall, Flags::CALL),
        M::Call => (Exit::Indirect, Flags::CALL),
        M::Ret => (Exit::Return, Flags::RETURN),
        M::Retf => (Exit::Indirect, Flags::RETURN),
        M::Syscall | M::Sysenter => (Exit::Indirect, Flags::CALL | Flags::SYSCALLRET),
        M::Sysret | M::Sysretq | M::Sysexit | M::Sysexitq => {
            (Exit::Indirect, Flags::RETURN | Flags::SYSCALLRET)
        }
        M::Int | M::Int3 | M::Into => (Exit::Indirect, Flags::CALL | Flags::INTERRUPT),
        M::Iret | M::Iretd | M::Iretq | M::Erets | M::Eretu | M::Uiret => {
            (Exit::Indirect, Flags::RETURN | Flags::INTERRUPT)
        }
        M::Vmlaunch | M::Vmresume => (Exit::Indirect, Flags::CALL | Flags::VMENTRY),
        // Its operand is where an abort goes.
        M::Xbegin => return (Exit::Onward, Flags::empty()),
        _ if is_direct => (Exit::Conditional, Flags::CONDITIONAL),
        _ => return (Exit::Onward, Flags::empty()),
    };
    (exit, flags | Flags::BRANCH)
}
