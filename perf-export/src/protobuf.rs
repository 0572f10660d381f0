//! Writing the wire format of Protocol Buffers straight into a buffer.

const VARINT: u32 = 0;
const SIZED: u32 = 2;

/// A message that fields are appended to.
pub(crate) trait Message {
    /// A number without a field, as in a packed list.
    fn varint(&mut self, value: u64) -> &mut Self;
    /// An unsigned integer, a boolean or an enum.
    fn uint(&mut self, field: u32, value: impl Into<u64>) -> &mut Self;
    /// An `int32` or `int64`.
    fn int(&mut self, field: u32, value: impl Into<i64>) -> &mut Self;
    /// Bytes or a string.
    fn bytes(&mut self, field: u32, value: impl AsRef<[u8]>) -> &mut Self;
    /// A message or a packed list, which `fill` appends.
    fn nested<R>(&mut self, field: u32, fill: impl FnOnce(&mut Self) -> R) -> &mut Self;
}

impl Message for Vec<u8> {
    #[inline]
    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
        self
    }

    #[inline]
    fn uint(&mut self, field: u32, value: impl Into<u64>) -> &mut Self {
        self.varint((field << 3 | VARINT).into())
            .varint(value.into())
    }

    #[inline]
    fn int(&mut self, field: u32, value: impl Into<i64>) -> &mut Self {
        self.uint(field, value.into().cast_unsigned())
    }

    #[inline]
    fn bytes(&mut self, field: u32, value: impl AsRef<[u8]>) -> &mut Self {
        self.nested(field, |out| out.extend_from_slice(value.as_ref()))
    }

    #[inline]
    fn nested<R>(&mut self, field: u32, fill: impl FnOnce(&mut Self) -> R) -> &mut Self {
        self.varint((field << 3 | SIZED).into()).push(0);
        let start = self.len();
        fill(self);
        let (end, size) = (self.len(), self.len() - start);
        self[start - 1] = size as u8 & 0x7f;
        // Most sizes fit in the byte that was left for them.
        if size >= 0x80 {
            self[start - 1] |= 0x80;
            let more = self.varint(size as u64 >> 7).len() - end;
            self[start..].rotate_right(more);
        }
        self
    }
}

/// Both formats keep 0 for "none", so an index is one less than its id.
#[inline]
pub(crate) fn id(index: u32) -> u64 {
    u64::from(index) + 1
}

#[cfg(test)]
mod tests {
    use super::Message;

    /// The first is the example in the format's documentation.
    #[test]
    fn sizes_take_as_many_bytes_as_they_need() {
        let nested = Vec::new().nested(3, |it| _ = it.uint(1, 150u8)).clone();
        assert_eq!(nested, [0x1a, 0x03, 0x08, 0x96, 0x01]);
        for size in [0, 127, 128, 16_383, 16_384, 70_000] {
            let body: Vec<u8> = (0..size).map(|at| at as u8).collect();
            let mut expected = vec![0x12];
            expected.varint(size).extend(&body);
            assert_eq!(*Vec::new().bytes(2, &body), expected);
        }
        assert_eq!(Vec::new().int(1, -1).len(), 11);
    }
}
