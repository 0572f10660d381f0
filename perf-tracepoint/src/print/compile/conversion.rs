//! Pairing the conversions of a format string with its arguments.

use std::collections::HashMap;

use super::Compiler;
use super::term::{Data, INT, Term, WIDE, count};
use crate::print::operator::Operator;
use crate::print::program::{Ipv6, Notation, Number, NumberNode, Stars, Text, TextNode};
use crate::print::template::{self, Conversion, Style};
use crate::{Endian, Error, Version};

impl Compiler<'_> {
    /// The text for a format string and its arguments. Those that are just a field go in `fields`.
    pub(super) fn printf(
        &self,
        at: usize,
        terms: &[Term],
        fields: &mut HashMap<usize, Text>,
    ) -> Result<Text, Error> {
        let mut terms = terms.iter();
        let string = terms.next().and_then(Term::as_literal);
        let mut rest = string.ok_or_else(|| Error::at(at, "expected a format string"))?;
        let mut pieces = Vec::new();
        loop {
            let lead = template::literal(&mut rest);
            if rest.is_empty() {
                pieces.extend((!lead.is_empty()).then(|| (Vec::new(), Text::literal(lead))));
                return Text::sequence(pieces);
            }
            let start = &rest[..rest.len().min(8)];
            let fault = |what| Error::at(at, format!("{what} at `{}`", start.escape_ascii()));
            let conversion = template::conversion(&mut rest, self.abi)
                .ok_or_else(|| fault("a bad conversion"))?;
            let mut argument = || terms.next().ok_or_else(|| fault("the arguments run out"));
            let mut star = |is_star: bool| is_star.then(|| argument()?.converted(INT)).transpose();
            let stars = [star(conversion.stars[0])?, star(conversion.stars[1])?];
            let term = argument()?;
            let text = term.text(&|term| self.conversion(conversion, &stars, term))?;
            if let Some(offset) = field_offset(term) {
                let prefix = if lead.ends_with(b"0x") { "0x" } else { "" };
                fields
                    .entry(offset)
                    .or_insert(Text::sequence([(prefix, text.clone())])?);
            }
            pieces.push((lead, text));
        }
    }

    fn conversion(
        &self,
        conversion: Conversion<'_>,
        stars: &Stars,
        term: &Term,
    ) -> Result<Text, Error> {
        let Conversion { style, integer, .. } = conversion;
        if style.letter == b'c' || style.plus.is_some() {
            self.format
                .compat()
                .require(Version::V1_7_3, "%c or the + flag")?;
        }
        let is_plain = style.is_plain() && stars.iter().all(Option::is_none);
        let text = match (style.letter, term) {
            (b's', _) => string(term)?,
            // A call that cannot be made is shown whatever its result would have been.
            (_, Term::Text(text)) if term.as_literal().is_none() => return Ok(text.clone()),
            (b'c', _) => Text::new(TextNode::Character(term.number()?.0))?,
            (b'p', _) => return self.pointer(conversion, stars, term),
            (letter, _) => {
                let number = term.converted(integer)?;
                return Text::new(match (letter, is_plain) {
                    (b'd' | b'i', true) => TextNode::Signed(number),
                    (b'u', true) => TextNode::Unsigned(number),
                    (b'x', true) => TextNode::Hex(number),
                    _ => TextNode::Integer(style, stars.clone(), number),
                });
            }
        };
        match is_plain {
            true => Ok(text),
            false => Text::new(TextNode::Fitted(style, stars.clone(), text)),
        }
    }

    /// `%p`, and the kernel's forms of it.
    fn pointer(
        &self,
        conversion: Conversion<'_>,
        stars: &Stars,
        term: &Term,
    ) -> Result<Text, Error> {
        let Conversion { style, form, .. } = conversion;
        let address = || term.converted(self.unsigned_long());
        let data = term.data();
        // For these forms, the width is the size of the data.
        if let ([b'h' | b'b' | b'E', ..], Some(data)) = (form, &data) {
            let width = stars[0]
                .clone()
                .unwrap_or_else(|| Number::of(style.width.max(1) as u64));
            return self.sized(form, data, count(&Term::Integer(width, INT))?);
        }
        let text = match (form, &data) {
            ([b'f', b'w', ..], _) => Text::new(TextNode::Pointer(address()?))?,
            ([b's' | b'f', ..], _) => Text::new(TextNode::Symbol(address()?, false))?,
            ([b'S' | b'F' | b'B', ..], _) => Text::new(TextNode::Symbol(address()?, true))?,
            ([b'a', ..], Some(data)) => {
                let digits = Style {
                    letter: b'x',
                    precision: Some(2 * data.element.size),
                    ..Style::default()
                };
                let number = data.read(self.abi)?.number()?.0;
                Text::sequence([(
                    "0x",
                    Text::new(TextNode::Integer(digits, [None, None], number))?,
                )])?
            }
            (_, Some(data)) if let Some((notation, size)) = self.notation(form) => {
                let span =
                    size.map_or(Ok(data.span.clone()), |size| data.first(Number::of(size)))?;
                Text::new(TextNode::Bytes(notation, span))?
            }
            // Where the record was in the kernel's memory says nothing.
            (_, Some(data)) if matches!(term, Term::Data(_)) => {
                Text::new(TextNode::Bytes(Notation::Hex(None), data.span.clone()))?
            }
            _ => Text::new(TextNode::Pointer(address()?))?,
        };
        match (style.width, &stars[0]) {
            (0, None) => Ok(text),
            _ => Text::new(TextNode::Fitted(
                Style {
                    precision: None,
                    ..style
                },
                [stars[0].clone(), None],
                text,
            )),
        }
    }

    /// `%*ph`, `%*pb` and `%*pE`.
    fn sized(&self, form: &[u8], data: &Data, width: Number) -> Result<Text, Error> {
        let notation = match form {
            [b'h', b'C', ..] => Notation::Hex(Some(b':')),
            [b'h', b'D', ..] => Notation::Hex(Some(b'-')),
            [b'h', b'N', ..] => Notation::Hex(None),
            [b'h', ..] => Notation::Hex(Some(b' ')),
            [b'b', b'l', ..] => Notation::BitList,
            [b'b', ..] => Notation::Bitmask,
            _ => Notation::Escaped,
        };
        let length = if form[0] == b'b' {
            let (size, wide) = (self.abi.long_size() as u64, |operator, a, b| {
                Number::binary(operator, WIDE, a, Number::of(b))
            });
            let words = wide(
                Operator::Divide,
                wide(Operator::Add, width, 8 * size - 1)?,
                8 * size,
            )?;
            wide(Operator::Multiply, words, size)?
        } else {
            width
        };
        Text::new(TextNode::Bytes(notation, data.at_most(length)?))
    }

    /// The notation for an address or an id, and its size if that is fixed.
    fn notation(&self, form: &[u8]) -> Option<(Notation, Option<u64>)> {
        let (kind, options) = form.split_first()?;
        let (has, padded) = (|letter| options.contains(&letter), *kind == b'i');
        let ipv6 = match (padded, has(b'c')) {
            (true, _) => Ipv6::Bare,
            (_, true) => Ipv6::Compressed,
            _ => Ipv6::Full,
        };
        Some(match (kind, options.first()) {
            (b'M', Some(b'F')) => (Notation::Hex(Some(b'-')), Some(6)),
            (b'M' | b'm', Some(b'R')) => (
                Notation::ReversedHex((*kind == b'M').then_some(b':')),
                Some(6),
            ),
            (b'M' | b'm', _) => (Notation::Hex((*kind == b'M').then_some(b':')), Some(6)),
            (b'I' | b'i', Some(b'4')) => {
                let reversed = has(b'l') || has(b'h') && self.abi.endian() == Endian::Little;
                (Notation::Ipv4 { padded, reversed }, Some(4))
            }
            (b'I' | b'i', Some(b'6')) => (Notation::Ipv6(ipv6), Some(16)),
            (b'I' | b'i', Some(b'S')) => (
                Notation::Socket {
                    port: has(b'p'),
                    padded,
                    ipv6,
                },
                None,
            ),
            (b'U', case) => {
                let (little, upper) = (
                    matches!(case, Some(b'l' | b'L')),
                    matches!(case, Some(b'L' | b'B')),
                );
                (Notation::Uuid { little, upper }, Some(16))
            }
            _ => return None,
        })
    }
}

/// `%s`
fn string(term: &Term) -> Result<Text, Error> {
    match term {
        Term::Text(text) => Ok(text.clone()),
        Term::Data(data) => Text::new(TextNode::String(data.span.clone())),
        Term::Foreign(name) => Ok(Text::literal(&**name)),
        // A small number is no address: its bytes are the text.
        Term::Integer(_, integer)
            if integer.size < INT.size
                && let Some(data) = term.data() =>
        {
            Text::new(TextNode::String(data.span))
        }
        _ => match term.number()? {
            (number, _) if number.constant() == Some(0) => Ok(Text::literal("")),
            (number, _) => Text::new(TextNode::KernelString(number)),
        },
    }
}

/// The offset of the field that a term is, casts aside.
fn field_offset(term: &Term) -> Option<usize> {
    let (Term::Integer(number, _) | Term::Pointer(number, _)) = term else {
        return None;
    };
    let mut number = number;
    loop {
        match &**number {
            NumberNode::Cast(_, inner) => number = inner,
            NumberNode::Load(offset, _) => return Some(*offset),
            _ => return None,
        }
    }
}
