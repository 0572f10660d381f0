//! Choosing and starting the pager.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{Child, Command, Stdio};

use rustix::fs::{Access, access};

const SYSTEM_PAGERS: [&str; 2] = ["/usr/bin/pager", "/usr/bin/less"];

/// The shell command that perf would page with, unless that means no paging.
pub fn chosen_pager() -> Option<OsString> {
    let installed = || {
        let mut pagers = SYSTEM_PAGERS.into_iter();
        pagers.find(|path| access(*path, Access::EXEC_OK).is_ok())
    };
    env::var_os("PERF_PAGER")
        .or_else(|| env::var_os("PAGER"))
        .or_else(|| installed().map(OsString::from))
        .filter(|pager| !pager.is_empty() && pager != "cat")
}

pub fn start(pager: &OsStr) -> io::Result<Child> {
    let mut shell = Command::new("sh");
    if env::var_os("LESS").is_none() {
        // As in perf: leave at once if the text fits, and do not fold long lines.
        shell.env("LESS", "FRSX");
    }
    let child = shell.arg("-c").arg(pager).stdin(Stdio::piped()).spawn()?;
    // Ctrl-C is the pager's from here on. If it ended this process, the shell would take the
    // terminal back while the pager still has it. Leaving the pager ends the run.
    // SAFETY: ignoring a signal installs no code that could run.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    Ok(child)
}
