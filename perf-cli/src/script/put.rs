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
    #[inline]
    fn hex(&mut self, value: u64, width: usize) -> &mut Self {
        let digits = (u64::BITS - (value | 1).leading_zeros()).div_ceil(4) as usize;
        let mut text = [b' '; 16];
        for (shift, digit) in (0..).step_by(4).zip(text.iter_mut().rev().take(digits)) {
            *digit = b"0123456789abcdef"[(value >> shift) as usize & 15];
        }
        self.put(&text[text.len() - digits.max(width)..])
    }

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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_out_as_the_formatter_has_them() {
        for value in [0, 9, 0x10, 0xabc_def0, u64::MAX] {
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
