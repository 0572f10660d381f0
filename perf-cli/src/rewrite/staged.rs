//! A file that appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;
use tempfile::{Builder, TempPath};

const PREFIX: &str = ".ferf-";

/// A file beside its target, which replaces the target once it is complete.
pub struct Staged {
    file: File,
    /// Where the file system allows, the file has no name yet, so that no signal leaves it behind.
    name: Option<TempPath>,
    target: PathBuf,
}

impl Staged {
    /// A file that is private to its owner, as recordings are.
    pub fn new(target: PathBuf) -> io::Result<Self> {
        Self::with_mode(target, 0o600)
    }

    /// A file that has the permissions which the umask leaves.
    pub fn shared(target: PathBuf) -> io::Result<Self> {
        Self::with_mode(target, 0o666)
    }

    fn with_mode(target: PathBuf, mode: u32) -> io::Result<Self> {
        refuse_if_recorded(&target)?;
        let directory = directory_of(&target);
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let nameless = rustix::fs::open(directory, flags, Mode::from(mode)).map(File::from);
        let (file, name) = match nameless {
            Ok(file) if handle(&file).exists() => (file, None),
            Err(cause @ (Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::ROFS)) => {
                return Err(cause.into());
            }
            _ => {
                let named = Builder::new()
                    .prefix(PREFIX)
                    .permissions(Permissions::from_mode(mode))
                    .tempfile_in(directory);
                // The message would name a file that the user has never heard of.
                let (file, name) = named.map_err(|error| error.kind())?.into_parts();
                (file, Some(name))
            }
        };
        Ok(Self { file, name, target })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Syncs the file and puts it in place. What was there becomes `backup`, or is dropped.
    pub fn commit(self, backup: Option<PathBuf>) -> io::Result<()> {
        let directory = directory_of(&self.target);
        let old = self.target.metadata().ok();
        if let Some(old) = &old {
            self.file.set_permissions(old.permissions())?;
        }
        self.file.sync_all()?;
        let name = match self.name {
            Some(name) => name,
            None => link(&handle(&self.file), directory)?,
        };
        if let Some(backup) = backup.filter(|_| old.is_some_and(|old| old.len() > 0)) {
            match link(&self.target, directory) {
                // If another writer has just made the same backup, renaming leaves both names, so
                // this one is dropped afterwards.
                Ok(second_name) => fs::rename(&second_name, backup)?,
                // Without hard links, the target is missing for a moment.
                Err(_) => fs::rename(&self.target, backup)?,
            }
        }
        name.persist(&self.target)?;
        // A directory that may be written but not read cannot be synced.
        File::open(directory).map_or(Ok(()), |directory| directory.sync_all())
    }
}

impl io::Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A recorder locks the file that it writes, if the file system has locks.
fn refuse_if_recorded(target: &Path) -> io::Result<()> {
    match perf_buildid::open_regular(target).map(|file| file.try_lock_shared()) {
        Ok(Err(fs::TryLockError::WouldBlock)) => Err(io::Error::other(
            "a recorder is writing it: name another file",
        )),
        _ => Ok(()),
    }
}

fn directory_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

fn handle(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Gives a file a further, temporary name.
fn link(file: &Path, directory: &Path) -> io::Result<TempPath> {
    let make = |name: &Path| {
        rustix::fs::linkat(CWD, file, CWD, name, AtFlags::SYMLINK_FOLLOW).map_err(Into::into)
    };
    let linked = Builder::new().prefix(PREFIX).make_in(directory, make)?;
    Ok(linked.into_temp_path())
}
