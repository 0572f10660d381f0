//! Types that C++ writes inside out, such as `void (*(&name)[2])(int)`.
//!
//! On the way down to the innermost type, each pointer, array or function leaves a layer on a
//! stack. The layers are written as they come off again. An array or a function first writes all
//! that are under it, because those belong in its parentheses.

use super::Printer;
use super::templates::Scope;
use crate::demangle::itanium::tree::{Cv, Function, Id, Modifier, Node, Reference};

#[derive(Clone, Copy)]
enum Layer {
    Modifier(Modifier),
    Array(Option<Id>),
    Function(Function),
    /// The name of the function that is being declared.
    Name(Id),
}

#[derive(Default)]
pub(super) struct Declarator {
    /// Outermost first, each with the scope in which it was met.
    layers: Vec<(Layer, Scope)>,
    /// Layers below this belong to an enclosing declarator.
    floor: usize,
}

impl Declarator {
    /// The layers still to be written, innermost first.
    fn pending(&self) -> impl Iterator<Item = &Layer> {
        self.layers[self.floor..]
            .iter()
            .rev()
            .map(|(layer, _)| layer)
    }

    /// The qualifiers that apply directly to the type at hand.
    fn pending_cv(&self) -> impl Iterator<Item = Cv> {
        self.pending().map_while(|layer| match layer {
            Layer::Modifier(Modifier::Cv(cv)) => Some(*cv),
            _ => None,
        })
    }

    fn pop_above(&mut self, height: usize) -> Option<(Layer, Scope)> {
        if self.layers.len() > height {
            self.layers.pop()
        } else {
            None
        }
    }
}

impl Printer<'_> {
    /// Prints something that has no part in the declarator around it.
    pub(super) fn apart(&mut self, print: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let floor = std::mem::replace(&mut self.declarator.floor, self.declarator.layers.len());
        print(self)?;
        self.declarator.floor = floor;
        Some(())
    }

    /// Adds a layer and returns the height of the stack under it.
    fn push(&mut self, layer: Layer) -> usize {
        self.declarator.layers.push((layer, self.bindings.scope));
        self.declarator.layers.len() - 1
    }

    /// Writes the layers above `height` that an inner type has not written already.
    fn unwind(&mut self, height: usize) -> Option<()> {
        while let Some((layer, scope)) = self.declarator.pop_above(height) {
            self.in_scope(scope, |printer| match layer {
                Layer::Modifier(modifier) => printer.modifier(modifier),
                Layer::Array(bound) => printer.descend(|printer| printer.bound(bound)),
                Layer::Function(function) => printer.descend(|printer| printer.signature(function)),
                Layer::Name(name) => printer.apart(|printer| printer.node(name)),
            })?;
        }
        Some(())
    }

    pub(super) fn encoding(
        &mut self,
        name: Id,
        signature: Id,
        constraint: Option<Id>,
    ) -> Option<()> {
        let entity = match self.tree[name] {
            Node::Local { entity, .. } => entity,
            _ => name,
        };
        let scope = match self.tree[entity] {
            Node::Template { arguments, .. } => self.bindings.bind(arguments),
            _ => self.bindings.scope,
        };
        self.apart(|printer| {
            printer.push(Layer::Name(name));
            printer.in_scope(scope, |printer| {
                printer.node(signature)?;
                constraint.map_or(Some(()), |constraint| printer.requires(constraint))
            })
        })
    }

    pub(super) fn modified_type(&mut self, id: Id, inner: Id, modifier: Modifier) -> Option<()> {
        match modifier {
            Modifier::Reference(kind) => self.reference_type(id, inner, kind),
            // `const T` says `const` once even if `T` is const itself.
            Modifier::Cv(cv) if self.declarator.pending_cv().any(|outer| outer == cv) => {
                self.node(inner)
            }
            _ => self.wrapped(inner, modifier),
        }
    }

    fn wrapped(&mut self, inner: Id, modifier: Modifier) -> Option<()> {
        let height = self.push(Layer::Modifier(modifier));
        self.node(inner)?;
        self.unwind(height)
    }

    /// A reference to a reference collapses into one, which is `&&` only if both are.
    fn reference_type(&mut self, id: Id, inner: Id, kind: Reference) -> Option<()> {
        let (referent, scope) = self.referent(id, inner)?;
        let (inner, kind) = match self.tree[referent] {
            Node::Modified(inner, Modifier::Reference(Reference::Lvalue)) => {
                (inner, Reference::Lvalue)
            }
            Node::Modified(inner, Modifier::Reference(Reference::Rvalue)) => (inner, kind),
            _ => (inner, kind),
        };
        self.in_scope(scope, |printer| {
            printer.wrapped(inner, Modifier::Reference(kind))
        })
    }

    fn modifier(&mut self, modifier: Modifier) -> Option<()> {
        let (before, subject, after) = match modifier {
            Modifier::Pointer => ("*", None, ""),
            Modifier::Reference(Reference::Lvalue) => ("&", None, ""),
            Modifier::Reference(Reference::Rvalue) => ("&&", None, ""),
            Modifier::Cv(cv) => (cv.suffix(), None, ""),
            Modifier::Member(class) => (
                if self.last() == b'(' { "" } else { " " },
                Some(class),
                "::*",
            ),
            Modifier::Word(word) => (" ", Some(word), ""),
            Modifier::Vector(len) => (" __vector(", Some(len), ")"),
        };
        self.put(before);
        if let Some(subject) = subject {
            self.apart(|printer| printer.node(subject))?;
            self.put(after);
        }
        Some(())
    }

    pub(super) fn array_type(&mut self, element: Id, bound: Option<Id>) -> Option<()> {
        // A const array is an array of const elements, so the array goes under the qualifiers.
        let qualifiers = self.declarator.pending_cv().count();
        let height = self.push(Layer::Array(bound)) - qualifiers;
        self.declarator.layers[height..].reverse();
        self.node(element)?;
        self.unwind(height)
    }

    fn bound(&mut self, bound: Option<Id>) -> Option<()> {
        let (open, close) = match self.declarator.pending().next() {
            None => ("", " ["),
            Some(Layer::Array(_)) => ("", "["),
            Some(_) => (" (", ") ["),
        };
        self.put(open);
        self.unwind(self.declarator.floor)?;
        self.put(close);
        if let Some(bound) = bound {
            self.node(bound)?;
        }
        self.put("]");
        Some(())
    }

    pub(super) fn function_type(&mut self, function: Function) -> Option<()> {
        if let Some(result) = function.result {
            let height = self.push(Layer::Function(function));
            self.node(result)?;
            if self.declarator.pop_above(height).is_none() {
                return Some(());
            }
            self.put(" ");
        }
        self.signature(function)
    }

    /// All of a function but its return type.
    fn signature(&mut self, function: Function) -> Option<()> {
        let last = self.last();
        let parenthesis = self.declarator.pending().find_map(|layer| match layer {
            Layer::Modifier(Modifier::Vector(_)) => None,
            Layer::Modifier(Modifier::Pointer | Modifier::Reference(_))
                if matches!(last, b'(' | b'*') =>
            {
                Some("(")
            }
            Layer::Modifier(_) => Some(if last == b' ' { "(" } else { " (" }),
            _ => None,
        });
        self.put(parenthesis.unwrap_or(""));
        self.unwind(self.declarator.floor)?;
        self.put(if parenthesis.is_some() { ")(" } else { "(" });
        if function.qualifiers.explicit_this {
            self.put("this ");
        }
        self.node(function.parameters)?;
        self.put(")");
        function
            .qualifiers
            .trailing
            .map_or(Some(()), |trailing| self.node(trailing))
    }
}
