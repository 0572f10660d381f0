//! Random records for a format.

use perf_tracepoint::{Field, Format, Kind, Storage};

/// Room for a length that leads past its array.
const TAIL: usize = 1024;

pub struct Random(pub fastrand::Rng);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0.usize(..bound)
    }

    /// Mostly the small numbers and single bits that tables have names for.
    fn number(&mut self) -> u64 {
        match self.below(8) {
            0 => 0,
            1 | 2 => self.0.u64(..12),
            3 => self.0.u64(..256),
            4 => 1 << self.below(34),
            5 => self.0.u64(..40).wrapping_neg(),
            _ => self.0.u64(..),
        }
    }

    fn content(&mut self, field: &Field, size: usize) -> Vec<u8> {
        let mut bytes: Vec<u8> = match field.kind() {
            Kind::Integer | Kind::Pointer => self.number().to_le_bytes().into(),
            Kind::String => (0..self.below(size.max(1)))
                .map(|_| b'a' + self.below(26) as u8)
                .collect(),
            _ => std::iter::repeat_with(|| self.number().to_le_bytes())
                .flatten()
                .take(size)
                .collect(),
        };
        // Make socket addresses likely, and end every array as a string would.
        if field.kind() == Kind::Array && size > 2 {
            bytes[..2].copy_from_slice(&[[2, 0], [10, 0], [0, 0], [7, 200]][self.below(4)]);
            bytes[size - 1] = 0;
        }
        bytes.resize(size, 0);
        bytes
    }

    /// A little-endian record.
    pub fn record(&mut self, format: &Format) -> Vec<u8> {
        let fields = || format.common_fields().iter().chain(format.fields());
        let end = fields().map(|field| field.offset() + field.size()).max();
        let mut record = vec![0; end.unwrap_or(0).max(8)];
        for field in fields() {
            let (start, end) = (field.offset(), field.offset() + field.size());
            let own = match field.storage() {
                Storage::Fixed => self.content(field, field.size()),
                Storage::Trailing => {
                    record.extend(self.content(field, 32));
                    continue;
                }
                storage => {
                    let base = if storage == Storage::Relative { end } else { 0 };
                    let size = 8 * (4 + self.below(3));
                    let reference = (size << 16 | (record.len() - base)) as u32;
                    record.extend(self.content(field, size));
                    reference
                        .to_le_bytes()
                        .into_iter()
                        .cycle()
                        .take(field.size())
                        .collect()
                }
            };
            record[start..end].copy_from_slice(&own);
        }
        record[..2].copy_from_slice(&(format.id() as u16).to_le_bytes());
        record.resize(record.len() + TAIL, 0);
        record
    }
}
