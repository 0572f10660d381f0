//! `__print_flags` and `__print_symbolic`, which name a value by a table.

use super::term::Term;
use crate::abi::Integer;
use crate::print::program::{Names, Text, TextNode};
use crate::{Abi, Error};

/// The names of the masks that `value` has, in the table's order.
pub fn flags(at: usize, value: &Term, delimiter: &Term, entries: &[Term]) -> Result<Term, Error> {
    let delimiter = delimiter.as_literal().unwrap_or_default().into();
    let (value, integer) = value.number()?;
    let bits = value.cast(integer, integer.unsigned())?;
    let masks = table(at, entries, Integer::unsigned)?.into_iter();
    let masks = masks.filter(|(mask, _)| *mask != 0).collect();
    Text::new(TextNode::Flags(bits, delimiter, masks)).map(Term::Text)
}

/// The first name that `value` has, compared as an `unsigned long` at least, or else its digits.
pub fn symbolic(at: usize, value: &Term, entries: &[Term], abi: Abi) -> Result<Term, Error> {
    let (number, integer) = value.number()?;
    let long = Integer {
        size: integer.size.max(abi.long_size()),
        signed: false,
    };
    let mut names = table(at, entries, |_| long)?.into_vec();
    names.sort_by_key(|(value, _)| *value);
    names.dedup_by_key(|(value, _)| *value);
    let unnamed = Text::prefixed_hex(number.clone().cast(integer, integer.unsigned())?)?;
    let key = number.cast(integer, long)?;
    Text::new(TextNode::Name(key, names.into(), unnamed)).map(Term::Text)
}

/// The `{ value, "name" }` entries, with each value cut to the type that `kept` gives for its own.
///
/// As in the kernel, one without a name ends the table. A constant that only the kernel knows
/// names no value.
fn table(at: usize, entries: &[Term], kept: impl Fn(Integer) -> Integer) -> Result<Names, Error> {
    let fault = || Error::at(at, "expected entries like `{ 1, \"name\" }`");
    let mut names = Vec::new();
    for entry in entries {
        let Term::List(members) = entry else {
            return Err(fault());
        };
        let (value, name) = match &members.0[..] {
            [(_, Term::Foreign(_)), _] => continue,
            [(_, value), (_, Term::Foreign(name))] => (value, name.as_bytes()),
            [(_, value), (_, name)] if let Some(name) = name.as_literal() => (value, name),
            _ => break,
        };
        let (value, integer) = value.number()?;
        names.push((
            kept(integer).wrap(value.constant().ok_or_else(fault)?),
            name.into(),
        ));
    }
    Ok(names.into())
}
