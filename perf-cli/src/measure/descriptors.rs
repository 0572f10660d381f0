//! The descriptors that ferf was started with.

use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;

use rustix::fs::{FileType, fstat};

/// A handle on the one with this number.
pub fn inherited(number: i32) -> io::Result<File> {
    // SAFETY: duplicating takes nothing from the descriptor's owner, and fails if there is none.
    match unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 0) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the duplicate is new, so nothing else owns it.
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}

/// If so, a recording goes there by default.
pub fn stdout_is_pipe() -> bool {
    fstat(io::stdout()).is_ok_and(|it| FileType::from_raw_mode(it.st_mode) == FileType::Fifo)
}
