//! The finished text of recent callers and of the last call chain, so that most frames cost one
//! comparison, and most of the others a look-up and a copy.
//!
//! Innermost frames are not kept: they can be anywhere in a function, so there are too many.

use perf_format::CpuMode;
use perf_session::{Frame, Location, Task};

use super::fields::{Fields, set};
use super::places::Places;

/// The fields that the text of a frame depends on.
pub const STYLE: Fields = set![SYM SYMOFF DSO DSOFF SRCLINE];

#[derive(Clone, Copy)]
struct Slot {
    ip: u64,
    stamp: u64,
    start: u32,
    end: u32,
}

/// No address space has this stamp.
const EMPTY: Slot = Slot {
    ip: 0,
    stamp: u64::MAX,
    start: 0,
    end: 0,
};
const SET_BITS: u32 = 12;
/// The cache starts over when it holds this much text.
const MAX_TEXT: usize = 2 << 20;

/// The lines of frames in one style.
pub struct Lines {
    pub style: Fields,
    /// Two slots for each hash, the newer in front.
    sets: Box<[[Slot; 2]]>,
    text: Vec<u8>,
    /// The line of the last frame that was not kept.
    passing: Vec<u8>,
}

impl Lines {
    pub fn new(style: Fields) -> Self {
        Self {
            style,
            sets: vec![[EMPTY; 2]; 1 << SET_BITS].into(),
            text: Vec::new(),
            passing: Vec::new(),
        }
    }

    #[inline]
    pub fn get(&mut self, places: &mut Places<'_>, task: &Task, mode: CpuMode, ip: u64) -> &[u8] {
        let stamp = task.stamp(mode);
        let hash = (ip ^ stamp << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let index = (hash >> (u64::BITS - SET_BITS)) as usize;
        let mut slots = self.sets[index].iter();
        match slots.find(|slot| slot.ip == ip && slot.stamp == stamp) {
            Some(slot) => &self.text[slot.start as usize..slot.end as usize],
            None => self.compose(index, stamp, places.resolver.place(task, mode, ip), places),
        }
    }

    #[inline(never)]
    fn compose(
        &mut self,
        index: usize,
        stamp: u64,
        place: Location,
        places: &mut Places<'_>,
    ) -> &[u8] {
        // Code without frame pointers fills its chains with data, which would push the rest out.
        if place.image.is_none() {
            self.passing.clear();
            places.put_frame(place, self.style, &mut self.passing);
            return &self.passing;
        }
        if self.text.len() > MAX_TEXT {
            self.text.clear();
            self.sets.fill([EMPTY; 2]);
        }
        let start = self.text.len();
        places.put_frame(place, self.style, &mut self.text);
        let slot = Slot {
            ip: place.ip,
            stamp,
            start: start as u32,
            end: self.text.len() as u32,
        };
        self.sets[index] = [slot, self.sets[index][0]];
        &self.text[start..]
    }
}

/// The text of a call chain. It is built from the outermost frame towards the front of a
/// buffer, so that the callers which one sample shares with the next stay where they are.
#[derive(Default)]
pub struct Chain {
    /// The style and the stamps of the two address spaces that the text is for.
    context: Option<(Fields, u64, u64)>,
    /// Each frame, outermost first, and the length of the text from its line to the end.
    frames: Vec<(Frame, usize)>,
    buffer: Vec<u8>,
}

impl Chain {
    #[inline]
    pub fn get(
        &mut self,
        frames: &[Frame],
        lines: &mut Lines,
        places: &mut Places<'_>,
        task: &Task,
    ) -> &[u8] {
        let context = Some((
            lines.style,
            task.stamp(CpuMode::User),
            task.stamp(CpuMode::Kernel),
        ));
        if std::mem::replace(&mut self.context, context) != context {
            self.frames.clear();
        }
        let pairs = self.frames.iter().zip(frames.iter().rev());
        let shared = pairs.take_while(|((old, _), new)| old == *new).count();
        self.frames.truncate(shared);

        let mut length = self.frames.last().map_or(0, |(_, length)| *length);
        for frame in frames.iter().rev().skip(shared) {
            let line = lines.get(places, task, frame.mode, frame.ip);
            length += line.len();
            if length > self.buffer.len() {
                self.buffer.splice(..0, std::iter::repeat_n(0, length));
            }
            let start = self.buffer.len() - length;
            self.buffer[start..start + line.len()].copy_from_slice(line);
            self.frames.push((*frame, length));
        }
        &self.buffer[self.buffer.len() - length..]
    }
}
