//! One run: opening the counters, starting the command, and waiting for something to end it.

use std::io;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use perf_format::{AttrFlags, ReadFormat};
use perf_record::event::Selector;
use perf_record::{EventSet, Held, Purpose, Request, Target, Workload, cpus};

use super::args::CountArgs;
use super::schedule::{Alarm, Schedule};
use super::steering::Steering;
use super::tally::{Count, Readings, Spot};
use super::times::{self, Times, Usage};
use crate::measure::hold;
use crate::terminal;

/// How often to look whether the tasks of `-p` or `-t` have ended.
const TARGET_CHECK: Duration = Duration::from_millis(20);

/// Open counters, and a command that has not started yet.
pub struct Run<'a> {
    args: &'a CountArgs,
    pub set: EventSet,
    pub target: Target,
    /// Whether the target is the command.
    follows_workload: bool,
    held: Option<Held>,
}

/// The counts so far, and the nanoseconds that they took.
pub struct Moment {
    pub readings: Readings,
    pub elapsed: u64,
}

pub struct Outcome {
    pub end: Moment,
    pub status: Option<ExitStatus>,
    /// What the command used, if it was the target.
    pub usage: Option<Usage>,
}

#[derive(PartialEq)]
enum Ending {
    /// The target or the command has ended.
    Natural,
    /// The command is to be ended.
    Forced,
    /// The command goes on without being counted.
    Counted,
}

impl<'a> Run<'a> {
    /// With `frees_stdout`, the command's standard output goes to stderr.
    pub fn open(
        args: &'a CountArgs,
        events: &[Selector],
        on_cpus: bool,
        frees_stdout: bool,
    ) -> anyhow::Result<Self> {
        let named = args.target.target()?;
        let held = hold(&args.command, frees_stdout)?;
        let follows_workload = named.is_none() && !on_cpus;
        let target = match (named, &held) {
            (Some(target), _) => target,
            (None, Some(held)) if follows_workload => Target::threads(&[held.pid()])?,
            (None, _) => Target::cpus(cpus::online()?),
        };
        let mut events = events.to_vec();
        for event in &mut events {
            let at_exec = follows_workload && args.delay == 0 && !event.machine_wide;
            let attr = &mut event.attr;
            attr.read_format = ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
            attr.flags.set(
                AttrFlags::INHERIT,
                event.terms.inherit.unwrap_or(!args.no_inherit),
            );
            attr.flags.set(AttrFlags::DISABLED, !event.follows);
            attr.flags
                .set(AttrFlags::ENABLE_ON_EXEC, at_exec && !event.follows);
            // Only samples have a precision, and PMUs refuse it without them.
            attr.precise_ip = 0;
        }
        let set = EventSet::open(events, &target, Purpose::Counting)?;
        if args.delay != 0 {
            // The members of a group whose leader the machine lacks are counting already.
            set.set_enabled(false, |_| true)?;
        }
        Ok(Self {
            args,
            set,
            target,
            follows_workload,
            held,
        })
    }

    /// Counts until the end, and calls `each_interval` for `-I`.
    pub fn count(
        mut self,
        steering: &mut Steering,
        mut each_interval: impl FnMut(&Moment) -> anyhow::Result<()>,
    ) -> anyhow::Result<Outcome> {
        let (mut times, usage_before) = (self.start_times(), times::children_usage());
        let is_due = |event: &Selector| event.machine_wide || !self.follows_workload;
        match self.args.delay {
            0 => self.set.set_enabled(true, is_due)?,
            _ => announce(false),
        }
        let mut schedule = Schedule::new(self.args);
        let mut workload = self.held.take().map(Held::start).transpose()?;
        let ending = self.watch(
            steering,
            &mut schedule,
            &mut times,
            workload.as_mut(),
            &mut each_interval,
        )?;

        self.set.set_enabled(false, |_| true)?;
        let usage = || times::since(times::children_usage(), usage_before);
        if ending == Ending::Natural {
            times.settle(usage());
        }
        let end = self.read(&times, schedule.start)?;
        if self.args.interval().is_some() {
            each_interval(&end)?;
        }
        if ending == Ending::Forced {
            workload.iter_mut().for_each(Workload::terminate);
        }
        let status = workload.as_mut().map(|it| steering.reap(it));
        Ok(Outcome {
            end,
            status: status.transpose()?.flatten(),
            usage: self.follows_workload.then(usage),
        })
    }

    /// Follows the schedule and the requests until something ends the counting.
    fn watch(
        &self,
        steering: &mut Steering,
        schedule: &mut Schedule,
        times: &mut Times,
        mut workload: Option<&mut Workload>,
        each_interval: &mut impl FnMut(&Moment) -> anyhow::Result<()>,
    ) -> anyhow::Result<Ending> {
        let watches_target = workload.is_none() && !self.target.is_machine_wide();
        loop {
            let check = watches_target.then(|| Instant::now() + TARGET_CHECK);
            let requests = steering.wait(schedule.deadline().into_iter().chain(check).min())?;
            times.refresh();
            for request in requests {
                let turns = matches!(request, Request::Enable(_) | Request::Disable(_));
                if turns && self.args.interval().is_some() {
                    each_interval(&self.read(times, schedule.start)?)?;
                }
                self.obey(&request)?;
                if !matches!(request, Request::Unknown(_)) {
                    steering.acknowledge();
                }
                if request == Request::Stop {
                    return Ok(Ending::Forced);
                }
            }
            let is_urgent = steering.take_signals(self.follows_workload);
            let has_ended = match &mut workload {
                Some(workload) => workload.status().is_some(),
                None => self.target.has_ended(),
            };
            if has_ended {
                return Ok(Ending::Natural);
            } else if is_urgent {
                return Ok(Ending::Forced);
            }
            match schedule.take_alarm() {
                Some(Alarm::Timeout) => return Ok(Ending::Forced),
                Some(Alarm::LastInterval) => return Ok(Ending::Counted),
                Some(Alarm::Interval) => each_interval(&self.read(times, schedule.start)?)?,
                Some(Alarm::Start) => {
                    self.obey(&Request::Enable(None))?;
                    *times = self.start_times();
                }
                None => {}
            }
        }
    }

    fn events(&self) -> impl Iterator<Item = &Selector> {
        self.set.events().iter().map(|opened| &opened.event)
    }

    fn start_times(&self) -> Times {
        Times::start(self.events(), &self.target, self.follows_workload)
    }

    fn obey(&self, request: &Request) -> anyhow::Result<()> {
        match request {
            Request::Enable(Some(name)) | Request::Disable(Some(name))
                if !self.events().any(|event| event.name == *name) =>
            {
                terminal::message(format_args!(
                    "warning: --control: no event is called {name}"
                ));
            }
            Request::Enable(name) | Request::Disable(name) => {
                let enables = matches!(request, Request::Enable(_));
                let is_named = |event: &Selector| name.as_ref().is_none_or(|it| event.name == *it);
                self.set.set_enabled(enables, is_named)?;
                announce(enables);
            }
            Request::List => {
                for event in self.events() {
                    terminal::message(format_args!("{}", event.name));
                }
            }
            Request::Unknown(line) => {
                terminal::message(format_args!(
                    "warning: --control: `{line}` is not a request"
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn read(&self, times: &Times, start: Instant) -> anyhow::Result<Moment> {
        let (mut readings, elapsed) = (Readings::new(), start.elapsed().as_nanos() as u64);
        for (index, opened) in self.set.events().iter().enumerate() {
            for counter in &opened.counters {
                let read = counter
                    .read()
                    .with_context(|| format!("cannot read {}", opened.event.name))?;
                let spot = Spot {
                    cpu: counter.place().raw_cpu(),
                    tid: counter.place().raw_tid(),
                };
                let count = Count {
                    value: read.value,
                    enabled: read.enabled,
                    running: read.running,
                };
                readings.insert((index, spot), count);
            }
        }
        times.read(elapsed, &mut readings);
        Ok(Moment { readings, elapsed })
    }
}

/// In perf's words, for which scripts wait.
fn announce(enabled: bool) {
    use io::Write;
    let _ = io::stderr().write_all(if enabled {
        b"Events enabled\n"
    } else {
        b"Events disabled\n"
    });
}
