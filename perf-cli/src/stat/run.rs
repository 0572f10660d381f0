//! One run: opening the counters, starting the command, and waiting for something to end it.

use std::io;
use std::os::fd::AsFd;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use perf_format::{AttrFlags, ReadFormat};
use perf_record::event::Selector;
use perf_record::{Control, EventSet, Held, Purpose, Request, Target, Workload, cpus};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::args::CountArgs;
use super::tally::{Count, Readings, Spot};
use super::times::{self, Times, Usage};
use crate::measure::{Signals, hold, open_control};
use crate::terminal;

/// How often to look whether the tasks of `-p` or `-t` have ended.
const TARGET_CHECK: Duration = Duration::from_millis(20);

/// What can change the course of a run from outside.
pub struct Steering {
    signals: Signals,
    control: Option<Control>,
    /// The signal that asked ferf to end.
    pub interrupt: Option<i32>,
}

impl Steering {
    pub fn new(args: &CountArgs) -> anyhow::Result<Self> {
        Ok(Self {
            signals: Signals::catch(&[])?,
            control: open_control(args.control.as_deref())?,
            interrupt: None,
        })
    }

    /// Takes in the signals that came, and says whether one demands an end now.
    ///
    /// A terminal's first Ctrl-C goes to the command too, which may take its time.
    pub fn take_signals(&mut self, is_patient: bool) -> bool {
        let mut is_urgent = false;
        for signal in self
            .signals
            .take()
            .into_iter()
            .filter(|it| *it != libc::SIGCHLD)
        {
            is_urgent |=
                self.interrupt.replace(signal).is_some() || signal != libc::SIGINT || !is_patient;
        }
        is_urgent
    }

    fn wait(&mut self, until: Option<Instant>) -> io::Result<Vec<Request>> {
        let left = until
            .and_then(|it| Timespec::try_from(it.saturating_duration_since(Instant::now())).ok());
        let control = self.control.as_ref().and_then(Control::fd);
        let fds = [self.signals.as_fd()].into_iter().chain(control);
        let mut fds: Vec<_> = fds
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        match poll(&mut fds, left.as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        let has_requests = fds.get(1).is_some_and(|it| !it.revents().is_empty());
        Ok(self
            .control
            .as_mut()
            .filter(|_| has_requests)
            .map(Control::read)
            .unwrap_or_default())
    }

    /// Waits for a command whose counting is over.
    fn reap(&mut self, workload: &mut Workload) -> io::Result<Option<ExitStatus>> {
        self.control = None;
        self.interrupt = self.signals.outlast(workload)?.or(self.interrupt);
        Ok(workload.status())
    }
}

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
        let (args, milliseconds) = (self.args, |ms: u32| Duration::from_millis(ms.into()));
        let mut times = Times::start(&self.selectors(), &self.target, self.follows_workload);
        let usage_before = times::children_usage();
        match args.delay {
            0 => self
                .set
                .set_enabled(true, |it| it.machine_wide || !self.follows_workload)?,
            _ => announce(false),
        }
        let mut start = Instant::now();
        let mut workload = self.held.take().map(Held::start).transpose()?;
        let mut enable_at = u32::try_from(args.delay)
            .ok()
            .filter(|it| *it > 0)
            .map(|it| start + milliseconds(it));
        let (interval, mut intervals) = (args.interval().map(milliseconds), 0);
        let mut due = interval.or(args.timeout.filter(|it| *it > 0).map(milliseconds));
        let watches_target = workload.is_none() && !self.target.is_machine_wide();

        let ending = 'counting: loop {
            let check = watches_target.then(|| Instant::now() + TARGET_CHECK);
            let requests = steering.wait(
                enable_at
                    .or(due.map(|it| start + it))
                    .into_iter()
                    .chain(check)
                    .min(),
            )?;
            times.refresh();
            for request in requests {
                if matches!(request, Request::Enable(_) | Request::Disable(_)) && interval.is_some()
                {
                    each_interval(&self.read(&times, start)?)?;
                }
                self.obey(&request)?;
                if !matches!(request, Request::Unknown(_)) {
                    steering.control.iter_mut().for_each(Control::acknowledge);
                }
                if request == Request::Stop {
                    break 'counting Ending::Forced;
                }
            }
            let is_urgent = steering.take_signals(self.follows_workload);
            if workload
                .as_mut()
                .map_or_else(|| self.target.has_ended(), |it| it.status().is_some())
            {
                break Ending::Natural;
            } else if is_urgent {
                break Ending::Forced;
            } else if enable_at.take_if(|at| *at <= Instant::now()).is_some() {
                self.obey(&Request::Enable(None))?;
                times = Times::start(&self.selectors(), &self.target, self.follows_workload);
                start = Instant::now();
            } else if enable_at.is_none() && due.is_some_and(|due| start.elapsed() >= due) {
                let Some(interval) = interval else {
                    break Ending::Forced;
                };
                intervals += 1;
                if Some(intervals) == args.interval_count {
                    break Ending::Counted;
                }
                each_interval(&self.read(&times, start)?)?;
                // The next multiple, so that neither printing nor a pause shifts the intervals.
                due = Some(
                    interval.mul_f64(start.elapsed().div_duration_f64(interval).floor() + 1.0),
                );
            }
        };

        self.set.set_enabled(false, |_| true)?;
        if ending == Ending::Natural {
            times.settle(times::since(times::children_usage(), usage_before));
        }
        let end = self.read(&times, start)?;
        if interval.is_some() {
            each_interval(&end)?;
        }
        if ending == Ending::Forced {
            workload.iter_mut().for_each(Workload::terminate);
        }
        let status = workload
            .as_mut()
            .map(|it| steering.reap(it))
            .transpose()?
            .flatten();
        let usage = self
            .follows_workload
            .then(|| times::since(times::children_usage(), usage_before));
        Ok(Outcome { end, status, usage })
    }

    fn selectors(&self) -> Vec<Selector> {
        self.set
            .events()
            .iter()
            .map(|it| it.event.clone())
            .collect()
    }

    fn obey(&self, request: &Request) -> anyhow::Result<()> {
        match request {
            Request::Enable(name) | Request::Disable(name) => {
                let enables = matches!(request, Request::Enable(_));
                self.set.set_enabled(enables, |it| {
                    name.as_ref().is_none_or(|name| it.name == *name)
                })?;
                announce(enables);
            }
            Request::List => self
                .set
                .events()
                .iter()
                .for_each(|it| terminal::message(format_args!("{}", it.event.name))),
            Request::Unknown(line) => {
                terminal::message(format_args!("warning: `{line}` is not a control request"))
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
