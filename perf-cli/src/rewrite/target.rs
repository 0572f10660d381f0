//! Where a recording is written.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::behind::WriteBehind;
use super::staged::Staged;
use crate::fatal::Scratch;
use crate::input::{InputArgs, MAIN_FILE};

const STDOUT: &str = "-";
/// The part of a directory recording that has the kernel's code and symbols.
const KCORE_DIR: &str = "kcore_dir";
/// The first of a directory's files of records.
const FIRST_PART: &str = "data.0";

pub struct Target {
    name: String,
    place: Place,
}

enum Place {
    /// A pipe or a device, which cannot be replaced or rewound.
    Stream(File),
    /// A file, and the name for the one that it replaces.
    File(Staged, PathBuf),
    /// A new directory that has the main file and a copy of the input's `kcore_dir`.
    Directory(File, Scratch, PathBuf),
}

impl Target {
    /// Prepares `path`, where `-` is standard output. Nothing that is there is touched yet.
    pub fn new(path: &Path, input: &InputArgs) -> anyhow::Result<Self> {
        let (name, place) = match path == STDOUT {
            true => ("standard output".into(), standard_output()),
            false => (path.display().to_string(), place(path, input)),
        };
        let place = place.with_context(|| name.clone())?;
        Ok(Self { name, place })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.place, Place::Stream(_))
    }

    pub(super) fn writer(&self) -> anyhow::Result<WriteBehind> {
        let file = match &self.place {
            Place::Stream(file) | Place::Directory(file, ..) => file,
            Place::File(staged, _) => staged.file(),
        };
        let writer = (file.try_clone()).and_then(|file| WriteBehind::new(file, !self.is_stream()));
        writer.with_context(|| self.name.clone())
    }

    /// Names the output in an error, which stays recognisable if it is a closed pipe.
    #[cold]
    pub(super) fn blame(&self, error: perf_format::Error) -> anyhow::Error {
        let error = match error {
            perf_format::Error::Io(cause) => anyhow::Error::new(cause),
            other => other.into(),
        };
        error.context(self.name.clone())
    }

    pub(super) fn commit(self) -> anyhow::Result<()> {
        let result = match self.place {
            Place::Stream(_) => Ok(()),
            Place::File(staged, backup) => staged.commit(Some(backup)),
            Place::Directory(file, staged, path) => {
                (file.sync_all()).and_then(|()| fs::rename(staged.path(), path))
            }
        };
        result.context(self.name)
    }
}

fn standard_output() -> anyhow::Result<Place> {
    ensure!(
        !io::stdout().is_terminal(),
        "it is a terminal: name a file with -o"
    );
    let file = io::stdout().as_fd().try_clone_to_owned()?;
    Ok(Place::Stream(file.into()))
}

pub fn is_standard_output(file: &fs::Metadata) -> bool {
    let output = rustix::fs::fstat(io::stdout());
    file.is_file() && output.is_ok_and(|output| (output.st_dev, output.st_ino) == identity(file))
}

fn identity(file: &fs::Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

fn place(path: &Path, input: &InputArgs) -> anyhow::Result<Place> {
    let kcore_dir = input.path().map(|input| input.join(KCORE_DIR));
    let kcore_dir = kcore_dir.filter(|kcore_dir| kcore_dir.is_dir());
    let path = match (path.metadata(), kcore_dir) {
        (Ok(old), _) if old.is_dir() => bail!("it is a directory"),
        // `/dev/stdout` leads to the file that the shell has opened, which must not be replaced.
        (Ok(old), _) if is_standard_output(&old) => return standard_output(),
        (Ok(old), _) if !old.is_file() => {
            return Ok(Place::Stream(File::options().write(true).open(path)?));
        }
        (Ok(_), Some(_)) => bail!("it is a file, but the input's {KCORE_DIR} needs a directory"),
        (Err(_), Some(kcore_dir)) => return directory(path, &kcore_dir),
        // A link stays a link.
        (Ok(_), None) => path.canonicalize()?,
        (Err(_), None) => path.into(),
    };
    ensure!(
        !(path.ends_with(MAIN_FILE) && path.with_file_name(FIRST_PART).exists()),
        "it is part of a directory recording"
    );
    let backup = backup_for(&path, input);
    Ok(Place::File(Staged::new(path)?, backup))
}

/// `NAME.old` as in perf, with further endings while that is the input, which must not be lost,
/// or a directory, which would fail the output once a pipe has been used up.
fn backup_for(path: &Path, input: &InputArgs) -> PathBuf {
    let input = input.path().unwrap_or_else(|| "/dev/stdin".into());
    let input = input.metadata().ok().map(|file| identity(&file));
    let must_stay = |file: fs::Metadata| file.is_dir() || Some(identity(&file)) == input;
    let mut backup = path.with_added_extension("old");
    while backup.metadata().is_ok_and(must_stay) {
        backup = backup.with_added_extension("old");
    }
    backup
}

fn directory(path: &Path, kcore_dir: &Path) -> anyhow::Result<Place> {
    let path = std::path::absolute(path)?;
    let parent = path.parent().context("it has no directory")?;
    // It stays private, since it holds a kernel's memory and addresses.
    let staged = Scratch::within(parent)?;
    let copies = staged.path().join(KCORE_DIR);
    fs::create_dir(&copies)?;
    for entry in fs::read_dir(kcore_dir)? {
        let entry = entry?;
        let mut original = perf_buildid::open_regular(&entry.path())?;
        let mut copy = File::create(copies.join(entry.file_name()))?;
        io::copy(&mut original, &mut copy)?;
        copy.sync_all()?;
    }
    let file = File::create(staged.path().join(MAIN_FILE))?;
    Ok(Place::Directory(file, staged, path))
}
