//! The fields that come from a hardware trace, or from reading the code at a sample.

mod args;
mod blocks;
mod calls;
mod code;
pub mod flags;

use std::sync::Arc;

use anyhow::Context as _;
use foldhash::HashMap;
use perf_format::{BranchSampleType, CpuMode, Metadata};
use perf_session::{Item, Sample, Task, TraceFlags};

pub use self::args::TraceArgs;
use self::blocks::Blocks;
pub use self::calls::CallTree;
pub use self::code::{Code, InstructionSet};
use self::code::{Disassembled, Disassembler};
use super::fields::{Fields, set};
use super::places::Places;
use crate::compat::Release;
use crate::filter::Names;
use crate::text::cells::Put;

/// The fields that show the sample's own instruction, and those that show its branches' blocks.
const OWN_CODE: Fields = set![INSN INSNLEN DISASM];
pub const BLOCKS: Fields = set![BRSTACKINSN BRSTACKINSNLEN BRSTACKDISASM];
pub const CODE: Fields = OWN_CODE.union(BLOCKS);
/// perf takes this many bytes where they are no x86 instruction.
const LONGEST_INSTRUCTION: usize = 15;
/// The width of a binary's name under `--call-trace`.
const IMAGE_WIDTH: usize = 50;
/// The text of instructions is forgotten when there is this much.
const MAX_TEXT: usize = 2 << 20;

/// The flags, resolved.
pub struct TracePlan {
    pub functions: Option<Names>,
    pub image_width: Option<usize>,
    pub shows_errors: bool,
    disassembles_bytes: bool,
    max_blocks: usize,
    set: InstructionSet,
    release: Release,
}

impl TracePlan {
    pub fn new(args: &TraceArgs, metadata: &Metadata, release: Release) -> anyhow::Result<Self> {
        let functions = args.graph_function.as_deref().map(Names::parse);
        Ok(Self {
            functions: functions.transpose().context("--graph-function")?,
            image_width: args.call_trace.then_some(IMAGE_WIDTH),
            shows_errors: !args.letters().no_itrace,
            disassembles_bytes: args.xed,
            max_blocks: args
                .max_blocks
                .filter(|most| *most > 0)
                .unwrap_or(usize::MAX),
            set: InstructionSet::of(metadata),
            release,
        })
    }
}

/// An address, the stamp of its space, the fields, and what the trace says of the instruction.
type Spot = (u64, u64, u64, Option<(u8, bool)>);

/// Prints these fields for one worker, and remembers their text: a trace repeats itself.
pub struct TraceText<'p> {
    plan: &'p TracePlan,
    flags: HashMap<TraceFlags, Vec<u8>>,
    spots: HashMap<Spot, (u32, u32)>,
    text: Vec<u8>,
    disassembler: Option<Disassembler>,
}

impl<'p> TraceText<'p> {
    pub fn new(plan: &'p TracePlan) -> Self {
        let (flags, spots, text) = Default::default();
        Self {
            plan,
            flags,
            spots,
            text,
            disassembler: None,
        }
    }

    pub fn put_flags(&mut self, sample: &Sample<'_>, out: &mut Vec<u8>) {
        let flags = sample
            .traced
            .map_or(TraceFlags::empty(), |traced| traced.flags);
        let column = || flags::column(flags, self.plan.release);
        out.put(self.flags.entry(flags).or_insert_with(column));
    }

    /// Whichever of [`CODE`] are among the fields.
    #[inline]
    pub fn put_code(
        &mut self,
        places: &mut Places<'_>,
        item: &Item<'_>,
        sample: &Sample<'_>,
        fields: Fields,
        out: &mut Vec<u8>,
    ) {
        let task = item.task();
        if fields.has(OWN_CODE) {
            out.put(self.own_code(places, task, sample, fields & OWN_CODE));
        }
        if fields.has(BLOCKS) {
            let filter = item.metadata().events()[sample.event]
                .attr
                .branch_sample_type;
            let disassembles = fields.has(Fields::BRSTACKDISASM) || self.plan.disassembles_bytes;
            let mut blocks = Blocks {
                task,
                places,
                disassembler: disassembles.then(|| self.disassembler.get_or_insert_default()),
                set: self.plan.set,
                fields,
                out,
                progress: Default::default(),
            };
            let every_branch = filter.is_empty() || filter.contains(BranchSampleType::ANY);
            blocks.put(sample, self.plan.max_blocks, every_branch);
        }
    }

    fn own_code(
        &mut self,
        places: &mut Places<'_>,
        task: &Task,
        sample: &Sample<'_>,
        fields: Fields,
    ) -> &[u8] {
        let traced = sample.traced.filter(|traced| traced.insn_len > 0);
        let ip = traced.map_or(sample.ip, |traced| traced.insn_ip);
        let traced = traced.map(|traced| (traced.insn_len, traced.is_64_bit));
        let spot = (
            ip,
            task.stamp(CpuMode::of_address(ip)),
            fields.bits(),
            traced,
        );
        let (start, end) = self.spots.get(&spot).copied().unwrap_or_else(|| {
            if self.text.len() + self.spots.len() * size_of::<Spot>() > MAX_TEXT {
                self.text.clear();
                self.spots.clear();
            }
            let start = self.text.len() as u32;
            self.compose(places, task, ip, traced, fields);
            self.spots.insert(spot, (start, self.text.len() as u32));
            (start, self.text.len() as u32)
        });
        &self.text[start as usize..end as usize]
    }

    #[cold]
    fn compose(
        &mut self,
        places: &mut Places<'_>,
        task: &Task,
        ip: u64,
        traced: Option<(u8, bool)>,
        fields: Fields,
    ) {
        let (images, out) = (Arc::clone(places.resolver.images()), &mut self.text);
        let code = Code::at(ip, task, &images, self.plan.set).map(|mut code| {
            code.is_64_bit = traced.map_or(code.is_64_bit, |(_, is_64_bit)| is_64_bit);
            let length = traced
                .map(|(length, _)| length.into())
                .or_else(|| code.first().map(<[u8]>::len));
            code.bytes = &code.bytes[..length.unwrap_or(LONGEST_INSTRUCTION).min(code.bytes.len())];
            code
        });
        if fields.has(Fields::INSNLEN) {
            out.put(b" ilen: ")
                .decimal(code.map_or(0, |code| code.bytes.len()), 0);
        }
        let Some(code) = code else { return };
        if fields.has(Fields::INSN) && !self.plan.disassembles_bytes {
            code::put_bytes(code.bytes, out.put(b" insn: "));
        }
        if fields.has(Fields::DISASM) || (fields.has(Fields::INSN) && self.plan.disassembles_bytes)
        {
            let disassembler = self.disassembler.get_or_insert_default();
            if disassembler.put(code, task, places, out.put(b"\t\t")) == Disassembled::Nothing {
                code::put_bytes(code.bytes, out);
            }
        }
    }
}

/// The `ipc` field.
pub fn put_ipc(sample: &Sample<'_>, out: &mut Vec<u8>) {
    let counts = sample.traced.and_then(|traced| traced.ipc);
    if let Some((instructions, cycles)) = counts.filter(|&(a, b)| a > 0 && b > 0) {
        let hundredths = (instructions.wrapping_mul(100) / cycles) as u32;
        out.put(b" \t IPC: ")
            .decimal(hundredths / 100, 0)
            .put(b".")
            .digits::<2>(hundredths);
        out.put(b" (")
            .decimal(instructions, 0)
            .put(b"/")
            .decimal(cycles, 0)
            .put(b") ");
    }
}
