//! Where bytes come from, and the packings that people put around a recording.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::Error;

pub(crate) type Stream = Box<dyn Read + Send>;

/// The most that is copied to a temporary file to make a stream seekable.
const MAX_SPOOL_SIZE: u64 = 256 << 30;

pub(super) enum Source {
    /// A regular file, which can be read again at any offset.
    File(Arc<File>),
    /// Bytes that pass once.
    Stream(Stream),
}

impl Source {
    /// Reads what comes next, which in a file is at `offset`.
    pub fn read(&mut self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        loop {
            let result = match self {
                Self::File(file) => file.read_at(buffer, offset),
                Self::Stream(stream) => stream.read(buffer),
            };
            if !matches!(&result, Err(error) if error.kind() == io::ErrorKind::Interrupted) {
                return result;
            }
        }
    }
}

/// The first `count` bytes of a stream, or all of a shorter one.
pub(super) fn read_start(stream: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(count);
    stream.take(count as u64).read_to_end(&mut start)?;
    Ok(start)
}

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Xz,
    Zstd,
}

impl Packing {
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Unpacks a stream whose first bytes have been read already.
    pub fn unpack(self, start: Vec<u8>, rest: Stream) -> io::Result<Stream> {
        /// The largest window that `zstd --long` uses.
        const WINDOW_LOG: u32 = 31;
        let packed = BufReader::new(Cursor::new(start).chain(rest));
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new(packed, true)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }
}

/// Copies a stream to a nameless temporary file. If reading fails, the file holds what came
/// before, and the failure comes with it.
pub(super) fn spool(start: &[u8], rest: Stream) -> Result<(File, Option<io::Error>), Error> {
    let file = tempfile::tempfile().map_err(Error::Spool)?;
    file.write_all_at(start, 0).map_err(Error::Spool)?;
    let mut source = Source::Stream(rest);
    let mut buffer = vec![0; super::buffer::READ_SIZE];
    let mut size = start.len() as u64;
    while size <= MAX_SPOOL_SIZE {
        match source.read(&mut buffer, size) {
            Ok(0) => return Ok((file, None)),
            Ok(count) => {
                file.write_all_at(&buffer[..count], size)
                    .map_err(Error::Spool)?;
                size += count as u64;
            }
            Err(error) => return Ok((file, Some(error))),
        }
    }
    Err(Error::Limit {
        what: "the size in bytes of a packed or piped file",
        limit: MAX_SPOOL_SIZE,
    })
}
