//! Where counts are printed.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::Context;

use crate::measure::inherited;
use crate::stat::args::ShowArgs;
use crate::text::local_time;

/// The output, and what messages call it. It is written in place, since it may be a log that
/// is being followed.
pub fn open(args: &ShowArgs, path: Option<&Path>) -> anyhow::Result<(String, File)> {
    let (name, file) = match (
        path.filter(|path| *path != "-"),
        args.log_fd.filter(|fd| *fd != 0),
    ) {
        (Some(path), _) => (path.display().to_string(), log(path, args)),
        (None, Some(fd)) => (format!("descriptor {fd}"), descriptor(fd, args.append)),
        (None, None) => (
            "standard error".into(),
            io::stderr().as_fd().try_clone_to_owned().map(File::from),
        ),
    };
    let file = file.with_context(|| name.clone())?;
    Ok((name, file))
}

fn log(path: &Path, args: &ShowArgs) -> io::Result<File> {
    let mut file = File::options()
        .create(true)
        .write(true)
        .append(args.append)
        .truncate(!args.append)
        .open(path)?;
    if !args.json_output {
        let now = local_time(jiff::Timestamp::now(), "%a %b %e %H:%M:%S %Y");
        file.write_all(format!("# started on {now}\n\n").as_bytes())?;
    }
    Ok(file)
}

fn descriptor(fd: i32, appends: bool) -> io::Result<File> {
    let mut file = inherited(fd)?;
    if appends && file.metadata()?.is_file() {
        file.seek(SeekFrom::End(0))?;
    }
    Ok(file)
}
