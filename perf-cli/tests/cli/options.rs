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

/// A report of `name` under this configuration.
fn configured(name: &str, config: &str, options: &str) -> Run {
    let stage = stage(&[name]);
    fs::write(stage.path(".perfconfig"), config).unwrap();
    ferf(&stage, &format!("report -i {name} {SYMBOLS} {options}"))
}

#[test]
fn a_bad_configured_order_is_traced_to_its_line() {
    let run = configured("flat.data", "[report]\nsort_order = bogus\n", "");
    assert!(run.error().contains(".perfconfig:2: report.sort_order: "));
}

#[test]
fn a_configured_source_line_key_gives_way_to_the_command_line() {
    let report = |config, options| configured("graph.data", config, options).text().to_owned();
    let config = "[call-graph]\nsort-key = srcline\n";
    assert_eq!(report(config, ""), report("", "-g srcline"));
    assert_eq!(report(config, "-g function"), report("", ""));
    assert_ne!(report(config, ""), report("", ""));
}

#[test]
fn a_percent_limit_may_have_its_sign() {
    let report = |config, options| configured("graph.data", config, options).text().to_owned();
    let limited = report("", "--percent-limit 5");
    assert_ne!(limited, report("", ""));
    assert_eq!(report("", "--percent-limit 5%"), limited);
    assert_eq!(report("[report]\npercent-limit = 5%\n", ""), limited);
}

#[test]
fn a_negative_stack_depth_is_no_limit() {
    let stage = stage(&["graph.data"]);
    for name in ["script", "report"] {
        let run = |depth| {
            ferf(
                &stage,
                &format!("{name} -i graph.data {SYMBOLS} --max-stack {depth}"),
            )
        };
        assert_eq!(run(-1).text(), run(9999).text());
    }
}

#[test]
fn configured_colour_stays_out_of_pipes() {
    let report = |options| configured("flat.data", "[color]\nui = always\n", options);
    assert!(!report("").text().contains('\x1b'));
    assert!(report("--stdio-color always").text().contains('\x1b'));
}

#[test]
fn a_dump_calls_unhandled_only_what_its_command_ignores() {
    let stage = stage(&["graph.data"]);
    for (name, remarks) in [("script", 0), ("report", 2)] {
        let run = ferf(&stage, &format!("{name} -D -i graph.data {SYMBOLS}"));
        assert_eq!(run.text().matches("\n: unhandled!").count(), remarks);
        assert!(run.text().contains("FINISHED_INIT: unhandled!"));
    }
}

#[test]
fn a_useless_source_of_symbols_gets_one_warning() {
    let stage = stage(&["graph.data"]);
    fs::write(stage.path("empty"), "").unwrap();
    fs::write(stage.path("prose"), "a shopping list\n").unwrap();
    for (options, warning) in [
        ("--symfs symfs --kallsyms empty", "--kallsyms gives no"),
        ("--symfs symfs --kallsyms prose", "--kallsyms gives no"),
        ("--symfs symfs -k symfs/srv/bin/demo", "--vmlinux gives no"),
        ("--symfs prose --kallsyms kallsyms", "not a directory"),
    ] {
        for name in ["script", "report"] {
            let run = ferf(&stage, &format!("{name} -i graph.data {options}"));
            assert_eq!(
                (run.code, run.stderr.lines().count()),
                (Some(0), 1),
                "{options}"
            );
            assert!(run.stderr.contains(warning), "{}", run.stderr);
        }
    }
}
