//! The bytes of a file, mapped or unpacked.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, UncheckedAdvice};

use crate::Miss;

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// Twice the dictionary of `xz -9`.
const MAX_XZ_KIB: u32 = 128 << 10;
/// The largest modules, with their debug information, unpack to about 600 MiB.
const MAX_UNPACKED: u64 = 2 << 30;
/// Past a size that does no harm, no code or debug information shrinks to this small a part.
const MAX_RATIO: u64 = 256;
const HARMLESS_SIZE: u64 = 64 << 20;
pub(crate) const BOMB_LIMIT: &str = "256 times its packed size, as a compression bomb has";

pub(crate) enum Contents {
    /// With the file as it was, unless it is one that may grow, or that nobody writes over.
    Mapped(Mmap, Option<Box<(PathBuf, Metadata)>>),
    Archived(perf_buildid::archive::Mapped),
    Owned(Vec<u8>),
}

/// The most that so many packed bytes are believed to hold.
pub(crate) fn plausible_size(packed: &[u8]) -> u64 {
    HARMLESS_SIZE.max(packed.len() as u64 * MAX_RATIO)
}

impl Contents {
    /// Maps a regular file.
    pub fn open(path: &Path) -> Result<Self, Miss> {
        let open = || {
            let file = perf_buildid::open_regular(path)?;
            let before = Box::new((path.into(), file.metadata()?));
            Ok(Self::Mapped(map(&file)?, Some(before)))
        };
        open().map_err(|error| Miss::io(path, &error))
    }

    /// The path of the file, if it has been written over since it was mapped.
    pub fn changed_file(&self) -> Option<&Path> {
        let Self::Mapped(_, Some(before)) = self else {
            return None;
        };
        let ((path, before), identity) = (&**before, |file: &Metadata| (file.dev(), file.ino()));
        let version = |file: &Metadata| (file.len(), file.modified().ok());
        let now = path.metadata().ok()?;
        (identity(&now) == identity(before) && version(&now) != version(before)).then_some(path)
    }

    pub fn map(file: &File) -> io::Result<Self> {
        map(file).map(|map| Self::Mapped(map, None))
    }

    /// Unpacks xz, gzip or zstd. Returns `None` for anything else.
    pub fn unpack(packed: &[u8], path: &Path) -> Result<Option<Self>, Miss> {
        let corrupt = |error: io::Error| Miss::corrupt(path, error);
        let reader: Box<dyn Read> = if packed.starts_with(XZ_MAGIC) {
            Box::new(lzma_rust2::XzReader::new_mem_limit(
                packed, false, MAX_XZ_KIB,
            ))
        } else if packed.starts_with(GZIP_MAGIC) {
            Box::new(flate2::bufread::GzDecoder::new(packed))
        } else if packed.starts_with(ZSTD_MAGIC) {
            Box::new(zstd::Decoder::with_buffer(packed).map_err(corrupt)?)
        } else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        let (most, limit) = match plausible_size(packed) {
            most @ ..MAX_UNPACKED => (most, BOMB_LIMIT),
            _ => (MAX_UNPACKED, "2 GiB when unpacked"),
        };
        let mut reader = reader.take(most + 1);
        reader.read_to_end(&mut bytes).map_err(corrupt)?;
        if reader.limit() == 0 {
            let path = path.into();
            return Err(Miss::TooLarge { path, limit });
        }
        Ok(Some(Self::Owned(bytes)))
    }

    /// Gives back the pages read so far. They return from the page cache if touched again.
    pub fn release(&self) {
        if let Self::Archived(member) = self {
            member.release();
        } else if let Self::Mapped(map, _) = self {
            // SAFETY: the mapping is a read-only view of a file, so dropping its pages does not
            // change what any borrower sees.
            let _ = unsafe { map.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }
}

fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the bytes are only read, with bounds checks. Linkers and package managers replace
    // binaries by renaming, which leaves a mapping intact. One that is written over gives other
    // bytes, which `changed_file` reveals, or SIGBUS, as the crate's documentation says.
    unsafe { Mmap::map(file) }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map, _) => map,
            Self::Archived(member) => member,
            Self::Owned(bytes) => bytes,
        }
    }
}

pub(crate) fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
