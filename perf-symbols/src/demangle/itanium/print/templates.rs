//! Templates: their arguments, what their parameters stand for, and packs.

use super::Printer;
use crate::demangle::itanium::Extent;
use crate::demangle::itanium::tree::{Id, Modifier, Node, Part};

/// The template that parameters refer to, as a place in [`Bindings::frames`].
#[derive(Clone, Copy, Default)]
pub(super) struct Scope(Option<u32>);

#[derive(Clone, Copy)]
struct Frame {
    arguments: Id,
    /// The scope in which the arguments themselves are read.
    outer: Scope,
}

/// What a parameter that is a pack stands for.
#[derive(Clone, Copy)]
enum Selection {
    Element(usize),
    Whole,
}

impl Default for Selection {
    fn default() -> Self {
        Self::Element(0)
    }
}

#[derive(Default)]
pub(super) struct Bindings<'t> {
    pub scope: Scope,
    /// Frames are never removed, so a [`Scope`] stays valid.
    frames: Vec<Frame>,
    /// For each parameter node, the scope in which a reference to it was first printed.
    first_scopes: Vec<Option<Scope>>,
    selection: Selection,
    /// The arguments of the template whose name is being printed.
    innermost: Option<Id>,
    /// Inside a lambda's signature, the template parameters that it has declared so far.
    lambda: Option<&'t [Id]>,
}

impl Bindings<'_> {
    /// A scope inside the current one, in which parameters stand for `arguments`.
    pub fn bind(&mut self, arguments: Id) -> Scope {
        self.frames.push(Frame {
            arguments,
            outer: self.scope,
        });
        Scope(Some(self.frames.len() as u32 - 1))
    }

    fn frame(&self, scope: Scope) -> Option<Frame> {
        Some(self.frames[scope.0? as usize])
    }
}

impl<'t> Printer<'t> {
    pub(super) fn in_scope(
        &mut self,
        scope: Scope,
        print: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let outer = std::mem::replace(&mut self.bindings.scope, scope);
        print(self)?;
        self.bindings.scope = outer;
        Some(())
    }

    pub(super) fn template(&mut self, name: Id, arguments: Id) -> Option<()> {
        let outer = self.bindings.innermost.replace(arguments);
        self.apart(|printer| {
            printer.node(name)?;
            printer.angle_brackets(arguments)
        })?;
        self.bindings.innermost = outer;
        Some(())
    }

    fn angle_brackets(&mut self, arguments: Id) -> Option<()> {
        if self.last() == b'<' {
            self.put(" ");
        }
        self.put("<");
        self.node(arguments)?;
        if self.last() == b'>' {
            self.put(" ");
        }
        self.put(">");
        Some(())
    }

    /// The target of `operator T<int>` refers to arguments that come after it.
    pub(super) fn conversion(&mut self, target: Id) -> Option<()> {
        self.put("operator ");
        let scope = match self.bindings.innermost {
            Some(arguments) => self.bindings.bind(arguments),
            None => self.bindings.scope,
        };
        // Binutils 2.40 does not look for them inside the target's own arguments.
        let (Node::Template { name, arguments }, Extent::NameOnly) =
            (self.tree[target], self.extent)
        else {
            return self.in_scope(scope, |printer| printer.node(target));
        };
        self.in_scope(scope, |printer| printer.node(name))?;
        self.angle_brackets(arguments)
    }

    pub(super) fn lambda(&mut self, head: Option<Id>, parameters: Id, number: u32) -> Option<()> {
        let declarations = head.map_or(Some(&[][..]), |head| self.tree.as_list(head))?;
        let outer = self.bindings.lambda;
        self.put("{lambda");
        for (position, &declaration) in declarations.iter().enumerate() {
            self.bindings.lambda = Some(&declarations[..position]);
            self.put(if position == 0 { "<" } else { ", " });
            self.node(declaration)?;
            self.put(" ");
            self.lambda_parameter(declarations, position)?;
        }
        self.put(if head.is_some() { ">(" } else { "(" });
        self.bindings.lambda = Some(declarations);
        self.node(parameters)?;
        self.bindings.lambda = outer;
        self.phrase(&[Part::Text(")#"), Part::Number(number), Part::Text("}")])
    }

    /// A lambda's template parameters have no arguments to show, so they get made-up names.
    fn lambda_parameter(&mut self, declarations: &[Id], position: usize) -> Option<()> {
        match declarations.get(position).map(|&id| self.tree[id]) {
            Some(Node::Declaration { stem, .. }) => {
                self.put(stem);
                self.number(position);
            }
            _ => {
                self.put("auto:");
                self.number(position + 1);
            }
        }
        Some(())
    }

    pub(super) fn parameter(&mut self, position: u32) -> Option<()> {
        if let Some(declarations) = self.bindings.lambda {
            return self.lambda_parameter(declarations, position as usize);
        }
        let frame = self.bindings.frame(self.bindings.scope)?;
        let argument = self.selected_argument(frame, position)?;
        self.in_scope(frame.outer, |printer| printer.node(argument))
    }

    fn argument(&self, frame: Frame, position: u32) -> Option<Id> {
        self.tree
            .as_list(frame.arguments)?
            .get(position as usize)
            .copied()
    }

    fn selected_argument(&self, frame: Frame, position: u32) -> Option<Id> {
        let argument = self.argument(frame, position)?;
        match (self.tree.as_list(argument), self.bindings.selection) {
            (Some(pack), Selection::Element(index)) => pack.get(index).copied(),
            _ => Some(argument),
        }
    }

    /// The type that `reference` refers to through `inner`, and the scope to print it in.
    ///
    /// A substitution can carry a `T&` into the signature of another template. The GNU runtime
    /// then reads it as it did the first time, unless it is still printing that first one.
    pub(super) fn referent(&mut self, reference: Id, inner: Id) -> Option<(Id, Scope)> {
        let current = self.bindings.scope;
        let (Node::Parameter(position), None) = (self.tree[inner], self.bindings.lambda) else {
            return Some((inner, current));
        };
        self.bindings
            .first_scopes
            .resize(self.tree.node_count(), None);
        let first = *self.bindings.first_scopes[inner.index()].get_or_insert(current);
        let within_itself = self.open[inner.index()] > 0 || self.open[reference.index()] > 1;
        let scope = if within_itself { current } else { first };
        Some((
            self.selected_argument(self.bindings.frame(scope)?, position)?,
            scope,
        ))
    }

    pub(super) fn expansion(&mut self, pattern: Id) -> Option<()> {
        let len = if self.bindings.lambda.is_some() {
            None
        } else {
            self.pack_len(pattern)?
        };
        let Some(len) = len else {
            return self.phrase(&[Part::Operand(pattern), Part::Text("...")]);
        };
        for index in 0..len {
            if index > 0 {
                self.put(", ");
            }
            self.bindings.selection = Selection::Element(index);
            self.node(pattern)?;
        }
        Some(())
    }

    pub(super) fn fold(&mut self, expression: Id) -> Option<()> {
        let outer = std::mem::replace(&mut self.bindings.selection, Selection::Whole);
        self.node(expression)?;
        self.bindings.selection = outer;
        Some(())
    }

    pub(super) fn pack_size(&mut self, pack: Id) -> Option<()> {
        let len = self.pack_len(pack)?.unwrap_or(0);
        self.number(len);
        Some(())
    }

    pub(super) fn argument_count(&mut self, list: Id) -> Option<()> {
        let mut count = 0;
        for &argument in self.tree.as_list(list)? {
            count += match self.tree[argument] {
                Node::Expansion(pattern) => self.pack_len(pattern)?.unwrap_or(0),
                _ => 1,
            };
        }
        self.number(count);
        Some(())
    }

    /// The length of the first pack that `id` mentions, if any. The outer `None` is failure.
    fn pack_len(&mut self, id: Id) -> Option<Option<usize>> {
        let tree = self.tree;
        self.descend(|printer| match tree[id] {
            Node::Parameter(position) => {
                let frame = printer.bindings.frame(printer.bindings.scope)?;
                let pack = printer
                    .argument(frame, position)
                    .and_then(|argument| tree.as_list(argument));
                Some(pack.map(<[Id]>::len))
            }
            Node::List(items) => {
                printer.first_pack_len(tree.items(items).iter().copied().map(Some))
            }
            Node::Phrase(parts, _) => printer.first_pack_len(tree.parts(parts).iter().map(child)),
            node => printer.first_pack_len(children(node).into_iter()),
        })
    }

    fn first_pack_len(&mut self, ids: impl Iterator<Item = Option<Id>>) -> Option<Option<usize>> {
        for id in ids.flatten() {
            if let Some(len) = self.pack_len(id)? {
                return Some(Some(len));
            }
        }
        Some(None)
    }
}

fn child(part: &Part<'_>) -> Option<Id> {
    match *part {
        Part::Child(id) | Part::Operand(id) => Some(id),
        Part::Optional(id) => id,
        Part::Text(_) | Part::Source(_) | Part::Number(_) => None,
    }
}

/// Where a node of fixed shape can mention a pack. Those in lambdas and expansions are their own.
fn children(node: Node<'_>) -> [Option<Id>; 3] {
    match node {
        Node::Scoped {
            scope: first,
            name: second,
        }
        | Node::Template {
            name: first,
            arguments: second,
        }
        | Node::Local {
            function: first,
            entity: second,
            ..
        }
        | Node::Constrained {
            subject: first,
            constraint: second,
        }
        | Node::Encoding {
            name: first,
            signature: second,
            ..
        }
        | Node::Modified(second, Modifier::Member(first) | Modifier::Vector(first))
        | Node::Modified(first, Modifier::Word(second)) => [Some(first), Some(second), None],
        Node::Modified(only, _)
        | Node::Conversion(only)
        | Node::Fold(only)
        | Node::PackSize(only)
        | Node::ArgumentCount(only) => [Some(only), None, None],
        Node::Array { element, bound } => [bound, Some(element), None],
        Node::Function(function) => [
            function.result,
            Some(function.parameters),
            function.qualifiers.trailing,
        ],
        _ => [None; 3],
    }
}
