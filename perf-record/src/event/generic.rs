//! The events whose names and encodings are the same on every machine.

use perf_format::EventType;

use super::Selector;

/// perf's number for the events that it counts itself. No kernel has it.
const TOOL: EventType = EventType(0xffff_fffe);

/// The names of each configuration, in its order.
const HARDWARE: [&[&str]; 10] = [
    &["cpu-cycles", "cycles"],
    &["instructions"],
    &["cache-references"],
    &["cache-misses"],
    &["branch-instructions", "branches"],
    &["branch-misses"],
    &["bus-cycles"],
    &["stalled-cycles-frontend", "idle-cycles-frontend"],
    &["stalled-cycles-backend", "idle-cycles-backend"],
    &["ref-cycles"],
];
const SOFTWARE: [&[&str]; 12] = [
    &["cpu-clock"],
    &["task-clock"],
    &["page-faults", "faults"],
    &["context-switches", "cs"],
    &["cpu-migrations", "migrations"],
    &["minor-faults"],
    &["major-faults"],
    &["alignment-faults"],
    &["emulation-faults"],
    &["dummy"],
    &["bpf-output"],
    &["cgroup-switches"],
];
const TOOLS: [&[&str]; 4] = [&[], &["duration_time"], &["user_time"], &["system_time"]];

/// The names of each cache, and the operations that it has.
const CACHES: [(&[&str], &[u64]); 7] = [
    (&["L1-dcache", "l1-d", "l1d", "L1-data"], &[0, 1, 2]),
    (&["L1-icache", "l1-i", "l1i", "L1-instruction"], &[0, 2]),
    (&["LLC", "L2"], &[0, 1, 2]),
    (&["dTLB", "d-tlb", "Data-TLB"], &[0, 1, 2]),
    (&["iTLB", "i-tlb", "Instruction-TLB"], &[0]),
    (&["branch", "branches", "bpu", "btb", "bpc"], &[0]),
    (&["node"], &[0, 1, 2]),
];
const OPERATIONS: [&[&str]; 3] = [
    &["load", "loads", "read"],
    &["store", "stores", "write"],
    &[
        "prefetch",
        "prefetches",
        "speculative-read",
        "speculative-load",
    ],
];
const RESULTS: [&[&str]; 2] = [&["refs", "Reference", "ops", "access"], &["misses", "miss"]];

/// A time that the measuring program takes itself, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tool {
    /// `duration_time`: the time on the clock.
    Duration,
    /// `user_time`: CPU time in user code.
    User,
    /// `system_time`: CPU time in the kernel.
    System,
}

impl Selector {
    /// The time that it stands for, if it is not an event of the kernel.
    pub fn tool(&self) -> Option<Tool> {
        match (self.attr.kind, self.attr.config) {
            (TOOL, 1) => Some(Tool::Duration),
            (TOOL, 2) => Some(Tool::User),
            (TOOL, 3) => Some(Tool::System),
            _ => None,
        }
    }
}

/// An event that needs no description from sysfs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Generic {
    /// Its names, the usual one first.
    pub names: Vec<String>,
    /// Its source.
    pub kind: EventType,
    /// Its number there.
    pub config: u64,
}

impl Generic {
    /// The hardware, software, tool and cache events, whether or not a machine counts them.
    pub fn all() -> Vec<Self> {
        let mut all: Vec<Self> = listed().collect();
        for (cache, (names, operations)) in (0..).zip(CACHES) {
            for &operation in operations {
                let (name, words) = (names[0], OPERATIONS[operation as usize]);
                let names = [
                    format!("{name}-{}", words[1]),
                    format!("{name}-{}-misses", words[0]),
                ];
                all.extend((0..).zip(names).map(|(result, name)| Self {
                    names: vec![name],
                    kind: EventType::HW_CACHE,
                    config: cache | operation << 8 | result << 16,
                }));
            }
        }
        all
    }

    /// The event with this name, in either case. Caches have more spellings than are listed.
    pub fn named(name: &str) -> Option<Self> {
        let has_name = |it: &Self| it.names.iter().any(|it| it.eq_ignore_ascii_case(name));
        listed().find(has_name).or_else(|| {
            Some(Self {
                config: cache_config(name)?,
                names: vec![name.into()],
                kind: EventType::HW_CACHE,
            })
        })
    }

    /// Whether it needs the processor's own PMU.
    pub(crate) fn is_hardware(&self) -> bool {
        [EventType::HARDWARE, EventType::HW_CACHE].contains(&self.kind)
    }

    /// The event, ready to be opened on a processor that is not hybrid.
    pub fn selector(&self) -> Selector {
        let mut event = Selector::new(&self.names[0], self.kind, self.config);
        match (self.kind, self.config) {
            (EventType::SOFTWARE, 0 | 1) => {
                (event.unit, event.scale) = (Some("msec".into()), Some(1e-6))
            }
            (TOOL, _) => event.unit = Some("ns".into()),
            _ => {}
        }
        event
    }
}

fn listed() -> impl Iterator<Item = Generic> {
    let tables: [(_, &[&[&str]]); 3] = [
        (EventType::HARDWARE, &HARDWARE),
        (EventType::SOFTWARE, &SOFTWARE),
        (TOOL, &TOOLS),
    ];
    tables.into_iter().flat_map(|(kind, table)| {
        let named = (0..).zip(table).filter(|(_, names)| !names.is_empty());
        named.map(move |(config, names)| Generic {
            names: names.iter().map(|&name| name.into()).collect(),
            kind,
            config,
        })
    })
}

/// Reads `CACHE[-OPERATION][-RESULT]`, which defaults to accesses that read.
fn cache_config(name: &str) -> Option<u64> {
    let dashed = format!("-{name}");
    let (cache, rest) = take_word(&dashed, &CACHES.map(|it| it.0))?;
    let (operation, rest) = take_word(rest, &OPERATIONS).unwrap_or((0, rest));
    let (result, rest) = take_word(rest, &RESULTS).unwrap_or((0, rest));
    (rest.is_empty() && CACHES[cache as usize].1.contains(&operation))
        .then_some(cache | operation << 8 | result << 16)
}

/// The row with the word that follows a dash at the start of `text`, and what comes after that.
fn take_word<'a>(text: &'a str, rows: &[&[&str]]) -> Option<(u64, &'a str)> {
    let after = |word: &&str| {
        let (start, rest) = text.strip_prefix('-')?.split_at_checked(word.len())?;
        let is_whole = rest.is_empty() || rest.starts_with('-');
        (is_whole && start.eq_ignore_ascii_case(word)).then_some(rest)
    };
    (0..)
        .zip(rows)
        .find_map(|(row, words)| Some((row, words.iter().find_map(after)?)))
}
