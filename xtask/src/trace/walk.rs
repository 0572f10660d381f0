//! A thread that wanders through real code. Nothing runs: chance decides each branch.

use std::collections::HashMap;

use fastrand::Rng;
use iced_x86::{FlowControl, Instruction, Mnemonic};
use perf_intelpt::encode::Encoder;
use perf_intelpt::packet::{ItemSize, Packet};

use super::binary::{Binary, Block};

/// Deeper than the hardware's stack of returns.
const MAX_DEPTH: usize = 100;
const TICKS_PER_INSTRUCTION: u64 = 2;
const TICKS_IN_KERNEL: u64 = 1500;
const TICKS_ASLEEP: u64 = 5000;
const PAGE_FAULT: u8 = 14;
/// The kinds in CFE packets.
const INTR: u8 = 1;
const IRET: u8 = 2;

pub struct Walker<'a> {
    pub program: &'a Binary,
    /// Traced too, if it is given, and with event trace.
    kernel: Option<&'a Binary>,
    pub ip: u64,
    /// Where the open calls, system calls and interrupts return to.
    stack: Vec<u64>,
    /// The fallback address and the depth of the open transaction.
    transaction: Option<(u64, usize)>,
    blocks: HashMap<u64, Block>,
    rng: Rng,
}

impl<'a> Walker<'a> {
    pub fn new(program: &'a Binary, kernel: Option<&'a Binary>, seed: u64) -> Self {
        Self {
            program,
            kernel,
            ip: program.function("_start"),
            stack: Vec::new(),
            transaction: None,
            blocks: HashMap::new(),
            rng: Rng::with_seed(seed),
        }
    }

    fn binary(&self) -> &'a Binary {
        self.kernel
            .filter(|it| it.text.contains(&self.ip))
            .unwrap_or(self.program)
    }

    /// Tracing starts where the thread is.
    pub fn resume(&mut self, trace: &mut Encoder) {
        trace.set_mode(self.program.is_64_bit, self.kernel.is_some());
        trace.enable(self.ip);
    }

    /// Runs at least this many instructions, and stops in user code and outside any transaction.
    pub fn run(&mut self, trace: &mut Encoder, instructions: u64) {
        let mut done = 0;
        while done < instructions || self.transaction.is_some() || self.ip >> 63 != 0 {
            let (ip, binary) = (self.ip, self.binary());
            let block = *self.blocks.entry(ip).or_insert_with(|| binary.block(ip));
            trace.reach(ip);
            trace.advance(block.count * TICKS_PER_INSTRUCTION);
            self.ip = block.last.next_ip();
            self.execute(trace, &block.last);
            done += block.count;
        }
    }

    /// A page fault.
    pub fn fault(&mut self, trace: &mut Encoder) {
        let Some(kernel) = self.kernel else {
            trace.interrupt(self.ip, None);
            trace.advance(TICKS_IN_KERNEL);
            return self.resume(trace);
        };
        let from = std::mem::replace(&mut self.ip, kernel.function("interrupt"));
        self.stack.push(from);
        trace.packet(Packet::EventData {
            kind: 0,
            value: self.rng.u32(..).into(),
        });
        let (kind, vector, fup) = (INTR, PAGE_FAULT, false);
        trace.packet_at(Packet::ControlFlowEvent { kind, vector, fup }, from);
        trace.set_mode(true, false);
        trace.far(Some(self.ip));
    }

    /// A signal, whose handler is any function and never returns.
    pub fn signal(&mut self, trace: &mut Encoder) {
        trace.interrupt(self.ip, None);
        self.start_over();
        self.resume(trace);
    }

    /// A PEBS record of a load.
    pub fn sample(&mut self, trace: &mut Encoder) {
        let (address, latency) = (self.rng.u64(..1 << 40), self.rng.u64(4..300));
        let registers = [0x246, self.ip, self.rng.u64(..)];
        let blocks = [
            (1, registers),
            (4, [self.ip, 1, trace.now()]),
            (5, [address, 1, latency]),
        ];
        for (kind, values) in blocks {
            let size = ItemSize::Eight;
            trace.packet(Packet::BlockBegin { kind, size });
            for (id, value) in (0..).zip(values) {
                trace.packet(Packet::BlockItem { id, value, size });
            }
        }
        trace.packet_at(Packet::BlockEnd { fup: true }, self.ip);
    }

    fn start_over(&mut self) {
        self.stack.clear();
        self.ip = self.any_target();
    }

    fn any_target(&mut self) -> u64 {
        let targets = &self.binary().targets;
        targets[self.rng.usize(..targets.len())]
    }

    /// `self.ip` is already past the instruction.
    fn execute(&mut self, trace: &mut Encoder, instruction: &Instruction) {
        let (ip, target) = (instruction.ip(), instruction.near_branch_target());
        match instruction.mnemonic() {
            Mnemonic::Syscall | Mnemonic::Int => self.enter_kernel(trace),
            Mnemonic::Sysretq => self.leave_kernel(trace),
            Mnemonic::Iretq => {
                let (kind, vector, fup) = (IRET, 0, true);
                trace.packet_at(Packet::ControlFlowEvent { kind, vector, fup }, ip);
                self.leave_kernel(trace);
            }
            Mnemonic::Cli => trace.set_interrupts(ip, false),
            Mnemonic::Sti => trace.set_interrupts(ip, true),
            Mnemonic::Ptwrite => {
                let (value, wide, fup) = (self.rng.u8(b'A'..).into(), self.rng.bool(), true);
                trace.packet_at(Packet::Ptwrite { value, wide, fup }, ip);
            }
            Mnemonic::Mwait => self.sleep(trace, ip),
            Mnemonic::Xbegin => {
                self.transaction = Some((target, self.stack.len()));
                trace.transaction(ip, true);
            }
            Mnemonic::Xend if self.transaction.take().is_some() => trace.transaction(ip, false),
            Mnemonic::Xabort => {
                if let Some((fallback, depth)) = self.transaction.take() {
                    self.stack.truncate(depth);
                    self.ip = fallback;
                    trace.abort(ip, fallback);
                }
            }
            _ => self.branch(trace, instruction),
        }
    }

    fn branch(&mut self, trace: &mut Encoder, instruction: &Instruction) {
        let (flow, target) = (instruction.flow_control(), instruction.near_branch_target());
        let has_room = self.stack.len() < MAX_DEPTH;
        match flow {
            FlowControl::ConditionalBranch => {
                let taken = self.is_taken(instruction.ip());
                trace.conditional(taken);
                self.ip = if taken { target } else { self.ip };
            }
            FlowControl::UnconditionalBranch => self.ip = target,
            FlowControl::Call if target == self.ip => {}
            FlowControl::Call | FlowControl::IndirectCall if has_room => {
                trace.call(self.ip);
                self.stack.push(self.ip);
                self.ip = target;
                if flow == FlowControl::IndirectCall {
                    self.ip = instruction.ip();
                    self.jump_anywhere(trace);
                }
            }
            FlowControl::IndirectBranch => self.jump_anywhere(trace),
            FlowControl::Return => {
                self.ip = self.stack.pop().unwrap_or_else(|| self.any_target());
                trace.near_return(self.ip);
            }
            _ => {
                self.ip = instruction.ip();
                self.signal(trace);
            }
        }
    }

    fn jump_anywhere(&mut self, trace: &mut Encoder) {
        self.ip = self.any_target();
        trace.indirect(self.ip);
    }

    /// As in real code, most branches lean one way.
    fn is_taken(&mut self, ip: u64) -> bool {
        const CHANCES: [f32; 4] = [0.1, 0.3, 0.5, 0.8];
        self.rng.f32() < CHANCES[ip as usize % CHANCES.len()]
    }

    fn enter_kernel(&mut self, trace: &mut Encoder) {
        let Some(kernel) = self.kernel else {
            trace.far(None);
            trace.advance(TICKS_IN_KERNEL);
            return self.resume(trace);
        };
        self.stack.push(self.ip);
        self.ip = kernel.function("system_call");
        trace.set_mode(true, false);
        trace.far(Some(self.ip));
    }

    fn leave_kernel(&mut self, trace: &mut Encoder) {
        self.ip = self.stack.pop().expect("the kernel was entered");
        trace.set_mode(self.program.is_64_bit, true);
        trace.far(Some(self.ip));
    }

    fn sleep(&mut self, trace: &mut Encoder, ip: u64) {
        let state = self.rng.u8(1..4);
        trace.packet(Packet::Mwait(1 << 32 | u64::from(state) << 4));
        trace.packet(Packet::PowerEntry(u16::from(state) << 12));
        trace.packet_at(Packet::ExStop { fup: true }, ip);
        trace.sleep(TICKS_ASLEEP);
        trace.packet(Packet::PowerExit(1 << 8 | 1 << 4 | u64::from(state)));
        trace.set_ratio(self.rng.u8(8..40));
    }
}
