//! The bytes of a file, mapped or unpacked.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;

use memmap2::{Mmap, UncheckedAdvice};

use crate::Miss;

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// The largest modules, with their debug information, unpack to about 600 MiB.
const MAX_UNPACKED: u64 = 2 << 30;

pub(crate) enum Contents {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Contents {
    /// Maps a regular file.
    pub fn open(path: &Path) -> Result<Self, Miss> {
        perf_buildid::open_regular(path)
            .and_then(|file| Self::map(&file))
            .map_err(|error| Miss::io(path, &error))
    }

    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the bytes are only read, with bounds checks. Linkers and package managers
        // replace binaries by renaming, which leaves a mapping intact; like every reader of
        // mapped binaries, we rely on nobody truncating one in place meanwhile.
        unsafe { Mmap::map(file) }.map(Self::Mapped)
    }

    /// Unpacks xz, gzip or zstd. Returns `None` for anything else.
    pub fn unpack(packed: &[u8], path: &Path) -> Result<Option<Self>, Miss> {
        let corrupt = |error: io::Error| Miss::corrupt(path, error);
        let reader: Box<dyn Read> = if packed.starts_with(XZ_MAGIC) {
            Box::new(lzma_rust2::XzReader::new(packed, false))
        } else if packed.starts_with(GZIP_MAGIC) {
            Box::new(flate2::bufread::GzDecoder::new(packed))
        } else if packed.starts_with(ZSTD_MAGIC) {
            Box::new(zstd::Decoder::with_buffer(packed).map_err(corrupt)?)
        } else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        let mut reader = reader.take(MAX_UNPACKED + 1);
        reader.read_to_end(&mut bytes).map_err(corrupt)?;
        if reader.limit() == 0 {
            return Err(Miss::TooLarge {
                path: path.into(),
                limit: "2 GiB when unpacked",
            });
        }
        Ok(Some(Self::Owned(bytes)))
    }

    /// Gives back the pages read so far. They return from the page cache if touched again.
    pub fn release(&self) {
        if let Self::Mapped(map) = self {
            // SAFETY: the mapping is a read-only view of a file, so dropping its pages does not
            // change what any borrower sees.
            let _ = unsafe { map.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}

pub(crate) fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
