//! Recursive descent over the ABI's grammar. This file has the state and the tokens.

mod encodings;
mod expressions;
mod names;
mod types;

use super::Extent;
use super::tree::{Id, Node, Tree};

/// How deep the grammar's productions may nest.
const MAX_DEPTH: u32 = 256;
/// How many productions may be tried. Only names that force nested backtracking come near it.
const MAX_STEPS: u32 = 16 * 1024;

/// The two manglings of `A::b` in an expression, which only a failed parse tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// `sr1AE1b`, and no such name has been met so far.
    Unknown,
    Current,
    /// `sr1A1b`.
    Old,
}

struct Parser<'a> {
    rest: &'a [u8],
    tree: Tree<'a>,
    substitutions: Vec<Id>,
    /// The items so far of all unfinished lists.
    open_items: Vec<Id>,
    /// The identifier that a constructor or destructor would repeat.
    class_name: Option<&'a [u8]>,
    in_conversion: bool,
    extent: Extent,
    dialect: Dialect,
    depth: u32,
    steps: u32,
}

/// The tree of a mangled name, and its root.
pub(super) fn parse(name: &[u8], extent: Extent) -> Option<(Tree<'_>, Id)> {
    let mut parser = Parser::new(name, extent, Dialect::Unknown);
    let mut root = parser.symbol();
    if root.is_none() && parser.dialect == Dialect::Current {
        parser = Parser::new(name, extent, Dialect::Old);
        root = parser.symbol();
    }
    Some((parser.tree, root?))
}

impl<'a> Parser<'a> {
    fn new(name: &'a [u8], extent: Extent, dialect: Dialect) -> Self {
        Self {
            rest: name,
            tree: Tree::for_name_of(name.len()),
            substitutions: Vec::with_capacity(32),
            open_items: Vec::with_capacity(16),
            class_name: None,
            in_conversion: false,
            extent,
            dialect,
            depth: 0,
            steps: 0,
        }
    }

    /// Runs a production within the limits. Every cycle in the grammar passes through here.
    fn descend<T>(&mut self, production: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MAX_DEPTH || self.steps == MAX_STEPS {
            return None;
        }
        self.steps += 1;
        self.depth += 1;
        let result = production(self);
        self.depth -= 1;
        result
    }

    /// The next byte, or 0 at the end.
    fn peek(&self) -> u8 {
        self.rest.first().copied().unwrap_or(0)
    }

    fn peek_pair(&self) -> [u8; 2] {
        [self.peek(), self.rest.get(1).copied().unwrap_or(0)]
    }

    fn skip(&mut self, count: usize) {
        self.rest = self.rest.get(count..).unwrap_or_default();
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn pair(&mut self) -> Option<[u8; 2]> {
        Some([self.byte()?, self.byte()?])
    }

    fn eat<const N: usize>(&mut self, code: &[u8; N]) -> bool {
        let found = self.rest.first_chunk() == Some(code);
        if found {
            self.skip(N);
        }
        found
    }

    /// Like `eat`, for a code that only the newer of the two demanglers knows.
    fn eat_recent(&mut self, code: &[u8; 1]) -> bool {
        self.extent == Extent::Signature && self.eat(code)
    }

    fn expect<const N: usize>(&mut self, code: &[u8; N]) -> Option<()> {
        self.eat(code).then_some(())
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let len = self.rest.iter().take_while(|byte| wanted(byte)).count();
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest;
        taken
    }

    /// A decimal number that fits an `i32`. No digits at all count as 0.
    fn number(&mut self) -> Option<u32> {
        let mut digits = self.take_while(u8::is_ascii_digit).iter();
        let value = digits.try_fold(0i32, |value, digit| {
            value.checked_mul(10)?.checked_add(i32::from(digit - b'0'))
        })?;
        Some(value.unsigned_abs())
    }

    /// `_` is 0, `0_` is 1, and so on.
    fn index(&mut self) -> Option<u32> {
        if self.eat(b"_") {
            return Some(0);
        }
        let number = self.number()?;
        self.expect(b"_")?;
        Some(number + 1)
    }

    /// A list of items, up to the point where `done` says so.
    fn list(
        &mut self,
        done: impl Fn(&mut Self) -> bool,
        item: impl Fn(&mut Self) -> Option<Id>,
    ) -> Option<Id> {
        let start = self.open_items.len();
        while !done(self) {
            let Some(id) = item(self) else {
                self.open_items.truncate(start);
                return None;
            };
            self.open_items.push(id);
        }
        let list = self.tree.list(&self.open_items[start..]);
        self.open_items.truncate(start);
        Some(list)
    }

    /// A list of items and the `E` that closes it.
    fn closed_list(&mut self, item: impl Fn(&mut Self) -> Option<Id>) -> Option<Id> {
        self.list(|parser| parser.eat(b"E"), item)
    }

    fn word(&mut self, text: &'static str) -> Id {
        self.tree.add(Node::Identifier(text.as_bytes()))
    }

    /// Makes `id` available to later substitutions.
    fn remember(&mut self, id: Id) -> Id {
        self.substitutions.push(id);
        id
    }
}
