//! The encodings are those that `perf stat -vv` 7.3 shows with `SYSFS_PATH` at the same trees.

use std::fs;

use perf_format::{AttrFlags as F, BranchSampleType as B};
use proptest::prelude::*;
use tempfile::TempDir;

use super::*;

/// Each line is a file below `bus/event_source/devices`, and its content.
const SERVER: &str = include_str!("server.txt");
const HYBRID: &str = include_str!("hybrid.txt");
const TRACEPOINTS: &str = "sched/sched_switch/id 300\nsched/sched_waking/id 301\n\
    sched/sched_wakeup/id 302\nsched/enable 0\nprobe/up/id 900\nftrace/bprint/format none";

struct Machine(
    Catalog,
    #[expect(dead_code, reason = "it holds the files")] TempDir,
);

impl Machine {
    fn new(pmus: &str) -> Self {
        let root = TempDir::new().unwrap();
        for (directory, files) in [("bus/event_source/devices", pmus), ("events", TRACEPOINTS)] {
            for (name, content) in files.lines().filter_map(|line| line.split_once(' ')) {
                let path = root.path().join(directory).join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, format!("{content}\n")).unwrap();
            }
        }
        Self(Catalog::at(root.path(), root.path()), root)
    }

    fn parse(&self, list: &str) -> Vec<Selector> {
        self.0.parse(list).unwrap()
    }

    /// `name type:config` for each event, with `+` before one that follows in a group.
    fn summary(&self, list: &str) -> String {
        let line = |it: &Selector| {
            let mark = if it.follows { "+" } else { "" };
            format!("{mark}{} {}:{:x}", it.name, it.attr.kind.0, it.attr.config)
        };
        self.parse(list)
            .iter()
            .map(line)
            .collect::<Vec<_>>()
            .join("; ")
    }
}

#[test]
fn encodings_are_perfs() {
    let machine = Machine::new(SERVER);
    for (event, kind, configs) in [
        ("cycles", 0, [0, 0, 0]),
        ("CYCLES", 0, [0, 0, 0]),
        ("cpu/cycles/", 0, [0, 0, 0]),
        ("cpu-cycles", 4, [0x3c, 0, 0]),
        ("LLC-store-misses", 3, [0x10102, 0, 0]),
        ("r1a8:k", 4, [0x1a8, 0, 0]),
        ("cpu/r1a8/", 4, [0x1a8, 0, 0]),
        ("1:3", 1, [3, 0, 0]),
        ("software/config=2/", 1, [2, 0, 0]),
        ("software/page-faults,period=9/u", 1, [2, 0, 0]),
        (
            "cpu/event=0x1c2,umask=3,inv,cmask=2/u",
            4,
            [0x1_0280_03c2, 0, 0],
        ),
        ("cpu/event=1,event=2/", 4, [3, 0, 0]),
        ("cpu/config=0x10000,event=3/", 4, [0x10003, 0, 0]),
        ("cpu/event=mem-loads/", 4, [0x1cd, 3, 0]),
        ("hv_24x7/idle,core=3/", 112, [0x30002, 0, 7]),
        ("intel_pt//", 108, [0x300_e601, 0, 0]),
        ("intel_pt/cyc,tsc=0,mtc_period=6/u", 108, [0x301_a203, 0, 0]),
        ("mem:0x1000/8:w:u", 5, [0, 0x1000, 8]),
        ("mem:4096", 5, [0, 0x1000, 4]),
        ("sched:sched_switch", 2, [300, 0, 0]),
    ] {
        let [Selector { name, attr, .. }] = &machine.parse(event)[..] else {
            panic!("{event} is not one event");
        };
        let found = (
            name.as_str(),
            attr.kind.0,
            [attr.config, attr.config1, attr.config2],
        );
        assert_eq!(found, (event, kind, configs));
    }
}

/// perf joins the two, and measures loads of 31 cycles.
#[test]
fn a_term_replaces_that_of_an_alias() {
    assert_eq!(
        Machine::new(SERVER).parse("cpu/mem-loads,ldlat=30/")[0]
            .attr
            .config1,
        30
    );
}

#[test]
fn every_generic_name_works_without_sysfs() {
    let machine = Machine::new("");
    for Generic {
        names,
        kind,
        config,
    } in Generic::all()
    {
        for name in names {
            assert_eq!(
                machine.summary(&name),
                format!("{name} {}:{config:x}", kind.0)
            );
        }
    }
    assert_eq!(
        machine.summary("l1d-miss,d-tlb-write"),
        "l1d-miss 3:10000; d-tlb-write 3:103"
    );
    assert_eq!(machine.parse("user_time")[0].tool(), Some(Tool::User));
}

#[test]
fn modifiers_of_events_and_groups_add_up() {
    let machine = Machine::new(SERVER);
    let flags = |list| {
        machine
            .parse(list)
            .iter()
            .map(|it| it.attr.flags)
            .collect::<Vec<_>>()
    };
    let user = F::EXCLUDE_KERNEL | F::EXCLUDE_HV;
    assert_eq!(flags("g{cs:k, faults}:u"), [F::EXCLUDE_HV, user]);
    assert_eq!(
        flags("{cs,faults}:D,cs:ukh"),
        [F::PINNED, F::empty(), F::empty()]
    );
    assert_eq!(
        flags("cycles:G,cs/name=x/u,probe:up:uI"),
        [F::EXCLUDE_HOST, user, user | F::EXCLUDE_IDLE]
    );
    let events = machine.parse("g{cycles:p,cs}:pSW,cycles:P");
    assert_eq!(
        (events[0].attr.precise_ip, events[1].attr.precise_ip),
        (2, 1)
    );
    assert_eq!(events[0].group_name.as_deref(), Some("g"));
    assert!(events[1].follows && events[1].sample_read && events[1].weak_group);
    assert!(events[2].most_precise && !events[2].follows && !events[2].fixed_privilege);
}

#[test]
fn sampling_terms_are_kept_apart() {
    let list = "cs/name='a:b,c=d',period=9,freq=5,call-graph=dwarf,stack-size=100,time=0,no-inherit,\
        overwrite,max-stack=4,branch_type=any_call/";
    let event = &Machine::new("").parse(list)[0];
    let expected = Terms {
        frequency: Some(5),
        time: Some(false),
        call_graph: Some(CallGraph::Dwarf(104)),
        max_stack: Some(4),
        branches: Some(B::ANY_CALL),
        inherit: Some(false),
        overwrite: Some(true),
        ..Terms::default()
    };
    assert_eq!((event.name.as_str(), &event.terms), ("a:b,c=d", &expected));
    assert_eq!(parse_branch_filter("u").unwrap(), B::ANY | B::USER);
    assert_eq!(parse_branch_filter("cond,K").unwrap(), B::COND | B::KERNEL);
}

#[test]
fn an_uncore_event_is_on_each_copy_of_its_pmu() {
    let machine = Machine::new(SERVER);
    for list in [
        "cas_count_read",
        "imc/cas_count_read/",
        "uncore_i*/cas_count_read/",
    ] {
        assert_eq!(
            machine.summary(list),
            format!("{list} 110:304; {list} 111:304")
        );
        let event = &machine.parse(list)[1];
        assert_eq!(
            (event.unit.as_deref(), event.scale),
            (Some("MiB"), Some(6.103515625e-5))
        );
        assert!(event.machine_wide && event.cpus == Some(vec![0]));
    }
    assert_eq!(
        machine.summary("{imc/event=2/,imc/event=1/}"),
        "imc/event=2/ 110:2; +imc/event=1/ 110:1; imc/event=2/ 111:2; +imc/event=1/ 111:1"
    );
}

/// The upper half of a configuration is from the kernel's header: perf leaves it out unless the
/// running kernel has these PMUs.
#[test]
fn a_hybrid_processor_has_an_event_for_each_kind_of_core() {
    let machine = Machine::new(HYBRID);
    for (list, expected) in [
        (
            "cycles:u",
            "cpu_atom/cycles/u 0:6e00000000; cpu_core/cycles/u 0:400000000",
        ),
        ("r1a8", "cpu_atom/r1a8/ 110:1a8; cpu_core/r1a8/ 4:1a8"),
        (
            "mem-stores",
            "cpu_atom/mem-stores/ 110:6d0; cpu_core/mem-stores/ 4:2cd",
        ),
        ("slots", "cpu_core/slots/ 4:400"),
        ("cpu_atom/LLC-loads/", "cpu_atom/LLC-loads/ 3:6e00000002"),
        ("slots/period=3/u", "cpu_core/slots,period=3/u 4:400"),
        (
            "{cycles,cs,r1}",
            "cpu_atom/cycles/ 0:6e00000000; +cs 1:3; +cpu_atom/r1/ 110:1; \
             cpu_core/cycles/ 0:400000000; +cpu_core/r1/ 4:1",
        ),
    ] {
        assert_eq!(machine.summary(list), expected);
    }
    assert_eq!(machine.parse("cycles")[0].cpus, Some(vec![1]));
}

#[test]
fn globs_match_tracepoints() {
    let machine = Machine::new("");
    let ids = |list| {
        let mut ids: Vec<u64> = machine
            .parse(list)
            .iter()
            .map(|it| it.attr.config)
            .collect();
        ids.sort_unstable();
        ids
    };
    assert_eq!(ids("sched:sched_wak*"), [301, 302]);
    assert_eq!(ids("*:*"), [300, 301, 302, 900]);
    assert_eq!(ids("s?hed:sched_[!w]*,probe:up"), [300, 900]);
}

#[test]
fn a_pmu_describes_itself() {
    let machine = Machine::new(SERVER);
    let cpu = &machine.0.pmus()[0];
    assert_eq!(
        (cpu.format_mask("event"), cpu.format_mask("ldlat")),
        (Some(0xf_0000_00ff), None)
    );
    assert_eq!(cpu.caps()[2], ("pmu_name".into(), "skylake".into()));
    assert_eq!(cpu.aliases().len(), 4);
}

#[test]
fn mistakes_are_explained() {
    let machine = Machine::new(SERVER);
    for (list, expected) in [
        (
            "cs,cylces:u",
            "event `cylces:u`: no such event: did you mean `cycles`?",
        ),
        ("sched_switch", "did you mean `sched:sched_switch`?"),
        (
            "sched:sched_swich",
            "no such tracepoint: did you mean `sched:sched_switch`?",
        ),
        ("intel_pt", "did you mean `intel_pt//`?"),
        ("inst_retired.any", "vendors' event tables are not built in"),
        (
            "cpu/umaks=1/",
            "cpu has no term or event `umaks`: did you mean `umask`?",
        ),
        (
            "cpu/umask=256/",
            "`umask` takes a number from 0 to 255, not `256`",
        ),
        ("cpu/mem-loads,instructions/", "a second event"),
        ("hv_24x7/idle/", "needs the term `core=N`"),
        ("iTLB-stores", "no such event"),
        ("cycles:z", "`z` is not a modifier"),
        ("cycles:pppp", "the highest precision"),
        ("cs:W", "is for groups"),
        ("cs/percore/", "`percore` is not supported"),
        ("mem:0x10:rx", "not `rx`"),
        ("cpu/event=1", "expected a comma or `/` at the end"),
        ("{cs,faults", "expected a comma or `}` at the end"),
        ("cs,,faults", "expected an event at `,faults`"),
        ("", "expected an event"),
    ] {
        let message = machine.0.parse(list).unwrap_err().to_string();
        assert!(message.contains(expected), "{list}: {message}");
    }
}

fn runner() -> proptest::test_runner::TestRunner {
    let config = ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest::test_runner::TestRunner::new(config)
}

#[test]
fn any_text_gives_well_formed_events_or_an_error() {
    let machine = Machine::new(SERVER);
    let text = "(cs|cycles|cpu|imc|mem:|sched|r1|event|name|0x|[0-9]{1,21}|[,:/{}=*'u\\[é ]){0,9}";
    let outcome = runner().run(&text, |list| {
        if let Ok(events) = machine.0.parse(&list) {
            prop_assert!(!events[0].follows);
            prop_assert_eq!(
                machine.parse(&format!("{list},{list}")),
                [events.clone(), events].concat()
            );
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn terms_land_in_their_bits() {
    let machine = Machine::new(SERVER);
    let outcome = runner().run(
        &(0..4096_u64, 0..256_u64, any::<u64>()),
        |(event, umask, response)| {
            let list = format!("cpu/offcore_rsp={response},umask={umask:#x},event={event}/");
            let attr = &machine.parse(&list)[0].attr;
            prop_assert_eq!(attr.config, event >> 8 << 32 | umask << 8 | event & 0xff);
            prop_assert_eq!(attr.config1, response);
            Ok(())
        },
    );
    outcome.unwrap();
}
