//! C's tokens.

use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_while, take_while_m_n, take_while1};
use nom::character::complete::{char as byte, digit1, hex_digit1, oct_digit0, one_of};
use nom::combinator::{map_opt, verify};
use nom::multi::fold_many0;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use crate::Error;

/// Ten times what the longest `print fmt` has.
const MAX_TOKENS: usize = 1 << 19;

/// Longer marks come before those that they start with.
const MARKS: [&str; 45] = [
    "(", ")", ",", "{", "}", "->", "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "[", "]", ".", ";", ":", "?", "=",
    "<", ">", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!",
];

/// An integer constant, with all that decides its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    pub value: u64,
    pub is_decimal: bool,
    pub is_unsigned: bool,
    /// How many `L`s follow it.
    pub longs: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    Number(Literal),
    Character(u8),
    String(Vec<u8>),
    Mark(&'static str),
    End,
}

type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

/// Every token with its offset. The last is [`Token::End`].
pub fn tokens(text: &[u8]) -> Result<Vec<(usize, Token<'_>)>, Error> {
    let (mut found, mut rest) = (Vec::new(), text.trim_ascii_start());
    while let Some(first) = rest.first() {
        if found.len() == MAX_TOKENS {
            return Err(Error::limit(MAX_TOKENS, "tokens"));
        }
        let at = text.len() - rest.len();
        let (parsed, fault) = match first {
            b'0'..=b'9' => (number.map(Token::Number).parse(rest), "a bad number"),
            b'"' => (string.map(Token::String).parse(rest), "an unclosed string"),
            b'\'' => (
                character.map(Token::Character).parse(rest),
                "a bad character constant",
            ),
            _ => (
                alt((mark.map(Token::Mark), name.map(Token::Name))).parse(rest),
                "a stray byte",
            ),
        };
        let (after, token) = parsed.map_err(|_| Error::at(at, fault))?;
        found.push((at, token));
        rest = after.trim_ascii_start();
    }
    found.push((text.len(), Token::End));
    Ok(found)
}

fn mark(input: &[u8]) -> Parsed<'_, &'static str> {
    let found = MARKS
        .into_iter()
        .find(|mark| input.starts_with(mark.as_bytes()));
    let mark = found.ok_or(nom::Err::Error(()))?;
    Ok((&input[mark.len()..], mark))
}

fn name(input: &[u8]) -> Parsed<'_, &str> {
    let word = take_while1(|byte: u8| byte.is_ascii_alphanumeric() || byte == b'_');
    map_opt(word, |word| str::from_utf8(word).ok()).parse(input)
}

fn in_radix(digits: &[u8], radix: u32) -> Option<u64> {
    digits.iter().try_fold(0_u64, |value, digit| {
        let digit = char::from(*digit).to_digit(radix)?;
        value.checked_mul(radix.into())?.checked_add(digit.into())
    })
}

/// An integer in one of C's radixes.
pub fn number(input: &[u8]) -> Parsed<'_, Literal> {
    let digits = alt((
        preceded((byte('0'), one_of("xX")), hex_digit1).map(|digits| (digits, 16)),
        preceded((byte('0'), one_of("bB")), digit1).map(|digits| (digits, 2)),
        preceded(byte('0'), oct_digit0).map(|digits| (digits, 8)),
        digit1.map(|digits| (digits, 10)),
    ));
    let suffix = take_while(|byte: u8| byte.is_ascii_alphanumeric());
    let literal = |((digits, radix), suffix): ((&[u8], u32), &[u8])| {
        let count = |letter| {
            suffix
                .iter()
                .filter(|own| own.eq_ignore_ascii_case(letter))
                .count()
        };
        let (unsigned, longs) = (count(&b'u'), count(&b'l'));
        (unsigned <= 1 && longs <= 2 && unsigned + longs == suffix.len()).then_some(Literal {
            value: in_radix(digits, radix)?,
            is_decimal: radix == 10,
            is_unsigned: unsigned == 1,
            longs,
        })
    };
    map_opt((digits, suffix), literal).parse(input)
}

/// One byte of a string or character constant that ends with `quote`.
fn quoted<'a>(quote: u8) -> impl Parser<&'a [u8], Output = u8, Error = ()> {
    let any = || take(1_usize).map(|bytes: &[u8]| bytes[0]);
    let digits = |most, radix| {
        let digits = take_while_m_n(1, most, move |byte| char::from(byte).is_digit(radix));
        map_opt(digits, move |digits| Some(in_radix(digits, radix)? as u8))
    };
    let named = any().map(|letter| match letter {
        b'n' => b'\n',
        b't' => b'\t',
        b'r' => b'\r',
        other => other,
    });
    let escape = alt((digits(3, 8), preceded(byte('x'), digits(2, 16)), named));
    alt((
        preceded(byte('\\'), escape),
        verify(any(), move |byte| *byte != quote),
    ))
}

fn string(input: &[u8]) -> Parsed<'_, Vec<u8>> {
    let bytes = fold_many0(quoted(b'"'), Vec::new, |mut bytes, byte| {
        bytes.push(byte);
        bytes
    });
    delimited(tag("\""), bytes, tag("\"")).parse(input)
}

fn character(input: &[u8]) -> Parsed<'_, u8> {
    delimited(tag("'"), quoted(b'\''), tag("'")).parse(input)
}
