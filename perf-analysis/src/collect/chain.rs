//! From a sample's stack to the sites of its call chain.

use perf_format::CpuMode;
use perf_format::sample::{Branch, context};
use perf_session::{Frame, Item, Sample, Task};

use super::sites::{NOWHERE, Site, Sites};
use crate::branches::BranchEnd;
use crate::{Chains, Direction, Plan};

/// How far before its return address a call instruction can begin.
const LONGEST_CALL: u64 = 8;
/// More than any processor records.
const MOST_BRANCHES: usize = 127;

/// The call chain of the current sample.
#[derive(Default)]
pub(super) struct Chain {
    /// Its sites, in the plan's direction.
    pub sites: Vec<u32>,
    /// The site that the plan's `parent` test chose, or `NOWHERE`.
    pub parent: u32,
    /// The function whose callees were cut off.
    pub cut_at: Option<u32>,
    frames: Vec<Frame>,
    known: Known,
}

/// The last stack and its sites, outermost first. The next one mostly begins alike.
#[derive(Default)]
struct Known {
    stamps: [u64; 2],
    frames: Vec<Frame>,
    sites: Vec<u32>,
}

impl Known {
    /// The sites, outermost first, of frames that are innermost first.
    #[inline]
    fn update(&mut self, task: &Task, frames: &[Frame], sites: &mut Sites<'_>) -> &[u32] {
        let stamps = [CpuMode::User, CpuMode::Kernel].map(|mode| task.stamp(mode));
        if std::mem::replace(&mut self.stamps, stamps) != stamps {
            self.frames.clear();
        }
        let shared = self
            .frames
            .iter()
            .zip(frames.iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        let new = frames[..frames.len() - shared].iter().rev();
        self.frames.truncate(shared);
        self.frames.extend(new.clone());
        self.sites.truncate(shared);
        self.sites.extend(new.map(|frame| sites.frame(task, frame)));
        &self.sites
    }
}

impl Chain {
    #[inline]
    pub fn read(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        plan: &Plan,
        chains: &Chains,
        sites: &mut Sites<'_>,
    ) {
        if chains.borrow && sample.chain.is_none() {
            return;
        }
        self.sites.clear();
        let caller_first = chains.direction == Direction::CallerFirst;
        sites.resolver.stack(
            item,
            if caller_first {
                usize::MAX
            } else {
                chains.depth
            },
            &mut self.frames,
        );
        if chains.branches {
            self.read_branches(item, sample, chains, sites);
        }
        let known = self.known.update(item.task(), &self.frames, sites);
        if caller_first {
            self.sites
                .extend_from_slice(&known[..known.len().min(chains.depth)]);
        } else {
            self.sites.extend(known.iter().rev());
        }
        if plan.parent.is_some() {
            self.parent = self
                .sites
                .iter()
                .copied()
                .find(|site| sites.marks(*site).parent)
                .unwrap_or(NOWHERE);
        }
        if chains.cut_below.is_some() {
            self.cut(caller_first, sites);
        }
        if plan.named_only {
            self.sites.retain(|site| sites.marks(*site).named);
        }
    }

    /// Drops all that the outermost of the chosen functions called.
    fn cut(&mut self, caller_first: bool, sites: &Sites<'_>) {
        let cuts = |site: &u32| sites.marks(*site).cuts;
        let at = if caller_first {
            self.sites.iter().position(cuts)
        } else {
            self.sites.iter().rposition(cuts)
        };
        self.cut_at = at.map(|at| self.sites[at]);
        match at {
            Some(at) if caller_first => self.sites.truncate(at + 1),
            Some(at) => drop(self.sites.drain(..at)),
            None => {}
        }
    }

    /// Begins the chain with both ends of each branch. As in perf, each branch takes the place of
    /// one word at the far end of the recorded chain.
    fn read_branches(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        chains: &Chains,
        sites: &mut Sites<'_>,
    ) {
        let Some(stack) = sample
            .fields
            .branch_stack()
            .filter(|stack| stack.len() <= MOST_BRANCHES)
        else {
            return;
        };
        let mut branches: Vec<Branch> = stack.iter().collect();
        if chains.direction == Direction::CallerFirst {
            branches.reverse();
        }
        branches.truncate(chains.depth);
        let folded = fold_loops(&branches);
        for &(branch, iterations, loop_cycles) in &folded {
            let target = BranchEnd::Target {
                from: branch.from,
                flags: branch.flags,
            };
            let source = BranchEnd::Source {
                cycles: branch.flags.cycles(),
                iterations,
                loop_cycles,
            };
            for (ip, end) in [(branch.to, target), (branch.from, source)] {
                let location = sites.resolver.locate_anywhere(item.task(), ip);
                let site = Site {
                    branch: Some(end),
                    ..sites.frame_site(item.task(), location)
                };
                self.sites.push(sites.number(site));
            }
        }
        let words: Vec<u64> = sample.chain.unwrap_or_default().iter().collect();
        let kept = words.len().saturating_sub(folded.len());
        let frames_in = |words: &[u64]| words.iter().filter(|word| **word < context::FIRST).count();
        let dropped = match chains.direction {
            Direction::CallerFirst => frames_in(&words[..words.len() - kept]),
            Direction::CalleeFirst => {
                self.frames.truncate(frames_in(&words[..kept]));
                frames_in(&words[..words_repeated(&branches, &words)])
            }
        };
        self.frames.drain(..dropped.min(self.frames.len()));
    }
}

/// How many words at the start of a call chain are markers, or calls that the branches also show.
fn words_repeated(branches: &[Branch], words: &[u64]) -> usize {
    branches.iter().fold(0, |seen, branch| {
        let repeats = |word: &u64| {
            *word >= context::FIRST || (1..=LONGEST_CALL).contains(&word.wrapping_sub(branch.from))
        };
        seen + usize::from(words.get(seen).is_some_and(repeats))
    })
}

/// Leaves out runs of branches that repeat the run just before. Gives each branch that is left
/// with the number of runs left out before it, and the cycles of the last of them.
fn fold_loops(branches: &[Branch]) -> Vec<(Branch, u16, u32)> {
    let mut kept: Vec<(Branch, u16, u32)> = Vec::new();
    let mut rest = branches;
    while let [next, ..] = rest {
        let first = kept
            .iter()
            .position(|(earlier, ..)| earlier.from == next.from);
        let body = first.map_or(&[][..], |first| &kept[first..]);
        let repeats = body
            .iter()
            .zip(rest)
            .all(|((earlier, ..), branch)| earlier.from == branch.from);
        let (repeat, after) = rest.split_at(if repeats {
            body.len().min(rest.len())
        } else {
            0
        });
        let Some((branch, after)) = after.split_first() else {
            break;
        };
        let cycles = repeat
            .iter()
            .map(|branch| u32::from(branch.flags.cycles()))
            .sum();
        kept.push((*branch, u16::from(!repeat.is_empty()), cycles));
        rest = after;
    }
    kept
}
