//! What starts, pauses, switches and ends a recording: signals, requests, times and sizes.

use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use perf_record::record::Recorder;
use perf_record::{Control, Request, Workload};

use super::outputs::Outputs;
use super::schedule::Schedule;
use super::{Args, Ending, Voice};
use crate::measure::{Signals, open_control};

/// How long records wait when they are shown as they come.
const LIVE_WAIT: Duration = Duration::from_millis(40);

pub struct Steering<'a> {
    args: &'a Args,
    voice: Voice,
    signals: Signals,
    control: Option<Control>,
    /// Set by a reader in this process that has had enough.
    reader_is_done: Option<&'a AtomicBool>,
    /// The signal that ended the recording.
    signal: Option<i32>,
    pub wakeups: u64,
}

impl<'a> Steering<'a> {
    pub fn new(args: &'a Args, reader_is_done: Option<&'a AtomicBool>) -> anyhow::Result<Self> {
        Ok(Self {
            args,
            voice: Voice::of(args),
            signals: Signals::catch(&[libc::SIGUSR2])?,
            control: open_control(args.control.as_deref())?,
            reader_is_done,
            signal: None,
            wakeups: 0,
        })
    }

    /// Records until there is a reason to stop. A workload that `is_target` may outlive its
    /// events, as when it becomes another user.
    pub fn run(
        &mut self,
        recorder: &mut Recorder,
        outputs: &mut Outputs,
        mut workload: Option<&mut Workload>,
        is_target: bool,
    ) -> anyhow::Result<()> {
        let mut schedule = Schedule::new(self.args, recorder.size());
        loop {
            let (signals, has_requests) = self.step(recorder, schedule.time_left())?;
            let came = |signal| signals.contains(&signal);
            self.signal = [libc::SIGTERM, libc::SIGINT]
                .into_iter()
                .find(|it| came(*it));
            if came(libc::SIGUSR2) {
                recorder.snapshot_traces()?;
            }
            let is_told = has_requests && self.obey(recorder)?;
            let limit = schedule.limit_reached(recorder.size());
            if let Some(kibibytes) = limit.map(|limit| limit >> 10) {
                self.voice.progress(format_args!(
                    "perf size limit reached ({kibibytes} KB), stopping session"
                ));
            }
            let has_ended = (recorder.has_lost_its_tasks() && !is_target)
                || (came(libc::SIGCHLD) && workload.as_mut().and_then(|it| it.status()).is_some());
            let is_unwanted = (self.reader_is_done).is_some_and(|it| it.load(Ordering::Relaxed));
            let is_stopped = is_told || is_unwanted || self.signal.is_some();
            if has_ended || is_stopped || limit.is_some() || recorder.has_failed() {
                return Ok(());
            }

            while let Some(enabled) = schedule.take_turn() {
                recorder.set_enabled(enabled, None)?;
                self.voice.events(enabled, None);
            }
            if schedule.take_switch(recorder.size(), came(libc::SIGUSR2)) {
                let (summary, name) = outputs.switch(recorder).with_context(|| outputs.name())?;
                schedule.switched(summary.size, recorder.size());
                self.voice.dumped(name.as_deref());
                self.voice.conclude(summary, outputs)?;
            }
        }
    }

    /// Records for at most this long. Gives the signals that came, and whether requests did.
    fn step(
        &mut self,
        recorder: &mut Recorder,
        wait: Duration,
    ) -> anyhow::Result<(Vec<i32>, bool)> {
        let wait = self.reader_is_done.map_or(wait, |_| wait.min(LIVE_WAIT));
        let control = self.control.as_ref().and_then(Control::fd);
        let fds: Vec<_> = [self.signals.as_fd()].into_iter().chain(control).collect();
        let readable = recorder.step(&fds, wait)?;
        self.wakeups += 1;
        let signals = readable[0].then(|| self.signals.take());
        Ok((signals.unwrap_or_default(), readable.get(1) == Some(&true)))
    }

    /// Waits for the command once the recording is whole. Another signal ends the wait.
    pub fn ending(mut self, workload: Option<Workload>) -> anyhow::Result<Ending> {
        let mut status = None;
        if let Some(mut workload) = workload {
            // Those that came while the file was completed were not about this wait.
            self.signals.take();
            self.signal = self.signals.outlast(&mut workload)?.or(self.signal);
            status = workload.status();
        }
        let status = status.unwrap_or_default();
        Ok(match status.signal().or(self.signal) {
            Some(signal) => Ending::Signal(signal),
            None => Ending::Status(status.code().unwrap_or(0)),
        })
    }

    /// Carries out the requests that have come, and tells whether one was to stop.
    fn obey(&mut self, recorder: &mut Recorder) -> anyhow::Result<bool> {
        let (Some(control), mut stops) = (&mut self.control, false) else {
            return Ok(false);
        };
        for request in control.read() {
            let enabled = matches!(request, Request::Enable(_));
            match request {
                Request::Enable(name) | Request::Disable(name) => {
                    match recorder.set_enabled(enabled, name.as_deref()) {
                        Ok(()) => self.voice.events(enabled, name.as_deref()),
                        Err(error) => self.voice.warn(&format!("--control: {error}")),
                    }
                }
                Request::Snapshot => {
                    recorder.snapshot_traces()?;
                    recorder.snapshot_samples()?;
                }
                Request::List => {
                    let events = recorder.events().events().iter();
                    events.for_each(|it| self.voice.line(format_args!("{}", it.event.name)));
                }
                Request::Stop => stops = true,
                Request::Unknown(line) => {
                    self.voice
                        .warn(&format!("--control: `{line}` is not a request"));
                    continue;
                }
                _ => {}
            }
            control.acknowledge();
        }
        Ok(stops)
    }
}
