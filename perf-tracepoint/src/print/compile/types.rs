//! The types of constants, casts and `sizeof`.

use super::Compiler;
use super::term::{BYTE, Data, INT, Term};
use crate::abi::Integer;
use crate::print::operator::Operator;
use crate::print::program::Number;
use crate::print::syntax::token::Literal;
use crate::print::syntax::tree::{Base, Expression, Type};
use crate::{Error, Kind, Storage};

/// As much of a type as can change a value.
#[derive(Clone, Copy)]
pub enum Shape {
    Integer(Integer),
    Bool,
    /// A pointer, to this if that is known.
    Pointer(Option<Integer>),
    /// A structure, or a typedef that only the kernel knows. It leaves a value as it is.
    Opaque,
}

impl<'a> Compiler<'a> {
    pub(super) fn unsigned_long(&self) -> Integer {
        Integer {
            size: self.abi.long_size(),
            signed: false,
        }
    }

    /// A constant has the first type that holds it.
    pub(super) fn literal(&self, literal: Literal) -> Term {
        let sizes = [INT.size, self.abi.long_size(), 8]
            .into_iter()
            .skip(literal.longs);
        let mut types = sizes.flat_map(|size| [true, false].map(|signed| Integer { size, signed }));
        let fits = |integer: &Integer| {
            let allowed = match integer.signed {
                true => !literal.is_unsigned,
                false => literal.is_unsigned || !literal.is_decimal,
            };
            allowed
                && literal.value
                    <= u64::MAX >> (64 - 8 * integer.size + usize::from(integer.signed))
        };
        Term::Integer(
            Number::of(literal.value),
            types.find(fits).unwrap_or(super::term::WIDE),
        )
    }

    pub(super) fn shape(&mut self, base: &'a Base<'a>) -> Result<Shape, Error> {
        Ok(match base {
            Base::Words(words) => match words[..] {
                ["bool" | "_Bool"] => Shape::Bool,
                ["enum", ..] => Shape::Integer(INT),
                _ => self
                    .integer_named(words)?
                    .map_or(Shape::Opaque, Shape::Integer),
            },
            Base::Of(operand) => match self.term(operand)? {
                Term::Integer(_, integer) => Shape::Integer(integer),
                Term::Pointer(..) => Shape::Pointer(None),
                _ => Shape::Opaque,
            },
            Base::Assertion => Shape::Opaque,
        })
    }

    /// A field that has a typedef as its type tells what that is.
    fn integer_named(&mut self, words: &[&str]) -> Result<Option<Integer>, Error> {
        let (known, [name]) = (self.abi.integer(words.iter().copied()), words) else {
            return Ok(self.abi.integer(words.iter().copied()));
        };
        if known.is_some() || *name == "void" {
            return Ok(known);
        }
        self.spend(self.fields.len())?;
        let mut fields = self.format.fields().iter();
        let alike = fields.find(|field| {
            field.type_name() == *name
                && (field.kind(), field.storage()) == (Kind::Integer, Storage::Fixed)
        });
        Ok(alike.map(crate::Field::element))
    }

    pub(super) fn cast(
        &mut self,
        kind: &'a Type<'a>,
        operand: &'a Expression<'a>,
    ) -> Result<Term, Error> {
        let shape = self.shape(&kind.base)?.behind(kind.pointers);
        let term = self.term(operand)?;
        self.convert(&term, shape)
    }

    pub(super) fn convert(&self, term: &Term, shape: Shape) -> Result<Term, Error> {
        let long = self.unsigned_long();
        term.each(&mut |term| match (shape, term) {
            // The text of a call, and the name of a constant, are worth more than a 0.
            (Shape::Opaque, _)
            | (_, Term::Text(_) | Term::Written(_) | Term::List(_) | Term::Foreign(_)) => {
                Ok(term.clone())
            }
            (Shape::Pointer(element), Term::Data(data)) => Ok(Term::Data(Data {
                span: data.span.clone(),
                element: element.unwrap_or(BYTE),
                size: None,
            })),
            (Shape::Pointer(_), _) => Ok(Term::Pointer(term.converted(long)?, long)),
            (Shape::Bool, _) => Term::binary(Operator::Unequal, term, &Term::int(0)),
            (Shape::Integer(integer), _) => Ok(Term::Integer(term.converted(integer)?, integer)),
        })
    }

    pub(super) fn size_of(&mut self, kind: &'a Type<'a>) -> Result<Term, Error> {
        let size = match &kind.base {
            _ if kind.pointers > 0 => self.abi.long_size(),
            Base::Assertion => 0,
            Base::Of(operand) => {
                let term = self.term(operand)?;
                self.size(&term)
            }
            Base::Words(words) => match self.shape(&kind.base)? {
                Shape::Integer(integer) => integer.size,
                Shape::Bool => 1,
                _ => {
                    self.unknown(&words.join(" "));
                    0
                }
            },
        };
        Ok(Term::Integer(Number::of(size as u64), self.unsigned_long()))
    }

    /// Lists are those of `ARRAY_SIZE`, so their elements only have to be alike.
    fn size(&self, term: &Term) -> usize {
        match term {
            Term::Integer(_, integer) => integer.size,
            Term::Data(Data {
                size: Some(size), ..
            }) => *size,
            Term::List(members) => {
                let element = members.0.first().map_or(0, |(_, own)| self.size(own));
                element.saturating_mul(members.0.len())
            }
            Term::Foreign(_) => 0,
            _ => self.abi.long_size(),
        }
    }
}

impl Shape {
    /// The type with so many `*` after it.
    pub fn behind(self, pointers: usize) -> Self {
        match (pointers, self) {
            (0, _) => self,
            (1, Self::Integer(integer)) => Self::Pointer(Some(integer)),
            _ => Self::Pointer(None),
        }
    }
}
