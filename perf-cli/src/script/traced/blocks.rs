//! `brstackinsn` and its kin: the instructions between the branches of a branch stack.

use std::sync::Arc;

use perf_format::CpuMode;
use perf_format::sample::Branch;
use perf_session::{ImageId, Sample, Task};

use super::code::{self, Code, Disassembled, Disassembler, InstructionSet};
use crate::script::fields::Fields;
use crate::script::places::Places;
use crate::text::cells::Put;
use crate::text::putf;

/// A longer run without a branch means that the stack has missed some.
const MAX_BLOCK: u64 = 16384 - 15;
/// How far to look for a branch when the sample lies before the last target.
const SEARCH: u64 = 128;
const BRANCH_WIDTH: usize = 30;

/// Prints the blocks of one sample, oldest first.
pub struct Blocks<'a, 'p> {
    pub task: &'a Task,
    pub places: &'a mut Places<'p>,
    /// For `brstackdisasm`.
    pub disassembler: Option<&'a mut Disassembler>,
    pub set: InstructionSet,
    pub fields: Fields,
    pub out: &'a mut Vec<u8>,
    pub progress: Progress,
}

/// What the lines so far have left behind.
#[derive(Default)]
pub struct Progress {
    symbol: Option<(ImageId, u32)>,
    cycles: u32,
}

impl Blocks<'_, '_> {
    /// `every_branch` is whether the stack was recorded without a filter.
    pub fn put(&mut self, sample: &Sample<'_>, most: usize, every_branch: bool) {
        let stack = sample.fields.branch_stack().unwrap_or_default();
        let mut branches = stack.iter().take(most.saturating_add(1)).rev();
        let (Some(oldest), Some(newest)) = (branches.next(), stack.iter().next()) else {
            return;
        };
        let (images, task, set) = (
            Arc::clone(self.places.resolver.images()),
            self.task,
            self.set,
        );
        let block = |start: u64, end: u64| {
            let is_sound = start != 0 && end.wrapping_sub(start) <= MAX_BLOCK;
            is_sound.then(|| Code::at(start, task, &images, set))?
        };
        self.out.push(b'\n');
        if let Some(code) = block(oldest.from, oldest.from) {
            self.label(code.ip);
            self.branch(code, oldest, 0);
        }
        let mut start = oldest.to;
        while let Some(mut branch) = branches.next() {
            // A filter on user code drops the entry to the kernel, but not the return from it.
            if start != 0
                && branch.from != 0
                && CpuMode::of_address(start) != CpuMode::of_address(branch.from)
            {
                branch = branches.next().unwrap_or(branch);
            }
            if let Some(code) = block(start, branch.from) {
                self.whole_block(code, branch);
            }
            start = branch.to;
        }
        if newest.from == sample.ip || newest.flags.abort() {
            return;
        }
        let end = if sample.ip < start {
            start.saturating_add(SEARCH)
        } else {
            sample.ip
        };
        self.label(start);
        match block(start, end) {
            Some(code) => self.last_block(code, end, every_branch.then_some(sample.ip)),
            None => _ = block(sample.ip, sample.ip).map(|code| self.plain(code)),
        }
    }

    fn whole_block(&mut self, mut code: Code<'_>, branch: Branch) {
        /// perf goes on for the length of the longest instruction before it gives up.
        const OVERRUN: u64 = 15;
        for count in 1.. {
            if code.ip >= branch.from.saturating_add(OVERRUN) {
                break;
            }
            self.label(code.ip);
            if code.ip == branch.from {
                return self.branch(code, branch, count);
            }
            let Some(next) = self.plain(code) else { break };
            code = next;
        }
        self.out.put(b"\tmismatch of LBR data and executable\n");
    }

    /// `sampled` is given if no branch can have been taken before that address.
    fn last_block(&mut self, mut code: Code<'_>, end: u64, sampled: Option<u64>) {
        while code.ip <= end {
            let Some(next) = self.plain(code) else { return };
            if sampled.is_some_and(|ip| ip != code.ip) && code.always_branches() {
                self.out.put(b"\t... not reaching sample ...\n");
                return;
            }
            code = next;
        }
    }

    /// Names the function, unless the line before was in it too.
    fn label(&mut self, ip: u64) {
        let location = self
            .places
            .resolver
            .locate(self.task, CpuMode::of_address(ip), ip);
        let symbol = location.image.zip(location.symbol);
        let Some((start, name)) = self
            .places
            .symbol(&location)
            .filter(|_| symbol != self.progress.symbol)
        else {
            return;
        };
        self.progress.symbol = symbol;
        self.out.put(b"\t").put(name);
        if location.address != start {
            self.out
                .put(b"+")
                .decimal(location.address.wrapping_sub(start), 0);
        }
        self.out.put(b":\n");
    }

    /// Prints an address and the instruction there, and gives its length, or 0.
    fn instruction(&mut self, code: Code<'_>, width: usize) -> usize {
        putf!(self.out, "\t{:016x}\t", code.ip);
        let (start, bytes) = (self.out.len(), code.first());
        let printed =
            (self.disassembler.as_mut()).map(|it| it.put(code, self.task, self.places, self.out));
        match (printed, bytes) {
            (Some(Disassembled::Plain), _) => {}
            (Some(Disassembled::BranchTo(target)), _) => putf!(self.out, " [{target:#x}]"),
            (_, Some(bytes)) => {
                code::put_bytes(bytes, self.out.put(b"insn: "));
                self.out.push(b' ');
            }
            (_, None) => _ = self.out.put(b"<bad>"),
        }
        self.out.resize(self.out.len().max(start + width), b' ');
        bytes.map_or(0, <[u8]>::len)
    }

    /// Prints an instruction that is not in the stack, and gives the code after it.
    fn plain<'c>(&mut self, code: Code<'c>) -> Option<Code<'c>> {
        let length = self.instruction(code, 0);
        if self.fields.has(Fields::BRSTACKINSNLEN) {
            self.out.put(b"\tilen: ").decimal(length, 0);
        }
        self.out.push(b'\n');
        (length > 0).then(|| code.after(length))
    }

    /// `count` is how many instructions its block has, if that is known.
    fn branch(&mut self, code: Code<'_>, Branch { flags, .. }: Branch, count: u32) {
        let length = self.instruction(code, BRANCH_WIDTH);
        if self.fields.has(Fields::BRSTACKINSNLEN) {
            self.out.put(b"\tilen: ").decimal(length, 0);
        }
        self.out.put(b"\t#");
        let words = [
            (flags.predicted(), " PRED"),
            (flags.mispredicted(), " MISPRED"),
            (flags.in_transaction(), " INTX"),
            (flags.abort(), " ABORT"),
        ];
        for (_, word) in words.into_iter().filter(|(applies, _)| *applies) {
            self.out.put(word.as_bytes());
        }
        let cycles = flags.cycles();
        if cycles > 0 {
            self.progress.cycles += u32::from(cycles);
            putf!(self.out, " {cycles} cycles [{}]", self.progress.cycles);
            if count > 0 {
                putf!(self.out, " {:.2} IPC", count as f32 / f32::from(cycles));
            }
        }
        self.out.push(b'\n');
    }
}
