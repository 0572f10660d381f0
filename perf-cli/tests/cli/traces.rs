//! Hardware traces, where perf has no text to compare with.

use std::fs;
use std::io::Cursor;

use perf_format::record::{Auxtrace, AuxtraceInfo};
use perf_format::trace::TraceKind;
use perf_format::write::Recording;
use perf_format::{Attr, Body, Endian, EventType, Feature, Order, Reader, RecordKind, SampleType};

use crate::{command, ferf, ferf_fed, fixture, perf_text, stage};

/// The type and bytes of each record, in the order of the file.
fn records(recording: Vec<u8>) -> Vec<(RecordKind, Vec<u8>)> {
    let (mut reader, mut all) = (
        Reader::from_stream(Cursor::new(recording)).unwrap(),
        Vec::new(),
    );
    reader.set_order(Order::File);
    while let Some((record, _)) = reader.next_record().unwrap() {
        all.push((record.kind(), record.bytes().to_vec()));
    }
    all
}

#[test]
fn injected_samples_print_as_those_that_perf_injected() {
    let stage = stage(&["pt.data", "pt.pipe"]);
    let expected = perf_text("pt-injected.data/script@7.3");
    for input in ["pt.data", "pt.pipe"] {
        let inject = format!("inject -i {input} --symfs symfs --itrace=i50icxwp");
        ferf(&stage, &format!("{inject} -o out")).text();
        assert_eq!(
            ferf(&stage, "script -i out --symfs symfs").text(),
            expected,
            "{input}"
        );
        let written = fs::read(stage.path("out")).unwrap();
        let reader = Reader::from_stream(Cursor::new(written.clone())).unwrap();
        assert!(!reader.metadata().features().contains(Feature::AUXTRACE));
        let traces = [RecordKind::AUXTRACE_INFO, RecordKind::AUXTRACE];
        assert!(
            records(written)
                .iter()
                .all(|(kind, _)| !traces.contains(kind))
        );

        let stream = command(&stage, &inject).output().unwrap().stdout;
        assert_eq!(
            ferf_fed(&stage, "script --symfs symfs", &stream).text(),
            expected,
            "{input}"
        );
    }
}

#[test]
fn strip_drops_recorded_samples_and_switches() {
    let stage = stage(&["pt.data"]);
    let lines = |flags: &str| {
        ferf(
            &stage,
            &format!("inject -i pt.data -o out --symfs symfs --itrace=w {flags}"),
        )
        .text();
        let run = ferf(&stage, "script -i out -F event --show-switch-events");
        ["ptwrite", "cycles", "SWITCH"].map(|word| run.text().matches(word).count())
    };
    assert_eq!((lines(""), lines("--strip")), ([4, 4, 8], [4, 0, 0]));
}

#[test]
fn stacks_are_injected_into_recorded_samples() {
    let stage = stage(&["pt.data"]);
    ferf(
        &stage,
        "inject -i pt.data -o out --symfs symfs --itrace=G3L2",
    )
    .text();
    let run = ferf(&stage, "script -i out --symfs symfs -F +brstack");
    assert_eq!(
        run.text(),
        perf_text("pt.data/script_--itrace=G3L2_-F_+brstack@7.3")
    );
}

#[test]
fn a_stream_on_stdin_is_decoded() {
    let run = ferf_fed(&stage(&[]), "script --symfs symfs", &fixture("pt.pipe"));
    assert_eq!(run.text(), perf_text("pt.pipe/script@7.3"));
}

#[test]
fn a_loop_without_packets_ends_whatever_the_period() {
    let stage = stage(&["pt-damaged.data"]);
    let run = ferf(
        &stage,
        "script -i pt-damaged.data --symfs symfs --itrace=i1ie -F ip",
    );
    assert_eq!(run.code, Some(0));
    let errors = run.stdout.matches("instruction trace error").count();
    assert!(run.stdout.contains("code 10: Never-ending loop"));
    assert!(
        run.stderr
            .contains(&format!("warning: {errors} instruction trace errors\n"))
    );
}

#[test]
fn a_binary_that_is_not_found_is_named_even_if_errors_are_not_asked_for() {
    let stage = stage(&["pt-thread.data"]);
    fs::create_dir(stage.path("empty")).unwrap();
    for command in ["script", "report --stdio", "inject -o out"] {
        let line = format!("{command} -i pt-thread.data --itrace=i10i --symfs");
        let run = ferf(&stage, &format!("{line} empty"));
        let mut warnings = run.stderr.lines();
        let warning = warnings.find(|line| line.contains("where code was not found"));
        assert!(warning.unwrap().ends_with("): /srv/bin/traced"), "{run:?}");
        ferf(&stage, &format!("{line} symfs")).text();
    }
}

#[test]
fn instructions_are_disassembled() {
    let stage = stage(&["pt-thread.data", "pt-snapshots.data"]);
    let listing = |input: &str, flags: &str| {
        let line = format!("script -i {input} --symfs symfs {flags}");
        ferf(&stage, &line).text().to_owned()
    };
    let wide = listing("pt-thread.data", "-F sym --insn-trace=disasm");
    for line in [
        "\t\tcallq descend+0x0\n",
        "\t\tcallq *%rax\n",
        "\t\tincl %eax\n",
    ] {
        assert!(wide.contains(line), "{line}");
    }
    assert_eq!(listing("pt-thread.data", "-F sym --insn-trace --xed"), wide);
    assert!(listing("pt-snapshots.data", "--insn-trace=disasm").contains("\t\tcalll *%eax\n"));
}

#[test]
fn the_log_has_the_packets() {
    let stage = stage(&["pt-thread.data"]);
    ferf(&stage, "script -i pt-thread.data --symfs symfs --itrace=d").text();
    let log = fs::read_to_string(stage.path("intel_pt.log")).unwrap();
    assert!(log.to_uppercase().contains("PSB"), "{log}");
}

#[test]
fn a_short_payload_is_not_read_and_a_long_one_is_cut() {
    let attr = Attr::new(EventType::SYNTHESIZED, 0, SampleType::TID | SampleType::RAW);
    let whole = b"\x01\0\0\0ferf\0\0\0\0surplus!";
    let mut recording = Recording::new(Endian::Big).event("ptwrite", attr);
    for size in [4, 12, 20] {
        recording = recording.sample_with(|sample| sample.raw = whole[..size].into());
    }
    let run = ferf_fed(
        &stage(&[]),
        "script -F synth",
        &recording.into_pipe().unwrap(),
    );
    let lines: Vec<_> = run.text().lines().map(str::trim).collect();
    let read = "IP: 1 payload: 0x66726566 ferf";
    assert_eq!(lines, ["", read, read]);
}

#[test]
fn other_traces_are_mentioned_once_and_pass_through() {
    let stage = stage(&[]);
    for (kind, name) in [(2, "Intel BTS"), (3, "CoreSight"), (4, "Arm SPE")] {
        let (mut info, mut piece) = (AuxtraceInfo::default(), Auxtrace::default());
        (info.kind, piece.data) = (TraceKind(kind), b"no PT...");
        let recording = Recording::new(Endian::Little)
            .event("cpu-clock", Attr::cpu_clock(SampleType::empty()))
            .record(&Body::AuxtraceInfo(info), 0)
            .record(&Body::Auxtrace(piece), 0)
            .sample(0x1234)
            .record(&Body::Auxtrace(piece), 0);
        let input = recording.into_file().unwrap();
        fs::write(stage.path("in"), &input).unwrap();

        let note = format!(
            "ferf: in: warning: its {name} trace is not decoded: ferf decodes only Intel PT\n"
        );
        for line in [
            "script",
            "report --stdio",
            "report -D",
            "inject -o out --itrace --strip",
        ] {
            let run = ferf(&stage, &format!("{line} -i in"));
            assert_eq!((run.code, &run.stderr), (Some(0), &note), "{line}");
            assert!(
                line.starts_with("inject") || run.stdout.contains("1234"),
                "{line}"
            );
        }
        assert_eq!(
            records(fs::read(stage.path("out")).unwrap()),
            records(input)
        );
        ferf(&stage, "script -i in --no-itrace").text();
        ferf(&stage, "inject -i in -o out").text();
    }
}
