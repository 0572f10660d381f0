//! `cargo xtask bench`.

mod arrow;
mod dwarf;
mod flame;
mod inputs;
mod jit_map;
pub mod measure;
mod record;
mod table;
mod trace;

use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use self::inputs::Input;
use self::measure::Cost;
use self::table::{Contender, Role};
use crate::perf::{self, Perf};
use crate::process;

#[derive(clap::Args)]
pub struct Options {
    /// Where the recordings are kept. Those that are missing are recorded, which needs node and
    /// gcc. [default: target/bench]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Multiplies the length of new recordings.
    #[arg(long, default_value_t = 1.0, value_name = "N")]
    scale: f64,
    /// How often each program runs. The median time and the highest memory are shown.
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The recordings and commands to run. [default: all]
    #[arg(long, value_delimiter = ',', value_parser = ["flat", "fp", "zstd", "build", "dwarf", "tracepoints", "trace", "script", "report", "inject", "flamegraph", "record", "syscalls", "handlers", "arrow"])]
    only: Vec<String>,
    /// Time this binary, and build none.
    #[arg(long, value_name = "PATH")]
    ferf: Option<PathBuf>,
    /// The samply that ferf must beat at unwinding. It is left out if there is none.
    #[arg(long, value_name = "PATH", default_value = "samply")]
    samply: PathBuf,
    /// A Python that has the `ferf` module and Polars.
    #[arg(long, value_name = "PATH", default_value = "python3")]
    python: PathBuf,
    #[command(flatten)]
    trace: trace::Options,
}

const COMMANDS: [&[&str]; 5] = [
    &["script"],
    &["report", "--stdio"],
    &["inject", "-b", "-o", "/dev/null"],
    &["trace", "-s"],
    &["script", "-s", HANDLERS],
];
const HANDLERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/bench/count.py");
const HANDLERS_TARGET: f64 = 2.0;
const INJECT_INPUTS: [&str; 2] = ["fp", "build"];
const INJECT_TARGET: f64 = 5.0;

pub fn run(options: &Options) -> Result<()> {
    ensure!(options.scale > 0.0, "--scale must be above 0");
    let perfs = perf::installed();
    ensure!(!perfs.is_empty(), "no perf is on PATH");
    let default_dir = process::workspace().join("target/bench");
    let dir = path::absolute(options.dir.as_ref().unwrap_or(&default_dir))?;
    fs::create_dir_all(&dir)?;
    let mut inputs = chosen(&inputs::ALL, |input| input.name, &options.only);
    let is_named = |name: &str| options.only.iter().any(|word| word == name);
    inputs.retain(|input| {
        is_named(input.name)
            || !["trace", "dwarf", "flamegraph", "record", "arrow"]
                .into_iter()
                .any(is_named)
    });
    for input in &inputs {
        input.record_if_missing(&perfs[0].program, &dir, options.scale)?;
    }
    let ferf = process::ferf(options.ferf.as_deref())?;

    let mut misses = 0;
    for input in inputs {
        for arguments in chosen(&COMMANDS, |words| command_name(words), &options.only) {
            let target = match command_name(arguments) {
                "inject" if INJECT_INPUTS.contains(&input.name) => INJECT_TARGET,
                "inject" => continue,
                "syscalls" | "handlers" if input.name != "tracepoints" => continue,
                "handlers" => HANDLERS_TARGET,
                _ => input.target,
            };
            let arguments = &match (input.name, arguments[0]) {
                ("tracepoints", "report") => [arguments, &["-s", "trace"][..]].concat(),
                _ => arguments.to_vec(),
            };
            let file = input.path(&dir);
            let contenders = race(&ferf, &perfs, arguments, &file, options.runs)?;
            let verdict = table::judge(&contenders, target)?;
            println!("{}", heading(input, &file, arguments)?);
            println!("{}", verdict.text);
            misses += usize::from(!verdict.is_met);
        }
    }
    if options.only.is_empty() || is_named("flamegraph") {
        misses += flame::run(options, &dir, &ferf, &perfs)?;
    }
    if options.only.is_empty() || is_named("arrow") {
        misses += arrow::run(options, &dir, &ferf, &perfs)?;
    }
    if options.only.is_empty() || is_named("dwarf") {
        misses += dwarf::run(options, &dir, &ferf, &perfs)?;
    }
    if options.only.is_empty() || is_named("trace") {
        misses += trace::run(options, &dir, &ferf, &perfs)?;
    }
    if options.only.is_empty() || is_named("record") {
        misses += record::run(options, &dir, &ferf, &perfs)?;
    }
    ensure!(misses == 0, "targets missed: {misses}");
    Ok(())
}

/// To `--only`, `trace` is the hardware trace.
fn command_name<'a>(words: &[&'a str]) -> &'a str {
    match words[0] {
        "trace" => "syscalls",
        "script" if words.contains(&HANDLERS) => "handlers",
        name => name,
    }
}

/// The items that are named, or all of them if none is.
fn chosen<'a, T>(items: &'a [T], name: impl Fn(&T) -> &str, only: &[String]) -> Vec<&'a T> {
    let is_named = |item: &T| only.iter().any(|word| word == name(item));
    let any_is_named = items.iter().any(is_named);
    let items = items.iter();
    items
        .filter(|item| !any_is_named || is_named(item))
        .collect()
}

fn heading(input: &Input, file: &Path, arguments: &[&str]) -> Result<String> {
    let megabytes = fs::metadata(file)?.len() as f64 / 1e6;
    let command = arguments.join(" ");
    Ok(format!(
        "{command} on {}.data ({megabytes:.0} MB)",
        input.name
    ))
}

/// Runs the programs in turn, so that a slow spell of the machine falls on all of them.
fn race(
    ferf: &Path,
    perfs: &[Perf],
    arguments: &[&str],
    file: &Path,
    runs: u32,
) -> Result<Vec<Contender>> {
    let mut entrants: Vec<(String, Role, &Path)> = perfs
        .iter()
        .map(|perf| {
            (
                format!("perf {}", perf.release),
                Role::Reference,
                Path::new(&perf.program),
            )
        })
        .collect();
    // Each round starts with an empty cache, which the first of these fills for the second.
    entrants.push(("ferf, cold cache".into(), Role::Shown, ferf));
    entrants.push(("ferf, warm cache".into(), Role::Judged, ferf));

    // Otherwise the first program would pay for reading the file from disk.
    std::io::copy(&mut fs::File::open(file)?, &mut std::io::sink())?;
    let mut costs: Vec<Vec<Result<Cost>>> = entrants.iter().map(|_| Vec::new()).collect();
    for _ in 0..runs {
        let home = tempfile::tempdir()?;
        for ((name, _, program), costs) in entrants.iter().zip(&mut costs) {
            let mut command = Command::new(program);
            command.args(arguments).arg("-i").arg(file);
            command
                .env("HOME", home.path())
                .env("XDG_CACHE_HOME", home.path());
            command.env("DEBUGINFOD_URLS", "").env_remove("FERF_COMPAT");
            command.envs(name.strip_prefix("perf ").and_then(perf::python_home));
            costs.push(measure::run(&mut command));
        }
    }
    let contender = |((name, role, _), costs): ((String, Role, &Path), Vec<Result<Cost>>)| {
        let cost = costs.into_iter().collect::<Result<_>>().map(Cost::typical);
        Contender { name, role, cost }
    };
    Ok(entrants.into_iter().zip(costs).map(contender).collect())
}
