//! A source of events, as its directory in sysfs describes it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cpus;

/// A source of events.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pmu {
    /// The name of its directory.
    pub name: String,
    /// The type that its events have.
    pub kind: u32,
    /// Its directory.
    pub path: PathBuf,
    /// The CPUs that have it, or on which it is read, unless that is all of them.
    pub cpus: Option<Vec<u32>>,
    /// Whether it is the processor's own, which counts cycles and instructions.
    pub is_core: bool,
}

/// A name that a PMU gives to a list of terms.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Alias {
    /// The name.
    pub name: String,
    /// The terms, such as `event=0x3c,umask=0x1`. A value of `?` is left to the user.
    pub terms: String,
    /// The unit of its scaled counts.
    pub unit: Option<String>,
    /// The factor that turns its counts into that unit.
    pub scale: Option<f64>,
}

/// Where the value of a term goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Format {
    /// 0 for `config`, 1 for `config1`, and so on.
    pub word: usize,
    pub mask: u64,
}

pub(super) const CONFIG_WORDS: [&str; 5] = ["config", "config1", "config2", "config3", "config4"];

impl Format {
    /// Reads `config1:0-7,32-35`.
    fn parse(text: &str) -> Option<Self> {
        let (word, ranges) = text.split_once(':')?;
        let word = CONFIG_WORDS.iter().position(|it| *it == word)?;
        let bits = cpus::parse(ranges).ok()?.into_iter();
        let mask = bits
            .map(|bit| 1_u64.checked_shl(bit))
            .sum::<Option<u64>>()?;
        Some(Self { word, mask })
    }

    pub fn max(self) -> u64 {
        u64::MAX.unbounded_shr(self.mask.count_zeros())
    }

    /// Spreads a value over the bits of the mask, from the lowest up.
    pub fn spread(self, value: u64) -> u64 {
        let places = (0..u64::BITS).filter(|place| self.mask >> place & 1 == 1);
        places
            .enumerate()
            .map(|(bit, place)| (value >> bit & 1) << place)
            .sum()
    }
}

impl Pmu {
    pub(super) fn at(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_owned();
        let (own, readers) = (read(&path.join("cpus")), read(&path.join("cpumask")));
        Some(Self {
            kind: read(&path.join("type"))?.parse().ok()?,
            is_core: own.is_some() || name == "cpu" || name == "cpum_cf",
            cpus: readers.or(own).and_then(|list| cpus::parse(&list).ok()),
            name,
            path,
        })
    }

    /// Whether it belongs to a package or a device, and so cannot tell tasks apart.
    pub fn is_uncore(&self) -> bool {
        !self.is_core && self.cpus.is_some()
    }

    /// The bits of `config` that a term sets, unless there is no such term or it sets another word.
    pub(crate) fn format_mask(&self, term: &str) -> Option<u64> {
        self.format(term)
            .filter(|it| it.word == 0)
            .map(|it| it.mask)
    }

    /// Its own terms, by name, each with the largest value that it takes.
    pub fn terms(&self) -> Vec<(String, u64)> {
        let with_max = |name: String| self.format(&name).map(|format| (name, format.max()));
        self.names_in("format")
            .into_iter()
            .filter_map(with_max)
            .collect()
    }

    /// What it says that it can do, by name.
    pub(crate) fn caps(&self) -> Vec<(String, String)> {
        let with_value = |name: String| self.file("caps", &name).map(|value| (name, value));
        self.names_in("caps")
            .into_iter()
            .filter_map(with_value)
            .collect()
    }

    /// Its events, by name.
    pub fn aliases(&self) -> Vec<Alias> {
        self.alias_names()
            .filter_map(|name| self.exact_alias(name))
            .collect()
    }

    pub(super) fn alias_names(&self) -> impl Iterator<Item = String> {
        let is_property = |name: &str| {
            [".unit", ".scale", ".per-pkg", ".snapshot"]
                .iter()
                .any(|it| name.ends_with(it))
        };
        self.names_in("events")
            .into_iter()
            .filter(move |name| !is_property(name))
    }

    /// Its event with this name, in either case.
    pub(super) fn alias(&self, name: &str) -> Option<Alias> {
        self.exact_alias(
            self.alias_names()
                .find(|it| it.eq_ignore_ascii_case(name))?,
        )
    }

    fn exact_alias(&self, name: String) -> Option<Alias> {
        let property = |suffix| self.file("events", &format!("{name}.{suffix}"));
        Some(Alias {
            terms: self.file("events", &name)?,
            unit: property("unit"),
            scale: property("scale").and_then(|scale| scale.parse().ok()),
            name,
        })
    }

    pub(super) fn format(&self, term: &str) -> Option<Format> {
        Format::parse(&self.file("format", term)?)
    }

    /// Whether `pattern` is a glob for it, or its name without `uncore_` or the number of a copy.
    pub(super) fn answers_to(&self, pattern: &str) -> bool {
        fn short(name: &str) -> &str {
            name.strip_prefix("uncore_").unwrap_or(name)
        }
        // A few letters from a to f are more likely to be part of a name than an address.
        let is_number = |part: &str| {
            part.chars()
                .all(|it| it.is_ascii_digit() || (it.is_ascii_hexdigit() && part.len() > 2))
        };
        let is_match = |name: &str| {
            let suffix = short(name).strip_prefix(short(pattern));
            suffix.is_some_and(|it| it.split('_').all(is_number))
                || glob::Pattern::new(short(pattern)).is_ok_and(|it| it.matches(short(name)))
        };
        (self.is_core && pattern == "default_core")
            || is_match(&self.name)
            || read(&self.path.join("alias")).is_some_and(|name| is_match(&name))
    }

    /// The terms that its events have unless they say otherwise. Only Intel PT has any.
    pub(super) fn default_terms(&self) -> Vec<(&'static str, u64)> {
        if self.name != "intel_pt" {
            return Vec::new();
        }
        let cap = |name| u64::from_str_radix(&self.file("caps", name)?, 16).ok();
        // The allowed period that is closest to 3 without passing it, or else the shortest.
        let period = |switch, periods| {
            let allowed = cap(periods).filter(|it| *it != 0 && cap(switch) != Some(0))?;
            let closest = (allowed & 0b1111).checked_ilog2();
            Some(u64::from(closest.unwrap_or(allowed.trailing_zeros())))
        };
        let mut terms = vec![("tsc", 1)];
        if let Some(mtc) = period("mtc", "mtc_periods") {
            terms.extend([("mtc", 1), ("mtc_period", mtc)]);
            terms.extend(period("psb_cyc", "psb_periods").map(|psb| ("psb_period", psb)));
        }
        if self.format("pt").and(self.format("branch")).is_some() {
            terms.extend([("pt", 1), ("branch", 1)]);
        }
        terms
    }

    fn file(&self, directory: &str, name: &str) -> Option<String> {
        read(&self.path.join(directory).join(name))
    }

    fn names_in(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path.join(directory))
            .into_iter()
            .flatten()
            .flatten();
        let mut names: Vec<String> = entries
            .filter_map(|it| it.file_name().into_string().ok())
            .collect();
        names.sort_unstable();
        names
    }
}

fn read(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().into())
}
