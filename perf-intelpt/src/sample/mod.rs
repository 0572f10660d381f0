//! From paths to events.

mod cycles;
mod period;

pub use period::Period;

use self::cycles::Cycles;
use self::period::Pacer;
use crate::block::Exit;
use crate::path::{Change, Hop, Incident, Mode, Timing};
use crate::{Config, Error, Event, Flags, Kinds, Path};

/// Which taken branches are events. Others may be too, such as any that starts or stops tracing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Branches {
    /// None.
    #[default]
    None,
    /// Calls and returns.
    Calls,
    /// All.
    All,
}

/// Which events are wanted. Errors, and events with details, always are.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Sampling {
    /// Which instructions.
    pub period: Period,
    /// Which branches.
    pub branches: Branches,
    /// Whether every event has the latest count of cycles, even if that is not its own.
    pub approximate_cycles: bool,
}

impl Sampling {
    /// These instructions and branches.
    pub fn new(period: Period, branches: Branches) -> Self {
        Self {
            period,
            branches,
            approximate_cycles: false,
        }
    }
}

/// A place in a path.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    /// How many instructions are done, and the hop that has the next.
    at: u32,
    hop: usize,
    mark: usize,
    incident: usize,
}

/// Reads the paths of one trace, in order, and gives the events that are wanted.
///
/// Its work follows the number of events and timing packets, not that of instructions.
#[derive(Clone, Debug)]
pub struct Sampler {
    /// A hop with this bit is an event.
    wanted: u32,
    approximate_cycles: bool,
    max_non_turbo: f64,
    cursor: Cursor,
    /// The instructions of earlier paths.
    base: u64,
    pacer: Pacer,
    /// The pacer's last answer. As in perf, it is asked at the start of a block and not inside.
    due: Option<u64>,
    cycles: Cycles,
    flags: Flags,
    is_64_bit: bool,
    gaps: u32,
    /// The time as packets have told it, as the flow has caught up with it, and as events have it.
    told: u64,
    caught_up: u64,
    time: u64,
    /// Whether the next taken branch may be the first with a new time.
    is_fresh: bool,
}

impl Sampler {
    /// A sampler for the start of a trace.
    pub fn new(config: &Config, sampling: Sampling) -> Self {
        Self {
            wanted: match sampling.branches {
                Branches::None => 0,
                Branches::Calls => Hop::NESTS,
                Branches::All => Hop::TAKEN,
            },
            approximate_cycles: sampling.approximate_cycles,
            max_non_turbo: config.max_non_turbo.into(),
            cursor: Cursor::default(),
            base: 0,
            pacer: Pacer::new(sampling.period),
            due: None,
            cycles: Cycles::default(),
            flags: Flags::empty(),
            is_64_bit: true,
            gaps: 0,
            told: 0,
            caught_up: 0,
            time: 0,
            is_fresh: false,
        }
    }

    /// The next event of `path`. After `None`, the sampler expects the path that follows.
    ///
    /// # Panics
    /// It may, if it is given another path before that.
    #[inline]
    pub fn next<'a>(&mut self, path: &'a Path) -> Option<Event<'a>> {
        self.next_or_at(path, u64::MAX)
    }

    /// As [`next`](Self::next), but the first taken branch at or after `time` is an event too.
    /// That lets several traces be merged in step.
    #[inline]
    pub fn next_or_at<'a>(&mut self, path: &'a Path, time: u64) -> Option<Event<'a>> {
        loop {
            let mark = path.marks.get(self.cursor.mark);
            if let Some(mark) = mark.filter(|mark| mark.at <= self.cursor.at) {
                self.cursor.mark += 1;
                match mark.change {
                    Change::Incident => return Some(self.incident(path)),
                    change => self.apply(change),
                }
                continue;
            }
            let Some(&hop) = path.hops().get(self.cursor.hop) else {
                self.base += path.instructions();
                self.cursor = Cursor::default();
                return None;
            };
            let (end, end_hop) = mark.map_or((path.end(), path.used), |m| (m.at, m.hop as usize));
            let due = self.due();
            if due <= end.min(hop.end).into() {
                return Some(self.sample(path, hop, due as u32));
            } else if hop.end > end {
                self.cursor.at = end;
            } else if hop.word & self.wanted != 0 {
                return Some(self.branch(path, hop, Kinds::BRANCH));
            } else if !self.is_fresh {
                self.skip(path, end_hop, due);
            } else if !hop.is_taken() {
                self.cycles.are_exact = false;
                self.pass(hop);
            } else if self.time.max(self.caught_up) >= time {
                return Some(self.branch(path, hop, Kinds::BRANCH));
            } else {
                self.pass(hop);
                self.stamp(Timing::Usual);
            }
        }
    }

    /// Makes this the time of the last event, so that later ones have no less.
    pub fn set_time(&mut self, time: u64) {
        (self.time, self.is_fresh) = (time, true);
    }

    #[inline]
    fn position(&self) -> u64 {
        self.base + u64::from(self.cursor.at)
    }

    /// How many of the path's instructions are done once the next sample is.
    #[inline]
    fn due(&mut self) -> u64 {
        let position = self.position();
        *self.due.get_or_insert_with(|| self.pacer.due(position)) - self.base
    }

    #[inline]
    fn apply(&mut self, change: Change) {
        match change {
            Change::Time { now, tally } => {
                (self.told, self.due) = (now, None);
                self.pacer.set_time(self.position(), now);
                self.cycles.tally(tally, now);
            }
            Change::Cycles(tally) => self.cycles.tally(tally, self.told),
            Change::CatchUp { exact } => {
                (self.caught_up, self.is_fresh) = (self.told, true);
                self.cycles.catch_up(exact);
            }
            Change::Ratio(ratio) => self.cycles.per_tick = f64::from(ratio) / self.max_non_turbo,
            Change::Mode(Mode { flags, is_64_bit }) => {
                (self.flags, self.is_64_bit) = (flags, is_64_bit)
            }
            Change::Pause | Change::Gap => {
                self.gaps += u32::from(matches!(change, Change::Gap));
                self.pacer.pause();
                self.due = None;
            }
            Change::Landed(_) | Change::Incident => {}
        }
    }

    #[inline]
    fn pass(&mut self, hop: Hop) {
        (self.cursor.at, self.due) = (hop.end, None);
        self.cursor.hop += 1;
    }

    /// Passes the hops before `end` that have no event. The first is known to have none.
    #[inline]
    fn skip(&mut self, path: &Path, end: usize, due: u64) {
        let hops = &path.hops()[self.cursor.hop..end];
        let is_early = |hop: &Hop| u64::from(hop.end) < due;
        let count = if self.wanted != 0 {
            let is_idle = |hop: &&Hop| hop.word & self.wanted == 0 && is_early(hop);
            hops.iter().take_while(is_idle).count()
        } else if hops.last().is_some_and(is_early) {
            hops.len()
        } else {
            // Another core wrote the hops, so each one that is looked at is likely a cache miss.
            // Going by their mean length comes much nearer than halving does.
            let at = u64::from(self.cursor.at);
            let span = u64::from(hops[hops.len() - 1].end) - at;
            let guess = ((due - at) * (hops.len() as u64 - 1) / span) as usize;
            let (before, after) = hops.split_at(guess);
            let late = before.iter().rev().take_while(|hop| !is_early(hop)).count();
            guess - late + after.iter().take_while(|hop| is_early(hop)).count()
        };
        self.cursor.hop += count - 1;
        self.pass(hops[count - 1]);
    }

    /// The event for the instruction before `due`.
    #[inline]
    fn sample<'a>(&mut self, path: &'a Path, hop: Hop, due: u32) -> Event<'a> {
        self.pacer.sampled(self.base + u64::from(due));
        if due == hop.end && hop.is_taken() {
            return self.branch(path, hop, Kinds::BRANCH | Kinds::INSTRUCTION);
        }
        let (block, index) = (path.block(hop), due - 1 - path.start_of(self.cursor.hop));
        let is_last = index + 1 == u32::from(block.count);
        (self.cursor.at, self.due) = (due, None);
        self.cursor.hop += usize::from(due == hop.end);
        let flags = if is_last { block.flags } else { Flags::empty() };
        self.event(
            Kinds::INSTRUCTION,
            block.instruction(index as usize),
            0,
            flags,
        )
    }

    /// The event for the taken branch that ends a hop.
    #[inline]
    fn branch<'a>(&mut self, path: &'a Path, hop: Hop, kinds: Kinds) -> Event<'a> {
        self.pass(hop);
        let block = path.block(hop);
        let to = if block.exit <= Exit::Conditional {
            block.target
        } else {
            self.landing(path)
        };
        self.event(kinds, block.last(), to, block.flags)
    }

    /// Where the hop that was just passed led.
    #[inline]
    fn landing(&self, path: &Path) -> u64 {
        let marks = path.marks[self.cursor.mark..].iter();
        let mut here = marks.take_while(|mark| mark.at <= self.cursor.at);
        let noted = here.find_map(|mark| match mark.change {
            Change::Landed(address) => Some(address),
            _ => None,
        });
        noted.unwrap_or_else(|| path.block(path.hops[self.cursor.hop]).start)
    }

    /// Gives the time and cycles of an event.
    #[inline]
    fn stamp(&mut self, timing: Timing) -> (u64, Option<u64>) {
        if let Timing::Stated(time) = timing {
            self.caught_up = time;
        }
        self.time = match timing {
            Timing::Estimated(time) => time,
            _ => self.time.max(self.caught_up),
        };
        self.is_fresh = false;
        (self.time, self.cycles.take(self.approximate_cycles))
    }

    #[inline]
    fn event<'a>(
        &mut self,
        kinds: Kinds,
        (from, length): (u64, u8),
        to: u64,
        flags: Flags,
    ) -> Event<'a> {
        let (time, cycles) = self.stamp(Timing::Usual);
        Event {
            kinds,
            from,
            to,
            flags: flags | self.flags,
            instruction: from,
            length,
            is_64_bit: self.is_64_bit,
            in_guest: [false; 2],
            time,
            instructions: self.position(),
            cycles,
            gaps: self.gaps,
            details: &[],
        }
    }

    fn incident<'a>(&mut self, path: &'a Path) -> Event<'a> {
        let incident = &path.incidents[self.cursor.incident];
        self.cursor.incident += 1;
        let is_sampled = incident.covers && self.cover(path.hops[self.cursor.hop]);
        let &Incident {
            kinds,
            from,
            to,
            flags,
            instruction,
            in_guest,
            ..
        } = incident;
        let (before, cycles_are_exact) = (self.time, self.cycles.are_exact);
        let (time, cycles) = self.stamp(incident.time);
        let mut event = Event {
            kinds,
            from,
            to,
            flags,
            instruction: instruction.0,
            length: instruction.1,
            is_64_bit: self.is_64_bit,
            in_guest,
            time,
            instructions: self.position(),
            cycles,
            gaps: self.gaps,
            details: &path.details[incident.details.start as usize..incident.details.end as usize],
        };
        match event.error() {
            // perf passes over most of these in silence, and then keeps its time.
            Some(Error::NoBytes(_)) => self.set_time(before),
            Some(_) => {
                self.is_fresh = true;
                self.cycles.settle(cycles_are_exact);
            }
            None if is_sampled => event.kinds |= Kinds::INSTRUCTION,
            None => {}
        }
        event
    }

    /// Passes one instruction, and tells whether it is sampled.
    fn cover(&mut self, hop: Hop) -> bool {
        let due = self.due();
        self.cursor.at += 1;
        let is_sampled = due <= self.cursor.at.into();
        if is_sampled {
            self.pacer.sampled(self.position());
        }
        self.pass(hop);
        is_sampled
    }
}
