//! Turns a tree into text. This file has the state and the constructs that read left to right.

mod declarators;
mod templates;

use super::Extent;
use super::tree::{Id, Node, Part, Role, Tree};
use declarators::Declarator;
use templates::Bindings;

/// How deep nodes may nest once substitutions and template parameters are followed.
const MAX_DEPTH: u32 = 512;
/// Substitutions let the text double every few bytes of the name.
const MAX_TEXT_LEN: usize = 1 << 20;
/// How many nodes may be visited. Empty packs take time without adding text.
const MAX_STEPS: u32 = 1 << 20;
/// How often a node may be open at once. Beyond that, the GNU runtime takes it for a cycle.
const MAX_REENTRY: u8 = 2;

struct Printer<'t> {
    tree: &'t Tree<'t>,
    extent: Extent,
    text: Vec<u8>,
    /// The length of the text when a list last took back a comma.
    retracted_at: Option<usize>,
    /// For each node, how many of the calls in progress are printing it.
    open: Vec<u8>,
    declarator: Declarator,
    bindings: Bindings<'t>,
    depth: u32,
    steps: u32,
}

pub(super) fn print(tree: &Tree<'_>, root: Id, extent: Extent, name_len: usize) -> Option<Vec<u8>> {
    let mut printer = Printer {
        tree,
        extent,
        text: Vec::with_capacity(name_len * 2),
        retracted_at: None,
        open: vec![0; tree.node_count()],
        declarator: Declarator::default(),
        bindings: Bindings::default(),
        depth: 0,
        steps: 0,
    };
    printer.node(root)?;
    (printer.text.len() <= MAX_TEXT_LEN).then_some(printer.text)
}

impl Printer<'_> {
    fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    fn number(&mut self, number: impl itoa::Integer) {
        self.put(itoa::Buffer::new().format(number));
    }

    /// The byte that decides about spacing. The space of a retracted `, ` still counts, which is
    /// why perf prints `A<B<int>>` after an empty pack and `A<B<int> >` otherwise.
    fn last(&self) -> u8 {
        match self.text.last() {
            Some(&last) if self.retracted_at != Some(self.text.len()) => last,
            _ => b' ',
        }
    }

    /// Visits a node within the limits.
    fn descend<T>(&mut self, visit: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MAX_DEPTH || self.steps == MAX_STEPS || self.text.len() > MAX_TEXT_LEN {
            return None;
        }
        self.steps += 1;
        self.depth += 1;
        let result = visit(self);
        self.depth -= 1;
        result
    }

    #[inline]
    fn node(&mut self, id: Id) -> Option<()> {
        match self.tree[id] {
            Node::Identifier(text) => self.text.extend_from_slice(text),
            Node::Abbreviation(text) | Node::Builtin(text, _) => self.put(text),
            _ => return self.branch(id),
        }
        Some(())
    }

    fn branch(&mut self, id: Id) -> Option<()> {
        if self.open[id.index()] == MAX_REENTRY {
            return None;
        }
        self.open[id.index()] += 1;
        self.descend(|printer| printer.dispatch(id))?;
        self.open[id.index()] -= 1;
        Some(())
    }

    fn dispatch(&mut self, id: Id) -> Option<()> {
        let tree = self.tree;
        match tree[id] {
            Node::Identifier(_) | Node::Abbreviation(_) | Node::Builtin(..) => self.node(id),
            Node::Phrase(parts, _) => self.phrase(tree.parts(parts)),
            Node::List(items) => self.list(tree.items(items)),
            Node::Scoped { scope, name } => {
                self.node(scope)?;
                self.put("::");
                self.node(name)
            }
            Node::Local {
                function,
                default_argument,
                entity,
            } => self.local(function, default_argument, entity),
            Node::Template { name, arguments } => self.template(name, arguments),
            Node::Conversion(target) => self.conversion(target),
            Node::Lambda {
                head,
                parameters,
                number,
            } => self.lambda(head, parameters, number),
            Node::Declaration { kind, .. } => self.node(kind),
            Node::Encoding {
                name,
                signature,
                constraint,
            } => self.encoding(name, signature, constraint),
            Node::Function(function) => self.function_type(function),
            Node::Constrained {
                subject,
                constraint,
            } => {
                self.node(subject)?;
                self.requires(constraint)
            }
            Node::Modified(inner, modifier) => self.modified_type(id, inner, modifier),
            Node::Array { element, bound } => self.array_type(element, bound),
            Node::Parameter(position) => self.parameter(position),
            Node::Expansion(pattern) => self.expansion(pattern),
            Node::Fold(expression) => self.fold(expression),
            Node::PackSize(pack) => self.pack_size(pack),
            Node::ArgumentCount(list) => self.argument_count(list),
        }
    }

    fn phrase(&mut self, parts: &[Part<'_>]) -> Option<()> {
        for part in parts {
            match *part {
                Part::Text(text) => self.put(text),
                Part::Source(text) => self.text.extend_from_slice(text),
                Part::Number(number) => self.number(number),
                Part::Child(id) | Part::Optional(Some(id)) => self.node(id)?,
                Part::Operand(id) => self.operand(id)?,
                Part::Optional(None) => {}
            }
        }
        Some(())
    }

    fn operand(&mut self, id: Id) -> Option<()> {
        if let Node::Identifier(_) | Node::Scoped { .. } | Node::Phrase(_, Role::Primary) =
            self.tree[id]
        {
            return self.node(id);
        }
        self.put("(");
        self.node(id)?;
        self.put(")");
        Some(())
    }

    /// Empty packs at the end leave no commas behind. Those further up do: `f<, int>`.
    fn list(&mut self, items: &[Id]) -> Option<()> {
        let mut end = self.text.len();
        for (position, &item) in items.iter().enumerate() {
            if position > 0 {
                self.put(", ");
            }
            let start = self.text.len();
            self.node(item)?;
            if self.text.len() > start {
                end = self.text.len();
            }
        }
        if self.text.len() > end {
            self.text.truncate(end);
            self.retracted_at = Some(end);
        }
        Some(())
    }

    fn requires(&mut self, constraint: Id) -> Option<()> {
        self.put(" requires ");
        self.node(constraint)
    }

    fn local(&mut self, function: Id, default_argument: Option<u32>, entity: Id) -> Option<()> {
        self.node(function)?;
        self.put("::");
        if let Some(number) = default_argument {
            self.phrase(&[
                Part::Text("{default arg#"),
                Part::Number(number),
                Part::Text("}::"),
            ])?;
        }
        self.node(entity)
    }
}
