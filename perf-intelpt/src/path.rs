//! What the decoder found in a piece of trace, before any sampling.
//!
//! Which instructions are sampled depends on all that came before. A path does not, so pieces
//! can be decoded in any order, and the [`Sampler`](crate::Sampler) then skips through them.

use std::fmt;
use std::ops::Range;

use crate::block::Block;
use crate::cache::Blocks;
use crate::{Detail, Flags, Kinds};

/// One pass through a block, or through its start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hop {
    /// The index of the block, above the bits below.
    pub word: u32,
    /// How many instructions the path has up to here.
    pub end: u32,
}

impl Hop {
    pub const TAKEN: u32 = 1;
    /// With `TAKEN`: a branch that may be a call or a return.
    pub const NESTS: u32 = 2;

    #[inline(always)]
    pub fn new(block: u32, bits: u32, end: u32) -> Self {
        Self {
            word: block << 2 | bits,
            end,
        }
    }

    #[inline(always)]
    pub fn block(self) -> u32 {
        self.word >> 2
    }

    #[inline(always)]
    pub fn is_taken(self) -> bool {
        self.word & Self::TAKEN != 0
    }
}

/// Something that takes effect between two instructions.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    /// How many instructions come before it, and the index of the hop that has the next.
    pub at: u32,
    pub hop: u32,
    pub change: Change,
}

#[derive(Clone, Copy)]
pub(crate) enum Change {
    /// A packet told the time.
    Time {
        now: u64,
        tally: Tally,
    },
    /// The count of cycles changes, and the time does not.
    Cycles(Tally),
    /// The flow has caught up with the packets that told the time. `exact` says that the count
    /// of cycles is that of this very spot.
    CatchUp {
        exact: bool,
    },
    Ratio(u8),
    Mode(Mode),
    /// The last branch went here, and the next hop may not.
    Landed(u64),
    /// Tracing stopped.
    Pause,
    Gap,
    /// The next of the path's incidents.
    Incident,
}

/// What happens to the count of cycles.
#[derive(Clone, Copy)]
pub(crate) enum Tally {
    Nothing,
    /// A CYC counted these.
    Add(u64),
    /// For want of CYC packets, it is worked out from the time since the last `Restart`.
    Derive,
    Restart,
}

/// What holds for every instruction until it changes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Mode {
    pub flags: Flags,
    pub is_64_bit: bool,
}

/// An event that hops alone do not imply.
#[derive(Clone)]
pub(crate) struct Incident {
    pub kinds: Kinds,
    pub from: u64,
    pub to: u64,
    pub flags: Flags,
    pub instruction: (u64, u8),
    pub in_guest: [bool; 2],
    /// Whether it is about the next instruction, and so takes the place of its event.
    pub covers: bool,
    pub time: Timing,
    pub details: Range<u32>,
}

#[derive(Clone, Copy)]
pub(crate) enum Timing {
    /// That of the last `CatchUp`.
    Usual,
    /// That of a PSB's own TSC.
    Stated(u64),
    /// A guess, which may put the time back.
    Estimated(u64),
}

/// The instructions and events of a piece of trace. A [`Sampler`](crate::Sampler) reads it.
#[derive(Default)]
pub struct Path {
    pub(crate) blocks: Blocks,
    /// Only the first `used` count. The rest is room that need not be cleared again.
    pub(crate) hops: Vec<Hop>,
    pub(crate) used: usize,
    pub(crate) marks: Vec<Mark>,
    pub(crate) incidents: Vec<Incident>,
    pub(crate) details: Vec<Detail>,
}

impl Path {
    /// How many instructions ran.
    #[inline]
    pub fn instructions(&self) -> u64 {
        self.end().into()
    }

    /// The address and number of instructions of each run without a branch inside, in order.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = (u64, u32)> {
        let mut before = 0;
        self.hops().iter().map(move |hop| {
            let count = hop.end - std::mem::replace(&mut before, hop.end);
            (self.block(*hop).start, count)
        })
    }

    #[inline]
    pub(crate) fn hops(&self) -> &[Hop] {
        &self.hops[..self.used]
    }

    #[inline]
    pub(crate) fn block(&self, hop: Hop) -> &Block {
        &self.blocks[hop.block() as usize]
    }

    #[inline]
    pub(crate) fn end(&self) -> u32 {
        self.start_of(self.used)
    }

    /// How many instructions come before a hop.
    #[inline]
    pub(crate) fn start_of(&self, hop: usize) -> u32 {
        hop.checked_sub(1).map_or(0, |last| self.hops[last].end)
    }

    /// Makes room for some more hops.
    #[inline]
    pub(crate) fn reserve(&mut self) {
        const ROOM: usize = 1024;
        if self.hops.len() < self.used + ROOM {
            self.hops.resize(self.used + 4 * ROOM, Hop::default());
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, block: u32, bits: u32, instructions: u32) {
        self.reserve();
        self.hops[self.used] = Hop::new(block, bits, self.end() + instructions);
        self.used += 1;
    }

    /// Adds a mark after the last instruction.
    #[inline]
    pub(crate) fn mark(&mut self, change: Change) {
        let (at, hop) = (self.end(), self.used as u32);
        self.marks.push(Mark { at, hop, change });
    }

    /// Adds a mark before the last instruction.
    #[inline]
    pub(crate) fn mark_last(&mut self, change: Change) {
        let (at, hop) = (self.end() - 1, self.used as u32 - 1);
        self.marks.push(Mark { at, hop, change });
    }

    /// Adds a time, in place of the one before if nothing came between.
    #[inline]
    pub(crate) fn mark_time(&mut self, now: u64, tally: Tally) {
        let used = self.used as u32;
        if let Some(last) = self.marks.last_mut().filter(|last| last.hop == used)
            && let Change::Time { tally: earlier, .. } = last.change
            && let Some(tally) = earlier.then(tally)
        {
            last.change = Change::Time { now, tally };
        } else {
            self.mark(Change::Time { now, tally });
        }
    }

    pub(crate) fn clear(&mut self, blocks: &Blocks) {
        self.blocks.clone_from(blocks);
        self.used = 0;
        self.marks.clear();
        self.incidents.clear();
        self.details.clear();
    }
}

impl Tally {
    /// The one that does the work of both, if there is one.
    fn then(self, next: Self) -> Option<Self> {
        match (self, next) {
            (Self::Nothing, _) | (Self::Derive, Self::Derive) => Some(next),
            (Self::Add(_), Self::Nothing) => Some(self),
            (Self::Add(first), Self::Add(second)) => Some(Self::Add(first.wrapping_add(second))),
            _ => None,
        }
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Path")
            .field("instructions", &self.instructions())
            .finish_non_exhaustive()
    }
}
