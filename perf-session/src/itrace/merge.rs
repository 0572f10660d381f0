//! Putting the events of every buffer, and the records, in one order.
//!
//! Before each record, every buffer runs up to its time. The one with the earliest event goes
//! first, until it passes the runner-up. The event that passes a limit is held, and belongs to
//! whichever thread is on the CPU when its turn comes.

use std::sync::Arc;

use perf_intelpt::{Detail, Event, Path, Sampler, Sampling};

use super::ahead::{Action, Ahead, Step};
use super::emit::{Emitter, Source};
use super::handover::{Handover, Landmarks};
use super::is_kernel;
use super::log::PacketLog;
use super::pool::{Next, Pool};
use super::tally::Tally;
use super::waiting::Waiting;
use crate::pipeline::Batch;

/// Why merging has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    Full,
    /// A piece has to be decoded.
    Undecoded,
    /// More records have to be read.
    Unread,
    End,
}

/// A buffer that has been opened and not yet ended.
struct Reading {
    sampler: Sampler,
    path: Option<Path>,
    /// The event that waits for its turn, and its details.
    held: Option<Event<'static>>,
    details: Vec<Detail>,
    tally: Tally,
    log: Option<PacketLog>,
}

#[derive(Default)]
struct Stream {
    reading: Option<Box<Reading>>,
    handover: Handover,
}

#[derive(Clone, Copy)]
struct Turn {
    buffer: usize,
    /// The time of the first event that is not to be delivered.
    limit: Option<u64>,
    /// Whether it only looks for the buffer's first time, and drops what comes before.
    is_opening: bool,
}

pub(super) struct Merger {
    pub emitter: Emitter,
    pool: Arc<Pool>,
    sampling: Sampling,
    landmarks: Option<Landmarks>,
    streams: Vec<Stream>,
    waiting: Waiting,
    turn: Option<Turn>,
    unopened: std::ops::Range<usize>,
    /// How many items of the first staged batch have been delivered.
    delivered: usize,
}

impl Merger {
    pub fn new(emitter: Emitter, pool: Arc<Pool>, sampling: Sampling) -> Self {
        let streams = pool
            .buffers
            .list
            .iter()
            .map(|_| Stream::default())
            .collect();
        let waiting = Waiting::default();
        Self {
            emitter,
            pool,
            sampling,
            landmarks: None,
            streams,
            waiting,
            turn: None,
            unopened: 0..0,
            delivered: 0,
        }
    }

    /// Starts on all buffers at once, for a trace that has time.
    pub fn open_all(&mut self, landmarks: Option<Landmarks>) {
        (self.landmarks, self.unopened) = (landmarks, 0..self.streams.len());
        self.unopened.clone().for_each(|buffer| self.open(buffer));
    }

    fn open(&mut self, buffer: usize) {
        let sampler = Sampler::new(&self.emitter.setup.config, self.sampling);
        let (path, held, details, tally) = Default::default();
        let log = self.emitter.itrace.log.clone().map(PacketLog::new);
        self.streams[buffer].reading = Some(Box::new(Reading {
            sampler,
            path,
            held,
            details,
            tally,
            log,
        }));
        self.pool.open(buffer);
    }

    pub fn merge(&mut self, ahead: &mut Ahead, batch: &mut Batch) -> Pause {
        while !batch.is_full() {
            if let Some(turn) = self.turn {
                if let Err(pause) = self.run(turn, ahead, batch) {
                    return pause;
                }
                self.turn = None;
            } else if let Some(buffer) = self.unopened.next() {
                self.turn = Some(Turn {
                    buffer,
                    limit: Some(1),
                    is_opening: true,
                });
            } else if ahead.steps.is_empty() && !ahead.is_complete {
                return Pause::Unread;
            } else if self.take_turn(ahead.steps.front().map_or(u64::MAX, |step| step.time)) {
                continue;
            } else if let Some(step) = ahead.steps.pop_front() {
                self.take_step(step, ahead, batch);
            } else if !self.release_stranded() {
                return Pause::End;
            }
        }
        Pause::Full
    }

    fn take_turn(&mut self, limit: u64) -> bool {
        self.turn = self.waiting.pop_before(limit).map(|buffer| {
            let runner_up = self
                .waiting
                .earliest()
                .map_or(limit, |time| time.saturating_add(1));
            Turn {
                buffer,
                limit: Some(limit.min(runner_up)),
                is_opening: false,
            }
        });
        self.turn.is_some()
    }

    /// Lets the buffers go on that wait for a record, now that there are no more.
    fn release_stranded(&mut self) -> bool {
        let mut any = false;
        for (buffer, stream) in self.streams.iter_mut().enumerate() {
            if stream.handover.awaits_record() {
                stream.handover.give_up();
                self.waiting.push((0, buffer));
                any = true;
            }
        }
        any
    }

    fn take_step(&mut self, Step { time, action }: Step, ahead: &mut Ahead, batch: &mut Batch) {
        match action {
            Action::Deliver(count) => {
                for _ in 0..count {
                    while ahead.staged[0].len() == self.delivered {
                        ahead.staged.pop_front();
                        self.delivered = 0;
                    }
                    self.emitter
                        .pass_on(&mut ahead.staged[0], self.delivered, batch);
                    self.delivered += 1;
                }
            }
            Action::Show(buffer, task, cause) => {
                let stream = &mut self.streams[buffer];
                let waited = stream.handover.awaits_record();
                stream.handover.record(task, cause);
                if let Some(reading) = &mut stream.reading
                    && waited
                    && !stream.handover.awaits_record()
                {
                    reading.sampler.set_time(time);
                    self.waiting.push((time, buffer));
                }
            }
            Action::Drain(buffer, view) => {
                self.pool.spaces.add(buffer, &view);
                self.streams[buffer].handover.task = Some(view.task);
                self.open(buffer);
                self.turn = Some(Turn {
                    buffer,
                    limit: None,
                    is_opening: false,
                });
            }
            Action::Count(running) => self.emitter.set_parallelism(running),
            Action::Probe(task) => self.emitter.probe(&task),
            Action::ReportLoss(lost) => self.emitter.loss(&lost.0, &lost.1, batch),
            Action::Assign { cpu, counter, id } => self.emitter.assign(cpu, counter, id),
        }
    }

    /// Delivers a buffer's events until its turn is over, or has to pause.
    fn run(&mut self, turn: Turn, ahead: &mut Ahead, batch: &mut Batch) -> Result<(), Pause> {
        let Turn {
            buffer,
            limit,
            is_opening,
        } = turn;
        let Stream {
            reading: slot,
            handover,
        } = &mut self.streams[buffer];
        let Some(reading) = slot.as_deref_mut() else {
            return Ok(());
        };
        let cpu = self.pool.buffers.list[buffer].cpu;
        let (emitter, landmarks) = (&mut self.emitter, self.landmarks);
        // Tells whether the buffer may go on.
        let mut deliver = |event: &Event<'_>, tally: &mut Tally, batch: &mut Batch| {
            if is_opening {
                tally.note_ratio(event);
                return true;
            }
            if event.error().is_some() && is_kernel(event.from) {
                handover.give_up();
            }
            if let Some(task) = &handover.task {
                emitter.event(event, Source { buffer, cpu, task }, tally, batch);
            }
            if let Some(landmarks) = landmarks {
                handover.follow(event, landmarks);
            }
            !handover.awaits_record()
        };
        if let Some(held) = reading.held.take()
            && !deliver(
                &held.with_details(&reading.details),
                &mut reading.tally,
                batch,
            )
        {
            return Ok(());
        }
        let mut used = None;
        loop {
            if let Some(path) = &reading.path {
                while let Some(event) = reading.sampler.next_or_at(path, limit.unwrap_or(u64::MAX))
                {
                    if limit.is_some_and(|limit| event.time >= limit) && event.error().is_none() {
                        event.details.clone_into(&mut reading.details);
                        reading.held = Some(event.with_details(&[]));
                        self.waiting.push((event.time, buffer));
                        return Ok(());
                    } else if !deliver(&event, &mut reading.tally, batch) {
                        return Ok(());
                    } else if batch.is_full() {
                        return Err(Pause::Full);
                    }
                }
                used = reading.path.take();
            }
            match self.pool.next(buffer, used.take()) {
                Next::Path(path, offsets) => {
                    if let Some(log) = &mut reading.log {
                        log.write(&self.pool.buffers, buffer, offsets);
                    }
                    reading.path = Some(path);
                }
                Next::Undecoded => return Err(Pause::Undecoded),
                Next::Unmapped(time) => {
                    ahead.needed = ahead.needed.max(time);
                    return Err(Pause::Unread);
                }
                Next::End => {
                    *slot = None;
                    return Ok(());
                }
            }
        }
    }
}
