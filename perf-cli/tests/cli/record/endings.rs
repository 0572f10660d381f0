//! Exit statuses, signals and failing outputs.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::Signal;
use rustix::thread::CpuSet;

use super::{
    CLOCK, Running, able_to, announced, assert_mostly, functions, wait_for_samples, wait_until,
};
use crate::{Run, command, ferf, ferf_within};

#[test]
fn the_recorder_ends_as_its_command_does() {
    let stage = able_to!("");
    let status = |script| {
        command(&stage, "record -qB -o out sh -c")
            .arg(script)
            .status()
            .unwrap()
    };
    assert_eq!(status("exit 7").code(), Some(7));
    assert_eq!(
        status("kill -USR1 $$").signal(),
        Some(Signal::USR1.as_raw())
    );
    ferf(&stage, "script -i out").text();
}

#[test]
fn a_command_that_cannot_run_leaves_the_last_recording() {
    let stage = able_to!("");
    fs::write(stage.path("out"), "earlier").unwrap();
    let run = ferf(&stage, "record -B -o out ./missing");
    assert!(run.error().contains("./missing: No such file"));
    assert_eq!(fs::read(stage.path("out")).unwrap(), b"earlier");
}

#[test]
fn an_interrupt_ends_the_command_and_completes_the_file() {
    let stage = able_to!("");
    let mut recorder = Running::ferf(&stage, "record -o out ./work 600000");
    wait_for_samples(&stage, "out");
    recorder.signal(Signal::INT);
    assert_eq!(
        recorder.0.wait().unwrap().signal(),
        Some(Signal::TERM.as_raw())
    );
    assert_mostly(&functions(&stage, "out"), "spin");
}

#[test]
fn another_interrupt_ends_the_wait_for_a_command_that_stays() {
    let stage = able_to!("");
    fs::write(stage.path("run"), "trap '' TERM; touch ready; read _").unwrap();
    let mut recorder = command(&stage, "record -qB -o out sh run");
    let mut recorder = Running(recorder.stdin(Stdio::piped()).spawn().unwrap());
    wait_until(|| stage.path("ready").exists());
    wait_until(|| {
        recorder.signal(Signal::INT);
        recorder.0.try_wait().unwrap().is_some()
    });
    let status = recorder.0.wait().unwrap();
    assert_eq!(status.signal(), Some(Signal::INT.as_raw()));
    ferf(&stage, "script -i out").text();
}

#[test]
fn the_recorder_ends_with_the_process_that_it_measures() {
    let stage = able_to!("");
    let work = Running::work(&stage);
    let mut recorder = Running::ferf(&stage, &format!("record -o out -p {}", work.0.id()));
    wait_for_samples(&stage, "out");
    drop(work);
    assert!(recorder.0.wait().unwrap().success());
}

#[test]
fn a_killed_recorder_leaves_samples_with_names() {
    let stage = able_to!("");
    let work = Running::work(&stage);
    let line = format!(
        "record -z -e cpu-clock/name=ticks/ -o out -p {}",
        work.0.id()
    );
    let recorder = Running::ferf(&stage, &line);
    wait_for_samples(&stage, "out");
    drop(recorder);
    let run = ferf(&stage, "script -i out -F event,ip,sym");
    assert!(run.stdout.lines().all(|line| line.contains("ticks")) && run.stdout.contains(" spin"));
    assert!(run.error().ends_with("missing whatever it still held\n"));
    ferf(&stage, "repair -i out -o whole");
    assert_eq!(
        ferf(&stage, "script -i whole -F event,ip,sym").text(),
        run.stdout
    );
}

#[test]
fn a_full_disk_leaves_a_valid_file() {
    let stage = able_to!("");
    for flags in ["-g", "-z --call-graph dwarf"] {
        let run = ferf_within(
            100,
            &stage,
            &format!("record -N {CLOCK} {flags} -o out ./work 600000"),
        );
        let functions = functions(&stage, "out");
        assert_mostly(&functions, "spin");
        let said = format!(
            "out: it ends early, with {} samples: File too large",
            functions.len()
        );
        assert!(
            run.code == Some(1) && run.stderr.contains(&said),
            "{run:#?}"
        );
    }
}

#[test]
fn a_full_disk_keeps_the_mappings_that_were_made_on_another_cpu() {
    let stage = able_to!("");
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    let cpus = Vec::from_iter((0..CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu)));
    let (first, last) = (cpus[0], cpus[cpus.len() - 1]);
    let moving = format!(
        "#define _GNU_SOURCE\n#include <sched.h>\n\
         void spin(void) {{ for (;;); }}\n\
         int main(void) {{ cpu_set_t set = {{0}}; CPU_SET({first}, &set);\n\
         sched_setaffinity(0, sizeof set, &set); spin(); }}"
    );
    fs::write(stage.path("moving.c"), moving).unwrap();
    let mut cc = stage.command("cc");
    assert!(
        cc.args(["moving.c", "-o", "moving"])
            .status()
            .unwrap()
            .success()
    );
    let line = format!("record -N {CLOCK} -g -o out taskset -c {last} ./moving");
    let run = ferf_within(100, &stage, &line);
    assert!(run.stderr.contains("File too large"), "{run:#?}");
    let images = ferf(&stage, "script -i out -G -F ip,dso");
    let is_user = |line: &&str| !line.trim_start().starts_with("ffff");
    let lines = Vec::from_iter(images.text().lines().filter(is_user));
    let is_mapped = |line: &&str| !line.contains("[unknown]");
    assert!(
        !lines.is_empty() && lines.iter().all(is_mapped),
        "{images:#?}"
    );
}

#[test]
fn two_recorders_never_share_a_file() {
    let stage = able_to!("");
    fs::write(stage.path("out"), "precious").unwrap();
    let work = Running::work(&stage);
    let _first = Running::ferf(&stage, &format!("record -o out -p {}", work.0.id()));
    wait_for_samples(&stage, "out");
    let run = ferf(&stage, "record -o out true");
    assert!(run.error().contains("out: another recorder is writing it"));
    fs::write(stage.path("in"), crate::fixture("flat.data")).unwrap();
    let run = ferf(&stage, "inject -i in -o out");
    assert!(run.error().contains("out: a recorder is writing it"));
    assert_eq!(fs::read(stage.path("out.old")).unwrap(), b"precious");
}

#[test]
fn a_copy_that_is_cut_short_keeps_the_names_of_its_events() {
    let stage = able_to!("");
    super::record(&stage, "-e cpu-clock/name=ticks/ ./work 10");
    let whole = fs::read(stage.path("perf.data")).unwrap();
    let word = |at: usize| u64::from_ne_bytes(*whole[at..].first_chunk().unwrap()) as usize;
    let (start, size) = (word(40), word(48));
    for end in [start + size / 2, start + size + 8, whole.len() - 1] {
        fs::write(stage.path("cut"), &whole[..end]).unwrap();
        assert!(ferf(&stage, "evlist -i cut").stdout.starts_with("ticks"));
        ferf(&stage, "repair -i cut -o whole");
        assert!(ferf(&stage, "evlist -i whole").text().starts_with("ticks"));
    }
}

#[test]
fn a_size_limit_stops_the_recording() {
    let stage = able_to!("");
    let run = ferf(&stage, "record --max-size 20K -o out ./work 600000");
    assert!(
        run.stderr.contains("size limit reached (20 KB)"),
        "{run:#?}"
    );
    assert_eq!(functions(&stage, "out").len(), announced(&run.stderr));
}

#[test]
fn a_closed_pipe_ends_the_recording_in_silence() {
    let stage = able_to!("");
    let mut recorder = command(&stage, &format!("record -B {CLOCK} -o - ./work 600000"));
    let mut recorder = recorder
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(recorder.stdout.take());
    Run::from(recorder.wait_with_output().unwrap()).text();
}

#[test]
fn lost_samples_are_counted() {
    let stage = able_to!("");
    // The command keeps the recorder from emptying its buffer.
    fs::write(
        stage.path("run"),
        "kill -STOP $PPID; ./work 200; kill -CONT $PPID",
    )
    .unwrap();
    let run = ferf(
        &stage,
        &format!("record {CLOCK} -m 1 -c 50000 -o out sh run"),
    );
    assert!(run.stderr.contains("samples were lost"), "{run:#?}");
    assert!(
        ferf(&stage, "report -i out --stats")
            .stdout
            .contains("LOST")
    );
}
