//! Unwinding copied stacks, with and without inline frames.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};

use super::measure;
use super::table::{self, Role};
use super::{Options, chosen};
use crate::perf::Perf;
use crate::process;

const COMMANDS: [&[&str]; 2] = [&["script"], &["report", "--stdio"]];
const INLINE_TARGET: f64 = 10.0;
const PLAIN_TARGET: f64 = 3.0;
const SECONDS: f64 = 15.0;
/// A perf prints whole stacks if it has this share of the frames that ferf prints.
const WHOLE: f64 = 0.75;
/// One that takes longer over inline frames is left out, as a reference that cannot be the fastest.
const PATIENCE: &str = "300s";

/// Gives the number of targets that were missed.
pub fn run(options: &Options, dir: &Path, ferf: &Path, perfs: &[Perf]) -> Result<usize> {
    let file = dir.join("dwarf.data");
    if !file.exists() {
        record(&perfs[0].program, dir, &file, options.scale)?;
    }
    let home = tempfile::tempdir()?;
    let command = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new("timeout");
        command
            .arg(PATIENCE)
            .arg(program)
            .args(arguments)
            .arg(&file);
        command
            .env("HOME", home.path())
            .env("XDG_CACHE_HOME", home.path());
        command.env("DEBUGINFOD_URLS", "").env_remove("FERF_COMPAT");
        command
    };
    let count =
        |program: &Path| Frames::count(&mut command(program, &["script", "--inline", "-i"]));
    let all = count(ferf)?;
    println!(
        "ferf prints {} frames of dwarf.data, and {} inline ones",
        all.real, all.inline
    );
    let shortfall = |perf: &Perf| match count(Path::new(&perf.program)) {
        Ok(own) => own.shortfall(&all),
        Err(error) => Some(error.to_string()),
    };
    let shortfalls: Vec<_> = perfs.iter().map(shortfall).collect();
    let profile = home.path().join("profile.json");
    let import = [
        "import",
        "--save-only",
        "-o",
        profile.to_str().context("bad TMPDIR")?,
    ];

    let mut misses = 0;
    for words in chosen(&COMMANDS, |words| words[0], &options.only) {
        for (flag, target) in [("--no-inline", PLAIN_TARGET), ("--inline", INLINE_TARGET)] {
            let (arguments, inline) = ([words, &[flag, "-i"][..]].concat(), flag == "--inline");
            let mut entrants = Vec::new();
            for (perf, shortfall) in perfs.iter().zip(&shortfalls) {
                let entry = match shortfall.as_ref().filter(|_| inline) {
                    Some(shortfall) => Err(anyhow!("{shortfall}")),
                    None => Ok(command(Path::new(&perf.program), &arguments)),
                };
                entrants.push((format!("perf {}", perf.release), Role::Reference, entry));
            }
            if !inline {
                entrants.push((
                    "samply import".into(),
                    Role::Peer,
                    Ok(command(&options.samply, &import)),
                ));
            }
            entrants.push((
                "ferf, warm cache".into(),
                Role::Judged,
                Ok(command(ferf, &arguments)),
            ));
            let verdict = table::judge(&measure::in_turn(entrants, options.runs), target)?;
            println!("{} {flag} on dwarf.data\n{}", words.join(" "), verdict.text);
            misses += usize::from(!verdict.is_met);
        }
    }
    Ok(misses)
}

/// The lines of call chains in the output of `script`.
#[derive(Default)]
struct Frames {
    real: u64,
    inline: u64,
}

impl Frames {
    fn count(command: &mut Command) -> Result<Self> {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut frames = Self::default();
        for line in BufReader::new(child.stdout.take().context("no output")?).split(b'\n') {
            match line? {
                line if line.ends_with(b"(inlined)") => frames.inline += 1,
                line => frames.real += u64::from(line.starts_with(b"\t")),
            }
        }
        let status = child.wait()?;
        anyhow::ensure!(status.success(), "{status}, with a limit of {PATIENCE}");
        Ok(frames)
    }

    /// perf calls a function inlined whose symbol has another name, so only sums are compared.
    fn shortfall(&self, all: &Self) -> Option<String> {
        let share = (self.real + self.inline) as f64 / (all.real + all.inline) as f64;
        (share < WHOLE).then(|| format!("prints {:.0}% of the frames", 100.0 * share))
    }
}

fn record(perf: &str, dir: &Path, file: &Path, scale: f64) -> Result<()> {
    eprintln!("recording {}", file.display());
    let mut install = process::cargo();
    install
        .args(["install", "-q", "--locked", "ripgrep@14.1.1", "--root"])
        .arg(dir.join("rg"));
    process::run(install.env("CARGO_PROFILE_RELEASE_DEBUG", "true"))?;
    let seconds = (SECONDS * scale).ceil();
    let search = r"rg/bin/rg -j1 --json '\w+_t\b|\p{Greek}' /usr/include";
    let unfinished = file.with_extension("part");
    let mut command = Command::new(perf);
    command.args([
        "record",
        "-q",
        "-N",
        "-m",
        "64M",
        "-e",
        "cpu-clock",
        "-c",
        "500000",
    ]);
    command
        .args(["--call-graph", "dwarf,8192", "-o"])
        .arg(&unfinished);
    command.args([
        "--",
        "bash",
        "-c",
        &format!("while ((SECONDS < {seconds})); do {search}; done"),
    ]);
    process::run(
        command
            .current_dir(dir)
            .env("DEBUGINFOD_URLS", "")
            .stdout(Stdio::null()),
    )?;
    Ok(fs::rename(unfinished, file)?)
}
