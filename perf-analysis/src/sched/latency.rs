//! How long threads waited for a CPU.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::{Change, Event, Switch};
use crate::Roster;
use crate::roster::slot;

/// How many ranges of delay are counted apart. The last has no upper end.
pub const BUCKETS: usize = 22;
const LINEAR_STEP_MICROSECONDS: u64 = 100;

/// How delays are divided among [`BUCKETS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// Under 1 µs, then each range twice as wide as the one before.
    #[default]
    Doubling,
    /// In steps of 100 µs.
    Linear,
}

impl Scale {
    fn bucket(self, nanoseconds: u64) -> usize {
        let microseconds = nanoseconds / 1000;
        let bucket = match self {
            Self::Doubling => (u64::BITS - microseconds.leading_zeros()).into(),
            Self::Linear => microseconds / LINEAR_STEP_MICROSECONDS,
        };
        bucket.min(BUCKETS as u64 - 1) as usize
    }
}

/// The waits of one thread, or of those that share a name. Times are in nanoseconds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Delays {
    /// The index in the roster of the thread, or of the one with the highest id.
    pub thread: usize,
    /// How many threads are summed.
    pub threads: usize,
    /// The time on a CPU, as `sched_stat_runtime` gives it.
    pub runtime: u64,
    /// How many waits ended.
    pub count: u64,
    /// Their sum.
    pub total: u64,
    /// When the longest began and ended.
    pub longest: (u64, u64),
    /// How many fell in each range of the [`Scale`].
    pub buckets: [u64; BUCKETS],
}

impl Delays {
    /// The length of the longest wait.
    pub fn max(&self) -> u64 {
        self.longest.1 - self.longest.0
    }

    /// The mean length of a wait.
    pub fn mean(&self) -> u64 {
        self.total.checked_div(self.count).unwrap_or(0)
    }

    /// Adds the waits of other threads.
    pub fn absorb(&mut self, other: &Self) {
        self.threads += other.threads;
        self.runtime = self.runtime.saturating_add(other.runtime);
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        if other.max() > self.max() {
            self.longest = other.longest;
        }
        for (sum, count) in self.buckets.iter_mut().zip(other.buckets) {
            *sum += count;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Asleep,
    Waiting,
    Running,
}

#[derive(Debug)]
struct Tracked {
    state: State,
    /// When it fell asleep or began to wait.
    since: u64,
    delays: Delays,
}

/// Signs that a recording lacks events.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Anomalies {
    /// The wake-ups that were considered.
    pub wakeups: u64,
    /// Those that came before their thread fell asleep.
    pub early_wakeups: u64,
    /// Switches away from a thread that was not the last to get that CPU.
    pub broken_switches: u64,
}

/// Measures the time from each thread's becoming runnable to its getting a CPU.
#[derive(Debug)]
pub struct Latencies {
    window: RangeInclusive<u64>,
    scale: Scale,
    one_cpu: bool,
    threads: Vec<Option<Tracked>>,
    running: Vec<Option<i32>>,
    anomalies: Anomalies,
}

impl Latencies {
    /// Counts the waits that end within `window`.
    ///
    /// With `one_cpu`, the recording is taken to lack the switches of other CPUs, so every
    /// wake-up and migration begins a wait anew.
    pub fn new(window: RangeInclusive<u64>, scale: Scale, one_cpu: bool) -> Self {
        Self {
            window,
            scale,
            one_cpu,
            threads: Vec::new(),
            running: Vec::new(),
            anomalies: Anomalies::default(),
        }
    }

    /// Takes the next event.
    pub fn add(&mut self, roster: &mut Roster, event: &Event<'_>) {
        let time = event.time;
        match &event.change {
            Change::Switch(switch) => self.switch(roster, event, switch),
            Change::Wakeup { tid } => self.wake(roster.enter(-1, *tid), time),
            Change::Runtime { tid, nanoseconds } if self.window.contains(&time) => {
                let thread = self.track(roster.enter(-1, *tid), State::Waiting, time);
                thread.delays.runtime = thread.delays.runtime.saturating_add(*nanoseconds);
            }
            Change::Migration { tid, .. } if self.one_cpu => {
                let thread = self.track(roster.enter(-1, *tid), State::Waiting, time);
                thread.since = time;
                self.anomalies.wakeups += 1;
            }
            _ => {}
        }
    }

    /// A thread that is new has been in `state` since `since`.
    fn track(&mut self, thread: usize, state: State, since: u64) -> &mut Tracked {
        slot(&mut self.threads, thread).get_or_insert_with(|| Tracked {
            state,
            since,
            delays: Delays {
                thread,
                threads: 1,
                ..Delays::default()
            },
        })
    }

    fn switch(&mut self, roster: &mut Roster, event: &Event<'_>, switch: &Switch<'_>) {
        let time = event.time;
        let last = slot(&mut self.running, event.cpu as usize).replace(switch.next.tid);
        self.anomalies.broken_switches += u64::from(last.is_some_and(|tid| tid != switch.prev.tid));

        let state = match switch.stays_runnable() {
            true => State::Waiting,
            false => State::Asleep,
        };
        let prev = self.track(roster.enter(-1, switch.prev.tid), state, time);
        (prev.state, prev.since) = (state, time);

        let (counts, scale) = (self.window.contains(&time), self.scale);
        let next = self.track(roster.enter(-1, switch.next.tid), State::Waiting, time);
        if next.state != State::Waiting || !counts {
            return;
        }
        next.state = State::Running;
        let (delays, Some(delay)) = (&mut next.delays, time.checked_sub(next.since)) else {
            return;
        };
        delays.count += 1;
        delays.total = delays.total.saturating_add(delay);
        delays.buckets[scale.bucket(delay)] += 1;
        if delay > delays.max() {
            delays.longest = (next.since, time);
        }
    }

    fn wake(&mut self, thread: usize, time: u64) {
        let one_cpu = self.one_cpu;
        let thread = self.track(thread, State::Asleep, time);
        if thread.state != State::Asleep && !one_cpu {
            return;
        }
        let early = thread.since > time;
        if !early {
            (thread.state, thread.since) = (State::Waiting, time);
        }
        self.anomalies.wakeups += 1;
        self.anomalies.early_wakeups += u64::from(early);
    }

    /// What did not add up so far.
    pub fn anomalies(&self) -> Anomalies {
        self.anomalies
    }

    /// The delays of each thread that waited, highest id first, or with `by_name` those of each
    /// name, last in the alphabet first. The idle task is left out.
    pub fn delays(&self, roster: &Roster, by_name: bool) -> Vec<Delays> {
        let tracked = self.threads.iter().flatten();
        let mut rows: Vec<Delays> = tracked.map(|thread| thread.delays.clone()).collect();
        rows.sort_by_key(|row| Reverse(roster[row.thread].tid));
        if by_name {
            rows.sort_by_key(|row| Reverse(&roster[row.thread].comm));
            rows.dedup_by(|row, kept| {
                let alike = roster[row.thread].comm == roster[kept.thread].comm;
                if alike {
                    kept.absorb(row);
                }
                alike
            });
        }
        rows.retain(|row| row.count > 0 && roster[row.thread].tid != 0);
        rows
    }
}
