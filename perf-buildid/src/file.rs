//! Reading the id of a file on disk.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rustix::fs::{Mode, OFlags};

use crate::{BuildId, from_elf, from_pe};

const PE_MAGIC: &[u8] = b"MZ";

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
    /// The file starts neither as an ELF file nor as a PE file does.
    #[error("{}: not an ELF or PE file", path.display())]
    NotBinary {
        /// The file.
        path: PathBuf,
    },
}

/// The build id of an ELF or PE file, or `None` if it was linked without one.
pub fn of_file(path: &Path) -> Result<Option<BuildId>, Error> {
    let image = open_regular(path).and_then(|file| map(&file));
    let image = image.map_err(|cause| Error::Unreadable {
        path: path.into(),
        cause,
    })?;
    if !image.starts_with(&object::elf::ELFMAG) && !image.starts_with(PE_MAGIC) {
        return Err(Error::NotBinary { path: path.into() });
    }
    Ok(from_image(&image))
}

/// The id of an open ELF or PE file.
pub(crate) fn of_open(file: &File) -> io::Result<Option<BuildId>> {
    Ok(from_image(&map(file)?))
}

fn from_image(image: &[u8]) -> Option<BuildId> {
    from_elf(image).or_else(|| from_pe(image))
}

fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the mapping is only read, with bounds checks, and is short-lived. Like every
    // reader of mapped binaries, we rely on nobody truncating the file meanwhile.
    unsafe { Mmap::map(file) }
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
