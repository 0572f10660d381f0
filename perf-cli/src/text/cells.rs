//! Appending numbers and padding. `write!` would be most of the cost of a line.

pub trait Put {
    fn put(&mut self, bytes: &[u8]) -> &mut Self;

    fn spaces(&mut self, count: usize) -> &mut Self;

    /// `%*s`
    #[inline]
    fn right(&mut self, bytes: &[u8], width: usize) -> &mut Self {
        self.spaces(width.saturating_sub(bytes.len())).put(bytes)
    }

    /// `%-*s`
    fn left(&mut self, bytes: &[u8], width: usize) -> &mut Self {
        self.put(bytes).spaces(width.saturating_sub(bytes.len()))
    }

    /// `%*d`
    #[inline]
    fn decimal(&mut self, value: impl itoa::Integer, width: usize) -> &mut Self {
        self.right(itoa::Buffer::new().format(value).as_bytes(), width)
    }

    /// `%*x`, for a width of at most 16.
    fn hex(&mut self, value: u64, width: usize) -> &mut Self;

    /// The last `COUNT` decimal digits, with leading zeros.
    #[inline]
    fn digits<const COUNT: usize>(&mut self, mut value: u32) -> &mut Self {
        let mut text = [b'0'; COUNT];
        for digit in text.iter_mut().rev() {
            *digit += (value % 10) as u8;
            value /= 10;
        }
        self.put(&text)
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend_from_slice(bytes);
        self
    }

    #[inline]
    fn spaces(&mut self, count: usize) -> &mut Self {
        self.resize(self.len() + count, b' ');
        self
    }

    /// Always writes 16 bytes and then takes some back, which needs neither a loop nor a call.
    #[inline]
    fn hex(&mut self, value: u64, width: usize) -> &mut Self {
        const SPACES: u128 = u128::from_ne_bytes([b' '; 16]);
        let digits = (u64::BITS - (value | 1).leading_zeros()).div_ceil(4) as usize;
        let all = u128::from(hex_digits((value >> 32) as u32)) << 64
            | u128::from(hex_digits(value as u32));
        let significant = u128::MAX >> (8 * (16 - digits));
        let padded = all & significant | SPACES & !significant;
        let (start, length) = (self.len(), digits.max(width));
        self.extend_from_slice(&(padded << (8 * (16 - length))).to_be_bytes());
        self.truncate(start + length);
        self
    }
}

/// The eight digits of a number, the last in the lowest byte.
#[inline]
fn hex_digits(value: u32) -> u64 {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let halves = (u64::from(value) | u64::from(value) << 16) & 0x0000_ffff_0000_ffff;
    let bytes = (halves | halves << 8) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (bytes | bytes << 4) & (0x0f * ONES);
    let letters = (nibbles + 6 * ONES) >> 4 & ONES;
    nibbles + u64::from(b'0') * ONES + u64::from(b'a' - b'9' - 1) * letters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_out_as_the_formatter_has_them() {
        for value in [0, 9, 0x10, 0xabc_def0, 0x1234_5678_9abc_def0, u64::MAX] {
            let mut text = Vec::new();
            text.hex(value, 0)
                .hex(value, 16)
                .decimal(value, 12)
                .digits::<6>(value as u32);
            let expected = format!(
                "{value:x}{value:16x}{value:12}{:06}",
                value as u32 % 1_000_000
            );
            assert_eq!(String::from_utf8(text).unwrap(), expected);
        }
    }
}
