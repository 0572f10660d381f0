//! `ferf record`.

mod args;
mod live;
mod outputs;
mod schedule;
mod settings;
mod steering;
pub mod values;
mod voice;

use std::io;
use std::sync::atomic::AtomicBool;

use anyhow::{Context as _, ensure};
use perf_record::event::{Catalog, Selector};
use perf_record::record::{Plan, Recorder, Settings};
use perf_record::{Held, Target, Workload, cpus};

pub use self::args::Args;
pub use self::outputs::Outputs;
use self::steering::Steering;
use self::voice::Voice;
use crate::compat::Release;
use crate::context::Context;
use crate::measure::{Signals, hold};

/// A recording that has not started.
pub struct Job {
    args: Args,
    catalog: Catalog,
    pub events: Vec<Selector>,
    pub settings: Settings,
    target: Option<Target>,
    release: Release,
    verbose: u8,
}

/// How this process is to end, which as in perf is how the command or the recording did.
#[derive(Clone, Copy)]
pub enum Ending {
    Status(i32),
    Signal(i32),
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    run_with(args, Catalog::running(), Vec::new(), context)
}

/// Records the events of `preset` beside those that the options name.
pub fn run_with(
    args: Args,
    catalog: Catalog,
    preset: Vec<Selector>,
    context: &Context,
) -> anyhow::Result<()> {
    let outputs = Outputs::new(&args)?;
    let job = Job::new(args, catalog, preset, context)?;
    if job.args.dry_run {
        return Ok(());
    }
    let ending = job.run(outputs, None)?;
    context.timings.lap("recording");
    ending.follow();
    Ok(())
}

impl Ending {
    /// Ends this process, unless all went well.
    pub fn follow(self) {
        match self {
            Self::Status(0) => {}
            Self::Status(status) => std::process::exit(status),
            Self::Signal(signal) => Signals::die_of(signal),
        }
    }
}

impl Job {
    pub fn new(
        args: Args,
        catalog: Catalog,
        preset: Vec<Selector>,
        context: &Context,
    ) -> anyhow::Result<Self> {
        let voice = Voice::of(&args);
        let mut settings = settings::settings(&args, context, |text| voice.warn(text))?;
        let events = settings::events(&args, preset, &catalog)?;
        let target = settings::named_target(&args)?;
        let is_machine_wide = target.as_ref().is_some_and(Target::is_machine_wide);
        ensure!(
            is_machine_wide || events.iter().all(|event| event.cgroup.is_none()),
            "a cgroup is measured on whole CPUs: add -a or -C"
        );
        settings.awaits_exec = target.is_none();
        Ok(Self {
            events,
            settings,
            target,
            catalog,
            release: context.compat.release,
            verbose: args.verbose.saturating_add(context.verbose),
            args,
        })
    }

    /// Records. With `reader_is_done`, the records are for a reader in this process, who sets it.
    pub fn run(
        self,
        mut outputs: Outputs,
        reader_is_done: Option<&AtomicBool>,
    ) -> anyhow::Result<Ending> {
        let (args, voice) = (&self.args, Voice::of(&self.args));
        let held = hold(
            &args.workload,
            args.spares_standard_output || outputs.takes_standard_output(),
        )?;
        let mut steering = Steering::new(args, reader_is_done)?;
        let mut target = match self.target {
            Some(target) => target,
            None => Target::threads(&Vec::from_iter(held.as_ref().map(Held::pid)))?,
        };
        if target.cpus.is_empty() && !args.per_thread {
            target.cpus = cpus::online()?;
        }
        let (starts_disabled, is_own_target) =
            (self.settings.starts_disabled, self.settings.awaits_exec);
        let plan = Plan::new(self.events, target, self.settings)?;
        if self.verbose > 1 {
            voice.attributes(plan.events(), self.release);
        }
        let prepared = plan.open(&self.catalog)?;
        // As in perf, the default event is whichever the machine has.
        if self.verbose > 0 || args.events.names_events() {
            prepared
                .events()
                .concessions()
                .iter()
                .for_each(|it| voice.warn(it));
        }

        let destination = outputs.open()?;
        let recorder = Recorder::start(prepared, destination).with_context(|| outputs.name());
        let started = recorder.and_then(|recorder| {
            // Any earlier, the thread that copies binaries would inherit it and hold this one up.
            set_priority(args.realtime)?;
            Ok((recorder, held.map(Held::start).transpose()?))
        });
        let (mut recorder, mut workload) = started.inspect_err(|_| outputs.abandon())?;
        if starts_disabled {
            voice.events(false, None);
        }
        let steered = steering.run(
            &mut recorder,
            &mut outputs,
            workload.as_mut(),
            is_own_target,
        );
        if args.snapshot.is_some_and(|snapshots| snapshots.at_end) {
            recorder.snapshot_traces()?;
        }
        workload.iter_mut().for_each(Workload::terminate);
        let summary = recorder.finish().with_context(|| outputs.name())?;
        let stamped = outputs.close()?;
        if reader_is_done.is_none() && summary.failure.is_none() {
            voice.captured(&summary, &outputs, stamped.as_deref(), steering.wakeups);
        }
        steered.and(voice.conclude(summary, &outputs))?;
        steering.ending(workload)
    }
}

fn set_priority(priority: Option<i32>) -> anyhow::Result<()> {
    let Some(priority @ 1..) = priority else {
        return Ok(());
    };
    // SAFETY: zeros are a valid parameter, and the call only reads it.
    let result = unsafe {
        let mut parameter: libc::sched_param = std::mem::zeroed();
        parameter.sched_priority = priority;
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_FIFO, &raw const parameter)
    };
    let cause = io::Error::from_raw_os_error(result);
    ensure!(
        result == 0,
        "cannot get a real-time priority, which takes CAP_SYS_NICE: {cause}"
    );
    Ok(())
}
