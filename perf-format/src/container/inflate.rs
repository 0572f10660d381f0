//! The zstd stream that runs through a file's compressed records.

use std::io;

use zstd::stream::raw::{Decoder, Operation};

use super::buffer::Buffer;
use super::packing::{MAX_ZSTD_RATIO, check_swelling};

/// One stream, which its writer flushes but never ends. A record in it may span several pieces.
pub(crate) struct Inflater {
    decoder: Decoder<'static>,
    piece: Vec<u8>,
    used: usize,
    drained: bool,
    /// The bytes of all pieces so far, and those that came of them.
    taken: u64,
    given: u64,
    /// The offset of the compressed record that the piece came in.
    pub offset: u64,
    pub output: Buffer,
}

impl Inflater {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            decoder: Decoder::new()?,
            piece: Vec::new(),
            used: 0,
            drained: true,
            taken: 0,
            given: 0,
            offset: 0,
            output: Buffer::default(),
        })
    }

    pub fn feed(&mut self, piece: &[u8], offset: u64) {
        piece.clone_into(&mut self.piece);
        self.taken += piece.len() as u64;
        (self.used, self.drained, self.offset) = (0, false, offset);
    }

    pub fn piece_size(&self) -> usize {
        self.piece.len()
    }

    /// Whether all that the pieces so far hold is in the output.
    #[inline]
    pub fn is_drained(&self) -> bool {
        self.drained
    }

    /// Expands a little more, so that memory does not depend on the compression ratio.
    pub fn expand(&mut self) -> io::Result<()> {
        check_swelling(self.taken, self.given, MAX_ZSTD_RATIO)?;
        let fill = self.output.fill(|room| {
            let status = self
                .decoder
                .run_on_buffers(&self.piece[self.used..], room)?;
            self.used += status.bytes_read;
            self.given += status.bytes_written as u64;
            self.drained = status.bytes_read == 0 && status.bytes_written == 0;
            Ok(status.bytes_written)
        });
        fill.map(drop)
    }
}
