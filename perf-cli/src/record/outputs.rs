//! The file or stream that is recorded to, and the files that take its place in turn.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use perf_record::record::{Destination, Recorder, Summary};

use super::Args;
use crate::input::DEFAULT_FILE;
use crate::measure::stdout_is_pipe;
use crate::rewrite::is_standard_output;
use crate::text::local_time;

pub struct Outputs {
    place: Place,
    /// Whether a complete file gets the time added to its name.
    is_stamped: bool,
    most: Option<NonZeroUsize>,
    complete: VecDeque<PathBuf>,
    backup: Option<PathBuf>,
}

enum Place {
    StandardOutput,
    /// A FIFO or a device.
    Special(PathBuf),
    /// A pipe to this very process.
    Internal(Option<File>),
    File(PathBuf),
}

impl Outputs {
    /// Touches nothing yet.
    pub fn new(args: &Args) -> anyhow::Result<Self> {
        let place = match args.output.as_deref() {
            None if stdout_is_pipe() => Place::StandardOutput,
            Some(path) if path == "-" => Place::StandardOutput,
            path => place_at(path.unwrap_or(DEFAULT_FILE.as_ref()))?,
        };
        let mut outputs = Self::at(place);
        outputs.is_stamped = args.timestamp_filename || args.switch_output.is_some();
        outputs.most = args.switch_max_files;
        ensure!(
            !(outputs.takes_standard_output() && io::stdout().is_terminal()),
            "standard output is a terminal: name a file with -o"
        );
        ensure!(
            !outputs.is_stamped || matches!(outputs.place, Place::File(_)),
            "a stream cannot be switched or renamed: name a file with -o"
        );
        ensure!(
            outputs.most.is_none() || args.switch_output.is_some(),
            "--switch-max-files needs --switch-output"
        );
        Ok(outputs)
    }

    pub fn internal(pipe: File) -> Self {
        Self::at(Place::Internal(Some(pipe)))
    }

    fn at(place: Place) -> Self {
        Self {
            place,
            is_stamped: false,
            most: None,
            complete: VecDeque::new(),
            backup: None,
        }
    }

    pub fn takes_standard_output(&self) -> bool {
        matches!(self.place, Place::StandardOutput)
    }

    pub fn name(&self) -> String {
        match &self.place {
            Place::File(path) | Place::Special(path) => path.display().to_string(),
            _ => "-".into(),
        }
    }

    /// The first output. As in perf, the file that was there becomes `NAME.old`.
    pub fn open(&mut self) -> anyhow::Result<Destination> {
        let opened = match &mut self.place {
            Place::StandardOutput => standard_output().map(Destination::Stream),
            Place::Special(path) => File::options()
                .write(true)
                .open(path)
                .map(Destination::Stream),
            Place::Internal(pipe) => Ok(Destination::Stream(pipe.take().context("no pipe")?)),
            Place::File(path) => {
                if path.metadata().is_ok_and(|old| old.len() > 0) {
                    let locked = File::open(&path).map_or(Ok(()), |old| lock(&old));
                    locked.with_context(|| path.display().to_string())?;
                    let backup = path.with_added_extension("old");
                    fs::rename(&path, &backup).with_context(|| backup.display().to_string())?;
                    self.backup = Some(backup);
                }
                claim(path).map(Destination::File)
            }
        };
        opened.with_context(|| self.name())
    }

    /// Puts back what was there, after a recording that could not start.
    pub fn abandon(&mut self) {
        if let Place::File(path) = &self.place {
            // The error that is on its way matters more.
            let _ = match self.backup.take() {
                Some(backup) => fs::rename(backup, path),
                None => fs::remove_file(path),
            };
        }
    }

    /// Moves the recorder to a new file. The old one gets its final name only once it is whole.
    pub fn switch(
        &mut self,
        recorder: &mut Recorder,
    ) -> anyhow::Result<(Summary, Option<PathBuf>)> {
        let Place::File(path) = &self.place else {
            anyhow::bail!("a stream cannot be switched");
        };
        let path = std::path::absolute(path)?;
        let directory = path.parent().unwrap_or(&path);
        let next = tempfile::Builder::new()
            .prefix(".ferf-")
            .tempfile_in(directory)?;
        lock(next.as_file())?;
        let summary = recorder.switch_to(Destination::File(next.as_file().try_clone()?))?;
        let complete = self.close()?;
        next.persist(&path)?;
        Ok((summary, complete))
    }

    /// Gives the present file its final name, if that is another.
    pub fn close(&mut self) -> anyhow::Result<Option<PathBuf>> {
        let (Place::File(path), true) = (&self.place, self.is_stamped) else {
            return Ok(None);
        };
        let stamped = loop {
            let time = local_time(jiff::Timestamp::now(), "%Y%m%d%H%M%S%2f");
            match path.with_added_extension(time) {
                // Names have hundredths of a second.
                name if name.exists() => std::thread::sleep(Duration::from_millis(1)),
                name => break name,
            }
        };
        fs::rename(path, &stamped).with_context(|| stamped.display().to_string())?;
        self.complete.push_back(stamped.clone());
        if self
            .most
            .is_some_and(|most| self.complete.len() > most.get())
        {
            // Whoever reads the files may have taken it away.
            let _ = self.complete.pop_front().map(fs::remove_file);
        }
        Ok(Some(stamped))
    }
}

/// Opens a new or empty file.
fn claim(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    let file = options.write(true).create(true).mode(0o600).open(path)?;
    lock(&file).map(|()| file)
}

/// Keeps other recorders from a file while it is open, if its file system has locks.
fn lock(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(io::Error::other(
            "another recorder is writing it: name another file with -o",
        )),
        _ => Ok(()),
    }
}

fn standard_output() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

fn place_at(path: &Path) -> anyhow::Result<Place> {
    let Ok(old) = path.metadata() else {
        return Ok(Place::File(path.into()));
    };
    ensure!(!old.is_dir(), "{}: it is a directory", path.display());
    Ok(match () {
        () if is_standard_output(&old) || path == "/dev/stdout" => Place::StandardOutput,
        () if !old.is_file() => Place::Special(path.into()),
        // A link stays a link.
        () if path.is_symlink() => Place::File(path.canonicalize()?),
        () => Place::File(path.into()),
    })
}
