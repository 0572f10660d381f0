//! The options of a run, as a recording's STAT_CONFIG record keeps them.

use super::topology::Level;
use crate::compat::Release;

const LEVEL: u64 = 0;
const INTERVAL: u64 = 1;
const SCALE: u64 = 2;
/// It came when caches were put among the levels, which moved the later ones.
const CACHE_LEVEL: u64 = 3;

/// Each level's number in perf 6.1, and in perf 6.12 and later.
const LEVELS: [(Level, [u64; 2]); 7] = [
    (Level::Cpu, [0, 0]),
    (Level::Whole, [1, 1]),
    (Level::Socket, [2, 2]),
    (Level::Die, [3, 3]),
    (Level::Core, [4, 6]),
    (Level::Thread, [5, 7]),
    (Level::Node, [7, 9]),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub level: Level,
    /// In milliseconds, or 0.
    pub interval: u64,
    pub scales: bool,
}

impl Settings {
    /// A level that ferf lacks, such as that of caches, becomes the whole.
    pub fn from_terms(terms: &[(u64, u64)]) -> Self {
        let term = |key| terms.iter().find(|it| it.0 == key).map(|it| it.1);
        let numbering = usize::from(term(CACHE_LEVEL).is_some());
        let level = LEVELS
            .iter()
            .find(|it| Some(it.1[numbering]) == term(LEVEL));
        Self {
            level: level.map_or(Level::Whole, |it| it.0),
            interval: term(INTERVAL).unwrap_or(0),
            scales: term(SCALE) != Some(0),
        }
    }

    /// Terms that every release reads if there are such, and otherwise those of `release`.
    pub fn terms(self, release: Release) -> Vec<(u64, u64)> {
        let [older, newer] = LEVELS
            .iter()
            .find(|it| it.0 == self.level)
            .map_or([1; 2], |it| it.1);
        let is_newer = older != newer && release > Release::V6_1;
        let level = if is_newer { newer } else { older };
        let terms = [
            (LEVEL, level),
            (INTERVAL, self.interval),
            (SCALE, self.scales.into()),
        ];
        terms
            .into_iter()
            .chain(is_newer.then_some((CACHE_LEVEL, 0)))
            .collect()
    }
}
