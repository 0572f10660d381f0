//! What a recording holds.

use std::fs;
use std::os::unix::process::CommandExt;

use super::{CLOCK, Running, able_to, assert_mostly, functions, record, record_a_while};
use crate::{Run, command, ferf, ferf_fed, stage};

#[test]
fn every_kind_of_recording_has_the_samples_that_were_announced() {
    let stage = able_to!("");
    for flags in [
        "",
        "-g",
        "-z",
        "-z=3 --call-graph dwarf",
        "--per-thread",
        "-c 250000 -k mono -d -W",
    ] {
        let count = record(&stage, &format!("{flags} ./work 40"));
        let functions = functions(&stage, "perf.data");
        assert_eq!(functions.len(), count, "{flags}");
        assert_mostly(&functions, "spin");
    }
    assert!(stage.path("perf.data.old").exists());
}

#[test]
fn chains_reach_main_and_a_short_stack_is_stored_without_padding() {
    let stage = able_to!("");
    for mode in ["fp", "dwarf,64000"] {
        let count = record(&stage, &format!("--call-graph {mode} ./work 40"));
        let script = ferf(&stage, "script -F ip,sym").stdout;
        assert!(2 * script.matches(" main\n").count() > count, "{script}");
        assert!(stage.path("perf.data").metadata().unwrap().len() < count as u64 * 32_000);
    }
}

#[test]
fn a_stream_names_the_workload_after_each_way_of_injecting() {
    let stage = able_to!("");
    for flags in ["", "-g", "-z --no-buildid-mmap"] {
        let line = format!("record -q {CLOCK} {flags} -o - -- sh -c");
        let stream = command(&stage, &line)
            .arg("echo text; ./work 30")
            .output()
            .unwrap();
        assert_eq!(stream.stderr, b"text\n");
        let tasks = ferf_fed(&stage, "report -i - --task", &stream.stdout);
        assert!(tasks.text().contains("work"), "{tasks:#?}");
        for flag in ["", "-b", "--buildid-all", "-B", "--mmap2-buildid-all"] {
            fs::write(stage.path("in"), &stream.stdout).unwrap();
            let injected = command(&stage, &format!("inject {flag} -i in"))
                .output()
                .unwrap();
            let report = ferf_fed(&stage, "report -i -", &injected.stdout);
            assert!(
                report.stdout.contains("[.] spin"),
                "{flags} {flag}: {report:#?}"
            );
        }
    }
}

#[test]
fn a_running_process_is_described() {
    let stage = able_to!("");
    let work = Running::work(&stage);
    for option in ["-p", "-t", "--per-thread -p"] {
        record_a_while(&stage, "live", &format!("{option} {}", work.0.id()));
        assert_mostly(&functions(&stage, "live"), "spin");
        assert!(
            ferf(&stage, "script -i live -F comm")
                .text()
                .lines()
                .all(|it| it.trim() == "work")
        );
        fs::remove_file(stage.path("live")).unwrap();
    }
}

#[test]
fn children_are_followed_unless_that_is_turned_off() {
    let stage = able_to!("");
    fs::write(stage.path("run"), "./work 30; true").unwrap();
    for (flag, is_followed) in [("", true), ("-i", false)] {
        record(&stage, &format!("{flag} sh run"));
        assert_eq!(
            functions(&stage, "perf.data").contains(&"spin".into()),
            is_followed
        );
    }
}

#[test]
fn a_leader_is_sampled_with_the_counts_of_its_group() {
    let stage = able_to!("");
    record(&stage, "-e {cpu-clock,page-faults}:S ./work 30");
    let events = ferf(&stage, "script -F event").stdout;
    assert!(
        events.contains("cpu-clock") && events.contains("page-faults"),
        "{events}"
    );
    assert!(ferf(&stage, "evlist -g").stdout.starts_with("{cpu-clock"));
}

#[test]
fn an_overwritten_buffer_keeps_the_newest_samples_with_their_names() {
    let stage = able_to!("");
    let run = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; exec ./work 400";
    fs::write(stage.path("run"), run).unwrap();
    let count = record(&stage, "--overwrite --per-thread -c 20000 -m 1 sh run");
    assert!((1..=rustix::param::page_size() / 32).contains(&count));
    let commands = ferf(&stage, "script -F comm");
    let is_newest = |line: &str| line.trim() == "work";
    assert!(commands.text().lines().all(is_newest), "{commands:#?}");
}

#[test]
fn time_off_the_cpu_is_weighed_by_its_length() {
    let stage = able_to!("--off-cpu");
    record(&stage, "--off-cpu --call-graph dwarf ./work 30 300");
    let script = ferf(&stage, "script -F event,period,ip,sym").stdout;
    let naps = script
        .split("\n\n")
        .filter(|it| it.contains("offcpu-time") && it.contains(" nap\n"));
    let period = |text: &str| {
        text.split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    assert!(
        (200_000_000..60_000_000_000).contains(&naps.map(period).sum::<u64>()),
        "{script}"
    );

    let beside = ferf(&stage, "report -g none -s sym").stdout;
    assert_eq!(beside.matches("# Samples: ").count(), 2, "{beside}");
    let added = ferf(&stage, "report --add-off-cpu -g none -s sym").stdout;
    assert_eq!(added.matches("of event 'cpu-clock").count(), 1, "{added}");
    assert!(
        added.find("[.] nap").unwrap() < added.find("[.] spin").unwrap(),
        "{added}"
    );
}

#[test]
fn bad_options_are_named_and_touch_no_file() {
    let stage = stage(&["flat.data"]);
    for (flags, words) in [
        ("-e cpu-clok", "cpu-clock"),
        ("-F 0", "from 1 up"),
        ("-F 1 -c 1", "--count"),
        ("--call-graph dwarf,70000", "65528"),
        ("-m 1X", "pages"),
        ("-k sundial", "monotonic"),
        ("--switch-output=soon", "`signal`"),
        ("--switch-max-files 2", "--switch-output"),
        ("--control fifo:none", "none: No such file"),
        ("-p 5000000", "no process 5000000"),
        ("-u no-such-user", "no such user"),
        ("-G group", "-a"),
        ("-S", "instruction trace"),
        ("--threads", "lacks perf's --threads"),
        ("-o .", "directory"),
    ] {
        let run = ferf(&stage, &format!("record -o flat.data {flags} touch ran"));
        assert!(run.error().contains(words), "{flags}: {run:#?}");
    }
    assert!(!stage.path("ran").exists() && !stage.path("flat.data.old").exists());
}

#[test]
fn call_chains_take_no_privilege() {
    const CAP_SYS_ADMIN: libc::c_ulong = 21;
    const CAP_PERFMON: libc::c_ulong = 38;
    let stage = able_to!("");
    let paranoid = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap();
    for (event, flags) in [
        (CLOCK, ""),
        (CLOCK, "-g"),
        ("-e cpu-clock:u", "-g"),
        (CLOCK, "--call-graph dwarf,64000 -g"),
    ] {
        let mut recorder = command(
            &stage,
            &format!("record -o perf.data {event} {flags} ./work 40"),
        );
        // SAFETY: the closure only makes system calls. They fail for a user who has no privileges.
        unsafe {
            recorder.pre_exec(|| {
                libc::prctl(libc::PR_CAPBSET_DROP, CAP_SYS_ADMIN);
                libc::prctl(libc::PR_CAPBSET_DROP, CAP_PERFMON);
                Ok(())
            });
        }
        let run = Run::of(&mut recorder);
        // Debian's kernels have a higher level, which forbids everything.
        if paranoid.trim().parse::<i32>().unwrap() > 2 && run.stderr.contains("perf_event_paranoid")
        {
            return;
        }
        assert_eq!(run.code, Some(0), "{run:#?}");
        assert_mostly(&functions(&stage, "perf.data"), "spin");
        let stacks = ferf(&stage, "script -F ip,sym --no-inline").stdout;
        assert_eq!(
            stacks.matches(" main\n").count() > 10,
            !flags.is_empty(),
            "{flags}: {stacks}"
        );
    }
}
