//! Fields, members and elements.

use super::Compiler;
use super::term::{Data, INT, Members, Term, WIDE};
use crate::print::operator::Operator;
use crate::print::program::{Number, NumberNode, Span, Tree};
use crate::print::syntax::tree::{Expression, Suffix};
use crate::{Error, Field, Kind, Storage};

/// The members of the kernel's structures that wrap one number.
const ONLY_MEMBERS: [&str; 9] = [
    "tv64", "val", "counter", "pte", "pmd", "pud", "p4d", "pgd", "pgprot",
];

/// The highest index that an initializer may name.
const MAX_INDEX: u64 = 4095;

/// `&term`
pub fn address(term: Term) -> Result<Term, Error> {
    let (Term::Integer(number, _) | Term::Pointer(number, _)) = &term else {
        return Ok(term);
    };
    let data = match &**number {
        NumberNode::Read(start, element, _) => {
            let size = Number::of(element.size as u64);
            let end = Number::binary(Operator::Add, WIDE, start.clone(), size)?;
            let span = Span {
                start: start.clone(),
                end,
            };
            Some(Data {
                span,
                element: *element,
                size: None,
            })
        }
        _ => Term::address_of(number),
    };
    Ok(data.map_or_else(|| Term::Pointer(Number::of(0), WIDE), Term::Data))
}

impl<'a> Compiler<'a> {
    pub(super) fn field(&self, field: &Field) -> Term {
        let element = field.element();
        let load = || Number::small(NumberNode::Load(field.offset(), element));
        match field.kind() {
            Kind::Integer => Term::Integer(load(), element),
            Kind::Pointer => Term::Pointer(load(), element),
            _ => Term::Data(Data {
                span: Span::of(field),
                element,
                size: (field.storage() == Storage::Fixed).then_some(field.size()),
            }),
        }
    }

    pub(super) fn postfix(
        &mut self,
        at: usize,
        base: &'a Expression<'a>,
        suffixes: &'a [Suffix<'a>],
    ) -> Result<Term, Error> {
        let mut term = self.term(base)?;
        for suffix in suffixes {
            self.spend(term.weight().steps)?;
            term = match suffix {
                Suffix::Index(index) => {
                    let index = self.term(index)?;
                    self.index(&term, &index)?
                }
                Suffix::Member(name) | Suffix::Arrow(name) => {
                    let is_direct = matches!(suffix, Suffix::Member(_));
                    term.each(&mut |term| self.member(at, term, name, is_direct))?
                }
            };
        }
        Ok(term)
    }

    pub(super) fn member(
        &mut self,
        at: usize,
        term: &Term,
        name: &str,
        is_direct: bool,
    ) -> Result<Term, Error> {
        let found = match term {
            Term::Record(path) => return self.record_member(at, path, name),
            Term::List(members) => {
                let member = members
                    .0
                    .iter()
                    .rfind(|(own, _)| own.as_deref() == Some(name));
                member.map(|(_, value)| value.clone())
            }
            Term::Integer(..) if is_direct && ONLY_MEMBERS.contains(&name) => Some(term.clone()),
            // Before `trace_seq_buffer_ptr`, the kernel wrote `p->buffer + p->len`.
            Term::Foreign(own) if &**own == "p" => Some(Term::Written(self.written.len())),
            _ => None,
        };
        Ok(found.unwrap_or_else(|| self.unknown(name)))
    }

    fn record_member(&mut self, at: usize, path: &str, name: &str) -> Result<Term, Error> {
        // `ent` is the `struct trace_entry` that the common fields are in.
        let whole = match path {
            "ent." => format!("common_{name}"),
            _ => format!("{path}{name}"),
        };
        if let Some(field) = self.fields.get(&*whole) {
            return Ok(self.field(field));
        }
        self.spend(self.fields.len())?;
        let path = format!("{whole}.");
        if path == "ent." || self.fields.keys().any(|name| name.starts_with(&path)) {
            return Ok(Term::Record(path.into()));
        }
        Err(Error::at(at, format!("there is no field `{whole}`")))
    }

    /// `term[index]`
    pub(super) fn index(&mut self, term: &Term, index: &Term) -> Result<Term, Error> {
        let (position, _) = index.number()?;
        term.each(&mut |term| {
            let elements: Vec<Term> = match (term, term.as_literal()) {
                (Term::Data(data), _) => return data.moved(Operator::Add, index)?.read(self.abi),
                (Term::Foreign(_), _) => return Ok(term.clone()),
                (Term::List(members), _) => members.0.iter().map(|(_, own)| own.clone()).collect(),
                (_, Some(bytes)) => bytes.iter().map(|byte| Term::int((*byte).into())).collect(),
                _ => return Ok(self.unknown("memory")),
            };
            self.spend(elements.len())?;
            let is_past = Number::binary(
                Operator::AtLeast,
                WIDE,
                position.clone(),
                Number::of(elements.len() as u64),
            )?;
            Term::choice(is_past, Term::int(0), select(&elements, 0, &position)?)
        })
    }

    pub(super) fn list(
        &mut self,
        initializers: &'a [(Option<Suffix<'a>>, Expression<'a>)],
    ) -> Result<Term, Error> {
        let (mut members, mut next) = (Vec::new(), 0);
        for (designator, value) in initializers {
            let name = match designator {
                Some(Suffix::Member(name) | Suffix::Arrow(name)) => Some((*name).into()),
                Some(Suffix::Index(index)) => {
                    let position = self.term(index)?.converted(INT)?.constant();
                    let fault =
                        || Error::at(index.at, format!("expected an index up to {MAX_INDEX}"));
                    next = position.filter(|own| *own <= MAX_INDEX).ok_or_else(fault)? as usize;
                    None
                }
                None => None,
            };
            members.resize(members.len().max(next + 1), (None, Term::int(0)));
            members[next] = (name, self.term(value)?);
            next += 1;
        }
        Tree::new(Members(members)).map(Term::List)
    }
}

/// The element at `position`, by halving. The first of `elements` has the index `first`.
fn select(elements: &[Term], first: usize, position: &Number) -> Result<Term, Error> {
    let (low, high) = elements.split_at(elements.len() / 2);
    if low.is_empty() {
        return Ok(high.first().cloned().unwrap_or_else(|| Term::int(0)));
    }
    let middle = first + low.len();
    let is_low = Number::binary(
        Operator::Less,
        WIDE,
        position.clone(),
        Number::of(middle as u64),
    )?;
    Term::choice(
        is_low,
        select(low, first, position)?,
        select(high, middle, position)?,
    )
}
