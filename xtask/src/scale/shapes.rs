//! Recordings that are large in one way each.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use perf_format::write::Recording;
use perf_format::{Attr, Endian, SampleType};

use super::Input;

/// Adds to a recording, given the path of a program and the size.
type Build = fn(Recording, &[u8], u64) -> Recording;

/// Each name, its larger size, and how it is built.
const SHAPES: [(&str, u64, Build); 3] = [
    ("maps", 100_000, maps),
    ("processes", 50_000, processes),
    ("no-rounds", 4_000_000, no_rounds),
];
/// Above the most that Linux allows, so that no running process has it.
const PID: i32 = 5_000_000;
const BASE: u64 = 0x1000_0000;
/// The part of the program that is mapped, and the part of that which is sampled.
const SIZE: u64 = 0x4000;
const CODE: std::ops::Range<u64> = 0x1000..0x1400;
const ROUND: u64 = 1000;

pub(super) fn write(directory: &Path, is_chosen: impl Fn(&str) -> bool) -> Result<Vec<Input>> {
    fs::create_dir_all(directory)?;
    let program = testdata::root().join("symfs/srv/bin/demo");
    let mut inputs = Vec::new();
    for (name, size, build) in SHAPES.into_iter().filter(|it| is_chosen(it.0)) {
        let paths = [size / 10, size].map(|size| directory.join(format!("{name}-{size}.data")));
        for (path, size) in paths.iter().zip([size / 10, size]) {
            let attr = Attr::cpu_clock(SampleType::CALLCHAIN | SampleType::CPU);
            let start = Recording::new(Endian::NATIVE).event("cpu-clock", attr);
            let start = start.thread(PID, PID).exec("program");
            fs::write(
                path,
                build(start, program.as_os_str().as_bytes(), size).into_file()?,
            )?;
        }
        inputs.push(Input {
            name: name.into(),
            paths,
            only_samples_grow: name == "no-rounds",
        });
    }
    forget_memory()?;
    Ok(inputs)
}

/// The peak memory of a child starts from that of its parent.
fn forget_memory() -> Result<()> {
    // SAFETY: the call takes only an integer.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
    Ok(fs::write("/proc/self/clear_refs", "5")?)
}

/// A sample in the mapping at `start`, called from the first one.
fn sample(recording: Recording, start: u64, random: &mut Rng) -> Recording {
    recording.sample_with(|sample| {
        sample.ip = start + random.u64(CODE);
        sample.callchain = vec![sample.ip, BASE + random.u64(CODE), BASE + CODE.start];
    })
}

/// One process maps ever more files, each below the last as Linux places them, and runs in all.
fn maps(recording: Recording, program: &[u8], count: u64) -> Recording {
    let (mut random, place) = (Rng::with_seed(1), |number| BASE + (count - number) * SIZE);
    let recording = recording.mmap(BASE..BASE + SIZE, 0, program);
    (0..count).fold(recording, |mut recording, number| {
        let (start, missing) = (place(number), format!("/missing/{number}.so"));
        let path = if number % 2 == 0 {
            program
        } else {
            missing.as_bytes()
        };
        recording = sample(
            recording.mmap(start..start + SIZE, 0, path),
            start,
            &mut random,
        );
        for _ in 0..4 {
            recording = sample(recording, place(random.u64(..=number)), &mut random);
        }
        if number % ROUND == 0 {
            recording.round()
        } else {
            recording
        }
    })
}

/// A shell starts one short process after another.
fn processes(recording: Recording, program: &[u8], count: u64) -> Recording {
    let mut random = Rng::with_seed(1);
    (1..=count).fold(recording, |recording, number| {
        let pid = PID + number as i32;
        let mut child = recording
            .thread(PID, PID)
            .fork(pid, pid)
            .thread(pid, pid)
            .exec("child");
        for start in (0..8).map(|index| BASE + index * (1 + number) * SIZE) {
            child = sample(
                child.mmap(start..start + SIZE, 0, program),
                start,
                &mut random,
            );
        }
        if number % ROUND == 0 {
            child.exit().round()
        } else {
            child.exit()
        }
    })
}

/// Two CPUs' buffers take turns, and nothing says when their records may be sorted.
fn no_rounds(recording: Recording, program: &[u8], count: u64) -> Recording {
    let mut random = Rng::with_seed(1);
    (0..count).fold(
        recording.mmap(BASE..BASE + SIZE, 0, program),
        |recording, number| {
            let (turn, cpu, index) = (number / (2 * ROUND), number / ROUND % 2, number % ROUND);
            let time = 2_000_000_000 + (2 * (turn * ROUND + index) + cpu) * 10_000;
            sample(recording.cpu(cpu as u32).at(time), BASE, &mut random)
        },
    )
}
