//! From a sample's stack to the sites of its call chain.

use perf_format::sample::{Branch, context};
use perf_format::{BranchSampleType, CpuMode, SampleType};
use perf_session::{Frame, Item, Sample, StackEnd, Task};

use super::sites::{NOWHERE, Sites};
use crate::branches::BranchEnd;
use crate::{Chains, Direction, Plan};

/// How far before its return address a call instruction can begin.
const LONGEST_CALL: u64 = 8;
/// More than any processor records.
const MOST_BRANCHES: usize = 127;

/// More than the frames in code that decide how a chain ended.
const FRAMES_JUDGED: usize = 4;

/// The call chain of the current sample.
#[derive(Default)]
pub(crate) struct Chain {
    /// Its sites, in the plan's direction.
    pub sites: Vec<u32>,
    /// The site that the plan's `parent` test chose, or `NOWHERE`.
    pub parent: u32,
    /// The function whose callees were cut off.
    pub cut_at: Option<u32>,
    frames: Vec<Frame>,
    end: Option<StackEnd>,
    known: Known,
}

/// The last stack and its sites, outermost first. The next one mostly begins alike.
#[derive(Default)]
struct Known {
    stamps: [u64; 2],
    /// Each frame, whether it is a return address, and how many sites there are up to its last.
    frames: Vec<((Frame, bool), usize)>,
    sites: Vec<u32>,
}

impl Known {
    /// Takes the stack with these frames, which are innermost first. With `has_returns`, all but
    /// the first of each mode are taken for return addresses.
    #[inline]
    fn update(&mut self, task: &Task, frames: &[Frame], has_returns: bool, sites: &mut Sites<'_>) {
        let stamps = [CpuMode::User, CpuMode::Kernel].map(|mode| task.stamp(mode));
        if std::mem::replace(&mut self.stamps, stamps) != stamps {
            self.frames.clear();
        }
        let entry = |index: usize| {
            let is_return =
                has_returns && index > 0 && frames[index - 1].mode == frames[index].mode;
            (frames[index], is_return)
        };
        let pairs = self.frames.iter().zip((0..frames.len()).rev());
        let shared = pairs
            .take_while(|((old, _), new)| *old == entry(*new))
            .count();
        self.frames.truncate(shared);
        self.sites.truncate(self.end_of(shared));
        for (frame, is_return) in (0..frames.len() - shared).rev().map(entry) {
            sites.push_frame(task, &frame, is_return, &mut self.sites);
            self.frames.push(((frame, is_return), self.sites.len()));
        }
    }

    /// How many sites the outermost `count` frames have.
    #[inline]
    fn end_of(&self, count: usize) -> usize {
        let frames = &self.frames[..count.min(self.frames.len())];
        frames.last().map_or(0, |(_, end)| *end)
    }
}

/// Unwinding and the CPU's call stack give addresses that are already inside the calls.
fn holds_returns(sample: &Sample<'_>) -> bool {
    let attr = sample.fields.attr();
    !attr.sample_type.contains(SampleType::STACK_USER)
        && !attr
            .branch_sample_type
            .contains(BranchSampleType::CALL_STACK)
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
        // perf limits a recorded chain from the end that it starts to print at.
        let keeps_outermost = caller_first
            && sample
                .fields
                .user_stack()
                .is_none_or(|it| it.bytes.is_empty());
        let end = sites.resolver.stack(
            item,
            if keeps_outermost {
                usize::MAX
            } else {
                chains.depth
            },
            &mut self.frames,
        );
        self.end = Some(end);
        if chains.branches {
            self.read_branches(item, sample, chains, sites);
        }
        let has_returns = chains.exact_callers && holds_returns(sample);
        self.known
            .update(item.task(), &self.frames, has_returns, sites);
        let known = &self.known.sites;
        if keeps_outermost {
            self.sites
                .extend_from_slice(&known[..self.known.end_of(chains.depth)]);
        } else if caller_first {
            self.sites.extend_from_slice(known);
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

    /// Makes a chain that was read callee first begin in the sampled function. It does not if
    /// there is none, if it leaves out the kernel, or if it was taken some instructions after a
    /// precise sample: by then that function may have returned, or called another.
    #[inline]
    pub fn end_at_sampled(&mut self, task: &Task, sample: &Sample<'_>, sites: &mut Sites<'_>) {
        if self.sites.is_empty() {
            return self.sites.push(sites.sampled(task, sample.mode, sample.ip));
        }
        let is_exact = self.frames.first().is_some_and(|it| it.ip == sample.ip);
        if is_exact || sample.ip == 0 || self.cut_at.is_some() {
            return;
        }
        let sampled = sites.resolver.locate(task, sample.mode, sample.ip);
        let is_own = |site: &u32| {
            let site = &sites.set[*site as usize];
            !site.is_nested && (site.image, site.symbol) == (sampled.image, sampled.symbol)
        };
        let frames = self.sites.iter().enumerate();
        let frames = frames.filter(|(_, site)| !sites.marks(**site).inlined);
        let own = frames.take(2).find(|(_, site)| is_own(site));
        let replaced = own.map_or(0, |(index, _)| index + 1);
        let scopes = sites.scopes(task, sampled).into_iter().rev();
        (self.sites).splice(..replaced, scopes.map(|site| sites.number(site)));
    }

    /// How a chain that was read callee first ended. `judge` consults unwind information too.
    #[inline]
    pub fn end(
        &self,
        item: &Item<'_>,
        chains: &Chains,
        judge: bool,
        sites: &mut Sites<'_>,
    ) -> StackEnd {
        let (end, count) = (self.end.unwrap_or(StackEnd::NoChain), self.frames.len());
        let Some(sample) = item.sample().filter(|_| end == StackEnd::Recorded) else {
            return end;
        };
        let is_frame = |word: &u64| *word < context::FIRST;
        let recorded = || sample.chain.unwrap_or_default().iter().filter(is_frame);
        if count >= chains.depth && recorded().count() > count {
            return StackEnd::DepthLimit;
        }
        let most = match sample.fields.attr().sample_max_stack {
            0 => Chains::default().depth,
            most => most.into(),
        };
        if count >= most {
            return sites.resolver.examine(item, &self.frames, end);
        }
        if !judge {
            return end;
        }
        // Frames that have names are in code, so all but the last few can be passed over.
        let is_named = |(_, end): &&(_, usize)| sites.marks(self.known.sites[end - 1]).named;
        let named = self.known.frames.iter().rev().take_while(is_named).count();
        let rest = &self.frames[named.saturating_sub(FRAMES_JUDGED)..];
        sites.resolver.examine(item, rest, end)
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
        let Some(at) = at else { return };
        // The calls that were inlined into the function are its own code, and stay.
        let is_inlined = |site: &&u32| sites.marks(**site).inlined;
        if caller_first {
            let inlined = self.sites[at + 1..].iter().take_while(is_inlined).count();
            self.sites.truncate(at + 1 + inlined);
        } else {
            let inlined = self.sites[..at].iter().rev().take_while(is_inlined).count();
            self.sites.drain(..at - inlined);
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
                let mut scopes = sites.scopes(item.task(), location);
                if chains.direction == Direction::CalleeFirst {
                    scopes.reverse();
                }
                scopes[0].branch = Some(end);
                (self.sites).extend(scopes.into_iter().map(|site| sites.number(site)));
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
