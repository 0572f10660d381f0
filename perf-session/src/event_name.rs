//! What an event is called, whether or not its name was recorded.

use perf_format::{Attr, AttrFlags, EventType, Metadata};
use perf_symbols::Dialect;

const HARDWARE: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];

const SOFTWARE: [&str; 10] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
];

/// Each cache, and whether it can be loaded from, stored to and prefetched into.
const CACHES: [(&str, [bool; 3]); 7] = [
    ("L1-dcache", [true, true, true]),
    ("L1-icache", [true, false, true]),
    ("LLC", [true, true, true]),
    ("dTLB", [true, true, true]),
    ("iTLB", [true, false, false]),
    ("branch", [true, false, false]),
    ("node", [true, true, true]),
];
const CACHE_OPERATIONS: [(&str, &str); 3] = [
    ("load", "loads"),
    ("store", "stores"),
    ("prefetch", "prefetches"),
];

/// The recorded name of the event at `index`, or the one that perf makes from its attribute.
///
/// Releases of perf make up different names, and `dialect` chooses among them.
pub fn event_name(metadata: &Metadata, index: usize, dialect: Dialect) -> Vec<u8> {
    match metadata.events().get(index) {
        Some(event) => event
            .name
            .clone()
            .unwrap_or_else(|| attr_name(&event.attr, dialect).into_bytes()),
        None => b"unknown".to_vec(),
    }
}

/// The name that perf makes from an attribute alone.
pub fn attr_name(attr: &Attr, dialect: Dialect) -> String {
    let listed =
        |names: &[&'static str], config: u64| names.get(usize::try_from(config).ok()?).copied();
    let (config, modifiers) = (attr.config, modifiers(attr, dialect));
    let latest = dialect == Dialect::V7_3;
    match attr.kind {
        EventType::HARDWARE => {
            // The top half picks the PMU of a hybrid machine.
            let name =
                listed(&HARDWARE, config & u64::from(u32::MAX)).unwrap_or("unknown-hardware");
            format!("{name}{modifiers}")
        }
        EventType::SOFTWARE => {
            format!(
                "{}{modifiers}",
                listed(&SOFTWARE, config).unwrap_or("unknown-software")
            )
        }
        EventType::HW_CACHE => cache(config) + &modifiers,
        EventType::RAW => format!("raw {config:#x}{modifiers}"),
        EventType::TRACEPOINT if latest => format!("unknown tracepoint id={}", c_hex(config)),
        EventType::TRACEPOINT => "unknown tracepoint".to_owned(),
        EventType::BREAKPOINT => {
            let access = [(1, 'r'), (2, 'w'), (4, 'x')]
                .into_iter()
                .filter(|(bit, _)| attr.bp_type & bit != 0);
            let access: String = access.map(|(_, letter)| letter).collect();
            format!("mem:{:#x}:{access}{modifiers}", attr.config1)
        }
        EventType(pmu) if latest => format!("unknown event PMU={pmu} config={}", c_hex(config)),
        EventType(pmu) => format!("unknown attr type: {pmu}"),
    }
}

fn c_hex(value: u64) -> String {
    if value == 0 {
        "0".to_owned()
    } else {
        format!("{value:#x}")
    }
}

fn cache(config: u64) -> String {
    let [cache, operation, result, ..] = config.to_le_bytes().map(usize::from);
    let Some((cache, possible)) = CACHES.get(cache) else {
        return "unknown-ext-hardware-cache-type".to_owned();
    };
    let Some((one, many)) = CACHE_OPERATIONS.get(operation) else {
        return "unknown-ext-hardware-cache-op".to_owned();
    };
    match (result, possible[operation]) {
        (2.., _) => "unknown-ext-hardware-cache-result".to_owned(),
        (_, false) => "invalid-cache".to_owned(),
        (0, true) => format!("{cache}-{many}"),
        (1, true) => format!("{cache}-{one}-misses"),
    }
}

/// The letters after the colon: what was counted, wherever something was left out.
fn modifiers(attr: &Attr, dialect: Dialect) -> String {
    use AttrFlags as F;
    let counted = |choices: &[(F, char)]| -> String {
        let kept = choices
            .iter()
            .filter(|(excluded, _)| !attr.flags.contains(*excluded));
        kept.map(|(_, letter)| letter).collect()
    };
    let mut letters = String::new();
    let some_level = attr
        .flags
        .intersects(F::EXCLUDE_KERNEL | F::EXCLUDE_USER | F::EXCLUDE_HV);
    if some_level {
        letters += &counted(&[
            (F::EXCLUDE_KERNEL, 'k'),
            (F::EXCLUDE_USER, 'u'),
            (F::EXCLUDE_HV, 'h'),
        ]);
    }
    letters += &"p".repeat(attr.precise_ip.into());
    // Before 6.13 guests were left out unless another modifier was given.
    let guests_by_default = dialect == Dialect::V7_3 || some_level || attr.precise_ip > 0;
    if attr.flags.contains(F::EXCLUDE_HOST)
        || attr.flags.contains(F::EXCLUDE_GUEST) == guests_by_default
    {
        letters += &counted(&[(F::EXCLUDE_HOST, 'H'), (F::EXCLUDE_GUEST, 'G')]);
    }
    if letters.is_empty() {
        letters
    } else {
        format!(":{letters}")
    }
}
