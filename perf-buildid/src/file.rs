//! Reading the id of a file on disk.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rustix::fs::{Mode, OFlags};

use crate::{BuildId, from_elf};

/// Why a file's id could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is missing, unreadable or not a regular file.
    #[error("{}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file does not start as an ELF file does.
    #[error("{}: not an ELF file", path.display())]
    NotElf {
        /// The file.
        path: PathBuf,
    },
}

/// The build id of an ELF file, or `None` if it was linked without one.
pub fn of_file(path: &Path) -> Result<Option<BuildId>, Error> {
    let unreadable = |cause| Error::Unreadable {
        path: path.into(),
        cause,
    };
    let file = open_regular(path).map_err(unreadable)?;
    // SAFETY: the mapping is only read, with bounds checks, and ends with this call. Like every
    // reader of mapped binaries, we rely on nobody truncating the file meanwhile.
    let image = unsafe { Mmap::map(&file) }.map_err(unreadable)?;
    if !image.starts_with(&object::elf::ELFMAG) {
        return Err(Error::NotElf { path: path.into() });
    }
    Ok(from_elf(&image))
}

/// Opens a file for reading, unless it is a directory, FIFO, socket or device.
///
/// Use it for any path that comes from a recording: opening a FIFO blocks, and opening a device
/// can act on it.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let require_regular = |metadata: fs::Metadata| {
        let refusal = || io::Error::new(io::ErrorKind::InvalidInput, "not a regular file");
        metadata.is_file().then_some(()).ok_or_else(refusal)
    };
    require_regular(fs::metadata(path)?)?;
    // The path may name something else by now, hence the flags and the second test.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    require_regular(file.metadata()?)?;
    Ok(file)
}
