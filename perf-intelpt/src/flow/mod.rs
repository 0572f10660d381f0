//! From packets and code to a path.
//!
//! The decoder takes one packet at a time, and can stop after any of them. Most are outcomes and
//! targets in code that it has seen before, and those are done by `sprint`.

mod bound;
mod packets;
mod report;
mod sprint;
mod state;
mod sync;
mod timing;
mod walk;

use std::fmt;

pub use state::State;

use self::state::Phase;
use crate::cache::{Cache, UNKNOWN};
use crate::packet::{self, Packet};
use crate::path::{Change, Mode};
use crate::{Code, Config, Depth, Path};

/// How far past a packet the decoder may read to make sense of it.
pub const LOOK_AHEAD: usize = 32 << 10;

/// A path is full at 8 MiB of either.
const MAX_HOPS: usize = 1 << 20;
const MAX_MARKS: usize = 1 << 17;

/// Outcomes are kept at the top of a word, oldest first, with a set bit after them.
const NO_OUTCOMES: u64 = 1 << 63;

/// Bytes of a trace without a gap. A packet that their end cuts short is a bad one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Chunk<'a> {
    /// All the bytes, or those up to [`LOOK_AHEAD`] past where decoding is to stop.
    pub bytes: &'a [u8],
    /// The offset in the trace of the first.
    pub offset: u64,
    /// The time stamp counter soon after they were written, or 0. Packets lack its top byte.
    pub reference: u64,
}

impl<'a> Chunk<'a> {
    /// The `bytes` at `offset`, with no reference.
    pub fn new(bytes: &'a [u8], offset: u64) -> Self {
        Self {
            bytes,
            offset,
            reference: 0,
        }
    }
}

/// Why the decoder stopped. It can always go on from the state that it left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "the decoder may not have come to the end"]
#[non_exhaustive]
pub enum Stop {
    /// It came to where it was to stop, or to the end of the chunk.
    Done,
    /// The path has to be taken first.
    Full,
    /// The address space at the state's [`time`](State::time) is not known yet.
    Waiting,
}

/// Follows traces through their code. Keep one for each thread: it remembers the code.
pub struct Decoder {
    config: Config,
    cache: Cache,
    path: Path,
}

impl Decoder {
    /// A decoder for traces that were made this way.
    pub fn new(config: Config) -> Self {
        let (cache, mut path) = (Cache::new(), Path::default());
        path.clear(&cache.blocks);
        Self {
            config,
            cache,
            path,
        }
    }

    /// Adds to the decoder's path the packets of `chunk` from the state's offset up to `stop`.
    ///
    /// An offset that is outside the chunk leaves nothing to do.
    pub fn decode(
        &mut self,
        state: &mut State,
        chunk: Chunk<'_>,
        stop: u64,
        code: &mut dyn Code,
    ) -> Stop {
        let size = chunk.bytes.len() as u64;
        let within = state.offset.checked_sub(chunk.offset);
        let Some(position) = within.filter(|position| *position < size) else {
            return Stop::Done;
        };
        let (used, start) = (self.path.used, self.path.instructions());
        let mut run = Run {
            config: &self.config,
            cache: &mut self.cache,
            path: &mut self.path,
            code,
            chunk,
            position: position as usize,
            stop: stop.saturating_sub(chunk.offset).min(size) as usize,
            outcomes: NO_OUTCOMES,
            block: UNKNOWN,
            space_id: 0,
            space: 0,
            until: 0,
            mode: None,
            timed_at: start.wrapping_sub(state.untimed),
            noted: used,
            landed: used,
            state,
        };
        let stopped = run.run();
        run.finish();
        stopped
    }

    /// Swaps the path so far for `spare`, whose memory is used for the next.
    pub fn take_path(&mut self, spare: Path) -> Path {
        let path = std::mem::replace(&mut self.path, spare);
        self.discard_path();
        path
    }

    /// Forgets the path so far.
    pub(crate) fn discard_path(&mut self) {
        if self.cache.is_overgrown() {
            self.cache = Cache::new();
        }
        self.path.clear(&self.cache.blocks);
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder")
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}

/// One call of [`Decoder::decode`].
struct Run<'a> {
    config: &'a Config,
    cache: &'a mut Cache,
    path: &'a mut Path,
    code: &'a mut dyn Code,
    state: &'a mut State,
    chunk: Chunk<'a>,
    /// Where in the chunk the next packet is, and where to stop.
    position: usize,
    stop: usize,
    /// What is left of the last TNT.
    outcomes: u64,
    /// The block at the state's address, if that is known.
    block: u32,
    /// The selected space, by its own id and by the cache's number, and when it ends.
    space_id: u64,
    space: u32,
    until: u64,
    /// What the path last said of it.
    mode: Option<Mode>,
    /// How many instructions the path had when a packet last told the time.
    timed_at: u64,
    /// How many hops the path had when the last instruction, and the last target, were noted.
    noted: usize,
    landed: usize,
}

impl<'a> Run<'a> {
    fn run(&mut self) -> Stop {
        if std::mem::take(&mut self.state.after_gap) {
            self.path.mark(Change::Gap);
        }
        self.mark_mode();
        loop {
            if self.can_sprint() {
                self.sprint();
            }
            if self.outcomes != NO_OUTCOMES {
                self.follow_outcome();
            } else if self.position >= self.stop {
                return Stop::Done;
            } else if self.path.used >= MAX_HOPS || self.path.marks.len() >= MAX_MARKS {
                return Stop::Full;
            } else if self.needs_space() && !self.select_space() {
                return Stop::Waiting;
            } else {
                self.read_packet();
            }
        }
    }

    fn finish(&mut self) {
        self.land();
        self.note_last();
        self.state.offset = self.chunk.offset + self.position as u64;
        // With no time to add them to, these would only keep states from becoming equal.
        let is_timed = self.state.clock.now != 0;
        self.state.untimed = if is_timed { self.untimed() } else { 0 };
    }

    #[inline]
    fn needs_space(&self) -> bool {
        self.state.reached >= self.until
    }

    fn select_space(&mut self) -> bool {
        let Some(space) = self.code.select(self.state.reached) else {
            return false;
        };
        (self.space_id, self.until) = (space.id, space.until);
        self.enter_space();
        true
    }

    fn enter_space(&mut self) {
        self.space = self.cache.space(self.space_id, self.state.cpu.bitness);
        self.block = UNKNOWN;
    }

    fn read_packet(&mut self) {
        let skips = match self.state.phase {
            Phase::Unsynced => true,
            Phase::Following => self.config.depth == Depth::Psbs,
            _ => false,
        };
        if skips && !self.skip_to_psb() {
            return;
        }
        match packet::decode(&self.chunk.bytes[self.position..], self.state.block) {
            Ok((Packet::Pad, size)) => self.position += size,
            Ok((packet, size)) => {
                self.position += size;
                self.state.block = packet.block_after(self.state.block);
                self.take(packet);
            }
            Err(_) => {
                self.position += 1;
                self.bad_packet();
            }
        }
    }

    /// Goes to the next PSB, or to the stop if that comes first.
    fn skip_to_psb(&mut self) -> bool {
        let end = (self.stop + packet::PSB.len() - 1).min(self.chunk.bytes.len());
        let distance = packet::find_psb(&self.chunk.bytes[self.position..end]);
        self.position = distance.map_or(self.stop, |distance| self.position + distance);
        distance.is_some()
    }

    /// The packets after the last one that was read, without padding, up to any that is bad.
    fn ahead(&self) -> impl Iterator<Item = Packet> + use<'a> {
        let rest = &self.chunk.bytes[self.position..];
        let mut rest = &rest[..rest.len().min(LOOK_AHEAD - packet::MAX_SIZE)];
        let mut block = self.state.block;
        let packets = std::iter::from_fn(move || {
            let (packet, size) = packet::decode(rest, block).ok()?;
            (rest, block) = (&rest[size..], packet.block_after(block));
            Some(packet)
        });
        packets.filter(|packet| !matches!(packet, Packet::Pad))
    }
}
