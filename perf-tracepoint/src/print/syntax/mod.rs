//! The C in a `print fmt`: from text to a tree.

mod expression;
mod statement;
pub(crate) mod token;
pub mod tree;

use token::Token;
use tree::Expression;

use crate::{Abi, Compat, Error, Format, Version};

/// How deep brackets, prefixes and statements may nest. Kernels reach about 30.
const MAX_NESTING: usize = 96;

/// The format string and its arguments.
pub fn parse(format: &Format) -> Result<Vec<Expression<'_>>, Error> {
    let (text, compat) = (format.print_fmt(), format.compat());
    let mut parser = Parser {
        tokens: token::tokens(text)?,
        next: 0,
        nesting: 0,
        abi: format.abi(),
        compat,
    };
    if text.contains(&b'\n') {
        compat.require(Version::V1_6, "a line break in a print fmt")?;
    }
    let mut arguments = vec![parser.assignment()?];
    while parser.eat(",") && *parser.peek(0) != Token::End {
        arguments.push(parser.assignment()?);
    }
    match parser.peek(0) {
        Token::End => Ok(arguments),
        _ => Err(parser.expected("`,`")),
    }
}

struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    next: usize,
    nesting: usize,
    abi: Abi,
    compat: Compat,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &Token<'a> {
        let token = self.tokens.get(self.next + ahead);
        token.map_or(&Token::End, |(_, token)| token)
    }

    /// The text of a name or a mark, and else nothing.
    fn word(&self, ahead: usize) -> &'a str {
        match *self.peek(ahead) {
            Token::Name(word) | Token::Mark(word) => word,
            _ => "",
        }
    }

    fn at(&self) -> usize {
        self.tokens[self.next.min(self.tokens.len() - 1)].0
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.word(0) == word;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, word: &str) -> Result<(), Error> {
        match self.eat(word) {
            true => Ok(()),
            false => Err(self.expected(&format!("`{word}`"))),
        }
    }

    fn name(&mut self) -> Result<&'a str, Error> {
        let Token::Name(name) = *self.peek(0) else {
            return Err(self.expected("a name"));
        };
        self.next += 1;
        Ok(name)
    }

    fn expected(&self, what: &str) -> Error {
        Error::at(self.at(), format!("expected {what}"))
    }

    fn nested<T>(&mut self, parse: fn(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.nesting == MAX_NESTING {
            return Err(Error::limit(MAX_NESTING, "levels of nesting"));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Passes over `open` and everything up to the `close` that matches it.
    fn skip_brackets(&mut self, open: &str, close: &str) -> Result<(), Error> {
        self.expect(open)?;
        let mut depth = 1_usize;
        while depth > 0 {
            match self.word(0) {
                _ if *self.peek(0) == Token::End => return self.expect(close),
                word if word == open => depth += 1,
                word if word == close => depth -= 1,
                _ => {}
            }
            self.next += 1;
        }
        Ok(())
    }

    /// Items with commas between them, up to and including `close`.
    fn list<T>(
        &mut self,
        close: &str,
        item: fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.word(0) != close {
                self.expect(",")
                    .map_err(|_| self.expected(&format!("`,` or `{close}`")))?;
            }
        }
        Ok(items)
    }
}
