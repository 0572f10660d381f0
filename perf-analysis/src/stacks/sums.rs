//! What the samples of each stack amount to.

use std::convert::Infallible;
use std::ops::Deref;

use foldhash::HashMap;
use perf_session::{Item, Outcome, Session};

use super::{Options, Sample, Tables};

/// The samples of a recording, summed by event, thread and stack.
#[non_exhaustive]
pub struct Stacks {
    /// What the sums refer to.
    pub tables: Tables,
    /// The sums, in order of their first samples.
    pub sums: Vec<Sum>,
    /// Each sample in the recording's order, if [`Options::moments`] asks for them.
    pub moments: Vec<Moment>,
}

/// The samples that are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sum {
    /// The index of their event.
    pub event: u32,
    /// The index of their thread.
    pub thread: u32,
    /// The number of their stack.
    pub stack: u32,
    /// Whether they stand for time off the CPU.
    pub off_cpu: bool,
    /// How many there are.
    pub samples: u64,
    /// The sum of their periods.
    pub period: u64,
}

/// What sets one sample apart from the others of its [`Sum`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Moment {
    /// Its time in nanoseconds, or 0.
    pub time: u64,
    /// How many events it stands for.
    pub period: u64,
    /// The index of its sum.
    pub sum: u32,
    /// Its CPU.
    pub cpu: Option<u32>,
}

impl Stacks {
    /// Runs a session and sums all its samples.
    pub fn collect(session: Session, options: &Options) -> (Self, Outcome) {
        Self::collect_chosen(session, options, || |_: &Item<'_>| true)
    }

    /// As [`collect`](Self::collect), for the samples that each worker's chooser accepts.
    pub fn collect_chosen<C: FnMut(&Item<'_>) -> bool>(
        session: Session,
        options: &Options,
        choosers: impl Fn() -> C + Sync,
    ) -> (Self, Outcome) {
        let (mut adder, mut moments) = (Adder::default(), Vec::new());
        let without_notes = || {
            let mut chooser = choosers();
            move |item: &Item<'_>, _: &mut Vec<()>| chooser(item)
        };
        let Ok((tables, outcome)) =
            super::stream(session, options, without_notes, |_, sample, _| {
                if let Some(sample) = sample {
                    let sum = adder.add(sample);
                    moments.extend(options.moments.then_some(Moment {
                        time: sample.time.unwrap_or(0),
                        period: sample.period,
                        sum,
                        cpu: sample.cpu,
                    }));
                }
                Ok::<(), Infallible>(())
            });
        let stacks = Self {
            tables,
            sums: adder.sums,
            moments,
        };
        (stacks, outcome)
    }

    /// The first event that has samples.
    pub fn main_event(&self) -> Option<u32> {
        let index = self.events.iter().position(|event| event.samples > 0)?;
        Some(index as u32)
    }
}

impl Deref for Stacks {
    type Target = Tables;

    fn deref(&self) -> &Tables {
        &self.tables
    }
}

#[derive(Default)]
struct Adder {
    sums: Vec<Sum>,
    /// For each stack, its first sum. Most have no other.
    first: Vec<u32>,
    others: HashMap<(u32, u32, u32, bool), u32>,
}

impl Adder {
    #[inline]
    fn add(&mut self, sample: &Sample) -> u32 {
        let key = (sample.event, sample.thread, sample.stack, sample.off_cpu);
        let is_own = |sum: &Sum| (sum.event, sum.thread, sum.stack, sum.off_cpu) == key;
        let next = self.sums.len() as u32;
        let index = match self.first.get(sample.stack as usize) {
            Some(&first) if is_own(&self.sums[first as usize]) => first,
            Some(_) => *self.others.entry(key).or_insert(next),
            None => {
                self.first.push(next);
                next
            }
        };
        if index == next {
            self.sums.push(Sum {
                event: sample.event,
                thread: sample.thread,
                stack: sample.stack,
                off_cpu: sample.off_cpu,
                samples: 0,
                period: 0,
            });
        }
        let sum = &mut self.sums[index as usize];
        sum.samples += 1;
        sum.period = sum.period.saturating_add(sample.period);
        index
    }
}
