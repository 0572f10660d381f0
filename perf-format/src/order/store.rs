//! Where the bytes of waiting records are kept: in memory, in the input, or in a temporary file.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::Error;

/// Up to this much is kept although it could be read again, which spares small rounds a second read.
const CONVENIENT: usize = 2 << 20;
/// Beyond this much, records that cannot be read again go to a temporary file.
const BUDGET: usize = 256 << 20;
/// Pieces from this size up get a recycled buffer.
const LARGE: usize = 32 << 10;
const MAX_SPARE_BUFFERS: usize = 64;

pub(super) struct Stored {
    /// Empty while the bytes are only on disk.
    bytes: Vec<u8>,
    length: usize,
    on_disk: Option<(Arc<File>, u64)>,
    in_input: bool,
}

impl Stored {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

pub(super) struct Store {
    budget: usize,
    in_memory: usize,
    input_bytes: u64,
    spare: Vec<Vec<u8>>,
    /// The temporary file being added to, and its size. Each goes when its last piece does.
    spill: Option<(Arc<File>, u64)>,
}

impl Default for Store {
    fn default() -> Self {
        Self {
            budget: BUDGET,
            in_memory: 0,
            input_bytes: 0,
            spare: Vec::new(),
            spill: None,
        }
    }
}

impl Store {
    /// Keeps `bytes`, which can be read again at `place` if there is one.
    pub fn keep(
        &mut self,
        bytes: &[u8],
        place: Option<(&Arc<File>, u64)>,
    ) -> Result<Stored, Error> {
        let length = bytes.len();
        let on_disk = match place {
            Some((file, offset)) if self.in_memory >= CONVENIENT => {
                Some((Arc::clone(file), offset))
            }
            None if self.in_memory >= self.budget => Some(self.spill(bytes).map_err(Error::Spool)?),
            _ => None,
        };
        let mut stored = Stored {
            bytes: Vec::new(),
            length,
            on_disk,
            in_input: place.is_some(),
        };
        if stored.on_disk.is_none() {
            stored.bytes = self.buffer(length);
            stored.bytes.clear();
            stored.bytes.extend_from_slice(bytes);
        }
        if stored.in_input {
            self.input_bytes += length as u64;
        }
        Ok(stored)
    }

    /// Brings the bytes into memory, if they are not there.
    #[inline]
    pub fn load(&mut self, stored: &mut Stored) -> Result<(), Error> {
        if let Some((file, offset)) = stored.on_disk.take() {
            stored.bytes = self.buffer(stored.length);
            stored.bytes.resize(stored.length, 0);
            file.read_exact_at(&mut stored.bytes, offset)?;
        }
        Ok(())
    }

    pub fn discard(&mut self, stored: Stored) {
        self.in_memory -= stored.length;
        if stored.in_input {
            self.input_bytes -= stored.length as u64;
        }
        if stored.length >= LARGE && self.spare.len() < MAX_SPARE_BUFFERS {
            self.spare.push(stored.bytes);
        }
    }

    pub fn input_bytes(&self) -> u64 {
        self.input_bytes
    }

    /// A buffer with room for `length` bytes, which may hold old ones.
    fn buffer(&mut self, length: usize) -> Vec<u8> {
        self.in_memory += length;
        let mut buffer = self.spare.pop_if(|_| length >= LARGE).unwrap_or_default();
        buffer.reserve_exact(length.saturating_sub(buffer.len()));
        buffer
    }

    fn spill(&mut self, bytes: &[u8]) -> std::io::Result<(Arc<File>, u64)> {
        /// A new file is begun at this size, so that an endless stream does not fill the disk.
        const FILE_SIZE: u64 = 1 << 30;
        let (file, offset) = match self.spill.take() {
            Some((file, size)) if size < FILE_SIZE => (file, size),
            _ => (Arc::new(tempfile::tempfile()?), 0),
        };
        file.write_all_at(bytes, offset)?;
        self.spill = Some((Arc::clone(&file), offset + bytes.len() as u64));
        Ok((file, offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_beyond_the_budget_go_to_disk_and_come_back() {
        let mut store = Store {
            budget: 10,
            ..Store::default()
        };
        let texts = [&b"within the budget"[..], b"beyond it", b"further still"];
        let mut kept = texts.map(|text| store.keep(text, None).unwrap());
        assert_eq!(store.in_memory, texts[0].len());

        for (stored, text) in kept.iter_mut().zip(texts).rev() {
            store.load(stored).unwrap();
            assert_eq!(stored.bytes(), text);
        }
        kept.into_iter().for_each(|stored| store.discard(stored));
        assert_eq!(store.in_memory, 0);
    }
}
