//! Each thread's open calls and latest branches, rebuilt from the branches in a trace.
//!
//! This is not the stack that expands compressed returns: it follows a thread from CPU to CPU,
//! and outlives a PSB.

use std::collections::VecDeque;

use foldhash::HashMap;
use perf_format::sample::{Branch, BranchFlags, context};

use super::{Itrace, Who, is_kernel};
use crate::TraceFlags;

/// Calls that never return would otherwise grow a stack with the trace.
const MAX_DEPTH: usize = 1 << 16;
/// Both stacks of a sample have to fit in its record.
const MAX_SHOWN: usize = 1024;
/// The branches that the kernel may take between an overflow and the time of its sample.
const SAMPLING_BRANCHES: usize = 1024;
const IN_TRANSACTION: u64 = 1 << 2;
const ABORT: u64 = 1 << 3;

/// A call that has not returned.
#[derive(Clone, Copy)]
struct Open {
    returns_to: u64,
    /// It left what is traced, so its return will not be seen.
    untraced: bool,
}

/// What is known of one thread.
#[derive(Default)]
struct History {
    /// The unbroken stretch of trace that the rest is from.
    trace: u64,
    open: Vec<Open>,
    /// Newest first.
    latest: VecDeque<Branch>,
}

impl History {
    /// After a gap, nothing that came before can be trusted.
    #[inline]
    fn continue_in(&mut self, trace: u64) {
        let before = std::mem::replace(&mut self.trace, trace);
        if before != trace && before != 0 {
            self.open.clear();
            self.latest.clear();
        }
    }

    #[inline]
    fn follow(&mut self, flags: TraceFlags, from: u64, to: u64, next: u64) {
        if flags.contains(TraceFlags::CALL) {
            // A call to the next instruction only reads the program counter.
            if to != 0 && to != next {
                if self.open.len() == MAX_DEPTH {
                    self.open.drain(..MAX_DEPTH / 2);
                }
                let untraced = flags.contains(TraceFlags::TRACE_END);
                self.open.push(Open {
                    returns_to: next,
                    untraced,
                });
            }
        } else if flags.contains(TraceFlags::TRACE_BEGIN) {
            self.return_to(to);
            while self.open.pop_if(|call| call.untraced).is_some() {}
        } else if flags.contains(TraceFlags::RETURN) && from != 0 {
            self.return_to(to);
        }
    }

    /// `longjmp` skips frames, and a return from a call that was not seen matches none.
    #[inline]
    fn return_to(&mut self, address: u64) {
        if let Some(depth) = self
            .open
            .iter()
            .rposition(|call| call.returns_to == address)
        {
            self.open.truncate(depth);
        }
    }

    fn callers(&self) -> impl Iterator<Item = u64> {
        self.open.iter().rev().map(|call| call.returns_to)
    }
}

/// A thread, and for the idle task, of which each CPU has its own, a CPU.
type Key = (u32, i32);

/// The histories of all threads.
pub(super) struct Calls {
    follows_calls: bool,
    chain_size: usize,
    branches_shown: usize,
    branches_kept: usize,
    /// The thread that was last asked about, which nearly every branch is about too.
    current: (Option<Key>, History),
    others: HashMap<Key, History>,
}

impl Calls {
    /// `None` if no option needs any of this.
    pub fn new(itrace: &Itrace) -> Option<Self> {
        let chain_size = itrace.callchain.max(itrace.add_callchain);
        let branches = itrace.last_branches.max(itrace.add_last_branches);
        let follows_calls = chain_size.is_some() || itrace.call_depth;
        let slack = itrace.add_last_branches.map_or(0, |_| SAMPLING_BRANCHES);
        (follows_calls || branches.is_some()).then(|| Self {
            follows_calls,
            chain_size: chain_size.unwrap_or(0).min(MAX_SHOWN),
            branches_shown: branches.unwrap_or(0).min(MAX_SHOWN),
            branches_kept: branches.unwrap_or(0).min(MAX_SHOWN) + slack,
            current: Default::default(),
            others: HashMap::default(),
        })
    }

    #[inline]
    fn of(&mut self, who: Who) -> &mut History {
        let key = (who.task, if who.tid == 0 { who.cpu } else { -1 });
        if self.current.0 != Some(key) {
            let wanted = (Some(key), self.others.remove(&key).unwrap_or_default());
            if let (Some(left), history) = std::mem::replace(&mut self.current, wanted) {
                self.others.insert(left, history);
            }
        }
        &mut self.current.1
    }

    /// Takes in a branch. `trace` changes at each gap in the trace.
    #[inline]
    pub fn branch(
        &mut self,
        who: Who,
        flags: TraceFlags,
        from: u64,
        to: u64,
        insn_len: u8,
        trace: u64,
    ) {
        let (kept, follows_calls) = (self.branches_kept, self.follows_calls);
        let history = self.of(who);
        history.continue_in(trace);
        if kept > 0 {
            let bit = |flag, bit| if flags.contains(flag) { bit } else { 0 };
            let bits = bit(TraceFlags::IN_TX, IN_TRANSACTION) | bit(TraceFlags::TX_ABORT, ABORT);
            history.latest.truncate(kept - 1);
            history
                .latest
                .push_front(Branch::new(from, to, BranchFlags(bits)));
        }
        if follows_calls {
            history.follow(flags, from, to, from.wrapping_add(insn_len.into()));
        }
    }

    /// How many calls are open.
    #[inline]
    pub fn depth(&mut self, who: Who) -> u32 {
        self.of(who).open.len() as u32
    }

    /// Replaces `out` with the call chain of a sample at `ip`.
    pub fn chain(&mut self, who: Who, ip: u64, out: &mut Vec<u64>) {
        let size = self.chain_size;
        write_chain(std::iter::once(ip).chain(self.of(who).callers()), size, out);
    }

    /// Replaces `out` with the latest branches, newest first.
    pub fn branches(&mut self, who: Who, out: &mut Vec<Branch>) {
        let shown = self.branches_shown;
        out.clear();
        out.extend(self.of(who).latest.iter().take(shown));
    }

    /// As [`chain`](Self::chain) for a recorded sample, whose interrupt is in the trace too.
    pub fn late_chain(&mut self, who: Who, ip: u64, out: &mut Vec<u64>) {
        let size = self.chain_size;
        let in_handler = |caller: &u64| is_kernel(*caller) && *caller != ip;
        write_chain(self.of(who).callers().skip_while(in_handler), size, out);
        if out.is_empty() {
            out.extend([marker(ip), ip]);
        }
    }

    /// As [`branches`](Self::branches) for a recorded sample, less those of its interrupt.
    pub fn late_branches(&mut self, who: Who, ip: u64, out: &mut Vec<Branch>) {
        let shown = self.branches_shown;
        let mut block_end = None;
        let in_handler = |branch: &&Branch| {
            let enters_user = branch.to != 0 && !is_kernel(branch.to);
            let end = block_end.replace(branch.from);
            let reaches_ip = end.is_some_and(|end| (branch.to..=end).contains(&ip));
            !(enters_user || is_kernel(ip) && (reaches_ip || !is_kernel(branch.from)))
        };
        out.clear();
        out.extend(
            self.of(who)
                .latest
                .iter()
                .skip_while(in_handler)
                .take(shown),
        );
    }
}

fn marker(address: u64) -> u64 {
    if is_kernel(address) {
        context::KERNEL
    } else {
        context::USER
    }
}

/// As in perf, every marker but the first takes the place of a frame.
fn write_chain(frames: impl Iterator<Item = u64>, size: usize, out: &mut Vec<u64>) {
    out.clear();
    let mut mode = None;
    for address in frames {
        let changes = mode.replace(marker(address)) != mode;
        if out.len() + usize::from(changes) > size {
            break;
        }
        out.extend(changes.then(|| marker(address)));
        out.push(address);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHO: Who = Who {
        task: 1,
        tid: 7,
        cpu: 0,
    };
    const KERNEL: u64 = 0xffff_ffff_8100_0000;

    fn calls() -> Calls {
        let (callchain, add_last_branches) = (Some(4), Some(2));
        Calls::new(&Itrace {
            callchain,
            add_last_branches,
            ..Itrace::default()
        })
        .unwrap()
    }

    fn chain(calls: &mut Calls, who: Who, ip: u64) -> Vec<u64> {
        let mut out = Vec::new();
        calls.chain(who, ip, &mut out);
        out
    }

    #[test]
    fn a_return_closes_every_call_above_its_own() {
        let mut calls = calls();
        for from in [0x100, 0x200, 0x300] {
            calls.branch(WHO, TraceFlags::CALL, from, from + 0x100, 5, 1);
        }
        calls.branch(WHO, TraceFlags::RETURN, 0x400, 0x999, 1, 1);
        assert_eq!(calls.depth(WHO), 3);
        calls.branch(WHO, TraceFlags::RETURN, 0x400, 0x205, 1, 1);
        assert_eq!(chain(&mut calls, WHO, 0x205), [context::USER, 0x205, 0x105]);
        assert_eq!(calls.depth(Who { task: 2, ..WHO }), 0);
        assert_eq!(calls.depth(Who { cpu: 3, ..WHO }), 1);
        calls.branch(WHO, TraceFlags::BRANCH, 0x210, 0x220, 2, 2);
        assert_eq!(calls.depth(WHO), 0);
    }

    #[test]
    fn a_recorded_sample_leaves_out_its_own_interrupt() {
        let (mut calls, mut late, mut branches) = (calls(), Vec::new(), Vec::new());
        calls.branch(WHO, TraceFlags::CALL, 0x100, 0x200, 5, 1);
        calls.branch(WHO, TraceFlags::CALL, 0x210, KERNEL, 0, 1);
        calls.branch(WHO, TraceFlags::CALL, KERNEL, KERNEL + 0x40, 5, 1);
        let whole = [
            context::KERNEL,
            KERNEL + 0x40,
            KERNEL + 5,
            context::USER,
            0x210,
        ];
        assert_eq!(chain(&mut calls, WHO, KERNEL + 0x40), whole);
        calls.late_chain(WHO, 0x210, &mut late);
        assert_eq!(late, [context::USER, 0x210, 0x105]);
        calls.late_branches(WHO, 0x210, &mut branches);
        assert_eq!(branches, [Branch::new(0x100, 0x200, BranchFlags(0))]);
    }

    #[test]
    fn calls_that_never_return_take_bounded_memory() {
        let mut calls = calls();
        (0..3 * MAX_DEPTH).for_each(|_| calls.branch(WHO, TraceFlags::CALL, 1, 1, 5, 1));
        assert!(calls.depth(WHO) as usize <= MAX_DEPTH);
    }
}
