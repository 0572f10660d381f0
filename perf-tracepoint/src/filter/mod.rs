//! Filter expressions, as tracefs and `perf record --filter` take them.

mod glob;
mod parse;

use std::ops::RangeInclusive;

use crate::{Error, Field, Format, OutOfRecord, Value};

/// A test of a record's fields, such as `prev_pid != 0 && next_comm ~ "kworker*"`.
///
/// | Field | Operators | Operand |
/// |---|---|---|
/// | number | `==` `!=` `<` `<=` `>` `>=` `&` | an integer as in C, compared in the field's type |
/// | number | `==` `!=` `&` | `CPUS{0-3,8}` |
/// | string | `==` `!=` `~` | text in quotes; for `~`, with `*`, `?`, `[a-z]`, and `!` first to negate |
/// | cpumask | `==` `!=` `&` | `CPUS{0-3,8}` |
///
/// Tests are joined with `&&`, `||`, `!` and brackets.
#[derive(Clone, Debug)]
pub struct Filter(Test);

#[derive(Clone, Debug)]
enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Number(Field, Relation, u64),
    Text(Field, Vec<u8>),
    Pattern(Field, Vec<u8>),
    /// Whether the field is, or with `false` only meets, a set of CPUs in ranges that are apart.
    Cpus(Field, bool, Vec<RangeInclusive<u64>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Relation {
    Equal,
    Less,
    Greater,
    SharesBits,
}

impl Filter {
    /// Compiles `text` for the records of `format`.
    pub fn new(format: &Format, text: &str) -> Result<Self, Error> {
        parse::parse(format, text).map(Self)
    }

    /// Whether a record passes.
    pub fn matches(&self, record: &[u8]) -> Result<bool, OutOfRecord> {
        self.0.holds(record)
    }
}

impl Test {
    fn holds(&self, record: &[u8]) -> Result<bool, OutOfRecord> {
        Ok(match self {
            Self::Any(tests) | Self::All(tests) => {
                let decisive = matches!(self, Self::Any(_));
                for test in tests {
                    if test.holds(record)? == decisive {
                        return Ok(decisive);
                    }
                }
                !decisive
            }
            Self::Not(test) => !test.holds(record)?,
            Self::Number(field, relation, operand) => {
                let value = field.integer(record)?;
                let order = match field.is_signed() {
                    true => value.cast_signed().cmp(&operand.cast_signed()),
                    false => value.cmp(operand),
                };
                match relation {
                    Relation::Equal => order.is_eq(),
                    Relation::Less => order.is_lt(),
                    Relation::Greater => order.is_gt(),
                    Relation::SharesBits => value & operand != 0,
                }
            }
            Self::Text(field, text) => field.string(record)? == text,
            Self::Pattern(field, pattern) => glob::matches(pattern, field.string(record)?),
            Self::Cpus(field, is_exact, ranges) => {
                let cpus: Vec<u64> = match field.value(record)? {
                    Value::CpuMask(mask) => mask.iter().map(|cpu| cpu as u64).collect(),
                    _ => vec![field.integer(record)?],
                };
                if *is_exact {
                    cpus.into_iter().eq(ranges.iter().cloned().flatten())
                } else {
                    cpus.iter()
                        .any(|cpu| ranges.iter().any(|range| range.contains(cpu)))
                }
            }
        })
    }

    fn negated_if(self, negate: bool) -> Self {
        if negate { Self::Not(self.into()) } else { self }
    }
}
