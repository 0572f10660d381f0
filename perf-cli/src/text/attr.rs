//! The fields of an event's attribute, as `evlist -v` and the header list them.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use perf_format::{Attr, AttrFlags, EventType, Metadata, SampleType};

use super::Hex;
use crate::compat::Release;
use crate::tracepoints::Tracepoints;

const HARDWARE: [&str; 10] = [
    "CPU_CYCLES",
    "INSTRUCTIONS",
    "CACHE_REFERENCES",
    "CACHE_MISSES",
    "BRANCH_INSTRUCTIONS",
    "BRANCH_MISSES",
    "BUS_CYCLES",
    "STALLED_CYCLES_FRONTEND",
    "STALLED_CYCLES_BACKEND",
    "REF_CPU_CYCLES",
];
const SOFTWARE: [&str; 12] = [
    "CPU_CLOCK",
    "TASK_CLOCK",
    "PAGE_FAULTS",
    "CONTEXT_SWITCHES",
    "CPU_MIGRATIONS",
    "PAGE_FAULTS_MIN",
    "PAGE_FAULTS_MAJ",
    "ALIGNMENT_FAULTS",
    "EMULATION_FAULTS",
    "DUMMY",
    "BPF_OUTPUT",
    "CGROUP_SWITCHES",
];
const CACHES: [&str; 7] = ["L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE"];
const CACHE_OPERATIONS: [&str; 3] = ["READ", "WRITE", "PREFETCH"];
const CACHE_RESULTS: [&str; 2] = ["ACCESS", "MISS"];
const AUX_ACTIONS: [&str; 3] = ["aux_start_paused", "aux_pause", "aux_resume"];

/// perf lists these fields of a sample out of the order of their bits, and leaves TRANSACTION out.
const REORDERED_FIELDS: [SampleType; 4] = [
    SampleType::IDENTIFIER,
    SampleType::REGS_INTR,
    SampleType::DATA_SRC,
    SampleType::WEIGHT,
];

/// Describes the attributes of one recording.
///
/// perf names PMUs and tracepoints from the machine that reads. These are the recording's own.
pub struct AttrText<'a> {
    release: Release,
    pmus: BTreeMap<u32, &'a [u8]>,
    pub tracepoints: Tracepoints,
}

/// Names and values. Most are left out while they are zero.
#[derive(Default)]
struct Fields(Vec<(String, String)>);

impl Fields {
    fn text(&mut self, name: &str, value: String) {
        if !matches!(value.as_str(), "" | "0") {
            self.0.push((name.into(), value));
        }
    }

    fn number(&mut self, name: &str, value: impl ToString) {
        self.text(name, value.to_string());
    }

    fn bits<'a>(&mut self, name: &str, set: impl Iterator<Item = &'a str>) {
        self.text(name, set.collect::<Vec<_>>().join("|"));
    }

    fn flags(&mut self, flags: AttrFlags) {
        for (name, _) in flags.iter_names() {
            self.number(&name.to_ascii_lowercase(), 1);
        }
    }
}

impl<'a> AttrText<'a> {
    pub fn new(metadata: &'a Metadata, release: Release) -> Self {
        let pmus = metadata.features().pmu_mappings().ok().flatten();
        Self {
            release,
            pmus: pmus.unwrap_or_default().into_iter().collect(),
            tracepoints: Tracepoints::new(metadata),
        }
    }

    /// The name and value of each field, in perf's order.
    pub fn fields(&self, attr: &Attr) -> Vec<(String, String)> {
        let mut fields = Fields::default();
        fields.text(
            "type",
            self.annotated(attr.kind.0, self.type_name(attr.kind)),
        );
        fields.number("size", attr.size);
        fields.text(
            "config",
            self.annotated(Hex(attr.config), self.config_name(attr)),
        );
        fields.number("{ sample_period, sample_freq }", attr.sample_period);
        fields.bits("sample_type", sample_fields(attr.sample_type));
        fields.bits(
            "read_format",
            attr.read_format.iter_names().map(|(name, _)| name),
        );
        let before_precise = AttrFlags::from_bits_retain(AttrFlags::MMAP_DATA.bits() - 1);
        fields.flags(attr.flags & before_precise);
        fields.number("precise_ip", attr.precise_ip);
        fields.flags(attr.flags - before_precise);
        fields.number("{ wakeup_events, wakeup_watermark }", attr.wakeup);
        fields.number("bp_type", attr.bp_type);
        fields.number("{ bp_addr, config1 }", Hex(attr.config1));
        fields.number("{ bp_len, config2 }", Hex(attr.config2));
        fields.bits(
            "branch_sample_type",
            attr.branch_sample_type.iter_names().map(|(name, _)| name),
        );
        fields.number("sample_regs_user", Hex(attr.sample_regs_user));
        fields.number("sample_stack_user", attr.sample_stack_user);
        fields.number("clockid", attr.clockid);
        fields.number("sample_regs_intr", Hex(attr.sample_regs_intr));
        fields.number("aux_watermark", attr.aux_watermark);
        fields.number("sample_max_stack", attr.sample_max_stack);
        fields.number("aux_sample_size", attr.aux_sample_size);
        fields.number("sig_data", attr.sig_data);
        for (bit, name) in AUX_ACTIONS.into_iter().enumerate() {
            fields.number(name, attr.aux_action >> bit & 1);
        }
        // Later releases show the config even when it is a bare zero.
        if self.release > Release::V6_1 && fields.0.iter().all(|(name, _)| name != "config") {
            let place = 1 + usize::from(attr.size != 0);
            fields.0.insert(place, ("config".into(), "0".into()));
        }
        fields.0
    }

    fn annotated(&self, value: impl std::fmt::Display, name: Option<String>) -> String {
        match name.filter(|_| self.release > Release::V6_1) {
            Some(name) => format!("{value} ({name})"),
            None => value.to_string(),
        }
    }

    fn pmu(&self, kind: EventType) -> Option<String> {
        let recorded = self
            .pmus
            .get(&kind.0)
            .map(|name| name.to_str_lossy().into_owned());
        recorded.or((kind == EventType::RAW).then(|| "cpu".into()))
    }

    fn type_name(&self, kind: EventType) -> Option<String> {
        use EventType as T;
        match kind {
            T::SOFTWARE | T::TRACEPOINT | T::BREAKPOINT if self.release == Release::V6_12 => {
                kind.name().map(str::to_ascii_lowercase)
            }
            T::HARDWARE | T::SOFTWARE | T::TRACEPOINT | T::HW_CACHE | T::BREAKPOINT => {
                Some(format!("PERF_TYPE_{kind}"))
            }
            _ => self.pmu(kind),
        }
    }

    fn config_name(&self, attr: &Attr) -> Option<String> {
        let listed =
            |names: &[&'static str], index: u64| names.get(usize::try_from(index).ok()?).copied();
        let config = attr.config;
        let generic = match attr.kind {
            EventType::SOFTWARE => {
                return Some(format!("PERF_COUNT_SW_{}", listed(&SOFTWARE, config)?));
            }
            EventType::TRACEPOINT => {
                return self.tracepoints.name(attr);
            }
            EventType::HARDWARE => listed(&HARDWARE, config & u64::from(u32::MAX))
                .map(|name| format!("PERF_COUNT_HW_{name}")),
            EventType::HW_CACHE => cache_event(config),
            _ => return None,
        };
        // On a hybrid machine the top half picks the PMU.
        let pmu = EventType((config >> 32) as u32);
        let pmu = self
            .pmu(pmu)
            .filter(|_| pmu.0 != 0 && self.release >= Release::V7_3);
        match (pmu, generic) {
            (Some(pmu), Some(name)) => Some(format!("{pmu}/{name}/")),
            (Some(pmu), None) => Some(format!("{pmu}/config={config:#x}/")),
            (None, name) => name,
        }
    }
}

fn cache_event(config: u64) -> Option<String> {
    const PREFIX: &str = "PERF_COUNT_HW_CACHE";
    let [cache, operation, result, ..] = config.to_le_bytes().map(usize::from);
    let (cache, operation) = (CACHES.get(cache)?, CACHE_OPERATIONS.get(operation)?);
    let result = CACHE_RESULTS.get(result)?;
    Some(format!(
        "{PREFIX}_RESULT_{result} | {PREFIX}_OP_{operation} | {PREFIX}_{cache}"
    ))
}

fn sample_fields(present: SampleType) -> impl Iterator<Item = &'static str> {
    let early = SampleType::from_bits_retain(SampleType::WEIGHT.bits() - 1);
    let late = SampleType::from_bits_retain(!(SampleType::PHYS_ADDR.bits() - 1));
    let parts = [early].into_iter().chain(REORDERED_FIELDS).chain([late]);
    parts
        .flat_map(move |part| (present & part).iter_names())
        .map(|(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(attr: &Attr, release: Release) -> String {
        let text = AttrText {
            release,
            pmus: [(7, &b"cpu_atom"[..])].into(),
            tracepoints: Tracepoints::default(),
        };
        let fields = text.fields(attr).into_iter();
        fields
            .map(|(name, value)| format!("{name}: {value}"))
            .collect::<Vec<_>>()
            .join(", ")
    }

    #[test]
    fn releases_name_more_and_more() {
        let mut attr = Attr::cpu_clock(SampleType::WEIGHT);
        (attr.precise_ip, attr.flags) = (2, attr.flags | AttrFlags::FREQ);
        let rest = "{ sample_period, sample_freq }: 1, sample_type: \
            IP|TID|TIME|PERIOD|IDENTIFIER|WEIGHT, freq: 1, precise_ip: 2, sample_id_all: 1";
        let config = "config: 0 (PERF_COUNT_SW_CPU_CLOCK)";
        assert_eq!(listing(&attr, Release::V6_1), format!("type: 1, {rest}"));
        assert_eq!(
            listing(&attr, Release::V6_12),
            format!("type: 1 (software), {config}, {rest}")
        );
        assert_eq!(
            listing(&attr, Release::V7_3),
            format!("type: 1 (PERF_TYPE_SOFTWARE), {config}, {rest}")
        );
    }

    #[test]
    fn pmus_are_those_of_the_recording() {
        let of = |kind, config| listing(&Attr::new(kind, config, SampleType::IP), Release::V7_3);
        assert!(of(EventType(7), 0).starts_with("type: 7 (cpu_atom), config: 0, "));
        let config = "config: 0x700000001 (cpu_atom/PERF_COUNT_HW_INSTRUCTIONS/)";
        assert!(of(EventType::HARDWARE, 7 << 32 | 1).contains(config));
    }
}
