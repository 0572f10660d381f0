//! The events that a trace's samples belong to, as perf defines them.

use std::sync::Arc;

use perf_format::{Attr, AttrFlags, BranchSampleType, Event, EventType, Metadata, SampleType};
use perf_intelpt::synth::Kind;

use super::Itrace;
use super::info::{Setup, config};

/// The distance of the first id from that of the event which made the trace.
const ID_OFFSET: u64 = 1_000_000_000;
/// The size of perf's own attributes.
const ATTR_SIZE: u32 = 144;

const CYCLES: u64 = 0;
const INSTRUCTIONS: u64 = 1;
const BRANCHES: u64 = 4;

/// The fields that a synthesized event has if the trace's event does.
const INHERITED: SampleType = SampleType::ADDR
    .union(SampleType::ID)
    .union(SampleType::STREAM_ID)
    .union(SampleType::CPU)
    .union(SampleType::IDENTIFIER);

const INHERITED_FLAGS: AttrFlags = AttrFlags::EXCLUDE_USER
    .union(AttrFlags::EXCLUDE_KERNEL)
    .union(AttrFlags::EXCLUDE_HV)
    .union(AttrFlags::EXCLUDE_HOST)
    .union(AttrFlags::EXCLUDE_GUEST)
    .union(AttrFlags::SAMPLE_ID_ALL);

/// A recording's events with the synthesized ones, and the index of each that is wanted.
pub(super) struct Events {
    /// As the reader knows it.
    pub recorded: Arc<Metadata>,
    /// As items have it.
    pub shown: Arc<Metadata>,
    pub branches: Option<usize>,
    pub instructions: Option<usize>,
    pub cycles: Option<usize>,
    pub transactions: Option<usize>,
    payloads: Vec<(Kind, usize)>,
}

impl Events {
    pub fn new(recorded: &Arc<Metadata>, setup: &Setup, itrace: &Itrace) -> Self {
        let own = &recorded.events()[setup.event];
        let mut events = recorded.events().to_vec();
        for (index, event) in events.iter_mut().enumerate() {
            if index != setup.event && !event.attr.is_dummy() {
                event.attr.sample_type |= stacks(itrace.add_callchain, itrace.add_last_branches);
            }
        }
        let mut id = own.ids.first().unwrap_or(&0).wrapping_add(ID_OFFSET).max(1);
        let mut add = |attr: Attr, name: Option<&str>| {
            let mut event = Event::new(attr, vec![id]);
            (event.name, event.is_synthesized) = (name.map(Into::into), true);
            events.push(event);
            id = id.wrapping_add(1);
            events.len() - 1
        };

        let mut base = base_attr(&own.attr, setup);
        let like = |base: &Attr, config, period, fields| {
            let mut attr = base.clone();
            (attr.config, attr.sample_period) = (config, period);
            attr.sample_type |= fields;
            attr
        };
        let fields = SampleType::ADDR | SampleType::PERIOD;
        let branches = itrace
            .branches
            .then(|| add(like(&base, BRANCHES, 1, fields), None));

        base.sample_type |= stacks(itrace.callchain, itrace.last_branches);
        (base.branch_sample_type).set(BranchSampleType::HW_INDEX, itrace.last_branches.is_some());
        let counted = |config| {
            like(
                &base,
                config,
                setup.period(itrace.period),
                SampleType::PERIOD,
            )
        };
        let instructions = itrace
            .instructions
            .then(|| add(counted(INSTRUCTIONS), None));
        let cycles = itrace.cycles.then(|| add(counted(CYCLES), None));
        let transaction = like(&base, INSTRUCTIONS, 1, SampleType::empty());
        let transactions = itrace
            .transactions
            .then(|| add(transaction, Some("transactions")));

        base.kind = EventType::SYNTHESIZED;
        let payloads = wanted_payloads(own.attr.config, setup, itrace).map(|kind| {
            (
                kind,
                add(
                    like(&base, kind.config(), 1, SampleType::RAW),
                    Some(kind.name()),
                ),
            )
        });
        let payloads = payloads.collect();
        Self {
            recorded: Arc::clone(recorded),
            shown: Arc::new(recorded.with_events(events)),
            branches,
            instructions,
            cycles,
            transactions,
            payloads,
        }
    }

    pub fn with_payload(&self, kind: Kind) -> Option<usize> {
        let found = self.payloads.iter().find(|(own, _)| *own == kind);
        found.map(|(_, index)| *index)
    }
}

fn stacks(chain: Option<usize>, branches: Option<usize>) -> SampleType {
    let mut fields = SampleType::empty();
    fields.set(SampleType::CALLCHAIN, chain.is_some());
    fields.set(SampleType::BRANCH_STACK, branches.is_some());
    fields
}

fn base_attr(own: &Attr, setup: &Setup) -> Attr {
    let mut attr = Attr::default();
    (attr.kind, attr.size) = (EventType::HARDWARE, ATTR_SIZE);
    (attr.flags, attr.read_format) = (own.flags & INHERITED_FLAGS, own.read_format);
    attr.sample_type = own.sample_type & INHERITED | SampleType::IP | SampleType::TID;
    attr.sample_type.set(SampleType::TIME, setup.is_timed);
    if !setup.is_per_cpu {
        attr.sample_type -= SampleType::CPU;
    }
    attr
}

fn wanted_payloads(
    bits: u64,
    setup: &Setup,
    itrace: &Itrace,
) -> impl Iterator<Item = Kind> + use<> {
    let sleeps = itrace.power && bits & config::POWER_EVENTS != 0;
    let all = [
        (Kind::Ptwrite, itrace.ptwrites),
        (Kind::Cbr, itrace.power),
        (Kind::Psb, itrace.power),
        (Kind::Mwait, sleeps),
        (Kind::PowerEntry, sleeps),
        (Kind::ExStop, sleeps),
        (Kind::PowerExit, sleeps),
        (
            Kind::ControlFlowEvent,
            itrace.interrupts && bits & config::EVENT_TRACE != 0,
        ),
        (
            Kind::InterruptFlag,
            itrace.interrupts && setup.config.interrupt_flag,
        ),
    ];
    all.into_iter()
        .filter_map(|(kind, is_wanted)| is_wanted.then_some(kind))
}
