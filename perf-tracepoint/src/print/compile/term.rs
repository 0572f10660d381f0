//! What an expression stands for while it is compiled, and C's rules for combining those.

use crate::abi::Integer;
use crate::print::operator::Operator;
use crate::print::program::{Branching, Number, NumberNode, Span, Text, TextNode, Tree, Weight};
use crate::{Abi, Error};

pub const INT: Integer = Integer {
    size: 4,
    signed: true,
};
pub const BYTE: Integer = Integer {
    size: 1,
    signed: false,
};
/// The type of offsets in the record, and of whatever only the kernel knows.
pub const WIDE: Integer = Integer {
    size: 8,
    signed: false,
};

/// An address within the record.
#[derive(Clone)]
pub struct Data {
    /// From the address to the end of its field.
    pub span: Span,
    pub element: Integer,
    /// The size, if it is an array of a fixed one.
    pub size: Option<usize>,
}

#[derive(Clone)]
pub enum Term {
    Integer(Number, Integer),
    /// An address in the kernel, of this size.
    Pointer(Number, Integer),
    Data(Data),
    Text(Text),
    /// An array, or a structure whose members have names.
    List(Tree<Members>),
    /// One of two terms that are not both numbers.
    Choice(Tree<Arms>),
    /// A variable or constant of the kernel's. It counts as 0.
    Foreign(Box<str>),
    /// `REC`, and the start of a field's name that has dots in it.
    Record(Box<str>),
    /// The text that `trace_seq_printf` writes from this piece on.
    Written(usize),
}

pub struct Members(pub Vec<(Option<Box<str>>, Term)>);
pub struct Arms(pub Number, pub Term, pub Term);

impl Branching for Members {
    fn branches(&self) -> Vec<Weight> {
        self.0.iter().map(|(_, term)| term.weight()).collect()
    }
}

impl Branching for Arms {
    fn branches(&self) -> Vec<Weight> {
        vec![self.0.weight(), self.1.weight(), self.2.weight()]
    }
}

fn promoted(integer: Integer) -> Integer {
    if integer.size < INT.size {
        INT
    } else {
        integer
    }
}

/// C's usual arithmetic conversions.
fn common(left: Integer, right: Integer) -> Integer {
    let (left, right) = (promoted(left), promoted(right));
    let size = left.size.max(right.size);
    let signed = [left, right]
        .iter()
        .all(|own| own.signed || own.size < size);
    Integer { size, signed }
}

impl Term {
    pub fn int(value: u64) -> Self {
        Self::Integer(Number::of(value), INT)
    }

    pub fn literal(bytes: impl AsRef<[u8]>) -> Self {
        Self::Text(Text::literal(bytes))
    }

    pub fn weight(&self) -> Weight {
        match self {
            Self::Integer(number, _) | Self::Pointer(number, _) => number.weight(),
            Self::Data(data) => data.span.start.weight(),
            Self::Text(text) => text.weight(),
            Self::List(members) => members.weight(),
            Self::Choice(arms) => arms.weight(),
            Self::Foreign(_) | Self::Record(_) | Self::Written(_) => Number::of(0).weight(),
        }
    }

    /// The bytes of a string constant.
    pub fn as_literal(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => match &**text {
                TextNode::Literal(bytes) => Some(bytes),
                _ => None,
            },
            _ => None,
        }
    }

    /// Its value and type. An address in the record is its offset, which is never null.
    pub fn number(&self) -> Result<(Number, Integer), Error> {
        Ok(match self {
            Self::Integer(number, integer) | Self::Pointer(number, integer) => {
                (number.clone(), *integer)
            }
            Self::Data(data) => (data.span.start.clone(), WIDE),
            Self::Choice(arms) => {
                let ((then, a), (other, b)) = (arms.1.number()?, arms.2.number()?);
                let both = common(a, b);
                (
                    Number::choice(arms.0.clone(), then.cast(a, both)?, other.cast(b, both)?)?,
                    both,
                )
            }
            _ => (Number::of(self.as_literal().is_some().into()), WIDE),
        })
    }

    pub fn converted(&self, to: Integer) -> Result<Number, Error> {
        let (number, from) = self.number()?;
        number.cast(from, to)
    }

    /// The bytes that it points to, or for a field that is a number, its own.
    pub fn data(&self) -> Option<Data> {
        match self {
            Self::Data(data) => Some(data.clone()),
            Self::Integer(number, _) => Self::address_of(number),
            _ => None,
        }
    }

    pub fn address_of(number: &Number) -> Option<Data> {
        let NumberNode::Load(offset, element) = **number else {
            return None;
        };
        let [start, end] =
            [offset, offset.saturating_add(element.size)].map(|at| Number::of(at as u64));
        Some(Data {
            span: Span { start, end },
            element,
            size: None,
        })
    }

    pub fn choice(condition: Number, then: Self, other: Self) -> Result<Self, Error> {
        let is_number = |term: &Self| matches!(term, Self::Integer(..) | Self::Pointer(..));
        let is_pointer = [&then, &other]
            .iter()
            .any(|term| matches!(term, Self::Pointer(..)));
        let are_numbers = is_number(&then) && is_number(&other);
        let choice = match condition.constant() {
            Some(0) if !are_numbers => return Ok(other),
            Some(_) if !are_numbers => return Ok(then),
            _ => Self::Choice(Tree::new(Arms(condition, then, other))?),
        };
        if !are_numbers {
            return Ok(choice);
        }
        let (number, integer) = choice.number()?;
        Ok(if is_pointer {
            Self::Pointer(number, integer)
        } else {
            Self::Integer(number, integer)
        })
    }

    /// Applies `change` to each term that it may turn out to be.
    pub fn each(
        &self,
        change: &mut dyn FnMut(&Self) -> Result<Self, Error>,
    ) -> Result<Self, Error> {
        match self {
            Self::Choice(arms) => {
                Self::choice(arms.0.clone(), arms.1.each(change)?, arms.2.each(change)?)
            }
            _ => change(self),
        }
    }

    /// The text that `write` makes of whichever term it turns out to be.
    pub fn text(&self, write: &dyn Fn(&Self) -> Result<Text, Error>) -> Result<Text, Error> {
        match self {
            Self::Choice(arms) => Text::new(TextNode::Choice(
                arms.0.clone(),
                arms.1.text(write)?,
                arms.2.text(write)?,
            )),
            _ => write(self),
        }
    }

    pub fn binary(operator: Operator, left: &Self, right: &Self) -> Result<Self, Error> {
        let is_sum = matches!(operator, Operator::Add | Operator::Subtract);
        match (left, right) {
            (Self::Written(_), _) if is_sum => return Ok(left.clone()),
            (Self::Data(data), Self::Integer(..)) if is_sum => {
                return data.moved(operator, right).map(Self::Data);
            }
            _ => {}
        }
        let ((a, a_type), (b, b_type)) = (left.number()?, right.number()?);
        let truth = |number| Number::binary(Operator::Unequal, WIDE, number, Number::of(0));
        let (number, integer) = match operator {
            Operator::And => (Number::choice(a, truth(b)?, Number::of(0))?, INT),
            Operator::Or => (Number::choice(a, Number::of(1), truth(b)?)?, INT),
            Operator::ShiftLeft | Operator::ShiftRight => (
                Number::binary(operator, promoted(a_type), a, b)?,
                promoted(a_type),
            ),
            _ => {
                let both = common(a_type, b_type);
                (
                    Number::binary(operator, both, a.cast(a_type, both)?, b.cast(b_type, both)?)?,
                    both,
                )
            }
        };
        Ok(match (left, right) {
            _ if operator.is_test() => Self::Integer(number, INT),
            // The sizes of the kernel's structures are not known, so the sum is not scaled.
            (Self::Pointer(..), Self::Integer(..)) if is_sum => Self::Pointer(number, integer),
            _ => Self::Integer(number, integer),
        })
    }
}

impl Data {
    /// The address so many elements further on, or back.
    pub fn moved(&self, direction: Operator, count: &Term) -> Result<Self, Error> {
        let size = Number::of(self.element.size as u64);
        let bytes = Number::binary(Operator::Multiply, WIDE, count.converted(WIDE)?, size)?;
        let start = Number::binary(direction, WIDE, self.span.start.clone(), bytes)?;
        Ok(Self {
            span: Span {
                start,
                end: self.span.end.clone(),
            },
            element: self.element,
            size: None,
        })
    }

    /// The element at the address.
    pub fn read(&self, abi: Abi) -> Result<Term, Error> {
        let start = self.span.start.clone();
        let node = match start.constant().and_then(|offset| offset.try_into().ok()) {
            Some(offset) => NumberNode::Load(offset, self.element),
            None => NumberNode::Read(start, self.element, abi.endian()),
        };
        Ok(Term::Integer(Number::new(node)?, self.element))
    }

    /// So many bytes from the address on, as the kernel reads them: even past the field.
    pub fn first(&self, length: Number) -> Result<Span, Error> {
        let start = self.span.start.clone();
        let end = Number::binary(Operator::Add, WIDE, start.clone(), length)?;
        Ok(Span { start, end })
    }

    /// The number of bytes up to the end of the field.
    pub fn length(&self) -> Result<Number, Error> {
        Number::binary(
            Operator::Subtract,
            WIDE,
            self.span.end.clone(),
            self.span.start.clone(),
        )
    }

    /// So many bytes, or as many as the field has.
    pub fn at_most(&self, length: Number) -> Result<Span, Error> {
        let fits = Number::binary(Operator::Less, WIDE, length.clone(), self.length()?)?;
        self.first(Number::choice(fits, length, self.length()?)?)
    }
}

/// An `int` that counts something. A negative one counts nothing.
pub fn count(term: &Term) -> Result<Number, Error> {
    let count = term.converted(INT)?;
    let is_negative = Number::binary(Operator::Less, INT, count.clone(), Number::of(0))?;
    Number::choice(is_negative, Number::of(0), count)
}
