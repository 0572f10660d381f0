//! Signals while a script runs. ferf outlives each, to end as the script does and leave no files.

use std::os::fd::{IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering};

use libc::{SIGINT, c_int, c_void, siginfo_t};

use crate::fatal::{Handlers, REQUESTS};

static CHILD: AtomicI32 = AtomicI32::new(0);
static FEED: AtomicI32 = AtomicI32::new(-1);

/// From now on SIGINT ends the calls on `feed`, as in perf, and other signals go to `child`.
pub fn pass_on(child: u32, feed: OwnedFd) {
    CHILD.store(child.cast_signed(), Ordering::SeqCst);
    FEED.store(feed.into_raw_fd(), Ordering::SeqCst);
    std::mem::forget(Handlers::install(&REQUESTS, handle));
}

/// Once the child is gone its id may be another's, and ferf is the one to end.
pub fn stop_passing() {
    CHILD.store(0, Ordering::SeqCst);
}

extern "C" fn handle(signal: c_int, _: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: the calls take only integers, and the descriptor is never closed.
    unsafe {
        match CHILD.load(Ordering::SeqCst) {
            0 => libc::_exit(128 + signal),
            _ if signal == SIGINT => libc::shutdown(FEED.load(Ordering::SeqCst), libc::SHUT_WR),
            child => libc::kill(child, signal),
        }
    };
}
