//! The text for sums of branches.

use perf_analysis::{BranchCounts, BranchHistory, CallTree};
use perf_format::sample::BranchFlags;

use super::paint::percent;
use crate::text::{branch, join, put, putf};

const CONDITIONAL: &str = "COND";
/// Rarer aborts are not mentioned.
const NOTABLE_ABORT_PERCENT: f32 = 0.1;

/// The count of each kind of branch, by name.
fn kinds(counts: &BranchCounts) -> impl Iterator<Item = (&'static str, u64)> {
    let flags = |kind: u64, extended: u64| BranchFlags(kind << 20 | extended << 26);
    let plain = (0..).map(move |kind| flags(kind, 0)).zip(counts.kinds);
    let extended = (0..)
        .map(move |kind| flags(15, kind))
        .zip(counts.extended_kinds);
    plain
        .chain(extended)
        .map(|(flags, count)| (branch::type_name(flags), count))
}

fn directions(counts: &BranchCounts) -> [(&'static str, u64); 2] {
    [("COND_FWD", counts.forward), ("COND_BWD", counts.backward)]
}

fn crossings(counts: &BranchCounts) -> [(&'static str, u64); 2] {
    [
        ("CROSS_4K", counts.across_small_pages),
        ("CROSS_2M", counts.across_huge_pages),
    ]
}

/// The shares of the kinds of branch, if the CPU told them.
pub fn write_statistics(out: &mut Vec<u8>, counts: &BranchCounts) {
    let total = counts.kinds.iter().sum();
    if total > 0 {
        put!(out, "\n#\n# Branch Statistics:\n#");
        let all = directions(counts)
            .into_iter()
            .chain(crossings(counts))
            .chain(kinds(counts));
        for (name, count) in all.filter(|(_, count)| *count > 0) {
            putf!(out, "\n{name:>8}: {:5.1}%", percent(count, total));
        }
    }
}

/// What follows a frame's name under `--branch-history`.
pub fn write_history(out: &mut Vec<u8>, history: &BranchHistory) {
    let passes = history.arrivals.count + history.departures;
    let mut notes: Vec<String> = Vec::new();
    if passes == 0 {
        notes.push("calltrace".into());
    } else if history.departures == 0 {
        let counts = &history.arrivals;
        let others = kinds(counts).filter(|(name, _)| *name != CONDITIONAL);
        let all = directions(counts)
            .into_iter()
            .chain(others)
            .chain(crossings(counts));
        notes.extend(
            all.filter(|(_, count)| *count > 0)
                .map(|(name, _)| name.into()),
        );
        let [predicted, aborted] =
            [counts.predicted, counts.aborted].map(|count| percent(count, passes) as f32);
        notes.extend((counts.predicted < passes).then(|| format!("predicted:{predicted:.1}%")));
        notes.extend((aborted >= NOTABLE_ABORT_PERCENT).then(|| format!("abort:{aborted:.1}%")));
    } else {
        let cycles = history.cycles / passes;
        let iterations = history.iterations.checked_div(history.departures);
        let iterations = iterations.unwrap_or_default();
        notes.extend((cycles > 0).then(|| format!("cycles:{cycles}")));
        notes.extend((iterations > 0).then(|| {
            format!(
                "iter:{iterations} avg_cycles:{}",
                history.loop_cycles / history.iterations
            )
        }));
    }
    if !notes.is_empty() {
        put!(out, " (");
        join(out, " ", notes);
        put!(out, ")");
    }
}

/// The branches in every frame of a call tree.
#[derive(Default)]
pub struct TreeSums {
    pub passes: u64,
    pub predicted: u64,
    pub aborted: u64,
    pub cycles: u64,
}

impl TreeSums {
    pub fn of(tree: &CallTree<'_>) -> Self {
        let (mut sums, mut pending) = (Self::default(), vec![tree]);
        while let Some(tree) = pending.pop() {
            for history in tree
                .frames
                .iter()
                .filter_map(|frame| frame.branches.as_deref())
            {
                sums.passes += history.arrivals.count + history.departures;
                sums.predicted += history.arrivals.predicted;
                sums.aborted += history.arrivals.aborted;
                sums.cycles += history.cycles;
            }
            pending.extend(&tree.children);
        }
        sums
    }
}
