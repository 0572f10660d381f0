//! What starts, pauses, switches and ends a recording: signals, requests, times and sizes.

use std::collections::VecDeque;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use perf_record::record::Recorder;
use perf_record::{Control, Request, Workload};

use super::outputs::Outputs;
use super::{Args, Ending, Voice};
use crate::measure::{Signals, open_control};

/// SIGXFSZ is caught so that a limit on file size is an error like a full disk.
const SIGNALS: [i32; 2] = [libc::SIGUSR2, libc::SIGXFSZ];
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
            signals: Signals::catch(&SIGNALS)?,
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
        let (start, switching) = (Instant::now(), self.args.switch_output.unwrap_or_default());
        let times = self.args.delay.iter().flat_map(|delay| &delay.0).copied();
        let mut turns: VecDeque<_> = times.zip([true, false].into_iter().cycle()).collect();
        turns.pop_front_if(|(time, _)| time.is_zero());
        let (mut next_switch, mut written_before, mut empty_size) =
            (switching.time, 0, recorder.size());
        loop {
            let deadline = turns
                .front()
                .map(|turn| turn.0)
                .into_iter()
                .chain(next_switch)
                .min();
            let wait = deadline.map_or(Duration::MAX, |it| it.saturating_sub(start.elapsed()));
            let wait = wait.min(self.reader_is_done.map_or(Duration::MAX, |_| LIVE_WAIT));
            let control = self.control.as_ref().and_then(Control::fd);
            let fds: Vec<_> = [self.signals.as_fd()].into_iter().chain(control).collect();
            let readable = recorder.step(&fds, wait)?;
            self.wakeups += 1;

            let (mut stops, mut switches) = (recorder.has_lost_its_tasks() && !is_target, false);
            for signal in if readable[0] {
                self.signals.take()
            } else {
                Vec::new()
            } {
                match signal {
                    libc::SIGINT | libc::SIGTERM => (stops, self.signal) = (true, Some(signal)),
                    libc::SIGCHLD => {
                        stops |= workload.as_mut().is_some_and(|it| it.status().is_some())
                    }
                    libc::SIGUSR2 => {
                        recorder.snapshot_traces()?;
                        switches = switching.at_signal;
                    }
                    _ => {}
                }
            }
            if readable.get(1) == Some(&true) {
                stops |= self.obey(recorder)?;
            }
            let limit = self.args.max_size.filter(|limit| *limit > 0);
            if let Some(limit) = limit.filter(|limit| written_before + recorder.size() >= *limit) {
                let limit = limit >> 10;
                (self.voice).progress(format_args!(
                    "perf size limit reached ({limit} KB), stopping session"
                ));
                stops = true;
            }
            let is_unwanted = self
                .reader_is_done
                .is_some_and(|it| it.load(Ordering::Relaxed));
            if stops || is_unwanted || recorder.has_failed() {
                return Ok(());
            }

            let now = start.elapsed();
            while let Some((_, enabled)) = turns.pop_front_if(|(time, _)| *time <= now) {
                recorder.set_enabled(enabled, None)?;
                self.voice.events(enabled, None);
            }
            if next_switch.is_some_and(|time| time <= now) {
                (switches, next_switch) = (true, switching.time.and_then(|it| it.checked_add(now)));
            }
            // A file that has only its description is not worth switching, however large that is.
            let size = recorder.size();
            if switches
                || switching
                    .size
                    .is_some_and(|most| size >= most && size > empty_size)
            {
                let (summary, name) = outputs.switch(recorder).with_context(|| outputs.name())?;
                (written_before, empty_size) = (written_before + summary.size, recorder.size());
                self.voice.dumped(name.as_deref());
                self.voice.conclude(summary, outputs)?;
            }
        }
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
