//! A compiled `print fmt`: trees of numbers and of text, with no names, types or state left.

use std::ops::Deref;
use std::sync::Arc;

use super::operator::Operator;
use super::template::Style;
use crate::abi::Integer;
use crate::{Endian, Error, Field};

/// These bound the time and the stack that printing a record takes.
const MAX_STEPS: usize = 1 << 16;
const MAX_DEPTH: usize = 256;

/// How large a tree is, counting a shared branch each time that it is used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    pub steps: usize,
    depth: usize,
}

/// A node that knows its branches.
pub trait Branching {
    fn branches(&self) -> Vec<Weight>;
}

/// A shared tree that is within the limits.
#[derive(Debug)]
pub struct Tree<T>(Arc<(T, Weight)>);

impl<T: Branching> Tree<T> {
    pub fn new(node: T) -> Result<Self, Error> {
        let mut weight = Weight { steps: 1, depth: 1 };
        for branch in node.branches() {
            weight.steps = weight.steps.saturating_add(branch.steps);
            weight.depth = weight.depth.max(branch.depth + 1);
        }
        match weight {
            _ if weight.steps > MAX_STEPS => Err(Error::limit(MAX_STEPS, "steps for a record")),
            _ if weight.depth > MAX_DEPTH => Err(Error::limit(MAX_DEPTH, "dependent steps")),
            _ => Ok(Self(Arc::new((node, weight)))),
        }
    }

    /// For a node whose branches are known to be few and small.
    pub fn small(node: T) -> Self {
        Self(Arc::new((node, Weight { steps: 1, depth: 1 })))
    }

    pub fn weight(&self) -> Weight {
        self.0.1
    }
}

impl<T> Clone for Tree<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Tree<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0.0
    }
}

pub type Number = Tree<NumberNode>;
pub type Text = Tree<TextNode>;

/// Every value has 64 bits, and is extended as its C type says.
#[derive(Debug)]
pub enum NumberNode {
    Constant(u64),
    /// The integer at a fixed offset of the record.
    Load(usize, Integer),
    /// The integer at a computed offset.
    Read(Number, Integer, Endian),
    /// The offset of a dynamic field's first byte.
    Start(Arc<Field>),
    /// The offset after its last.
    End(Arc<Field>),
    Cast(Integer, Number),
    /// The low bytes in reverse order.
    Swap(usize, Number),
    Binary(Operator, Integer, Number, Number),
    Choice(Number, Number, Number),
}

impl Branching for NumberNode {
    fn branches(&self) -> Vec<Weight> {
        match self {
            Self::Constant(_) | Self::Load(..) | Self::Start(_) | Self::End(_) => Vec::new(),
            Self::Read(a, ..) | Self::Cast(_, a) | Self::Swap(_, a) => vec![a.weight()],
            Self::Binary(_, _, a, b) => vec![a.weight(), b.weight()],
            Self::Choice(a, b, c) => vec![a.weight(), b.weight(), c.weight()],
        }
    }
}

impl Number {
    pub fn of(value: u64) -> Self {
        Self::small(NumberNode::Constant(value))
    }

    pub fn constant(&self) -> Option<u64> {
        match **self {
            NumberNode::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn binary(
        operator: Operator,
        integer: Integer,
        left: Self,
        right: Self,
    ) -> Result<Self, Error> {
        match left.constant().zip(right.constant()) {
            Some((left, right)) => Ok(Self::of(operator.apply(integer, left, right))),
            None => Self::new(NumberNode::Binary(operator, integer, left, right)),
        }
    }

    pub fn choice(condition: Self, then: Self, other: Self) -> Result<Self, Error> {
        match condition.constant() {
            Some(0) => Ok(other),
            Some(_) => Ok(then),
            None => Self::new(NumberNode::Choice(condition, then, other)),
        }
    }

    /// C's conversion of a value of one type to another.
    pub fn cast(self, from: Integer, to: Integer) -> Result<Self, Error> {
        let fits = from.size < to.size && (to.signed || !from.signed);
        match self.constant() {
            _ if fits || from == to || to.size == 8 => Ok(self),
            Some(value) => Ok(Self::of(to.wrap(value))),
            None => Self::new(NumberNode::Cast(to, self)),
        }
    }
}

/// Bytes of the record, from one offset up to another.
#[derive(Clone, Debug)]
pub struct Span {
    pub start: Number,
    pub end: Number,
}

impl Span {
    /// The content of a field.
    pub fn of(field: &Field) -> Self {
        if field.storage() == crate::Storage::Fixed {
            let (start, size) = (field.offset() as u64, field.size() as u64);
            return Self {
                start: Number::of(start),
                end: Number::of(start + size),
            };
        }
        let field = Arc::new(field.clone());
        Self {
            start: Number::small(NumberNode::Start(Arc::clone(&field))),
            end: Number::small(NumberNode::End(field)),
        }
    }
}

/// The arguments that give a width and a precision.
pub type Stars = [Option<Number>; 2];

/// Values and their names.
pub type Names = Box<[(u64, Box<[u8]>)]>;

#[derive(Debug)]
pub enum TextNode {
    Literal(Box<[u8]>),
    /// Each piece, after the literal text that leads up to it.
    Sequence(Box<[(Box<[u8]>, Text)]>),
    Choice(Number, Text, Text),
    /// `%d`, `%u` and `%x` with nothing else, which are most conversions.
    Signed(Number),
    Unsigned(Number),
    Hex(Number),
    Integer(Style, Stars, Number),
    Character(Number),
    /// Text that is cut to a precision and padded to a width.
    Fitted(Style, Stars, Text),
    /// Characters up to a NUL.
    String(Span),
    /// One of the kernel's constant strings, by its address.
    KernelString(Number),
    Pointer(Number),
    /// The name of a kernel function, and perhaps the offset into it.
    Symbol(Number, bool),
    /// The names of the masks that are set, with a delimiter.
    Flags(Number, Box<[u8]>, Names),
    /// The name of a value among sorted ones, or else the text.
    Name(Number, Names, Text),
    Bytes(Notation, Span),
    /// A `trace_printk`: the address of a format string, and its packed arguments.
    Printk(Number, Span),
}

/// A way to write bytes of the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// Two digits for each byte, and what goes between them.
    Hex(Option<u8>),
    /// The same from the last byte to the first.
    ReversedHex(Option<u8>),
    /// `{0x1,0x2}`, of elements of this size.
    Array(usize),
    /// `ARRAY[01, 02]`, or text if it can be that and looks it.
    Raw(Content),
    /// Groups of 32 bits.
    Bitmask,
    /// `0-3,8`
    BitList,
    Ipv4 {
        padded: bool,
        reversed: bool,
    },
    Ipv6(Ipv6),
    Socket {
        port: bool,
        padded: bool,
        ipv6: Ipv6,
    },
    Uuid {
        little: bool,
        upper: bool,
    },
    /// Text with escapes for all that is not printable.
    Escaped,
    /// Return addresses, a line each.
    Stack,
    /// A SCSI command block.
    Scsi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ipv6 {
    Bare,
    Full,
    Compressed,
}

impl Branching for TextNode {
    fn branches(&self) -> Vec<Weight> {
        let starred = |stars: &Stars, own| {
            stars
                .iter()
                .flatten()
                .map(Tree::weight)
                .chain([own])
                .collect()
        };
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Sequence(pieces) => pieces.iter().map(|(_, text)| text.weight()).collect(),
            Self::Choice(a, b, c) => vec![a.weight(), b.weight(), c.weight()],
            Self::Integer(_, stars, number) => starred(stars, number.weight()),
            Self::Fitted(_, stars, text) => starred(stars, text.weight()),
            Self::String(span) | Self::Bytes(_, span) => {
                vec![span.start.weight(), span.end.weight()]
            }
            Self::Printk(a, span) => vec![a.weight(), span.start.weight(), span.end.weight()],
            Self::Name(a, _, other) => vec![a.weight(), other.weight()],
            Self::Flags(a, _, names) => vec![
                a.weight(),
                Weight {
                    steps: names.len(),
                    depth: 0,
                },
            ],
            Self::Signed(a)
            | Self::Unsigned(a)
            | Self::Hex(a)
            | Self::Character(a)
            | Self::KernelString(a)
            | Self::Pointer(a)
            | Self::Symbol(a, _) => vec![a.weight()],
        }
    }
}

impl Text {
    pub fn literal(bytes: impl AsRef<[u8]>) -> Self {
        Self::small(TextNode::Literal(bytes.as_ref().into()))
    }

    pub fn sequence<L: AsRef<[u8]>>(
        pieces: impl IntoIterator<Item = (L, Self)>,
    ) -> Result<Self, Error> {
        let pieces = pieces
            .into_iter()
            .map(|(lead, text)| (lead.as_ref().into(), text));
        Self::new(TextNode::Sequence(pieces.collect()))
    }

    /// `0x` and the digits, even of 0.
    pub fn prefixed_hex(number: Number) -> Result<Self, Error> {
        Self::sequence([("0x", Self::new(TextNode::Hex(number))?)])
    }
}

/// What the type of an array says of its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Text, after whose NUL there may be anything.
    Characters,
    /// Perhaps text, if only NULs follow it.
    Bytes,
    Numbers,
}
