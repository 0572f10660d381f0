//! `cargo xtask scale`: every reading command on an input, and on one of ten times its size.

mod shapes;

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::bench::measure::{self, Cost};
use crate::process;

#[derive(clap::Args)]
pub struct Options {
    /// Also compare the recordings in two directories, as `bench --scale 1` and `10` leave them.
    #[arg(long, num_args = 2, value_names = ["SMALL", "LARGE"])]
    real: Vec<PathBuf>,
    /// Only the inputs with these names. [default: all]
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    inputs: Vec<String>,
    /// Only the commands that contain one of these. [default: all]
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    commands: Vec<String>,
    /// Time this binary, and build none.
    #[arg(long, value_name = "PATH")]
    ferf: Option<PathBuf>,
}

const MOST_TIME: f64 = 12.0;
const MOST_MEMORY: f64 = 1.5;
/// A command that misses runs again, since a busy machine only ever adds time.
const ATTEMPTS: usize = 3;
/// Below this many seconds, a time is mostly that of starting.
const SHORTEST: f64 = 0.02;

/// The commands whose memory must not follow the number of samples.
const STREAMING: [&str; 5] = [
    "script",
    "inject -b -o /dev/null",
    "export --format folded -o /dev/null",
    "export --format perfetto -o /dev/null",
    "export --format parquet -o tables",
];
const OTHERS: [&str; 15] = [
    "report --stdio",
    "report --tasks",
    "report --stats",
    "doctor",
    "annotate --stdio --percent-limit 1",
    "diff",
    "flamegraph -o graph.html",
    "export --format pprof -o /dev/null",
    "export --format firefox -o /dev/null",
    "export --format speedscope -o /dev/null",
    "data convert --to-json /dev/null",
    "buildid-list -H",
    "archive -o /dev/null",
    "repair -o /dev/null",
    "evlist",
];
const FOR_TRACEPOINTS: [&str; 2] = ["trace -s", "sched latency"];

struct Input {
    name: String,
    paths: [PathBuf; 2],
    /// Whether the larger has more samples, but no more of anything else that must be kept.
    only_samples_grow: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let ferf = process::ferf(options.ferf.as_deref())?;
    let is_chosen =
        |name: &str| options.inputs.is_empty() || options.inputs.iter().any(|it| it == name);
    let mut inputs = shapes::write(&process::workspace().join("target/scale"), is_chosen)?;
    if let [small, large] = &options.real[..] {
        inputs.extend(
            real(small, large)?
                .into_iter()
                .filter(|it| is_chosen(&it.name)),
        );
    }
    for name in &options.inputs {
        ensure!(
            inputs.iter().any(|it| it.name == *name),
            "there is no input '{name}'"
        );
    }
    let (mut misses, mut rows) = (0, 0);
    for input in &inputs {
        // Reading them puts them in the page cache, so that no command pays for the disk.
        let size = |path| io::copy(&mut fs::File::open(path)?, &mut io::sink());
        let [small, large] = input.paths.each_ref().map(size);
        let growth = large? as f64 / small? as f64;
        ensure!(
            growth > 7.0,
            "{}: the larger has only {growth:.1} times the bytes",
            input.name
        );
        println!(
            "\n{}: {growth:.1} times the bytes; times are scaled to 10",
            input.name
        );
        let further = FOR_TRACEPOINTS
            .iter()
            .filter(|_| input.name == "tracepoints");
        for line in STREAMING.iter().chain(&OTHERS).chain(further) {
            if options.commands.is_empty() || options.commands.iter().any(|it| line.contains(it)) {
                let holds = compare(&ferf, line, input, growth);
                misses += usize::from(!holds.with_context(|| format!("{}: {line}", input.name))?);
                rows += 1;
            }
        }
    }
    ensure!(rows > 0, "no command has these words");
    ensure!(misses == 0, "{misses} of {rows} rows miss a target");
    Ok(())
}

fn real(small: &Path, large: &Path) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for entry in fs::read_dir(small).with_context(|| small.display().to_string())? {
        let file = entry?.file_name();
        if let Some(name) = file.to_string_lossy().strip_suffix(".data") {
            inputs.push(Input {
                name: name.into(),
                paths: [
                    path::absolute(small.join(&file))?,
                    path::absolute(large.join(&file))?,
                ],
                only_samples_grow: true,
            });
        }
    }
    inputs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(inputs)
}

/// Prints one row, and tells whether it meets its targets.
fn compare(ferf: &Path, line: &str, input: &Input, growth: f64) -> Result<bool> {
    let scratch = tempfile::tempdir()?;
    let cost = |path: &Path| {
        let mut command = Command::new(ferf);
        command.args(line.split(' ')).current_dir(&scratch);
        match line {
            "diff" => command.args([path, path]),
            _ => command.arg("-i").arg(path),
        };
        measure::run(command.env("DEBUGINFOD_URLS", ""))
    };
    let quicker = |a: Cost, b: Cost| if a.seconds < b.seconds { a } else { b };
    // The first run fills the caches.
    let small = quicker(cost(&input.paths[0])?, cost(&input.paths[0])?);
    let time = |large: Cost| large.seconds / small.seconds.max(SHORTEST) * 10.0 / growth;
    let mut large = cost(&input.paths[1])?;
    for _ in 1..ATTEMPTS {
        if time(large) > MOST_TIME && time(large) < 2.0 * MOST_TIME {
            large = quicker(large, cost(&input.paths[1])?);
        }
    }
    let (time, memory) = (time(large), large.megabytes / small.megabytes);
    let streams = input.only_samples_grow && STREAMING.contains(&line);
    let verdict = match (time > MOST_TIME, streams && memory > MOST_MEMORY) {
        (false, false) => "",
        (true, false) => "  MISSED: time",
        (false, true) => "  MISSED: memory",
        (true, true) => "  MISSED: time and memory",
    };
    println!(
        "  {line:40} {:6.2} s {:6.2} s {time:5.1}x {:6.0} MB {:6.0} MB {memory:4.1}x{verdict}",
        small.seconds, large.seconds, small.megabytes, large.megabytes,
    );
    Ok(verdict.is_empty())
}
