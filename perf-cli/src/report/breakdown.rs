//! Columns that split a row's memory accesses by one part of their data source.

use foldhash::HashMap;
use perf_analysis::{Field, Grouping, Histogram, Key, Profile, Row};

const SOURCE: Field = Field::DataSource(u64::MAX);
/// The key that a plan needs for these columns.
pub const KEY: Key = Key::Field(SOURCE);
/// The width of one part.
pub const PART_WIDTH: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breakdown {
    Operation,
    Cache,
    Memory,
    Snoop,
    Tlb,
}

impl Breakdown {
    /// The parts, in the order that they are shown. The last takes all that the others do not.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Operation => &["Load", "Store", "Ld+St", "Pfetch", "Exec", "Other"],
            Self::Cache => &["L1", "L2", "L3", "L4", "L1-buf", "L2-buf", "Other"],
            Self::Memory => &["RAM", "MSC", "Uncach", "CXL", "IO", "PMEM", "Other"],
            Self::Snoop => &["Hit", "HitM", "Miss", "Other"],
            Self::Tlb => &["L1-Hit", "L2-Hit", "L?-Hit", "Miss", "Other"],
        }
    }

    /// The values are those of `PERF_MEM_*` in the kernel's `perf_event.h`.
    fn part(self, source: u64) -> usize {
        let bits = |first: u32, count: u32| source >> first & ((1 << count) - 1);
        // A part has either one of the exact values, or, failing that, one of the flags.
        let (value, exact, flags): (u64, &[u64], &[u64]) = match self {
            Self::Operation => (bits(0, 5), &[0x2, 0x4, 0x6], &[0x8, 0x10]),
            Self::Cache => (bits(33, 4), &[0x1, 0x2, 0x3, 0x4, 0xc, 0x5], &[]),
            Self::Memory => (bits(33, 4), &[0xd, 0x6, 0x8, 0x9, 0xa, 0xe], &[]),
            Self::Snoop => (bits(19, 5), &[0x4, 0x10, 0x8], &[]),
            Self::Tlb => (bits(26, 7), &[0xa, 0x12, 0x1a], &[0x4]),
        };
        let flagged = || {
            exact.len()
                + flags
                    .iter()
                    .position(|flag| value & flag != 0)
                    .unwrap_or(flags.len())
        };
        exact
            .iter()
            .position(|own| *own == value)
            .unwrap_or_else(flagged)
    }
}

/// The data sources of each row of a histogram, with their periods.
#[derive(Default)]
pub struct Sources {
    keys: Vec<Key>,
    by_row: HashMap<Vec<u128>, Vec<(u64, u64)>>,
}

impl Sources {
    pub fn new(profile: &Profile, mut grouping: Grouping) -> Self {
        let mut sources = Self {
            keys: grouping.keys.clone(),
            by_row: HashMap::default(),
        };
        grouping.keys.push(KEY);
        grouping.trees = false;
        for row in Histogram::new(profile, grouping, &[]).rows() {
            let identity = sources.identity(&row);
            sources
                .by_row
                .entry(identity)
                .or_default()
                .push((row.field(SOURCE), row.own(0).period));
        }
        sources
    }

    fn identity(&self, row: &Row<'_>) -> Vec<u128> {
        self.keys.iter().map(|key| row.identity(*key)).collect()
    }

    /// The names of the parts that any row has.
    pub fn used(&self, breakdown: Breakdown) -> Vec<&'static str> {
        let mut used = vec![false; breakdown.names().len()];
        self.by_row
            .values()
            .flatten()
            .for_each(|(source, period)| used[breakdown.part(*source)] |= *period > 0);
        breakdown
            .names()
            .iter()
            .zip(used)
            .filter_map(|(name, used)| used.then_some(*name))
            .collect()
    }

    /// The period of one named part of a row.
    pub fn period(&self, row: &Row<'_>, breakdown: Breakdown, name: &str) -> u64 {
        let sources = self.by_row.get(&self.identity(row)).into_iter().flatten();
        let chosen =
            sources.filter(|(source, _)| breakdown.names()[breakdown.part(*source)] == name);
        chosen.fold(0, |sum: u64, (_, period)| sum.saturating_add(*period))
    }
}
