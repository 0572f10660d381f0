//! What can change the course of a run from outside: signals and requests.

use std::io;
use std::os::fd::AsFd;
use std::process::ExitStatus;
use std::time::Instant;

use perf_record::{Control, Request, Workload};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::args::CountArgs;
use crate::measure::{Signals, open_control};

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

    /// Waits for a signal, a request or that time, and gives the requests.
    pub fn wait(&mut self, until: Option<Instant>) -> io::Result<Vec<Request>> {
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

    pub fn acknowledge(&mut self) {
        self.control.iter_mut().for_each(Control::acknowledge);
    }

    /// Waits for a command whose counting is over.
    pub fn reap(&mut self, workload: &mut Workload) -> io::Result<Option<ExitStatus>> {
        self.interrupt = self.signals.outlast(workload)?.or(self.interrupt);
        Ok(workload.status())
    }
}
