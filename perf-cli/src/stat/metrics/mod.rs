//! The figures that are derived from counts, such as instructions per cycle.

mod attach;

pub use self::attach::{attach, attach_older};
use super::tally::Tally;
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
