//! A window of bytes that is filled at the back and used up from the front.

/// How much is read at a time: enough to make system calls rare, and little enough to stay in
/// the CPU's cache.
pub(crate) const READ_SIZE: usize = 128 << 10;

#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Buffer {
    #[inline]
    pub fn filled(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.start += count;
    }

    /// Forgets all but the first `count` bytes.
    pub fn truncate(&mut self, count: usize) {
        self.end = self.end.min(self.start + count);
    }

    /// Lets `write` add up to [`READ_SIZE`] bytes, and passes on how many it did.
    pub fn fill<E>(
        &mut self,
        write: impl FnOnce(&mut [u8]) -> Result<usize, E>,
    ) -> Result<usize, E> {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let room = self.end + READ_SIZE;
        if self.bytes.len() < room || self.bytes.len() > 4 * room {
            // The second case gives back what one large record needed.
            self.bytes.resize(room, 0);
            self.bytes.shrink_to(2 * room);
        }
        let count = write(&mut self.bytes[self.end..room])?;
        self.end += count;
        Ok(count)
    }
}
