//! `ferf export`.

mod growth;
mod readers;
mod timeline;
mod wire;

use std::fs;
use std::io::Write;

use perf_format::sample::context;
use perf_format::write::Recording;
use perf_format::{Attr, Endian, SampleType};
use testdata::Stage;

use self::readers::{Counts, counts};
use crate::{SYMBOLS, command, ferf, ferf_fed, fixture, perf_text, stage};

type Reader = fn(&[u8]) -> Counts;

/// Each with the options that make it hold whole names and numbers of samples.
const FORMATS: [(&str, Reader); 5] = [
    ("folded -n --parameters", readers::folded),
    ("pprof", readers::pprof),
    ("perfetto", readers::perfetto),
    ("speedscope -n", readers::speedscope),
    ("firefox", readers::firefox),
];

#[track_caller]
fn export(stage: &Stage, line: &str) -> Vec<u8> {
    let mut ferf = command(stage, &format!("export {SYMBOLS} --format {line}"));
    let output = ferf.output().unwrap();
    assert!(output.status.success(), "{}", output.stderr.escape_ascii());
    output.stdout
}

#[test]
fn a_made_up_time_becomes_that_of_the_sample_before() {
    let stage = stage(&[]);
    let attr = Attr::cpu_clock(SampleType::PERIOD);
    let recording = Recording::new(Endian::Little)
        .event("cpu-clock", attr)
        .exec("waiter");
    let recording = recording.at(5_000).sample(1).at(u64::MAX << 32).sample(1);
    fs::write(stage.path("perf.data"), recording.into_file().unwrap()).unwrap();
    let trace = export(&stage, "perfetto -i perf.data");
    let packets = wire::Message(&trace).at(&[1]);
    let latest = packets.iter().map(|packet| packet.number(8)).max();
    assert_eq!(latest, Some(5_000));
}

/// By `objdump -l`, line 45 has the call and line 46 the instruction after it.
#[test]
fn a_caller_has_the_line_of_its_call() {
    let line = "speedscope --lines -i inlined.data -S table::insert(long)";
    let file: serde_json::Value =
        serde_json::from_slice(&export(&stage(&["inlined.data"]), line)).unwrap();
    let frames = file["shared"]["frames"].as_array().unwrap().iter();
    let lines = frames
        .filter(|it| it["name"] == "fill")
        .map(|it| it["line"].as_u64());
    assert_eq!(Vec::from_iter(lines), [Some(45)]);
}

fn folded(stage: &Stage, options: &str) -> String {
    String::from_utf8(export(stage, &format!("folded {options}"))).unwrap()
}

fn recording() -> Recording {
    let attr = Attr::cpu_clock(SampleType::CALLCHAIN);
    Recording::new(Endian::Little).event("cpu-clock", attr)
}

fn sample(recording: Recording, ip: u64, chain: &[u64]) -> Recording {
    recording.sample_with(|it| (it.ip, it.callchain) = (ip, [&[context::USER], chain].concat()))
}

/// The stacks in perf's text. A frame without a name gets that of its file.
fn stacks_in_script(text: &str) -> Counts {
    let name = |line: &str| {
        let (symbol, file) = line
            .trim()
            .split_once(' ')
            .unwrap()
            .1
            .rsplit_once(" (")
            .unwrap();
        match symbol.rsplit_once("+0x") {
            Some((name, _)) => name.to_owned(),
            None if file == "[unknown])" => symbol.to_owned(),
            None => format!(
                "[{}]",
                file.trim_end_matches(')').rsplit('/').next().unwrap()
            ),
        }
    };
    let frames = |sample: &str| {
        sample
            .lines()
            .rev()
            .filter(|it| it.starts_with('\t'))
            .map(name)
            .collect()
    };
    counts(
        text.split_terminator("\n\n")
            .map(|sample| (frames(sample), 1)),
    )
}

#[test]
fn every_format_holds_the_stacks_that_perf_prints() {
    for name in ["chains.data", "inlined.data"] {
        let expected = stacks_in_script(&perf_text(&format!("{name}/script@7.3")));
        assert!(expected.len() > 3);
        let stage = stage(&[name]);
        for (format, read) in FORMATS {
            let bytes = export(&stage, &format!("{format} -i {name}"));
            assert_eq!(read(&bytes), expected, "{format} of {name}");
        }
    }
}

#[test]
fn lines_and_addresses_leave_the_stacks_as_they_are() {
    let stage = stage(&["inlined.data"]);
    for (format, read) in &FORMATS[1..] {
        let [plain, exact] =
            ["", "--lines"].map(|it| export(&stage, &format!("{format} -i inlined.data {it}")));
        assert_eq!(read(&plain), read(&exact), "{format}");
        let unpack = |bytes: Vec<u8>| {
            if *format == "pprof" {
                readers::gunzip(&bytes)
            } else {
                bytes
            }
        };
        let has_file = |bytes| {
            unpack(bytes)
                .escape_ascii()
                .to_string()
                .contains("inlined.cc")
        };
        assert_eq!([plain, exact].map(has_file), [false, true], "{format}");
    }
}

#[test]
fn the_bytes_do_not_depend_on_the_number_of_threads() {
    let stage = stage(&[]);
    // Enough for many batches, with stacks and threads that keep being new.
    let busy = (0..12_000u64).fold(recording(), |recording, step| {
        let (thread, ip) = ((step / 500) as i32, 0x1000 + step % 7);
        sample(
            recording.thread(thread, thread),
            ip,
            &[ip, step * step % 911, step / 90],
        )
    });
    fs::write(stage.path("perf.data"), busy.into_file().unwrap()).unwrap();
    let tables = cfg!(feature = "parquet").then_some("parquet --table stacks");
    for format in FORMATS.map(|(format, _)| format).into_iter().chain(tables) {
        let [one, three] = [1, 3].map(|jobs| export(&stage, &format!("{format} --jobs {jobs}")));
        assert!(one == three && !one.is_empty(), "{format}");
    }
}

#[test]
fn filters_keep_the_samples_that_report_counts() {
    let stage = stage(&["graph.data", "family.data"]);
    for options in [
        "-i graph.data -d libchecksum.so",
        "-i graph.data -S fold_block",
        "-i graph.data --symbol-filter blur",
        "-i graph.data --time 10%-40%",
        "-i graph.data -U",
        "-i family.data -c family",
    ] {
        let line =
            format!("report --stdio -q --no-children -g none -F sample,sym {SYMBOLS} {options}");
        let count = |row: &str| row.split_whitespace().next()?.parse::<u64>().ok();
        let expected: u64 = ferf(&stage, &line).stdout.lines().filter_map(count).sum();
        let kept = readers::folded(&export(&stage, &format!("folded -n {options}")));
        assert!(
            expected > 0 && kept.values().sum::<u64>() == expected,
            "{options}"
        );
    }
    let stacks =
        |options| readers::folded(&export(&stage, &format!("folded -i graph.data {options}")));
    assert_eq!(stacks("--max-stack 2").keys().map(Vec::len).max(), Some(2));
    let calls_on = |stack: &Vec<String>| stack.iter().rev().skip(1).any(|it| it.contains("render"));
    assert!(stacks("").keys().any(calls_on));
    assert!(!stacks("--ignore-callees render").keys().any(calls_on));
}

#[test]
fn one_event_is_chosen_where_a_format_holds_only_one() {
    let stage = stage(&[]);
    let attr = || Attr::cpu_clock(SampleType::IDENTIFIER);
    let both = Recording::new(Endian::Little)
        .event("cycles:u", attr())
        .event("faults:u", attr());
    let both = both
        .of_event(0)
        .exec("a")
        .sample(1)
        .of_event(1)
        .sample(1)
        .sample(1);
    fs::write(stage.path("perf.data"), both.into_file().unwrap()).unwrap();
    let run = ferf(&stage, "export --format folded -n");
    assert_eq!(run.stdout, "a;[unknown] 1\n");
    assert!(
        run.stderr
            .contains("showing cycles:u, the first of 2 events")
    );
    assert_eq!(folded(&stage, "-n -e faults"), "a;[unknown] 2\n");
    assert!((ferf(&stage, "export --format folded -e fault").error()).contains("no event `fault`"));
    let profile = readers::gunzip(&export(&stage, "pprof"));
    let samples = wire::Message(&profile).all(2).into_iter();
    let counted: Vec<_> = samples
        .map(|it| it.numbers(2))
        .map(|it| [it[0], it[2]])
        .collect();
    assert_eq!(counted, [[1, 0], [0, 2]]);
}

#[test]
fn a_stack_ends_in_the_function_that_was_sampled() {
    let stage = stage(&[]);
    let files = [(0x1000, "/a"), (0x2000, "/b"), (0x3000, "/c")];
    let start = (files.into_iter()).fold(recording().exec("p"), |it, (at, path)| {
        it.mmap(at..at + 0x1000, 0, path)
    });
    // By the time that the chain was taken, b had called c, or had returned.
    let skidded = sample(
        sample(start, 0x2000, &[0x3000, 0x2008, 0x1000]),
        0x2000,
        &[0x1008],
    );
    let bare = sample(skidded, 0x3000, &[]);
    fs::write(stage.path("perf.data"), bare.into_file().unwrap()).unwrap();
    assert_eq!(folded(&stage, "-n"), "p;[a];[b] 2\np;[c] 1\n");
}

#[test]
fn names_stay_text() {
    const NAME: &[u8] = b"<script>\"';\\\x1b[2J\xff";
    const SPELLED: &str = r#"<script>"';\\x1b[2J\xff"#;
    let (stage, pid) = (stage(&[]), std::process::id() as i32);
    let mut name = tempfile::Builder::new();
    let map_name = format!("perf-{pid}.map");
    let mut map = name
        .prefix(&map_name)
        .rand_bytes(0)
        .tempfile_in("/tmp")
        .unwrap();
    map.write_all(&[b"1000 100 ", NAME, b"\n"].concat())
        .unwrap();
    let start = recording().thread(pid, pid).exec(b"a b;\n\xff");
    let mapped =
        (start.mmap(0x1000..0x2000, 0, "//anon")).mmap(0x2000..0x3000, 0, [b"/", NAME].concat());
    let bytes = sample(mapped, 0x1000, &[0x1000, 0x2000])
        .into_file()
        .unwrap();
    fs::write(stage.path("perf.data"), bytes).unwrap();

    let flat = SPELLED.replace(';', ":");
    assert_eq!(
        folded(&stage, "-n --marks"),
        format!("a_b:\\x0a\\xff;[{flat}];{flat}_[j] 1\n")
    );
    let expected = counts([(vec![format!("[{SPELLED}]"), SPELLED.into()], 1)]);
    for (format, read) in &FORMATS[1..] {
        assert_eq!(read(&export(&stage, format)), expected, "{format}");
    }
}

#[test]
fn an_empty_recording_gets_a_message_and_no_file() {
    let stage = stage(&["flat.data"]);
    fs::write(
        stage.path("perf.data"),
        recording().exec("a").into_file().unwrap(),
    )
    .unwrap();
    let tables = cfg!(feature = "parquet").then_some("parquet");
    for format in FORMATS.map(|(format, _)| format).into_iter().chain(tables) {
        let run = |options| {
            ferf(
                &stage,
                &format!("export --format {format} -o out {options}"),
            )
        };
        assert_eq!(
            run("").error(),
            "ferf: perf.data: there are no samples to show\n"
        );
        assert!(
            run("-i flat.data -c none")
                .error()
                .contains("the filters leave none")
        );
        assert!(!stage.path("out").exists(), "{format}");
    }
}

#[test]
fn a_cut_stream_gives_its_samples_and_then_an_error() {
    let (stage, bytes) = (stage(&[]), fixture("stream.pipe"));
    for (format, read) in FORMATS {
        let line = format!("export --format {format} -i - -o out");
        let total = || {
            read(&fs::read(stage.path("out")).unwrap())
                .into_values()
                .sum::<u64>()
        };
        assert_eq!(ferf_fed(&stage, &line, &bytes).code, Some(0));
        let whole = total();
        assert_eq!(
            ferf_fed(&stage, &line, &bytes[..bytes.len() - 1001]).code,
            Some(1)
        );
        assert!((1..whole).contains(&total()), "{format}");
    }
}

#[test]
fn outputs_are_packed_by_name_and_mistakes_refused() {
    let stage = stage(&["flat.data"]);
    let plain = export(&stage, "firefox -i flat.data");
    export(&stage, "firefox -i flat.data -o p.json.gz");
    assert!(readers::gunzip(&fs::read(stage.path("p.json.gz")).unwrap()) == plain);
    for (options, cause) in [
        ("folded -o flat.data", "it is the recording"),
        ("folded -o /dev/full", "No space left"),
        ("perfetto -o /dev/full", "No space left"),
        (
            "folded --lines",
            "--lines does not apply to --format folded",
        ),
        ("pprof flat.data", "only --format parquet takes several"),
    ] {
        let run = ferf(&stage, &format!("export -i flat.data --format {options}"));
        assert!(run.error().contains(cause), "{run:?}");
    }
}

#[cfg(feature = "parquet")]
#[test]
fn a_bad_recording_in_a_fleet_costs_only_its_own_rows() {
    let stage = stage(&["flat.data", "graph.data"]);
    export(&stage, "parquet flat.data graph.data -o whole");
    let line = format!("export {SYMBOLS} --format parquet flat.data missing graph.data -o part");
    let run = ferf(&stage, &line);
    assert!(run.code == Some(1) && run.stderr.contains("missing: No such file"));
    assert!(run.stderr.contains("1 of 3 recordings"));
    for table in ["recordings", "samples", "stacks", "frames"] {
        let read = |name| fs::read(stage.path(&format!("{name}/{table}.parquet"))).unwrap();
        assert!(read("whole") == read("part"), "{table}");
    }
    let run = ferf(
        &stage,
        "export --format parquet --table frames flat.data graph.data -o graph.data",
    );
    assert!(run.error().contains("it is the recording"));
    assert!(
        (ferf(&stage, "export --format parquet flat.data").error()).contains("name a directory")
    );
}
