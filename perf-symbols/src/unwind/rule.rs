//! One step from a frame to its caller's, whatever it was read from.

use super::architecture::Slot;
use super::{Architecture, Registers, StackCopy, expression};

/// No copy of a stack is larger, so no step over more is of use.
const LARGEST_FRAME: u64 = 64 << 10;

/// Why a rule leads to no caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stuck {
    /// There is none: the frame is the thread's first.
    Outermost,
    /// The step needs this address, which is outside the copy of the stack.
    Memory(u64),
    /// It needs a register whose value is not known.
    Register,
    /// It makes no sense with these registers, or has an expression that does not end.
    Invalid,
}

/// How a value is found.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Undefined,
    /// The CFA plus a number.
    Cfa(i64),
    /// A register plus a number.
    Register(Slot, i64),
    /// The word at an offset from a register, plus a number.
    Load(Slot, i64, i64),
    /// The result of a DWARF expression.
    Expression(Box<[u8]>),
    /// The word at that result.
    AtExpression(Box<[u8]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Call,
    /// The kernel made the frame, and it holds the registers of code that was interrupted.
    Signal,
    /// Nothing describes the frame, and it is assumed to be in a chain.
    Chained,
    Outermost,
}

/// How the caller's registers are found at one address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub(super) kind: Kind,
    /// The canonical frame address, which the rest is relative to.
    pub(super) cfa: Source,
    /// The registers that are at an offset from it. Nearly all rules have no others.
    /// The return address is that of the program counter.
    pub(super) stored: Vec<(Slot, i32)>,
    pub(super) computed: Vec<(Slot, Source)>,
    pub(super) is_signed: bool,
}

impl Rule {
    pub(super) fn new(kind: Kind, cfa: Source) -> Self {
        Self {
            kind,
            cfa,
            stored: Vec::new(),
            computed: Vec::new(),
            is_signed: false,
        }
    }

    pub(super) fn outermost() -> Self {
        Self::new(Kind::Outermost, Source::Undefined)
    }

    /// For code that has just been called, and on x86 has pushed this many words since.
    pub(super) fn on_entry(architecture: Architecture, pushed: i32) -> Self {
        let abi = architecture.abi();
        let word = i32::from(abi.word);
        let size = abi
            .link
            .map_or(((pushed + 1) * word).into(), |_| abi.cfa_bias);
        let mut rule = Self::new(Kind::Call, Source::Register(abi.sp, size));
        match abi.link {
            Some(link) => rule.computed.push((abi.pc, Source::Register(link, 0))),
            None => rule.stored.push((abi.pc, -word)),
        }
        rule
    }

    /// The rule that follows the frame pointer, or on POWER and s390x the back chain. Applied to
    /// code that keeps neither, it fails, skips callers or gives nonsense.
    pub fn frame_pointer(architecture: Architecture) -> Self {
        let abi = architecture.abi();
        let word = i32::from(abi.word);
        let record = vec![(abi.fp, -2 * word), (abi.pc, -word)];
        let back_chain = Source::Load(abi.sp, 0, abi.cfa_bias);
        let (cfa, stored) = match architecture {
            Architecture::Ppc64 => (back_chain, vec![(abi.pc, 2 * word)]),
            Architecture::S390x => (back_chain, vec![(abi.pc, -6 * word)]),
            Architecture::Riscv64 => (Source::Register(abi.fp, 0), record),
            _ => (Source::Register(abi.fp, (2 * word).into()), record),
        };
        Self {
            stored,
            is_signed: architecture == Architecture::Aarch64,
            ..Self::new(Kind::Chained, cfa)
        }
    }

    /// Whether the frame is a thread's first.
    #[inline]
    pub fn is_outermost(&self) -> bool {
        self.kind == Kind::Outermost
    }

    /// Whether the step leads to an instruction that a signal interrupted, not to one after a call.
    #[inline]
    pub fn is_signal_frame(&self) -> bool {
        self.kind == Kind::Signal
    }

    /// Whether the return address may have a pointer authentication code in its top bits.
    #[inline]
    pub fn is_signed(&self) -> bool {
        self.is_signed
    }

    /// Whether the return address is still where the call left it, in the link register.
    pub fn returns_through_link(&self, architecture: Architecture) -> bool {
        let abi = architecture.abi();
        (abi.link).is_some_and(|link| self.computed.contains(&(abi.pc, Source::Register(link, 0))))
    }

    /// Whether the return address is on the stack.
    pub fn saves_return_address(&self, architecture: Architecture) -> bool {
        self.offset_of(architecture.abi().pc).is_some()
    }

    /// Whether the function has moved the stack pointer from where its caller had it.
    pub fn has_frame(&self, architecture: Architecture) -> bool {
        !self.is_outermost() && self.cfa != Self::on_entry(architecture, 0).cfa
    }

    /// Whether the frame is found from the frame pointer.
    pub fn needs_frame_pointer(&self, architecture: Architecture) -> bool {
        matches!(self.cfa, Source::Register(base, _) if base == architecture.abi().fp)
    }

    /// Whether the frame is part of a chain of frame pointers.
    pub fn keeps_frame_pointer(&self, architecture: Architecture) -> bool {
        let abi = architecture.abi();
        match (architecture, &self.cfa) {
            (Architecture::Aarch64, _) => {
                let offsets = self.offset_of(abi.fp).zip(self.offset_of(abi.pc));
                offsets.is_some_and(|(fp, pc)| i64::from(pc) - i64::from(fp) == abi.word.into())
            }
            (Architecture::Ppc64, _) => true,
            (Architecture::S390x, _) => false,
            (_, Source::Register(base, _)) => *base == abi.fp,
            // A frame that realigns the stack is described through its frame pointer.
            _ => self.computed.iter().any(|(slot, _)| *slot == abi.fp),
        }
    }

    fn offset_of(&self, slot: Slot) -> Option<i32> {
        let entry = self.stored.iter().find(|(own, _)| *own == slot);
        entry.map(|(_, offset)| *offset)
    }

    /// Turns the registers of a frame into those of its caller. On failure they are of no use.
    #[inline]
    pub fn apply(&self, registers: &mut Registers, stack: &StackCopy<'_>) -> Result<(), Stuck> {
        let abi = registers.architecture.abi();
        let cfa = self.frame_address(registers, stack)?;
        let link = registers.link();
        let before = (!self.computed.is_empty()).then(|| registers.clone());
        registers.put(abi.sp, Some(cfa.wrapping_sub(abi.cfa_bias as u64)));
        if let Some(link) = abi.link {
            registers.put(link, None);
        }
        for &(slot, offset) in &self.stored {
            let address = registers.wrap(cfa.wrapping_add_signed(offset.into()));
            match stack.read(address, abi.word) {
                Ok(value) => registers.put(slot, Some(value)),
                // Rules are not always updated in an epilogue. A register whose place is below
                // the stack pointer has been restored already.
                Err(_) if address < stack.start && self.kind == Kind::Call && slot != abi.pc => {}
                Err(_) if address < stack.start && self.kind == Kind::Call && link.is_some() => {
                    registers.put(slot, link);
                }
                Err(stuck) if slot == abi.pc || slot == abi.sp => return Err(stuck),
                Err(_) => registers.put(slot, None),
            }
        }
        if let Some(before) = &before {
            self.compute(before, cfa, registers, stack)?;
        }
        // On Arm the frame pointer may point anywhere in its frame.
        registers.sp_is_guess = self.kind == Kind::Chained
            && matches!(
                registers.architecture,
                Architecture::Aarch64 | Architecture::Arm
            );
        Ok(())
    }

    #[inline]
    fn frame_address(&self, registers: &Registers, stack: &StackCopy<'_>) -> Result<u64, Stuck> {
        let abi = registers.architecture.abi();
        match (self.kind, &self.cfa) {
            (Kind::Outermost, _) => Err(Stuck::Outermost),
            (Kind::Chained, source) => {
                let mut cfa = source.value(registers, None, stack)?;
                if registers.architecture == Architecture::Arm {
                    // GCC points at the return address, where Clang points at the word below.
                    let word = stack.read(registers.get(abi.fp)?, abi.word)?;
                    let is_next_frame = word == 0 || word.wrapping_sub(cfa) < LARGEST_FRAME;
                    cfa -= if is_next_frame { 0 } else { cfa.min(4) };
                }
                let lowest = registers.get(abi.sp)?.wrapping_add_signed(abi.cfa_bias);
                let is_sound = cfa > lowest && cfa.is_multiple_of(abi.word.into());
                is_sound.then_some(cfa).ok_or(Stuck::Invalid)
            }
            (Kind::Call, Source::Register(base, _))
                if registers.sp_is_guess
                    && *base == abi.sp
                    && self.keeps_frame_pointer(registers.architecture) =>
            {
                let record = self.offset_of(abi.fp).unwrap_or(0);
                Ok(registers
                    .get(abi.fp)?
                    .wrapping_add_signed(-i64::from(record)))
            }
            (_, source) => source.value(registers, None, stack),
        }
    }

    fn compute(
        &self,
        before: &Registers,
        cfa: u64,
        registers: &mut Registers,
        stack: &StackCopy<'_>,
    ) -> Result<(), Stuck> {
        let abi = registers.architecture.abi();
        for (slot, source) in &self.computed {
            match source.value(before, Some(cfa), stack) {
                Err(stuck) if *slot == abi.pc || *slot == abi.sp => return Err(stuck),
                Err(Stuck::Memory(address)) if address < stack.start && self.kind == Kind::Call => {
                }
                value => registers.put(*slot, value.ok()),
            }
        }
        Ok(())
    }
}

impl Source {
    #[inline]
    fn value(
        &self,
        registers: &Registers,
        cfa: Option<u64>,
        stack: &StackCopy<'_>,
    ) -> Result<u64, Stuck> {
        let add = |base: u64, offset: &i64| registers.wrap(base.wrapping_add_signed(*offset));
        let read = |address| stack.read(address, registers.architecture.abi().word);
        match self {
            Self::Register(slot, offset) => Ok(add(registers.get(*slot)?, offset)),
            Self::Undefined => Err(Stuck::Register),
            Self::Cfa(offset) => Ok(add(cfa.ok_or(Stuck::Invalid)?, offset)),
            Self::Load(slot, at, offset) => Ok(add(read(add(registers.get(*slot)?, at))?, offset)),
            Self::Expression(code) => expression::evaluate(code, cfa, registers, stack),
            Self::AtExpression(code) => read(expression::evaluate(code, cfa, registers, stack)?),
        }
    }
}
