//! Counts of taken branches.

use std::ops::AddAssign;

use perf_format::sample::BranchFlags;

const UNKNOWN: u8 = 0;
const CONDITIONAL: u8 = 1;
/// The kind that says "see the extended kind".
const EXTENDED: u8 = 15;
const SMALL_PAGE_BITS: u32 = 12;
const HUGE_PAGE_BITS: u32 = 21;

/// What a set of branches did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BranchCounts {
    /// How many there are.
    pub count: u64,
    /// How many were predicted.
    pub predicted: u64,
    /// How many aborted a transaction.
    pub aborted: u64,
    /// The cycles that led up to them.
    pub cycles: u64,
    /// How many there are of each of the kernel's `PERF_BR_*` kinds. Unknown ones are left out
    /// of this count and of those below.
    pub kinds: [u64; 16],
    /// How many there are of each `PERF_BR_NEW_*` kind.
    pub extended_kinds: [u64; 16],
    /// Conditional branches to a higher address.
    pub forward: u64,
    /// Other conditional branches.
    pub backward: u64,
    /// Branches to another 4 KiB page within the same 2 MiB.
    pub across_small_pages: u64,
    /// Branches to another 2 MiB page.
    pub across_huge_pages: u64,
}

impl BranchCounts {
    /// Counts one branch that was seen `times` times.
    pub(crate) fn note(&mut self, from: u64, to: u64, flags: BranchFlags, times: u64) {
        self.count += times;
        self.predicted += times * u64::from(flags.predicted());
        self.aborted += times * u64::from(flags.abort());
        self.cycles += times * u64::from(flags.cycles());
        match flags.kind() {
            UNKNOWN => return,
            _ if from == 0 => return,
            EXTENDED => self.extended_kinds[usize::from(flags.extended_kind())] += times,
            kind => self.kinds[usize::from(kind)] += times,
        }
        match flags.kind() {
            CONDITIONAL if to > from => self.forward += times,
            CONDITIONAL => self.backward += times,
            _ => {}
        }
        if (from ^ to) >> HUGE_PAGE_BITS != 0 {
            self.across_huge_pages += times;
        } else if (from ^ to) >> SMALL_PAGE_BITS != 0 {
            self.across_small_pages += times;
        }
    }
}

impl AddAssign<&BranchCounts> for BranchCounts {
    fn add_assign(&mut self, other: &BranchCounts) {
        self.count += other.count;
        self.predicted += other.predicted;
        self.aborted += other.aborted;
        self.cycles += other.cycles;
        for kind in 0..self.kinds.len() {
            self.kinds[kind] += other.kinds[kind];
            self.extended_kinds[kind] += other.extended_kinds[kind];
        }
        self.forward += other.forward;
        self.backward += other.backward;
        self.across_small_pages += other.across_small_pages;
        self.across_huge_pages += other.across_huge_pages;
    }
}

/// What is known of a frame that came from the branch stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BranchEnd {
    /// A branch left here, after a loop that was folded away if `iterations` is not 0.
    Source {
        cycles: u16,
        iterations: u16,
        loop_cycles: u32,
    },
    /// A branch arrived here.
    Target { from: u64, flags: BranchFlags },
}

/// The branches that passed through one frame of a call tree.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BranchHistory {
    /// The branches that arrived here.
    pub arrivals: BranchCounts,
    /// How many branches left from here.
    pub departures: u64,
    /// The cycles that led up to those departures.
    pub cycles: u64,
    /// The repeats of a loop that were folded into them.
    pub iterations: u64,
    /// The cycles that such repeats took.
    pub loop_cycles: u64,
}

impl BranchHistory {
    pub(crate) fn note(&mut self, end: BranchEnd, address: u64, times: u64) {
        match end {
            BranchEnd::Target { from, flags } => self.arrivals.note(from, address, flags, times),
            BranchEnd::Source {
                cycles,
                iterations,
                loop_cycles,
            } => {
                self.departures += times;
                self.cycles += times * u64::from(cycles);
                self.iterations += times * u64::from(iterations);
                self.loop_cycles += times * u64::from(loop_cycles);
            }
        }
    }
}
