//! `ferf test -w`: programs to record.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context as _, bail};

const NOPLOOP: &str = "noploop";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The workload: noploop spins in a function of that name
    #[arg(short, long, value_name = "NAME")]
    workload: Option<String>,
    /// List the workloads
    #[arg(long)]
    list_workloads: bool,
    /// For how long to run [default: 1]
    #[arg(value_name = "SECONDS")]
    seconds: Option<String>,
}

pub fn run(args: Args, context: &crate::context::Context) -> anyhow::Result<()> {
    use std::io::Write;

    if args.list_workloads {
        let mut out = context.unpaged_output()?;
        writeln!(out, "{NOPLOOP}")?;
        return Ok(out.finish()?);
    }
    match args.workload.as_deref() {
        Some(NOPLOOP) => {}
        Some(other) => bail!("ferf lacks the workload `{other}`: it has only {NOPLOOP}"),
        None => bail!("ferf lacks perf's self-tests: `test -w {NOPLOOP}` is all that it has"),
    }
    let text = args.seconds.as_deref().unwrap_or("1");
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0);
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = duration.with_context(|| format!("`{text}` is no number of seconds above 0"))?;

    // Scripts look for perf's name for the thread, and stop the workload with SIGINT.
    rustix::thread::set_name(c"perf-noploop")?;
    let done = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(libc::SIGINT, Arc::clone(&done))?;
    let timer = Arc::clone(&done);
    std::thread::Builder::new().spawn(move || {
        std::thread::sleep(duration);
        timer.store(true, Ordering::Relaxed);
    })?;
    noploop(&done);
    Ok(())
}

/// Reading the clock here would put the samples in the vdso.
// SAFETY: nothing else in the program has this name.
#[unsafe(no_mangle)]
#[inline(never)]
#[allow(clippy::missing_spin_loop, reason = "the CPU is meant to be busy")]
fn noploop(done: &AtomicBool) {
    while !done.load(Ordering::Relaxed) {}
}
