//! `annotate`, where perf's stored text is not the measure: source, other machines, JIT code, the
//! kernel, and code that cannot be had.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use perf_format::record::{Mmap, ThreadId};
use perf_format::write::Recording;
use perf_format::{Body, CpuMode};
use testdata::{JitDumpFile, Stage};

use crate::jit::{self, HERE, MONOTONIC, SECOND};
use crate::programs::{Program, recording, save};
use crate::{SYMBOLS, ferf, fixture, stage};

const SOURCE: &str = "long total;
long add(long count)
{
\tfor (long i = 0; i < count; i++)
\t\ttotal += i; /* <b> */
\treturn total;
}
";

/// The lines of instructions, without their figures and addresses.
fn instructions(text: &str) -> Vec<String> {
    let lines = text.lines().filter_map(|line| line.split_once(" :   "));
    let code = lines.filter_map(|(_, rest)| rest.split_once(':'));
    code.map(|(_, code)| words(code)).collect()
}

/// The lines of instructions that have samples.
fn sampled(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| line.contains(" :   "));
    lines
        .map(words)
        .filter(|line| !line.starts_with("0.00"))
        .collect()
}

fn words(line: &str) -> String {
    Vec::from_iter(line.split_whitespace()).join(" ")
}

/// A stage with `src/add.c`, and a recording with one sample at the start of its function.
pub fn with_source() -> Stage {
    let stage = stage(&[]);
    fs::create_dir(stage.path("src")).unwrap();
    fs::write(stage.path("src/add.c"), SOURCE).unwrap();
    let mut cc = stage.command("cc");
    cc.args("src/add.c -g -O0 -shared -fPIC -nostdlib -Wl,--build-id -o add.so".split(' '));
    assert!(cc.status().unwrap().success());
    save(
        &stage,
        Program::at(&stage.path("add.so"), "add").run(recording()),
    );
    stage
}

#[test]
fn source_lines_come_before_their_code_with_their_own_numbers() {
    let stage = with_source();
    let run = ferf(&stage, "annotate -l");
    let lines = Vec::from_iter(run.text().lines().map(words));
    let position = |line: &str| {
        lines
            .iter()
            .position(|it| it == line)
            .unwrap_or_else(|| panic!("{}", run.text()))
    };
    let hot = lines
        .iter()
        .position(|it| it.starts_with("100.00 : "))
        .unwrap();
    assert_eq!(position(": 3 {") + 1, hot);
    assert!(
        position(": 2 long add(long count)") < hot && hot < position(": 5 total += i; /* <b> */")
    );
    assert!(position("100.00 add.c:3") < hot && lines[hot].ends_with("// add.c:3"));
    // The loop's test comes after its body.
    assert!(lines.iter().filter(|it| it.starts_with(": 4 for")).count() > 1);

    let shows_source = |options| {
        ferf(&stage, &format!("annotate {options}"))
            .text()
            .contains("total += i")
    };
    let options = [
        "--no-source",
        "--stdio2",
        "--stdio2 --source",
        "--stdio2 --compat 6.12",
    ];
    assert_eq!(options.map(shows_source), [false, false, true, true]);
}

#[test]
fn a_source_file_may_have_moved_been_saved_on_windows_or_be_no_file() {
    let stage = with_source();
    let clean = ferf(&stage, "annotate").text().to_owned();
    let path = stage.path("src/add.c");
    fs::write(&path, format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"))).unwrap();
    assert_eq!(ferf(&stage, "annotate").text(), clean);

    fs::rename(&path, stage.path("add.c")).unwrap();
    assert_eq!(
        ferf(&stage, "annotate --prefix . --prefix-strip 99").text(),
        clean
    );
    let bare = ferf(&stage, "annotate --no-source").text().to_owned();
    assert_eq!(ferf(&stage, "annotate").text(), bare);
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
    assert_eq!(ferf(&stage, "annotate").text(), bare);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn objdump_gives_the_same_text() {
    let stage = stage(&["graph.data"]);
    for layout in ["--stdio", "--stdio2", "--stdio --asm-raw"] {
        let line = format!("annotate -i graph.data --symfs symfs -d libchecksum.so {layout}");
        let (own, other) = (
            ferf(&stage, &line),
            ferf(&stage, &format!("{line} --objdump objdump")),
        );
        assert!(own.text().contains("jl "));
        assert_eq!(own.text(), other.text());
    }
    let intel = ferf(
        &stage,
        "annotate -i graph.data --symfs symfs fold_block -M intel",
    );
    assert!(
        instructions(intel.text()).contains(&"mov rbp,rsp".into()),
        "{intel:?}"
    );
}

/// A recording with a sample at each of these distances into a function of `testdata/machines`.
fn on_machine(stage: &Stage, machine: &str, function: &str, distances: &[u64]) {
    let program = Program::at(&testdata::root().join("machines").join(machine), function);
    let mapped = recording().mmap(0x10_0000..0x20_0000, 0, program.path.as_os_str().as_bytes());
    save(
        stage,
        (distances.iter()).fold(mapped, |run, it| run.sample(program.address() + it)),
    );
}

#[test]
fn aarch64_is_built_in() {
    let stage = stage(&[]);
    on_machine(&stage, "aarch64", "dump", &[0, 4, 4, 4]);
    let plain = ferf(&stage, "annotate");
    // What GNU objdump 2.40 prints, less its comments and its names for what no symbol covers.
    let expected = String::from_utf8(fixture("machines/aarch64-dump.txt")).unwrap();
    assert_eq!(instructions(plain.text()), Vec::from_iter(expected.lines()));
    let shares = sampled(plain.text())
        .into_iter()
        .map(|line| line[..14].to_owned());
    assert_eq!(Vec::from_iter(shares), ["25.00 : 4003a8", "75.00 : 4003ac"]);
    let brief = ferf(&stage, "annotate --stdio2");
    assert!(
        ["→ bl ", "← ret"]
            .iter()
            .all(|it| brief.text().contains(it)),
        "{}",
        brief.text()
    );
}

#[test]
fn another_machine_needs_an_objdump_that_knows_it() {
    let stage = stage(&[]);
    on_machine(&stage, "s390x", "leaf", &[4]);
    let script = r#"#!/bin/sh
for word; do case $word in --start-address=*) start=$((${word#*=}));; esac; done
printf '%x:\tlghi\t%%r2,0\n%x:\tjne\t%x <leaf>\n%x:\tbr\t%%r14\n' $start $((start+4)) $start $((start+8))
"#;
    // A file that this process wrote cannot run while another test's child has it open.
    fs::write(stage.path("text"), script).unwrap();
    crate::Run::of(stage.command("install").args(["text", "dis"])).text();
    let run = ferf(&stage, "annotate --stdio2 --objdump ./dis");
    let lines = Vec::from_iter(run.text().lines().skip(2).map(words));
    assert_eq!(
        lines,
        ["Percent 0: lghi %r2,0", "100.00 ↑ jne 0", "← br %r14"]
    );
    for (program, cause) in [
        ("./absent", "No such file"),
        ("false", "exit status: 1"),
        ("true", "no instructions"),
    ] {
        let run = ferf(&stage, &format!("annotate --objdump {program}"));
        assert!(
            run.error().contains("cannot annotate leaf in s390x") && run.error().contains(cause),
            "{run:?}"
        );
    }
}

#[test]
fn jit_code_comes_from_its_dump_with_its_lines() {
    let stage = stage(&[]);
    fs::write(stage.path("loop.js"), "let n = 9;\nwhile (--n);\n").unwrap();
    // dec %eax; jne back; ret
    let code = [0xff, 0xc8, 0x75, 0xfc, 0xc3];
    let dump = JitDumpFile::new(10 * SECOND).at(11 * SECOND);
    let dump = dump
        .lines(HERE, &[(HERE, 2, b"loop.js")])
        .load(HERE, &code, "JS:*spin");
    fs::write(stage.path("jit-7.dump"), dump.bytes).unwrap();
    let run = jit::start(&stage, MONOTONIC, 10 * SECOND).at(12 * SECOND);
    save(
        &stage,
        run.sample(HERE)
            .sample(HERE + 2)
            .sample(HERE + 2)
            .sample(HERE + 2),
    );
    let run = ferf(&stage, "annotate");
    let expected = [
        "25.00 : 70000000: dec %eax",
        "75.00 : 70000002: jne 70000000 <JS:*spin>",
    ];
    assert_eq!(sampled(run.text()), expected);
    assert!(run.text().contains("while (--n);"), "{}", run.text());
    if cfg!(target_arch = "x86_64") {
        assert_eq!(
            ferf(&stage, "annotate --objdump objdump").text(),
            run.text()
        );
    }
}

/// A sample in `descend` of a kernel that was loaded here.
fn in_kernel(text: u64) -> Recording {
    let (mut kernel, size) = (ThreadId::default(), 0x1000);
    kernel.pid = -1;
    let mmap = Mmap::new(kernel, text..text + size, text, b"[kernel.kallsyms]_text");
    let run = recording().record(&Body::Mmap(mmap), CpuMode::Kernel.to_misc());
    run.sample_with(|sample| (sample.ip, sample.mode) = (text + 0x16, CpuMode::Kernel))
}

#[test]
fn the_kernel_comes_from_its_vmlinux_or_a_kcore() {
    const LINKED: u64 = 0xffff_ffff_8100_0000;
    let (stage, vmlinux) = (stage(&[]), "symfs/srv/bin/traced-kernel");
    save(&stage, in_kernel(LINKED + (64 << 20)));
    let moved = ferf(&stage, &format!("annotate -k {vmlinux}"));
    assert!(
        sampled(moved.text())[0].starts_with("100.00 : ffffffff81000016:"),
        "{moved:?}"
    );
    assert!(
        moved.text().contains("call   ffffffff81000025 <leaf_copy>"),
        "{moved:?}"
    );

    save(&stage, in_kernel(LINKED));
    let symbols = [
        (0, "_text"),
        (0x16, "descend"),
        (0x25, "leaf_copy"),
        (0x2a, "leaf_mix"),
    ];
    let list = symbols.map(|(at, name)| format!("{:x} T {name}\n", LINKED + at));
    fs::create_dir(stage.path("boot")).unwrap();
    fs::write(stage.path("boot/kallsyms"), list.concat()).unwrap();
    let listed = "annotate --kallsyms boot/kallsyms";
    assert!(
        ferf(&stage, listed)
            .error()
            .contains("needs its vmlinux, or a kcore")
    );
    fs::copy(stage.path(vmlinux), stage.path("boot/kcore")).unwrap();
    assert_eq!(
        instructions(ferf(&stage, listed).text()),
        instructions(moved.text())
    );
}

#[test]
fn what_cannot_be_annotated_is_said() {
    let stage = stage(&["graph.data", "jit.data"]);
    let run = ferf(&stage, &format!("annotate -i graph.data {SYMBOLS}"));
    assert!(run.code == Some(0) && run.stdout.contains("<fold_block>:"));
    assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
    assert!(
        run.stderr
            .contains("in [kernel.kallsyms]: the kernel's code needs")
    );
    let skipping = ferf(
        &stage,
        &format!("annotate -i graph.data {SYMBOLS} --skip-missing"),
    );
    assert_eq!(skipping.text(), run.stdout);

    let absent = ferf(&stage, &format!("annotate -i graph.data {SYMBOLS} absent"));
    assert_eq!(
        absent.error(),
        "ferf: graph.data: no samples are in `absent`\n"
    );
    assert!(
        ferf(&stage, "annotate -i jit.data")
            .error()
            .contains("a JIT map has names but no code")
    );
    assert!(
        ferf(&stage, "annotate --data-type")
            .error()
            .contains("lacks perf's --data-type")
    );
    save(&stage, recording());
    let empty = ferf(&stage, "annotate");
    assert_eq!(
        empty.error(),
        "ferf: perf.data: no function has samples to annotate\n"
    );
    let nothing = ferf(&stage, "annotate -i jit.data --skip-missing");
    assert!(nothing.error().contains("no code"));
}

#[test]
fn the_filters_of_report_choose_the_samples() {
    let stage = stage(&["demo.data"]);
    for filter in [
        "--time 0%-40%",
        "--tid 24001 -S fold_block",
        "-c demo --time 50%/2",
    ] {
        let words = format!("-i demo.data --symfs symfs -n {filter}");
        let rows = ferf(&stage, &format!("report -q -s sym -F sample,sym {words}"));
        let listing = ferf(&stage, &format!("annotate --no-source {words}"));
        let sum = |text: &str| -> u64 {
            let first = |line: &str| line.split_whitespace().next()?.parse::<u64>().ok();
            text.lines().filter_map(first).sum()
        };
        assert!(sum(rows.text()) > 0);
        assert_eq!(sum(listing.text()), sum(rows.text()), "{filter}");
    }
    let other = ferf(&stage, "annotate -i demo.data --symfs symfs --pid 1");
    assert!(other.error().contains("no function has samples"));
}

#[test]
fn a_name_may_lack_its_parameters_or_be_mangled() {
    let stage = stage(&["demo.data"]);
    let text = |name| {
        ferf(
            &stage,
            &format!("annotate -i demo.data --symfs symfs {name}"),
        )
        .text()
        .to_owned()
    };
    assert!(
        text("tracer::Sphere::hit").contains("<tracer::Sphere::hit(tracer::Ray const&) const>:")
    );
    assert_eq!(
        text("tracer::Sphere::hit"),
        text("-s _ZNK6tracer6Sphere3hitERKNS_3RayE")
    );
}

#[test]
fn global_shares_of_hits_add_up_and_a_group_can_be_parted() {
    let stage = stage(&["demo.data", "group.data"]);
    let text = |kind| {
        let line = format!("annotate -i demo.data --symfs symfs --percent-type global-{kind}");
        sampled(ferf(&stage, &line).text())
    };
    // Every sample has the same period.
    assert!(text("hits").len() > 20 && text("hits") == text("period"));
    let parted = ferf(
        &stage,
        "annotate -i group.data --symfs symfs --no-group fold_block",
    );
    let headings = Vec::from_iter(
        parted
            .text()
            .lines()
            .filter(|line| line.starts_with(" Percent |")),
    );
    assert!(
        headings.len() == 2 && headings[1].contains("for task-clock"),
        "{headings:?}"
    );
}
