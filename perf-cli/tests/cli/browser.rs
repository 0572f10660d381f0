//! The browser, in a terminal.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;
use testdata::Stage;

use crate::programs::{Program, recording, save};
use crate::terminal::Terminal;
use crate::{SYMBOLS, ferf, stage};

const DOWN: &str = "\x1b[B";
const LEFT: &str = "\x1b[D";
const END: &str = "\x1b[F";
const ESCAPE: &str = "\x1b";

fn browse(stage: &Stage, options: &str) -> Terminal {
    let mut terminal = Terminal::run(stage, &format!("report {SYMBOLS} -i {options}"));
    terminal.sees("q quit");
    terminal
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace()
        .filter(|word| !["+", "-"].contains(word))
        .collect()
}

#[test]
fn the_rows_are_those_of_the_text() {
    let stage = stage(&["graph.data", "group.data", "branches.data"]);
    for options in [
        "graph.data -g none",
        "group.data -g none -n -s dso",
        "graph.data --no-children -g folded",
        "graph.data -H -g none",
        "branches.data -s dso_from,cycles",
    ] {
        browse(&stage, options)
            .types("EP")
            .sees("perf.hist.0 written");
        let shown = fs::read_to_string(stage.path("perf.hist.0")).unwrap();
        fs::remove_file(stage.path("perf.hist.0")).unwrap();
        let text = ferf(&stage, &format!("report {SYMBOLS} -i {options}"));
        let is_row =
            |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.contains("no entry");
        let table = text.text().split("Branch Statistics").next().unwrap();
        let [shown, text] =
            [&shown, table].map(|it| Vec::from_iter(it.lines().filter(is_row).map(words)));
        assert_eq!(shown, text, "{options}");
    }
}

#[test]
fn call_graphs_open_to_callees_and_to_callers() {
    let stage = stage(&["graph.data"]);
    let mut terminal = browse(&stage, "graph.data");
    terminal
        .types("/shade\r")
        .sees("Symbols: shade")
        .selects("Scene::shade")
        .loses("fold_block");
    assert!(!terminal.text().contains("Sphere::hit"));
    terminal.types("e").sees("Sphere::hit");
    terminal
        .types("I")
        .loses("Sphere::hit")
        .sees("main")
        .sees("I callees");
    terminal
        .types(END)
        .types("C")
        .loses("main")
        .selects("Scene::shade");
    assert!(terminal.types("q").ends().success());
}

#[test]
fn a_zoom_keeps_the_rows_that_the_filter_would() {
    let stage = stage(&["graph.data", "family.data"]);
    let mut terminal = browse(&stage, "graph.data --no-children -s dso,sym");
    terminal
        .types("/fold_block\r")
        .selects("fold_block")
        .types("d")
        .sees("DSO: libchecksum.so");
    terminal.types("/\r").sees("checksum_crc32");
    assert!(!terminal.text().contains("Sphere"));
    let relative = ferf(
        &stage,
        &format!(
            "report {SYMBOLS} -i graph.data -q -g none --no-children -s sym -d libchecksum.so --percentage relative"
        ),
    );
    let share = relative
        .text()
        .lines()
        .find(|it| it.contains("fold_block"))
        .map(words)
        .unwrap()[0];
    assert!(!terminal.text().contains(share));
    terminal.types("F").sees(share);
    terminal.types(ESCAPE).sees("Sphere").loses("DSO:");
    terminal
        .types("k")
        .sees("DSO: [kernel.kallsyms]")
        .loses("Sphere")
        .types("k")
        .sees("Sphere");
    terminal.types("t").sees("does not go by thread");

    let mut terminal = browse(&stage, "family.data -s pid");
    terminal
        .loses("1/1")
        .types("\r")
        .selects("Zoom into Thread")
        .types("\r")
        .sees("1/1");
    terminal.types(LEFT).loses("1/1").loses("Thread:");
}

#[test]
fn events_and_recordings_are_switched() {
    let stage = stage(&["events.data", "graph.data"]);
    let mut terminal = browse(&stage, "events.data");
    terminal
        .sees("event 'cpu-clock")
        .types("\t")
        .sees("event 'page-faults");
    terminal
        .types(ESCAPE)
        .sees("Available samples")
        .types("\x1b[A\r")
        .sees("event 'cpu-clock");
    terminal
        .types("i")
        .sees("# hostname")
        .types("q")
        .loses("# hostname");
    terminal
        .types("?")
        .sees("Annotate this function")
        .types("q")
        .loses("Annotate this function");
    terminal
        .types("s")
        .sees("Recordings")
        .types(DOWN)
        .types("\r")
        .sees("Children");
    assert!(
        terminal
            .types(ESCAPE)
            .sees("really want to exit")
            .types("\r")
            .ends()
            .success()
    );
}

#[test]
fn a_function_is_annotated_and_its_calls_are_followed() {
    let stage = stage(&["graph.data"]);
    let text = ferf(
        &stage,
        &format!("annotate {SYMBOLS} -i graph.data fold_block"),
    );
    let shares = text
        .text()
        .lines()
        .filter_map(|line| words(line).first()?.parse::<f64>().ok());
    let hottest = format!("{:.2}", shares.fold(0.0, f64::max));
    let mut terminal = browse(&stage, "graph.data");
    terminal
        .types("/checksum_crc32\r")
        .selects("checksum_crc32")
        .types("a")
        .sees("Tab hottest");
    terminal
        .types("/call \r")
        .selects("fold_block")
        .types("\r")
        .sees("fold_block  /srv/lib")
        .selects(&hottest);
    terminal.types("/↑\r").sees("┌▶").types("\r").loses("┌▶");
    terminal
        .types("t")
        .sees("Period")
        .types("p")
        .sees("global period");
    terminal.types("P").sees("fold_block.annotation.0 written");
    terminal
        .types(LEFT)
        .sees("checksum_crc32  /srv/lib")
        .types("q")
        .sees("q quit");
    terminal
        .types("/\rk")
        .sees("DSO: [kernel")
        .types("a")
        .sees("needs its vmlinux");
}

#[test]
fn annotate_opens_with_source_and_goes_through_the_functions() {
    let stage = crate::annotate::with_source();
    let mut terminal = Terminal::run(&stage, "annotate");
    terminal
        .selects("100.00")
        .sees("add.c:3")
        .sees("total += i;")
        .types("s")
        .loses("total += i;");
    assert!(terminal.types("q").ends().success());

    let stage = crate::stage(&["demo.data"]);
    let mut terminal = Terminal::run(&stage, "annotate -i demo.data --symfs symfs");
    terminal
        .sees("Sphere::hit")
        .types(">")
        .sees("blur(int)  /srv");
    terminal
        .types("m")
        .sees("Functions")
        .types(DOWN)
        .types("\r")
        .sees("fold_block  /srv");
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    let stage = stage(&["graph.data"]);
    for keys in ["q", "\x03", "/\x03", "?\x03", "a\x03"] {
        assert!(
            browse(&stage, "graph.data").types(keys).ends().success(),
            "{keys:?}"
        );
    }
    for signal in [
        Signal::INT,
        Signal::TERM,
        Signal::HUP,
        Signal::QUIT,
        Signal::ABORT,
        Signal::BUS,
    ] {
        let status = browse(&stage, "graph.data").signal(signal).ends();
        assert_eq!(status.signal(), Some(signal.as_raw()));
    }
    assert!(!browse(&stage, "graph.data").hang_up().ends().success());

    let mut terminal = browse(&stage, "graph.data");
    terminal.types("\x1a").until(|it| it.is_as_it_was());
    terminal.until(|it| it.signal(Signal::CONT).text().contains("q quit"));
    assert!(terminal.types("q").ends().success());

    let bytes = fs::read(stage.path("graph.data")).unwrap();
    fs::write(stage.path("cut.data"), &bytes[..bytes.len() / 2]).unwrap();
    let mut terminal = Terminal::run(&stage, "report -i cut.data");
    assert_eq!(terminal.sees("damaged").types("q").ends().code(), Some(1));
    terminal.sees("ferf: cut.data");
}

#[test]
fn any_size_will_do() {
    let stage = stage(&["graph.data"]);
    let mut terminal = browse(&stage, "graph.data");
    for (rows, columns) in [(2, 2), (3, 200), (100, 5)] {
        terminal
            .resize(rows, columns)
            .types("E?q\rq/xyz\r/\raC")
            .types(END)
            .types("hq");
        terminal.resize(20, 130).types("\x0cqqq\x03");
        assert!(terminal.ends().success());
        terminal = browse(&stage, "graph.data");
    }
    terminal.resize(10, 130).until(|it| {
        it.text()
            .lines()
            .nth(9)
            .is_some_and(|it| it.contains("q quit"))
    });
}

#[test]
fn options_and_configuration_choose_between_browser_and_text() {
    let stage = stage(&["graph.data"]);
    let prints = |options: &str| {
        let mut terminal = Terminal::run(
            &stage,
            &format!("report {SYMBOLS} -i graph.data -g none {options}"),
        );
        terminal.until(|it| it.text().contains("q quit") || it.text().contains("(Tip:"));
        terminal.text().contains("(Tip:")
    };
    assert_eq!(
        ["", "--stdio", "--tui --stdio", "--header"].map(prints),
        [false, true, true, true]
    );
    fs::write(stage.path(".perfconfig"), "[tui]\nreport = off\n").unwrap();
    assert_eq!(["", "--tui"].map(prints), [true, false]);
    assert!(
        ferf(&stage, &format!("report {SYMBOLS} -i graph.data --tui"))
            .text()
            .contains("# Children")
    );

    fs::write(stage.path(".perfconfig"), "[ui]\nshow-headers = off\n").unwrap();
    browse(&stage, "graph.data")
        .loses("Children")
        .types("H")
        .sees("Children");
    fs::write(
        stage.path(".perfconfig"),
        "[colors]\ntop = mauve, default\n",
    )
    .unwrap();
    let mut terminal = Terminal::run(&stage, "report -i graph.data");
    assert_eq!(terminal.sees("bad value `mauve").ends().code(), Some(1));

    fs::remove_file(stage.path(".perfconfig")).unwrap();
    save(&stage, recording());
    assert!(
        Terminal::run(&stage, "report")
            .sees("there are no samples")
            .ends()
            .success()
    );
}

#[test]
fn names_stay_text() {
    let stage = stage(&[]);
    let program = Program::new(&stage, "a\x1b[2J;\"b", "spin", "sha1");
    let mut bytes = fs::read(&program.path).unwrap();
    while let Some(at) = memchr::memmem::find(&bytes, b"spin") {
        bytes[at..at + 4].copy_from_slice(b"../\x07");
    }
    fs::write(&program.path, bytes).unwrap();
    save(
        &stage,
        program.run(recording().comm(b"<script>\x1bc\n\xff")),
    );
    let mut terminal = Terminal::run(&stage, "report");
    terminal
        .selects(r#"<script>\x1bc\x0a\xff  a\x1b[2J;"b"#)
        .selects(r"../\x07");
    terminal
        .types("\r")
        .sees(r"Zoom into Thread <script>\x1bc\x0a\xff")
        .types("\r")
        .sees(r"../\x07  /");
    terminal.types("P").sees("____.annotation.0 written");
    assert!(terminal.types("qq").ends().success());
    for line in ["report --stdio", "script"] {
        let mut terminal = Terminal::run(&stage, line);
        assert!(terminal.sees(r"<script>\x1bc\x0a\xff").ends().success());
    }
    assert!(
        Terminal::run(&stage, "annotate --stdio")
            .sees(r"<../\x07>:")
            .ends()
            .success()
    );
}

#[test]
fn a_name_that_does_not_fit_is_abridged() {
    let stage = stage(&["demo.data"]);
    let mut terminal = Terminal::run(&stage, "report -i demo.data --symfs symfs");
    terminal
        .sees("hit(tracer::Ray const&) const")
        .resize(30, 70);
    terminal.sees("[.] tracer::Sphere::hit(…) const").types("w");
    terminal.loses("hit(…)").types("q");
    assert!(terminal.ends().success());
}
