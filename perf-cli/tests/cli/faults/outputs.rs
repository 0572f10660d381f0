//! Each command that writes meets each fault. Its output appears whole or not at all.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process};
use testdata::Stage;

use super::with_samples;
use crate::{Run, SYMBOLS, command, ferf, ferf_within, programs, stage, under_way};

/// The commands that read a recording and write to the path that follows.
const WRITERS: &[&str] = &[
    "inject -b -o",
    "repair -o",
    "archive --all -o",
    "flamegraph -o",
    "export --format folded -o",
    "export --format pprof -o",
    "export --format firefox -o",
    "export --format perfetto -o",
    "export --format speedscope -o",
    "data convert --force --to-json",
    #[cfg(feature = "parquet")]
    "export --format parquet --table samples -o",
];
/// Those whose output is a directory.
const DIRECTORY_WRITERS: &[&str] = &[
    #[cfg(feature = "parquet")]
    "export --format parquet -o",
    #[cfg(feature = "tracepoint")]
    "data convert --to-ctf",
];
/// Those that need no recording.
const OTHER_WRITERS: &[&str] = &["list -o there/out", "generate man there"];

fn writers() -> impl Iterator<Item = &'static str> {
    WRITERS.iter().chain(DIRECTORY_WRITERS).copied()
}

/// Every file under a directory, but for what is kept of an earlier output.
fn files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(directory).unwrap() {
        match entry.unwrap().path() {
            path if path.is_dir() => {
                found.extend(files(&path));
                found.insert(path, Vec::new());
            }
            path if path.extension().is_some_and(|it| it == "old") => {}
            path => drop(found.insert(path.clone(), fs::read(path).unwrap())),
        }
    }
    found
}

/// A stage on which `writer` has written `there/out`, and what it wrote.
fn occupied(writer: &str) -> (Stage, BTreeMap<PathBuf, Vec<u8>>) {
    let stage = stage(&["demo.data", "chains.data"]);
    fs::create_dir(stage.path("there")).unwrap();
    let run = ferf(&stage, &format!("{writer} there/out -i chains.data"));
    assert_eq!(run.code, Some(0), "{writer}: {run:?}");
    let written = files(&stage.path("there"));
    (stage, written)
}

#[test]
fn a_full_disk_is_an_error_that_keeps_the_old_output() {
    let lines = writers().map(|it| (it, format!("{it} there/out -i demo.data")));
    let others = OTHER_WRITERS.iter().map(|it| (WRITERS[0], it.to_string()));
    for (writer, line) in lines.chain(others) {
        let (stage, before) = occupied(writer);
        let run = ferf_within(0, &stage, &line);
        let last = run.stderr.lines().last().unwrap_or_default();
        let is_named = last.contains("there/") && last.contains("File too large");
        assert!(run.code == Some(1) && is_named, "{line}: {run:?}");
        assert!(files(&stage.path("there")) == before, "{line}");
    }
}

#[test]
fn a_signal_keeps_the_old_output() {
    let stream = with_samples(programs::recording(), 1).into_pipe().unwrap();
    // `archive` needs a file, and SIGINT tells `inject` that its stream will end.
    for writer in writers().filter(|it| !it.starts_with("archive")) {
        let awaits_end = writer.starts_with("inject");
        let polite = if awaits_end {
            Signal::TERM
        } else {
            Signal::INT
        };
        let (stage, before) = occupied(writer);
        for signal in [polite, Signal::KILL] {
            let line = format!("{writer} there/out -i -");
            let mut child = under_way(&mut command(&stage, &line), &stream);
            let _open = child.stdin.take();
            kill_process(Pid::from_child(&child), signal).unwrap();
            let status = child.wait().unwrap();
            assert_eq!(status.signal(), Some(signal.as_raw()), "{line}");
            let mut after = files(&stage.path("there"));
            // A directory cannot be nameless, and SIGKILL leaves no time to remove it.
            after.retain(|path, _| {
                signal != Signal::KILL || !path.to_string_lossy().contains("/out/.ferf-")
            });
            assert!(after == before, "{line}: {signal:?}: {:?}", after.keys());
        }
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let stage = stage(&["demo.data"]);
    for writer in WRITERS {
        let (reader, pipe) = io::pipe().unwrap();
        drop(reader);
        let line = format!("{writer} - -i demo.data");
        let run = Run::of(command(&stage, &line).stdout(pipe));
        let is_quiet = run.stderr.lines().all(|line| line.contains("warning"));
        assert!(run.code == Some(0) && is_quiet, "{line}: {run:?}");
    }
}

#[test]
fn of_two_writers_at_once_one_wins_whole() {
    for writer in writers() {
        let (stage, first) = occupied(writer);
        let start = |input| {
            let mut command = command(&stage, &format!("{writer} there/out -i {input}"));
            command.stdout(Stdio::null()).stderr(Stdio::null());
            command.spawn().unwrap()
        };
        assert!(start("demo.data").wait().unwrap().success());
        let second = files(&stage.path("there"));
        assert!(first != second, "{writer}");
        for _ in 0..3 {
            for mut child in ["demo.data", "chains.data"].map(start) {
                assert!(child.wait().unwrap().success(), "{writer}");
            }
            let found = files(&stage.path("there"));
            assert!(found == first || found == second, "{writer}");
        }
    }
}

/// Permissions do not stop root, but a file in the place of a directory stops everybody.
#[test]
fn a_cache_that_cannot_be_written_fails_only_the_command_that_is_about_it() {
    let stage = stage(&[]);
    let program = programs::Program::new(&stage, "program", "function", "sha1");
    programs::save(&stage, program.run(programs::recording()));
    for cache in [".debug", ".cache"] {
        fs::write(stage.path(cache), "").unwrap();
    }
    let run = ferf(&stage, "buildid-cache -a program");
    let names_it = run.stderr.contains(".debug") && run.stderr.contains("Not a directory");
    assert!(run.code == Some(1) && names_it, "{run:?}");
    assert_eq!(programs::names(&stage, ""), "function");
    for writer in writers().filter(|it| !it.starts_with("data")) {
        let run = ferf(
            &stage,
            &format!("{writer} out-{} -i perf.data", writer.replace(' ', "")),
        );
        assert_eq!(run.code, Some(0), "{writer}: {run:?}");
    }
}

#[test]
fn a_full_disk_is_an_error_for_caches_and_side_files_too() {
    let stage = stage(&["demo.data"]);
    let packed = ferf(
        &stage,
        &format!("archive --all {SYMBOLS} -i demo.data -o all.tar"),
    );
    assert_eq!(packed.code, Some(0), "{packed:?}");
    programs::Program::new(&stage, "program", "function", "sha1");
    for line in [
        "script --per-event-dump -i demo.data",
        "buildid-cache -a program",
        "archive --unpack all.tar",
        "report -i all.tar",
    ] {
        let run = ferf_within(0, &stage, line);
        let is_explained = run.code == Some(1) && run.stderr.contains("File too large");
        assert!(is_explained, "{line}: {run:?}");
    }
    let packed = fs::read(stage.path("all.tar")).unwrap();
    let run = crate::ferf_fed(&stage, "report -i -", &packed);
    assert!(run.error().contains("unpack it to a .tar file"));
}
