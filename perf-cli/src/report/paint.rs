//! Percentages, and their colours.

use std::io::{self, IsTerminal};

use anyhow::bail;

use crate::config::Config;
use crate::context::variable;
use crate::terminal::Output;
use crate::text::{put, putf};

const RED_FROM: f64 = 5.0;
const GREEN_ABOVE: f64 = 0.5;

/// The output escapes control characters for a terminal, so a change of colour travels in the text
/// as this byte and an index into `CODES`. A name that imitates one can do no more than that.
const MARK: u8 = 0;
const CODES: [(Tint, &str); 6] = [
    (Tint::Plain, "\x1b[m"),
    (Tint::Top, "\x1b[31m"),
    (Tint::Medium, "\x1b[32m"),
    (Tint::Address, "\x1b[35m"),
    (Tint::Code, "\x1b[34m"),
    (Tint::Source, "\x1b[36m"),
];

/// What a colour stands for, in the order of `CODES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tint {
    Plain,
    Top,
    Medium,
    Address,
    Code,
    Source,
}

/// The runs of a text that [`Paint`] may have coloured.
#[cfg(feature = "tui")]
pub fn pieces(text: &[u8]) -> impl Iterator<Item = (Tint, &[u8])> {
    let mut runs = text.split(|byte| *byte == MARK);
    let first = runs.next().map(|run| (Tint::Plain, run));
    // The index of `Plain` is a mark too, and leaves an empty run.
    let mut is_plain = false;
    first.into_iter().chain(runs.filter_map(move |run| {
        if std::mem::replace(&mut is_plain, false) {
            return Some((Tint::Plain, run));
        }
        is_plain = run.is_empty();
        let (index, run) = run.split_first()?;
        Some((
            CODES
                .get(usize::from(*index))
                .map_or(Tint::Plain, |it| it.0),
            run,
        ))
    }))
}

/// Whether percentages are coloured.
#[derive(Clone, Copy)]
pub struct Paint(bool);

impl Paint {
    pub const NONE: Self = Self(false);
    #[cfg(feature = "tui")]
    pub const ALWAYS: Self = Self(true);

    pub fn new(option: Option<&str>, config: &Config) -> anyhow::Result<Self> {
        let on_terminal =
            || io::stdout().is_terminal() && variable("TERM").is_some_and(|name| name != "dumb");
        let read = |word: &str| match word.to_ascii_lowercase().as_str() {
            "always" => Ok(true),
            "never" | "false" | "no" | "off" | "0" => Ok(false),
            "auto" | "true" | "yes" | "on" | "1" => Ok(on_terminal()),
            _ => bail!("`{word}` is not a time to use colour: always, never or auto"),
        };
        // As in perf, only the option can send colour to a file or a pipe.
        let usual = config.with("color.ui", read)?.unwrap_or(true) && on_terminal();
        Ok(Self(option.map_or(Ok(usual), read)?))
    }

    #[cfg(feature = "tracepoint")]
    pub fn is_on(self) -> bool {
        self.0
    }

    /// Appends what `text` writes in the colour of `percent`. Returns the length of that text.
    #[inline]
    pub fn with(self, out: &mut Vec<u8>, percent: f64, text: impl FnOnce(&mut Vec<u8>)) -> usize {
        let tint = match percent {
            RED_FROM.. => Tint::Top,
            _ if percent > GREEN_ABOVE => Tint::Medium,
            _ => Tint::Plain,
        };
        self.tinted(out, tint, text)
    }

    /// The same for any colour.
    #[inline]
    pub fn tinted(self, out: &mut Vec<u8>, tint: Tint, text: impl FnOnce(&mut Vec<u8>)) -> usize {
        let coloured = self.0 && tint != Tint::Plain;
        if coloured {
            out.extend([MARK, tint as u8]);
        }
        let start = out.len();
        text(out);
        let length = out.len() - start;
        if coloured {
            out.extend([MARK, Tint::Plain as u8]);
        }
        length
    }

    /// Writes text that may have been coloured by [`with`](Self::with).
    pub fn write(self, output: &mut Output, mut text: &[u8]) -> io::Result<()> {
        while self.0
            && let Some(at) = memchr::memchr(MARK, text)
        {
            io::Write::write_all(output, &text[..at])?;
            if let Some((_, code)) = text
                .get(at + 1)
                .and_then(|index| CODES.get(usize::from(*index)))
            {
                output.control(code)?;
            }
            text = text.get(at + 2..).unwrap_or_default();
        }
        io::Write::write_all(output, text)
    }
}

pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        0.0
    } else {
        part as f64 * 100.0 / whole as f64
    }
}

/// Appends what C's `%*.2f%%` would. Exact formatting is slow, and only matters near a tie.
pub fn put_percent(out: &mut Vec<u8>, width: usize, percent: f64) {
    const NEAR: f64 = 1e-6;
    let scaled = percent * 100.0;
    let hundredths = (scaled + 0.5) as u32;
    if !(0.0..1e6).contains(&scaled) || (scaled - f64::from(hundredths)).abs() > 0.5 - NEAR {
        return putf!(out, "{percent:width$.2}%");
    }
    let mut digits = itoa::Buffer::new();
    let whole = digits.format(hundredths / 100);
    out.resize(out.len() + width.saturating_sub(whole.len() + 3), b' ');
    put!(out, whole);
    out.extend([
        b'.',
        b'0' + (hundredths / 10 % 10) as u8,
        b'0' + (hundredths % 10) as u8,
        b'%',
    ]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_percentage_is_the_exact_one() {
        for (part, whole) in
            (0..=1600).flat_map(|part| [(part, 1600), (part, 20_000), (part, 7), (part << 40, 3)])
        {
            let (mut text, value) = (Vec::new(), percent(part, whole));
            put_percent(&mut text, 6, value);
            assert_eq!(String::from_utf8(text).unwrap(), format!("{value:6.2}%"));
        }
    }
}
