//! The figures that are derived from counts, such as instructions per cycle.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use perf_format::{AttrFlags, EventType};
use perf_record::event::Generic;

use super::tally::{Event, Tally};
use super::topology::Part;

/// In the tables below, `cpu-clock` or `task-clock`, whichever suits the target.
pub const CLOCK: &str = "task-clock";
/// In the tables below, the time on the wall.
pub const ELAPSED: &str = "duration_time";

/// One of perf 7.3's figures: `top / bottom * factor`.
#[derive(Debug)]
pub struct Metric {
    pub name: &'static str,
    /// How many `-d` it takes.
    pub detail: u8,
    /// The event on whose line it is printed.
    pub line: &'static str,
    pub top: &'static str,
    pub bottom: &'static str,
    factor: f64,
    unit: &'static str,
    /// The values that are good.
    good: Option<(f64, f64)>,
}

const fn metric(
    name: &'static str,
    top: &'static str,
    bottom: &'static str,
    factor: f64,
    unit: &'static str,
) -> Metric {
    Metric {
        name,
        detail: 0,
        line: top,
        top,
        bottom,
        factor,
        unit,
        good: None,
    }
}

const fn miss_rate(
    name: &'static str,
    detail: u8,
    misses: &'static str,
    all: &'static str,
) -> Metric {
    Metric {
        detail,
        ..metric(name, misses, all, 100.0, "%").good(0.0, 5.0)
    }
}

impl Metric {
    const fn good(self, least: f64, most: f64) -> Self {
        Self {
            good: Some((least, most)),
            ..self
        }
    }

    const fn beside_bottom(self) -> Self {
        Self {
            line: self.bottom,
            ..self
        }
    }

    pub fn group(&self) -> &'static str {
        ["Default", "Default2", "Default3", "Default4"][usize::from(self.detail)]
    }
}

const FRONT: &str = "stalled-cycles-frontend";
const BACK: &str = "stalled-cycles-backend";

/// In the order of their lines.
#[rustfmt::skip]
pub static METRICS: [Metric; 17] = [
    metric("cs_per_second", "context-switches", CLOCK, 1e9, "cs/sec"),
    metric("migrations_per_second", "cpu-migrations", CLOCK, 1e9, "migrations/sec"),
    metric("page_faults_per_second", "page-faults", CLOCK, 1e9, "faults/sec"),
    metric("CPUs_utilized", CLOCK, ELAPSED, 1.0, "CPUs"),
    miss_rate("l1d_miss_rate", 1, "L1-dcache-load-misses", "L1-dcache-loads"),
    miss_rate("l1_prefetch_miss_rate", 3, "L1-dcache-prefetch-misses", "L1-dcache-prefetches").beside_bottom(),
    miss_rate("l1i_miss_rate", 2, "L1-icache-load-misses", "L1-icache-loads"),
    miss_rate("llc_miss_rate", 1, "LLC-load-misses", "LLC-loads").beside_bottom(),
    miss_rate("branch_miss_rate", 0, "branch-misses", "branches"),
    metric("branch_frequency", "branches", CLOCK, 1e3, "M/sec"),
    metric("cycles_frequency", "cpu-cycles", CLOCK, 1.0, "GHz"),
    metric("insn_per_cycle", "instructions", "cpu-cycles", 1.0, "instructions").good(1.0, f64::INFINITY),
    metric("frontend_cycles_idle", FRONT, "cpu-cycles", 1.0, "").good(0.0, 0.1),
    metric("backend_cycles_idle", BACK, "cpu-cycles", 1.0, "").good(0.0, 0.2),
    metric("stalled_cycles_per_instruction", BACK, "instructions", 1.0, ""),
    miss_rate("dtlb_miss_rate", 2, "dTLB-load-misses", "dTLB-loads").beside_bottom(),
    miss_rate("itlb_miss_rate", 2, "iTLB-load-misses", "iTLB-loads").beside_bottom(),
];

/// What perf 6 prints beside an event if the other was counted too. Any other event gets a rate.
#[rustfmt::skip]
const OLDER: [(&str, &str, Style, &str); 12] = [
    (CLOCK, ELAPSED, Style::Places(3), "CPUs utilized"),
    ("cycles", CLOCK, Style::Places(3), "GHz"),
    ("instructions", "cycles", Style::Ratio, "insn per cycle"),
    (FRONT, "cycles", Style::Percent, "frontend cycles idle"),
    (BACK, "cycles", Style::Percent, "backend cycles idle"),
    ("branch-misses", "branches", Style::Percent, "of all branches"),
    ("cache-misses", "cache-references", Style::Percent, "of all cache refs"),
    ("L1-dcache-load-misses", "L1-dcache-loads", Style::Percent, "of all L1-dcache accesses"),
    ("L1-icache-load-misses", "L1-icache-loads", Style::Percent, "of all L1-icache accesses"),
    ("LLC-load-misses", "LLC-loads", Style::Percent, "of all LL-cache accesses"),
    ("dTLB-load-misses", "dTLB-loads", Style::Percent, "of all dTLB cache accesses"),
    ("iTLB-load-misses", "iTLB-loads", Style::Percent, "of all iTLB cache accesses"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    Places(usize),
    Ratio,
    Percent,
    /// With K, M or G before its unit.
    Rate,
}

/// A figure whose events have been found.
#[derive(Clone, Debug)]
pub struct Figure {
    /// The highest of these is divided.
    tops: Vec<usize>,
    /// `None` for the time that elapsed.
    bottom: Option<usize>,
    factor: f64,
    style: Style,
    unit: String,
    good: Option<(f64, f64)>,
    /// Whether it is printed even without a value.
    is_named: bool,
}

/// A figure, ready to be printed.
pub struct Derived {
    pub value: f64,
    /// Eight columns wide.
    pub text: String,
    pub unit: String,
    pub is_good: Option<bool>,
}

impl Derived {
    /// The text without its padding and sign of per cent, or nothing if it is no number.
    pub fn digits(&self) -> &str {
        self.text
            .trim_matches(|letter: char| !letter.is_ascii_digit())
    }
}

impl Figure {
    /// Its column under `--metric-only`. As in perf 6, a rate has none: its unit varies.
    pub fn heading(&self) -> Option<&str> {
        (self.style != Style::Rate).then_some(&self.unit)
    }

    pub fn of(&self, tally: &Tally, part: Part) -> Option<Derived> {
        let top = self
            .tops
            .iter()
            .map(|&it| tally.value(it, part))
            .fold(f64::NAN, f64::max);
        let bottom = self
            .bottom
            .map_or(tally.elapsed.value, |it| tally.value(it, part));
        let (mut value, mut unit) = (top / bottom * self.factor, self.unit.clone());
        let text = match self.style {
            _ if !value.is_finite() && !self.is_named => return None,
            _ if !value.is_finite() => {
                value = f64::NAN;
                format!("{:>8}", "nan")
            }
            Style::Places(places) => format!("{value:8.places$}"),
            Style::Ratio => format!("{value:7.2} "),
            Style::Percent => format!("{value:7.2}%"),
            Style::Rate => {
                for prefix in ['K', 'M', 'G'] {
                    if value > 1000.0 {
                        (value, unit) = (value / 1000.0, format!("{prefix}{}", self.unit));
                    }
                }
                format!("{value:8.3}")
            }
        };
        let is_good = self
            .good
            .filter(|_| !value.is_nan())
            .map(|(least, most)| (least..=most).contains(&value));
        Some(Derived {
            value,
            text,
            unit,
            is_good,
        })
    }
}

/// What an event counts, if that is the same on every machine. The two clocks are one.
type Role = (EventType, u64);

fn role_named(name: &str) -> Option<Role> {
    Generic::named(name).map(|it| role(it.kind, it.config))
}

fn role(kind: EventType, config: u64) -> Role {
    match (kind, config) {
        (EventType::SOFTWARE, 0) => (kind, 1),
        // The upper half names the PMU of a hybrid processor.
        _ => (kind, config & u64::from(u32::MAX)),
    }
}

impl Event {
    fn role(&self) -> Option<Role> {
        use EventType as T;
        match self.attr.kind {
            T::HARDWARE | T::SOFTWARE | T::HW_CACHE => Some(role(self.attr.kind, self.attr.config)),
            T::TRACEPOINT => None,
            // sysfs has encodings of its own for `instructions` and others.
            _ => self
                .name
                .to_str()
                .ok()?
                .split([':', '/', ','])
                .take(2)
                .find_map(role_named),
        }
    }

    pub fn counts(&self, name: &str) -> bool {
        self.role()
            .is_some_and(|role| Some(role) == role_named(name))
    }

    /// What two events must share for their ratio to mean anything. A clock goes with any.
    fn setting(&self, role: Role) -> Setting {
        use AttrFlags as F;
        let excluded =
            F::EXCLUDE_USER | F::EXCLUDE_KERNEL | F::EXCLUDE_HV | F::EXCLUDE_HOST | F::EXCLUDE_IDLE;
        match Some(role) == role_named(CLOCK) {
            true => (role, self.cgroup.clone(), None, 0),
            false => (
                role,
                self.cgroup.clone(),
                self.pmu.clone(),
                (self.attr.flags & excluded).bits(),
            ),
        }
    }
}

type Setting = (Role, Option<String>, Option<String>, u64);

/// The first event with each role and setting.
struct Partners(BTreeMap<Setting, usize>);

impl Partners {
    fn among(events: &[Event]) -> Self {
        let keyed = |(index, event): (usize, &Event)| Some((event.setting(event.role()?), index));
        Self(events.iter().enumerate().rev().filter_map(keyed).collect())
    }

    fn find(&self, event: &Event, name: &str) -> Option<usize> {
        self.0.get(&event.setting(role_named(name)?)).copied()
    }

    fn bottom(&self, event: &Event, name: &str) -> Option<Option<usize>> {
        if name == ELAPSED {
            Some(None)
        } else {
            self.find(event, name).map(Some)
        }
    }
}

/// Puts each metric beside those of the events that are `chosen` for it.
pub fn attach(events: &mut [Event], metrics: &[&Metric], chosen: impl Fn(usize) -> bool) {
    let partners = Partners::among(events);
    for (index, event) in events.iter_mut().enumerate().filter(|it| chosen(it.0)) {
        let figure = |metric: &&Metric| {
            let top = if metric.top == metric.line {
                index
            } else {
                partners.find(event, metric.top)?
            };
            // Stalls for each instruction are those of whichever end has more.
            let other = partners
                .find(event, FRONT)
                .filter(|_| metric.bottom == "instructions");
            Some(Figure {
                tops: [top].into_iter().chain(other).collect(),
                bottom: partners.bottom(event, metric.bottom)?,
                factor: metric.factor,
                style: Style::Places(if metric.unit.is_empty() { 2 } else { 1 }),
                unit: format!("{}  {}", metric.unit, metric.name)
                    .trim_start()
                    .into(),
                good: metric.good,
                is_named: true,
            })
        };
        event.figures = metrics
            .iter()
            .filter(|it| event.counts(it.line))
            .filter_map(figure)
            .collect();
    }
}

/// Gives each event that has no figure those of perf 6.
pub fn attach_older(events: &mut [Event]) {
    let partners = Partners::among(events);
    for (index, event) in events
        .iter_mut()
        .enumerate()
        .filter(|it| it.1.figures.is_empty())
    {
        let figure = |tops, bottom, style, unit: &str| {
            Some(Figure {
                tops,
                bottom: partners.bottom(event, bottom)?,
                factor: match style {
                    Style::Percent => 100.0,
                    Style::Rate => 1e9,
                    _ => 1.0,
                },
                style,
                unit: unit.into(),
                good: None,
                is_named: false,
            })
        };
        let own = OLDER.iter().find(|it| event.counts(it.0));
        let &(_, bottom, style, unit) = own.unwrap_or(&("", CLOCK, Style::Rate, "/sec"));
        let stalls = [FRONT, BACK]
            .iter()
            .filter_map(|name| partners.find(event, name));
        let stalls = (event.counts("instructions")).then(|| {
            figure(
                stalls.collect(),
                "instructions",
                Style::Ratio,
                "stalled cycles per insn",
            )
        });
        event.figures = figure(vec![index], bottom, style, unit)
            .into_iter()
            .chain(stalls.flatten())
            .collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stat::tally::{Adding, Count, Readings, Spot};
    use crate::stat::topology::Topology;

    #[test]
    fn figures_pair_events_of_one_kind_of_core() {
        let counts = [
            ("task-clock", None, 2_000_000),
            ("cpu-cycles", Some("cpu_atom"), 1_000_000),
            ("cpu-cycles", Some("cpu_core"), 5_000_000),
            ("instructions", Some("cpu_atom"), 700_000),
            ("instructions", Some("cpu_core"), 12_000_000),
            ("branches", Some("cpu_core"), 80_000),
            ("branch-misses", Some("cpu_core"), 1_200),
        ];
        let (mut events, mut readings) = (Vec::new(), Readings::new());
        for (name, pmu, value) in counts {
            readings.insert(
                (events.len(), Spot { cpu: -1, tid: 1 }),
                Count {
                    value,
                    enabled: 1,
                    running: 1,
                },
            );
            let mut event = Event {
                pmu: pmu.map(Into::into),
                ..Event::default()
            };
            match pmu {
                Some(pmu) => {
                    (event.name, event.attr.kind) =
                        (format!("{pmu}/{name}/").into(), EventType::RAW)
                }
                None => event.attr = Generic::named(name).unwrap().selector().attr,
            }
            events.push(event);
        }
        attach(&mut events, &METRICS.iter().collect::<Vec<_>>(), |_| true);
        let (mut tally, topology) = (Tally::default(), &Topology::default());
        tally.add(
            &Adding {
                events: &events,
                topology,
                scales: true,
            },
            &Readings::new(),
            &readings,
            4_000_000,
        );
        let figures = events
            .iter()
            .flat_map(|it| &it.figures)
            .filter_map(|it| it.of(&tally, Part::default()));
        let figures: Vec<String> = figures
            .map(|it| format!("{} {} {:?}", it.text.trim(), it.unit, it.is_good))
            .collect();
        let expected = [
            "0.5 CPUs  CPUs_utilized None",
            "0.5 GHz  cycles_frequency None",
            "2.5 GHz  cycles_frequency None",
            "0.7 instructions  insn_per_cycle Some(false)",
            "2.4 instructions  insn_per_cycle Some(true)",
            "40.0 M/sec  branch_frequency None",
            "1.5 %  branch_miss_rate Some(true)",
        ];
        assert_eq!(figures, expected);
    }
}
