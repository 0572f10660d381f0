//! Parts of `script` for which the truth is the recording itself.

use std::fs;

use perf_format::record::{FileIdentity, Inode, Mmap, ThreadId};
use perf_format::sample::Counter;
use perf_format::write::Recording;
use perf_format::{Attr, Body, CpuMode, Endian, EventType, ReadFormat, SampleType};

use crate::{ferf, ferf_fed, stage};

#[test]
fn a_group_read_gives_instructions_per_cycle() {
    let hardware = |config| {
        let mut attr = Attr::cpu_clock(SampleType::READ | SampleType::IDENTIFIER);
        (attr.kind, attr.config) = (EventType::HARDWARE, config);
        attr.read_format = ReadFormat::GROUP | ReadFormat::ID;
        attr
    };
    let mut built = Recording::new(Endian::Little)
        .event("cycles", hardware(0))
        .event("instructions", hardware(1));
    for (cycles, instructions) in [(100, 50), (300, 650)] {
        let counters = vec![Counter::new(1, cycles), Counter::new(2, instructions)];
        built = built.sample_with(|sample| sample.counters = counters);
    }
    let run = ferf_fed(
        &stage(&[]),
        "script -i - -F metric",
        &built.into_file().unwrap(),
    );
    let metrics: Vec<&str> = run.text().lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(
        metrics,
        [
            "\tmetric:    0.50  insn per cycle",
            "\tmetric:    3.00  insn per cycle"
        ]
    );
}

#[test]
fn an_events_name_does_not_lead_its_dump_elsewhere() {
    let built =
        Recording::new(Endian::Little).event("/../cpu/", Attr::cpu_clock(SampleType::empty()));
    let stage = stage(&[]);
    fs::write(stage.path("in"), built.sample(0xab).into_file().unwrap()).unwrap();
    let run = ferf(&stage, "script -i in -F ip --per-event-dump");
    assert!(
        run.text().ends_with("in._.._cpu_.dump (1 samples) ]\n"),
        "{run:?}"
    );
    let dump = fs::read_to_string(stage.path("in._.._cpu_.dump")).unwrap();
    assert_eq!(dump.trim(), "ab");
}

#[test]
fn a_path_with_two_inodes_gets_a_warning() {
    let warning = |inodes: [u64; 2]| {
        let mut built =
            Recording::new(Endian::Little).event("cpu-clock", Attr::cpu_clock(SampleType::empty()));
        for number in inodes {
            let mut mmap = Mmap::new(
                ThreadId { pid: 1, tid: 1 },
                0x1000..0x3000,
                0,
                b"/srv/bin/demo",
            );
            let mut inode = Inode::default();
            inode.number = number;
            mmap.identity = FileIdentity::Inode(inode);
            built = built
                .record(&Body::Mmap(mmap), CpuMode::User.to_misc())
                .sample(0x2000);
        }
        ferf_fed(
            &stage(&[]),
            "script -i - --symfs symfs",
            &built.into_file().unwrap(),
        )
        .stderr
    };
    assert_eq!(warning([7, 7]), "");
    assert!(warning([7, 8]).ends_with("tells them apart): /srv/bin/demo\n"));
}
