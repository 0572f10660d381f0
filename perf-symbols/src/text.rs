//! Lines and numbers in kallsyms files and JIT maps.
//!
//! These are read by hand, not with nom: they run to hundreds of thousands of lines, and every
//! command waits for them.

use std::io::{self, Read};
use std::path::Path;

use crate::Miss;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const CHUNK: usize = 64 << 10;
const MAX_LINE: usize = 16 << 20;

/// Calls `each` with every line that is not blank, without its ending or leading space, and with
/// whether it had an ending.
pub(crate) fn for_each_line(
    mut input: impl Read,
    path: &Path,
    mut each: impl FnMut(&[u8], bool) -> Result<(), Miss>,
) -> Result<(), Miss> {
    let mut deliver = |line: &[u8], is_ended| {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        match line.trim_ascii_start() {
            [] => Ok(()),
            line => each(line, is_ended),
        }
    };
    let mut buffer = vec![0; CHUNK];
    let mut held = 0;
    loop {
        let filled = match input.read(&mut buffer[held..]) {
            Ok(0) => return deliver(&buffer[..held], false),
            Ok(count) => held + count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(Miss::io(path, &error)),
        };
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[held..filled]) {
            deliver(&buffer[start..held + end], true)?;
            start = held + end + 1;
        }
        buffer.copy_within(start..filled, 0);
        held = filled - start;
        if held == MAX_LINE {
            return Err(Miss::TooLarge {
                path: path.into(),
                limit: "16 MiB in one line",
            });
        } else if held == buffer.len() {
            buffer.resize(held * 2, 0);
        }
    }
}

const NOT_HEX: u8 = 0xff;
const HEX_VALUES: [u8; 256] = {
    let mut values = [NOT_HEX; 256];
    let mut byte = 0;
    while byte < values.len() {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};

/// A hexadecimal number, with or without `0x`, and what follows the spaces after it.
#[inline]
pub(crate) fn hex_field(text: &[u8]) -> Option<(u64, &[u8])> {
    let digits = match text {
        [b'0', b'x' | b'X', digits @ ..] => digits,
        _ => text,
    };
    let mut value = 0u64;
    for (index, &byte) in digits.iter().enumerate() {
        let digit = HEX_VALUES[usize::from(byte)];
        if digit == NOT_HEX {
            let rest = digits[index..].trim_ascii_start();
            return (index > 0 && byte.is_ascii_whitespace()).then_some((value, rest));
        } else if value.leading_zeros() < 4 {
            return None;
        }
        value = value << 4 | u64::from(digit);
    }
    None
}
