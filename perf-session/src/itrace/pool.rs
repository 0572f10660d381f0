//! Pieces of trace that wait to be decoded, and the paths that wait to be merged.
//!
//! Any worker may decode any piece, from a guess at the state before it. The merge is only given
//! a path whose guess was right, so what it sees does not depend on who decoded what, or when.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock};

use perf_format::Error;
use perf_intelpt::{Config, Decoder, Path, State};

use super::buffers::Buffers;
use super::piece::{Decoded, Piece};
use super::spaces::Spaces;
use crate::pipeline::lock;

/// What has become of a piece.
struct Slot {
    piece: Piece,
    is_running: bool,
    /// The state before it: as guessed, and as the piece before has turned out to end.
    guess: Option<State>,
    truth: Option<State>,
    /// The time whose code a guess has to wait for.
    guessable_from: u64,
    /// How far it has been decoded, and the path there, with its offsets, if that is not taken.
    state: Option<State>,
    path: Option<(Path, Range<u64>)>,
}

impl Slot {
    fn new(piece: Piece) -> Self {
        let (guess, truth, state, path) = Default::default();
        Self {
            piece,
            is_running: false,
            guess,
            truth,
            guessable_from: 0,
            state,
            path,
        }
    }

    /// Drops the work so far if it was from a wrong guess.
    fn settle(&mut self) {
        if let Some(truth) = self.truth.take_if(|_| !self.is_running)
            && self.guess.take().as_ref() != Some(&truth)
        {
            (self.state, self.path) = (Some(truth), None);
        }
    }

    /// The time whose code is needed to go on, if there is anything to do.
    fn needs(&self) -> Option<u64> {
        match &self.state {
            _ if self.is_running || self.path.is_some() => None,
            Some(state) => (state.offset() < self.piece.stop).then_some(state.time()),
            None => self.piece.is_at_seam.then_some(self.guessable_from),
        }
    }

    fn is_finished(&self) -> bool {
        let is_at_end = |state: &State| state.offset() >= self.piece.stop;
        self.path.is_none() && self.state.as_ref().is_some_and(is_at_end)
    }
}

/// The next pieces of one buffer. The first one's state is never a guess.
type Lane = VecDeque<Slot>;

#[derive(Default)]
struct Lanes {
    open: BTreeMap<usize, Lane>,
    slots: usize,
    /// The buffer that the merge last asked about, and how many of its pieces in a row it took.
    wanted: usize,
    streak: usize,
    spare: Vec<Path>,
    damage: Option<Error>,
}

/// What the merge gets when it asks for a buffer's next path.
pub(super) enum Next {
    /// The path through these offsets of its trace.
    Path(Path, Range<u64>),
    /// A worker has to decode it first.
    Undecoded,
    /// The records up to this time have to be read first.
    Unmapped(u64),
    End,
}

/// A worker's own.
#[derive(Default)]
pub(crate) struct Scratch {
    decoder: Option<Decoder>,
    bytes: Vec<u8>,
}

pub(crate) struct Pool {
    pub(super) buffers: Buffers,
    pub(super) spaces: Spaces,
    /// Set before any buffer is opened.
    pub(super) config: OnceLock<Config>,
    lanes: Mutex<Lanes>,
    finished: Condvar,
    threads: usize,
}

impl Pool {
    pub(super) fn new(buffers: Buffers, spaces: Spaces) -> Self {
        let (config, lanes, finished) = Default::default();
        Self {
            buffers,
            spaces,
            config,
            lanes,
            finished,
            threads: rayon::current_num_threads(),
        }
    }

    /// Lets workers start on a buffer.
    pub(super) fn open(&self, buffer: usize) {
        let mut lanes = lock(&self.lanes);
        if let Some(piece) = Piece::after(None, &self.buffers, buffer) {
            let state = Some(State::new(0));
            lanes.open.insert(
                buffer,
                [Slot {
                    state,
                    ..Slot::new(piece)
                }]
                .into(),
            );
            lanes.slots += 1;
        }
    }

    /// Trades the path that the merge is done with for the buffer's next.
    pub(super) fn next(&self, buffer: usize, used: Option<Path>) -> Next {
        let mut lanes = lock(&self.lanes);
        lanes.spare.extend(used);
        if lanes.wanted != buffer {
            (lanes.wanted, lanes.streak) = (buffer, 0);
        }
        let Some(first) = self.first_slot(&mut lanes, buffer) else {
            self.spaces.release(buffer, u64::MAX);
            return Next::End;
        };
        if let Some((path, offsets)) = first.path.take() {
            let time = first.state.as_ref().map_or(0, State::earliest_time);
            self.spaces.release(buffer, time);
            // The piece after it can be decoded while this path is merged.
            self.first_slot(&mut lanes, buffer);
            return Next::Path(path, offsets);
        }
        match first.needs() {
            Some(time) if !self.spaces.knows(time) => Next::Unmapped(time),
            _ => Next::Undecoded,
        }
    }

    /// Moves on from finished pieces, and plans as many more as are worth their memory.
    fn first_slot<'l>(&self, lanes: &'l mut Lanes, buffer: usize) -> Option<&'l mut Slot> {
        let threads = self.threads;
        let most = lanes.open.len() + 8 * threads;
        loop {
            let lane = lanes.open.get_mut(&buffer)?;
            let depth = (lanes.streak + 3).min(2 * threads + 1);
            while (lane.len() < 2 || lane.len() < depth && lanes.slots < most)
                && let Some(piece) = Piece::after(Some(&lane.back()?.piece), &self.buffers, buffer)
            {
                lane.push_back(Slot::new(piece));
                lanes.slots += 1;
            }
            let Some(done) = lane.pop_front_if(|first| first.is_finished()) else {
                return lanes.open.get_mut(&buffer)?.front_mut();
            };
            (lanes.slots, lanes.streak) = (lanes.slots - 1, lanes.streak + 1);
            match (lane.front_mut(), done.state) {
                (Some(next), Some(mut state)) => {
                    if next.piece.follows_gap {
                        state.note_gap();
                    }
                    next.truth = Some(state);
                    next.settle();
                }
                _ => drop(lanes.open.remove(&buffer)),
            }
        }
    }

    /// Decodes the piece that will be needed soonest, and tells whether there was one.
    pub fn work(&self, scratch: &mut Scratch) -> bool {
        self.work_in(lock(&self.lanes), scratch).is_none()
    }

    /// As [`work`](Self::work), but with nothing to do it waits for a piece that is under way.
    pub fn work_or_wait(&self, scratch: &mut Scratch) {
        if let Some(lanes) = self.work_in(lock(&self.lanes), scratch)
            && (lanes.open.get(&lanes.wanted)).is_some_and(|lane| lane[0].is_running)
        {
            drop(self.finished.wait(lanes));
        }
    }

    /// Gives the lock back if there is nothing to do.
    fn work_in<'p>(
        &'p self,
        mut lanes: MutexGuard<'p, Lanes>,
        scratch: &mut Scratch,
    ) -> Option<MutexGuard<'p, Lanes>> {
        let (Some((buffer, depth)), Some(config)) = (self.most_urgent(&lanes), self.config.get())
        else {
            return Some(lanes);
        };
        let spare = lanes.spare.pop().unwrap_or_default();
        let slot = &mut lanes.open.get_mut(&buffer)?[depth];
        slot.is_running = true;
        let (piece, state) = (slot.piece, slot.state.take());
        drop(lanes);

        let mut job = Job {
            pool: self,
            buffer,
            piece,
            result: None,
        };
        let decoder = scratch
            .decoder
            .get_or_insert_with(|| Decoder::new(config.clone()));
        let read = self
            .buffers
            .read(buffer, piece.window(), &mut scratch.bytes);
        let mut code = self.spaces.code(buffer);
        job.result =
            Some(read.map(|()| piece.decode(decoder, state, &scratch.bytes, &mut code, spare)));
        None
    }

    /// The buffer and place in its lane of a piece that can be decoded now.
    fn most_urgent(&self, lanes: &Lanes) -> Option<(usize, usize)> {
        let is_ready = |slot: &Slot| slot.needs().is_some_and(|time| self.spaces.knows(time));
        let ready = (lanes.open.iter())
            .filter_map(|(buffer, lane)| Some((*buffer, lane.iter().position(is_ready)?)));
        ready.min_by_key(|(buffer, depth)| (*depth, *buffer != lanes.wanted))
    }

    /// Why part of the trace could not be read.
    pub(super) fn take_damage(&self) -> Option<Error> {
        lock(&self.lanes).damage.take()
    }
}

/// A piece under way. However its decoding ends, no one is left waiting for it.
struct Job<'p> {
    pool: &'p Pool,
    buffer: usize,
    piece: Piece,
    result: Option<Result<Decoded, Error>>,
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let lanes = &mut *lock(&self.pool.lanes);
        let mut slots = lanes.open.get_mut(&self.buffer).into_iter().flatten();
        if let Some(slot) = slots.find(|slot| slot.piece.start == self.piece.start) {
            slot.is_running = false;
            match self.result.take() {
                Some(Ok(Decoded::Unmapped(time))) => slot.guessable_from = time,
                Some(Ok(Decoded::Path {
                    guess,
                    path,
                    start,
                    end,
                })) => {
                    slot.guess = slot.guess.take().or(guess);
                    (slot.path, slot.state) = (Some((path, start..end.offset())), Some(end));
                }
                failure => {
                    lanes.damage = lanes.damage.take().or(failure.and_then(Result::err));
                    (slot.guess, slot.truth) = (None, None);
                    slot.state = Some(State::new(self.piece.stop));
                }
            }
            slot.settle();
        }
        self.pool.finished.notify_all();
    }
}
