//! Signals, as something to poll.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use anyhow::Context;
use perf_record::Workload;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

/// Catches signals for the rest of the process's life. It is readable when one has come.
pub struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    /// Catches SIGINT, SIGTERM, SIGCHLD and these.
    pub fn catch(more: &[i32]) -> anyhow::Result<Self> {
        let numbers = [&[libc::SIGINT, libc::SIGTERM, libc::SIGCHLD], more].concat();
        let delivery = UnixStream::pair()
            .and_then(|(read, write)| SignalDelivery::with_pipe(read, write, SignalOnly, numbers));
        delivery.map(Self).context("cannot catch signals")
    }

    /// The signals that came since the last call.
    pub fn take(&mut self) -> Vec<i32> {
        self.0.pending().collect()
    }

    /// Waits until the command has ended, or else gives the signal that asked ferf to end first.
    pub fn outlast(&mut self, workload: &mut Workload) -> io::Result<Option<i32>> {
        while workload.status().is_none() {
            retry_on_intr(|| poll(&mut [PollFd::new(self, PollFlags::IN)], None))?;
            let is_request = |signal: &i32| matches!(*signal, libc::SIGINT | libc::SIGTERM);
            if let Some(signal) = self.take().into_iter().find(is_request) {
                return Ok(Some(signal));
            }
        }
        Ok(None)
    }

    /// Ends this process as the signal would have, so that its parent sees which it was.
    pub fn die_of(number: i32) -> ! {
        // A core file of the profiler would be taken for that of the program that crashed.
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        let _ = signal_hook::low_level::emulate_default_handler(number);
        std::process::exit(128 + number)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}
