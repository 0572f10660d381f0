//! What is printed for each event: the chosen fields, less those that its samples lack.

use anyhow::{bail, ensure};
use bstr::ByteSlice;
use perf_format::{Attr, BranchSampleType, Container, EventType, Feature, Metadata, SampleType};
use perf_intelpt::synth::Kind;

use super::fields::{Choice, Choices, Class, Fields, set};
use super::traced;
use crate::compat::{Compat, Release};

/// A field, the sample field that it needs, and perf's name for that, which tools match on.
const NEEDS: [(Fields, SampleType, &str); 15] = [
    (Fields::IP, SampleType::IP, "IP"),
    (Fields::ADDR, SampleType::ADDR, "ADDR"),
    (Fields::DATA_SRC, SampleType::DATA_SRC, "DATA_SRC"),
    (
        Fields::WEIGHT,
        SampleType::WEIGHT.union(SampleType::WEIGHT_STRUCT),
        "WEIGHT",
    ),
    (set![TID PID], SampleType::TID, "TID"),
    (Fields::TIME, SampleType::TIME, "TIME"),
    (Fields::CPU, SampleType::CPU, "CPU"),
    (Fields::IREGS, SampleType::REGS_INTR, "IREGS"),
    (Fields::UREGS, SampleType::REGS_USER, "UREGS"),
    (Fields::PHYS_ADDR, SampleType::PHYS_ADDR, "PHYS_ADDR"),
    (
        Fields::DATA_PAGE_SIZE,
        SampleType::DATA_PAGE_SIZE,
        "DATA_PAGE_SIZE",
    ),
    (
        Fields::CODE_PAGE_SIZE,
        SampleType::CODE_PAGE_SIZE,
        "CODE_PAGE_SIZE",
    ),
    (Fields::INS_LAT, SampleType::WEIGHT_STRUCT, "WEIGHT_STRUCT"),
    (Fields::CGROUP, SampleType::CGROUP, "CGROUP"),
    (
        Fields::RETIRE_LAT,
        SampleType::WEIGHT_STRUCT,
        "WEIGHT_STRUCT",
    ),
];

/// The fields that decoding a trace can supply, so that a recording with one need not have them.
const FROM_TRACE: Fields = set![ADDR DATA_SRC WEIGHT CPU IREGS PHYS_ADDR];

/// How the samples of one event are printed.
#[derive(Clone, Debug)]
pub struct Layout {
    pub fields: Fields,
    /// Whether frames go on lines of their own.
    pub chains: bool,
    /// Whether each sample is one branch, printed as `from => to`.
    pub branches: bool,
    /// Whether `addr` is an address of code or data that has a symbol.
    pub names_addr: bool,
    /// What its raw data is, if that comes from a trace.
    pub synth: Option<Kind>,
    pub name: Vec<u8>,
    /// The name as the `event` field has it.
    pub label: Vec<u8>,
}

/// All that layouts are made from, besides the events.
pub struct Rules {
    pub choices: Choices,
    pub hide_chains: bool,
    pub has_trace: bool,
    pub compat: Compat,
}

impl Rules {
    /// Fails if the samples lack something that the user asked for.
    pub fn check(&self, metadata: &Metadata) -> anyhow::Result<()> {
        let classes = self.classes(metadata);
        for class in Class::ALL {
            let choice = self.choices.of(class);
            let Some(index) = first_of(class, &classes, metadata) else {
                ensure!(
                    !choice.hidden || class == Class::Synthesized,
                    "-F: the recording has no {class:?} events to hide"
                );
                continue;
            };
            if !metadata.features().contains(Feature::STAT) {
                let name = perf_session::event_name(metadata, index, self.compat.dialect);
                check_event(
                    choice,
                    &metadata.events()[index].attr,
                    &name,
                    metadata,
                    self.has_trace,
                )?;
            }
        }
        Ok(())
    }

    /// The layout of each event.
    pub fn layouts(&self, metadata: &Metadata) -> Vec<Layout> {
        let classes = self.classes(metadata);
        let fields = Class::ALL.map(|class| self.fields(class, &classes, metadata));
        let name = |index| perf_session::event_name(metadata, index, self.compat.dialect);
        let names: Vec<Vec<u8>> = (0..classes.len()).map(name).collect();
        let width = names.iter().map(Vec::len).max().unwrap_or(0);

        let layout = |((event, class), name): ((&perf_format::Event, &Class), Vec<u8>)| {
            let (attr, mut fields) = (&event.attr, fields[*class as usize]);
            let branches = is_branch_trace(attr);
            if branches
                && attr.sample_type.contains(SampleType::ADDR)
                && !self.choices.of(*class).changed
            {
                fields |= Fields::ADDR;
            }
            let has_chains = attr.sample_type.contains(SampleType::CALLCHAIN) || event.is_off_cpu();
            Layout {
                fields,
                chains: has_chains && !self.hide_chains && fields.has(Fields::IP),
                branches,
                synth: Kind::from_config(attr.config).filter(|_| *class == Class::Synthesized),
                names_addr: branches || is_page_fault(attr),
                label: [&b" ".repeat(width - name.len()), &name[..], b": "].concat(),
                name,
            }
        };
        metadata
            .events()
            .iter()
            .zip(&classes)
            .zip(names)
            .map(layout)
            .collect()
    }

    /// One list serves a whole class, and its first event decides what is left of it.
    fn fields(&self, class: Class, classes: &[Class], metadata: &Metadata) -> Fields {
        let choice = self.choices.of(class);
        let mut fields = choice.fields;
        if fields.has(Fields::DSOFF) {
            fields |= Fields::DSO;
        }
        let Some(first) = first_of(class, classes, metadata) else {
            return fields;
        };
        let sampled = metadata.events()[first].attr.sample_type;
        for (field, needed, _) in NEEDS {
            if !sampled.intersects(needed) && !choice.demanded.has(field) {
                fields -= field;
            }
        }

        let any_has = |events: &[perf_format::Event], wanted: SampleType, class: Option<Class>| {
            let mut events = events
                .iter()
                .zip(classes)
                .filter(|(_, own)| class.is_none_or(|class| class == **own));
            !self.hide_chains && events.any(|(event, _)| event.attr.sample_type.intersects(wanted))
        };
        let is_made = metadata.events()[first].is_synthesized
            && any_has(metadata.events(), SampleType::CALLCHAIN, None);
        if metadata.container() == Container::Pipe || is_made {
            // For an event that no header describes, perf adds these even to a list that the user gave.
            let stacks = SampleType::CALLCHAIN | SampleType::BRANCH_STACK | SampleType::STACK_USER;
            if !fields.is_empty() && any_has(&metadata.events()[..=first], stacks, None) {
                fields |= set![IP SYM] - choice.removed;
            }
        } else if class == Class::Tracepoint
            && !choice.changed
            && any_has(metadata.events(), SampleType::CALLCHAIN, Some(class))
        {
            fields |= set![IP SYM SYMOFF DSO];
        }
        fields
    }

    fn classes(&self, metadata: &Metadata) -> Vec<Class> {
        let pmus = metadata
            .features()
            .pmu_mappings()
            .ok()
            .flatten()
            .unwrap_or_default();
        let is_core = |kind: u32| {
            let core = |name: &[u8]| name.starts_with(b"cpu_") || name.starts_with(b"armv");
            self.compat.release >= Release::V7_3
                && pmus.iter().any(|(pmu, name)| *pmu == kind && core(name))
        };
        let class = |event: &perf_format::Event| match event.attr.kind {
            EventType::HARDWARE => Class::Hardware,
            EventType::SOFTWARE => Class::Software,
            EventType::TRACEPOINT => Class::Tracepoint,
            EventType::HW_CACHE => Class::Cache,
            EventType::RAW => Class::Raw,
            EventType::BREAKPOINT => Class::Breakpoint,
            EventType::SYNTHESIZED => Class::Synthesized,
            EventType(kind) if is_core(kind) => Class::Raw,
            EventType(_) => Class::Other,
        };
        metadata.events().iter().map(class).collect()
    }
}

fn first_of(class: Class, classes: &[Class], metadata: &Metadata) -> Option<usize> {
    let mut events = classes.iter().zip(metadata.events());
    events.position(|(own, event)| *own == class && !event.attr.is_dummy())
}

fn check_event(
    choice: Choice,
    attr: &Attr,
    name: &[u8],
    metadata: &Metadata,
    has_trace: bool,
) -> anyhow::Result<()> {
    // The counters in a stream from `perf stat` have no samples to print fields of.
    if attr.sample_type.is_empty() {
        return Ok(());
    }
    let (fields, features) = (choice.fields, metadata.features());
    let excused = if has_trace || features.contains(Feature::AUXTRACE) {
        FROM_TRACE
    } else {
        Fields::empty()
    };
    for (field, needed, label) in NEEDS {
        if ((fields & choice.demanded) - excused).has(field) && !attr.sample_type.intersects(needed)
        {
            let (name, field) = (name.as_bstr(), field.name());
            bail!(
                "Samples for '{name}' event do not have {label} attribute set. Cannot print '{field}' field."
            );
        }
    }
    let has_address = attr
        .sample_type
        .intersects(SampleType::IP | SampleType::ADDR);
    ensure!(
        has_address || !choice.demanded.has(fields & set![SYM DSO]),
        "-F: the samples have no addresses to name"
    );
    ensure!(
        !fields.has(Fields::SYMOFF) || fields.has(Fields::SYM),
        "-F: `symoff` needs `sym`"
    );
    ensure!(
        !fields.has(set![SRCLINE SRCCODE]) || fields.has(Fields::IP),
        "-F: `srcline` and `srccode` need `ip`"
    );
    let mut filters = metadata
        .events()
        .iter()
        .map(|event| event.attr.branch_sample_type);
    ensure!(
        !fields.has(traced::BLOCKS)
            || has_trace
            || filters.any(|it| it.contains(BranchSampleType::ANY)),
        "-F: the instructions of a branch stack need all its branches (`perf record -b`)"
    );
    ensure!(
        !fields.has(Fields::TOD) || features.contains(Feature::CLOCK_DATA),
        "-F: `tod` needs a recording that was made with -k CLOCK"
    );
    Ok(())
}

/// A sample on every branch, as Intel BTS gives.
fn is_branch_trace(attr: &Attr) -> bool {
    const BRANCH_INSTRUCTIONS: u32 = 4;
    attr.kind == EventType::HARDWARE
        && attr.config as u32 == BRANCH_INSTRUCTIONS
        && attr.sample_period == 1
}

fn is_page_fault(attr: &Attr) -> bool {
    const ALL_MINOR_MAJOR: [u64; 3] = [2, 5, 6];
    attr.kind == EventType::SOFTWARE && ALL_MINOR_MAJOR.contains(&attr.config)
}
