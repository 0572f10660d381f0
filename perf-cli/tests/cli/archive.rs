//! `archive`, and reading what it makes where none of the originals are.

use std::fs;

use crate::programs::{Program, names, recording, save};
use crate::{SYMBOLS, ferf, stage};

#[test]
fn every_command_prints_the_same_from_an_archive() {
    for name in [
        "chains.data",
        "linkers.data",
        "jit.data",
        "kernel.data",
        "branches.data",
        "addresses.data",
        "stream.pipe",
        "threads.data",
        "flat.data.xz",
    ] {
        let stage = stage(&[name]);
        let commands = [
            (format!("script --header {SYMBOLS}"), "script --header"),
            (format!("report --stdio -v {SYMBOLS}"), "report --stdio -v"),
            ("evlist -v".into(), "evlist -v"),
            ("buildid-list".into(), "buildid-list"),
        ];
        let text = |line: String| {
            let run = ferf(&stage, &line);
            assert_eq!(run.code, Some(0), "{line}: {run:?}");
            run.stdout
        };
        let before = commands
            .clone()
            .map(|(line, _)| text(format!("{line} -i {name}")));
        text(format!("archive --all -o all.tar {SYMBOLS} {name}"));
        for original in ["symfs", "kallsyms"] {
            fs::remove_file(stage.path(original)).unwrap();
        }
        let after = commands.map(|(_, line)| text(format!("{line} -i all.tar")));
        assert!(before[0].lines().any(|line| line.contains("+0x")), "{name}");
        assert_eq!(before, after, "{name}");
    }
}

#[test]
fn a_jit_map_and_a_binary_without_an_id_are_as_they_were() {
    let stage = stage(&[]);
    // No other test or process has this id.
    let pid = 6_000_000 + std::process::id() as i32;
    let map = format!("/tmp/perf-{pid}.map");
    let start = Program::new(&stage, "p", "old", "none").run_by_inode(recording(), 1);
    save(
        &stage,
        start
            .thread(pid, pid)
            .mmap(0x1000..0x2000, 0, "//anon")
            .sample(0x1001),
    );
    fs::write(&map, "1000 10 compiled\n").unwrap();
    let made = ["archive --all -o all.tar", "archive"].map(|line| ferf(&stage, line));
    fs::remove_file(map).unwrap();
    assert_eq!(
        [made[0].text(), made[1].text()],
        ["all.tar\n", "perf.data.tar\n"]
    );

    Program::new(&stage, "p", "new", "none");
    assert_eq!(names(&stage, ""), "new [unknown]");
    assert_eq!(names(&stage, "-i all.tar"), "old compiled");
    assert_eq!(names(&stage, "--archive perf.data.tar"), "old compiled");
    assert!(
        ferf(&stage, "script -i perf.data.tar")
            .error()
            .contains("has no recording")
    );
}

#[test]
fn unpacking_fills_the_cache_and_overwrites_no_recording() {
    let stage = stage(&[]);
    let [kept, left] = ["kept", "left"].map(|name| Program::new(&stage, name, name, "md5"));
    save(&stage, left.run(kept.run(recording())));
    fs::write(
        stage.path("ids"),
        format!("\u{feff}{} x\r\n", left.id.unwrap()),
    )
    .unwrap();
    ferf(&stage, "archive --all --exclude-buildids ids").text();
    for name in ["kept", "left", "perf.data"] {
        fs::remove_file(stage.path(name)).unwrap();
    }
    ferf(&stage, "archive --unpack").text();
    assert_eq!(names(&stage, ""), "kept [unknown]");
    assert!(
        ferf(&stage, "archive --unpack")
            .error()
            .contains("perf.data is here already")
    );
}

#[test]
fn a_bad_output_or_a_cut_archive_is_an_error() {
    let stage = stage(&["demo.data"]);
    let line = |output| format!("archive demo.data {SYMBOLS} --all -o {output}");
    assert!(
        ferf(&stage, &line("./demo.data"))
            .error()
            .contains("would overwrite")
    );
    assert!(
        ferf(&stage, &line("/dev/full"))
            .error()
            .contains("No space")
    );
    ferf(&stage, &line("all.tar")).text();
    assert!(
        ferf(&stage, "archive all.tar")
            .error()
            .contains("already an archive")
    );
    let bytes = fs::read(stage.path("all.tar")).unwrap();
    fs::write(stage.path("all.tar"), &bytes[..bytes.len() / 2]).unwrap();
    assert!(
        ferf(&stage, "script -i all.tar")
            .error()
            .contains("cut short")
    );
}
