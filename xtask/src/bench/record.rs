//! What recording costs: the time to start and end, the recorder's own CPU time, and lost samples.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use perf_format::{Body, Reader};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::Options;
use crate::perf::Perf;

const START_TARGET: f64 = 5.0;
const SECONDS: &str = "5";
/// The second is cargo-flamegraph's.
const LINES: [&str; 2] = ["-F 10000 -g", "-F 997 --call-graph dwarf,64000 -g"];

#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    cpu: f64,
    lost: u64,
}

/// Prints the tables, and returns the number of targets missed.
pub fn run(options: &Options, dir: &Path, ferf: &Path, perfs: &[Perf]) -> Result<usize> {
    let race = |flags: &str, workload: &[&str]| -> Result<(Cost, Vec<Cost>)> {
        println!("record {flags} -- {}", workload.join(" "));
        println!("{:20}{:>10}{:>10}{:>8}", "", "time", "own CPU", "lost");
        let row = |name: &str, program: &Path| {
            let runs = (0..options.runs).map(|_| record(program, flags, workload, dir));
            let cost = typical(runs.collect::<Result<_>>()?);
            let Cost { wall, cpu, lost } = cost;
            println!("  {name:18}{wall:8.3} s{cpu:8.2} s{lost:8}");
            anyhow::Ok(cost)
        };
        let others = (perfs.iter())
            .map(|perf| row(&format!("perf {}", perf.release), perf.program.as_ref()))
            .collect::<Result<_>>()?;
        Ok((row("ferf", ferf)?, others))
    };
    let judge = |is_met: bool| {
        println!("{}", if is_met { "" } else { "  MISS\n" });
        usize::from(!is_met)
    };

    let (ours, others) = race("", &["true"])?;
    let mut misses = judge(others.iter().all(|it| ours.wall * START_TARGET < it.wall));
    let spinner = ferf.to_str().context("ferf's path is not UTF-8")?;
    for flags in LINES {
        let (ours, others) = race(flags, &[spinner, "test", "-w", "noploop", SECONDS])?;
        misses += judge((others.iter()).all(|it| ours.cpu <= it.cpu && ours.lost <= it.lost));
    }
    Ok(misses)
}

/// The median times and the highest loss.
fn typical(runs: Vec<Cost>) -> Cost {
    let median = |of: fn(&Cost) -> f64| super::measure::median(runs.iter().map(of).collect());
    Cost {
        wall: median(|run| run.wall),
        cpu: median(|run| run.cpu),
        lost: runs.iter().map(|run| run.lost).max().unwrap_or(0),
    }
}

/// Records with an empty build-id cache.
fn record(program: &Path, flags: &str, workload: &[&str], dir: &Path) -> Result<Cost> {
    let home = tempfile::tempdir_in(dir)?;
    let file = home.path().join("perf.data");
    let mut command = Command::new(program);
    command.args(["record", "-o"]).arg(&file);
    command.args(flags.split_whitespace()).args(workload);
    command.env("HOME", home.path()).env("DEBUGINFOD_URLS", "");
    command.env("XDG_CACHE_HOME", home.path());

    let start = Instant::now();
    let mut child = command.stderr(Stdio::null()).spawn()?;
    // What a process is reaped with includes its workload's time, so its own is read before.
    let until_end = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    waitid(WaitId::Pid(Pid::from_child(&child)), until_end)?;
    let (wall, cpu) = (start.elapsed().as_secs_f64(), own_seconds(child.id())?);
    ensure!(child.wait()?.success(), "{command:?} failed");

    let (mut reader, mut lost) = (Reader::open(file)?, 0);
    while let Some((record, metadata)) = reader.next_record()? {
        if let Ok(Body::Lost(loss)) = record.body(metadata) {
            lost += loss.count;
        }
    }
    Ok(Cost { wall, cpu, lost })
}

fn own_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let (_, fields) = stat.rsplit_once(')').context("no name in stat")?;
    let user_and_system = fields.split_whitespace().skip(11).take(2);
    let ticks: Result<f64, _> = user_and_system.map(str::parse::<f64>).sum();
    Ok(ticks? / rustix::param::clock_ticks_per_second() as f64)
}
