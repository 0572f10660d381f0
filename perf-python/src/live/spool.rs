//! A temporary file between the recorder and its reader, so that a slow reader costs no samples.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate};

const POLL: Duration = Duration::from_millis(10);
/// What has been read is given back to the file system in pieces of this size.
const PIECE: u64 = 16 << 20;

/// Reads a file as it grows, until its [`Writing`] is dropped.
pub struct Tail {
    file: File,
    position: u64,
    is_whole: Arc<AtomicBool>,
}

pub struct Writing(Arc<AtomicBool>);

impl Drop for Writing {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Release);
    }
}

pub fn new() -> io::Result<(File, Writing, Tail)> {
    let (file, is_whole) = (tempfile::tempfile()?, Arc::<AtomicBool>::default());
    Ok((
        file.try_clone()?,
        Writing(is_whole.clone()),
        Tail {
            file,
            position: 0,
            is_whole,
        },
    ))
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = loop {
            let was_whole = self.is_whole.load(Ordering::Acquire);
            match self.file.read_at(buffer, self.position)? {
                0 if !was_whole && !buffer.is_empty() => std::thread::sleep(POLL),
                length => break length,
            }
        };
        let before = self.position;
        self.position += length as u64;
        if before / PIECE < self.position / PIECE {
            let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            // A file system without holes only keeps the bytes until the end.
            let _ = fallocate(&self.file, flags, 0, self.position);
        }
        Ok(length)
    }
}
