//! What `list` can show.

use std::collections::BTreeSet;

use perf_format::EventType;
use perf_record::event::{Catalog, Generic, Pmu};

use crate::stat::metrics::METRICS;

/// What the events count whose names do not say it.
const DESCRIPTIONS: [(&str, &str); 17] = [
    (
        "alignment-faults",
        "Unaligned accesses that the kernel carried out",
    ),
    ("bpf-output", "Records that BPF programs write"),
    ("cgroup-switches", "Switches to a task of another cgroup"),
    ("context-switches", "Times that a task left its CPU"),
    ("cpu-clock", "Time, by the timer of each CPU"),
    ("cpu-migrations", "Moves of a task to another CPU"),
    (
        "dummy",
        "Nothing; it carries the records about tasks and mappings",
    ),
    ("emulation-faults", "Instructions that the kernel emulated"),
    ("major-faults", "Page faults that waited for I/O"),
    ("minor-faults", "Page faults that needed no I/O"),
    ("page-faults", "Page faults of both kinds"),
    ("task-clock", "Time that the task ran"),
    ("duration_time", "Nanoseconds that passed"),
    ("system_time", "Nanoseconds of CPU time in the kernel"),
    ("user_time", "Nanoseconds of CPU time in user code"),
    (
        "cache-references",
        "Accesses, most often to the last level of cache",
    ),
    (
        "ref-cycles",
        "Cycles at a constant rate, whatever the CPU's frequency",
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Sysfs,
    Tracepoint,
    Cache,
    Hardware,
    Software,
    Tool,
    Raw,
    Breakpoint,
    Metric,
    MetricGroup,
}

pub struct Entry {
    pub kind: Kind,
    pub pmu: String,
    pub name: String,
    pub alias: Option<String>,
    pub description: Option<String>,
    pub encoding: Option<String>,
    /// The factor and the unit, as in `1e-6msec`.
    pub scale: Option<String>,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::Sysfs,
        Self::Tracepoint,
        Self::Cache,
        Self::Hardware,
        Self::Software,
        Self::Tool,
        Self::Raw,
        Self::Breakpoint,
        Self::Metric,
    ];

    /// The heading, if it has one.
    pub fn topic(self) -> &'static str {
        match self {
            Self::Cache => "legacy cache",
            Self::Hardware => "legacy hardware",
            Self::Software => "software",
            Self::Tool => "tool",
            Self::Metric => "Metrics",
            Self::MetricGroup => "Metric Groups",
            _ => "",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Tracepoint => "Tracepoint event",
            Self::Raw => "Raw event descriptor",
            Self::Breakpoint => "Hardware breakpoint",
            Self::Metric | Self::MetricGroup => "",
            _ => "Kernel PMU event",
        }
    }

    /// Whether its entries show how to write an event, and are not names.
    pub fn is_syntax(self) -> bool {
        matches!(self, Self::Raw | Self::Breakpoint)
    }

    /// `has_copies` keeps numbered PMUs apart. Without `encodes`, tracepoints' ids are not read.
    pub fn entries(
        self,
        catalog: &Catalog,
        has_copies: bool,
        encodes: bool,
    ) -> Result<Vec<Entry>, perf_record::Error> {
        let pmus = || distinct_pmus(catalog, has_copies);
        Ok(match self {
            Self::Sysfs => pmus()
                .flat_map(|(name, pmu)| sysfs_events(name, pmu))
                .collect(),
            Self::Tracepoint => {
                let entry = |(subsystem, name)| {
                    let mut entry = self.entry("tracepoint", format!("{subsystem}:{name}"));
                    let event = encodes
                        .then(|| catalog.parse(&entry.name).ok()?.pop())
                        .flatten();
                    entry.encoding =
                        event.map(|it| format!("tracepoint/config={:#x}/", it.attr.config));
                    entry
                };
                catalog.tracepoints()?.into_iter().map(entry).collect()
            }
            Self::Cache | Self::Hardware | Self::Software | Self::Tool => {
                self.generic_events(catalog)
            }
            Self::Raw => [self.entry("", "rNNN")]
                .into_iter()
                .chain(pmus().filter_map(|(name, pmu)| raw_syntax(name, pmu)))
                .collect(),
            Self::Breakpoint => vec![self.entry("breakpoint", "mem:<addr>[/len][:access]")],
            Self::Metric => {
                let entries = METRICS.iter().map(|metric| Entry {
                    description: Some(format!("{} / {}", metric.top, metric.bottom)),
                    ..self.entry("", metric.name)
                });
                sorted(entries.collect())
            }
            Self::MetricGroup => {
                let groups: BTreeSet<&str> = METRICS.iter().map(|it| it.group()).collect();
                groups
                    .into_iter()
                    .map(|name| self.entry("", name))
                    .collect()
            }
        })
    }

    fn entry(self, pmu: &str, name: impl Into<String>) -> Entry {
        Entry {
            kind: self,
            pmu: pmu.into(),
            name: name.into(),
            alias: None,
            description: None,
            encoding: None,
            scale: None,
        }
    }

    /// Hardware and cache events are listed only where there is a PMU for them.
    fn generic_events(self, catalog: &Catalog) -> Vec<Entry> {
        let mut entries = Vec::new();
        for generic in Generic::all() {
            let cores = catalog
                .pmus()
                .iter()
                .filter(|it| it.is_core)
                .map(|it| it.name.as_str());
            let (kind, pmu) = match generic.kind {
                EventType::HARDWARE => (Self::Hardware, cores.min()),
                EventType::HW_CACHE => (Self::Cache, cores.min()),
                EventType::SOFTWARE => (Self::Software, Some("software")),
                _ => (Self::Tool, Some("tool")),
            };
            let Some(pmu) = pmu.filter(|_| kind == self) else {
                continue;
            };
            let (usual, event) = (&generic.names[0], generic.selector());
            let description = DESCRIPTIONS
                .iter()
                .find(|it| it.0 == usual)
                .map(|it| it.1.to_owned());
            entries.extend(generic.names.iter().map(|name| Entry {
                description: if name == usual {
                    description.clone()
                } else {
                    Some(format!("The same as {usual}"))
                },
                encoding: match self {
                    Self::Software => Some(format!("software/config={:#x}/", generic.config)),
                    Self::Tool => None,
                    _ => Some(format!("{}:{:#x}", generic.kind.0, generic.config)),
                },
                scale: scale(event.scale, event.unit.as_deref()),
                ..self.entry(pmu, name)
            }));
        }
        sorted(entries)
    }
}

/// The PMUs and their names, with one for all the copies of an uncore PMU unless `has_copies`.
fn distinct_pmus(catalog: &Catalog, has_copies: bool) -> impl Iterator<Item = (&str, &Pmu)> {
    let mut seen = BTreeSet::new();
    catalog.pmus().iter().filter_map(move |pmu| {
        let stem = pmu
            .name
            .trim_end_matches(|it: char| it.is_ascii_digit())
            .strip_suffix('_');
        let name = stem
            .filter(|_| pmu.is_uncore() && !has_copies)
            .unwrap_or(&pmu.name);
        seen.insert(name).then_some((name, pmu))
    })
}

fn sysfs_events(name: &str, pmu: &Pmu) -> Vec<Entry> {
    let mut entries = Vec::new();
    for alias in pmu.aliases() {
        let open = alias.terms.split(',').filter(|term| term.ends_with("=?"));
        let terms: Vec<&str> = [alias.name.as_str()].into_iter().chain(open).collect();
        let full = format!("{name}/{}/", terms.join(","));
        let (usual, other) = if pmu.is_core {
            (alias.name.clone(), Some(full))
        } else {
            (full, None)
        };
        entries.push(Entry {
            alias: other,
            encoding: Some(format!("{name}/{}/", alias.terms)),
            scale: scale(alias.scale, alias.unit.as_deref()),
            ..Kind::Sysfs.entry(name, usual)
        });
    }
    // These are events in themselves.
    if ["intel_pt", "intel_bts", "cs_etm", "arm_spe"]
        .iter()
        .any(|it| name.starts_with(it))
    {
        entries.push(Kind::Sysfs.entry(name, format!("{name}//")));
    }
    entries
}

fn raw_syntax(name: &str, pmu: &Pmu) -> Option<Entry> {
    let term = |(term, max): (String, u64)| match max {
        1 => term,
        2..=4096 => format!("{term}=0..{max}"),
        _ => format!("{term}=0..{max:#x}"),
    };
    let terms: Vec<String> = pmu.terms().into_iter().map(term).collect();
    (!terms.is_empty())
        .then(|| Kind::Raw.entry(name, format!("{name}/{}/modifier", terms.join(","))))
}

fn scale(factor: Option<f64>, unit: Option<&str>) -> Option<String> {
    (factor.is_some() || unit.is_some())
        .then(|| format!("{:e}{}", factor.unwrap_or(1.0), unit.unwrap_or_default()))
}

fn sorted(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by_cached_key(|it| it.name.to_lowercase());
    entries
}
