//! Intel PT traces of programs whose every instruction is known.

mod rig;

use std::path::Path;

use perf_format::feature::CpuCounts;
use perf_format::record::{Mmap, TextPoke, ThreadId, misc};
use perf_format::write::Recording;
use perf_format::{Body, CpuMode, EventType, Reader, SampleType};
use perf_session::{Period, Session};

use self::rig::{Loop, Recorder, TEXT, addresses, elf, read, settings};

const TIMED: Recorder = Recorder {
    is_timed: true,
    snapshots: false,
    traces_kernel: false,
};
const PIDS: [i32; 2] = [10, 20];
/// They have different code at the same address.
const PROGRAMS: [Loop; 2] = [Loop { nops: 0 }, Loop { nops: 1 }];

fn switch_to(recording: Recording, pid: i32) -> Recording {
    recording.record(
        &Body::Switch(Some(ThreadId { pid, tid: pid })),
        misc::SWITCH_OUT,
    )
}

/// Two processes that keep swapping two CPUs, for several pieces of trace on each. The pieces
/// come last, and are cut inside packets. `spoil` sees each CPU's trace first.
fn swapping(symfs: &Path, mut spoil: impl FnMut(&mut [u8])) -> (Recording, [Vec<u64>; 2]) {
    let (mut recording, mut rng) = (TIMED.begin(), fastrand::Rng::with_seed(1));
    for (program, pid) in PROGRAMS.into_iter().zip(PIDS) {
        recording = program.launch(recording.thread(pid, pid), symfs);
    }
    let (mut cpus, mut ran) = ([TIMED.encoder(), TIMED.encoder()], [Vec::new(), Vec::new()]);
    for turn in 0..9 {
        let start = cpus[0].now().max(cpus[1].now()) + 2000;
        for (cpu, trace) in cpus.iter_mut().enumerate() {
            let index = (cpu + turn) % 2;
            recording = switch_to(recording.cpu(cpu as u32).at(start), PIDS[index]).round();
            trace.advance(start + 2000 - trace.now());
            trace.enable(TEXT);
            let laps = rng.usize(3000..5000);
            ran[index].extend(PROGRAMS[index].run(trace, laps, &mut rng));
            trace.interrupt(TEXT, None);
        }
    }
    for (cpu, trace) in (0..).zip(&mut cpus) {
        let mut bytes = trace.take();
        assert!(bytes.len() > 128 << 10);
        spoil(&mut bytes);
        for part in bytes.chunks(if cpu == 0 { 1000 } else { 1 << 20 }) {
            recording = TIMED.piece(recording, cpu, part).round();
        }
    }
    (recording, ran)
}

#[test]
fn every_thread_count_gives_the_instructions_that_ran() {
    let symfs = tempfile::tempdir().unwrap();
    let (recording, ran) = swapping(symfs.path(), |_| ());
    let (file, settings) = (recording.into_file().unwrap(), settings(symfs.path()));
    let alone = read(&file, &settings, 1);
    assert!(PIDS.map(|pid| addresses(&alone, pid)) == ran);
    // The first instructions after a switch can have the time of an MTC before it.
    assert!(alone.is_sorted_by(|a, b| a.time <= b.time + 1000));
    assert!(read(&file, &settings, 5) == alone);
    let pipe = swapping(symfs.path(), |_| ()).0.into_pipe().unwrap();
    assert!(read(&pipe, &settings, 2) == alone);
}

#[test]
fn garbage_gives_the_same_errors_and_samples_for_any_thread_count() {
    let (symfs, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(2));
    let (recording, ran) = swapping(symfs.path(), |bytes| {
        for _ in 0..60 {
            let start = rng.usize(..bytes.len() - 40);
            bytes[start..start + rng.usize(1..40)].fill_with(|| rng.u8(..));
        }
    });
    let (file, mut settings) = (recording.into_file().unwrap(), settings(symfs.path()));
    settings.itrace.as_mut().unwrap().period = Period::Ticks(256);
    let alone = read(&file, &settings, 1);
    assert!(alone.iter().filter(|it| it.period == 0).count() > 50);
    let counted: u64 = alone.iter().map(|it| it.period).sum();
    assert!(counted as usize > ran.concat().len() / 2);
    assert!(read(&file, &settings, 4) == alone);
}

#[test]
fn snapshots_that_overlap_give_each_instruction_once() {
    for is_timed in [false, true] {
        let (symfs, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(3));
        let recorder = Recorder {
            is_timed,
            snapshots: true,
            ..Recorder::default()
        };
        let (program, pid) = (PROGRAMS[1], PIDS[0]);
        let recording = program.launch(recorder.begin().thread(pid, pid), symfs.path());
        let (mut recording, mut trace) = (switch_to(recording, pid), recorder.encoder());
        let (mut ran, mut bytes) = (Vec::new(), Vec::new());
        trace.enable(TEXT);
        for laps in [300, 200, 0, 1, 250] {
            ran.extend(program.run(&mut trace, laps, &mut rng));
            bytes.extend(trace.take());
            let latest = &bytes[bytes.len().saturating_sub(2000)..];
            recording = recorder.piece(recording, if is_timed { 0 } else { pid }, latest);
        }
        let seen = read(&recording.into_file().unwrap(), &settings(symfs.path()), 2);
        assert!(addresses(&seen, pid) == ran, "timed: {is_timed}");
    }
}

#[test]
fn a_sample_with_a_trace_comes_after_its_instructions() {
    const SAMPLED: u64 = 0x1234;
    let (symfs, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(4));
    let recorder = Recorder::default();
    let mut attr = recorder.attr(EventType::HARDWARE, 0);
    attr.sample_type |= SampleType::AUX;
    let mut recording = recorder.begin().event("cycles", attr).of_event(1);
    let mut expected = Vec::new();
    for (program, pid) in PROGRAMS.into_iter().zip(PIDS) {
        let mut trace = recorder.encoder();
        trace.enable(TEXT);
        let ran = program.run(&mut trace, 5, &mut rng);
        expected.extend(ran.into_iter().chain([SAMPLED]).map(|ip| (pid, ip)));
        recording =
            (program.launch(recording.thread(pid, pid), symfs.path())).sample_with(|sample| {
                (sample.ip, sample.period, sample.aux) = (SAMPLED, 1, trace.take())
            });
    }
    let seen = read(&recording.into_pipe().unwrap(), &settings(symfs.path()), 2);
    assert_eq!(
        seen.iter().map(|it| (it.tid, it.ip)).collect::<Vec<_>>(),
        expected
    );
}

const KERNEL: u64 = 0xffff_ffff_8100_0000;
const SWITCH_TO: u64 = KERNEL + 5;

/// The kernel goes through `nop; nop; nop; jmp __switch_to` and there `nop; jmp *%rax`, once for
/// each step. A step is whether the switch's record comes after that jump, and a change to the code.
fn through_scheduler(steps: &[(bool, &[u8])]) -> Vec<(i32, u64)> {
    let dir = tempfile::tempdir().unwrap();
    let code = b"\x90\x90\x90\xeb\x00\x90\xff\xe0";
    std::fs::write(dir.path().join("kcore"), elf(KERNEL, code)).unwrap();
    let symbols = format!(
        "{KERNEL:x} T _text\n{SWITCH_TO:x} T __switch_to\n{:x} T _etext\n",
        KERNEL + 8
    );
    std::fs::write(dir.path().join("kallsyms"), symbols).unwrap();

    let recorder = Recorder {
        traces_kernel: true,
        ..TIMED
    };
    let text = Mmap::new(
        ThreadId { pid: -1, tid: 0 },
        KERNEL..KERNEL + 8,
        KERNEL,
        b"[kernel.kallsyms]_text",
    );
    let recording = recorder
        .begin()
        .record(&Body::Mmap(text), CpuMode::Kernel.to_misc());
    let (mut recording, mut trace) = (switch_to(recording, 100), recorder.encoder());
    trace.enable(SWITCH_TO);
    for (pid, &(is_late, new)) in (101..).zip(steps) {
        let mut poke = TextPoke::default();
        (poke.address, poke.new) = (KERNEL, new);
        recording = recording
            .at(trace.now() + 1000)
            .record(&Body::TextPoke(poke), CpuMode::Kernel.to_misc());
        trace.advance(4000);
        let time = if is_late {
            trace.now() + 500
        } else {
            trace.now() - 2000
        };
        recording = switch_to(recording.at(time), pid);
        trace.indirect(KERNEL);
    }
    trace.advance(4000);
    trace.far(None);
    let mut settings = settings(dir.path());
    settings.kcore_dir = Some(dir.path().into());
    let file = recorder
        .piece(recording, 0, &trace.take())
        .into_file()
        .unwrap();
    read(&file, &settings, 2)
        .iter()
        .map(|it| (it.tid, it.ip - KERNEL))
        .collect()
}

#[test]
fn threads_change_at_the_kernels_own_branch() {
    let lap = |pid| [5, 6, 0, 1, 2, 3].map(|offset| (pid, offset));
    let expected = [&lap(100)[..], &lap(101), &lap(102), &[(103, 5), (103, 6)]].concat();
    assert_eq!(
        through_scheduler(&[(false, b""), (true, b""), (false, b"")]),
        expected
    );
}

#[test]
fn the_kernels_changes_to_its_code_hold_from_their_time_on() {
    let seen = through_scheduler(&[(false, b""), (false, b"\x66\x90"), (false, b"\x0f\x1f\x00")]);
    let offsets: Vec<u64> = seen.into_iter().map(|(_, offset)| offset).collect();
    assert_eq!(offsets, [5, 6, 0, 1, 2, 3, 5, 6, 0, 2, 3, 5, 6, 0, 3, 5, 6]);
}

#[test]
fn a_trace_without_time_has_the_mappings_that_its_thread_had_at_its_exit() {
    let (symfs, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(5));
    let (recorder, pid) = (Recorder::default(), PIDS[0]);
    let mut trace = recorder.encoder();
    trace.enable(TEXT);
    let ran = PROGRAMS[0].run(&mut trace, 5, &mut rng);
    let recording = PROGRAMS[0].launch(recorder.begin().thread(pid, pid), symfs.path());
    let pipe = recorder
        .piece(recording.exit(), pid, &trace.take())
        .into_pipe()
        .unwrap();
    assert_eq!(
        addresses(&read(&pipe, &settings(symfs.path()), 1), pid),
        ran
    );
}

#[test]
fn a_sample_counts_the_threads_that_run_on_other_cpus() {
    let (symfs, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(6));
    let recording = TIMED
        .begin()
        .features(|all| all.set_cpu_counts(CpuCounts::new(4, 4)));
    let recording = PROGRAMS[0].launch(recording.thread(PIDS[0], PIDS[0]), symfs.path());
    let mut recording = recording.record(&Body::Switch(None), 0);
    let mut trace = TIMED.encoder();
    trace.enable(TEXT);
    for direction in [0, misc::SWITCH_OUT, misc::SWITCH_OUT] {
        PROGRAMS[0].run(&mut trace, 200, &mut rng);
        recording = recording
            .cpu(1)
            .at(trace.now())
            .record(&Body::Switch(None), direction);
    }
    let file = TIMED
        .piece(recording, 0, &trace.take())
        .into_file()
        .unwrap();
    let reader = Reader::from_stream(std::io::Cursor::new(file)).unwrap();
    let mut counts = Vec::new();
    let Ok(_) = Session::new(reader, settings(symfs.path())).for_each(|item| {
        counts.push(item.task().parallelism);
        Ok::<(), std::convert::Infallible>(())
    });
    counts.dedup();
    assert_eq!(counts, [2, 3, 2]);
}
