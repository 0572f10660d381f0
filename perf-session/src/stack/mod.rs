//! From what a sample holds of its stack to a list of frames.

mod end;
mod examine;
mod lbr;
mod link;
mod process;
mod registers;
mod rules;
mod walk;

use perf_format::sample::context;
use perf_format::{CpuMode, Endian, Metadata, SampleType};
use perf_symbols::unwind::Architecture;

pub use self::end::StackEnd;
pub(crate) use self::lbr::Stitcher;
use self::process::Process;
use self::rules::Rules;
use self::walk::Walk;
use crate::{Item, Resolver, Sample};

/// An address on a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// The address of the instruction, or one to return to. As in perf, that of a caller
    /// which was found by unwinding is one less, and so lies within its call.
    pub ip: u64,
    /// Whose address it is.
    pub mode: CpuMode,
}

impl Frame {
    /// The frames of a call chain, innermost first and at most `limit`, replacing those in
    /// `frames`. A chain with a marker that only guests or damage produce has none.
    #[inline]
    pub fn collect(chain: impl Iterator<Item = u64>, limit: usize, frames: &mut Vec<Self>) {
        frames.clear();
        let mut mode = CpuMode::User;
        for ip in chain {
            if frames.len() >= limit {
                break;
            }
            match ip {
                ..context::FIRST => frames.push(Self { ip, mode }),
                context::KERNEL => mode = CpuMode::Kernel,
                context::USER | context::USER_DEFERRED => mode = CpuMode::User,
                context::HYPERVISOR => mode = CpuMode::Hypervisor,
                _ => return frames.clear(),
            }
        }
    }
}

/// What a worker remembers between stacks.
#[derive(Default)]
pub(crate) struct Unwinder {
    /// Read at the first sample, when a stream has brought its features.
    machine: Option<Option<Architecture>>,
    /// Most recordings need none.
    rules: Option<Box<Rules>>,
    callers_first: bool,
}

impl Unwinder {
    #[inline]
    fn machine(&mut self, metadata: &Metadata) -> Option<Architecture> {
        *self
            .machine
            .get_or_insert_with(|| registers::machine(metadata))
    }

    fn rules(&mut self) -> &mut Rules {
        self.rules.get_or_insert_default()
    }
}

impl Resolver {
    /// Says whether stacks will be read from their outermost caller, as in a report's call graphs.
    /// perf 6.1 then also finds the caller of an aarch64 leaf that ends its chain.
    pub fn reading_callers_first(mut self, callers_first: bool) -> Self {
        self.unwinder.callers_first = callers_first;
        self
    }

    /// The stack of a sample, innermost first, replacing the contents of `frames`. A copy of the
    /// process's stack is unwound.
    ///
    /// As in perf, a recorded chain and an unwound stack each add at most `limit` frames, and
    /// the CPU's branch records add all that they hold.
    #[inline]
    pub fn stack(&mut self, item: &Item<'_>, limit: usize, frames: &mut Vec<Frame>) -> StackEnd {
        let Some((sample, chain)) = item.sample().and_then(|it| Some((it, it.chain?))) else {
            frames.clear();
            return StackEnd::NoChain;
        };
        let attr = &item.metadata().events()[sample.event].attr;
        if lbr::holds_calls(attr) && lbr::collect(sample, chain, limit, frames).is_some() {
            return StackEnd::Recorded;
        }
        Frame::collect(chain.iter(), limit, frames);
        // Some recorders unwind as they go, and leave the attribute as it was.
        if sample
            .fields
            .attr()
            .sample_type
            .contains(SampleType::STACK_USER)
            && frames
                .last()
                .is_none_or(|frame| frame.mode != CpuMode::User)
        {
            return self.unwind(item, sample, limit, frames);
        }
        if let Some(machine) = self.unwinder.machine(item.metadata())
            && link::concerns(machine, sample)
        {
            let process = Process {
                images: &self.images,
                task: item.task(),
            };
            let (callers_first, rules) = (self.unwinder.callers_first, self.unwinder.rules());
            link::correct(process, rules, machine, sample, callers_first, frames);
            frames.truncate(limit);
        }
        StackEnd::Recorded
    }

    /// Adds the frames of the process.
    #[inline(never)]
    fn unwind(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        limit: usize,
        frames: &mut Vec<Frame>,
    ) -> StackEnd {
        let Some((recorded, copy)) = sample
            .fields
            .user_registers()
            .zip(sample.fields.user_stack())
        else {
            return StackEnd::NoDump;
        };
        // The kernel's own threads have no registers of a process.
        if recorded.abi == 0 {
            return StackEnd::Recorded;
        }
        let machine = self.unwinder.machine(item.metadata());
        let Some(architecture) = machine.and_then(|it| registers::process(it, recorded.abi)) else {
            return StackEnd::UnknownArchitecture;
        };
        if copy.bytes.is_empty() {
            return StackEnd::NoDump;
        }
        let own = (sample.mode == CpuMode::User).then_some(sample.ip);
        let process = Process {
            images: &self.images,
            task: item.task(),
        };
        let is_big_endian = item.metadata().endian() == Endian::Big;
        let walk = registers::convert(architecture, &recorded, own)
            .and_then(|registers| Walk::new(process, registers, &copy, is_big_endian));
        walk.map_or(StackEnd::NoDump, |mut walk| {
            walk.run(self.unwinder.rules(), limit, frames)
        })
    }
}
