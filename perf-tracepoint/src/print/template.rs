//! The format string: literal text, and `printf`'s conversions.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_while};
use nom::character::complete::{digit0, one_of};
use nom::combinator::{opt, value};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use crate::Abi;
use crate::abi::Integer;

/// Widths and precisions are cut to this. A whole line of the kernel's has one page.
pub const MAX_WIDTH: usize = 4096;

/// A conversion, apart from the size of its argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    pub letter: u8,
    pub left: bool,
    pub zeros: bool,
    pub alternate: bool,
    /// What goes before a signed number that is not negative.
    pub plus: Option<u8>,
    pub width: usize,
    pub precision: Option<usize>,
}

impl Style {
    /// Whether it has no flag, width or precision.
    pub fn is_plain(self) -> bool {
        self == Self {
            letter: self.letter,
            ..Self::default()
        }
    }

    /// Takes the width from an argument.
    pub fn set_width(&mut self, width: u64) {
        self.left |= (width as i32) < 0;
        self.width = ((width as i32).unsigned_abs() as usize).min(MAX_WIDTH);
    }

    /// Takes the precision from an argument.
    pub fn set_precision(&mut self, precision: u64) {
        self.precision = usize::try_from(precision as i32).ok();
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Conversion<'a> {
    pub style: Style,
    /// Whether the width, and the precision, are arguments.
    pub stars: [bool; 2],
    /// The type of an integer argument.
    pub integer: Integer,
    /// The letters and digits after `%p`.
    pub form: &'a [u8],
}

/// Splits off the text up to the next conversion, in which `%%` is one `%`.
pub fn literal(template: &mut &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    loop {
        (*template, _) = match **template {
            [] => return text,
            [b'%', b'%', ref rest @ ..] => (rest, text.push(b'%')),
            [b'%', _, ..] => return text,
            [byte, ref rest @ ..] => (rest, text.push(byte)),
        };
    }
}

/// A number, or `None` for `*`.
fn amount(input: &[u8]) -> IResult<&[u8], Option<usize>, ()> {
    let append = |sum: usize, digit: &u8| (sum * 10 + usize::from(digit - b'0')).min(MAX_WIDTH);
    let number = digit0.map(|digits: &[u8]| Some(digits.iter().fold(0, append)));
    alt((value(None, tag("*")), number)).parse(input)
}

/// Splits off the conversion at the start, unless the kernel has none like it.
pub fn conversion<'a>(template: &mut &'a [u8], abi: Abi) -> Option<Conversion<'a>> {
    let flags = preceded(tag("%"), take_while(|byte| b"-+ #0".contains(&byte)));
    let precision = opt(preceded(tag("."), amount));
    let length = take_while(|byte| b"hlLzZtjq".contains(&byte));
    let (rest, (flags, width, precision, length, letter)): (_, (&[u8], _, _, &[u8], _)) =
        (flags, amount, precision, length, one_of("diuxXocsp"))
            .parse(*template)
            .ok()?;
    let size = match length {
        b"" => 4,
        b"hh" => 1,
        b"h" => 2,
        b"l" | b"z" | b"Z" | b"t" => abi.long_size(),
        b"ll" | b"L" | b"j" | b"q" => 8,
        _ => return None,
    };
    let in_form = |byte: &&u8| letter == 'p' && byte.is_ascii_alphanumeric();
    let (form, rest) = rest.split_at(rest.iter().take_while(in_form).count());
    *template = rest;
    Some(Conversion {
        style: Style {
            letter: letter as u8,
            left: flags.contains(&b'-'),
            zeros: flags.contains(&b'0'),
            alternate: flags.contains(&b'#'),
            plus: [b'+', b' '].into_iter().find(|flag| flags.contains(flag)),
            width: width.unwrap_or(0),
            precision: precision.flatten(),
        },
        stars: [width.is_none(), precision == Some(None)],
        integer: Integer {
            size,
            signed: matches!(letter, 'd' | 'i'),
        },
        form,
    })
}
