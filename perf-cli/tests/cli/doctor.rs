//! `doctor`: each cause is provoked and found named. And the line that sends people to it.

use std::fs;
use std::io::Read;

use perf_format::record::{Lost, Mmap, Namespaces, Throttle};
use perf_format::sample::context;
use perf_format::write::{Recording, RegisterValues};
use perf_format::{Attr, AttrFlags, Body, CpuMode, Endian, EventType, Feature, SampleType};
use rustix::pty::{self, OpenptFlags};
use serde_json::Value;
use testdata::Stage;

use crate::jit::{self, HERE, MONOTONIC, SECOND};
use crate::programs::{PID, Program, recording, save, strip, thread};
use crate::{SYMBOLS, command, ferf, fixture, stage};

const KERNEL: u64 = 0xffff_ffff_8100_0000;
const NOWHERE: u64 = 0x1234;

fn diagnosis(stage: &Stage, options: &str) -> Value {
    serde_json::from_str(&ferf(stage, &format!("doctor --json {options}")).stdout).unwrap()
}

/// A line for each finding: its cause, effect, samples, and the name of the file to blame.
/// The text must name the same causes, with their files and cures.
#[track_caller]
fn findings(stage: &Stage, options: &str) -> Vec<String> {
    let (document, mut lines) = (diagnosis(stage, options), Vec::new());
    let text = ferf(stage, &format!("doctor {options}"))
        .stdout
        .to_lowercase();
    let is_in_text = |value: &Value| text.contains(&value.as_str().unwrap().to_lowercase());
    for cause in document["causes"].as_array().unwrap() {
        let cures = cause["cures"].as_array().unwrap();
        assert!(is_in_text(&cause["title"]) && !cures.is_empty(), "{text}");
        assert!(
            cures.iter().all(|cure| is_in_text(&cure["command"])),
            "{text}"
        );
        for finding in cause["findings"].as_array().unwrap() {
            let path = finding["binary"].as_str();
            assert!(path.is_none() || is_in_text(&finding["binary"]), "{text}");
            let name = path.and_then(|path| path.rsplit('/').next()).unwrap_or("-");
            let (effect, samples) = (&finding["effect"], &finding["samples"]);
            lines.push(format!("{} {effect} {samples} {name}", cause["cause"]).replace('"', ""));
        }
    }
    lines
}

#[track_caller]
fn assert_finds(stage: &Stage, recording: Recording, expected: &[&str]) {
    save(stage, recording);
    assert_eq!(findings(stage, ""), expected);
}

fn library(stage: &Stage) -> Program {
    Program::new(stage, "p", "spin", "sha1")
}

fn repeat(count: u64, recording: Recording, add: impl Fn(Recording) -> Recording) -> Recording {
    (0..count).fold(recording, |recording, _| add(recording))
}

#[test]
fn a_sound_recording_has_no_findings() {
    let stage = stage(&["graph.data"]);
    assert_finds(&stage, library(&stage).run(recording()), &[]);
    assert!(
        ferf(&stage, "doctor")
            .text()
            .starts_with("perf.data: 1 sample, all sound.\n")
    );
    assert_finds(&stage, recording(), &[]);
    assert_eq!(
        ferf(&stage, "doctor").text(),
        "perf.data: there are no samples to examine.\n"
    );
    // One sample is in the dynamic linker, which the symfs lacks, and one in the exec itself.
    let real = diagnosis(&stage, &format!("-i graph.data {SYMBOLS}"));
    assert_eq!(
        (&real["affected"]["samples"], &real["samples_with_stacks"]),
        (&2.into(), &210.into())
    );
}

#[test]
fn lost_samples_count_once_though_perf_reports_them_twice() {
    let stage = stage(&[]);
    let mut lost = Lost::default();
    (lost.id, lost.count) = (1, 3);
    let run = library(&stage)
        .run(recording())
        .record(&Body::Lost(lost), 0);
    assert_finds(
        &stage,
        run.record(&Body::LostSamples(3), 0),
        &["overload lost 3 -"],
    );
    assert_eq!(diagnosis(&stage, "")["effects"]["lost"]["percent"], 75.0);
}

#[test]
fn throttled_samples_are_estimated_from_the_pauses() {
    let stage = stage(&[]);
    let program = library(&stage);
    let at = |microseconds: u64| {
        let mut throttle = Throttle::default();
        (throttle.id, throttle.stream_id, throttle.time) = (1, 1, SECOND + 1000 * microseconds);
        throttle
    };
    // Ticks of 4 ms, in each of which 10 samples take 1 ms.
    let run = |kind, period| {
        let mut attr = Attr::cpu_clock(SampleType::empty());
        (attr.kind, attr.sample_period) = (kind, period);
        let start = Recording::new(Endian::Little)
            .event("event", attr)
            .thread(PID, PID);
        (0..2).fold(start.record(&Body::Unthrottle(at(0)), 0), |run, tick| {
            let run = repeat(10, run, |run| program.run(run));
            let run = run.record(&Body::Throttle(at(4000 * tick + 1000)), 0);
            run.record(&Body::Unthrottle(at(4000 * tick + 4000)), 0)
        })
    };
    assert_finds(
        &stage,
        run(EventType::SOFTWARE, 100_000),
        &["throttling throttled 60 -"],
    );
    assert_finds(
        &stage,
        run(EventType::HARDWARE, 7),
        &["throttling throttled 60 -"],
    );
}

#[test]
fn damage_is_a_finding_and_then_an_error() {
    let stage = stage(&[]);
    let program = library(&stage);
    let bytes = program.run(program.run(recording())).into_pipe().unwrap();
    fs::write(stage.path("perf.data"), &bytes[..bytes.len() - 4]).unwrap();
    assert_eq!(findings(&stage, ""), ["damage lost 0 -"]);
    assert!(
        ferf(&stage, "doctor")
            .error()
            .starts_with("ferf: perf.data: ")
    );
}

#[test]
fn what_became_of_a_binary_is_told_and_its_cure_works() {
    let stage = stage(&[]);
    let program = library(&stage);
    save(&stage, program.run(recording()));
    fs::copy(&program.path, stage.path("copy")).unwrap();

    fs::write(&program.path, "not a program").unwrap();
    assert_eq!(findings(&stage, ""), ["unreadable_binary unnamed 1 p"]);
    Program::new(&stage, "p", "rebuilt", "sha1");
    assert_eq!(findings(&stage, ""), ["different_build unnamed 1 p"]);
    let recorded = format!("but {} was recorded", program.id.as_ref().unwrap());
    assert!(ferf(&stage, "doctor").text().contains(&recorded));
    fs::remove_file(&program.path).unwrap();
    assert_eq!(findings(&stage, ""), ["missing_binary unnamed 1 p"]);
    fs::copy(stage.path("copy"), &program.path).unwrap();
    strip(&stage, &program.path);
    assert_eq!(findings(&stage, ""), ["stripped unnamed 1 p"]);

    ferf(&stage, "buildid-cache --add copy").text();
    assert!(findings(&stage, "").is_empty());
}

#[test]
fn a_gap_in_a_whole_table_is_not_blamed_on_stripping() {
    let stage = stage(&[]);
    let program = library(&stage);
    let run = program.run(recording()).sample(program.address() - 1);
    assert_finds(&stage, run, &["no_symbol unnamed 1 p"]);
}

#[test]
fn files_that_only_share_a_path_are_told() {
    let stage = stage(&[]);
    let program = Program::new(&stage, "p", "spin", "none");
    let twice = program.run_by_inode(program.run_by_inode(recording(), 1), 2);
    assert_finds(&stage, twice, &["replaced_binary doubtful_name 2 p"]);

    let mut record = Namespaces::default();
    (record.thread, record.links) = (thread(), vec![(4, 1); 7]);
    let contained = program.run_by_inode(recording().record(&Body::Namespaces(record), 0), 1);
    assert_finds(&stage, contained, &["other_namespace unnamed 1 p"]);
}

#[test]
fn a_kernel_may_be_hidden_or_missing() {
    let stage = stage(&[]);
    let sample =
        |run: Recording| run.sample_with(|it| (it.ip, it.mode) = (KERNEL + 8, CpuMode::Kernel));
    assert_finds(&stage, sample(recording()), &["kernel_hidden unnamed 1 -"]);

    let mmap = Mmap::new(
        thread(),
        KERNEL..KERNEL + 0x1000,
        KERNEL,
        b"[kernel.kallsyms]_text",
    );
    let run = recording().features(|it| it.set_text(Feature::OSRELEASE, "0.1-elsewhere"));
    let run = sample(run.record(&Body::Mmap(mmap), CpuMode::Kernel.to_misc()));
    assert_finds(&stage, run, &["missing_kernel unnamed 1 [kernel.kallsyms]"]);

    let list = |first: u64, last: u64| format!("{first:016x} T _text\n{last:016x} T _etext\n");
    fs::write(stage.path("zeros"), list(0, 0)).unwrap();
    assert_eq!(
        findings(&stage, "--kallsyms zeros"),
        ["kernel_hidden unnamed 1 [kernel.kallsyms]"]
    );
    fs::write(stage.path("whole"), list(KERNEL, KERNEL + 0x1000)).unwrap();
    assert!(findings(&stage, "--kallsyms whole").is_empty());
}

#[test]
fn addresses_outside_all_known_code_are_told_by_their_mode() {
    let stage = stage(&[]);
    let run = recording().sample(NOWHERE).sample(NOWHERE);
    let run = run.sample_with(|it| (it.ip, it.mode) = (KERNEL, CpuMode::GuestKernel));
    assert_finds(&stage, run, &["unmapped unnamed 2 -", "guest unnamed 1 -"]);
}

#[test]
fn jit_code_may_lack_its_map_its_dump_an_entry_or_a_clock() {
    let stage = stage(&[]);
    let bare = recording()
        .mmap(HERE..HERE + 0x1000, 0, "//anon")
        .sample(HERE);
    assert_finds(
        &stage,
        bare,
        &["missing_jit_map unnamed 1 perf-5000000.map"],
    );

    let run = |clock, opened| jit::sample_turns(jit::start(&stage, clock, opened));
    assert_finds(
        &stage,
        run(MONOTONIC, 10 * SECOND),
        &["missing_jit_dump unnamed 3 jit-7.dump"],
    );
    jit::save_turns(&stage, 10 * SECOND);
    assert!(findings(&stage, "").is_empty());
    let beyond = run(MONOTONIC, 10 * SECOND).sample(HERE + 0x800);
    assert_finds(&stage, beyond, &["incomplete_jit unnamed 1 jit-7.dump"]);
    assert_finds(&stage, run(None, 10 * SECOND), &[]);
    assert_finds(
        &stage,
        run(None, 0),
        &["jit_clock doubtful_name 3 jit-7.dump"],
    );
}

/// A recording of the chains that the kernel makes of frame pointers, with the program mapped.
fn chains(program: &Program) -> Recording {
    let attr = Attr::cpu_clock(SampleType::CALLCHAIN);
    program.map(
        Recording::new(Endian::Little)
            .event("cpu-clock", attr)
            .thread(PID, PID),
    )
}

fn chain(recording: Recording, frames: &[u64]) -> Recording {
    recording
        .sample_with(|it| (it.ip, it.callchain) = (frames[0], [&[context::USER], frames].concat()))
}

fn without_frame_pointers(stage: &Stage) -> Program {
    let flags = [
        "-O1",
        "-fomit-frame-pointer",
        "-fasynchronous-unwind-tables",
        "-Wl,--build-id",
    ];
    Program::with_flags(stage, "p", "spin", &flags)
}

#[test]
fn a_chain_of_frame_pointers_may_break_or_be_too_deep() {
    let stage = stage(&[]);
    let program = without_frame_pointers(&stage);
    let spin = program.address();
    assert_finds(
        &stage,
        chain(chains(&program), &[spin, NOWHERE]),
        &["no_frame_pointers cut_stack 1 p"],
    );
    assert_finds(
        &stage,
        chain(chains(&program), &[spin; 127]),
        &["depth_limit cut_stack 1 -"],
    );
}

#[test]
fn a_chain_is_judged_by_who_made_it_and_how_it_ends() {
    let stage = stage(&[]);
    let program = without_frame_pointers(&stage);
    // Where only the C library keeps them, the chain ends well but has lost its middle.
    let libc = Program::new(&stage, "libc", "__libc_start_main", "sha1");
    let start = chains(&program).mmap(HERE..HERE + 0x10_0000, 0, libc.path.to_str().unwrap());
    let (spin, starter) = (program.address(), HERE + libc.offset + 1);
    assert_finds(
        &stage,
        chain(start, &[spin, starter, starter]),
        &["no_frame_pointers cut_stack 1 p"],
    );

    // simpleperf and hiperf unwind as they record.
    let mut attr = Attr::cpu_clock(SampleType::CALLCHAIN);
    attr.flags |= AttrFlags::EXCLUDE_CALLCHAIN_USER;
    let unwound = Recording::new(Endian::Little)
        .event("cpu-clock", attr)
        .thread(PID, PID);
    assert_finds(&stage, chain(program.map(unwound), &[spin]), &[]);
}

/// Go keeps frame pointers, though its unwind information does not say so.
#[test]
fn a_chain_is_whole_at_the_start_of_a_goroutine() {
    let stage = stage(&[]);
    let path = without_frame_pointers(&stage).path;
    let mut rename = stage.command("objcopy");
    rename.args(["--redefine-sym", "spin=runtime.goexit.abi0", "p"]);
    assert!(rename.status().unwrap().success());
    let program = Program::at(&path, "runtime.goexit.abi0");
    let frames = [program.address(), program.address() + 1];
    assert_finds(&stage, chain(chains(&program), &frames), &[]);
}

#[test]
fn an_unnamed_caller_is_listed_but_does_not_count() {
    let stage = stage(&[]);
    let program = library(&stage);
    let run = chains(&program).mmap(HERE..HERE + 0x1000, 0, "/no/such/file");
    let run = chain(run, &[program.address(), HERE + 8, HERE + 16]);
    assert_finds(&stage, run, &["missing_binary unnamed_caller 1 file"]);
    assert_eq!(diagnosis(&stage, "")["affected"]["samples"], 0);
}

/// A sample at the start of the program's function, with a copy of these words of its stack.
fn copied_stack(machine: &str, program: &Program, stack: &[u64]) -> Recording {
    const BP_SP_IP: u64 = 0b111 << 6;
    let mut attr =
        Attr::cpu_clock(SampleType::CALLCHAIN | SampleType::REGS_USER | SampleType::STACK_USER);
    attr.sample_regs_user = BP_SP_IP;
    let recording = Recording::new(Endian::Little)
        .event("cpu-clock", attr)
        .thread(PID, PID);
    let recording = recording.features(|it| it.set_text(Feature::ARCH, machine));
    program.map(recording).sample_with(|sample| {
        sample.ip = program.address();
        sample.user_registers = RegisterValues::new(vec![NOWHERE, 0x7fff_0000, sample.ip]);
        sample.user_stack = stack.iter().flat_map(|word| word.to_le_bytes()).collect();
    })
}

#[test]
fn unwinding_says_what_stopped_it() {
    let stage = stage(&[]);
    let install = |bytes: &[u8]| {
        fs::write(stage.path("p"), bytes).unwrap();
        Program::at(&stage.path("p"), "main")
    };
    let mut described = fixture("symfs/srv/bin/jitdump");
    let program = install(&described);
    let caller = program.address() + 1;
    let run = |machine, stack: &[u64]| copied_stack(machine, &program, stack);
    assert_finds(
        &stage,
        run("x86_64", &[caller; 4]),
        &["stack_dump_too_small cut_stack 1 -"],
    );
    assert_finds(&stage, run("x86_64", &[]), &["no_stack_dump cut_stack 1 -"]);
    assert_finds(
        &stage,
        run("parisc", &[caller]),
        &["unknown_architecture cut_stack 1 -"],
    );
    assert_finds(
        &stage,
        run("x86_64", &[caller; 200]),
        &["depth_limit cut_stack 1 -"],
    );
    assert_eq!(
        findings(&stage, "--max-stack 1024"),
        ["stack_dump_too_small cut_stack 1 -"]
    );
    let through_missing =
        run("x86_64", &[HERE + 8, 0, 0])
            .at(0)
            .mmap(HERE..HERE + 0x1000, 0, "/no/file");
    let expected = [
        "missing_binary cut_stack 1 file",
        "missing_binary unnamed_caller 1 file",
    ];
    assert_finds(&stage, through_missing, &expected);

    while let Some(augmentation) = described.windows(4).position(|it| it == b"\x01zR\0") {
        described[augmentation + 2] = b'?';
    }
    let damaged = copied_stack("x86_64", &install(&described), &[0; 4]);
    assert_finds(&stage, damaged, &["bad_unwind_info cut_stack 1 p"]);
    let undescribed = install(&fixture("symfs/srv/bin/family"));
    let undescribed = copied_stack("x86_64", &undescribed, &[undescribed.address() + 20; 4]);
    assert_finds(&stage, undescribed, &["no_unwind_info cut_stack 1 p"]);
}

#[test]
fn the_page_and_the_document_of_a_real_recording() {
    let stage = stage(&["linkers.data"]);
    let line = format!("doctor -i linkers.data {SYMBOLS}");
    let page = ferf(&stage, &line);
    assert_eq!(
        ferf(&stage, &format!("{line} --jobs 3")).text(),
        page.text()
    );
    insta::assert_snapshot!(page.stdout + ferf(&stage, &format!("{line} --json")).text());
}

#[test]
fn long_lists_are_cut_and_names_stay_on_their_lines() {
    let stage = stage(&[]);
    let mapped = |run: Recording, n| {
        run.mmap(HERE..HERE + 1, 0, format!("/no\nfile{n}"))
            .sample(HERE)
    };
    let run = (0..7).fold(recording(), mapped);
    fs::write(stage.path("a b;c"), run.into_file().unwrap()).unwrap();
    let page = |options| crate::Run::of(command(&stage, options).args(["-i", "a b;c"])).stdout;
    let (short, long) = (page("doctor"), page("doctor -v"));
    assert_eq!(
        [&short, &long].map(|it| it.matches("/no\\nfile").count()),
        [5, 7]
    );
    assert!(short.contains("and 2 more") && short.contains("ferf archive --all 'a b;c'\n"));
}

/// What a command prints on stderr, when that is a terminal.
fn on_terminal(stage: &Stage, line: &str) -> String {
    let screen =
        pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&screen).unwrap();
    let path = pty::ptsname(&screen, Vec::new()).unwrap();
    let flags =
        rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
    let terminal = rustix::fs::open(&*path, flags, rustix::fs::Mode::empty()).unwrap();
    assert!(
        command(stage, line)
            .stderr(terminal)
            .output()
            .unwrap()
            .status
            .success()
    );
    let mut text = Vec::new();
    // The end of a terminal's text is an error.
    let _ = fs::File::from(screen).read_to_end(&mut text);
    String::from_utf8(text).unwrap()
}

#[test]
fn report_and_script_mention_more_than_five_percent_on_a_terminal() {
    let stage = stage(&[]);
    let program = library(&stage);
    let save_share = |bad, good| {
        let run = repeat(bad, program.map(recording()), |run| run.sample(NOWHERE));
        save(
            &stage,
            repeat(good, run, |run| run.sample(program.address())),
        );
    };
    for line in ["script", "report --stdio"] {
        save_share(5, 95);
        assert_eq!(on_terminal(&stage, line), "");
        save_share(6, 94);
        let hint = "ferf: about 6% of samples are affected (mainly: address not mapped); see `ferf doctor -i perf.data`\r\n";
        assert_eq!(on_terminal(&stage, line), hint);
        assert_eq!(ferf(&stage, line).stderr, "");
    }
    assert!(
        on_terminal(&stage, "script --symfs symfs").ends_with("-i perf.data --symfs symfs`\r\n")
    );
    // Neither prints what is missing.
    assert_eq!(
        on_terminal(&stage, "script -F comm,time") + &on_terminal(&stage, "report -q"),
        ""
    );
}
