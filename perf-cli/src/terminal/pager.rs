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
    shell.arg("-c").arg(pager).stdin(Stdio::piped()).spawn()
}
