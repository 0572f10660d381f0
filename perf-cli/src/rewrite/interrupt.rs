//! Outliving the Ctrl-C that ends `perf record -o - | ferf inject`.
//!
//! The terminal signals both. The recorder then writes its last records and closes the pipe, and
//! they have no other copy.

use libc::{SIG_DFL, SIG_IGN, SIGALRM, SIGINT, c_int, c_void, siginfo_t};

use crate::fatal::Handlers;

/// How long the input may take to end.
const GRACE_SECONDS: u32 = 3;

/// While this lives, a first SIGINT takes effect only if the input does not end soon.
pub struct Grace(());

impl Grace {
    pub fn begin() -> Self {
        // An interrupt may come at any time, so neither handler is taken back.
        std::mem::forget(Handlers::install(&[SIGALRM], expire));
        std::mem::forget(Handlers::install(&[SIGINT], postpone));
        Self(())
    }
}

impl Drop for Grace {
    fn drop(&mut self) {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(SIGALRM, SIG_IGN) };
    }
}

extern "C" fn postpone(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: both calls take only integers.
    unsafe {
        libc::signal(SIGINT, SIG_DFL);
        libc::alarm(GRACE_SECONDS);
    }
}

extern "C" fn expire(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: the call takes only an integer.
    unsafe { libc::raise(SIGINT) };
}
