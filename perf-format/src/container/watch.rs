//! Noticing that a file was written over while it was being read.

use std::fs::{File, Metadata};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::Error;

const TAIL_SIZE: u64 = 4096;

/// A file as it was when it was opened. Moving, replacing, removing or adding to it is no change.
pub(crate) struct Watch {
    file: Arc<File>,
    before: Metadata,
    tail: Vec<u8>,
}

impl Watch {
    pub fn new(file: &Arc<File>) -> Option<Self> {
        let before = file.metadata().ok()?;
        Some(Self {
            file: Arc::clone(file),
            tail: tail(file, before.len())?,
            before,
        })
    }

    /// Fails if any of the files has changed.
    pub fn check(watches: &[Self]) -> Result<(), Error> {
        match watches.iter().any(Self::has_changed) {
            true => Err(Error::Changed),
            false => Ok(()),
        }
    }

    fn has_changed(&self) -> bool {
        let length = self.before.len();
        (self.file.metadata()).is_ok_and(|now| match now.len() == length {
            true => now.modified().ok() != self.before.modified().ok(),
            false => tail(&self.file, length).as_ref() != Some(&self.tail),
        })
    }
}

/// The bytes before `end`.
fn tail(file: &File, end: u64) -> Option<Vec<u8>> {
    let start = end.saturating_sub(TAIL_SIZE);
    let mut bytes = vec![0; (end - start) as usize];
    file.read_exact_at(&mut bytes, start).ok().map(|()| bytes)
}
