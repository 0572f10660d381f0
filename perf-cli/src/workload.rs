//! `ferf test -w`: programs to record.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context as _, bail};

const NOPLOOP: &str = "noploop";

static DONE: AtomicBool = AtomicBool::new(false);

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
    // SAFETY: the name ends with a NUL, and the handler only stores to an atomic.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"perf-noploop".as_ptr());
        let handler: extern "C" fn(libc::c_int) = stop;
        libc::signal(libc::SIGINT, handler as libc::sighandler_t);
    }
    std::thread::Builder::new().spawn(move || {
        std::thread::sleep(duration);
        DONE.store(true, Ordering::Relaxed);
    })?;
    noploop();
    Ok(())
}

extern "C" fn stop(_: libc::c_int) {
    DONE.store(true, Ordering::Relaxed);
}

/// Reading the clock here would put the samples in the vdso.
// SAFETY: nothing else in the program has this name.
#[unsafe(no_mangle)]
#[inline(never)]
#[allow(clippy::missing_spin_loop, reason = "the CPU is meant to be busy")]
fn noploop() {
    while !DONE.load(Ordering::Relaxed) {}
}
