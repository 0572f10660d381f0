//! Each stretch that a thread spent on a CPU, and the wait before it.

use std::ops::RangeInclusive;

use perf_session::Dialect;

use super::{Event, Switch};
use crate::roster::slot;
use crate::{Roster, Spread};

/// Whose time it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Owner {
    /// The idle task of this CPU.
    Idle(u32),
    /// The thread with this index in the roster.
    Thread(usize),
}

/// Times in nanoseconds, of one [`Slice`] or summed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// On the CPU.
    pub run: u64,
    /// Off it, after going to sleep.
    pub sleep: u64,
    /// Off it, after an uninterruptible sleep began.
    pub io_wait: u64,
    /// Off it, after being preempted.
    pub preempted: u64,
    /// The part of the time off it that was spent runnable.
    pub delay: u64,
    /// The part of the delay before a move to another CPU.
    pub before_migration: u64,
}

impl Times {
    /// All the time off the CPU.
    pub fn wait(&self) -> u64 {
        (self.sleep.saturating_add(self.io_wait)).saturating_add(self.preempted)
    }

    fn add(&mut self, other: &Self) {
        for (sum, part) in [
            (&mut self.run, other.run),
            (&mut self.sleep, other.sleep),
            (&mut self.io_wait, other.io_wait),
            (&mut self.preempted, other.preempted),
            (&mut self.delay, other.delay),
            (&mut self.before_migration, other.before_migration),
        ] {
            *sum = sum.saturating_add(part);
        }
    }
}

/// A stretch on a CPU, which a switch has ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Slice {
    /// Who ran.
    pub owner: Owner,
    /// When it ended, or the window did.
    pub end: u64,
    /// Its length, and the wait before it.
    pub times: Times,
    /// The priority that it began with, if that was seen.
    pub first_priority: Option<i32>,
}

/// The sums of a thread or an idle task.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Account {
    /// The lengths of its slices.
    pub runs: Spread,
    /// Their times, summed.
    pub times: Times,
    /// How often it was moved to another CPU.
    pub migrations: u64,
    /// The priority that it last got a CPU with.
    pub priority: Option<i32>,
    absence: Absence,
}

/// What has happened to a thread since it last left a CPU.
#[derive(Clone, Copy, Debug, Default)]
struct Absence {
    /// When it left, and the letter of its state.
    left: Option<(u64, u8)>,
    runnable: Option<u64>,
    migrated: Option<u64>,
}

impl Account {
    /// Books a slice. Its start is unknown if it is the first of its CPU.
    fn book(&mut self, start: Option<u64>, end: u64) -> Times {
        let times = start.map_or_else(Times::default, |start| self.absence.times(start, end));
        self.runs.add(times.run);
        self.times.add(&times);
        times
    }
}

impl Absence {
    fn times(&self, start: u64, end: u64) -> Times {
        let mut times = Times {
            run: end.saturating_sub(start),
            ..Times::default()
        };
        if let Some(runnable) = self.runnable {
            times.delay = start.saturating_sub(runnable);
            let migrated = self.migrated.filter(|time| *time < start);
            times.before_migration = migrated.map_or(0, |time| time.saturating_sub(runnable));
        }
        if let Some((left, state)) = self.left {
            *match state {
                b'R' => &mut times.preempted,
                b'D' => &mut times.io_wait,
                _ => &mut times.sleep,
            } = start.saturating_sub(left);
        }
        times
    }
}

#[derive(Debug, Default)]
struct Cpu {
    idle: Account,
    last_switch: Option<u64>,
    last_thread: Option<usize>,
}

/// What a [`History`] does with a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Treatment {
    /// Its slice is booked.
    Book,
    /// It only tells when its owner left the CPU.
    Follow,
    /// It only tells when the next slice of its CPU starts.
    Skip,
}

/// Follows the switches of every CPU, and sums the slices of each thread.
#[derive(Debug)]
pub struct History {
    window: RangeInclusive<u64>,
    idle_only: bool,
    dialect: Dialect,
    threads: Vec<Account>,
    cpus: Vec<Cpu>,
    span: Option<(u64, u64)>,
}

impl History {
    /// Books the time within `window`.
    ///
    /// With `idle_only`, a thread is booked the idle time that followed it instead of its own.
    pub fn new(window: RangeInclusive<u64>, idle_only: bool, dialect: Dialect) -> Self {
        Self {
            window,
            idle_only,
            dialect,
            threads: Vec::new(),
            cpus: Vec::new(),
            span: None,
        }
    }

    /// The sums of a thread or an idle task so far.
    #[inline]
    pub fn account(&self, owner: Owner) -> Account {
        let account = match owner {
            Owner::Idle(cpu) => self.cpus.get(cpu as usize).map(|cpu| &cpu.idle),
            Owner::Thread(index) => self.threads.get(index),
        };
        account.copied().unwrap_or_default()
    }

    fn account_mut(&mut self, owner: Owner) -> &mut Account {
        match owner {
            Owner::Idle(cpu) => &mut slot(&mut self.cpus, cpu as usize).idle,
            Owner::Thread(index) => slot(&mut self.threads, index),
        }
    }

    /// The threads that have slices, by their index in the roster.
    pub fn threads(&self) -> impl Iterator<Item = (usize, &Account)> {
        let accounts = self.threads.iter().enumerate();
        accounts.filter(|(_, account)| account.runs.count > 0)
    }

    /// The time from the first switch in the window to the last.
    pub fn duration(&self) -> u64 {
        (self.span).map_or(0, |(first, last)| last.saturating_sub(first))
    }

    /// Notes that a thread became runnable.
    pub fn wake(&mut self, thread: usize, time: u64) {
        let absence = &mut slot(&mut self.threads, thread).absence;
        absence.runnable.get_or_insert(time);
    }

    /// Notes that a thread was moved to another CPU.
    pub fn migrate(&mut self, thread: usize, time: u64) {
        let account = slot(&mut self.threads, thread);
        account.migrations += 1;
        account.absence.migrated = Some(time);
    }

    /// Notes a thread's exit. From perf 6.12 on, its last slice has no wait before it.
    pub fn exit(&mut self, thread: usize) {
        if self.dialect != Dialect::V6_1 {
            slot(&mut self.threads, thread).absence = Absence::default();
        }
    }

    /// Whose slice a switch ends.
    pub fn owner(&self, roster: &mut Roster, event: &Event<'_>, switch: &Switch<'_>) -> Owner {
        let tid = match event.tid {
            _ if switch.prev.tid == 0 => return Owner::Idle(event.cpu),
            // The sample of a thread that has been reaped has no id, but the tracepoint has.
            -1 if self.dialect != Dialect::V6_1 => switch.prev.tid,
            0 => event.pid,
            tid => tid,
        };
        Owner::Thread(roster.enter(event.pid, tid))
    }

    /// Takes a switch, and gives the slice that it ends if that is in the window and not skipped.
    /// With `idle_only`, idle time that follows no thread has none.
    pub fn switch(
        &mut self,
        roster: &mut Roster,
        event: &Event<'_>,
        switch: &Switch<'_>,
        treatment: Treatment,
    ) -> Option<Slice> {
        let owner = self.owner(roster, event, switch);
        let next = match switch.next.tid {
            0 => Owner::Idle(event.cpu),
            tid => Owner::Thread(roster.enter(-1, tid)),
        };
        self.account_mut(next).priority = Some(switch.next.priority);
        let cpu = slot(&mut self.cpus, event.cpu as usize);
        let start = cpu.last_switch.replace(event.time);
        if let Owner::Thread(thread) = owner {
            cpu.last_thread = Some(thread);
        }
        let follows_nobody = self.idle_only && cpu.last_thread.is_none();
        let stretch = self.clip(start, event.time);
        let stretch = stretch.filter(|_| treatment != Treatment::Skip);
        let end = stretch.map_or(event.time, |(_, end)| end);
        if self.window.contains(&end) {
            self.span = Some((self.span.map_or(end, |(first, _)| first), end));
        }
        if treatment == Treatment::Skip {
            return None;
        }
        let slice = stretch.map(|(start, end)| Slice {
            owner,
            end,
            times: self.book(owner, start, end, treatment),
            first_priority: self.account_mut(owner).priority,
        });
        // perf 6.1 counts no delay for a thread that was preempted.
        let runnable = switch.stays_runnable() && self.dialect != Dialect::V6_1;
        self.account_mut(owner).absence = Absence {
            left: Some((event.time, switch.state)),
            runnable: runnable.then_some(end),
            migrated: None,
        };
        slice.filter(|_| !follows_nobody)
    }

    fn clip(&self, start: Option<u64>, end: u64) -> Option<(Option<u64>, u64)> {
        let (first, last) = (*self.window.start(), *self.window.end());
        let start = start.map(|start| start.max(first));
        let within = end >= first && start.map_or(last == u64::MAX, |start| start <= last);
        within.then_some((start, end.min(last)))
    }

    fn book(&mut self, owner: Owner, start: Option<u64>, end: u64, treatment: Treatment) -> Times {
        let times = match owner {
            Owner::Thread(_) if self.idle_only => return Times::default(),
            _ if treatment == Treatment::Book => self.account_mut(owner).book(start, end),
            _ => Times::default(),
        };
        if let Owner::Idle(cpu) = owner
            && self.idle_only
            && let Some(thread) = self.cpus[cpu as usize].last_thread.take()
        {
            self.account_mut(Owner::Thread(thread)).book(start, end);
        }
        times
    }
}
