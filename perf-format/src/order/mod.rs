//! Putting records in order of time.
//!
//! The recorder empties one ring buffer after another, and writes a round marker after each
//! pass. A buffer is in order, so the file is a series of sorted *pieces*, and ordering it is a
//! merge. Nothing written two passes later can be older than the newest record of this one:
//!
//! ```text
//! pass 1   cpu0: 1 2    cpu1: 2 3 4   marker: release nothing, limit = 4
//! pass 2   cpu0: 3 5    cpu1: 5 6 7   marker: release up to 4, limit = 7
//! pass 3   cpu0: 6 8    cpu1: 9       end:    release the rest
//! ```
//!
//! A piece that waits is usually just an offset, and is read again when its turn comes. That
//! costs less than the page faults of keeping it, and memory does not follow the size of a round.

mod store;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use self::store::{Store, Stored};
use crate::container::{Frame, Input, Origin, frame};
use crate::record::Position;
use crate::{Error, Metadata, Record, RecordKind};

/// A piece ends at the first record that starts after this many bytes.
const PIECE_SIZE: usize = 64 << 10;

/// The time of a piece's next record, then the piece's number: equal times keep file order.
type Key = (u64, u64);

/// Records that are next to each other in the file and already in order.
struct Piece {
    stored: Stored,
    origin: Origin,
    /// Where its next record starts.
    cursor: usize,
}

struct Waiting {
    key: Reverse<Key>,
    piece: Box<Piece>,
}

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Waiting {}

impl PartialOrd for Waiting {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Waiting {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key.cmp(&other.key)
    }
}

/// The records that have been read and not yet delivered.
#[derive(Default)]
pub(crate) struct Queue {
    store: Store,
    waiting: BinaryHeap<Waiting>,
    pieces: u64,
    /// The piece being delivered from, and the length of its current record: 0 before the first.
    current: Option<Waiting>,
    length: usize,
    /// The current piece may go on while its keys are below this.
    bound: Key,
    /// The time up to which records are being released, if they are.
    releasing: Option<u64>,
    /// What the next marker releases up to.
    next_limit: u64,
    newest: u64,
    last_released: u64,
    late: u64,
}

impl Queue {
    /// Takes the sorted run at the front of `input`, whose first record has time `first`.
    pub fn push(
        &mut self,
        input: &mut Input,
        first: u64,
        metadata: &Metadata,
    ) -> Result<(), Error> {
        let (window, origin) = (input.window(), input.origin());
        let (mut length, mut last) = (0, first);
        while length < PIECE_SIZE
            && let Some((time, size)) = timed_record(&window[length..], metadata)
            && time >= last
        {
            self.late += u64::from(time < self.last_released);
            (length, last) = (length + size, time);
        }

        let place = input
            .rereadable()
            .map(|file| (file, origin.position(0).offset));
        let stored = self.store.keep(&window[..length], place)?;
        self.newest = if self.waiting.is_empty() {
            last
        } else {
            self.newest.max(last)
        };
        self.waiting.push(Waiting {
            key: Reverse((first, self.pieces)),
            piece: Box::new(Piece {
                stored,
                origin,
                cursor: 0,
            }),
        });
        self.pieces += 1;
        input.consume(length);
        Ok(())
    }

    pub fn end_round(&mut self) {
        if !self.waiting.is_empty() {
            self.releasing = Some(mem::replace(&mut self.next_limit, self.newest));
        }
    }

    pub fn release_all(&mut self) {
        self.releasing = Some(u64::MAX);
    }

    #[inline]
    pub fn is_releasing(&self) -> bool {
        self.releasing.is_some()
    }

    /// Whether [`step`](Self::step) will find a record.
    pub fn has_released(&self, metadata: &Metadata) -> bool {
        let Some(limit) = self.releasing else {
            return false;
        };
        let in_piece = |Waiting { piece, .. }: &Waiting| {
            let rest = &piece.stored.bytes()[piece.cursor + self.length..];
            timed_record(rest, metadata).is_some_and(|(time, _)| time <= limit)
        };
        self.waiting
            .peek()
            .is_some_and(|next| next.key.0.0 <= limit)
            || self.current.as_ref().is_some_and(in_piece)
    }

    /// How many records were older than one that had been delivered when they were read.
    pub fn late(&self) -> u64 {
        self.late
    }

    /// The bytes of the input that have been read and still wait.
    pub fn waiting_bytes(&self) -> u64 {
        self.store.input_bytes()
    }

    /// Moves to the next released record, if there is one.
    #[inline]
    pub fn step(&mut self, metadata: &Metadata) -> Result<bool, Error> {
        if let Some(Waiting { key, piece }) = &mut self.current {
            piece.cursor += self.length;
            if let Some((time, size)) =
                timed_record(&piece.stored.bytes()[piece.cursor..], metadata)
            {
                (key.0.0, self.length) = (time, size);
                if key.0 < self.bound {
                    self.last_released = time;
                    return Ok(true);
                }
            }
        }
        self.switch_piece(metadata)
    }

    /// Steps through the samples that come next and are in memory, until `visit` declines more.
    #[inline]
    pub fn visit_samples(
        &mut self,
        metadata: &Metadata,
        mut visit: impl FnMut(&Record<'_>) -> bool,
    ) {
        while let Some(time) = self.visit_run(metadata, &mut visit)
            && self.give_way(time)
        {}
    }

    /// The same within the current piece. Gives the time of its next record if that has to wait.
    #[inline(always)]
    fn visit_run(
        &mut self,
        metadata: &Metadata,
        visit: &mut impl FnMut(&Record<'_>) -> bool,
    ) -> Option<u64> {
        let Waiting { key, piece } = self.current.as_mut()?;
        let (bytes, origin, bound) = (piece.stored.bytes(), piece.origin, self.bound);
        let (mut cursor, mut length, (mut latest, number)) = (piece.cursor, self.length, key.0);
        let mut waits = None;
        while let Some(rest) = bytes.get(cursor + length..)
            && let Some((time, size)) = timed_record(rest, metadata)
        {
            if (time, number) >= bound {
                waits = Some(time);
                break;
            }
            let position = origin.position(cursor + length);
            let record = Record::new(&rest[..size], metadata.endian(), position);
            let Some(record) = record.filter(|record| record.kind() == RecordKind::SAMPLE) else {
                break;
            };
            (cursor, length, latest) = (cursor + length, size, time);
            prefetch(rest, size);
            if !visit(&record) {
                break;
            }
        }
        (piece.cursor, self.length, key.0.0, self.last_released) = (cursor, length, latest, latest);
        waits
    }

    /// Exchanges the current piece, whose next record has this time, for the first that waits, if
    /// that one is released and in memory. Busy CPUs take turns every few records, and this costs
    /// far less than a push and a pop.
    #[inline]
    fn give_way(&mut self, time: u64) -> bool {
        let limit = self.limit();
        let (Some(current), Some(mut next)) = (&mut self.current, self.waiting.peek_mut()) else {
            return false;
        };
        if next.key.0 >= limit || next.piece.stored.bytes().is_empty() {
            return false;
        }
        current.piece.cursor += mem::take(&mut self.length);
        let key = Reverse((time, current.key.0.1));
        current.key = mem::replace(&mut next.key, key);
        mem::swap(&mut current.piece, &mut next.piece);
        drop(next);
        self.set_bound();
        true
    }

    /// Keys below this are released.
    #[inline]
    fn limit(&self) -> Key {
        (self.releasing.unwrap_or(0), u64::MAX)
    }

    #[inline]
    fn set_bound(&mut self) {
        let limit = self.limit();
        self.bound = (self.waiting.peek()).map_or(limit, |other| other.key.0.min(limit));
    }

    fn switch_piece(&mut self, metadata: &Metadata) -> Result<bool, Error> {
        let limit = self.limit();
        if let Some(current) = self.current.take() {
            let piece = &current.piece;
            if piece.cursor == piece.stored.bytes().len() {
                self.store.discard(current.piece.stored);
            } else {
                self.waiting.push(current);
            }
        }
        if self.waiting.peek().is_none_or(|next| next.key.0 >= limit) {
            self.releasing = None;
            return Ok(false);
        }
        let Some(mut next) = self.waiting.pop() else {
            return Ok(false);
        };
        self.store.load(&mut next.piece.stored)?;
        let piece = &next.piece;
        let Some((time, size)) = timed_record(&piece.stored.bytes()[piece.cursor..], metadata)
        else {
            return Err(Error::Truncated {
                offset: piece.origin.position(piece.cursor).offset,
                missing: "records that were there a moment ago: the file is being changed".into(),
            });
        };
        (self.last_released, self.length) = (time, size);
        self.set_bound();
        self.current = Some(next);
        Ok(true)
    }

    /// The bytes and position of the record that [`step`](Self::step) moved to.
    #[inline]
    pub fn current(&self) -> Option<(&[u8], Position)> {
        let piece = &self.current.as_ref()?.piece;
        let rest = piece.stored.bytes().get(piece.cursor..)?;
        prefetch(rest, self.length);
        Some((
            rest.get(..self.length)?,
            piece.origin.position(piece.cursor),
        ))
    }
}

/// Asks the CPU for bytes that are soon to be delivered. Records that waited in memory, as
/// compressed ones must, have left its caches, and each one's size is needed to find the next.
#[inline]
fn prefetch(bytes: &[u8], count: usize) {
    const DISTANCE: usize = 2048;
    const LINE: usize = 64;
    for offset in (0..count.min(DISTANCE)).step_by(LINE) {
        let _line = bytes.as_ptr().wrapping_add(DISTANCE + offset);
        // SAFETY: every x86-64 has this instruction, which accepts any address and changes nothing.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line.cast());
        }
    }
}

/// The time and length of the record at the front of `bytes`, if it is whole and has a time.
#[inline(always)]
fn timed_record(bytes: &[u8], metadata: &Metadata) -> Option<(u64, usize)> {
    let Frame::Whole(size) = frame(bytes, metadata.endian()) else {
        return None;
    };
    let record = Record::new(&bytes[..size], metadata.endian(), Default::default())?;
    Some((metadata.time_of(&record)?, size))
}
