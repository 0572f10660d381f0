//! From the readings of counters to the numbers that are printed.

use std::collections::{BTreeMap, BTreeSet};

use perf_format::Attr;

use super::metrics::Figure;
use super::topology::{Level, Part, Topology};

/// Where a counter counts, with -1 for any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub cpu: i32,
    pub tid: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub value: u64,
    pub enabled: u64,
    pub running: u64,
}

/// What each counter has counted since the start, by the index of its event.
pub type Readings = BTreeMap<(usize, Spot), Count>;

/// What printing needs to know of an event.
#[derive(Clone, Debug, Default)]
pub struct Event {
    pub name: Vec<u8>,
    pub attr: Attr,
    pub unit: Vec<u8>,
    pub scale: f64,
    pub cgroup: Option<String>,
    /// The PMU, if it is on some CPUs only.
    pub pmu: Option<String>,
    /// The earlier event that this one is added to: the same on another copy of an uncore PMU.
    pub joins: Option<usize>,
    pub is_supported: bool,
    pub is_hidden: bool,
    pub figures: Vec<Figure>,
}

/// Sets [`Event::joins`] on those of the events that are uncore.
pub fn join_copies(events: &mut [Event], is_uncore: impl Fn(usize) -> bool) {
    let (mut firsts, mut repeats) = (BTreeMap::new(), BTreeMap::new());
    for (index, event) in events.iter_mut().enumerate().filter(|it| is_uncore(it.0)) {
        let name = (event.name.clone(), event.cgroup.clone());
        // An event that was asked for twice is printed twice.
        let repeat = repeats.entry((name.clone(), event.attr.kind)).or_insert(0);
        *repeat += 1;
        event.joins =
            Some(*firsts.entry((name, *repeat)).or_insert(index)).filter(|it| *it != index);
    }
}

/// The mean of some numbers, and how far it can be trusted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    count: f64,
    pub value: f64,
    squares: f64,
}

impl Mean {
    pub fn add(&mut self, number: f64) {
        let before = self.value;
        self.count += 1.0;
        self.value += (number - before) / self.count;
        self.squares += (number - before) * (number - self.value);
    }

    /// The standard error.
    pub fn error(&self) -> f64 {
        (self.squares / (self.count - 1.0).max(1.0) / self.count.max(1.0)).sqrt()
    }

    pub fn error_percent(&self) -> f64 {
        if self.value == 0.0 {
            0.0
        } else {
            100.0 * self.error() / self.value
        }
    }
}

/// One event in one part.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    /// Over the runs.
    pub mean: Mean,
    pub latest: Count,
    pub cpus: usize,
}

impl Cell {
    pub fn was_counted(&self) -> bool {
        self.latest.enabled > 0 && self.latest.running > 0
    }
}

/// The counts of one interval, or of one or more runs.
#[derive(Debug, Default)]
pub struct Tally {
    pub cells: BTreeMap<(usize, Part), Cell>,
    /// In nanoseconds.
    pub elapsed: Mean,
}

/// How readings are added up.
pub struct Adding<'a> {
    pub events: &'a [Event],
    pub topology: &'a Topology,
    /// Whether to make up for the time that a counter was off the hardware.
    pub scales: bool,
}

impl Tally {
    /// Takes what was counted between two sets of readings as one more run.
    pub fn add(&mut self, how: &Adding<'_>, before: &Readings, now: &Readings, elapsed: u64) {
        let mut sums: BTreeMap<_, (Count, BTreeSet<i32>)> = BTreeMap::new();
        for (&(event, spot), count) in now {
            let rise = count.since(before.get(&(event, spot)).copied().unwrap_or_default());
            let event = how.events[event].joins.unwrap_or(event);
            let (sum, cpus) = sums.entry((event, how.topology.part(spot))).or_default();
            sum.value = sum.value.saturating_add(if how.scales {
                rise.scaled()
            } else {
                rise.value
            });
            sum.enabled = sum.enabled.saturating_add(rise.enabled);
            sum.running = sum.running.saturating_add(rise.running);
            cpus.insert(spot.cpu);
        }
        for (key, (mut sum, cpus)) in sums {
            if sum.running == 0 && how.topology.level != Level::Whole {
                // perf gives a part that was not counted no share of running time.
                sum.enabled = 0;
            }
            let cell = self.cells.entry(key).or_default();
            cell.mean.add(sum.value as f64);
            (cell.latest, cell.cpus) = (sum, cpus.len());
        }
        self.elapsed.add(elapsed as f64);
    }

    /// The mean count of an event, or NaN if it has none.
    pub fn value(&self, event: usize, part: Part) -> f64 {
        let cell = self
            .cells
            .get(&(event, part))
            .filter(|cell| cell.was_counted());
        cell.map_or(f64::NAN, |cell| cell.mean.value)
    }
}

impl Count {
    fn since(self, before: Self) -> Self {
        Self {
            value: self.value.saturating_sub(before.value),
            enabled: self.enabled.saturating_sub(before.enabled),
            running: self.running.saturating_sub(before.running),
        }
    }

    fn scaled(self) -> u64 {
        match self.running {
            0 => 0,
            running if running >= self.enabled => self.value,
            running => (self.value as f64 * self.enabled as f64 / running as f64) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// perf printed these two runs as 0.003430002 +- 0.001046775, which is 30.52%.
    #[test]
    fn the_error_is_that_of_the_mean() {
        let mut mean = Mean::default();
        [4_476_777.0, 2_383_227.0]
            .into_iter()
            .for_each(|run| mean.add(run));
        assert_eq!((mean.value, mean.error()), (3_430_002.0, 1_046_775.0));
        assert_eq!(format!("{:.2}", mean.error_percent()), "30.52");
    }

    #[test]
    fn copies_of_an_uncore_event_are_joined() {
        let event = |(name, kind): (&str, u32)| {
            let mut event = Event {
                name: name.into(),
                ..Event::default()
            };
            event.attr.kind.0 = kind;
            event
        };
        let mut events = [
            ("a", 20),
            ("b", 20),
            ("a", 21),
            ("b", 21),
            ("a", 20),
            ("a", 21),
        ]
        .map(event);
        join_copies(&mut events, |_| true);
        assert_eq!(
            events.map(|it| it.joins),
            [None, None, Some(0), Some(1), None, Some(4)]
        );
    }
}
