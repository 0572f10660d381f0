//! From the tree of a `print fmt` to its program.
//!
//! Constants are folded, and statements are run here, on terms: a variable stands for the
//! expression that it was given, under the conditions that led there.

mod access;
mod conversion;
mod functions;
mod names;
mod statements;
mod tables;
mod term;
mod types;

use std::collections::{BTreeSet, HashMap};

use self::statements::Local;
use self::term::Term;
use super::operator::Operator;
use super::program::{Number, Span, Text, TextNode};
use super::syntax::tree::{Expression, Form};
use crate::{Abi, Error, Field, Format};

/// A bound on the work of compiling, which variables could otherwise make quadratic.
const MAX_WORK: usize = 1 << 22;

pub struct Compiled {
    pub text: Text,
    /// For each field that is an argument by itself, by its offset, the text of that conversion.
    pub fields: HashMap<usize, Text>,
    /// The names that only the kernel knows.
    pub foreign: BTreeSet<String>,
}

struct Compiler<'a> {
    format: &'a Format,
    abi: Abi,
    fields: HashMap<&'a str, &'a Field>,
    foreign: BTreeSet<String>,
    /// The variables in scope, innermost last.
    locals: Vec<Local<'a>>,
    /// The condition under which the current statement is reached.
    reached: Number,
    /// What `trace_seq_printf` has written.
    written: Vec<Text>,
    work: usize,
}

pub fn compile(format: &Format) -> Result<Compiled, Error> {
    let arguments = super::syntax::parse(format)?;
    let fields = format.common_fields().iter().chain(format.fields());
    let mut compiler = Compiler {
        format,
        abi: format.abi(),
        fields: fields.rev().map(|field| (field.name(), field)).collect(),
        foreign: BTreeSet::new(),
        locals: Vec::new(),
        reached: Number::of(1),
        written: Vec::new(),
        work: 0,
    };
    let mut terms = compiler.all(&arguments)?;
    if format.system() == "ftrace" {
        compiler.complete_ftrace(&mut terms)?;
    }
    let mut fields = HashMap::new();
    let text = compiler.printf(0, &terms, &mut fields)?;
    Ok(Compiled {
        text,
        fields,
        foreign: compiler.foreign,
    })
}

impl<'a> Compiler<'a> {
    /// ftrace's own events are printed by code, and their formats leave something out.
    fn complete_ftrace(&self, terms: &mut Vec<Term>) -> Result<(), Error> {
        match (&mut terms[..], self.fields.get("buf")) {
            ([_], _) => terms.extend(self.format.fields().iter().map(|field| self.field(field))),
            ([_, _, string], Some(packed)) if self.format.name() == "bprint" => {
                let node = TextNode::Printk(string.number()?.0, Span::of(packed));
                *string = Term::Text(Text::new(node)?);
            }
            _ => {}
        }
        Ok(())
    }

    fn spend(&mut self, work: usize) -> Result<(), Error> {
        self.work += work;
        match self.work {
            0..=MAX_WORK => Ok(()),
            _ => Err(Error::limit(MAX_WORK, "steps to compile")),
        }
    }

    /// Notes a name that only the kernel knows.
    fn unknown(&mut self, name: &str) -> Term {
        // `p` is the buffer that the kernel's helpers write to.
        if name != "p" && !self.foreign.contains(name) {
            self.foreign.insert(name.to_owned());
        }
        Term::Foreign(name.into())
    }

    fn all(&mut self, expressions: &'a [Expression<'a>]) -> Result<Vec<Term>, Error> {
        expressions
            .iter()
            .map(|expression| self.term(expression))
            .collect()
    }

    fn term(&mut self, expression: &'a Expression<'a>) -> Result<Term, Error> {
        let at = expression.at;
        let term = match &expression.form {
            Form::Number(literal) => Ok(self.literal(*literal)),
            Form::String(bytes) => Ok(Term::literal(bytes)),
            Form::Name(name) => Ok(self.name(name)),
            Form::Prefix(mark, operand) => self.prefix(mark, operand),
            Form::Cast(kind, operand) => self.cast(kind, operand),
            Form::SizeOf(kind) => self.size_of(kind),
            Form::Chain(first, rest) => self.chain(first, rest),
            Form::Choice(arms, last) => self.choice(arms, last),
            Form::Postfix(base, suffixes) => self.postfix(at, base, suffixes),
            Form::Call(name, arguments) => self.call(at, name, arguments),
            Form::List(members) => self.list(members),
            Form::Assignment(target, operator, value) => self.assign(target, *operator, value),
            Form::Block(statements) => self.block_value(statements),
        }?;
        // Whatever uses one of these looks at all of it.
        self.spend(match &term {
            Term::Choice(_) | Term::List(_) => term.weight().steps,
            Term::Foreign(name) | Term::Record(name) => name.len(),
            _ => term.as_literal().map_or(1, |bytes| 1 + bytes.len() / 8),
        })?;
        Ok(term)
    }

    fn name(&mut self, name: &str) -> Term {
        match (self.locals.iter().rfind(|local| local.name == name), name) {
            (Some(local), _) => local.value.clone(),
            (_, "REC") => Term::Record("".into()),
            (_, "NULL") => Term::Pointer(Number::of(0), self.unsigned_long()),
            _ => names::constant(name).map_or_else(|| self.unknown(name), Term::int),
        }
    }

    fn prefix(&mut self, mark: &str, operand: &'a Expression<'a>) -> Result<Term, Error> {
        let (term, zero) = (self.term(operand)?, Term::int(0));
        match mark {
            "+" => Term::binary(Operator::Add, &zero, &term),
            "-" => Term::binary(Operator::Subtract, &zero, &term),
            "!" => Term::binary(Operator::Equal, &term, &zero),
            "~" => Term::binary(Operator::BitXor, &term, &Term::int(u64::MAX)),
            "*" => self.index(&term, &zero),
            _ => access::address(term),
        }
    }

    fn chain(
        &mut self,
        first: &'a Expression<'a>,
        rest: &'a [(Operator, Expression<'a>)],
    ) -> Result<Term, Error> {
        let (mut waiting, mut right): (Vec<(Term, Operator)>, _) = (Vec::new(), self.term(first)?);
        for (next, operand) in rest {
            while let Some((left, operator)) =
                waiting.pop_if(|(_, own)| own.precedence() >= next.precedence())
            {
                right = Term::binary(operator, &left, &right)?;
            }
            waiting.push((right, *next));
            right = self.term(operand)?;
        }
        waiting.iter().try_rfold(right, |right, (left, operator)| {
            Term::binary(*operator, left, &right)
        })
    }

    fn choice(
        &mut self,
        arms: &'a [(Expression<'a>, Option<Expression<'a>>)],
        last: &'a Expression<'a>,
    ) -> Result<Term, Error> {
        let (before, mut terms) = (self.reached.clone(), Vec::new());
        for (condition, value) in arms {
            let condition = self.term(condition)?;
            let truth = condition.number()?.0;
            let otherwise = self.enter(&truth)?;
            let value = value
                .as_ref()
                .map_or(Ok(condition), |value| self.term(value))?;
            terms.push((truth, value));
            self.reached = otherwise;
        }
        let last = self.term(last)?;
        self.reached = before;
        terms.into_iter().try_rfold(last, |other, (truth, then)| {
            Term::choice(truth, then, other)
        })
    }
}
