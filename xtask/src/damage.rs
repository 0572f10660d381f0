//! `cargo xtask damage`: no damaged input may make ferf panic, die, hang or exhaust memory.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;
use rustix::process::{Resource, Rlimit, setrlimit};
use testdata::{Case, Stage};

use crate::process;

#[derive(clap::Args)]
pub struct Options {
    /// How many damaged inputs to try.
    #[arg(long, default_value_t = 10_000, value_name = "N")]
    count: u64,
    /// The number of the first. Each number always gives the same damage.
    #[arg(long, default_value_t = 0, value_name = "N")]
    from: u64,
    /// Try this binary, and build none.
    #[arg(long, value_name = "PATH")]
    ferf: Option<PathBuf>,
}

const MEMORY: u64 = 1 << 30;
const SECONDS: u32 = 10;
/// Each reading command, and whether it names addresses. Every input also meets the flags of one
/// of its recording's test cases.
const COMMANDS: [(&str, bool); 14] = [
    ("script -F +srcline", true),
    ("report --stdio", true),
    ("doctor", true),
    ("export -o out --format folded", true),
    ("export -o out --format perfetto", true),
    ("flamegraph -o out.html", true),
    ("annotate --stdio", true),
    ("inject -b -o out", true),
    ("report -D", false),
    ("report --header-only -I", false),
    ("buildid-list", false),
    ("evlist -v", false),
    ("repair -o out", false),
    ("data convert --force --to-json out", false),
];

pub fn run(options: &Options) -> Result<()> {
    let ferf = process::ferf(options.ferf.as_deref())?;
    let mut recordings: BTreeMap<String, Vec<Case>> = BTreeMap::new();
    for case in testdata::cases() {
        if testdata::root().join(&case.recording).is_file() {
            recordings
                .entry(case.recording.clone())
                .or_default()
                .push(case);
        }
    }
    let subjects = recordings
        .into_values()
        .map(|cases| Subject::new(&ferf, cases));
    let subjects: Vec<_> = subjects.collect::<Result<_>>()?;
    let faults = (options.from..options.from + options.count)
        .into_par_iter()
        .map(|number| subjects[number as usize % subjects.len()].try_damaged(&ferf, number))
        .sum::<Result<usize>>()?;
    println!("{} damaged inputs, {faults} faults", options.count);
    ensure!(faults == 0, "the inputs are kept in {}", kept().display());
    Ok(())
}

fn kept() -> PathBuf {
    process::workspace().join("target/damage")
}

/// A recording, with its test cases and the files of `symfs` that it uses.
struct Subject {
    cases: Vec<Case>,
    binaries: Vec<String>,
}

impl Subject {
    fn new(ferf: &Path, cases: Vec<Case>) -> Result<Self> {
        let arguments = ["buildid-list", "-i", &cases[0].recording];
        let stage = cases[0].stage()?;
        let listed = stage.command(ferf).args(arguments).output()?.stdout;
        let listed = String::from_utf8_lossy(&listed);
        let paths = listed.split_whitespace().map(|word| format!("symfs{word}"));
        let binaries = paths.filter(|path| stage.path(path).is_file()).collect();
        Ok(Self { cases, binaries })
    }

    /// Runs the commands on one damaged input, and returns how many of them misbehaved.
    fn try_damaged(&self, ferf: &Path, number: u64) -> Result<usize> {
        let mut random = Rng::with_seed(number);
        let case = &self.cases[random.usize(..self.cases.len())];
        let stage = case.stage()?;
        let binary = random
            .choice(&self.binaries)
            .filter(|_| random.u8(..3) == 0);
        if binary.is_some() {
            stage.copy_symfs()?;
        }
        let victim = binary.unwrap_or(&case.recording);
        let mut bytes = fs::read(stage.path(victim))?;
        damage(&mut bytes, &mut random);
        fs::write(stage.path(victim), &bytes)?;

        let mut lines = vec![case.arguments()];
        for (line, names) in COMMANDS.into_iter().filter(|it| it.1 || binary.is_none()) {
            let symbols = ["--symfs", "symfs"].into_iter().filter(|_| names);
            let words = line.split(' ').chain(["-i", &case.recording]);
            lines.push(words.chain(symbols).collect());
        }
        let mut faults = 0;
        for line in lines {
            if let Some(fault) = misbehaviour(&stage, ferf, &line)? {
                println!("{number}: {victim}: {}: {fault}", line.join(" "));
                fs::create_dir_all(kept())?;
                fs::write(kept().join(number.to_string()), &bytes)?;
                faults += 1;
            }
        }
        Ok(faults)
    }
}

fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    // Headers and tables are at the ends of a file, and matter most.
    let (size, edge) = (bytes.len(), bytes.len().min(2048));
    let place = |random: &mut Rng| match random.u8(..4) {
        0 => random.usize(..edge),
        1 => size - 1 - random.usize(..edge),
        _ => random.usize(..size),
    };
    let (kind, start) = (random.u8(..8), place(random));
    match kind {
        0 => bytes.truncate(start),
        1 => bytes[start..size.min(start + (1 << random.u8(..13)))].fill(0),
        _ => {
            for _ in 0..1 << random.u8(..6) {
                let at = place(random);
                match kind {
                    2 => bytes[at & !7..size.min((at | 7) + 1)].fill(0xff),
                    3 => bytes[at] = random.u8(..),
                    _ => bytes[at] ^= 1 << random.u8(..8),
                }
            }
        }
    }
}

/// What went wrong, unless the command succeeded or failed with a message.
fn misbehaviour(stage: &Stage, ferf: &Path, line: &[&str]) -> Result<Option<String>> {
    let mut command = stage.command(ferf);
    limit(command.args(line).stdout(Stdio::null()));
    let output = command.output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    Ok(match (output.status.code(), output.status.signal()) {
        (Some(0), _) => None,
        (Some(1), _) if messages.contains("ferf: ") => None,
        (_, Some(libc::SIGALRM)) => Some(format!("still running after {SECONDS} s")),
        _ => {
            let last: Vec<_> = messages.lines().rev().take(3).collect();
            Some(format!("{}: {last:?}", output.status))
        }
    })
}

fn limit(command: &mut Command) {
    let memory = Rlimit {
        current: Some(MEMORY),
        maximum: Some(MEMORY),
    };
    // SAFETY: between fork and exec the closure only makes system calls. An alarm survives exec.
    unsafe {
        command.pre_exec(move || {
            libc::alarm(SECONDS);
            Ok(setrlimit(Resource::Data, memory)?)
        });
    }
}
