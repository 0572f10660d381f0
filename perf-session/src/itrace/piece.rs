//! Cutting a buffer's trace into pieces, and decoding one.

use std::ops::Range;

use perf_intelpt::packet::find_psb;
use perf_intelpt::split::WARM_UP;
use perf_intelpt::{Chunk, Code, Decoder, LOOK_AHEAD, Path, State};

use super::buffers::Buffers;

/// The least size of a piece. Its path takes some 16 times as much, and should stay in a core's
/// own cache.
const SIZE: u64 = 48 << 10;
/// With more buffers than this, pieces are smaller: each buffer holds on to a path or two.
const FEW_BUFFERS: usize = 16;
/// How much is searched for a PSB at a time, and in all.
const SEARCH_STEP: u64 = 8 << 10;
const SEARCH_LIMIT: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub start: u64,
    pub stop: u64,
    /// Whether it starts where its state can be guessed, and whether the next one does.
    pub is_at_seam: bool,
    stops_at_seam: bool,
    pub follows_gap: bool,
    /// Where the next gap is.
    limit: u64,
    reference: u64,
}

#[allow(clippy::large_enum_variant, reason = "nearly every one is a path")]
pub(super) enum Decoded {
    /// The path from the offset `start` to the state `end`, which may be short of the stop.
    Path {
        guess: Option<State>,
        path: Path,
        start: u64,
        end: State,
    },
    /// No guess can be made until the code at this time is known.
    Unmapped(u64),
}

impl Piece {
    /// The piece after `last`, or the first.
    pub fn after(last: Option<&Self>, buffers: &Buffers, index: usize) -> Option<Self> {
        let (buffer, start) = (&buffers.list[index], last.map_or(0, |last| last.stop));
        if start >= buffer.size {
            return None;
        }
        let stretch = buffer.stretch_at(start);
        let size = if buffers.list.len() > FEW_BUFFERS {
            SIZE / 4
        } else {
            SIZE
        };
        let searched = start + size..(start + SEARCH_LIMIT).min(stretch.end);
        let seam = first_psb(buffers, index, searched.clone()).map(|psb| psb + WARM_UP);
        let seam = seam.filter(|seam| *seam < stretch.end);
        Some(Self {
            start,
            stop: seam.unwrap_or(searched.end),
            is_at_seam: last.is_some_and(|last| last.stops_at_seam),
            stops_at_seam: seam.is_some(),
            follows_gap: start > 0 && start == stretch.start,
            limit: stretch.end,
            reference: buffer.reference_at(start),
        })
    }

    /// The bytes that decoding it takes.
    pub fn window(&self) -> Range<u64> {
        let start = self.start - if self.is_at_seam { WARM_UP } else { 0 };
        start..(self.stop + LOOK_AHEAD as u64).min(self.limit)
    }

    /// Decodes from `state`, or else from a guess, for as long as the code is known.
    pub fn decode(
        &self,
        decoder: &mut Decoder,
        state: Option<State>,
        window: &[u8],
        code: &mut dyn Code,
        spare: Path,
    ) -> Decoded {
        let mut chunk = Chunk::new(window, self.window().start);
        chunk.reference = self.reference;
        let is_guessed = state.is_none();
        let mut state = state.unwrap_or_else(|| decoder.guess(chunk, self.start, code));
        let start = state.offset();
        if start < self.start {
            return Decoded::Unmapped(state.time());
        }
        let guess = is_guessed.then(|| state.clone());
        // Whatever stops it short, the pool sees that by the offset, and goes on from there.
        let _ = decoder.decode(&mut state, chunk, self.stop, code);
        Decoded::Path {
            guess,
            path: decoder.take_path(spare),
            start,
            end: state,
        }
    }
}

/// Bytes that cannot be read have none. Decoding them will say why.
fn first_psb(buffers: &Buffers, index: usize, range: Range<u64>) -> Option<u64> {
    let mut bytes = Vec::new();
    range
        .clone()
        .step_by(SEARCH_STEP as usize)
        .find_map(|start| {
            let end = (start + SEARCH_STEP + perf_intelpt::packet::MAX_SIZE as u64).min(range.end);
            buffers.read(index, start..end, &mut bytes).ok()?;
            Some(start + find_psb(&bytes)? as u64)
        })
}
