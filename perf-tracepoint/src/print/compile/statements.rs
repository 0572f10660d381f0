//! Statement expressions. An assignment becomes a choice between the new value and the old.

use super::Compiler;
use super::term::{Members, Term};
use super::types::Shape;
use crate::Error;
use crate::print::operator::Operator;
use crate::print::program::{Number, Text, Tree};
use crate::print::syntax::tree::{Base, Expression, Form, Statement, Suffix, Variable};

const MAX_LOCALS: usize = 256;

pub struct Local<'a> {
    pub name: &'a str,
    pub value: Term,
    shape: Shape,
}

fn either(a: Number, b: Number) -> Result<Number, Error> {
    match b.constant() {
        Some(0) => Ok(a),
        _ => Number::choice(a, Number::of(1), b),
    }
}

impl<'a> Compiler<'a> {
    /// Goes on only where `condition` holds, and returns where it does not.
    pub(super) fn enter(&mut self, condition: &Number) -> Result<Number, Error> {
        let (before, never) = (self.reached.clone(), || Number::of(0));
        self.reached = Number::choice(condition.clone(), before.clone(), never())?;
        Number::choice(condition.clone(), never(), before)
    }

    /// The value of the last statement.
    pub(super) fn block_value(&mut self, statements: &'a [Statement<'a>]) -> Result<Term, Error> {
        let reached = self.reached.clone();
        let value = self.block(statements)?;
        self.reached = reached;
        let Term::Written(first) = value else {
            return Ok(value);
        };
        self.spend(self.written.len())?;
        let pieces = self
            .written
            .iter()
            .skip(first)
            .map(|text| ("", text.clone()));
        Text::sequence(pieces).map(Term::Text)
    }

    fn block(&mut self, statements: &'a [Statement<'a>]) -> Result<Term, Error> {
        let (outer, mut value) = (self.locals.len(), Term::int(0));
        for statement in statements {
            value = self.statement(statement)?;
        }
        self.locals.truncate(outer);
        Ok(value)
    }

    fn statement(&mut self, statement: &'a Statement<'a>) -> Result<Term, Error> {
        let before = self.reached.clone();
        match statement {
            Statement::Expression(expression) => return self.term(expression),
            Statement::Declaration(base, variables) => self.declare(base, variables)?,
            Statement::Block(statements) => _ = self.block(statements)?,
            Statement::Once(body) => {
                self.statement(body)?;
                self.reached = before;
            }
            Statement::If(condition, then, other) => {
                self.branch(condition, then, other.as_deref())?
            }
            Statement::Switch(value, body) => self.switch(value, body)?,
            Statement::Case(at, _) => {
                return Err(Error::at(*at, "a label outside the body of a switch"));
            }
            Statement::Break => self.reached = Number::of(0),
        }
        Ok(Term::int(0))
    }

    fn branch(
        &mut self,
        condition: &'a Expression<'a>,
        then: &'a Statement<'a>,
        other: Option<&'a Statement<'a>>,
    ) -> Result<(), Error> {
        let (before, (condition, _)) = (self.reached.clone(), self.term(condition)?.number()?);
        let otherwise = self.enter(&condition)?;
        let entered = self.reached.clone();
        self.statement(then)?;
        let after = std::mem::replace(&mut self.reached, otherwise.clone());
        other.map(|other| self.statement(other)).transpose()?;
        let has_no_break =
            std::ptr::eq(&*after, &*entered) && std::ptr::eq(&*self.reached, &*otherwise);
        self.reached = if has_no_break {
            before
        } else {
            either(after, self.reached.clone())?
        };
        Ok(())
    }

    fn switch(
        &mut self,
        value: &'a Expression<'a>,
        body: &'a [Statement<'a>],
    ) -> Result<(), Error> {
        let (value, before, outer) = (self.term(value)?, self.reached.clone(), self.locals.len());
        let (mut cases, mut no_case) = (Vec::new(), before.clone());
        for statement in body {
            if let Statement::Case(_, Some(case)) = statement {
                let (matches, _) =
                    Term::binary(Operator::Equal, &value, &self.term(case)?)?.number()?;
                no_case = Number::choice(matches.clone(), Number::of(0), no_case)?;
                cases.push(Number::choice(matches, before.clone(), Number::of(0))?);
            }
        }
        let mut cases = cases.into_iter();
        self.reached = Number::of(0);
        for statement in body {
            match statement {
                Statement::Case(_, case) => {
                    let jump = case
                        .as_ref()
                        .and_then(|_| cases.next())
                        .unwrap_or_else(|| no_case.clone());
                    self.reached = either(jump, self.reached.clone())?;
                }
                _ => _ = self.statement(statement)?,
            }
        }
        self.locals.truncate(outer);
        self.reached = before;
        Ok(())
    }

    fn declare(&mut self, base: &'a Base<'a>, variables: &'a [Variable<'a>]) -> Result<(), Error> {
        let base = self.shape(base)?;
        for variable in variables {
            if self.locals.len() == MAX_LOCALS {
                return Err(Error::limit(MAX_LOCALS, "variables"));
            }
            let shape = match variable.is_array {
                true => Shape::Opaque,
                false => base.behind(variable.pointers),
            };
            let value = variable
                .value
                .as_ref()
                .map_or(Ok(Term::int(0)), |value| self.term(value))?;
            let (name, value) = (variable.name, self.convert(&value, shape)?);
            self.locals.push(Local { name, value, shape });
        }
        Ok(())
    }

    pub(super) fn assign(
        &mut self,
        target: &'a Expression<'a>,
        operator: Option<Operator>,
        value: &'a Expression<'a>,
    ) -> Result<Term, Error> {
        let (name, member) = match &target.form {
            Form::Name(name) => (*name, None),
            Form::Postfix(base, suffixes) => match (&base.form, &suffixes[..]) {
                (Form::Name(name), [Suffix::Member(member)]) => (*name, Some(*member)),
                _ => ("", None),
            },
            _ => ("", None),
        };
        let mut value = self.term(value)?;
        if let Some(operator) = operator {
            value = Term::binary(operator, &self.term(target)?, &value)?;
        }
        let index = self.locals.iter().rposition(|local| local.name == name);
        let index = index
            .ok_or_else(|| Error::at(target.at, "only a local variable can be assigned to"))?;
        let Local {
            value: old, shape, ..
        } = &self.locals[index];
        let new = match member {
            None => {
                value = self.convert(&value, *shape)?;
                value.clone()
            }
            Some(member) => old.each(&mut |old| {
                let mut members = match old {
                    Term::List(members) => members.0.clone(),
                    _ => Vec::new(),
                };
                members.push((Some(member.into()), value.clone()));
                Tree::new(Members(members)).map(Term::List)
            })?,
        };
        let new = Term::choice(self.reached.clone(), new, old.clone())?;
        self.spend(new.weight().steps)?;
        self.locals[index].value = new;
        Ok(value)
    }
}
