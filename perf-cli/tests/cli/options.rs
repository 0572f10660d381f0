//! The command line, the configuration and the version.

use std::fs;

use crate::{Run, SYMBOLS, command, ferf, perf_text, stage};

#[test]
fn the_command_in_the_readme_prints_a_report() {
    let stage = stage(&[]);
    // Git gives files to whoever checks them out, which need not be who runs the tests.
    let line = "report --stdio -i testdata/demo.data --symfs testdata/symfs -f";
    let run = Run::of(command(&stage, line).current_dir(testdata::root().join("..")));
    assert!(run.text().contains("tracer::Sphere::hit"));
    assert_eq!(
        run.text(),
        perf_text("demo.data/report_--stdio_--symfs_symfs@7.3")
    );
}

#[test]
fn tools_find_a_perf_version() {
    let stage = stage(&[]);
    for line in ["--version", "-v", "version"] {
        assert!(ferf(&stage, line).text().starts_with("perf version 7.3"));
    }
    assert!(
        ferf(&stage, "--compat 6.12 version")
            .text()
            .starts_with("perf version 6.12")
    );
    let options = ferf(&stage, "version --build-options");
    insta::assert_snapshot!(options.text().replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn the_compat_flag_overrides_the_variable() {
    let stage = stage(&["chains-6.1.data"]);
    let mut command = command(
        &stage,
        &format!("script --compat 6.1 -i chains-6.1.data {SYMBOLS}"),
    );
    let run = Run::of(command.env("FERF_COMPAT", "6.12"));
    assert_eq!(run.text(), perf_text("chains-6.1.data/script@6.1"));
}

#[test]
fn perf_config_names_another_configuration() {
    let stage = stage(&["graph.data"]);
    fs::write(stage.path(".perfconfig"), "[report]\nchildren = true\n").unwrap();
    fs::write(stage.path("other"), "\u{feff}[report]\r\n\r\nchildren = no").unwrap();
    let mut command = command(&stage, &format!("report --stdio -i graph.data {SYMBOLS}"));
    let run = Run::of(command.env("PERF_CONFIG", "other"));
    assert_eq!(
        run.text(),
        perf_text("graph.data/report_--stdio_--no-children@7.3")
    );
}

#[test]
fn timings_go_to_stderr_and_leave_the_text_alone() {
    let stage = stage(&["flat.data"]);
    let run = ferf(&stage, &format!("script --timings -i flat.data {SYMBOLS}"));
    assert_eq!(run.stdout, perf_text("flat.data/script@7.3"));
    assert!(run.stderr.contains("loading symbols"), "{run:?}");
}

#[test]
fn a_mistake_gets_one_line_and_no_output() {
    const MISTAKES: [&str; 16] = [
        "reprot",
        "script --no-such-option",
        "script --show",
        "script --max-stack",
        "script --max-stack deep",
        "script --jobs 0",
        "script --compat 5.4",
        "script -F comm,colour",
        "script -F comm,+ip",
        "script -F iregs",
        "script --time 2,1",
        "script --kallsyms missing",
        "report --stdio -s colour",
        "report --stdio -g sideways",
        "report --stdio -b",
        "report --stdio --mem-mode",
    ];
    let stage = stage(&["flat.data"]);
    fs::rename(stage.path("flat.data"), stage.path("perf.data")).unwrap();
    let mut messages = String::new();
    for line in MISTAKES {
        let run = ferf(&stage, line);
        assert_eq!(run.stdout, "", "{line}");
        messages += &format!("$ ferf {line}\n{}", run.error());
    }
    fs::write(stage.path("config"), "[report]\nchildren = perhaps\n").unwrap();
    messages += "$ PERF_CONFIG=config ferf report --stdio\n";
    messages += Run::of(command(&stage, "report --stdio").env("PERF_CONFIG", "config")).error();
    insta::assert_snapshot!(messages);
}
