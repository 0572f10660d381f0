//! The grammar of filters.

use std::ops::RangeInclusive;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while1};
use nom::character::complete::{multispace0, u32 as decimal};
use nom::combinator::{eof, opt, verify};
use nom::multi::separated_list1;
use nom::sequence::{delimited, preceded};

use super::{Relation, Test};
use crate::print::syntax::token;
use crate::{Error, Field, Format, Kind};

/// The kernel takes a page.
const MAX_SIZE: usize = 64 << 10;
const MAX_NESTING: usize = 96;

pub fn parse(format: &Format, text: &str) -> Result<Test, Error> {
    if text.len() > MAX_SIZE {
        return Err(Error::limit(MAX_SIZE, "bytes in a filter"));
    }
    let mut input = Input {
        format,
        size: text.len(),
        rest: text.as_bytes(),
    };
    let test = input.any(0)?;
    input.read("`&&` or `||`", eof)?;
    Ok(test)
}

struct Input<'a> {
    format: &'a Format,
    size: usize,
    rest: &'a [u8],
}

impl<'a> Input<'a> {
    fn at(&self) -> usize {
        self.size - self.rest.trim_ascii_start().len()
    }

    fn read<T>(
        &mut self,
        expected: &str,
        parser: impl Parser<&'a [u8], Output = T, Error = ()>,
    ) -> Result<T, Error> {
        let parsed = preceded(multispace0, parser).parse_complete(self.rest);
        let (rest, value) =
            parsed.map_err(|_| Error::at(self.at(), format!("expected {expected}")))?;
        self.rest = rest;
        Ok(value)
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.read("", tag(mark)).is_ok()
    }

    fn any(&mut self, nesting: usize) -> Result<Test, Error> {
        let mut choices = Vec::new();
        loop {
            let mut tests = vec![self.unary(nesting)?];
            while self.eat("&&") {
                tests.push(self.unary(nesting)?);
            }
            choices.push(Test::All(tests));
            if !self.eat("||") {
                return Ok(Test::Any(choices));
            }
        }
    }

    fn unary(&mut self, nesting: usize) -> Result<Test, Error> {
        if nesting == MAX_NESTING {
            Err(Error::limit(MAX_NESTING, "levels of nesting"))
        } else if self.eat("!") {
            Ok(self.unary(nesting + 1)?.negated_if(true))
        } else if self.eat("(") {
            let test = self.any(nesting + 1)?;
            self.read("`)`", tag(")")).map(|_| test)
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Result<Test, Error> {
        let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_.".contains(&byte);
        let at = self.at();
        let name = String::from_utf8_lossy(self.read("a field", take_while1(in_name))?);
        let field = self.format.field(&name).cloned();
        let field = field.ok_or_else(|| Error::at(at, format!("there is no field `{name}`")))?;
        let at = self.at();
        let mut operators = ["==", "!=", "<=", ">=", "<", ">", "&", "~"].into_iter();
        let operator = operators.find(|mark| self.eat(mark));
        let operator = operator.ok_or_else(|| Error::at(at, "expected a comparison"))?;
        let is_set = (field.is_number() || field.kind() == Kind::CpuMask) && self.eat("CPUS");
        let test = match (operator, field.kind()) {
            ("==" | "!=" | "&", _) if is_set => Test::Cpus(field, operator != "&", self.cpus()?),
            ("==" | "!=", Kind::String) => Test::Text(field, self.text()?.into()),
            ("~", Kind::String) => match self.text()? {
                [b'!', pattern @ ..] => Test::Pattern(field, pattern.into()).negated_if(true),
                pattern => Test::Pattern(field, pattern.into()),
            },
            _ if field.is_number() && !is_set && operator != "~" => {
                let relation = match operator {
                    "<" | ">=" => Relation::Less,
                    ">" | "<=" => Relation::Greater,
                    "&" => Relation::SharesBits,
                    _ => Relation::Equal,
                };
                let operand = self.number(&field)?;
                Test::Number(field, relation, operand)
            }
            _ => {
                return Err(Error::at(
                    at,
                    format!("`{name}` cannot be compared like this"),
                ));
            }
        };
        Ok(test.negated_if(matches!(operator, "!=" | "<=" | ">=")))
    }

    fn number(&mut self, field: &Field) -> Result<u64, Error> {
        let (minus, literal) = self.read("a number", (opt(tag("-")), token::number))?;
        Ok(field
            .element()
            .wrap(minus.map_or(literal.value, |_| literal.value.wrapping_neg())))
    }

    fn text(&mut self) -> Result<&'a [u8], Error> {
        let quoted = |quote: &'static str| {
            delimited(
                tag(quote),
                take_till(move |byte| byte == quote.as_bytes()[0]),
                tag(quote),
            )
        };
        self.read("text in quotes", alt((quoted("\""), quoted("'"))))
    }

    /// Ranges in order, joined where they overlap.
    fn cpus(&mut self) -> Result<Vec<RangeInclusive<u64>>, Error> {
        let range = (decimal, opt(preceded(tag("-"), decimal)));
        let range = range.map(|(first, last)| (u64::from(first), u64::from(last.unwrap_or(first))));
        let list = separated_list1(tag(","), verify(range, |(first, last)| first <= last));
        let mut ranges = self.read("a list like `{0-3,8}`", delimited(tag("{"), list, tag("}")))?;
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            kept.1 = if overlaps { kept.1.max(next.1) } else { kept.1 };
            overlaps
        });
        Ok(ranges
            .into_iter()
            .map(|(first, last)| first..=last)
            .collect())
    }
}
