//! `trace`, where perf is wrong, prints nothing, or ignores an option. The values are those that
//! `xtask/src/fixtures/built/calls.rs` wrote.

use std::fs;

use crate::{ferf, ferf_fed, fixture, stage};

/// What follows the thread on each line, with runs of blanks shortened.
fn calls(recording: &str, options: &str) -> Vec<String> {
    let run = ferf(
        &stage(&[recording]),
        &format!("trace -i {recording} -o - {options}"),
    );
    let call = |line: &str| {
        let words = line.split(' ').filter(|word| !word.is_empty());
        let rest: Vec<_> = words
            .skip_while(|word| !word.contains("/2400"))
            .skip(1)
            .collect();
        rest.join(" ")
    };
    run.text().lines().map(call).collect()
}

fn names(recording: &str, options: &str) -> String {
    let name = |call: &String| call.split(['(', ' ']).next().unwrap().to_owned();
    calls(recording, options)
        .iter()
        .map(name)
        .collect::<Vec<_>>()
        .join(" ")
}

const EVERY_KIND: &str = "demo:every_kind(level: -2, owner: 24001 (demo), place: 0x7ffe1000, event: \"open\", \
    pair: [7, 65535], path: \"/tmp/a \"b\"\tc\", label: \"größe\", ports: [80, 443, 8080], \
    sizes: [1099511627776], cpus: 0x27)";

#[test]
fn errors_paths_other_events_and_narrow_programs_are_right() {
    let expected = [
        EVERY_KIND,
        "openat(dfd: CWD, filename: 0x7f0000001234, flags: CLOEXEC|CREAT|WRONLY, mode: IRUSR|IWUSR) \
         = -1 ENOENT (No such file or directory)",
        "clone(clone_flags: CHILD_CLEARTID|CHILD_SETTID|0x11, child_tidptr: 0x7ffe1000) = 24002",
        "fcntl(fd: 3, cmd: SETFD, arg: CLOEXEC) = 0",
        "read(fd: 3, buf: 0x7ffe1000, count: 1) = -1 ERESTARTSYS (Restart syscall)",
        "read(fd: 3, buf: 0x7ffe1000, count: 1) = -1 EAGAIN (Resource temporarily unavailable)",
        "syscall_999(arg0: 0x1, arg1: 0x2) = -1 ENOSYS (Function not implemented)",
        "read(fd: 4, buf: 0x7ffe1000, count: 2) = 2",
        "mmap2(len: 4096, prot: READ, flags: PRIVATE, fd: 4) = 0xf7e00000",
        "pause() ...",
    ];
    assert_eq!(calls("calls-awkward.data", ""), expected);
}

#[test]
fn numbers_flags_and_order_are_those_of_the_recorded_architecture() {
    let open = "openat(dfd: CWD, filename: 0x7ffe1000, flags: RDONLY|DIRECTORY) = -1 EACCES (Permission denied)";
    let arm = [
        open,
        "mmap2(len: 4096, prot: READ|WRITE, flags: PRIVATE|ANONYMOUS) = 0xb6f00000",
        "clone(clone_flags: VM|SETTLS, newsp: 0x2000, tls: 0x7ffe1000) = 24002",
        EVERY_KIND,
    ];
    assert_eq!(calls("calls-arm.data", ""), arm);
    let clone = "clone(newsp: 0x2000, clone_flags: VM|SETTLS, tls: 0x7ffe1000) = 24002";
    assert_eq!(calls("calls-s390.data", ""), [open, clone, EVERY_KIND]);
}

#[test]
fn options_choose_calls_and_events() {
    for (options, expected) in [
        ("--failure", "openat read read syscall_999"),
        ("-e clone,mmap*", "clone mmap2"),
        ("-e [cf]*[el]", "clone fcntl"),
        ("-e every_kind", "demo:every_kind"),
        ("-e demo:* -e fcntl", "demo:every_kind fcntl"),
        (
            "-e !read,demo:*,p?use",
            "openat clone fcntl syscall_999 mmap2",
        ),
        ("-e string", "openat"),
        ("--no-syscalls", "demo:every_kind"),
        ("--max-events 3", "demo:every_kind openat clone"),
        ("--filter-pids 24001", ""),
        ("--switch-off demo:every_kind", "openat"),
        (
            r#"-e demo:* --filter level<0&&label~"gr*""#,
            "demo:every_kind",
        ),
        ("-e demo:* --filter level>0", ""),
    ] {
        assert_eq!(names("calls-awkward.data", options), expected, "{options}");
    }
    assert_eq!(names("calls.data", "-e gettid -F min"), "gettid minfault");
    assert_eq!(names("calls.data", "-e gettid -F"), "gettid");
}

#[test]
fn fields_can_be_shown_in_other_ways() {
    let shown = |options| calls("calls-arm.data", &format!("-e demo:* {options}")).concat();
    assert!(shown("--bitmask-list").ends_with("cpus: 0-2,5)"));
    let text = "demo:every_kind(level=-2 path=/tmp/a \"b\"\tc label=größe)";
    assert_eq!(shown("--libtraceevent_print"), text);
}

#[test]
fn the_summary_names_errors_and_can_be_of_all_threads() {
    let stage = stage(&["calls-awkward.data", "calls.data"]);
    let run = ferf(
        &stage,
        "trace -i calls-awkward.data -o - --errno-summary -e read",
    );
    let words: Vec<_> = run.text().split_whitespace().collect();
    let row = &words[words.iter().position(|word| *word == "read").unwrap()..];
    assert_eq!(row[1..3], ["3", "2"]);
    assert_eq!(row[8..], ["EAGAIN:", "1", "ERESTARTSYS:", "1"]);

    let run = ferf(&stage, "trace -i calls.data -o - -s --summary-mode total");
    assert!(
        run.text().contains(" total, 71 events, 1 minfaults\n"),
        "{run:?}"
    );
    assert!(run.text().contains("\n   read                   3      0 "));
}

#[test]
fn text_goes_to_stderr_or_a_file_but_never_over_the_recording() {
    let stage = stage(&["calls.data"]);
    let run = ferf_fed(&stage, "trace -i -", &fixture("calls.data"));
    assert_eq!((run.code, &*run.stdout), (Some(0), ""));
    assert_eq!(ferf(&stage, "trace -i calls.data -o out").text(), "");
    assert_eq!(fs::read_to_string(stage.path("out")).unwrap(), run.stderr);

    let run = ferf(&stage, "trace -i calls.data -o calls.data");
    assert!(run.error().contains("it is the recording"));
    assert_eq!(
        fs::read(stage.path("calls.data")).unwrap(),
        fixture("calls.data")
    );
}

#[test]
fn mistakes_get_one_line() {
    let stage = stage(&["calls.data", "flat.data"]);
    for (line, cause) in [
        ("trace -i calls.data ls", "-i goes with no command"),
        ("trace -i flat.data", "it has no system calls"),
        (
            "trace -i calls.data -e raed",
            "`raed` is neither a system call nor a recorded event",
        ),
        (
            "trace -i calls.data --duration soon",
            "a number of milliseconds",
        ),
        ("trace -i calls.data --filter depth>1", "--filter"),
    ] {
        assert!(ferf(&stage, line).error().contains(cause), "{line}");
    }
}
