//! Signals while a script runs. ferf outlives each, to end as the script does and leave no files.

use std::os::fd::{IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering};

use libc::{SIG_IGN, SIGHUP, SIGINT, SIGTERM, c_int, sighandler_t};

static CHILD: AtomicI32 = AtomicI32::new(0);
static FEED: AtomicI32 = AtomicI32::new(-1);

/// From now on SIGINT ends the calls on `feed`, as in perf, and other signals go to `child`.
pub fn pass_on(child: u32, feed: OwnedFd) {
    CHILD.store(child.cast_signed(), Ordering::SeqCst);
    FEED.store(feed.into_raw_fd(), Ordering::SeqCst);
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // SAFETY: the handler calls only functions that are safe in a signal handler.
        unsafe {
            if libc::signal(signal, handle as extern "C" fn(c_int) as sighandler_t) == SIG_IGN {
                libc::signal(signal, SIG_IGN);
            }
        }
    }
}

/// Once the child is gone its id may be another's, and ferf is the one to end.
pub fn stop_passing() {
    CHILD.store(0, Ordering::SeqCst);
}

extern "C" fn handle(signal: c_int) {
    // SAFETY: the calls take only integers, and the descriptor is never closed.
    unsafe {
        match CHILD.load(Ordering::SeqCst) {
            0 => libc::_exit(128 + signal),
            _ if signal == SIGINT => libc::shutdown(FEED.load(Ordering::SeqCst), libc::SHUT_WR),
            child => libc::kill(child, signal),
        }
    };
}
