//! The command at the end of the line.

use std::ffi::OsString;
use std::io;
use std::process::Command;

use perf_record::{Error, Held};

/// Its process, if there is one. With `frees_stdout`, its standard output goes to stderr.
pub fn hold(words: &[OsString], frees_stdout: bool) -> Result<Option<Held>, Error> {
    let Some((program, arguments)) = words.split_first() else {
        return Ok(None);
    };
    let mut command = Command::new(program);
    command.args(arguments);
    if frees_stdout {
        command.stdout(io::stderr());
    }
    Held::new(command).map(Some)
}
