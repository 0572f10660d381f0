//! Turning events and settings into the attributes that the kernel gets.

use perf_format::{
    Attr, AttrFlags as F, BranchSampleType as B, EventType, ReadFormat, SampleType as S,
};

use super::{Rate, Settings, off_cpu, trace};
use crate::event::{CallGraph, Selector};
use crate::open::refusal::setting;
use crate::{Error, Target};

const DEFAULT_FREQUENCY: u64 = 4000;

/// The registers that unwinding may need, by the numbers of the kernel's `perf_regs.h`.
const UNWIND_REGISTERS: [(&str, u64); 8] = [
    // x86-64 refuses to sample DS, ES, FS and GS.
    ("x86_64", 0xff_0fff),
    ("x86", 0xffff),
    ("aarch64", (1 << 33) - 1),
    ("arm", 0xffff),
    ("riscv64", (1 << 32) - 1),
    ("loongarch64", (1 << 32) - 1),
    ("powerpc64", (1 << 43) - 1),
    ("s390x", (1 << 34) - 1),
];

/// The general registers of this machine, as a mask for [`Settings::user_registers`].
pub fn general_registers() -> Option<u64> {
    let here = |(name, mask)| (name == std::env::consts::ARCH).then_some(mask);
    UNWIND_REGISTERS.into_iter().find_map(here)
}

/// The most samples in a second that the kernel allows. It lowers this if they take too long.
pub fn highest_frequency() -> u64 {
    setting("perf_event_max_sample_rate").map_or(u64::MAX, i64::cast_unsigned)
}

/// The events as they are to be opened, with those that the settings add. `online` is every CPU.
pub(super) fn configure(
    mut events: Vec<Selector>,
    target: &Target,
    online: &[u32],
    settings: &Settings,
) -> Result<Vec<Selector>, Error> {
    if events.is_empty() {
        return Err(Error::Invalid("there is no event to record".into()));
    }
    events.extend(settings.off_cpu.then(off_cpu::event));
    let has_trace = events.iter().any(trace::is_source);
    let mut leader = 0;
    for index in 0..events.len() {
        let event = &mut events[index];
        if !event.follows {
            leader = index;
        }
        schedule(event, target, settings);
        sample(event, target, settings)?;
        if event.follows && events[leader].sample_read {
            // Only the leader is sampled, and its samples have the counts of the rest.
            let fields = events[leader].attr.sample_type;
            let attr = &mut events[index].attr;
            (attr.sample_period, attr.sample_type) = (0, fields);
            attr.flags -= F::FREQ;
        }
    }

    let first = &events[0];
    let is_partial = first.cpus.is_some()
        || first.cgroup.is_some()
        || first.attr.flags.contains(F::WRITE_BACKWARD)
        || (!target.cpus.is_empty() && target.cpus != online);
    let may_be_off = settings.starts_disabled || settings.may_pause || target.is_machine_wide();
    let tracker = if is_partial || may_be_off || has_trace {
        events.push(tracker(target, online, settings));
        events.len() - 1
    } else {
        0
    };
    let unwinds = (events.iter()).any(|it| it.attr.sample_type.contains(S::STACK_USER));
    let flags = &mut events[tracker].attr.flags;
    *flags |= tracking(settings);
    // perf's unwinder finds a binary's tables through its mappings of data.
    flags.set(F::MMAP_DATA, settings.data_mappings || unwinds);
    if has_trace && !target.cpus.is_empty() {
        *flags |= F::CONTEXT_SWITCH;
    }
    agree(&mut events, has_trace && !target.cpus.is_empty());
    Ok(events)
}

/// An event that counts nothing, and reports tasks and mappings on every CPU at all times.
pub(super) fn tracker(target: &Target, online: &[u32], settings: &Settings) -> Selector {
    let mut event = Selector::dummy();
    event.terms.overwrite = Some(false);
    event.cpus = (!target.cpus.is_empty()).then(|| online.to_vec());
    schedule(&mut event, target, settings);
    let attr = &mut event.attr;
    attr.flags |= F::EXCLUDE_KERNEL | F::EXCLUDE_HV;
    attr.flags.set(F::ENABLE_ON_EXEC, settings.awaits_exec);
    (attr.sample_period, attr.sample_type) = (1, usual_fields(target, settings));
    attr.sample_type |= settings.fields & (S::CPU | S::IDENTIFIER);
    event
}

fn tracking(settings: &Settings) -> F {
    let mut flags = F::MMAP | F::MMAP2 | F::COMM | F::COMM_EXEC | F::TASK | F::KSYMBOL;
    flags.set(F::BUILD_ID, !settings.no_ids_in_mappings);
    flags.set(F::BPF_EVENT, !settings.no_bpf_events);
    flags.set(F::CONTEXT_SWITCH, settings.switches);
    flags.set(F::NAMESPACES, settings.namespaces);
    flags.set(F::CGROUP, settings.fields.contains(S::CGROUP));
    flags.set(F::DEFER_OUTPUT, settings.defers_callers);
    flags
}

/// When and for which tasks the event runs, and how it writes.
fn schedule(event: &mut Selector, target: &Target, settings: &Settings) {
    let (attr, terms) = (&mut event.attr, &event.terms);
    let has_task = !target.is_machine_wide() && !event.machine_wide;
    // The kernel gives no buffer to an event that is inherited and has no CPU.
    let inherits = has_task && !target.cpus.is_empty();
    let starts = !event.follows && has_task && settings.awaits_exec && !settings.starts_disabled;
    for (flag, is_set) in [
        (F::SAMPLE_ID_ALL, true),
        (F::DISABLED, !event.follows),
        (F::ENABLE_ON_EXEC, starts),
        (
            F::INHERIT,
            inherits && terms.inherit.unwrap_or(!settings.no_inherit),
        ),
        (F::INHERIT_STAT, settings.thread_counts),
        (
            F::WRITE_BACKWARD,
            terms.overwrite.unwrap_or(settings.overwrite),
        ),
        (F::USE_CLOCKID, settings.clock.is_some()),
    ] {
        attr.flags.set(flag, is_set);
    }
    attr.clockid = settings.clock.unwrap_or_default();
    attr.wakeup = settings.unbuffered.into();
    attr.read_format |= ReadFormat::ID | ReadFormat::LOST;
    if settings.thread_counts || settings.running_time {
        attr.read_format |= ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
    }
}

fn usual_fields(target: &Target, settings: &Settings) -> S {
    let mut fields = S::IP | S::TID | S::TIME;
    fields.set(S::CPU, target.is_machine_wide());
    fields - settings.without
}

/// Whether each hit of the event brings data of its own.
fn has_payload(attr: &Attr) -> bool {
    attr.kind == EventType::TRACEPOINT || attr.is_bpf_output()
}

fn rate_of(event: &Selector, settings: &Settings) -> Rate {
    let each_hit = has_payload(&event.attr) || event.attr.kind == EventType::BREAKPOINT;
    let (terms, suggested) = (&event.terms, each_hit.then_some(1));
    (terms.period.map(Rate::Period))
        .or(terms.frequency.map(Rate::Frequency))
        .or(settings.rate)
        .or(terms.default_period.or(suggested).map(Rate::Period))
        .unwrap_or_else(|| Rate::Frequency(DEFAULT_FREQUENCY.min(highest_frequency())))
}

/// How often the event is sampled, and what its samples have.
fn sample(event: &mut Selector, target: &Target, settings: &Settings) -> Result<(), Error> {
    event.attr.sample_type |= usual_fields(target, settings);
    if trace::is_source(event) {
        event.attr.sample_period = 1;
        event.attr.sample_type |= S::IDENTIFIER;
        return Ok(());
    }
    let (rate, attr, terms) = (rate_of(event, settings), &mut event.attr, &event.terms);
    let (Rate::Frequency(number) | Rate::Period(number)) = rate;
    attr.sample_period = number;
    attr.flags.set(F::FREQ, matches!(rate, Rate::Frequency(_)));
    let has_payload = has_payload(attr);
    attr.branch_sample_type = terms.branches.unwrap_or(settings.branches);
    attr.sample_regs_user = settings.user_registers;
    attr.sample_regs_intr = settings.interrupt_registers;
    if event.most_precise {
        attr.precise_ip = 3;
    }
    let call_graph = terms.call_graph.unwrap_or(settings.call_graph);
    match call_graph {
        CallGraph::None | CallGraph::FramePointers => {}
        CallGraph::Dwarf(size) => {
            let unknown = || Error::Invalid("stacks cannot be copied on this architecture".into());
            attr.sample_regs_user |= general_registers().ok_or_else(unknown)?;
            attr.sample_stack_user = size;
            attr.flags |= F::EXCLUDE_CALLCHAIN_USER;
        }
        CallGraph::Lbr if !attr.branch_sample_type.is_empty() => {
            let problem = "branch records cannot hold both branches (-b, -j) and a call stack";
            return Err(Error::Invalid(problem.into()));
        }
        CallGraph::Lbr => {
            attr.branch_sample_type =
                B::USER | B::CALL_STACK | B::NO_CYCLES | B::NO_FLAGS | B::HW_INDEX;
        }
    }
    if call_graph == CallGraph::FramePointers && cfg!(target_arch = "aarch64") {
        // A leaf function's caller is only in the link register.
        attr.sample_regs_user |= 1 << 30;
    }
    if call_graph != CallGraph::None {
        attr.sample_max_stack = terms.max_stack.unwrap_or(settings.max_stack);
        for (flag, is_set) in [
            (F::EXCLUDE_CALLCHAIN_KERNEL, settings.no_kernel_callers),
            (F::EXCLUDE_CALLCHAIN_USER, settings.no_user_callers),
            (F::DEFER_CALLCHAIN, settings.defers_callers),
        ] {
            attr.flags |= if is_set { flag } else { F::empty() };
        }
    }
    // With a period in its samples, the kernel samples each hit of a software event.
    let has_period = attr.flags.contains(F::FREQ) || (has_payload && number == 1);
    for (field, is_set) in [
        (settings.fields, true),
        (
            S::PERIOD,
            has_period && !settings.without.contains(S::PERIOD),
        ),
        (S::RAW | S::CPU, has_payload),
        (S::READ, event.sample_read),
        (S::CALLCHAIN, call_graph != CallGraph::None),
        (S::STACK_USER, attr.sample_stack_user > 0),
        (S::REGS_USER, attr.sample_regs_user != 0),
        (S::REGS_INTR, attr.sample_regs_intr != 0),
        (S::BRANCH_STACK, !attr.branch_sample_type.is_empty()),
    ] {
        attr.sample_type |= if is_set { field } else { S::empty() };
    }
    if let Some(time) = terms.time {
        attr.sample_type.set(S::TIME, time);
    }
    Ok(())
}

/// Makes the records of several events distinguishable, and their counts alike as perf requires.
fn agree(events: &mut [Selector], needs_cpu: bool) {
    let reads_group = |pair: &[Selector]| pair[0].sample_read && pair[1].follows;
    let (several, reads_groups) = (events.len() > 1, events.windows(2).any(reads_group));
    for Selector { attr, .. } in events {
        attr.read_format.set(ReadFormat::GROUP, reads_groups);
        if several || attr.sample_type.contains(S::READ) {
            attr.sample_type |= S::IDENTIFIER;
        }
        if needs_cpu {
            attr.sample_type |= S::CPU | S::TIME;
        }
    }
}
