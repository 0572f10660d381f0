//! A parsed name: nodes in a flat arena, shared wherever the name uses a substitution.

use std::ops::Index;

/// A node's place in its [`Tree`].
#[derive(Clone, Copy)]
pub(super) struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of list items or of phrase parts.
#[derive(Clone, Copy)]
pub(super) struct Run {
    start: u32,
    end: u32,
}

/// A construct has a variant of its own only if its text depends on its surroundings, or if the
/// parser must recognise it later. All others are a [`Node::Phrase`].
#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    Identifier(&'a [u8]),
    /// A type that the ABI abbreviates, such as `std::string`.
    Abbreviation(&'static str),
    Builtin(&'static str, LiteralForm),
    Phrase(Run, Role),
    /// Items with commas between them. As a template argument, a list is a pack.
    List(Run),
    Scoped {
        scope: Id,
        name: Id,
    },
    Template {
        name: Id,
        arguments: Id,
    },
    /// An entity inside a function, or inside one of its default arguments.
    Local {
        function: Id,
        default_argument: Option<u32>,
        entity: Id,
    },
    /// A conversion operator to this type.
    Conversion(Id),
    /// A closure type. `head` lists its explicit template parameters.
    Lambda {
        head: Option<Id>,
        parameters: Id,
        number: u32,
    },
    /// One entry of a lambda's `head`, and the stem of the name that is made up for it.
    Declaration {
        kind: Id,
        stem: &'static str,
    },
    /// A function: its name, its type, and the `requires` clause of its template.
    Encoding {
        name: Id,
        signature: Id,
        constraint: Option<Id>,
    },
    Function(Function),
    /// A function type or a list of template arguments, with a `requires` clause.
    Constrained {
        subject: Id,
        constraint: Id,
    },
    Modified(Id, Modifier),
    Array {
        element: Id,
        bound: Option<Id>,
    },
    /// A template parameter, by position. Which template is meant depends on where it is printed.
    Parameter(u32),
    /// A pattern that is repeated for each element of the pack that it mentions.
    Expansion(Id),
    /// An expression in which a pack stands for all its elements.
    Fold(Id),
    /// `sizeof...` of a pack.
    PackSize(Id),
    /// `sizeof...` of a list of arguments, which may hold expansions.
    ArgumentCount(Id),
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub result: Option<Id>,
    pub parameters: Id,
    pub qualifiers: Qualifiers,
}

/// What a member function says about its object, and a function type about exceptions.
#[derive(Clone, Copy, Default)]
pub(super) struct Qualifiers {
    /// The text after the parameters, such as ` const &`.
    pub trailing: Option<Id>,
    pub explicit_this: bool,
}

/// What turns one type into another and is written after it.
#[derive(Clone, Copy)]
pub(super) enum Modifier {
    Pointer,
    Reference(Reference),
    Cv(Cv),
    /// A pointer to a member of this class.
    Member(Id),
    /// A vendor's qualifier, `_Complex` or `_Imaginary`.
    Word(Id),
    /// A vector of this many elements.
    Vector(Id),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reference {
    Lvalue,
    Rvalue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cv {
    Const,
    Volatile,
    Restrict,
}

impl Cv {
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Const => " const",
            Self::Volatile => " volatile",
            Self::Restrict => " restrict",
        }
    }
}

/// How a constant of a built-in type is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LiteralForm {
    Cast,
    Suffix(&'static str),
    Bool,
    Float,
    Null,
    Void,
}

/// What the constructs around a phrase need to know about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// Needs no parentheses as an operand.
    Primary,
    /// A constructor or destructor, whose signature has no return type.
    Structor,
    /// `.field=value` or `[index]=value`.
    Designator,
    Module,
}

#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Text(&'static str),
    Source(&'a [u8]),
    Number(u32),
    Child(Id),
    /// A child in parentheses, unless it is a name or the like.
    Operand(Id),
    Optional(Option<Id>),
}

pub(super) struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    items: Vec<Id>,
    parts: Vec<Part<'a>>,
}

impl<'a> Tree<'a> {
    /// A tree with enough room for most names of `len` bytes.
    pub fn for_name_of(len: usize) -> Self {
        let room = len / 2 + 4;
        Self {
            nodes: Vec::with_capacity(room),
            items: Vec::with_capacity(room),
            parts: Vec::new(),
        }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn add(&mut self, node: Node<'a>) -> Id {
        self.nodes.push(node);
        Id(self.nodes.len() as u32 - 1)
    }

    pub fn replace(&mut self, id: Id, node: Node<'a>) {
        self.nodes[id.index()] = node;
    }

    pub fn list(&mut self, items: &[Id]) -> Id {
        let run = append(&mut self.items, items);
        self.add(Node::List(run))
    }

    pub fn phrase(&mut self, parts: &[Part<'a>]) -> Id {
        self.phrase_as(Role::Plain, parts)
    }

    pub fn phrase_as(&mut self, role: Role, parts: &[Part<'a>]) -> Id {
        let run = append(&mut self.parts, parts);
        self.add(Node::Phrase(run, role))
    }

    pub fn items(&self, run: Run) -> &[Id] {
        &self.items[run.start as usize..run.end as usize]
    }

    pub fn parts(&self, run: Run) -> &[Part<'a>] {
        &self.parts[run.start as usize..run.end as usize]
    }

    /// The items of `id`, if it is a list.
    pub fn as_list(&self, id: Id) -> Option<&[Id]> {
        match self[id] {
            Node::List(run) => Some(self.items(run)),
            _ => None,
        }
    }

    pub fn has_role(&self, id: Id, role: Role) -> bool {
        matches!(self[id], Node::Phrase(_, found) if found == role)
    }
}

impl<'a> Index<Id> for Tree<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id.index()]
    }
}

fn append<T: Copy>(store: &mut Vec<T>, new: &[T]) -> Run {
    let start = store.len() as u32;
    store.extend_from_slice(new);
    Run {
        start,
        end: store.len() as u32,
    }
}
