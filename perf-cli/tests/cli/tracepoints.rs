//! Tracepoints where perf is no measure: bad formats, bad payloads, and `ferf tracepoint`.

use std::fs;

use perf_format::write::Recording;
use perf_format::{Attr, Endian, EventType, Feature, SampleType};
use perf_tracepoint::Tracefs;
use testdata::Stage;

use crate::{ferf, ferf_fed, stage};

const PAGE_HEADER: &str = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\
    \tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n\
    \tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";

/// The events of `demo.data`, whose ids count from 1, and the end of each one's format.
const EVENTS: [(&str, &str); 4] = [
    (
        "sound",
        r#"print fmt: "name=%s code: %d %s", __get_rel_str(name), REC->code, errname(REC->code)"#,
    ),
    ("unclosed", r#"print fmt: "%d", (REC->code"#),
    ("garbled", "\tfield:what"),
    (
        "astray",
        r#"print fmt: "%s %d", __get_rel_str(name), REC->code"#,
    ),
];

fn payload(code: i32, name: &str, length: u16) -> Vec<u8> {
    let reference = u32::from(length) << 16;
    [
        &code.to_ne_bytes(),
        &reference.to_ne_bytes(),
        name.as_bytes(),
        b"\0",
    ]
    .concat()
}

/// A stage with `demo.data`, and its formats in `events`.
fn demo() -> Stage {
    let stage = stage(&[]);
    let native = if cfg!(target_endian = "big") {
        Endian::Big
    } else {
        Endian::Little
    };
    let mut recording = Recording::new(native);
    for (id, (name, end)) in (1..).zip(EVENTS) {
        let format = format!(
            "name: {name}\nID: {id}\nformat:\n\tfield:int code;\toffset:0;\tsize:4;\tsigned:1;\n\
             \tfield:__rel_loc char[] name;\toffset:4;\tsize:4;\tsigned:0;\n\n{end}\n"
        );
        fs::create_dir_all(stage.path(&format!("events/demo/{name}"))).unwrap();
        fs::write(stage.path(&format!("events/demo/{name}/format")), format).unwrap();
        let attr = Attr::new(
            EventType::TRACEPOINT,
            id,
            SampleType::RAW | SampleType::IDENTIFIER,
        );
        recording = recording.event(&format!("demo:{name}"), attr);
    }
    fs::write(stage.path("events/header_page"), PAGE_HEADER).unwrap();
    fs::write(stage.path("events/header_event"), "").unwrap();
    let data = Tracefs::open(stage.path(""))
        .unwrap()
        .capture(EVENTS.map(|(name, _)| ("demo", name)));
    recording = recording.features(|features| {
        features.insert(Feature::TRACING_DATA, &data.unwrap());
        Ok(())
    });
    for (event, length) in [(0, 10), (1, 10), (2, 10), (3, 900)].repeat(2) {
        recording = recording
            .of_event(event)
            .sample_with(|sample| sample.raw = payload(-2, "two words", length));
    }
    fs::write(stage.path("demo.data"), recording.into_file().unwrap()).unwrap();
    stage
}

#[test]
fn a_bad_format_or_payload_costs_only_its_own_text_and_one_warning() {
    let run = ferf(&demo(), "script -i demo.data -F event,trace");
    let lines = "   demo:sound: name=two words code: -2 errname(-2)\n\
        demo:unclosed: code=-2 name=two words\n demo:garbled: \n  demo:astray: [outside the record] -2\n";
    assert_eq!((run.code, run.stdout), (Some(0), lines.repeat(2)));
    insta::assert_snapshot!(run.stderr);
}

#[test]
fn a_report_shows_whole_values_where_perf_cuts_or_loses_them() {
    let rows = |keys: &str| {
        let run = ferf(
            &demo(),
            &format!("report -i demo.data --stdio -q -s {keys}"),
        );
        run.stdout
            .lines()
            .next()
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(rows("sound.name,sound.code"), "100.00% two words -2");
    assert_eq!(
        rows("cpu,trace"),
        "100.00% -001 name=two words code: -2 errname(-2)"
    );
}

#[test]
fn a_key_that_names_no_field_is_refused() {
    let stage = demo();
    for (keys, cause) in [
        ("nothing", "unknown key `nothing`"),
        ("sound.nothing", "the event has no such field"),
        ("other.code", "there is no event `other`"),
        ("%0.code", "there is no event `%0`"),
        ("un.code", "`un` can be demo:sound or demo:unclosed"),
    ] {
        let run = ferf(&stage, &format!("report -i demo.data --stdio -s {keys}"));
        assert!(run.error().contains(cause), "{run:#?}");
    }
}

#[test]
fn the_tracepoint_command_says_what_is_understood() {
    let (stage, path) = (demo(), |name| format!("events/demo/{name}/format"));
    let run = ferf(
        &stage,
        &format!(
            "tracepoint {} missing",
            EVENTS.map(|(name, _)| path(name)).join(" ")
        ),
    );
    assert_eq!(run.error(), "ferf: not every format is understood\n");
    insta::assert_snapshot!(run.stdout);

    let sound = fs::read(stage.path(&path("sound"))).unwrap();
    assert!(
        ferf_fed(&stage, "tracepoint -", &sound)
            .text()
            .ends_with("\n1 of 1 formats understood\n")
    );
    let old = ferf_fed(&stage, "tracepoint --level 1.4 -", &sound);
    assert!(
        old.stdout
            .contains("a __rel_loc field needs the level of libtraceevent 1.5.0"),
        "{old:#?}"
    );
}
