//! The attributes that settings give. The expected values are those of `perf record -vv`.

use perf_format::{AttrFlags as F, BranchSampleType as B, EventType, SampleType as S};

use super::buffers::size_for;
use super::configure::configure;
use super::{Plan, Rate, Settings, trace};
use crate::Target;
use crate::event::{CallGraph, Selector};

const ONLINE: [u32; 2] = [0, 1];
const USUAL: S = S::IP.union(S::TID).union(S::TIME);

fn cycles() -> Selector {
    Selector::new("cycles", EventType::HARDWARE, 0)
}

fn command() -> Target {
    let mut target = Target::threads(&[std::process::id() as i32]).unwrap();
    target.cpus = ONLINE.into();
    target
}

fn configured(events: Vec<Selector>, target: &Target, change: fn(&mut Settings)) -> Vec<Selector> {
    let mut settings = Settings {
        awaits_exec: !target.is_machine_wide(),
        ..Settings::default()
    };
    change(&mut settings);
    configure(events, target, &ONLINE, &settings).unwrap()
}

#[test]
fn the_first_event_of_a_command_tracks_its_tasks() {
    let [event] = &configured(vec![cycles()], &command(), |_| ())[..] else {
        panic!("one event is enough");
    };
    let tracks = F::MMAP | F::MMAP2 | F::COMM | F::COMM_EXEC | F::TASK | F::KSYMBOL | F::BPF_EVENT;
    let runs = F::DISABLED | F::INHERIT | F::FREQ | F::ENABLE_ON_EXEC | F::SAMPLE_ID_ALL;
    assert_eq!(event.attr.flags, tracks | runs | F::BUILD_ID);
    assert_eq!(event.attr.sample_type, USUAL | S::PERIOD);
}

#[test]
fn some_cpus_are_sampled_while_all_are_tracked() {
    let events = configured(vec![cycles()], &Target::cpus(vec![1]), |_| ());
    assert!(
        !events[0]
            .attr
            .flags
            .intersects(F::MMAP | F::INHERIT | F::ENABLE_ON_EXEC)
    );
    assert!(events[1].attr.is_dummy() && events[1].attr.flags.contains(F::MMAP2));
    assert_eq!(events[1].cpus.as_deref(), Some(&ONLINE[..]));
    assert_eq!(events[1].attr.sample_type, USUAL | S::CPU | S::IDENTIFIER);
}

#[test]
fn branch_records_hold_branches_or_calls() {
    let attr = |change| {
        configured(vec![cycles()], &command(), change)
            .remove(0)
            .attr
    };
    let calls = attr(|it| it.call_graph = CallGraph::Lbr);
    let kinds = B::USER | B::CALL_STACK | B::NO_FLAGS | B::NO_CYCLES | B::HW_INDEX;
    assert_eq!(calls.branch_sample_type, kinds);
    assert_eq!(
        calls.sample_type,
        USUAL | S::PERIOD | S::CALLCHAIN | S::BRANCH_STACK
    );
    let branches = attr(|it| (it.branches, it.rate) = (B::ANY, Some(Rate::Period(9))));
    assert_eq!(
        (branches.sample_type, branches.sample_period),
        (USUAL | S::BRANCH_STACK, 9)
    );
}

#[test]
fn terms_come_before_settings() {
    let mut event = cycles();
    (event.terms.period, event.terms.call_graph) = (Some(7), Some(CallGraph::None));
    let events = configured(vec![event, cycles()], &command(), |it| {
        (it.rate, it.call_graph) = (Some(Rate::Frequency(99)), CallGraph::FramePointers);
    });
    let summary = |it: &Selector| {
        (
            it.attr.sample_period,
            it.attr.sample_type.contains(S::CALLCHAIN),
        )
    };
    assert!(events.iter().map(summary).eq([(7, false), (99, true)]));
}

#[test]
fn a_trace_gets_the_switches_that_its_decoder_needs() {
    let mut source = Selector::new("intel_pt//", EventType(8), 1);
    source.pmu = Some("intel_pt".into());
    let events = configured(vec![source.clone()], &command(), |it| {
        it.call_graph = CallGraph::Lbr
    });
    assert_eq!(events[0].attr.sample_type, USUAL | S::CPU | S::IDENTIFIER);
    assert_eq!(
        (
            events[0].attr.sample_period,
            events[0].attr.flags.contains(F::FREQ)
        ),
        (1, false)
    );
    assert!(events[1].attr.flags.contains(F::CONTEXT_SWITCH | F::MMAP2));
    assert!(trace::check(&[source.clone(), source], &Settings::default()).is_err());
}

#[test]
fn buffers_grow_with_the_samples_and_shrink_with_the_cpus() {
    let size = |change, rings| {
        let mut events = configured(vec![cycles()], &command(), change);
        events[0].attr.sample_period = 997;
        size_for(&events, rings) >> 10
    };
    let stacks = |it: &mut Settings| it.call_graph = CallGraph::Dwarf(64_000);
    assert_eq!(size(|_| (), 2), 512);
    assert_eq!(
        [2, 64, 4096].map(|rings| size(stacks, rings)),
        [16 << 10, 4 << 10, 512]
    );
}

#[test]
fn buffers_that_could_not_be_read_are_refused() {
    let problem = |event, buffer_size| {
        let settings = Settings {
            buffer_size,
            ..Settings::default()
        };
        let plan = Plan::new(vec![event], command(), settings);
        plan.unwrap_err().to_string()
    };
    for size in [0, 2048, 3 << 16] {
        assert!(problem(cycles(), Some(size)).contains("power of two"));
    }
    let mut source = Selector::new("intel_pt/overwrite/", EventType(8), 1);
    (source.pmu, source.terms.overwrite) = (Some("intel_pt".into()), Some(true));
    assert!(problem(source, None).contains("use snapshots"));
}

#[test]
fn all_that_a_bpf_program_writes_is_kept() {
    let output = Selector::new("bpf-output", EventType::SOFTWARE, 10);
    let attr = &configured(vec![output], &command(), |_| ())[0].attr;
    assert_eq!(
        (attr.sample_period, attr.flags.contains(F::FREQ)),
        (1, false)
    );
    assert_eq!(attr.sample_type, USUAL | S::CPU | S::PERIOD | S::RAW);
}
