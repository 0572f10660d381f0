//! The byte order and word size of the traced kernel.

/// The byte order of a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::exhaustive_enums, reason = "there is no third order")]
pub enum Endian {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

impl Endian {
    /// Reads an integer from the first eight bytes, or fewer.
    #[inline]
    pub(crate) fn read(self, bytes: &[u8]) -> u64 {
        let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        match (self, bytes) {
            (Self::Little, &[a, b, c, d, e, f, g, h, ..]) => {
                u64::from_le_bytes([a, b, c, d, e, f, g, h])
            }
            (Self::Little, &[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
            (Self::Little, _) => bytes.iter().rev().fold(0, append),
            (Self::Big, _) => bytes.iter().take(8).fold(0, append),
        }
    }
}

/// How the traced kernel lays out its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Abi {
    endian: Endian,
    is_64_bit: bool,
}

impl Abi {
    /// That of this program.
    pub const NATIVE: Self = Self {
        endian: if cfg!(target_endian = "big") {
            Endian::Big
        } else {
            Endian::Little
        },
        is_64_bit: cfg!(target_pointer_width = "64"),
    };

    /// A kernel whose `long` has `long_size` bytes. Any size but 4 counts as 8.
    pub const fn new(endian: Endian, long_size: usize) -> Self {
        Self {
            endian,
            is_64_bit: long_size != 4,
        }
    }

    /// The byte order.
    pub const fn endian(self) -> Endian {
        self.endian
    }

    /// The size in bytes of a `long` and of a pointer.
    pub const fn long_size(self) -> usize {
        if self.is_64_bit { 8 } else { 4 }
    }

    /// The C integer type that these words name, such as `const unsigned long` or `__le32`.
    pub(crate) fn integer<'a>(self, words: impl IntoIterator<Item = &'a str>) -> Option<Integer> {
        let (mut size, mut signed, mut longs) = (None, None, 0);
        for word in words {
            match word {
                "const" | "volatile" => {}
                "signed" | "unsigned" => signed = Some(word == "signed"),
                "char" => size = Some(1),
                "short" => size = Some(2),
                "int" => size = size.or(Some(4)),
                "long" => longs += 1,
                _ => return self.typedef(word),
            }
        }
        let size = match longs {
            0 => size.or(signed.map(|_| 4))?,
            1 => self.long_size(),
            _ => 8,
        };
        // The kernel is built with an unsigned `char`.
        Some(Integer {
            size,
            signed: signed.unwrap_or(size > 1),
        })
    }

    fn typedef(self, name: &str) -> Option<Integer> {
        let (size, signed) = match name.trim_start_matches('_') {
            "u8" | "uint8_t" | "u_char" | "bool" | "Bool" | "blk_status_t" => (1, false),
            "s8" | "int8_t" => (1, true),
            "u16" | "uint16_t" | "le16" | "be16" | "umode_t" => (2, false),
            "s16" | "int16_t" => (2, true),
            "u32" | "uint32_t" | "le32" | "be32" | "uint" | "dev_t" | "gfp_t" | "uid_t"
            | "gid_t" | "fmode_t" | "isolate_mode_t" => (4, false),
            "s32" | "int32_t" | "pid_t" => (4, true),
            "u64" | "uint64_t" | "le64" | "be64" => (8, false),
            "s64" | "int64_t" | "loff_t" | "ktime_t" | "time64_t" => (8, true),
            "size_t" | "ulong" | "uintptr_t" | "vm_flags_t" => (self.long_size(), false),
            "ssize_t" | "ptrdiff_t" => (self.long_size(), true),
            _ => return None,
        };
        Some(Integer { size, signed })
    }
}

/// A C integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Integer {
    pub size: usize,
    pub signed: bool,
}

impl Integer {
    /// The type of this size that has no sign.
    pub fn unsigned(self) -> Self {
        Self {
            signed: false,
            ..self
        }
    }

    /// Cuts `value` to this type, and widens it again.
    #[inline]
    pub fn wrap(self, value: u64) -> u64 {
        let spare = 64 - 8 * self.size.clamp(1, 8) as u32;
        if self.signed {
            ((value << spare).cast_signed() >> spare).cast_unsigned()
        } else {
            value << spare >> spare
        }
    }
}
