//! `data convert`. Its JSON is read by serde_json, and its CTF by babeltrace2.

use std::fs;

use serde_json::{Value, json};
use testdata::Stage;

use crate::{Run, SYMBOLS, ferf, fixture, stage};

#[track_caller]
fn convert(stage: &Stage, options: &str) -> Run {
    let run = ferf(stage, &format!("data convert {options}"));
    assert_eq!(
        (run.code, run.stderr.lines().count()),
        (Some(0), 1),
        "{run:?}"
    );
    run
}

fn samples(stage: &Stage, options: &str) -> Vec<Value> {
    let run = convert(stage, &format!("--to-json - {options}"));
    let document: Value = serde_json::from_str(&run.stdout).unwrap();
    document["samples"].as_array().unwrap().clone()
}

#[test]
fn json_has_the_frames_that_script_prints() {
    let stage = stage(&["chains.data"]);
    let samples = samples(&stage, &format!("-i chains.data {SYMBOLS}"));
    let frames = samples
        .iter()
        .flat_map(|sample| sample["callchain"].as_array().unwrap());
    let names: Vec<_> = frames
        .map(|frame| frame["symbol"].as_str().unwrap_or("[unknown]"))
        .collect();
    let script = ferf(
        &stage,
        &format!("script -i chains.data -F ip,sym --no-inline {SYMBOLS}"),
    );
    let printed = script
        .text()
        .lines()
        .filter_map(|line| Some(line.trim().split_once(' ')?.1));
    assert!(names.contains(&"main"));
    assert_eq!(names, printed.collect::<Vec<_>>());
}

#[test]
fn json_is_whole_with_no_samples_and_replaces_a_file_only_by_force() {
    let stage = stage(&["flat.data"]);
    assert_eq!(
        json!(samples(&stage, "-i flat.data --time 0.1,0.2")),
        json!([])
    );
    fs::write(stage.path("out"), "kept").unwrap();
    assert!(
        ferf(&stage, "data convert -i flat.data --to-json out")
            .error()
            .contains("use -f")
    );
    assert_eq!(fs::read(stage.path("out")).unwrap(), b"kept");
    convert(&stage, "-i flat.data --to-json out -f");
    assert!(fs::read(stage.path("out")).unwrap().ends_with(b"\t]\n}\n"));
}

#[test]
fn a_cut_recording_gives_a_whole_document_and_an_error() {
    let (stage, whole) = (stage(&[]), fixture("stream.pipe"));
    fs::write(stage.path("cut"), &whole[..whole.len() - 300]).unwrap();
    let run = ferf(&stage, "data convert -i cut --to-json -");
    let document: Value = serde_json::from_str(&run.stdout).unwrap();
    assert!(run.code == Some(1) && !document["samples"][0].is_null());
}

#[cfg(feature = "tracepoint")]
mod tracepoints {
    use bstr::ByteSlice;

    use super::*;

    fn babeltrace(stage: &Stage, options: &[&str]) -> String {
        let output = stage
            .command("babeltrace2")
            .arg("trace")
            .args(options)
            .output();
        Run::from(output.expect("babeltrace2 is installed"))
            .text()
            .into()
    }

    #[test]
    fn json_gives_kernel_functions_by_address_as_perf_does() {
        let options = format!("-i payloads.data {SYMBOLS}");
        let samples = samples(&stage(&["payloads.data"]), &options);
        let site = samples.iter().find_map(|sample| sample.get("call_site"));
        assert_eq!(site.unwrap(), "0xffffffff81645b10");
    }

    #[test]
    fn json_has_dynamic_and_relative_strings() {
        let samples = samples(&stage(&["calls-s390.data"]), "-i calls-s390.data");
        let last = samples.last().unwrap();
        let label = "ARRAY[67, 72, c3, b6, c3, 9f, 65, 00]";
        assert_eq!(
            [&last["level"], &last["path"], &last["label"]],
            ["-2", "/tmp/a \"b\"\tc", label]
        );
        assert_eq!(last["cpus"], "0-2,5");
    }

    #[test]
    fn ctf_has_every_kind_of_field_in_either_byte_order_and_word_size() {
        needs!("babeltrace2");
        let fields =
            r#"common_pid = 24001, level = -2, owner = 24001, place = 0x7FFE1000, event = "open", "#
                .to_owned()
                + r#"pair = [ [0] = 7, [1] = 65535 ], path = "/tmp/a \"b\"\\x09c", label = "größe", "#
                + "ports_len = 3, ports = [ [0] = 80, [1] = 443, [2] = 8080 ], "
                + "sizes_len = 1, sizes = [ [0] = 1099511627776 ], cpus_len = 1, cpus = [ [0] = 0x27 ] }\n";
        for recording in ["calls-s390.data", "calls-arm.data"] {
            let stage = stage(&[recording]);
            convert(&stage, &format!("-i {recording} --to-ctf trace"));
            let text = babeltrace(&stage, &[]);
            assert!(
                text.ends_with(&fields) && text.contains("ret = -13 }"),
                "{text}"
            );
        }
    }

    #[test]
    fn ctf_has_the_time_cpu_and_event_of_every_sample_and_replaces_a_trace() {
        needs!("babeltrace2");
        let stage = stage(&["sched.data", "family.data", "calls-arm.data"]);
        for recording in ["sched.data", "family.data", "calls-arm.data"] {
            convert(&stage, &format!("-i {recording} --to-ctf trace"));
            let text = babeltrace(&stage, &["--clock-seconds", "--no-delta"]);
            let ours = text.lines().map(|line| {
                let words: Vec<_> = line
                    .split(' ')
                    .filter(|word| !word.starts_with("example"))
                    .collect();
                (
                    words[5].parse::<u32>().unwrap(),
                    words[0].trim_matches(['[', ']']),
                    words[1],
                )
            });
            let script = ferf(
                &stage,
                &format!("script -i {recording} --ns -G -F cpu,time,event"),
            );
            let printed = script
                .text()
                .lines()
                .filter(|line| !line.is_empty())
                .map(|line| {
                    let words: Vec<_> = line.split_whitespace().collect();
                    (
                        words[0].trim_matches(['[', ']']).parse().unwrap(),
                        words[1].trim_end_matches(':'),
                        words[2],
                    )
                });
            assert_eq!(ours.collect::<Vec<_>>(), printed.collect::<Vec<_>>());
        }
    }

    #[test]
    fn ctf_can_have_records_and_the_time_of_day() {
        needs!("babeltrace2");
        let stage = stage(&["clockid.data", "flat.data"]);
        convert(&stage, "-i clockid.data --to-ctf trace --all --tod");
        let text = babeltrace(&stage, &["--clock-date"]);
        assert!(
            text.contains(
                r#"perf_comm: { cpu_id = 0 }, { pid = 24001, tid = 24001, comm = "demo" }"#
            )
        );
        assert!(text.contains(r#"filename = "/srv/bin/demo" }"#) && text.contains("perf_exit: "));
        let script = ferf(&stage, "script -i clockid.data -F tod");
        let first = script.text().lines().next().unwrap().trim();
        assert!(text.contains(&format!("[{first}")), "{first}");

        let run = ferf(&stage, "data convert -i flat.data --to-ctf other --tod");
        assert!(run.error().contains("perf record -k") && !stage.path("other").exists());
    }

    #[test]
    fn a_field_outside_its_record_costs_only_that_sample() {
        needs!("babeltrace2");
        let (stage, mut bytes) = (stage(&[]), fixture("calls-arm.data"));
        // `path` follows `event[8]` and `pair[2]`, and has its length in its high half.
        let path = bytes.find(b"open\0\0\0\0\x07\0").unwrap() + 12;
        bytes[path + 3] = 0x7f;
        fs::write(stage.path("bad"), bytes).unwrap();
        for line in ["data convert -i bad --to-ctf trace", "trace -i bad -o out"] {
            let run = ferf(&stage, line);
            assert!(
                run.code == Some(1) && run.stderr.contains("cannot read the sample at 0x"),
                "{run:?}"
            );
        }
        assert_eq!(babeltrace(&stage, &[]).lines().count(), 6);
        assert_eq!(
            fs::read_to_string(stage.path("out"))
                .unwrap()
                .lines()
                .count(),
            3
        );
    }
}
