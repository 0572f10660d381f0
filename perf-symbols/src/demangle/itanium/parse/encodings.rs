//! Whole symbols: functions, variables, and what the compiler generates for them.

use super::names::Name;
use super::{Extent, Parser};
use crate::demangle::itanium::tree::Part::{Child, Number, Source, Text};
use crate::demangle::itanium::tree::{Function, Id, Node, Role};

impl Parser<'_> {
    pub(super) fn symbol(&mut self) -> Option<Id> {
        if self.eat(b"_GLOBAL_") {
            return self.static_initializer();
        }
        self.expect(b"_Z")?;
        if self.at_special_name() {
            let special = self.special_name()?;
            return match self.extent {
                Extent::Signature => self.clone_suffixes(special),
                Extent::NameOnly => Some(special),
            };
        }
        let name = self.name()?;
        if self.extent == Extent::NameOnly {
            return Some(self.name_alone(name));
        }
        let entity = self.entity(name)?;
        self.clone_suffixes(entity)
    }

    fn name_alone(&mut self, name: Name) -> Id {
        match self.tree[name.id] {
            // Here alone the GNU demangler keeps the `const` of a function without its parameters.
            Node::Local {
                default_argument: Some(_),
                ..
            } => self.with_qualifiers(name),
            _ => name.id,
        }
    }

    fn static_initializer(&mut self) -> Option<Id> {
        let label = match self.rest {
            [b'.' | b'_' | b'$', b'I', b'_', _, ..] => "global constructors keyed to ",
            [b'.' | b'_' | b'$', b'D', b'_', _, ..] => "global destructors keyed to ",
            _ => return None,
        };
        self.skip(3);
        let key = if self.eat(b"_Z") {
            Child(self.encoding()?)
        } else {
            Source(self.rest)
        };
        Some(self.tree.phrase(&[Text(label), key]))
    }

    /// The marks that optimisers leave, such as `.isra.0` and `.cold`, up to the end of the name.
    fn clone_suffixes(&mut self, mut id: Id) -> Option<Id> {
        while !self.rest.is_empty() {
            let start = self.rest;
            self.expect(b".")?;
            if self
                .take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
                .is_empty()
            {
                return None;
            }
            while let [b'.', b'0'..=b'9'] = self.peek_pair() {
                self.skip(1);
                self.take_while(u8::is_ascii_digit);
            }
            let suffix = &start[..start.len() - self.rest.len()];
            id = self
                .tree
                .phrase(&[Child(id), Text(" [clone "), Source(suffix), Text("]")]);
        }
        Some(id)
    }

    /// A symbol inside another.
    pub(super) fn encoding(&mut self) -> Option<Id> {
        if self.at_special_name() {
            return self.descend(Self::special_name);
        }
        let name = self.name()?;
        let entity = self.entity(name)?;
        if matches!(self.tree[name.id], Node::Local { .. }) {
            self.hide_result(entity);
        }
        Some(entity)
    }

    /// Drops a function's return type, which would read as that of the enclosing symbol.
    pub(super) fn hide_result(&mut self, entity: Id) {
        if let Node::Encoding { signature, .. } = self.tree[entity]
            && let Node::Function(function) = self.tree[signature]
        {
            self.tree.replace(
                signature,
                Node::Function(Function {
                    result: None,
                    ..function
                }),
            );
        }
    }

    /// The variable called `name`, or the function if a signature follows.
    fn entity(&mut self, name: Name) -> Option<Id> {
        if matches!(self.peek(), 0 | b'E') {
            return Some(self.with_qualifiers(name));
        }
        let result = if self.eat(b"J") || self.mangles_result(name.id) {
            Some(self.ty()?)
        } else {
            None
        };
        let function = Function {
            result,
            parameters: self.parameters()?,
            qualifiers: name.qualifiers,
        };
        let signature = self.tree.add(Node::Function(function));
        let signature = self.with_constraint(signature)?;
        let constraint = self.take_constraint(name.id);
        Some(self.tree.add(Node::Encoding {
            name: name.id,
            signature,
            constraint,
        }))
    }

    /// Removes the clause from a function template's arguments, to be shown after its signature.
    fn take_constraint(&mut self, id: Id) -> Option<Id> {
        match self.tree[id] {
            Node::Local { entity, .. } => self.take_constraint(entity),
            Node::Template { name, arguments } => {
                let Node::Constrained {
                    subject,
                    constraint,
                } = self.tree[arguments]
                else {
                    return None;
                };
                self.tree.replace(
                    id,
                    Node::Template {
                        name,
                        arguments: subject,
                    },
                );
                Some(constraint)
            }
            _ => None,
        }
    }

    /// Only templates have their return type mangled, and only if the source can name one.
    fn mangles_result(&self, name: Id) -> bool {
        match self.tree[name] {
            Node::Local {
                entity,
                default_argument: None,
                ..
            } => self.mangles_result(entity),
            Node::Template { name, .. } => {
                let last = match self.tree[name] {
                    Node::Scoped { name, .. } => name,
                    _ => name,
                };
                !self.tree.has_role(last, Role::Structor)
                    && !matches!(self.tree[last], Node::Conversion(_))
            }
            _ => false,
        }
    }

    pub(super) fn with_constraint(&mut self, id: Id) -> Option<Id> {
        if !self.eat_recent(b"Q") {
            return Some(id);
        }
        let constraint = self.expression()?;
        Some(self.tree.add(Node::Constrained {
            subject: id,
            constraint,
        }))
    }

    fn at_special_name(&self) -> bool {
        matches!(self.peek(), b'T' | b'G')
    }

    fn special_name(&mut self) -> Option<Id> {
        let (label, subject) = match &self.pair()? {
            b"TV" => ("vtable for ", self.ty()?),
            b"TT" => ("VTT for ", self.ty()?),
            b"TI" => ("typeinfo for ", self.ty()?),
            b"TS" => ("typeinfo name for ", self.ty()?),
            b"TF" => ("typeinfo fn for ", self.ty()?),
            b"TC" => ("construction vtable for ", self.base_in_derived()?),
            b"TH" => ("TLS init function for ", self.object_name()?),
            b"TW" => ("TLS wrapper function for ", self.object_name()?),
            b"TA" => ("template parameter object for ", self.template_argument()?),
            b"Th" => ("non-virtual thunk to ", self.thunk_target(b'h')?),
            b"Tv" => ("virtual thunk to ", self.thunk_target(b'v')?),
            b"Tc" => ("covariant return thunk to ", self.covariant_thunk_target()?),
            b"GV" => ("guard variable for ", self.object_name()?),
            b"GR" => ("reference temporary #", self.temporary()?),
            b"GA" => ("hidden alias for ", self.encoding()?),
            b"GI" => ("initializer for module ", self.module(None)??),
            b"GT" => match self.byte()? {
                b'n' => ("non-transaction clone for ", self.encoding()?),
                _ => ("transaction clone for ", self.encoding()?),
            },
            _ => return None,
        };
        Some(self.tree.phrase(&[Text(label), Child(subject)]))
    }

    fn base_in_derived(&mut self) -> Option<Id> {
        let derived = self.ty()?;
        self.index()?;
        let base = self.ty()?;
        Some(
            self.tree
                .phrase(&[Child(base), Text("-in-"), Child(derived)]),
        )
    }

    fn temporary(&mut self) -> Option<Id> {
        let owner = self.object_name()?;
        let number = self.number()?;
        Some(
            self.tree
                .phrase(&[Number(number), Text(" for "), Child(owner)]),
        )
    }

    fn thunk_target(&mut self, kind: u8) -> Option<Id> {
        self.skip_adjustment(kind)?;
        self.encoding()
    }

    fn covariant_thunk_target(&mut self) -> Option<Id> {
        let for_this = self.byte()?;
        self.skip_adjustment(for_this)?;
        let for_result = self.byte()?;
        self.thunk_target(for_result)
    }

    /// The offsets that a thunk adds to a pointer: one if fixed (`h`), two if virtual (`v`).
    fn skip_adjustment(&mut self, kind: u8) -> Option<()> {
        let offsets = match kind {
            b'h' => 1,
            b'v' => 2,
            _ => return None,
        };
        for _ in 0..offsets {
            self.eat(b"n");
            self.index()?;
        }
        Some(())
    }
}
