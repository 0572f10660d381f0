//! Outliving the Ctrl-C that ends `perf record -o - | ferf inject`.
//!
//! The terminal signals both. The recorder then writes its last records and closes the pipe, and
//! they have no other copy.

use libc::{SIG_DFL, SIG_IGN, SIGALRM, SIGINT, c_int, sighandler_t};

/// How long the input may take to end.
const GRACE_SECONDS: u32 = 3;

/// While this lives, a first SIGINT takes effect only if the input does not end soon.
pub struct Grace(());

impl Grace {
    pub fn begin() -> Self {
        // SAFETY: the handlers call only functions that are safe in a signal handler.
        unsafe {
            libc::signal(SIGALRM, handler(expire));
            if libc::signal(SIGINT, handler(postpone)) == SIG_IGN {
                libc::signal(SIGINT, SIG_IGN);
            }
        }
        Self(())
    }
}

impl Drop for Grace {
    fn drop(&mut self) {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(SIGALRM, SIG_IGN) };
    }
}

fn handler(function: extern "C" fn(c_int)) -> sighandler_t {
    function as sighandler_t
}

extern "C" fn postpone(_: c_int) {
    // SAFETY: both calls take only integers.
    unsafe {
        libc::signal(SIGINT, SIG_DFL);
        libc::alarm(GRACE_SECONDS);
    }
}

extern "C" fn expire(_: c_int) {
    // SAFETY: the call takes only an integer.
    unsafe { libc::raise(SIGINT) };
}
