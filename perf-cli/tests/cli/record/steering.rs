//! Pausing a recording, and switching its file.

use std::fs::{self, File};
use std::io::{Read, Write};

use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::process::Signal;
use testdata::Stage;

use super::{
    CLOCK, Running, able_to, assert_mostly, compile, functions, record, record_a_while,
    wait_for_samples, wait_until,
};

/// Hotspot's line.
#[test]
fn events_run_only_between_requests() {
    let stage = able_to!("");
    compile(&stage, "other", "unwanted");
    let [mut requests, mut answers, mut turn, mut done] =
        ["ctl", "ack", "turn", "done"].map(|name| {
            mkfifoat(CWD, stage.path(name), Mode::from(0o600)).unwrap();
            File::options()
                .read(true)
                .write(true)
                .open(stage.path(name))
                .unwrap()
        });
    let run = "for p in other work other; do read _ <turn; ./$p 40; echo >done; done; read _ <turn";
    fs::write(stage.path("run"), run).unwrap();
    let line = format!("record {CLOCK} -o out --switch-events -D -1 --control fifo:ctl,ack sh run");
    let mut recorder = Running::ferf(&stage, &line);
    // This process holds both ends, so a read would outwait a recorder that has died.
    let wait_for = |fifo: &File| wait_until(|| rustix::io::ioctl_fionread(fifo).unwrap() > 0);
    for request in ["ping\n", "enable\n", "disable"] {
        let mut answer = [0; 5];
        requests.write_all(request.as_bytes()).unwrap();
        wait_for(&answers);
        answers.read_exact(&mut answer).unwrap();
        assert_eq!(&answer, b"ack\n\0");
        turn.write_all(b"\n").unwrap();
        wait_for(&done);
        done.read_exact(&mut [0]).unwrap();
    }
    requests.write_all(b"stop\n").unwrap();
    recorder.0.wait().unwrap();
    let functions = functions(&stage, "out");
    assert_mostly(&functions, "spin");
    assert!(!functions.contains(&"unwanted".into()));
}

#[test]
fn a_delay_leaves_out_the_start() {
    let stage = able_to!("");
    assert_eq!(record(&stage, "-D 600000 ./work 30"), 0);
    assert!(record(&stage, "-D 0-600000 ./work 30") > 0);
    record_a_while(&stage, "late", "-D 1 ./work 600000");
    assert_mostly(&functions(&stage, "late"), "spin");
}

fn complete_files(stage: &Stage) -> Vec<String> {
    let names = fs::read_dir(stage.path(""))
        .unwrap()
        .map(|it| it.unwrap().file_name());
    let names = names.filter_map(|name| name.into_string().ok());
    let mut names: Vec<_> = names.filter(|name| name.starts_with("out.2")).collect();
    names.sort();
    names
}

/// gProfiler's line.
#[test]
fn each_switched_file_stands_alone_and_only_the_newest_are_kept() {
    let stage = able_to!("");
    fs::write(
        stage.path("run"),
        "./work 600000 & trap 'kill $!' TERM; wait",
    )
    .unwrap();
    let line = "record -k 1 --switch-output=600s,signal --switch-max-files 2 -o out sh run";
    let mut recorder = Running::ferf(&stage, line);
    for _ in 0..3 {
        wait_for_samples(&stage, "out");
        let before = complete_files(&stage);
        recorder.signal(Signal::USR2);
        wait_until(|| complete_files(&stage).last() != before.last());
    }
    wait_for_samples(&stage, "out");
    recorder.signal(Signal::TERM);
    recorder.0.wait().unwrap();
    let files = complete_files(&stage);
    assert_eq!((files.len(), stage.path("out").exists()), (2, false));
    files
        .iter()
        .for_each(|file| assert_mostly(&functions(&stage, file), "spin"));
}

#[test]
fn a_file_is_switched_at_a_size_or_a_time() {
    for when in ["4K", "1s"] {
        let stage = able_to!("");
        let line = format!("record --switch-output={when} -o out ./work 600000");
        let mut recorder = Running::ferf(&stage, &line);
        wait_until(|| !complete_files(&stage).is_empty());
        recorder.signal(Signal::TERM);
        recorder.0.wait().unwrap();
        assert!(complete_files(&stage).len() > 1, "{when}");
    }
}
