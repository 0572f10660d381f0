//! Cutting a trace into pieces that decode apart, and joining snapshots that overlap.
//!
//! A PSB tells most of the state, and the packets after it soon tell the rest. So a piece starts
//! at a *seam*, [`WARM_UP`] bytes after a PSB, and is decoded from a guess: the state that
//! [`Decoder::guess`] gives for that seam. If the piece before ends in a state equal to the guess,
//! the seam fits and the path is the very one that decoding in order gives. If not, decode the
//! piece again from that state. The crate's example does this.

use crate::packet::{PSB, Packet, Packets, find_psb, rfind_psb};
use crate::{Chunk, Code, Decoder, State, Stop};

/// The distance from a PSB to its seam.
pub const WARM_UP: u64 = 2048;

/// Recorders pad a chunk to a multiple of eight bytes.
const MAX_PADDING: usize = 7;

/// The offsets of seams in `chunk`, each at least `spacing` bytes after the last.
pub fn seams(chunk: Chunk<'_>, spacing: usize) -> impl Iterator<Item = u64> {
    let mut psb = 0usize;
    std::iter::from_fn(move || {
        let from = psb.saturating_add(spacing.max(1));
        psb = from + find_psb(chunk.bytes.get(from..)?)?;
        let seam = psb as u64 + WARM_UP;
        (seam < chunk.bytes.len() as u64).then_some(chunk.offset + seam)
    })
}

impl Decoder {
    /// The likely state at a seam of `chunk`. The decoder's path so far is lost.
    pub fn guess(&mut self, chunk: Chunk<'_>, seam: u64, code: &mut dyn Code) -> State {
        let mut state = State::new(seam.saturating_sub(WARM_UP));
        while self.decode(&mut state, chunk, seam, code) == Stop::Full {
            self.discard_path();
        }
        self.discard_path();
        state
    }
}

/// How a snapshot of a ring buffer relates to the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlap {
    /// How many of its first bytes are repeated, or of no use.
    pub skip: usize,
    /// Whether the rest goes on from the end of the one before, with no gap.
    pub continues: bool,
}

/// Finds the part of `later` that `earlier` does not have.
pub fn overlap(earlier: &[u8], later: &[u8]) -> Overlap {
    let fresh = |skip| Overlap {
        skip,
        continues: false,
    };
    let Some(first) = find_psb(later) else {
        return fresh(later.len());
    };
    let zeros = earlier
        .iter()
        .rev()
        .take(MAX_PADDING)
        .take_while(|byte| **byte == 0);
    let unpadded = &earlier[..earlier.len() - zeros.count()];
    // Zeros that both have are no padding, and may end a packet.
    let joined = |end: usize| {
        let padding = earlier[unpadded.len()..].iter().zip(&later[end..]);
        Overlap {
            skip: end + padding.take_while(|(a, b)| a == b).count(),
            continues: true,
        }
    };
    let Some((last, time)) = last_timed_psb(unpadded) else {
        let shared = shared_length(unpadded, &later[first..]);
        return if shared >= PSB.len() {
            joined(first + shared)
        } else {
            fresh(first)
        };
    };
    for psb in memchr::memmem::find_iter(later, &PSB) {
        // The counter's 56 bits may have wrapped in between.
        match psb_time(&later[psb..]).map(|other| (other.wrapping_sub(time) << 8).cast_signed()) {
            Some(0) if later[psb..].starts_with(&unpadded[last..]) => {
                return joined(psb + unpadded.len() - last);
            }
            Some(1..) => return fresh(psb),
            _ => {}
        }
    }
    fresh(later.len())
}

/// The offset and time of the last PSB that has a time. The very last may be cut short.
fn last_timed_psb(bytes: &[u8]) -> Option<(usize, u64)> {
    let psbs = std::iter::successors(rfind_psb(bytes), |psb| rfind_psb(&bytes[..*psb]));
    psbs.take(2)
        .find_map(|psb| Some((psb, psb_time(&bytes[psb..])?)))
}

fn psb_time(bytes: &[u8]) -> Option<u64> {
    let packets = Packets::new(bytes).map_while(Result::ok).skip(1);
    let mut status = packets.take_while(|packet| !matches!(packet, Packet::PsbEnd | Packet::Psb));
    status.find_map(|packet| match packet {
        Packet::Tsc(time) => Some(time),
        _ => None,
    })
}

/// The length of the longest end of `earlier` that starts at a PSB and that `later` opens with.
fn shared_length(earlier: &[u8], later: &[u8]) -> usize {
    // A trace that repeats itself could make every comparison long.
    const MAX_TRIES: usize = 64;
    let earlier = &earlier[earlier.len().saturating_sub(later.len())..];
    let opening = &later[..later.len().min(WARM_UP as usize)];
    let ends = memchr::memmem::find_iter(earlier, &PSB).map(|psb| &earlier[psb..]);
    let likely = ends.filter(|end| end.starts_with(opening) || opening.starts_with(end));
    let mut shared = likely.take(MAX_TRIES).filter(|end| later.starts_with(end));
    shared.next().map_or(0, <[u8]>::len)
}
