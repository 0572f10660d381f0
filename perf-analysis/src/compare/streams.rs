//! The paths through the code that most samples took.

use std::cmp::Reverse;

use crate::{CallTree, Frame, Histogram, Place, Threshold};

/// One whole call chain, with the branches that led to its samples.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stream<'a> {
    /// Its places, in the direction of the plan's chains.
    pub places: Vec<Place<'a>>,
    /// The period of its samples.
    pub period: u64,
    /// The cycles that its branches take, on average.
    pub cycles: u64,
}

impl<'a> Stream<'a> {
    /// The `count` hottest streams of a histogram that has trees, hottest first.
    pub fn hottest(histogram: &'a Histogram<'a>, count: usize) -> Vec<Self> {
        let mut streams: Vec<Self> = Vec::new();
        for row in histogram.rows() {
            let coldest = streams.get(count.saturating_sub(1));
            let least = coldest.map_or(0, |stream| stream.period);
            let tree = row.call_tree(Threshold::Period(least));
            gather(&tree, &mut Vec::new(), &mut streams);
            streams.sort_by_key(|stream| Reverse(stream.period));
            streams.truncate(count);
        }
        streams
    }

    /// Whether a stream of another recording passes through the same functions and lines.
    pub fn matches(&self, other: &Stream<'_>) -> bool {
        let is_same = |(own, other): (&Place<'_>, &Place<'_>)| {
            own.name() == other.name()
                && own.line().map(|_| own.line_name()) == other.line().map(|_| other.line_name())
        };
        self.places.len() == other.places.len()
            && self.places.iter().zip(&other.places).all(is_same)
    }
}

fn gather<'a, 't>(
    tree: &'t CallTree<'a>,
    above: &mut Vec<&'t Frame<'a>>,
    streams: &mut Vec<Stream<'a>>,
) {
    let depth = above.len();
    above.extend(&tree.frames);
    if tree.own.period > 0 && !above.is_empty() {
        let histories = above.iter().filter_map(|frame| frame.branches.as_deref());
        streams.push(Stream {
            places: above.iter().map(|frame| frame.place).collect(),
            period: tree.own.period,
            cycles: histories
                .filter_map(|it| it.cycles.checked_div(it.arrivals.count + it.departures))
                .sum(),
        });
    }
    for child in &tree.children {
        gather(child, above, streams);
    }
    above.truncate(depth);
}
