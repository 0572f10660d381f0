//! Samples summed into rows.

mod build;
mod matrix;
mod order;
mod row;
mod standing;

use std::ops::Range;

pub use order::Criterion;
pub use row::{Measure, Row};

use crate::{Field, Key, NameTest, Profile, Totals};

/// What a [`Histogram`] is made of.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Grouping {
    /// The indices of the events. Each is a member, with its own figures in every row.
    pub events: Range<usize>,
    /// What tells rows apart. The [`Plan`](crate::Plan) must have had these keys: any other is 0.
    pub keys: Vec<Key>,
    /// Whether each sample also counts for every caller in its chain.
    pub children: bool,
    /// Whether rows can give call trees, which are those of the first member.
    pub trees: bool,
    /// Keeps only the rows of functions whose names pass.
    pub functions: Option<NameTest>,
    /// Keeps only some samples and rows.
    pub zoom: Zoom,
}

/// A part of a profile. The [`Plan`](crate::Plan) must have had the fields that it tests.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Zoom {
    /// Keeps the samples of threads with this name.
    pub comm: Option<Vec<u8>>,
    /// Keeps the samples that have these values.
    pub fields: Vec<(Field, u64)>,
    /// Keeps the rows whose code is in an image with this name.
    pub image: Option<Vec<u8>>,
}

impl Grouping {
    /// The samples of one event, by these keys.
    pub fn new(event: usize, keys: impl IntoIterator<Item = Key>) -> Self {
        Self {
            events: event..event + 1,
            keys: keys.into_iter().collect(),
            ..Self::default()
        }
    }
}

/// A stretch of an observation's call chain that runs to its end.
#[derive(Clone, Copy)]
struct Visit {
    observation: u32,
    /// As in an [`Origin`].
    position: u32,
}

/// Where a row was first seen, which decides what is shown for all that its keys leave open.
#[derive(Clone, Copy)]
struct Origin {
    observation: u32,
    /// 0 for the sampled place, else one more than the index of the frame.
    position: u32,
}

struct Entry {
    origin: Origin,
    /// The place, task and thread name of the origin, which would otherwise be far away in memory.
    place: u32,
    task: u32,
    comm: Option<u32>,
    /// The length of the longest visit.
    depth: u32,
    visits: Vec<Visit>,
}

/// One member's figures in one row.
#[derive(Clone, Default)]
struct Cell {
    own: Totals,
    /// The own period in the kernel and in processes.
    by_mode: [u64; 2],
    cumulative_period: u64,
    cumulative_latency: u64,
}

/// The samples of some events, summed by some keys.
pub struct Histogram<'a> {
    profile: &'a Profile,
    grouping: Grouping,
    entries: Vec<Entry>,
    /// For each entry, a cell for each member.
    cells: Vec<Cell>,
    /// The indices of the entries, in the order of the rows.
    order: Vec<u32>,
}

impl<'a> Histogram<'a> {
    /// Sums a profile's samples, and puts the rows in order.
    ///
    /// Rows that the criteria leave equal are in the order of their keys.
    pub fn new(profile: &'a Profile, grouping: Grouping, criteria: &[Criterion]) -> Self {
        let (entries, cells) = build::sum(profile, &grouping);
        let mut histogram = Self {
            profile,
            grouping,
            entries,
            cells,
            order: Vec::new(),
        };
        histogram.sort(criteria);
        histogram
    }

    /// The rows, in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.order.iter().map(|index| self.row(*index as usize))
    }

    /// The rows in no particular order, which is faster.
    pub fn unordered_rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.entries.len()).map(|index| self.row(index))
    }

    /// The sum of one member's own figures over all rows.
    pub fn total(&self, member: usize) -> Totals {
        let mut total = Totals::default();
        self.unordered_rows()
            .for_each(|row| total += &row.own(member));
        total
    }

    pub(crate) fn keys(&self) -> &[Key] {
        &self.grouping.keys
    }

    fn row(&self, index: usize) -> Row<'_> {
        Row {
            histogram: self,
            index,
        }
    }
}
