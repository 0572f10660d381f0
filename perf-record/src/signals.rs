//! Signals, as something to poll.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::Error;

/// Catches signals for the rest of the process's life. It is readable when one has come.
#[derive(Debug)]
pub struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    /// Catches the signals with these numbers.
    pub fn catch(numbers: &[i32]) -> Result<Self, Error> {
        let delivery = UnixStream::pair()
            .and_then(|(read, write)| SignalDelivery::with_pipe(read, write, SignalOnly, numbers));
        (delivery.map(Self)).map_err(Error::at::<io::Error>("cannot catch signals"))
    }

    /// The signals that came since the last call.
    pub fn take(&mut self) -> Vec<i32> {
        self.0.pending().collect()
    }

    /// Ends this process as the signal would have, so that its parent sees which it was.
    pub fn die_of(number: i32) -> ! {
        // A core file of the profiler would be taken for that of the program that crashed.
        let _ =
            rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
        let _ = signal_hook::low_level::emulate_default_handler(number);
        std::process::exit(128 + number)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}
