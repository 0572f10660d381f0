//! `cargo xtask flame`: the flame graphs of made-up recordings, used in headless Chromium.

use std::fs;
use std::io::Write;
use std::path::{self, PathBuf};
use std::process::Command;

use anyhow::Result;
use perf_format::sample::context;
use perf_format::write::Recording;
use perf_format::{Attr, Endian, SampleType};

use crate::process;

#[derive(clap::Args)]
pub struct Options {
    /// Where the recordings, graphs and screenshots go.
    #[arg(long, default_value = "target/flame")]
    dir: PathBuf,
    /// Test this binary, and build none.
    #[arg(long, value_name = "PATH")]
    ferf: Option<PathBuf>,
    /// The browser.
    #[arg(long, value_name = "PATH", default_value = "chromium")]
    chromium: PathBuf,
}

const MILLISECOND: u64 = 1_000_000;
const CODE: u64 = 0x1000_0000;
const FUNCTION_SIZE: u64 = 0x100;
const FUNCTIONS: usize = 20_000;

/// The first functions. The others are named by their numbers.
const NAMES: [&[u8]; 12] = [
    b"main",
    b"load",
    b"parse",
    b"draw",
    b"fill",
    b"blur",
    b"read",
    b"</script><script>window.hacked=1</script>",
    b"<img src=x onerror=\"window.hacked=1\">",
    b"a;b 'c' \"d\" &amp; ]]><!-- \\ ${e}",
    b"bell\x07 escape\x1b[31m bad\xff\xef\xbf\xbe",
    b"__proto__",
];
const FIRST_HOSTILE: usize = 7;

const GRAPHS: [&str; 8] = [
    "-i phases.data -o phases.html",
    "-i phases.data -o phases.svg",
    "-i phases.data -o diff.html --diff base.data",
    "-i waits.data -o waits.html",
    "-i hostile.data -o hostile.html --title </title><script>window.hacked=1</script>",
    "-i hostile.data -o hostile.svg --title </title><script>window.hacked=1</script>",
    "-i million.data -o million.html",
    "-i million.data -o million.svg",
];

pub fn run(options: &Options) -> Result<()> {
    let ferf = process::ferf(options.ferf.as_deref())?;
    let dir = path::absolute(&options.dir)?;
    fs::create_dir_all(&dir)?;
    // The recordings are of this very process, so that no other has this JIT map.
    let mut map = tempfile::Builder::new()
        .prefix(&format!("perf-{}.map", pid()))
        .rand_bytes(0)
        .tempfile_in("/tmp")?;
    map.write_all(&jit_map()?)?;
    for (name, recording) in [
        ("phases", phases(2000)),
        ("base", phases(500)),
        ("waits", waits()),
        ("hostile", hostile()),
        ("million", million()),
    ] {
        fs::write(
            dir.join(name).with_extension("data"),
            recording.into_file()?,
        )?;
    }
    for words in GRAPHS {
        let mut command = Command::new(&ferf);
        process::run(
            command
                .args(["flamegraph", "-q"])
                .args(words.split(' '))
                .current_dir(&dir),
        )?;
    }
    let checks = process::workspace().join("xtask/src/flame/checks.mjs");
    process::run(
        Command::new("node")
            .arg(checks)
            .arg(&options.chromium)
            .arg(&dir),
    )
}

fn pid() -> i32 {
    std::process::id() as i32
}

fn address(function: usize) -> u64 {
    CODE + function as u64 * FUNCTION_SIZE
}

fn jit_map() -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for function in 0..FUNCTIONS {
        write!(text, "{:x} {FUNCTION_SIZE:x} ", address(function))?;
        match NAMES.get(function) {
            Some(name) => text.extend_from_slice(name),
            None => write!(text, "service::function_{function}")?,
        }
        text.push(b'\n');
    }
    Ok(text)
}

/// A process with a second thread, `worker`.
fn begin(name: &[u8]) -> Recording {
    let fields = SampleType::CALLCHAIN | SampleType::PERIOD | SampleType::IDENTIFIER;
    Recording::new(Endian::Little)
        .event("cpu-clock", Attr::cpu_clock(fields))
        .event(
            "offcpu-time",
            Attr::new(perf_format::EventType::SOFTWARE, 3, fields),
        )
        .thread(pid(), pid())
        .exec(name)
        .mmap(CODE..address(FUNCTIONS), 0, "//anon")
        .fork(pid(), pid() + 1)
        .thread(pid(), pid() + 1)
        .comm("worker")
        .thread(pid(), pid())
}

/// `stack` has the outermost function first.
fn sample(recording: Recording, milliseconds: u64, period: u64, stack: &[usize]) -> Recording {
    recording
        .at((2000 + milliseconds) * MILLISECOND)
        .sample_with(|sample| {
            sample.callchain = vec![context::USER];
            (sample.callchain).extend(stack.iter().rev().map(|function| address(*function) + 8));
            (sample.ip, sample.period) = (sample.callchain[1], period * MILLISECOND);
        })
}

/// So many milliseconds of `main;load;parse`. Then two seconds of `main;draw`: a quarter in `fill`,
/// by the worker, and the rest in `blur`.
fn phases(loading: u64) -> Recording {
    (0..loading + 2000).fold(begin(b"server"), |recording, time| match time % 4 {
        _ if time < loading => sample(recording, time, 1, &[0, 1, 2]),
        0 => sample(recording.thread(pid(), pid() + 1), time, 1, &[0, 3, 4]),
        _ => sample(recording.thread(pid(), pid()), time, 1, &[0, 3, 5]),
    })
}

/// A second of `parse`, two of waiting in `read`, and one of `blur`.
fn waits() -> Recording {
    let parsed = (0..1000).fold(begin(b"server"), |it, time| sample(it, time, 1, &[0, 1, 2]));
    let waited = sample(parsed.of_event(1), 3000, 2000, &[0, 1, 6]).of_event(0);
    (3000..4000).fold(waited, |it, time| sample(it, time, 1, &[0, 3, 5]))
}

fn hostile() -> Recording {
    let functions = (FIRST_HOSTILE..NAMES.len()).cycle().zip(0..100);
    functions.fold(begin(b"<b>\"\x01\xfe"), |it, (function, time)| {
        sample(it, time, 1, &[0, function])
    })
}

/// A million samples, in some hundred thousand distinct stacks of 12 to 24 frames.
fn million() -> Recording {
    let (mut random, mut stack) = (fastrand::Rng::with_seed(1), vec![0]);
    (0..1_000_000).fold(begin(b"server"), |recording, time| {
        stack.truncate(if random.u8(..4) == 0 { 1 } else { stack.len() });
        if stack.len() == 1 {
            for _ in 0..random.usize(11..24) {
                let callee =
                    stack[stack.len() - 1] * 31 + random.u32(..).leading_zeros() as usize / 2;
                stack.push(NAMES.len() + callee % (FUNCTIONS - NAMES.len()));
            }
        }
        let recording = sample(recording, time, 1, &stack);
        if time % 1000 == 0 {
            recording.round()
        } else {
            recording
        }
    })
}
