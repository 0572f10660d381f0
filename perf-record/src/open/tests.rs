use std::fs::File;

use perf_format::{AttrFlags, EventType, ReadFormat, SampleType};

use super::refusal::Rights;
use super::*;

const THREAD: Place = Place {
    cpu: None,
    tid: Some(1),
};

fn cycles() -> Selector {
    let mut event = Selector::new("cycles:P", EventType::HARDWARE, 0);
    (event.most_precise, event.attr.precise_ip) = (true, 3);
    event
}

fn opened(
    events: Vec<Selector>,
    purpose: Purpose,
    refuses: impl Fn(&Call<'_>) -> Option<Errno>,
) -> Result<Vec<Opened>, Error> {
    let kernel = |call: &Call<'_>| match refuses(call) {
        Some(errno) => Err(errno.into()),
        None => Ok(call.answered_by(File::open("/dev/null")?.into())),
    };
    let mut target = Target::threads(&[std::process::id() as i32])?;
    target.cpus = vec![0, 1];
    EventSet::open_on(&kernel, events, &target, purpose).map(|set| set.events)
}

fn no_pmu(call: &Call<'_>) -> Option<Errno> {
    (call.attr.kind == EventType::HARDWARE).then_some(Errno::NOENT)
}

#[test]
fn the_clock_stands_in_for_cycles_only_when_sampling() {
    let sampled = &opened(vec![cycles()], Purpose::Sampling, no_pmu).unwrap()[0];
    assert_eq!(
        (&*sampled.event.name, sampled.counters.len()),
        ("cpu-clock", 2)
    );
    let counted = &opened(vec![cycles()], Purpose::Counting, no_pmu).unwrap()[0];
    assert_eq!(
        (&*counted.event.name, counted.counters.len()),
        ("cycles:P", 0)
    );
    let instructions = Selector::new("instructions", EventType::HARDWARE, 1);
    assert!(opened(vec![instructions], Purpose::Sampling, no_pmu).is_err());
}

#[test]
fn precision_and_privilege_are_lowered_unless_they_were_chosen() {
    let strict = |call: &Call<'_>| match call.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL) {
        true => (call.attr.precise_ip > 1).then_some(Errno::OPNOTSUPP),
        false => Some(Errno::ACCESS),
    };
    let event = &opened(vec![cycles()], Purpose::Sampling, strict).unwrap()[0].event;
    assert_eq!((&*event.name, event.attr.precise_ip), ("cycles:Pu", 1));
    let mut fixed = cycles();
    fixed.fixed_privilege = true;
    assert!(opened(vec![fixed], Purpose::Sampling, strict).is_err());
}

#[test]
fn an_old_kernel_costs_every_event_just_the_features_that_it_lacks() {
    let mut events = vec![cycles(), cycles()];
    events[0].attr.sample_type = SampleType::IP;
    events[1].attr.sample_type = SampleType::WEIGHT_STRUCT;
    events[1].attr.read_format = ReadFormat::LOST;
    events[1].attr.flags = AttrFlags::BUILD_ID | AttrFlags::KSYMBOL;
    let linux_5_10 = |call: &Call<'_>| {
        let is_new = call.attr.flags.contains(AttrFlags::BUILD_ID)
            || call.attr.read_format.contains(ReadFormat::LOST)
            || call.attr.sample_type.contains(SampleType::WEIGHT_STRUCT);
        is_new.then_some(Errno::INVAL)
    };
    let attr = &opened(events, Purpose::Sampling, linux_5_10).unwrap()[1]
        .event
        .attr;
    assert_eq!((attr.flags, attr.precise_ip), (AttrFlags::KSYMBOL, 3));
    assert_eq!(attr.sample_type, SampleType::WEIGHT);
}

#[test]
fn only_a_weak_group_is_broken_up() {
    let two_counters = |call: &Call<'_>| (call.group?.1 >= 2).then_some(Errno::INVAL);
    let group = |weak_group| {
        let member = |index| Selector {
            follows: index > 0,
            weak_group,
            ..Selector::new("e", EventType::RAW, index)
        };
        opened(
            (0..3).map(member).collect(),
            Purpose::Sampling,
            two_counters,
        )
    };
    let is_alone = |it: &Opened| !it.event.follows && it.counters.len() == 2;
    assert!(group(true).unwrap().iter().all(is_alone));
    assert!(group(false).is_err());
}

#[test]
fn an_event_opens_only_on_the_cpus_of_its_pmu() {
    let (mut core, mut uncore) = (cycles(), cycles());
    core.cpus = Some(vec![1, 2]);
    (uncore.cpus, uncore.machine_wide) = (Some(vec![4]), true);
    let events = opened(vec![core, uncore], Purpose::Counting, |_| None).unwrap();
    let counters = events.iter().flat_map(|it| &it.counters);
    let places = counters.map(|it| (it.place().cpu, it.place().tid.is_some()));
    assert!(places.eq([(Some(1), true), (Some(4), false)]));
}

#[test]
fn each_refusal_names_its_cause_and_cure() {
    let said = |place, errno, change: fn(&mut Rights)| {
        let mut rights = Rights {
            paranoid: Some(1),
            is_capable: false,
            has_seccomp: false,
            is_foreign: false,
            has_pmu: false,
        };
        change(&mut rights);
        Refusal::explained(&cycles(), place, errno, 7, &rights).to_string()
    };
    let cpu = Place {
        cpu: Some(0),
        tid: None,
    };
    for (message, words) in [
        (said(cpu, Errno::ACCESS, |_| ()), "perf_event_paranoid=0"),
        (
            said(THREAD, Errno::ACCESS, |it| it.paranoid = Some(4)),
            "is 4",
        ),
        (
            said(THREAD, Errno::ACCESS, |it| it.is_foreign = true),
            "another user's",
        ),
        (
            said(cpu, Errno::PERM, |it| it.has_seccomp = true),
            "seccomp",
        ),
        (
            said(cpu, Errno::ACCESS, |it| it.is_capable = true),
            "security module",
        ),
        (
            said(THREAD, Errno::NOSYS, |it| it.paranoid = None),
            "CONFIG_PERF_EVENTS",
        ),
        (said(THREAD, Errno::MFILE, |_| ()), "need 7 open files"),
        (said(THREAD, Errno::NOENT, |_| ()), "no PMU"),
        (
            Refusal::of_buffers(1 << 30, &Errno::PERM.into()).to_string(),
            "ulimit -l",
        ),
    ] {
        assert!(message.contains(words), "{message}");
    }
}

/// As Linux 7.3 does for a user without privileges.
fn paranoid(call: &Call<'_>) -> Option<Errno> {
    let (flags, fields) = (call.attr.flags, call.attr.sample_type);
    let shows_kernel = !flags.contains(AttrFlags::EXCLUDE_KERNEL)
        || (fields.contains(SampleType::CALLCHAIN)
            && !flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_KERNEL));
    shows_kernel.then_some(Errno::ACCESS)
}

#[test]
fn a_user_without_privileges_gets_the_users_part_of_each_chain() {
    let opens = |fields, flags| {
        let mut event = cycles();
        event.attr.sample_type = SampleType::CALLCHAIN | fields;
        event.attr.flags |= flags;
        opened(vec![event], Purpose::Sampling, paranoid).is_ok()
    };
    assert!(opens(SampleType::IP, AttrFlags::empty()));
    assert!(opens(SampleType::IP, AttrFlags::EXCLUDE_KERNEL));
    assert!(opens(
        SampleType::STACK_USER,
        AttrFlags::EXCLUDE_CALLCHAIN_USER
    ));
    assert!(!opens(SampleType::IP, AttrFlags::EXCLUDE_CALLCHAIN_USER));
}

#[test]
fn what_else_takes_a_privilege_is_named() {
    let rights = Rights {
        paranoid: Some(2),
        is_capable: false,
        has_seccomp: true,
        is_foreign: false,
        has_pmu: true,
    };
    for (fields, flags, words) in [
        (
            SampleType::CALLCHAIN,
            AttrFlags::empty(),
            "forbids the kernel's part of call chains",
        ),
        (
            SampleType::PHYS_ADDR,
            AttrFlags::empty(),
            "forbids physical addresses",
        ),
        (
            SampleType::IP,
            AttrFlags::NAMESPACES,
            "leave out --namespaces",
        ),
    ] {
        let mut event = cycles();
        (event.attr.sample_type, event.attr.flags) = (fields, flags | AttrFlags::EXCLUDE_KERNEL);
        let message = Refusal::explained(&event, THREAD, Errno::ACCESS, 1, &rights).to_string();
        assert!(message.contains(words), "{message}");
    }
}
