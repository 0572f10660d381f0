//! Where bytes come from.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::Error;

pub(crate) type Stream = Box<dyn Read + Send>;

/// The most that is copied to a temporary file to make a stream seekable.
const MAX_SPOOL_SIZE: u64 = 256 << 30;
/// A longer run of zeros is a bomb, or the hole that a crash left. Neither is worth a full disk.
const MAX_ZEROS: u64 = 256 << 20;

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

/// Copies a stream to a nameless temporary file. If reading fails, the file holds what came
/// before, and the failure comes with it.
pub(super) fn spool(start: &[u8], rest: Stream) -> Result<(File, Option<io::Error>), Error> {
    let file = tempfile::tempfile().map_err(Error::Spool)?;
    file.write_all_at(start, 0).map_err(Error::Spool)?;
    let mut source = Source::Stream(rest);
    let mut buffer = vec![0; super::buffer::READ_SIZE];
    let (mut size, mut zeros) = (start.len() as u64, 0);
    while size <= MAX_SPOOL_SIZE {
        if zeros > MAX_ZEROS {
            let problem = "it has over 256 MiB of zeros in a row, as a compression bomb does";
            return Ok((file, Some(io::Error::other(problem))));
        }
        match source.read(&mut buffer, size) {
            Ok(0) => return Ok((file, None)),
            Ok(count) => {
                file.write_all_at(&buffer[..count], size)
                    .map_err(Error::Spool)?;
                size += count as u64;
                let is_blank = buffer[..count].iter().all(|byte| *byte == 0);
                zeros = if is_blank { zeros + count as u64 } else { 0 };
            }
            Err(error) => return Ok((file, Some(error))),
        }
    }
    Err(Error::Limit {
        what: "the size in bytes of a packed or piped file",
        limit: MAX_SPOOL_SIZE,
    })
}
