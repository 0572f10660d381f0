//! Where perf refuses a good recording or misreads it.

use std::fs;

use perf_format::write::Recording;
use perf_format::{Attr, Endian, Feature, RecordKind, SampleType};

use crate::{SYMBOLS, ferf, fixture, perf_text, stage};

#[test]
fn attributes_longer_than_perfs_own_are_read() {
    let run = ferf(
        &stage(&["attr-176.data"]),
        "script -i attr-176.data --symfs symfs",
    );
    assert_eq!(run.text(), perf_text("attr-176.pipe/script@7.3"));
}

/// perf 7.3 refuses every file from `perf stat record`, its own included.
#[test]
fn stat_files_are_read() {
    let stage = stage(&["stat.data", "intervals-6.1.data"]);
    let words = |text: &str| {
        text.split_whitespace()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let intervals = ferf(&stage, "script -i intervals-6.1.data");
    assert_eq!(
        words(intervals.text()),
        words(&perf_text("intervals-6.1.data/script@6.12"))
    );
    insta::assert_snapshot!(ferf(&stage, "script -i stat.data").text());
}

#[test]
fn a_binary_with_another_build_id_names_nothing() {
    let stage = stage(&["flat.data", "chains-6.1.data"]);
    fs::create_dir_all(stage.path("rebuilt/srv/bin")).unwrap();
    // Its code is at the same offsets as `demo`'s, so trusting it would give wrong names.
    fs::write(
        stage.path("rebuilt/srv/bin/demo"),
        fixture("symfs/srv/bin/by-bfd"),
    )
    .unwrap();
    // One has the id in its mappings, and the other in its header.
    for name in ["flat.data", "chains-6.1.data"] {
        let run = ferf(
            &stage,
            &format!("script -i {name} -F ip,sym,dso --symfs rebuilt"),
        );
        let mut frames = run
            .stdout
            .lines()
            .filter(|line| line.ends_with("(/srv/bin/demo)"))
            .peekable();
        assert!(frames.peek().is_some(), "{run:?}");
        assert!(frames.all(|frame| frame.contains(" [unknown] ")), "{run:?}");
    }
}

/// perf 7.3 names its addresses from the running kernel.
#[test]
fn another_machines_kernel_stays_unnamed() {
    let stage = stage(&["kernel.data"]);
    let kernel = "script -i kernel.data -F ip,sym --dsos [kernel.kallsyms]";
    let named = ferf(&stage, &format!("{kernel} {SYMBOLS}")).stdout;
    let unnamed = ferf(&stage, kernel).stdout;
    assert!(!named.is_empty() && !named.contains("[unknown]"), "{named}");
    assert_eq!(
        unnamed.matches("[unknown]").count(),
        named.lines().count(),
        "{unnamed}"
    );
}

/// perf stops at a kernel record that it does not know.
#[test]
fn unknown_records_and_features_are_skipped_and_counted() {
    let recording = Recording::new(Endian::Little)
        .event("cpu-clock", Attr::cpu_clock(SampleType::empty()))
        .features(|features| features.set_number(Feature(200), 1))
        .sample(0x10)
        .raw(RecordKind(40), 0, &[0; 32])
        .raw(RecordKind(40), 0, &[0; 32])
        .raw(RecordKind(120), 0, &[])
        .sample(0x20);
    let stage = stage(&[]);
    fs::write(stage.path("new.data"), recording.into_file().unwrap()).unwrap();
    let run = ferf(&stage, "script -i new.data -F ip");
    assert_eq!(
        (run.code, &*run.stdout.replace(' ', "")),
        (Some(0), "10\n20\n")
    );
    insta::assert_snapshot!(run.stderr);
}

/// In a stream, perf exchanges the process and thread ids and loses the CPU.
#[test]
fn a_big_endian_stream_reads_like_the_file() {
    let run = ferf(
        &stage(&["big-endian.pipe"]),
        "script -i big-endian.pipe --symfs symfs",
    );
    assert_eq!(run.text(), perf_text("big-endian.data/script@7.3"));
}

/// perf takes the second half of mold's 32-byte PLT header for a stub.
#[test]
fn the_header_of_molds_plt_is_no_stub() {
    let line = "script -i stubs.data --symfs symfs -F ip,sym,symoff -c by-mold";
    let run = ferf(&stage(&["stubs.data"]), line);
    let names: Vec<_> = run.text().split_whitespace().skip(1).step_by(2).collect();
    let stubs = ["checksum_crc32$plt+0x0", "checksum_adler32$plt+0x0"];
    assert_eq!(
        names[..5],
        [".plt+0x0", ".plt+0x10", stubs[0], stubs[1], "_start+0x0"]
    );
}

/// perf prints run-time addresses, not offsets, once it has read a binary's symbols.
#[test]
fn branch_offsets_do_not_depend_on_finding_the_binary() {
    let line = "script -i branches.data --symfs symfs -F brstackoff";
    let expected = perf_text("branches.data/script_-F_brstackoff_--symfs_nowhere@7.3");
    assert_eq!(ferf(&stage(&["branches.data"]), line).text(), expected);
}

/// perf 6.12 and 7.3 call every private mapping shared.
#[test]
fn private_mappings_are_listed_as_private() {
    for name in ["family.data", "processes.data"] {
        let run = ferf(
            &stage(&[name]),
            &format!("report --mmaps -i {name} {SYMBOLS}"),
        );
        let wrong = perf_text(&format!("{name}/report_--mmaps@7.3"));
        assert_eq!(run.text(), wrong.replace("r-xs", "r-xp"));
    }
}
