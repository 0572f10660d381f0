//! Replacing several files of a directory as one.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use libc::{c_int, c_void, siginfo_t};

use crate::fatal::{self, Handlers};

static POSTPONED: AtomicI32 = AtomicI32::new(0);

/// While this lives, a request to end waits. So does another ferf, if the file system has locks.
pub struct Turn {
    handlers: Option<Handlers>,
    _lock: Option<File>,
}

impl Turn {
    pub fn take(directory: &Path) -> Self {
        Self {
            _lock: File::open(directory).ok().filter(|it| it.lock().is_ok()),
            handlers: Some(Handlers::install(&fatal::REQUESTS, postpone)),
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.handlers = None;
        if let signal @ 1.. = POSTPONED.swap(0, SeqCst) {
            // The signal ends the process.
            let _ = signal_hook::low_level::raise(signal);
        }
    }
}

extern "C" fn postpone(signal: c_int, _: *mut siginfo_t, _: *mut c_void) {
    POSTPONED.store(signal, SeqCst);
}
