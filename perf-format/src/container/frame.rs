//! Finding where a record ends.

use crate::record::{HEADER_SIZE, TRACING_HEADER_SIZE};
use crate::{Endian, RecordKind};

/// The most that a record and the data that follows it may take.
const MAX_RECORD_SIZE: u64 = 1 << 32;

/// simpleperf's own types, whose `misc` field holds the top half of their size.
const WIDE_KINDS: std::ops::Range<u32> = 32768..32768 + 256;

/// What the front of some bytes holds.
pub(crate) enum Frame {
    /// A record of this many bytes.
    Whole(usize),
    /// The start of a record that needs at least this many.
    Partial(u64),
    /// A header with this impossible size.
    Bad(u64),
}

#[inline]
pub(crate) fn frame(bytes: &[u8], endian: Endian) -> Frame {
    let Some(&[k0, k1, k2, k3, m0, m1, s0, s1]) = bytes.first_chunk() else {
        return Frame::Partial(HEADER_SIZE as u64);
    };
    let (kind, size) = (
        RecordKind(endian.u32([k0, k1, k2, k3])),
        endian.u16([s0, s1]),
    );
    let mut total = u64::from(size);
    if kind >= RecordKind::ATTR {
        match extra_size(kind, endian.u16([m0, m1]), size, bytes, endian) {
            Some(extra) => total = total.saturating_add(extra),
            None if bytes.len() < size.into() => return Frame::Partial(total),
            None => return Frame::Bad(total),
        }
    }
    if !(HEADER_SIZE as u64..=MAX_RECORD_SIZE).contains(&total) {
        Frame::Bad(total)
    } else if total <= bytes.len() as u64 {
        Frame::Whole(total as usize)
    } else {
        Frame::Partial(total)
    }
}

/// The bytes that belong to a record beyond its 16-bit size, or `None` if their count is not there.
#[cold]
fn extra_size(kind: RecordKind, misc: u16, size: u16, bytes: &[u8], endian: Endian) -> Option<u64> {
    let record = &bytes[..bytes.len().min(size.into())];
    match kind {
        RecordKind::TRACING_DATA if size > TRACING_HEADER_SIZE => Some(0),
        RecordKind::TRACING_DATA => endian.u32_at(record, HEADER_SIZE).map(u64::from),
        RecordKind::AUXTRACE => endian.u64_at(record, HEADER_SIZE),
        _ if WIDE_KINDS.contains(&kind.0) => Some(u64::from(misc) << 16),
        _ => Some(0),
    }
}
