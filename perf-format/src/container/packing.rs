//! The packings that people put around a recording, and telling a bomb from a recording.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::source::Stream;

/// Any data may swell to this size.
const ALWAYS_UNPACKED: u64 = 256 << 20;
/// Samples of 64 KiB that differ only in their times reach 4,600 with xz. Data that only repeats
/// itself reaches 6,800 with xz, 11,000 with zstd and 1,032 with gzip.
const MAX_XZ_RATIO: u64 = 6_000;
pub(super) const MAX_ZSTD_RATIO: u64 = 10_000;
/// The largest window that `zstd --long` uses.
const MAX_ZSTD_WINDOW_LOG: u32 = 31;
/// Eight times the dictionary of `xz -9`.
const MAX_XZ_KIB: u32 = 513 << 10;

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
        let taken = Arc::<AtomicU64>::default();
        let counted = Counted(Cursor::new(start).chain(rest), Arc::clone(&taken));
        let packed = BufReader::new(counted);
        let (unpacked, ratio): (Stream, _) = match self {
            Self::Gzip => return Ok(Box::new(flate2::bufread::MultiGzDecoder::new(packed))),
            Self::Xz => {
                let decoder = lzma_rust2::XzReader::new_mem_limit(packed, true, MAX_XZ_KIB);
                (Box::new(decoder), MAX_XZ_RATIO)
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
                (Box::new(decoder), MAX_ZSTD_RATIO)
            }
        };
        Ok(Box::new(Guarded {
            unpacked,
            taken,
            given: 0,
            ratio,
        }))
    }
}

/// Fails if `taken` packed bytes have given more than any recording's do.
pub(super) fn check_swelling(taken: u64, given: u64, ratio: u64) -> io::Result<()> {
    if given > ALWAYS_UNPACKED && given / ratio > taken {
        let problem =
            format!("it unpacks to over {ratio} times its size, as a compression bomb does");
        return Err(io::Error::other(problem));
    }
    Ok(())
}

/// Counts the bytes that are read, for whoever owns the decoder that owns it.
struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

struct Guarded {
    unpacked: Stream,
    taken: Arc<AtomicU64>,
    given: u64,
    ratio: u64,
}

impl Read for Guarded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check_swelling(self.taken.load(Ordering::Relaxed), self.given, self.ratio)?;
        let count = self.unpacked.read(buffer)?;
        self.given += count as u64;
        Ok(count)
    }
}
