//! The grammar of a list of events. It knows no names.

use nom::branch::alt;
use nom::bytes::complete::{is_a, tag, take_while, take_while1};
use nom::character::complete::{alpha1, char, digit1, hex_digit1, multispace0};
use nom::combinator::{consumed, cut, eof, map_opt, opt, recognize};
use nom::error::{ContextError, ErrorKind, ParseError, context};
use nom::multi::{separated_list0, separated_list1};
use nom::sequence::{delimited, preceded, terminated};
use nom::{Finish, Parser};

type Parsed<'a, T> = nom::IResult<&'a str, T, Stuck<'a>>;

/// Where the grammar stopped, and what it wanted there.
struct Stuck<'a> {
    rest: &'a str,
    wanted: Option<&'static str>,
}

impl<'a> ParseError<&'a str> for Stuck<'a> {
    fn from_error_kind(rest: &'a str, _: ErrorKind) -> Self {
        Self { rest, wanted: None }
    }

    fn append(_: &'a str, _: ErrorKind, inner: Self) -> Self {
        inner
    }
}

impl<'a> ContextError<&'a str> for Stuck<'a> {
    fn add_context(rest: &'a str, wanted: &'static str, inner: Self) -> Self {
        let wanted = Some(wanted);
        if inner.wanted.is_some() {
            inner
        } else {
            Self { rest, wanted }
        }
    }
}

/// The events between braces, or one that has none around it.
pub(super) struct Item<'a> {
    pub text: &'a str,
    pub group: Option<Group<'a>>,
    pub events: Vec<Event<'a>>,
}

pub(super) struct Group<'a> {
    pub name: Option<&'a str>,
    pub modifiers: &'a str,
}

#[derive(Clone)]
pub(super) struct Event<'a> {
    pub text: &'a str,
    pub source: Source<'a>,
    /// What stands between slashes, if it has them.
    pub terms: Option<Vec<Term<'a>>>,
    pub modifiers: &'a str,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// An event or a PMU.
    Name(&'a str),
    /// `a:b`: a tracepoint, a type and a configuration, or an event and its modifiers.
    Pair(&'a str, &'a str),
    Breakpoint {
        address: u64,
        length: Option<u64>,
        access: Option<&'a str>,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub name: &'a str,
    pub value: Option<&'a str>,
}

pub(super) fn list(text: &str) -> Result<Vec<Item<'_>>, String> {
    let items = separated_list1(char(','), cut(spaced(item)));
    whole(text, terminated(items, context("a comma", eof)))
}

/// The terms in one of sysfs's `events` files.
pub(super) fn bare_terms(text: &str) -> Result<Vec<Term<'_>>, String> {
    whole(text, terminated(terms, context("a comma", eof)))
}

/// A decimal number, or a hexadecimal one after `0x`.
pub(super) fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn whole<'a, T>(
    text: &'a str,
    mut parser: impl Parser<&'a str, Output = T, Error = Stuck<'a>>,
) -> Result<T, String> {
    let parsed = parser.parse(text).finish().map(|(_, parsed)| parsed);
    parsed.map_err(|Stuck { rest, wanted }| {
        let wanted = wanted.unwrap_or("something else");
        match rest {
            "" => format!("expected {wanted} at the end"),
            _ => format!("expected {wanted} at `{rest}`"),
        }
    })
}

fn spaced<'a, T>(
    inner: impl Parser<&'a str, Output = T, Error = Stuck<'a>>,
) -> impl Parser<&'a str, Output = T, Error = Stuck<'a>> {
    delimited(multispace0, inner, multispace0)
}

fn item(input: &str) -> Parsed<'_, Item<'_>> {
    let alone = event.map(|event| (None, vec![event]));
    let (rest, (text, (group, events))) = consumed(alt((group, alone))).parse(input)?;
    Ok((
        rest,
        Item {
            text,
            group,
            events,
        },
    ))
}

fn group(input: &str) -> Parsed<'_, (Option<Group<'_>>, Vec<Event<'_>>)> {
    let (rest, name) = terminated(opt(name), char('{')).parse(input)?;
    let members = separated_list1(char(','), cut(spaced(event)));
    let members = terminated(members, context("a comma or `}`", char('}')));
    let (rest, (events, modifiers)) = cut((members, modifiers)).parse(rest)?;
    Ok((rest, (Some(Group { name, modifiers }), events)))
}

fn event(input: &str) -> Parsed<'_, Event<'_>> {
    let pair = (name, opt(preceded(char(':'), name))).map(|names| match names {
        (first, Some(second)) => Source::Pair(first, second),
        (only, None) => Source::Name(only),
    });
    let source = context("an event", alt((breakpoint, pair)));
    let closed = terminated(terms, context("a comma or `/`", char('/')));
    let terms = opt(preceded(char('/'), cut(closed)));
    let (rest, (text, (source, terms, modifiers))) =
        consumed((source, terms, modifiers)).parse(input)?;
    Ok((
        rest,
        Event {
            text,
            source,
            terms,
            modifiers,
        },
    ))
}

fn breakpoint(input: &str) -> Parsed<'_, Source<'_>> {
    let number = || map_opt(alt((recognize((tag("0x"), hex_digit1)), digit1)), number);
    let (rest, (address, length, access)) = (
        preceded(tag("mem:"), cut(context("an address of 64 bits", number()))),
        opt(preceded(char('/'), number())),
        opt(preceded(char(':'), is_a("rwx"))),
    )
        .parse(input)?;
    Ok((
        rest,
        Source::Breakpoint {
            address,
            length,
            access,
        },
    ))
}

fn modifiers(input: &str) -> Parsed<'_, &str> {
    let after_colon = preceded(char(':'), cut(context("modifiers", alpha1)));
    opt(alt((after_colon, alpha1)))
        .map(Option::unwrap_or_default)
        .parse(input)
}

fn terms(input: &str) -> Parsed<'_, Vec<Term<'_>>> {
    let word = || take_while1(|letter| is_in_name(letter) || letter == ':');
    let quoted = delimited(char('\''), take_while(|letter| letter != '\''), char('\''));
    let value = preceded(
        char('='),
        cut(spaced(context("a value", alt((quoted, word()))))),
    );
    let term = (spaced(word()), opt(value)).map(|(name, value)| Term { name, value });
    separated_list0(char(','), term).parse(input)
}

fn name(input: &str) -> Parsed<'_, &str> {
    take_while1(is_in_name).parse(input)
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.*?[]!".contains(letter)
}
