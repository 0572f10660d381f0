//! Going through code, up to the spot that a packet is about.

use super::report::Draft;
use super::state::{Last, Phase};
use super::{NO_OUTCOMES, Run};
use crate::block::{Block, Exit};
use crate::cache::UNKNOWN;
use crate::packet::{Ip, Packet, Tnt};
use crate::path::Hop;
use crate::synth::Synth;
use crate::{Detail, Error, Flags, Kinds};

/// The CPU remembers 64 calls, so forgetting the oldest of this many loses nothing.
pub(super) const MAX_CALLS: usize = 1024;
/// The most blocks in a row that need no packet.
const MAX_DIRECT: u32 = 100_000;

#[inline(always)]
pub(super) fn is_kernel(address: u64) -> bool {
    address >> 63 != 0
}

pub(super) fn outcomes_of(tnt: Tnt) -> u64 {
    (tnt.bits() << 1 | 1) << (63 - tnt.len())
}

/// Finds a loop among direct branches, by comparing each target with one from ever longer ago.
#[derive(Default)]
struct Circuit {
    blocks: u32,
    branches: u32,
    anchor: u64,
    lap: u32,
    next_anchor: u32,
}

impl Circuit {
    fn closes(&mut self, block: &Block) -> bool {
        self.blocks += 1;
        if block.exit != Exit::Onward {
            if self.branches > 1 && block.target == self.anchor {
                return true;
            }
            if self.branches > self.next_anchor {
                (self.anchor, self.next_anchor) = (block.target, self.branches + self.lap);
                self.lap += 1;
            }
            self.branches += 1;
        }
        self.blocks > MAX_DIRECT
    }
}

impl Run<'_> {
    /// The block at the state's address. If there is none, that is reported.
    #[inline]
    fn current(&mut self) -> Option<Block> {
        if let Err(error) = self.find_block() {
            self.lose_way(error, false);
            return None;
        }
        Some(self.cache.blocks[self.block as usize])
    }

    #[inline]
    fn find_block(&mut self) -> Result<(), Error> {
        if self.block != UNKNOWN {
            return Ok(());
        }
        if self.state.cpu.in_guest {
            return Err(Error::NoInstruction);
        }
        let (ip, space) = (self.state.ip, (self.space, self.state.cpu.bitness));
        self.block = self.cache.find(self.code, space, ip)?;
        if let Some(hop) = self.path.hops().last() {
            let leads_to_watched = hop.is_taken() && self.config.watched.contains(&ip);
            if !leads_to_watched {
                self.cache.link(hop.block(), hop.is_taken(), ip, self.block);
            }
        }
        Ok(())
    }

    /// Adds a whole block to the path, and stands at its last instruction.
    #[inline]
    fn run_through(&mut self, block: &Block, taken: bool) {
        let nests = !matches!(block.exit, Exit::Jump | Exit::Ptwrite | Exit::Conditional);
        let bits = if nests {
            Hop::TAKEN | Hop::NESTS
        } else {
            Hop::TAKEN
        };
        self.path
            .push(self.block, if taken { bits } else { 0 }, block.count.into());
        self.state.ip = block.last().0;
        let calls = &mut self.state.calls;
        if matches!(block.exit, Exit::Call | Exit::IndirectCall) {
            if calls.len() >= MAX_CALLS {
                calls.drain(..MAX_CALLS / 2);
            }
            calls.push(block.end());
        } else if block.exit == Exit::Return {
            calls.pop();
        }
    }

    /// Runs through a block, and on to where its code says.
    #[inline]
    fn follow(&mut self, block: &Block, taken: bool) {
        self.run_through(block, taken);
        let (link, side) = (&self.cache.links[self.block as usize], usize::from(taken));
        (self.state.ip, self.block) = (link.to[side], link.next[side]);
    }

    fn mismatch(&mut self, block: &Block) {
        self.run_through(block, false);
        self.lose_way(Error::Mismatch, true);
    }

    /// Passes the blocks that need no packet, up to one that does or that `is_goal` picks.
    #[inline]
    fn approach(&mut self, is_goal: impl Fn(&Block) -> bool) -> Option<Block> {
        self.approach_unless_at(None, is_goal).flatten()
    }

    /// As `approach`, but gives no block on coming to `address`, where there may be no code.
    #[inline]
    fn approach_unless_at(
        &mut self,
        address: Option<u64>,
        is_goal: impl Fn(&Block) -> bool,
    ) -> Option<Option<Block>> {
        let mut circuit = Circuit::default();
        while address != Some(self.state.ip) {
            let block = self.current()?;
            if block.exit >= Exit::Conditional || is_goal(&block) {
                return Some(Some(block));
            }
            self.follow(&block, block.exit != Exit::Onward);
            if circuit.closes(&block) {
                self.lose_way(Error::EndlessLoop, true);
                return None;
            }
            if block.exit != Exit::Onward && self.config.watched.contains(&block.target) {
                let draft = Draft::branch(block.last().0, block.target).covering();
                self.report(Draft {
                    catches_up: false,
                    ..draft
                });
            }
            if block.exit == Exit::Ptwrite && self.outcomes != NO_OUTCOMES {
                self.software_ptwrite();
            }
        }
        Some(None)
    }

    /// Uses the oldest of the outcomes.
    pub(super) fn follow_outcome(&mut self) {
        let Some(block) = self.approach(|_| false) else {
            return;
        };
        let taken = self.outcomes >> 63 != 0;
        match (block.exit, self.state.calls.last().copied()) {
            (Exit::Conditional, _) => self.follow(&block, taken),
            (Exit::Return, Some(target)) if taken && self.config.return_compression => {
                self.transfer(&block, Some(target), true);
            }
            (Exit::Return, _) => return self.mismatch(&block),
            _ => {
                let outcomes = std::mem::replace(&mut self.outcomes, NO_OUTCOMES);
                self.state.phase = Phase::Deferred(outcomes);
                return;
            }
        }
        self.outcomes <<= 1;
        self.catch_up(true);
    }

    /// Takes the packet that should be the TIP of a branch which came before `outcomes`.
    pub(super) fn follow_deferred(&mut self, packet: Packet, outcomes: u64) {
        self.state.phase = Phase::Following;
        let Some(block) = self.approach(|_| false) else {
            return self.take(packet);
        };
        if let Packet::Tip(ip) = packet
            && let Some(target) = self.address(ip)
            && block.exit != Exit::Conditional
        {
            self.transfer(&block, Some(target), false);
            self.outcomes = outcomes;
        } else {
            self.mismatch(&block);
            self.take(packet);
        }
    }

    /// Follows a TIP.
    pub(super) fn follow_target(&mut self, ip: Ip) {
        let target = self.address(ip);
        match self.approach(|_| false) {
            Some(block) if block.exit == Exit::Conditional => self.mismatch(&block),
            Some(block) => self.transfer(&block, target, true),
            None => {}
        }
    }

    /// Runs through a block whose branch goes where the trace says.
    fn transfer(&mut self, block: &Block, target: Option<u64>, catches_up: bool) {
        self.run_through(block, true);
        let (from, to) = (self.state.ip, target.unwrap_or(0));
        let is_plain = target.is_some()
            && is_kernel(from) == is_kernel(to)
            && self.state.cpu == self.state.next_cpu;
        self.state.ip = target.unwrap_or(from);
        if is_plain {
            self.block = self.cache.recents.get(self.space, to);
            if catches_up {
                self.catch_up(true);
            }
        } else {
            self.block = UNKNOWN;
            let draft = Draft::branch(from, to).covering().far();
            self.report(Draft {
                catches_up,
                ..draft
            });
        }
    }

    /// Follows a TIP.PGD. Only one that leaves an address filter can be for a direct branch.
    pub(super) fn follow_to_end(&mut self, ip: Ip) {
        let target = self.address(ip);
        let leaves = |block: &Block| block.exit != Exit::Onward && Some(block.target) == target;
        let Some(block) = self.approach(leaves) else {
            return;
        };
        if block.exit == Exit::Conditional && !leaves(&block) && Some(block.end()) != target {
            return self.mismatch(&block);
        }
        self.run_through(&block, true);
        let from = self.state.ip;
        (self.state.ip, self.block) = (target.unwrap_or(from), UNKNOWN);
        let draft = Draft::branch(from, target.unwrap_or(0)).covering().far();
        self.report(draft.with(Flags::TRACE_END));
        self.disable();
    }

    /// Goes up to the instruction at `address`, and tells whether the code leads there.
    pub(super) fn walk_to(&mut self, address: u64) -> bool {
        let holds = |block: &Block| block.before(address).is_some();
        let Some(goal) = self.approach_unless_at(Some(address), holds) else {
            return false;
        };
        if let Some(block) = goal {
            let is_late = self.config.late_fups && block.exit > Exit::Conditional;
            match block.before(address) {
                Some(count) => self.run_into(&block, count),
                None if is_late && block.end() == address => {
                    self.run_into(&block, u32::from(block.count) - 1);
                }
                None => {
                    self.mismatch(&block);
                    return false;
                }
            }
        }
        self.set_last(Last::default());
        true
    }

    /// Adds the first `count` instructions of a block to the path.
    fn run_into(&mut self, block: &Block, count: u32) {
        if count > 0 {
            self.path.push(self.block, 0, count);
            (self.state.ip, self.block) = (block.instruction(count as usize).0, UNKNOWN);
        }
    }

    /// Runs the next instruction unless it is a branch, and tells whether it did.
    pub(super) fn run_one(&mut self) -> bool {
        if self.find_block().is_err() {
            return false;
        }
        let block = self.cache.blocks[self.block as usize];
        match (block.count, block.exit) {
            (1, Exit::Onward) => self.follow(&block, false),
            (1, _) => return false,
            _ => self.run_into(&block, 1),
        }
        let instruction = block.instruction(0);
        self.set_last(Last {
            instruction,
            flags: Flags::empty(),
        });
        true
    }

    /// Reports the value that the next 64 outcomes spell.
    fn software_ptwrite(&mut self) {
        let mut count = 63 - self.outcomes.trailing_zeros();
        let mut value = self.outcomes >> (64 - count);
        for packet in self.ahead() {
            match packet {
                Packet::Tnt(tnt) => {
                    let wanted = tnt.len().min(64 - count);
                    value = value << wanted | tnt.bits() >> (tnt.len() - wanted);
                    count += wanted;
                }
                Packet::Tip(_)
                | Packet::TipEnable(_)
                | Packet::TipDisable(_)
                | Packet::Overflow
                | Packet::TraceStop => break,
                _ => {}
            }
            if count == 64 {
                let draft = Draft::at(self.state.ip, Kinds::empty());
                self.add(Detail::Synth(Synth::Ptwrite {
                    value,
                    exact: false,
                }));
                return self.report(Draft {
                    catches_up: false,
                    ..draft
                });
            }
        }
        self.report_error(Error::BrokenPtwrite, false);
    }
}
