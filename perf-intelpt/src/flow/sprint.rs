//! The inner loop: short TNTs and TIPs, in blocks that are linked already.
//!
//! It does nothing that `walk` would not do. Whatever is unusual, it leaves untouched for that.

use super::state::Phase;
use super::walk::{MAX_CALLS, is_kernel};
use super::{NO_OUTCOMES, Run};
use crate::Depth;
use crate::block::Exit;
use crate::cache::{Link, Recents};
use crate::packet::code::{ESCAPE, PAD, TIP};
use crate::packet::{self, Packet};
use crate::path::Hop;

const NESTING: u32 = Hop::TAKEN | Hop::NESTS;

/// What the loop needs, apart from all else so that it can stay in registers.
struct Sprinter<'a> {
    links: &'a [Link],
    recents: &'a Recents,
    space: u32,
    compresses_returns: bool,
    calls: &'a mut Vec<u64>,
    hops: &'a mut [Hop],
    used: usize,
    count: u32,
    ip: u64,
    block: u32,
}

impl<'a> Sprinter<'a> {
    /// The next block, if it is known and there is room for its hop.
    #[inline(always)]
    fn link(&self) -> Option<&'a Link> {
        (self.links.get(self.block as usize)).filter(|_| self.used < self.hops.len())
    }

    #[inline(always)]
    fn hop(&mut self, link: &Link, bits: u32) {
        self.count += u32::from(link.count);
        self.hops[self.used] = Hop::new(self.block, bits, self.count);
        self.used += 1;
    }

    #[inline(always)]
    fn follow(&mut self, link: &Link, bits: u32) {
        self.hop(link, bits);
        let side = (bits & Hop::TAKEN) as usize;
        (self.ip, self.block) = (link.to[side], link.next[side]);
    }

    #[inline(always)]
    fn go(&mut self, link: &Link, target: u64) {
        self.hop(link, NESTING);
        (self.ip, self.block) = (target, self.recents.get(self.space, target));
    }

    #[inline(always)]
    fn call(&mut self, link: &Link) -> Option<()> {
        (self.calls.len() < MAX_CALLS).then(|| self.calls.push(link.to[0]))
    }

    /// Passes a block that needs no packet.
    #[inline(always)]
    fn pass(&mut self, link: &Link) -> Option<()> {
        let bits = match link.exit {
            Exit::Call => self.call(link).map(|()| NESTING)?,
            Exit::CallNext => NESTING,
            Exit::Jump => Hop::TAKEN,
            Exit::Onward => 0,
            _ => return None,
        };
        self.follow(link, bits);
        Some(())
    }

    #[inline(always)]
    fn outcomes(&mut self, outcomes: &mut u64) -> Option<()> {
        while *outcomes != NO_OUTCOMES {
            let (link, taken) = (self.link()?, (*outcomes >> 63) as u32);
            if link.is_local {
                // One path for jumps of both kinds spares a branch that is hard to predict.
                let uses = u32::from(link.exit == Exit::Conditional);
                self.follow(link, taken | (uses ^ 1));
                *outcomes <<= uses;
                continue;
            } else if link.exit == Exit::Return && taken != 0 && self.compresses_returns {
                let is_plain = |to: &&u64| is_kernel(**to) == is_kernel(link.to[0]);
                let &target = self.calls.last().filter(is_plain)?;
                self.calls.pop();
                self.go(link, target);
            } else {
                self.pass(link)?;
                continue;
            }
            *outcomes <<= 1;
        }
        Some(())
    }

    #[inline(always)]
    fn target(&mut self, target: u64) -> Option<()> {
        let mut link = self.link()?;
        while link.exit <= Exit::Conditional {
            self.pass(link)?;
            link = self.link()?;
        }
        if is_kernel(target) != is_kernel(link.to[0]) {
            return None;
        }
        if link.exit == Exit::Return {
            self.calls.pop();
        } else if link.exit == Exit::IndirectCall {
            self.call(link)?;
        }
        self.go(link, target);
        Some(())
    }

    /// Takes back the hops since the last that used a packet, for `walk` to see any loop whole.
    #[inline(always)]
    fn back_off(&mut self, first: usize) -> bool {
        let used = self.used;
        while self.used > first {
            let block = self.hops[self.used - 1].block();
            match self.links[block as usize].exit {
                Exit::Conditional | Exit::Return | Exit::IndirectCall | Exit::Indirect => break,
                Exit::Call => drop(self.calls.pop()),
                _ => {}
            }
            (self.used, self.block) = (self.used - 1, block);
        }
        self.used != used
    }
}

impl Run<'_> {
    #[inline]
    pub(super) fn can_sprint(&self) -> bool {
        let state = &*self.state;
        matches!(state.phase, Phase::Following)
            && !state.is_behind
            && state.block.is_none()
            && state.cpu == state.next_cpu
            && self.config.depth == Depth::Instructions
    }

    #[inline(never)]
    pub(super) fn sprint(&mut self) {
        self.path.reserve();
        let (bytes, first) = (self.chunk.bytes, self.path.used);
        // Outcomes that are read must be followed, however full the path is.
        let may_read = !self.needs_space() && first < super::MAX_HOPS;
        let stop = if may_read { self.stop } else { 0 };
        let room = self.path.hops.len().min(super::MAX_HOPS);
        let (mut position, mut outcomes) = (self.position, self.outcomes);
        let mut last_ip = self.state.last_ip;
        let mut sprinter = Sprinter {
            links: &self.cache.links,
            recents: &self.cache.recents,
            space: self.space,
            compresses_returns: self.config.return_compression,
            calls: &mut self.state.calls,
            count: self.path.end(),
            hops: &mut self.path.hops[..room],
            used: first,
            ip: self.state.ip,
            block: self.block,
        };
        while sprinter.outcomes(&mut outcomes).is_some() && position < stop {
            let header = bytes[position];
            if header & 1 == 0 && header > ESCAPE {
                let marked = u64::from(header | 1);
                outcomes = marked << marked.leading_zeros() << 1;
                position += 1;
            } else if header & 0x1f == TIP
                && let Ok((Packet::Tip(ip), size)) = packet::decode(&bytes[position..], None)
                && let Some(target) = ip.expand(last_ip)
                && sprinter.target(target).is_some()
            {
                (last_ip, position) = (target, position + size);
            } else if header == PAD {
                position += 1;
            } else {
                break;
            }
        }
        if sprinter.back_off(first) {
            sprinter.ip = self.cache.blocks[sprinter.block as usize].start;
        }
        (self.state.ip, self.block, self.path.used) = (sprinter.ip, sprinter.block, sprinter.used);
        (self.position, self.outcomes, self.state.last_ip) = (position, outcomes, last_ip);
    }
}
