//! The count and duration of each system call.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Step, error_number};
use crate::Spread;
use crate::roster::slot;

/// The calls of one number that returned.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Calls {
    /// How long they took. One whose entry is missing counts as taking no time.
    pub durations: Spread,
    /// How many failed with each error number.
    pub errors: BTreeMap<u16, u64>,
}

/// What one thread did, or all together.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Activity {
    /// How many steps there were.
    pub steps: u64,
    /// The page faults that read a page.
    pub major_faults: u64,
    /// The other page faults.
    pub minor_faults: u64,
    /// The nanoseconds on a CPU.
    pub runtime: u64,
    calls: HashMap<i32, Calls>,
}

impl Activity {
    /// The calls by number, those that took longest in all first.
    pub fn calls(&self) -> Vec<(i32, &Calls)> {
        // Equal times are in perf's order, which is that of its hash of the number.
        let scrambled = |call: i32| (call as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut calls: Vec<_> = self
            .calls
            .iter()
            .map(|(call, sums)| (*call, sums))
            .collect();
        let total = |sums: &Calls| sums.durations.total_milliseconds().to_bits();
        calls.sort_unstable_by_key(|(call, sums)| (total(sums), scrambled(*call)));
        calls.reverse();
        calls
    }
}

/// Sums steps, which must come in order of time.
#[derive(Debug)]
pub struct Summary {
    by_thread: bool,
    steps: u64,
    activities: Vec<Activity>,
    /// The call that each thread is in, and when it entered.
    entered: Vec<Option<(i32, u64)>>,
}

impl Summary {
    /// A summary of each thread, or else of all as one, which has the number 0.
    pub fn new(by_thread: bool) -> Self {
        Self {
            by_thread,
            steps: 0,
            activities: Vec::new(),
            entered: Vec::new(),
        }
    }

    /// Takes a step of the thread with this index in a [`Roster`](crate::Roster).
    #[inline(always)]
    pub fn add(&mut self, thread: usize, time: u64, step: Step) {
        self.steps += 1;
        if step.call().is_some_and(|call| call < 0) {
            return;
        }
        let entered = slot(&mut self.entered, thread);
        let index = if self.by_thread { thread } else { 0 };
        let activity = slot(&mut self.activities, index);
        activity.steps += 1;
        match step {
            Step::Enter { call } => *entered = Some((call, time)),
            Step::Exit { call, result } => {
                let calls = activity.calls.entry(call).or_default();
                let entry = entered.take().filter(|(entered, _)| *entered == call);
                let start = entry.map_or(time, |(_, start)| start);
                calls.durations.add(time.saturating_sub(start));
                if let Some(error) = error_number(result) {
                    *calls.errors.entry(error).or_default() += 1;
                }
            }
            Step::Fault { major: true } => activity.major_faults += 1,
            Step::Fault { major: false } => activity.minor_faults += 1,
            Step::Runtime(time) => activity.runtime = activity.runtime.saturating_add(time),
        }
    }

    /// How many steps there were in all.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The threads that took a step, by their indexes.
    pub fn activities(&self) -> impl Iterator<Item = (usize, &Activity)> {
        (0..).zip(&self.activities).filter(|(_, of)| of.steps > 0)
    }
}
