//! `flamegraph`, as far as it shows without a browser. `cargo xtask flame` has one.

use std::fs;

use perf_format::sample::context;
use perf_format::write::Recording;
use perf_format::{Attr, Endian, SampleType};
use testdata::Stage;

use crate::{SYMBOLS, ferf, ferf_fed, fixture, perf_text, stage};

/// One box of the still picture.
#[derive(Debug)]
pub struct Shape<'a> {
    pub name: &'a str,
    pub samples: u64,
    /// What its tooltip says after that.
    pub rest: &'a str,
    pub x: f64,
    pub y: f64,
    pub fill: &'a str,
}

pub fn shapes(svg: &str) -> Vec<Shape<'_>> {
    fn shape(line: &str) -> Option<Shape<'_>> {
        let (title, rect) = line.strip_prefix("<g><title>")?.split_once(")</title>")?;
        let (name, figures) = title.rsplit_once(" (")?;
        let (samples, rest) = figures.split_once(" samples, ")?;
        let value = |name: &str| rect.split_once(&format!(" {name}=\""))?.1.split('"').next();
        Some(Shape {
            name,
            samples: samples.parse().ok()?,
            rest,
            x: value("x")?.parse().ok()?,
            y: value("y")?.parse().ok()?,
            fill: value("fill")?,
        })
    }
    svg.lines().filter_map(shape).collect()
}

#[track_caller]
pub fn named<'a>(shapes: &'a [Shape<'a>], name: &str) -> &'a Shape<'a> {
    let found = shapes.iter().find(|shape| shape.name == name);
    found.unwrap_or_else(|| panic!("no {name} in {shapes:#?}"))
}

fn svg(stage: &Stage, words: &str) -> String {
    ferf(stage, &format!("flamegraph -q {SYMBOLS} -o - {words}"))
        .text()
        .into()
}

/// Writes a recording of one thread, with so many samples in each of these binaries under `[main]`.
fn write(stage: &Stage, file: &str, thread: &[u8], binaries: &[(&[u8], usize)]) {
    let attr = Attr::cpu_clock(SampleType::CALLCHAIN | SampleType::PERIOD);
    let recording = Recording::new(Endian::Little).event("cpu-clock", attr);
    let mut recording = recording.exec(thread).mmap(0x1000..0x2000, 0, "/main");
    for ((name, count), start) in binaries.iter().zip((2..).map(|page| page << 12)) {
        recording = recording.mmap(start..start + 0x1000, 0, [b"/", *name].concat());
        for _ in 0..*count {
            recording = recording.sample_with(|sample| {
                (sample.ip, sample.period) = (start, 1000);
                sample.callchain = vec![context::USER, start, 0x1800];
            });
        }
    }
    fs::write(stage.path(file), recording.into_file().unwrap()).unwrap();
}

#[test]
fn the_inverted_graph_starts_with_perfs_percentages() {
    let stage = stage(&["graph.data"]);
    let svg = svg(&stage, "-i graph.data --inverted");
    let shapes = shapes(&svg);
    let report = perf_text("flat.data/diff_-s_sym_graph.data@7.3");
    // Where the baseline lacks a function, its delta is its whole share.
    let rows = report
        .lines()
        .filter_map(|line| line.trim().strip_prefix('+')?.split_once("  ["));
    let mut count = 0;
    for (share, symbol) in rows.filter(|(_, symbol)| !symbol.contains("] 0x")) {
        let name = symbol[3..].replace('&', "&amp;")
            + if symbol.starts_with('k') {
                " [kernel]"
            } else {
                ""
            };
        let top = shapes
            .iter()
            .find(|it| it.name == name && it.y == shapes[0].y + 17.0);
        assert_eq!(top.map(|it| it.rest), Some(share), "{name}");
        count += 1;
    }
    assert!(count >= 4, "{report}");
}

#[test]
fn callees_stand_on_their_callers_in_order_of_name() {
    let stage = stage(&[]);
    write(&stage, "in", b"work", &[(b"b", 30), (b"a", 10)]);
    let svg = svg(&stage, "-i in");
    let shapes = shapes(&svg);
    let [all, work, main, a, b] =
        ["all", "work", "[main]", "[a]", "[b]"].map(|it| named(&shapes, it));
    assert!(all.y > work.y && work.y > main.y && main.y > a.y && a.y == b.y);
    assert_eq!((main.samples, a.rest, b.rest), (40, "25.00%", "75.00%"));
    assert_eq!((a.x, b.x), (12.0, 12.0 + 1176.0 / 4.0));
}

#[test]
fn threads_filters_and_kinds_of_code_show() {
    let stage = stage(&["family.data", "graph.data", "jit.data", "inlined.data"]);
    for (words, sign) in [
        (
            "-i family.data --per-thread",
            "<title>pool worker 1 24001/24005 (",
        ),
        ("-i graph.data", "<title>read_zero [kernel] ("),
        ("-i jit.data", " [JIT] ("),
        ("-i inlined.data", " [inlined] ("),
        ("-i graph.data --max-stack 2", "<title>[cut: too deep] ("),
        ("-i graph.data --title Mine", "<title>Mine</title>"),
    ] {
        assert!(svg(&stage, words).contains(sign), "{words}");
    }
    let chosen = svg(&stage, "-i graph.data -S fold_block");
    let shapes = shapes(&chosen);
    let tops = shapes.iter().filter(|shape| shape.name == "fold_block");
    assert_eq!(
        tops.map(|shape| shape.samples).sum::<u64>(),
        shapes[0].samples
    );
}

#[test]
fn a_difference_is_coloured_unless_it_is_noise() {
    let stage = stage(&["addresses.data"]);
    write(
        &stage,
        "old",
        b"work",
        &[(b"up", 100), (b"down", 200), (b"same", 100)],
    );
    write(
        &stage,
        "new",
        b"work",
        &[(b"same", 105), (b"down", 50), (b"up", 400), (b"born", 45)],
    );
    let picture = svg(&stage, "-i new --diff old");
    let all = shapes(&picture);
    let look = |name| (named(&all, name).rest, named(&all, name).fill);
    assert_eq!(look("[up]"), ("66.67%; +300.0%", "#ff8585"));
    assert_eq!(look("[down]"), ("8.33%; -75.0%", "#859eff"));
    assert_eq!(look("[same]"), ("17.50%; +5.0%, within noise", "#e2e2de"));
    assert_eq!(look("[born]"), ("7.50%; new", "#ff6969"));
    let shares = svg(&stage, "-i new --diff old --normalize");
    assert_eq!(
        named(&shapes(&shares), "all").rest,
        "100.00%; +0.0%, within noise"
    );
    let run = ferf(&stage, "flamegraph -i new --diff addresses.data");
    assert!(
        run.error()
            .contains("addresses.data: it has no samples of cpu-clock")
    );
}

#[test]
fn hostile_names_stay_text() {
    let stage = stage(&[]);
    write(
        &stage,
        "in",
        b"</script><b>",
        &[(b"<script>&\"';]]><!--\x1b\n\xff\xef\xbf\xbf", 5)],
    );
    for format in ["svg", "html"] {
        ferf(
            &stage,
            &format!("flamegraph -q -i in -o out.{format} --title </title><b>"),
        )
        .text();
        let text = fs::read_to_string(stage.path(&format!("out.{format}"))).unwrap();
        assert_eq!(
            ["<script", "</script", "<b>", "<!--"].map(|it| text.matches(it).count()),
            [2, 2, 0, 0]
        );
        assert!(!text.contains(['\x1b', '\u{ffff}']));
        let data = text
            .split_once("application/json\">")
            .unwrap()
            .1
            .split_once("</script>")
            .unwrap()
            .0;
        let data: serde_json::Value = serde_json::from_str(data).unwrap();
        let mut names = data["labels"]
            .as_array()
            .unwrap()
            .iter()
            .map(|label| &label[0]);
        assert!(names.any(|name| name == r#"[<script>&"';]]><!--\x1b\x0a\xff\xef\xbf\xbf]"#));
    }
}

#[test]
fn the_file_is_the_same_for_any_threads_and_from_a_pipe() {
    let stage = stage(&["stream.pipe"]);
    let words = format!("flamegraph -q {SYMBOLS} --title t --format html -o -");
    let one = ferf(&stage, &format!("{words} -i stream.pipe --jobs 1"));
    let three = ferf_fed(
        &stage,
        &format!("{words} --jobs 3"),
        &fixture("stream.pipe"),
    );
    assert!(one.text() == three.text() && one.stdout.contains("\"cells\""));
}

#[test]
fn the_extension_picks_the_format() {
    let stage = stage(&[]);
    write(&stage, "perf.data", b"work", &[(b"a", 5)]);
    let run = ferf(&stage, "flamegraph");
    assert!(
        run.stderr
            .starts_with("ferf: wrote flamegraph.html (5 samples)\n"),
        "{run:?}"
    );
    ferf(&stage, "flamegraph -q -o a.SVG").text();
    for (file, start) in [("flamegraph.html", "<!DOCTYPE html>"), ("a.SVG", "<?xml")] {
        assert!(
            fs::read_to_string(stage.path(file))
                .unwrap()
                .starts_with(start)
        );
    }
}

#[test]
fn a_failure_leaves_the_old_file() {
    let stage = stage(&[]);
    write(&stage, "in", b"work", &[(b"a", 5)]);
    write(&stage, "base", b"work", &[(b"a", 5)]);
    write(&stage, "empty", b"work", &[]);
    fs::write(stage.path("out.svg"), "old").unwrap();
    for (words, cause) in [
        ("-i empty", "empty: there are no samples to show"),
        ("-i in --diff empty", "empty: there are no samples to show"),
        ("-i in -c other", "the filters leave none"),
        ("-i missing", "missing: "),
        ("-i in -o out.png", ".svg or .html"),
        ("-i in -o in", "it is the recording"),
        ("-i in --diff base -o base", "it is the baseline"),
        ("-i in -F 99", "COMMAND"),
        ("-i in -- true", "cannot be used with"),
        ("-o nowhere/out.svg -- touch ran", "nowhere/out.svg: "),
    ] {
        let run = ferf(&stage, &format!("flamegraph -o out.svg {words}"));
        assert!(run.error().contains(cause), "{words}: {run:?}");
    }
    assert_eq!(fs::read(stage.path("out.svg")).unwrap(), b"old");
    assert!(!stage.path("ran").exists());
}
