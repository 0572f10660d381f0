//! The names that a `print fmt` gives to the values of its fields.

use super::Printer;
use super::operator::Operator;
use super::program::{Names, Number, NumberNode, Text, TextNode};
use crate::{Field, Format};

/// The entries of a `__print_flags` or `__print_symbolic` whose argument comes from a field.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table<'a> {
    /// That field.
    pub field: &'a Field,
    /// What goes between the names of flags. A table of whole values has none.
    pub delimiter: Option<Vec<u8>>,
    /// Each mask or value, and its name. Flags have a name for 0 if the format has a text for
    /// that, as in `REC->flags ? __print_flags(...) : "none"`.
    pub names: Vec<(u64, Vec<u8>)>,
}

impl Printer {
    /// The tables in the `print fmt` of `format`, which must be the one that this was made from.
    pub fn tables<'a>(&self, format: &'a Format) -> Vec<Table<'a>> {
        let mut tables = Vec::new();
        collect(&self.text, format, &mut tables);
        tables
    }
}

fn collect<'a>(text: &Text, format: &'a Format, tables: &mut Vec<Table<'a>>) {
    let mut add = |number: &Number, delimiter: Option<&[u8]>, names: &Names| {
        let mut fields = format.fields().iter().chain(format.common_fields());
        let field = source(number).and_then(|offset| fields.find(|it| it.offset() == offset));
        tables.extend(field.map(|field| {
            Table {
                field,
                delimiter: delimiter.map(Vec::from),
                names: names
                    .iter()
                    .map(|(value, name)| (*value, name.to_vec()))
                    .collect(),
            }
        }));
    };
    match &**text {
        TextNode::Flags(number, delimiter, names) => add(number, Some(delimiter), names),
        TextNode::Name(number, names, _) => add(number, None, names),
        TextNode::Fitted(_, _, inner) => collect(inner, format, tables),
        TextNode::Sequence(pieces) => pieces
            .iter()
            .for_each(|(_, it)| collect(it, format, tables)),
        TextNode::Choice(condition, then, other) => {
            let first = tables.len();
            collect(then, format, tables);
            if let ([table], TextNode::Literal(name)) = (&mut tables[first..], &**other)
                && table.delimiter.is_some()
                && tested(condition) == Some(table.field.offset())
            {
                table.names.push((0, name.to_vec()));
            }
            collect(other, format, tables);
        }
        _ => {}
    }
}

/// The offset of the first field that a number is computed from.
fn source(number: &Number) -> Option<usize> {
    match &**number {
        NumberNode::Load(offset, _) => Some(*offset),
        NumberNode::Cast(_, inner) | NumberNode::Swap(_, inner) => source(inner),
        NumberNode::Binary(_, _, left, right) => source(left).or_else(|| source(right)),
        _ => None,
    }
}

/// The offset of the field, if a condition only asks whether one is not 0.
fn tested(condition: &Number) -> Option<usize> {
    match &**condition {
        NumberNode::Load(offset, _) => Some(*offset),
        NumberNode::Cast(_, inner) => tested(inner),
        NumberNode::Binary(Operator::Unequal, _, left, right) if right.constant() == Some(0) => {
            tested(left)
        }
        _ => None,
    }
}
