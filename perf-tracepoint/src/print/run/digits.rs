//! Numbers and padding, as the C library's `printf` writes them.

use std::io::Write;

use crate::print::template::{MAX_WIDTH, Style};

#[inline]
pub fn decimal(value: impl itoa::Integer, out: &mut Vec<u8>) {
    match itoa::Buffer::new().format(value).as_bytes() {
        [digit] => out.push(*digit),
        digits => out.extend_from_slice(digits),
    }
}

/// Writes all 16 digits and takes some back, which needs neither a loop nor a call.
#[inline]
pub fn hex(value: u64, out: &mut Vec<u8>) {
    let spare = (value | 1).leading_zeros() / 4;
    let (first, end) = (value << (4 * spare), out.len() + 16 - spare as usize);
    let digits = u128::from(spread((first >> 32) as u32)) << 64 | u128::from(spread(first as u32));
    out.extend_from_slice(&digits.to_be_bytes());
    out.truncate(end);
}

/// The eight digits of a number, a byte each.
#[inline]
fn spread(value: u32) -> u64 {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let halves = (u64::from(value) | u64::from(value) << 16) & 0x0000_ffff_0000_ffff;
    let bytes = (halves | halves << 8) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (bytes | bytes << 4) & (0x0f * ONES);
    let letters = (nibbles + 6 * ONES) >> 4 & ONES;
    nibbles + u64::from(b'0') * ONES + u64::from(b'a' - b'9' - 1) * letters
}

pub fn pointer(address: u64, out: &mut Vec<u8>) {
    if address == 0 {
        return out.extend_from_slice(b"(nil)");
    }
    out.extend_from_slice(b"0x");
    hex(address, out);
}

/// `%d`, `%u`, `%x` or `%o` with any flags. A signed value must be sign-extended.
pub fn integer(style: Style, value: u64, out: &mut Vec<u8>) {
    let (start, is_signed) = (out.len(), matches!(style.letter, b'd' | b'i'));
    let is_negative = is_signed && value.cast_signed() < 0;
    match style.letter {
        _ if is_negative => out.push(b'-'),
        _ if is_signed => out.extend(style.plus),
        b'x' | b'X' if style.alternate && value != 0 => out.extend([b'0', style.letter]),
        _ => {}
    }
    let first_digit = out.len();
    match style.letter {
        _ if value == 0 && style.precision == Some(0) => {}
        b'x' | b'X' => hex(value, out),
        b'o' => _ = write!(out, "{value:o}"),
        _ if is_negative => decimal(value.wrapping_neg(), out),
        _ => decimal(value, out),
    }
    if style.letter == b'X' {
        out[first_digit..].make_ascii_uppercase();
    }
    let least = match style.precision {
        Some(precision) => precision.min(MAX_WIDTH),
        None if style.zeros && !style.left => style.width.saturating_sub(first_digit - start),
        None => 0,
    };
    let marks_octal =
        style.letter == b'o' && style.alternate && out.get(first_digit) != Some(&b'0');
    let zeros = least
        .saturating_sub(out.len() - first_digit)
        .max(marks_octal.into());
    insert(out, first_digit, zeros, b'0');
    fit(
        Style {
            precision: None,
            ..style
        },
        start,
        out,
    );
}

/// Cuts the text from `start` on to the precision, and pads it to the width.
pub fn fit(style: Style, start: usize, out: &mut Vec<u8>) {
    out.truncate(start.saturating_add(style.precision.unwrap_or(usize::MAX)));
    let spaces = style.width.saturating_sub(out.len() - start);
    insert(
        out,
        if style.left { out.len() } else { start },
        spaces,
        b' ',
    );
}

#[inline]
fn insert(out: &mut Vec<u8>, at: usize, count: usize, byte: u8) {
    if count > 0 {
        let end = out.len();
        out.resize(end + count, byte);
        out.copy_within(at..end, at + count);
        out[at..at + count].fill(byte);
    }
}
