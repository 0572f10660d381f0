//! Leaving nothing behind when a signal ends the process.
//!
//! Everything that a handler reaches only makes system calls: it takes no lock, and allocates
//! nothing.

mod scratch;
mod shrunk;

use libc::{c_int, c_void, siginfo_t};

pub use self::scratch::Scratch;
use crate::terminal;

/// The signals that end a process, and that a user, a limit or a crash is likely to send.
pub const SIGNALS: [c_int; 12] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGILL,
    libc::SIGABRT,
    libc::SIGFPE,
    libc::SIGSEGV,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGTERM,
    libc::SIGXCPU,
];

/// Those that ask it to end.
pub const REQUESTS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

pub type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Signals go to a handler for as long as this lives.
pub struct Handlers(Vec<(c_int, libc::sigaction)>);

impl Handlers {
    /// A signal that is ignored, as under `nohup`, stays so.
    pub fn install(signals: &[c_int], handler: Handler) -> Self {
        let install = |&signal: &c_int| {
            // SAFETY: zeros are a valid action, and the handlers do only what is safe in one.
            unsafe {
                let (mut action, mut before): (libc::sigaction, libc::sigaction) =
                    std::mem::zeroed();
                action.sa_sigaction = handler as libc::sighandler_t;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                if signal == libc::SIGSEGV {
                    // Only a stack that has overflowed needs the other one, which is small.
                    action.sa_flags |= libc::SA_ONSTACK;
                }
                libc::sigaction(signal, std::ptr::null(), &mut before);
                if before.sa_sigaction != libc::SIG_IGN {
                    libc::sigaction(signal, &action, std::ptr::null_mut());
                }
                (signal, before)
            }
        };
        Self(signals.iter().map(install).collect())
    }
}

impl Drop for Handlers {
    fn drop(&mut self) {
        for (signal, action) in &self.0 {
            // SAFETY: this is the action that the signal had.
            unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
        }
    }
}

/// From now on, a mapped file that is cut short is an error that names it, and no crash.
pub fn survive_shrinking_files() {
    std::mem::forget(Handlers::install(&[libc::SIGBUS], shrunk::explain));
}

/// From now on, a limit on file size is an error like a full disk, and no core dump.
pub fn survive_size_limit() {
    // Commands that ferf runs would inherit an ignored signal, but not a handler.
    extern "C" fn go_on(_: c_int, _: *mut siginfo_t, _: *mut c_void) {}
    std::mem::forget(Handlers::install(&[libc::SIGXFSZ], go_on));
}

/// Tidies up, and ends the process as the signal would have.
pub extern "C" fn die(signal: c_int, _: *mut siginfo_t, _: *mut c_void) {
    tidy();
    // SAFETY: both calls take only integers, and may be made in a handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn tidy() {
    terminal::give_back();
    scratch::remove();
}
