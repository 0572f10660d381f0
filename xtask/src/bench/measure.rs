//! The wall time and peak memory of one run.

use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::table::{Contender, Role};

/// What perf says when it gives up on a recording. It often exits with 0 all the same.
const GAVE_UP: [&str; 3] = ["failed to process", "incompatible file format", "Error:"];

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

impl Cost {
    /// The median time and the highest memory of one run or more.
    pub fn typical(runs: Vec<Self>) -> Self {
        Self {
            seconds: median(runs.iter().map(|run| run.seconds).collect()),
            megabytes: runs.iter().map(|run| run.megabytes).fold(0.0, f64::max),
        }
    }
}

/// Of one value or more.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// Runs the programs in turn, so that a slow spell of the machine falls on all of them. One that
/// is left out has the reason in place of its command.
pub(super) fn in_turn(
    mut entrants: Vec<(String, Role, Result<Command>)>,
    runs: u32,
) -> Vec<Contender> {
    let mut costs: Vec<Vec<Result<Cost>>> = entrants.iter().map(|_| Vec::new()).collect();
    for _ in 0..runs {
        for ((_, _, command), costs) in entrants.iter_mut().zip(&mut costs) {
            costs.extend(command.as_mut().ok().map(run));
        }
    }
    let contender = |((name, role, command), costs): ((_, _, Result<Command>), Vec<_>)| {
        let cost = command
            .and_then(|_| costs.into_iter().collect())
            .map(Cost::typical);
        Contender { name, role, cost }
    };
    entrants.into_iter().zip(costs).map(contender).collect()
}

/// Runs a command with its output sent to `/dev/null`.
pub fn run(command: &mut Command) -> Result<Cost> {
    let mut log = tempfile::tempfile()?;
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(log.try_clone()?);
    let start = Instant::now();
    let pid = command.spawn().context("cannot start")?.id();
    let (status, usage) = wait(pid)?;
    let seconds = start.elapsed().as_secs_f64();

    let mut messages = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut messages)?;
    let messages = String::from_utf8_lossy(&messages);
    let gave_up = GAVE_UP.iter().any(|phrase| messages.contains(phrase));
    let first = messages.lines().next().unwrap_or_default();
    ensure!(status.success() && !gave_up, "{status}: {first}");
    let megabytes = usage.ru_maxrss as f64 * 1024.0 / 1e6;
    Ok(Cost { seconds, megabytes })
}

/// The standard library's `wait` does not tell what the child used.
fn wait(pid: u32) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live variables of the types that `wait4` writes.
    if unsafe { libc::wait4(pid as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}
