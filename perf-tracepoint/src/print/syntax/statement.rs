//! The statements in a statement expression. There are no loops, so every program ends.

use super::Parser;
use super::token::Token;
use super::tree::{Expression, Statement, Variable};
use crate::Error;

impl<'a> Parser<'a> {
    pub(super) fn block(&mut self) -> Result<Vec<Statement<'a>>, Error> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            statements.push(self.nested(Self::statement)?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement<'a>, Error> {
        let at = self.at();
        let statement = match self.word(0) {
            "{" => return self.block().map(Statement::Block),
            "if" => {
                let (condition, then) = (self.condition()?, self.nested(Self::statement)?);
                let other = self.eat("else").then(|| self.nested(Self::statement));
                return Ok(Statement::If(
                    condition,
                    then.into(),
                    other.transpose()?.map(Box::new),
                ));
            }
            "switch" => return Ok(Statement::Switch(self.condition()?, self.block()?)),
            label @ ("case" | "default") => {
                self.next += 1;
                let value = (label == "case").then(|| self.choice()).transpose()?;
                return self.expect(":").map(|()| Statement::Case(at, value));
            }
            "do" => self.once()?,
            "break" => {
                self.next += 1;
                Statement::Break
            }
            "for" | "while" | "goto" | "return" | "continue" => {
                return Err(Error::at(at, "loops and jumps are not supported"));
            }
            // What the kernel's build checks has no part in the result.
            ";" | "extern" | "__attribute__" | "_Static_assert" => {
                while self.word(0) != ";" && *self.peek(0) != Token::End {
                    match self.word(0) {
                        "(" => self.skip_brackets("(", ")")?,
                        _ => self.next += 1,
                    }
                }
                Statement::Block(Vec::new())
            }
            _ if self.is_declaration() => self.declaration()?,
            _ => Statement::Expression(self.expression()?),
        };
        self.expect(";").map(|()| statement)
    }

    /// A keyword, and the expression in brackets after it.
    fn condition(&mut self) -> Result<Expression<'a>, Error> {
        self.next += 1;
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn once(&mut self) -> Result<Statement<'a>, Error> {
        self.next += 1;
        let body = self.nested(Self::statement)?;
        self.expect("while")?;
        self.expect("(")?;
        if !matches!(self.peek(0), Token::Number(literal) if literal.value == 0) {
            return Err(Error::at(self.at(), "loops and jumps are not supported"));
        }
        self.next += 1;
        self.expect(")").map(|()| Statement::Once(body.into()))
    }

    fn is_declaration(&self) -> bool {
        let is_name = |ahead| matches!(self.peek(ahead), Token::Name(name) if *name != "sizeof");
        let stars = (1..).take_while(|ahead| self.word(*ahead) == "*").count();
        let is_set = stars == 0 || self.word(2 + stars) == "=";
        self.starts_type(self.word(0)) || is_name(0) && is_name(1 + stars) && is_set
    }

    fn declaration(&mut self) -> Result<Statement<'a>, Error> {
        let (base, mut variables) = (self.base(true)?, Vec::new());
        loop {
            let (pointers, name) = (self.pointers(), self.name()?);
            let is_array = self.word(0) == "[";
            while self.word(0) == "[" {
                self.skip_brackets("[", "]")?;
            }
            let value = self.eat("=").then(|| self.assignment()).transpose()?;
            variables.push(Variable {
                name,
                pointers,
                is_array,
                value,
            });
            if !self.eat(",") {
                return Ok(Statement::Declaration(base, variables));
            }
        }
    }
}
