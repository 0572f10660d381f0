//! From a recorded call chain to a list of frames.

mod end;

use perf_format::sample::context;
use perf_format::{BranchSampleType, CpuMode};

pub use self::end::StackEnd;
use crate::{Item, Resolver};

/// An address on a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// The address of the instruction, or one to return to.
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

impl Resolver {
    /// The stack of a sample, innermost first, replacing the contents of `frames`.
    ///
    /// It has at most `limit` frames, unless the CPU's branch records hold its user part.
    #[inline]
    pub fn stack(&mut self, item: &Item<'_>, limit: usize, frames: &mut Vec<Frame>) -> StackEnd {
        let Some((sample, chain)) = item.sample().and_then(|it| Some((it, it.chain?))) else {
            frames.clear();
            return StackEnd::NoChain;
        };
        let attr = &item.metadata().events()[sample.event].attr;
        if attr
            .branch_sample_type
            .contains(BranchSampleType::CALL_STACK)
            && let Some(calls) = sample.fields.branch_stack()
            && let Some(marker) = chain.iter().take(limit).position(|ip| ip == context::USER)
        {
            // The sample's own address is the process's only if no kernel frames come before.
            let in_process = sample.mode == CpuMode::User && sample.ip != 0;
            let leaf = in_process
                .then_some(sample.ip)
                .or(calls.iter().next().map(|call| call.to));
            let callers = leaf.into_iter().chain(calls.iter().map(|call| call.from));
            Frame::collect(
                chain.iter().take(marker + 1).chain(callers),
                usize::MAX,
                frames,
            );
            return StackEnd::Recorded;
        }
        Frame::collect(chain.iter(), limit, frames);
        StackEnd::Recorded
    }
}
