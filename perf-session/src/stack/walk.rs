//! Unwinding the copy of a stack that a sample holds.

use perf_format::CpuMode;
use perf_format::sample::UserStack;
use perf_symbols::Dialect;
use perf_symbols::unwind::{Architecture, Registers, StackCopy, Stuck};

use super::process::Process;
use super::rules::{Question, Rules, Step};
use super::{Frame, StackEnd};

/// A copy has at most 64 KiB, and a real frame at least 4 bytes.
const MAX_FRAMES: usize = 16 << 10;
/// How many steps of one stack may fail to move up it, as those from a leaf function and from
/// a signal's own stack do. Any more are a cycle.
const MAX_STALLS: u32 = 16;
/// A frame pointer that is further from the stack pointer than a usual stack is large is none.
const STACK_SIZE: u64 = 8 << 20;

/// One stack on its way from the innermost frame outwards.
pub(super) struct Walk<'a> {
    process: Process<'a>,
    registers: Registers,
    stack: StackCopy<'a>,
    /// The addresses of the copy.
    start: u64,
    end: u64,
    /// How the stack ends if it goes on beyond them.
    exhausted: StackEnd,
    /// Whether the current frame was stopped at an instruction of its own, not in a call.
    interrupted: bool,
    /// Whether a frame pointer led to it.
    chained: bool,
    stalls: u32,
}

impl<'a> Walk<'a> {
    #[inline]
    pub fn new(
        process: Process<'a>,
        registers: Registers,
        copy: &UserStack<'a>,
        is_big_endian: bool,
    ) -> Option<Self> {
        let (start, size) = (registers.sp()?, copy.bytes.len() as u64);
        Some(Self {
            process,
            registers,
            stack: StackCopy::new(start, copy.bytes, is_big_endian),
            start,
            end: start.saturating_add(size),
            exhausted: match size == copy.requested && size > 0 {
                true => StackEnd::DumpTooSmall,
                false => StackEnd::NoDump,
            },
            interrupted: true,
            chained: false,
            stalls: 0,
        })
    }

    /// Adds at most `limit` frames.
    pub fn run(&mut self, rules: &mut Rules, limit: usize, frames: &mut Vec<Frame>) -> StackEnd {
        let first = frames.len();
        // In the middle of an exec, the registers are still those of the earlier program.
        if first > 0 && !self.process.has_code_at(self.registers.pc()) {
            return StackEnd::NoDump;
        }
        let most = first + limit.min(MAX_FRAMES);
        while frames.len() < most {
            let pc = self.registers.pc();
            // A call can be the last instruction of its function, or of its line.
            let address = pc.wrapping_sub((!self.interrupted).into());
            let question = Question {
                address,
                architecture: self.registers.architecture(),
                interrupted: self.interrupted,
            };
            let step = rules.get(self.process.images, self.process.task, question);
            if step.doubt.is_some()
                && !self.chained
                && let Some(callee) = frames[first..].last()
                && self.process.has_data_at(address)
            {
                return self.process.blame(callee.ip);
            }
            frames.push(Frame {
                // No call precedes the code that a signal handler returns to.
                ip: if step.rule.is_signal_frame() {
                    pc
                } else {
                    address
                },
                mode: CpuMode::User,
            });
            let is_guess = self.interrupted && step.doubt.is_some_and(|end| end != StackEnd::Root);
            let linked = is_guess.then(|| self.linked_caller(step)).flatten();
            let left = self.leave(step, address);
            // A frame pointer leads past the caller of a function that has made no frame.
            if let Some(link) = linked.filter(|link| left.is_err() || *link != self.registers.pc())
            {
                if frames.len() == most {
                    break;
                }
                frames.push(Frame {
                    ip: link - 1,
                    mode: CpuMode::User,
                });
            }
            if let Err(end) = left {
                return end;
            }
        }
        StackEnd::DepthLimit
    }

    /// The address in the link register, unless a call of the function's own has left it there.
    #[cold]
    fn linked_caller(&self, step: &Step) -> Option<u64> {
        match self.registers.architecture() {
            // Its functions return by a pop, which leaves there the address of a call of theirs.
            Architecture::Arm => return None,
            Architecture::S390x if self.process.images.dialect() == Dialect::V6_1 => return None,
            _ => {}
        }
        let link = self.plain(self.registers.link()?, step);
        let call = link
            .checked_sub(1)
            .filter(|call| self.process.has_code_at(*call))?;
        let own = self.process.function_at(self.registers.pc())?;
        (self.process.function_at(call) != Some(own)).then_some(link)
    }

    /// A return address without the bits that are no part of it.
    #[inline]
    fn plain(&self, address: u64, step: &Step) -> u64 {
        match self.registers.architecture() {
            Architecture::Arm => address & !1,
            _ if step.rule.is_signed() => self.process.unsigned(address),
            _ => address,
        }
    }

    /// Moves to the caller of the frame at `address`.
    #[inline]
    fn leave(&mut self, step: &Step, address: u64) -> Result<(), StackEnd> {
        let (pc, sp) = (self.registers.pc(), self.registers.sp().unwrap_or(0));
        let ends_chain = self.chained && step.doubt.is_some() && self.registers.fp() == Some(0);
        if step.rule.is_outermost() || ends_chain {
            return Err(StackEnd::Root);
        }
        if !(self.start..=self.end).contains(&sp) {
            // A larger copy would not hold another stack.
            let is_above = sp.wrapping_sub(self.end) < STACK_SIZE;
            return Err(match step.doubt {
                Some(StackEnd::Root) => StackEnd::Root,
                _ if is_above => self.exhausted,
                _ => StackEnd::NoDump,
            });
        }
        if let Err(stuck) = step.rule.apply(&mut self.registers, &self.stack) {
            return Err(self.explain(stuck, step, address));
        }
        let caller = self.plain(self.registers.pc(), step);
        self.registers.set_pc(caller);
        match step.doubt {
            Some(_) if caller == 0 && self.chained => return Err(StackEnd::Root),
            Some(end) if !self.process.has_code_at(caller) => return Err(end),
            None if caller == 0 && !step.rule.is_signal_frame() => return Err(StackEnd::Root),
            _ => {}
        }
        if self.registers.sp() <= Some(sp) {
            self.stalls += 1;
            if self.stalls > MAX_STALLS || (caller, self.registers.sp()) == (pc, Some(sp)) {
                return Err(self.explain(Stuck::Invalid, step, address));
            }
        }
        self.interrupted = step.rule.is_signal_frame();
        self.chained = step.doubt.is_some();
        Ok(())
    }

    #[cold]
    fn explain(&self, stuck: Stuck, step: &Step, address: u64) -> StackEnd {
        let is_above =
            |wanted: u64| (self.start..self.end.saturating_add(STACK_SIZE)).contains(&wanted);
        match (stuck, step.doubt) {
            (_, Some(StackEnd::Root)) => StackEnd::Root,
            (Stuck::Memory(wanted), Some(_)) if self.chained && is_above(wanted) => self.exhausted,
            (_, Some(end)) => end,
            (Stuck::Memory(wanted), None) if is_above(wanted) => self.exhausted,
            (Stuck::Memory(_), None) => StackEnd::NoDump,
            (Stuck::Register, None) if self.interrupted || self.registers.fp().is_none() => {
                StackEnd::NoDump
            }
            _ => self.process.blame(address),
        }
    }
}
