//! The stacks of one or two recordings, as paths of labels.

use std::collections::BTreeMap;
use std::ops::Range;

use perf_analysis::stacks::{Stacks, Sum};

use super::label::{Kind, Label};
use super::timeline::Timeline;

/// The samples of one event of a recording. If it counts time, those of time off the CPU join it.
#[derive(Clone, Copy)]
pub struct Profile<'a> {
    stacks: &'a Stacks,
    event: u32,
}

impl<'a> Profile<'a> {
    /// `event` is an index in the stacks' events.
    pub fn new(stacks: &'a Stacks, event: u32) -> Self {
        Self { stacks, event }
    }

    /// Whether the graph shows these samples.
    pub fn has(&self, sum: &Sum) -> bool {
        sum.event == self.event || (sum.off_cpu && self.is_time())
    }

    fn is_time(&self) -> bool {
        let event = self.stacks.events.get(self.event as usize);
        event.is_some_and(|event| event.is_time)
    }
}

/// The samples of one stack in one thread.
pub(super) struct Entry {
    /// Its labels in `Graph::frames`, outermost first.
    frames: Range<usize>,
    /// The labels of the thread's name, and of the thread itself.
    pub name: u32,
    pub thread: u32,
    pub in_baseline: bool,
    pub off_cpu: bool,
    pub samples: u64,
    pub weight: u64,
    /// Its index in its recording's sums.
    sum: usize,
}

/// All that a flame graph shows.
pub struct Graph {
    /// In the order of boxes from left to right.
    pub(super) labels: Vec<Label>,
    /// In the order of their paths.
    pub(super) entries: Vec<Entry>,
    frames: Vec<u32>,
    pub(super) timeline: Option<Timeline>,
    pub(super) is_time: bool,
    pub(super) has_baseline: bool,
}

impl Graph {
    /// With a `baseline`, boxes are coloured by how they differ from it. Threads then go by name.
    pub fn new(profile: Profile<'_>, baseline: Option<Profile<'_>>) -> Self {
        let mut graph = Self {
            labels: Vec::new(),
            entries: Vec::new(),
            frames: Vec::new(),
            timeline: None,
            is_time: profile.is_time(),
            has_baseline: baseline.is_some(),
        };
        let mut numbers = BTreeMap::new();
        graph.add(profile, false, &mut numbers);
        if let Some(baseline) = baseline {
            graph.add(baseline, true, &mut numbers);
        }
        graph.sort(numbers);
        let mut entry_of = vec![None; profile.stacks.sums.len()];
        for (entry, index) in graph.entries.iter().zip(0..) {
            if !entry.in_baseline {
                entry_of[entry.sum] = Some(index);
            }
        }
        graph.timeline = Timeline::new(profile.stacks, &entry_of);
        graph
    }

    /// How many samples it shows, apart from the baseline's.
    pub fn samples(&self) -> u64 {
        let own = self.entries.iter().filter(|entry| !entry.in_baseline);
        own.map(|entry| entry.samples).sum()
    }

    pub(super) fn path(&self, entry: &Entry) -> &[u32] {
        &self.frames[entry.frames.clone()]
    }

    fn add(&mut self, profile: Profile<'_>, in_baseline: bool, numbers: &mut BTreeMap<Label, u32>) {
        let stacks = profile.stacks;
        let mut number = |label| {
            let next = numbers.len() as u32;
            *numbers.entry(label).or_insert(next)
        };
        let (mut of_frames, mut of_threads) = (
            vec![None; stacks.frames.len()],
            vec![None; stacks.threads.len()],
        );
        // An event that was recorded without periods still has widths.
        let has_periods = stacks
            .sums
            .iter()
            .any(|sum| profile.has(sum) && sum.period > 0);
        for (index, sum) in stacks
            .sums
            .iter()
            .enumerate()
            .filter(|(_, sum)| profile.has(sum))
        {
            let start = self.frames.len();
            let cut = stacks.end(sum.stack).filter(|end| end.is_cut());
            self.frames
                .extend(cut.map(|end| number(Label::of_cut(end))));
            self.frames
                .extend(stacks.stack(sum.stack).iter().map(|&frame| {
                    *of_frames[frame as usize].get_or_insert_with(|| {
                        number(Label::of_function(stacks, stacks.function_of(frame)))
                    })
                }));
            self.frames.extend(
                sum.off_cpu
                    .then(|| number(Label::new(b"[off CPU]", Kind::OffCpu))),
            );
            let [name, thread] = *of_threads[sum.thread as usize].get_or_insert_with(|| {
                let thread = &stacks.threads[sum.thread as usize];
                let name = Label::new(&thread.name, Kind::Thread);
                let mut own = name.clone();
                if !self.has_baseline {
                    own.name += &format!(" {}/{}", thread.pid, thread.tid);
                }
                [name, own].map(&mut number)
            });
            self.entries.push(Entry {
                frames: start..self.frames.len(),
                name,
                thread,
                in_baseline,
                off_cpu: sum.off_cpu,
                samples: sum.samples,
                weight: if has_periods { sum.period } else { sum.samples },
                sum: index,
            });
        }
    }

    /// Numbers the labels by their names, and puts the entries in order.
    fn sort(&mut self, numbers: BTreeMap<Label, u32>) {
        let mut ranks = vec![0; numbers.len()];
        for ((label, number), rank) in numbers.into_iter().zip(0..) {
            ranks[number as usize] = rank;
            self.labels.push(label);
        }
        let threads = self
            .entries
            .iter_mut()
            .flat_map(|it| [&mut it.name, &mut it.thread]);
        for label in self.frames.iter_mut().chain(threads) {
            *label = ranks[*label as usize];
        }
        self.entries
            .sort_by_key(|entry| &self.frames[entry.frames.clone()]);
    }
}
