//! Reading the id of a file on disk.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use object::{ReadCache, ReadRef};
use rustix::fs::{Mode, OFlags};

use crate::BuildId;
use crate::notes::in_elf;
use crate::pe::in_pe;

const PE_MAGIC: &[u8] = b"MZ";

/// Why a file's id could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is missing, unreadable or not a regular file.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file starts neither as an ELF file nor as a PE file does.
    #[error("{}: not an ELF or PE file", path.display())]
    #[non_exhaustive]
    NotBinary {
        /// The file.
        path: PathBuf,
    },
}

/// The build id of an ELF or PE file, or `None` if it was linked without one.
pub fn of_file(path: &Path) -> Result<Option<BuildId>, Error> {
    let unreadable = |cause| Error::Unreadable {
        path: path.into(),
        cause,
    };
    let (file, mut start) = (open_regular(path).map_err(unreadable)?, [0; 4]);
    file.read_at(&mut start, 0).map_err(unreadable)?;
    if start != object::elf::ELFMAG && !start.starts_with(PE_MAGIC) {
        return Err(Error::NotBinary { path: path.into() });
    }
    Ok(in_image(&ReadCache::new(file)))
}

/// The id of an open ELF or PE file, which is left at its start.
pub(crate) fn of_open(mut file: &File) -> io::Result<Option<BuildId>> {
    let id = in_image(&ReadCache::new(file));
    file.rewind().map(|()| id)
}

/// The file is read, not mapped: a recorder must outlive a binary that is cut short meanwhile.
fn in_image<'a>(image: impl ReadRef<'a>) -> Option<BuildId> {
    in_elf(image).or_else(|| in_pe(image))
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
