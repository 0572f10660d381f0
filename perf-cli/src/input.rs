//! Choosing and opening the recording.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, bail};
use perf_buildid::archive::Archive;
use perf_format::Reader;

use crate::fatal::Scratch;

pub const DEFAULT_FILE: &str = "perf.data";
/// The file of a directory recording that has the header.
pub const MAIN_FILE: &str = "data";
const STDIN: &str = "-";

#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct InputArgs {
    /// The recording, or - for stdin [default: stdin if it is a pipe, else perf.data]
    #[arg(short, long, value_name = "FILE")]
    pub input: Option<std::ffi::OsString>,
    /// Read a file that belongs to another user
    #[arg(short, long)]
    pub force: bool,
    /// Whether the records come from a recorder in this process instead.
    #[arg(skip)]
    pub is_live: bool,
}

impl InputArgs {
    /// The recording's path, or `None` for standard input.
    pub fn path(&self) -> Option<PathBuf> {
        match self.input.as_ref().filter(|path| !path.is_empty()) {
            _ if self.is_live => None,
            Some(path) => (path != STDIN).then(|| path.into()),
            None => (!stdin_is_pipe()).then(|| DEFAULT_FILE.into()),
        }
    }

    /// The directory that the recording is in.
    pub fn directory(&self) -> Option<PathBuf> {
        Some(self.path()?.parent()?.into())
    }

    /// What messages call the recording.
    pub fn name(&self) -> String {
        let unnamed = if self.is_live {
            "the trace"
        } else {
            "standard input"
        };
        self.path()
            .map_or(unnamed.into(), |path| path.display().to_string())
    }

    /// When the recording was last written to.
    pub fn modified(&self) -> io::Result<SystemTime> {
        let archive = self.archive().map_err(io::Error::other)?;
        if let Some(time) = archive.and_then(|archive| archive.recording_time()) {
            return Ok(time);
        }
        let file = match self.path() {
            Some(path) if path.is_dir() => path.join(MAIN_FILE).metadata(),
            Some(path) => path.metadata(),
            None => stdin_file()?.metadata(),
        };
        file?.modified()
    }

    /// The input, if it is an archive.
    pub fn archive(&self) -> Result<Option<Archive>, perf_buildid::archive::Error> {
        let file = self
            .path()
            .map_or_else(stdin_file, |path| perf_buildid::open_regular(&path));
        file.ok()
            .filter(|file| !self.is_live && Archive::recognizes(file))
            .map(Archive::new)
            .transpose()
    }

    /// Opens the recording, to be read in order of time.
    pub fn open(&self) -> anyhow::Result<Reader> {
        let reader = match self.path() {
            Some(path) => self.open_path(&path),
            None => self.open_archived().unwrap_or_else(open_stdin),
        };
        reader.map_err(explain_archive).with_context(|| self.name())
    }

    fn open_path(&self, path: &Path) -> anyhow::Result<Reader> {
        let file = match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.input.is_none() => {
                bail!("no such file here: name a recording with -i, or make one with `ferf record`")
            }
            file => file?,
        };
        if !self.force && !is_trusted_owner(file.uid()) {
            bail!("not owned by the current user or root (use -f to override)");
        }
        self.open_archived()
            .unwrap_or_else(|| Ok(Reader::open(path)?))
    }

    fn open_archived(&self) -> Option<anyhow::Result<Reader>> {
        let open = |mut archive: Archive| {
            // The reader keeps its files open, so they need names only until it has them.
            let scratch = Scratch::within(&std::env::temp_dir());
            let scratch = scratch.context("cannot make a temporary directory")?;
            let path = archive.unpack_recording(scratch.path())?.context(
                "this archive has no recording: give it with --archive, or make it with --all",
            )?;
            Ok(Reader::open(path)?)
        };
        Some(
            self.archive()
                .transpose()?
                .map_err(Into::into)
                .and_then(open),
        )
    }
}

/// perf trusts the files of root and of the user who runs it.
pub fn is_trusted_owner(uid: u32) -> bool {
    uid == 0 || uid == rustix::process::geteuid().as_raw()
}

fn explain_archive(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(perf_format::Error::NotRecording { start, .. }) if start.starts_with(b".ferf/") => {
            anyhow::anyhow!(
                "an archive cannot be read packed or from a pipe: unpack it to a .tar file"
            )
        }
        _ => error,
    }
}

fn open_stdin() -> anyhow::Result<Reader> {
    if io::IsTerminal::is_terminal(&io::stdin()) {
        bail!("it is a terminal, not a recording");
    }
    Ok(Reader::from_file(stdin_file()?)?)
}

fn stdin_file() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

fn stdin_is_pipe() -> bool {
    let metadata = stdin_file().and_then(|file| file.metadata());
    metadata.is_ok_and(|metadata| metadata.file_type().is_fifo())
}
