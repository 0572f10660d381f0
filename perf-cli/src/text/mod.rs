//! perf's words for the contents of a recording, where several commands print them.

pub mod attr;
pub mod branch;
pub mod cells;
pub mod events;
pub mod memory;
pub mod record;
pub mod registers;
pub mod synth;

use std::fmt::{self, Display};
use std::io::Write;

/// Appends each piece to a `Vec<u8>`. Unlike `write!`, it takes names that are not UTF-8.
macro_rules! put {
    ($out:expr, $($piece:expr),+ $(,)?) => {{
        $($crate::text::Piece::append_to(&$piece, $out);)+
    }};
}

/// `write!` for a `Vec<u8>`, which cannot fail.
macro_rules! putf {
    ($out:expr, $($format:tt)+) => {
        $crate::text::Piece::append_to(&format_args!($($format)+), $out)
    };
}

pub(crate) use {put, putf};

/// What [`put!`] can append.
pub trait Piece {
    fn append_to(&self, out: &mut Vec<u8>);
}

impl<T: Piece + ?Sized> Piece for &T {
    #[inline]
    fn append_to(&self, out: &mut Vec<u8>) {
        T::append_to(self, out);
    }
}

impl Piece for fmt::Arguments<'_> {
    fn append_to(&self, out: &mut Vec<u8>) {
        let _ = out.write_fmt(*self);
    }
}

macro_rules! pieces {
    ($($kind:ty),+ => |$value:ident| $bytes:expr) => {$(
        impl Piece for $kind {
            #[inline]
            fn append_to(&self, out: &mut Vec<u8>) {
                let $value = self;
                out.extend_from_slice($bytes);
            }
        }
    )+};
}

pieces!(str, String, [u8], Vec<u8> => |text| text.as_ref());
pieces!(u16, u32, u64, usize, i32, i64 => |number| itoa::Buffer::new().format(*number).as_bytes());

/// A number as C's `%#x` prints it, where zero has no `0x`.
#[derive(Clone, Copy)]
pub struct Hex(pub u64);

impl Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => f.write_str("0"),
            value => write!(f, "{value:#x}"),
        }
    }
}

impl Piece for Hex {
    fn append_to(&self, out: &mut Vec<u8>) {
        putf!(out, "{self}");
    }
}

/// Appends the items with `separator` between them.
pub fn join(out: &mut Vec<u8>, separator: &str, items: impl IntoIterator<Item: Piece>) {
    for (index, item) in items.into_iter().enumerate() {
        put!(out, if index == 0 { "" } else { separator }, item);
    }
}

/// Appends text that begins at this column, with spaces in place of its tabs.
pub fn expand_tabs(out: &mut Vec<u8>, column: usize, text: &[u8]) {
    const STOP: usize = 8;
    let start = out.len();
    for (index, piece) in text.split(|byte| *byte == b'\t').enumerate() {
        if index > 0 {
            out.resize(out.len() + STOP - (column + out.len() - start) % STOP, b' ');
        }
        out.extend_from_slice(piece);
    }
}

/// Numbers such as CPUs, with each run shortened: `0-3,8`.
pub fn number_ranges(numbers: impl IntoIterator<Item = i64>) -> String {
    let numbers: Vec<i64> = numbers.into_iter().collect();
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    let runs = runs.map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

/// What `perf record -k` calls a `CLOCK_*` value.
pub fn clock_name(id: u32) -> &'static str {
    match id {
        0 => "realtime",
        1 => "monotonic",
        4 => "monotonic_raw",
        7 => "boottime",
        11 => "tai",
        _ => "(not found)",
    }
}

/// `time` in this machine's zone, by a `strftime` format.
pub fn local_time(time: jiff::Timestamp, format: &str) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime(format)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_keep_their_bytes() {
        let out = &mut Vec::new();
        put!(out, "a", b"\xff".as_slice(), -1, Hex(0), Hex(255));
        assert_eq!(out, b"a\xff-100xff");
    }

    #[test]
    fn runs_are_shortened() {
        assert_eq!(number_ranges([0, 1, 2, 4, 6, 7]), "0-2,4,6-7");
    }
}
