//! Python and Perl scripts, beyond the cases that real perf answers.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};

use bstr::ByteSlice;
use rustix::process::{Pid, Signal, kill_process};
use testdata::Stage;

use crate::{Run, SYMBOLS, command, ferf, ferf_fed, fixture, stage};

const PYTHON_HELPERS: &str = "import os, sys
sys.path.append(os.environ['PERF_EXEC_PATH'] + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace')
from Core import *
from Util import *
from perf_trace_context import *
";
/// Enough calls to fill any socket.
const MANY: &str = "script -i pt.data --itrace=i1ig --symfs symfs";

fn with_script(recording: &str, name: &str, text: &str) -> Stage {
    let stage = stage(&[recording]);
    fs::write(stage.path(name), text).unwrap();
    stage
}

fn run(recording: &str, name: &str, text: &str) -> Run {
    let stage = with_script(recording, name, text);
    ferf(
        &stage,
        &format!("script -i {recording} {SYMBOLS} -s {name}"),
    )
}

/// ferf on a stream that stays open, once the script has printed a line.
fn live(stage: &Stage, name: &str) -> (Child, impl BufRead + use<>) {
    fs::create_dir(stage.path("tmp")).unwrap();
    let mut command = command(stage, &format!("script -i - -s {name}"));
    command
        .env("TMPDIR", stage.path("tmp"))
        .stderr(Stdio::null());
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let stream = fixture("stream.pipe");
    child.stdin.as_ref().unwrap().write_all(&stream).unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    assert!(output.read_line(&mut String::new()).unwrap() > 0);
    (child, output)
}

/// Unlike `Child::wait`, this leaves the stream open.
fn end(mut child: Child, stage: &Stage) -> Option<i32> {
    let _stream = child.stdin.take();
    let code = child.wait().unwrap().code();
    assert_eq!(stage.path("tmp").read_dir().unwrap().count(), 0);
    code
}

#[test]
fn an_exception_shows_only_the_scripts_own_traceback() {
    needs!("python3");
    let script = "def process_event(sample):\n    1 / 0\ndef trace_end():\n    print('end')\n";
    let failed = run("flat.data", "a.py", script);
    assert_eq!((failed.code, &*failed.stdout), (Some(1), ""));
    let start = "Traceback (most recent call last):\n  File \"a.py\", line 2, in process_event\n";
    assert!(failed.stderr.starts_with(start), "{failed:?}");
    assert!(
        failed
            .stderr
            .ends_with("ZeroDivisionError: division by zero\n")
    );

    let failed = run("flat.data", "a.py", "def (");
    assert!(failed.code == Some(1) && failed.stderr.starts_with("  File \"a.py\", line 1"));
    let failed = run("flat.data", "a.py", "def trace_end():\n    raise KeyError");
    assert!(failed.code == Some(1) && failed.stderr.ends_with("KeyError\n"));
    let failed = run("flat.data", "a.pl", "\nsub process_event { die 'no' }");
    assert_eq!(failed.error(), "no at ./a.pl line 2.\n");
    let failed = run("flat.data", "a.pl", "sub {{");
    assert!(failed.code == Some(1) && failed.stderr.contains("a.pl line 1"));
}

#[test]
fn what_cannot_be_run_is_named() {
    needs!("python3");
    let stage = with_script("flat.data", "a.txt", "");
    let error = |flags| {
        ferf(&stage, &format!("script -i flat.data {flags}"))
            .error()
            .to_owned()
    };
    assert!(error("-s absent.py").contains("absent.py: No such file"));
    assert!(error("-s python:symfs").contains("symfs: is a directory"));
    assert!(error("-s a.txt").contains("must end in .py or .pl"));
    assert!(error("absent").contains("there is no script `absent`"));
    assert!(error("-g ruby").contains("give python, perl"));
    assert!(error("-s py:a.txt -D").contains("cannot be used with"));
    for (language, program) in [("python", "`python3`"), ("perl", "`perl`")] {
        let line = format!("script -i flat.data -s {language}:a.txt");
        let failed = Run::of(command(&stage, &line).env("PATH", stage.path("symfs")));
        assert!(failed.error().contains(program));
    }
    let failed = run("flat.data", "a.py", "perf_db_export_mode = True");
    assert!(
        failed
            .error()
            .contains("perf_db_export_mode is not supported")
    );
}

#[test]
fn a_mistake_of_ferfs_own_ends_the_script_without_its_summary() {
    needs!("python3");
    let stage = with_script("flat.data", "a.py", "def trace_end(): print('end')");
    let failed = ferf(&stage, "script -i flat.data --time soon -s a.py");
    assert!(failed.error().contains("--time") && failed.stdout.is_empty());
}

#[test]
fn a_damaged_recording_still_gets_its_summary() {
    let stage = with_script(
        "flat.data",
        "a.pl",
        "sub process_event { $n++ } sub trace_end { print $n }",
    );
    let stream = fixture("stream.pipe");
    let cut = &stream[..stream.len() - 301];
    let lines = ferf_fed(&stage, "script -F ip", cut).stdout.lines().count();
    let failed = ferf_fed(&stage, "script -s a.pl", cut);
    assert!(failed.error().contains("standard input"));
    assert_eq!(failed.stdout, lines.to_string());
}

#[test]
fn a_script_that_exits_early_gives_its_status() {
    needs!("python3");
    for (name, text, code) in [
        ("a.py", "raise SystemExit(0)", 0),
        ("a.py", "def process_event(sample): raise SystemExit(7)", 7),
        (
            "a.py",
            "import os\ndef process_event(sample): os.kill(os.getpid(), 9)",
            137,
        ),
        ("a.pl", "sub trace_begin { exit 3 }", 3),
        ("a.pl", "sub process_event { exit 0 }", 0),
    ] {
        let stage = with_script("pt.data", name, text);
        assert_eq!(
            ferf(&stage, &format!("{MANY} -s {name}")).code,
            Some(code),
            "{text}"
        );
    }
}

#[test]
fn an_early_exit_does_not_wait_for_a_live_stream() {
    needs!("python3");
    let stage = with_script(
        "flat.data",
        "a.py",
        "def process_event(sample):\n print(1)\n raise SystemExit(5)",
    );
    assert_eq!(end(live(&stage, "a.py").0, &stage), Some(5));
}

#[test]
fn an_interrupt_brings_the_summary_and_other_signals_do_not() {
    needs!("python3");
    let python = "def process_event(sample): print(1, flush=True)\ndef trace_end(): print('end')";
    let perl = r#"$| = 1; sub process_event { print "1\n" } sub trace_end { print "end\n" }"#;
    for (name, text) in [("a.py", python), ("a.pl", perl)] {
        for (signal, code) in [(Signal::INT, 0), (Signal::TERM, 143)] {
            let stage = with_script("flat.data", name, text);
            let (child, mut output) = live(&stage, name);
            kill_process(Pid::from_child(&child), signal).unwrap();
            let mut rest = String::new();
            output.read_to_string(&mut rest).unwrap();
            assert_eq!(
                (end(child, &stage), rest.ends_with("end\n")),
                (Some(code), code == 0)
            );
        }
    }
}

#[test]
fn standard_input_is_the_scripts_unless_it_is_the_recording() {
    needs!("python3");
    let script = "import sys\nprint(repr(sys.stdin.read()))\ndef process_event(sample): print()";
    let stage = with_script("stream.pipe", "a.py", script);
    let own = ferf_fed(&stage, "script -i stream.pipe -s a.py", b"words");
    let samples = own.text().strip_prefix("'words'\n").unwrap();
    let shared = ferf_fed(&stage, "script -s a.py", &fixture("stream.pipe"));
    assert!(samples.len() > 10);
    assert_eq!(shared.text(), format!("''\n{samples}"));
}

#[test]
fn a_script_may_print_a_lot_to_a_reader_that_leaves() {
    needs!("python3");
    let python = "def process_event(sample): print('x' * 9999)";
    let perl = r#"sub process_event { print 'x' x 9999, "\n" }"#;
    for (name, text) in [("a.py", python), ("a.pl", perl)] {
        let (stage, line) = (
            with_script("pt.data", name, text),
            format!("{MANY} -s {name}"),
        );
        assert!(ferf(&stage, &line).text().len() > 1 << 20);
        let mut command = command(&stage, &line);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        assert_eq!(Run::from(child.wait_with_output().unwrap()).text(), "");
    }
}

#[test]
fn a_script_saved_on_windows_runs() {
    needs!("python3");
    let python = "\u{feff}def trace_end():\r\n    print('end')\r\n";
    assert_eq!(run("flat.data", "a.py", python).text(), "end\n");
    let perl = "\u{feff}sub trace_end {\r\n    print qq(end\\n);\r\n}\r\n";
    assert_eq!(run("flat.data", "a.pl", perl).text(), "end\n");
}

#[test]
fn each_call_has_containers_of_its_own() {
    needs!("python3");
    let script = "def process_event(sample):
    for node in sample['callchain']:
        node.get('sym', {'name': 0}).pop('name')
        del node['ip']
        print('.', end='')
    sample.pop('sample').pop('values').pop()";
    assert!(run("graph.data", "a.py", script).text().len() > 100);
}

#[test]
fn shown_records_keep_their_place_among_a_scripts_lines() {
    needs!("python3");
    let stage = with_script(
        "family.data",
        "a.py",
        "def process_event(sample): print('sample')",
    );
    let line = "script -i family.data -F tid --show-task-events";
    let plain = ferf(&stage, line);
    let mask = |line| {
        if str::contains(line, "PERF_RECORD") {
            line
        } else {
            "sample"
        }
    };
    let expected: Vec<_> = plain.text().lines().map(mask).collect();
    let scripted = ferf(&stage, &format!("{line} -s a.py"));
    assert_eq!(scripted.text().lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_filter_chooses_a_scripts_samples() {
    needs!("python3");
    let stage = with_script(
        "flat.data",
        "a.py",
        "def process_event(sample): print(sample['sample']['ip'])",
    );
    stage.build_filter().unwrap();
    let all = ferf(&stage, "script -i flat.data -s a.py");
    let count = all.text().lines().count();
    let kept = all
        .text()
        .lines()
        .skip(1)
        .step_by(2)
        .map(|ip| format!("<0><0>{ip}\n"));
    let expected = format!(
        "{}{}stop after {count}\n",
        kept.collect::<String>(),
        "<0>".repeat(count % 2)
    );
    let filtered = ferf(
        &stage,
        "script -i flat.data --dlfilter filter.so --dlarg early -s a.py",
    );
    assert_eq!(filtered.text(), expected);
}

#[test]
fn system_calls_have_the_names_of_the_recorded_machine() {
    needs!("python3");
    let script =
        format!("{PYTHON_HELPERS}print(*map(syscall_name, [3, 17, 9999, -1]), strerror(-2))");
    assert_eq!(
        run("payloads.data", "a.py", &script).text(),
        "close pread 9999 -1 ENOENT\n"
    );
    assert_eq!(
        run("calls-s390.data", "a.py", &script).text(),
        "read 17 9999 -1 ENOENT\n"
    );
}

#[test]
fn the_helpers_need_no_installed_perf() {
    needs!("python3");
    let script = format!(
        "{PYTHON_HELPERS}from EventClass import *
stats = {{}}
for value in 4, 8, 2: add_stats(stats, 'key', value)
event = create_event('n', 'c', 'd', 's', b''.join(n.to_bytes(8, sys.byteorder) for n in range(22)))
print(stats, repr(nsecs_str(nsecs(12, 34))), event.sp, event.lat, perf_config_get('a.b'), perf_config_get('a.c'))"
    );
    let stage = with_script("flat.data", "a.py", &script);
    fs::write(stage.path(".perfconfig"), "[a]\nb = value\n").unwrap();
    let line = "script -i flat.data -s a.py";
    let text = "{'key': (2, 8, 4.0, 3)} '   12.000000034' 9 21 value None\n";
    assert_eq!(
        Run::of(command(&stage, line).env("PERF_EXEC_PATH", "absent")).text(),
        text
    );
}

/// perf aborts at the name, and after one path that is not ASCII gives every other as bytes too.
#[test]
fn odd_bytes_affect_only_their_own_value() {
    needs!("python3");
    let script = "def trace_unhandled(name, context, fields):
    if 'path' in fields: print(ascii(fields['common_comm']), repr(fields['path']))";
    let text = "'caf\\udce9' bytearray(b'/caf\\xc3\\xa9\\x00')\n'caf\\udce9' '/plain'\n";
    assert_eq!(run("fields-awkward.data", "a.py", script).text(), text);
}

/// perf gives the last literal near the field in its format, here `false`.
#[test]
fn no_flags_have_the_name_that_the_format_gives_them() {
    needs!("python3");
    let script = format!(
        "{PYTHON_HELPERS}def trace_end(): print(flag_str('kmem__kmalloc', 'gfp_flags', 0))"
    );
    assert_eq!(run("payloads.data", "a.py", &script).text(), "none\n");
}

/// perf gives an empty text.
#[test]
fn user_registers_need_no_interrupt_registers() {
    needs!("python3");
    let script = "def process_event(sample): print(sample['uregs'], 'iregs' in sample)";
    let run = run("unwound-bfd.data", "a.py", script);
    assert!(
        run.text().starts_with("   AX:0x15f145    BX:0x0 ") && run.text().ends_with(" False\n")
    );
}

#[test]
fn skeletons_print_every_field_whatever_its_name() {
    needs!("python3");
    for (wish, file, title) in [
        ("python", "perf-script.py", "Python"),
        ("own.pl", "own.pl", "Perl"),
    ] {
        let stage = stage(&["fields.data", "fields-awkward.data"]);
        let made = ferf(&stage, &format!("script -i fields.data -g {wish}"));
        assert!(
            made.stderr
                .ends_with(&format!("generated {title} script: {file}\n"))
        );
        let run = |recording| ferf(&stage, &format!("script -i {recording} -s {file}"));
        let text = [run("fields.data").text(), run("fields-awkward.data").text()].concat();
        for part in [
            "small=5, wide=-5, large=18446744073709551615, fixed=fixed, ports=",
            "path=\"); exit(9) # '@{[ exit 9 ]}', near=near",
            "mode=none, state=IDLE\n",
            "mode=READ | SYNC, state=BUSY\n",
            "from=1, context=2, class.id=3\n",
        ] {
            assert!(text.contains(part), "{part} is not in {text}");
        }
    }
}

#[test]
fn installed_scripts_run_by_name() {
    needs!("python3");
    let stage = stage(&["flat.data"]);
    fs::create_dir_all(stage.path("core/scripts/python/bin")).unwrap();
    let report = "# description: greets\n# args: <name>\nname=$1; shift
perf script \"$@\" -s \"$PERF_EXEC_PATH\"/scripts/python/hello.py $name";
    for (name, text) in [
        (
            "hello.py",
            "import sys\ndef trace_end(): print('hello', *sys.argv[1:])",
        ),
        ("bin/hello-report", report),
        // This stands in for a recorder, which not every machine allows.
        (
            "bin/hello-record",
            "echo \"$@\" >words; perf inject -i flat.data -o -",
        ),
    ] {
        fs::write(stage.path("core/scripts/python").join(name), text).unwrap();
    }
    let run = |line| Run::of(command(&stage, line).env("PERF_EXEC_PATH", "core"));
    let list = format!(
        "List of available trace scripts:\n  {:36} greets\n",
        "hello <name>"
    );
    assert_eq!(run("script -l").text(), list);
    assert_eq!(run("script -i flat.data -s hello.py a").text(), "hello a\n");
    assert_eq!(
        run("script report hello b -i flat.data").text(),
        "hello b\n"
    );
    assert_eq!(run("script hello c sleep 1").text(), "hello c\n");
    assert_eq!(
        fs::read_to_string(stage.path("words")).unwrap(),
        "-q -o - sleep 1\n"
    );
    assert_eq!(run("script record hello true").code, Some(0));
    assert_eq!(fs::read_to_string(stage.path("words")).unwrap(), "true\n");
    assert!(
        run("script report hello b -i absent")
            .error()
            .contains("absent")
    );
    assert!(
        run("script report other")
            .error()
            .contains("no script `other`")
    );
    assert!(
        run("script hello")
            .error()
            .contains("needs arguments: <name>")
    );
    assert!(
        run("script -i flat.data report hello b")
            .error()
            .contains("after its name")
    );
}

#[test]
fn a_signal_reaches_what_a_named_script_runs() {
    let stage = stage(&[]);
    fs::create_dir_all(stage.path("core/scripts/python/bin")).unwrap();
    let wrapper = "sh -c 'echo ready; exec sleep 600'\necho ended";
    fs::write(stage.path("core/scripts/python/bin/wait-report"), wrapper).unwrap();
    for signal in [Signal::INT, Signal::TERM] {
        let mut ferf = command(&stage, "script report wait");
        ferf.env("PERF_EXEC_PATH", "core").stderr(Stdio::null());
        let mut child = ferf.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "ready");
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), "ended");
        child.wait().unwrap();
    }
}

#[test]
fn a_recording_cannot_name_a_sub_of_perls_library() {
    let stage = with_script(
        "payloads.data",
        "a.pl",
        "use POSIX (); sub trace_unhandled { print qq($_[0]\\n) }",
    );
    let bytes = fixture("payloads.data").replace("sched\0", "POSIX\0");
    fs::write(
        stage.path("perf.data"),
        bytes.replace("name: sched_switch\n", "name: _exit       \n"),
    )
    .unwrap();
    let run = ferf(&stage, "script -s a.pl");
    assert!(run.text().contains("POSIX::_exit\n"), "{run:?}");
}

#[test]
fn a_perl_script_that_stops_by_accident_fails() {
    let stray = run("flat.data", "a.pl", "sub process_event { last }");
    assert!(stray.error().contains("outside a loop block"));
    let broken = run(
        "flat.data",
        "a.pl",
        "sub process_event { $SIG{PIPE} = 'DEFAULT'; kill PIPE => $$; sleep 9 }",
    );
    assert_eq!(broken.code, Some(141));
}

#[test]
fn an_interrupt_drops_the_calls_that_wait() {
    needs!("python3");
    let python = "import os\ndef process_event(sample): print(1); os.kill(os.getpid(), 2)\ndef trace_end(): print('end')";
    let perl =
        r#"sub process_event { print "1\n"; kill INT => $$ } sub trace_end { print "end\n" }"#;
    for (name, text) in [("a.py", python), ("a.pl", perl)] {
        assert_eq!(run("flat.data", name, text).text(), "1\nend\n");
    }
}

#[test]
fn skeletons_print_samples_that_are_not_of_tracepoints() {
    needs!("python3");
    let stage = stage(&["flat.data"]);
    let samples = crate::perf_text("flat.data/script@7.3").lines().count();
    for name in ["a.py", "a.pl"] {
        assert_eq!(
            ferf(&stage, &format!("script -i flat.data -g {name}")).code,
            Some(0)
        );
        let mut script = command(&stage, &format!("script -i flat.data -s {name}"));
        let run = Run::of(script.env("PYTHONSAFEPATH", "1"));
        assert!(run.text().matches("24001").count() >= samples, "{run:?}");
    }
}

#[test]
fn the_build_options_have_both_languages() {
    let options = ferf(&stage(&[]), "version --build-options");
    for name in ["libperl", "libpython"] {
        assert!(options.text().contains(&format!("{name}: [ on  ]")));
    }
}
