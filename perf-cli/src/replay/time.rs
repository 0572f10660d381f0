//! Times as text. All are given in nanoseconds.

use crate::text::cells::Put;
use crate::text::putf;

const MICROSECOND: u64 = 1000;
const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1_000_000_000;

/// Seconds with six decimals, rounded down.
pub fn seconds(out: &mut Vec<u8>, time: u64, width: usize) {
    out.decimal(time / SECOND, width.saturating_sub(7))
        .put(b".");
    out.digits::<6>((time % SECOND / MICROSECOND) as u32);
}

/// Milliseconds with three decimals, rounded down.
pub fn milliseconds(out: &mut Vec<u8>, time: u64, width: usize) {
    out.decimal(time / MILLISECOND, width.saturating_sub(4))
        .put(b".")
        .digits::<3>((time % MILLISECOND / MICROSECOND) as u32);
}

/// Milliseconds as C's `%*.3f` rounds them. Only a tie needs floating point.
pub fn rounded_milliseconds(out: &mut Vec<u8>, time: u64, width: usize) {
    const HALF: u64 = MICROSECOND / 2;
    match time % MICROSECOND {
        HALF => putf!(out, "{:width$.3}", as_milliseconds(time)),
        _ => milliseconds(out, time.saturating_add(HALF), width),
    }
}

pub fn as_milliseconds(time: u64) -> f64 {
    time as f64 / MILLISECOND as f64
}

/// A duration in the largest unit that leaves a whole part.
pub fn with_unit(time: u64) -> String {
    let of = |unit: u64| time as f64 / unit as f64;
    match time {
        ..MICROSECOND => format!("{time:6} ns"),
        MICROSECOND..MILLISECOND => format!("{:6.3} us", of(MICROSECOND)),
        MILLISECOND..SECOND => format!("{:6.3} ms", of(MILLISECOND)),
        SECOND.. => format!("{:6.3} s ", of(SECOND)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_that_of_the_formatter() {
        for time in (0..3_000_000).step_by(250).chain([999_999_501, 1 << 50]) {
            let mut text = Vec::new();
            rounded_milliseconds(&mut text, time, 6);
            assert_eq!(text, format!("{:6.3}", as_milliseconds(time)).as_bytes());
        }
    }
}
