//! Names: their scopes, their last parts, and substitutions for earlier ones.

use super::Parser;
use crate::demangle::itanium::tree::Part::{Child, Number, Optional, Source, Text};
use crate::demangle::itanium::tree::{Id, Node, Qualifiers, Role};
use crate::demangle::itanium::vocabulary;

/// A name, and the qualifiers that are mangled inside it but belong to the function's type.
#[derive(Clone, Copy)]
pub(super) struct Name {
    pub id: Id,
    pub qualifiers: Qualifiers,
}

impl From<Id> for Name {
    fn from(id: Id) -> Self {
        Self {
            id,
            qualifiers: Qualifiers::default(),
        }
    }
}

/// Whether the scopes of a name become substitutions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scopes {
    Remembered,
    Forgotten,
}

impl<'a> Parser<'a> {
    pub(super) fn name(&mut self) -> Option<Name> {
        self.descend(|parser| match parser.peek() {
            b'N' => parser.nested_name(),
            b'Z' => parser.local_name(),
            b'U' => parser.unqualified_name(None, None).map(Name::from),
            _ => parser.unscoped_name().map(Name::from),
        })
    }

    /// The name of something that is not a function.
    pub(super) fn object_name(&mut self) -> Option<Id> {
        let name = self.name()?;
        Some(self.with_qualifiers(name))
    }

    pub(super) fn with_qualifiers(&mut self, name: Name) -> Id {
        match name.qualifiers.trailing {
            Some(trailing) => self.tree.phrase(&[Child(name.id), Child(trailing)]),
            None => name.id,
        }
    }

    fn unscoped_name(&mut self) -> Option<Id> {
        let scope = self.eat(b"St").then(|| self.word("std"));
        let mut module = None;
        if self.peek() == b'S' {
            let earlier = self.substitution(false)?;
            if !self.tree.has_role(earlier, Role::Module) {
                return if scope.is_none() {
                    self.with_arguments(earlier)
                } else {
                    None
                };
            }
            module = Some(earlier);
        }
        self.unscoped_rest(scope, module)
    }

    pub(super) fn unscoped_rest(&mut self, scope: Option<Id>, module: Option<Id>) -> Option<Id> {
        let name = self.unqualified_name(scope, module)?;
        if self.peek() == b'I' {
            self.remember(name);
        }
        self.with_arguments(name)
    }

    fn nested_name(&mut self) -> Option<Name> {
        self.expect(b"N")?;
        let explicit_this = self.eat_recent(b"H");
        let trailing = self.function_qualifiers()?;
        let trailing = self.with_ref_qualifier(trailing);
        let id = self.path(Scopes::Remembered)?;
        self.expect(b"E")?;
        Some(Name {
            id,
            qualifiers: Qualifiers {
                trailing,
                explicit_this,
            },
        })
    }

    /// The parts of a qualified name, up to but not including its `E`.
    pub(super) fn path(&mut self, scopes: Scopes) -> Option<Id> {
        let mut path = None;
        loop {
            let longer = match (self.peek_pair(), path) {
                ([b'I', _], Some(name)) => self.with_arguments(name)?,
                ([b'T', _], None) => self.template_parameter()?,
                ([b'D', b't' | b'T'], None) => self.ty()?,
                // Says that the scope so far is a variable with a lambda in its initialiser.
                ([b'M', _], _) => {
                    self.skip(1);
                    continue;
                }
                ([b'S', _], _) => {
                    let earlier = self.substitution(true)?;
                    if self.tree.has_role(earlier, Role::Module) {
                        self.unqualified_name(path, Some(earlier))?
                    } else if path.replace(earlier).is_none() {
                        continue;
                    } else {
                        return None;
                    }
                }
                _ => self.unqualified_name(path, None)?,
            };
            if self.peek() == b'E' {
                return Some(longer);
            }
            if scopes == Scopes::Remembered {
                self.remember(longer);
            }
            path = Some(longer);
        }
    }

    fn local_name(&mut self) -> Option<Name> {
        self.expect(b"Z")?;
        let function = self.encoding()?;
        self.hide_result(function);
        self.expect(b"E")?;
        let default_argument = if self.eat(b"d") {
            Some(self.index()? + 1)
        } else {
            None
        };
        let numbers_itself = self.peek() == b'U';
        let entity = if default_argument.is_none() && self.eat(b"s") {
            self.word("string literal").into()
        } else {
            self.name()?
        };
        if !numbers_itself {
            self.skip_discriminator()?;
        }
        let id = self.tree.add(Node::Local {
            function,
            default_argument,
            entity: entity.id,
        });
        Some(Name { id, ..entity })
    }

    /// The number that tells apart local entities of one name: `_3` or `__12_`.
    fn skip_discriminator(&mut self) -> Option<()> {
        if self.eat(b"_") {
            let long = self.eat(b"_");
            if self.number()? >= 10 && long {
                self.expect(b"_")?;
            }
        }
        Some(())
    }

    /// One part of a name with its module and ABI tags, joined to `scope`.
    pub(super) fn unqualified_name(&mut self, scope: Option<Id>, module: Option<Id>) -> Option<Id> {
        let module = self.module(module)?;
        let friend = self.eat_recent(b"F");
        let mut name = self.bare_name()?;
        if let Some(module) = module {
            name = self.tree.phrase(&[Child(name), Text("@"), Child(module)]);
        }
        name = self.with_abi_tags(name)?;
        if friend {
            name = self.tree.phrase(&[Child(name), Text("[friend]")]);
        }
        Some(match scope {
            Some(scope) => self.tree.add(Node::Scoped { scope, name }),
            None => name,
        })
    }

    fn bare_name(&mut self) -> Option<Id> {
        match self.peek_pair() {
            [b'0'..=b'9', _] => self.source_name(),
            [b'a'..=b'z', _] => self.operator_name(),
            [b'D', b'C'] => self.structured_binding(),
            [b'C', b'1'..=b'5' | b'I'] | [b'D', b'0'..=b'2' | b'4' | b'5'] => self.structor(),
            [b'U', b'l'] => self.lambda(),
            [b'U', b't'] => self.unnamed_type(),
            [b'L', _] => {
                self.skip(1);
                let name = self.source_name()?;
                self.skip_discriminator()?;
                Some(name)
            }
            _ => None,
        }
    }

    /// The module that `module` and any parts that follow make up. The outer `None` is failure.
    pub(super) fn module(&mut self, mut module: Option<Id>) -> Option<Option<Id>> {
        while self.eat(b"W") {
            let separator = match (self.eat(b"P"), module) {
                (true, _) => ":",
                (false, Some(_)) => ".",
                (false, None) => "",
            };
            let part = self.source_name()?;
            let longer = self.tree.phrase_as(
                Role::Module,
                &[Optional(module), Text(separator), Child(part)],
            );
            module = Some(self.remember(longer));
        }
        Some(module)
    }

    fn with_abi_tags(&mut self, mut name: Id) -> Option<Id> {
        while self.eat(b"B") {
            let tag = self.identifier()?;
            name = self
                .tree
                .phrase(&[Child(name), Text("[abi:"), Source(tag), Text("]")]);
        }
        Some(name)
    }

    fn identifier(&mut self) -> Option<&'a [u8]> {
        let len = self.number().filter(|len| *len > 0)?;
        let identifier = self.rest.split_off(..len as usize)?;
        Some(match identifier.strip_prefix(b"_GLOBAL_") {
            Some([b'.' | b'_' | b'$', b'N', ..]) => b"(anonymous namespace)",
            _ => identifier,
        })
    }

    pub(super) fn source_name(&mut self) -> Option<Id> {
        let identifier = self.identifier()?;
        self.class_name = Some(identifier);
        Some(self.tree.add(Node::Identifier(identifier)))
    }

    fn operator_name(&mut self) -> Option<Id> {
        self.eat(b"on");
        match self.pair()? {
            [b'c', b'v'] => {
                let outer = std::mem::replace(&mut self.in_conversion, true);
                let target = self.ty();
                self.in_conversion = outer;
                Some(self.tree.add(Node::Conversion(target?)))
            }
            [b'l', b'i'] => self.named_operator("operator\"\" "),
            [b'v', b'0'..=b'9'] => self.named_operator("operator "),
            code => {
                let symbol = vocabulary::operator_name(code)?;
                let is_word = symbol.starts_with(|first: char| first.is_ascii_lowercase());
                let keyword = if is_word { "operator " } else { "operator" };
                Some(
                    self.tree
                        .phrase(&[Text(keyword), Text(symbol.trim_ascii_end())]),
                )
            }
        }
    }

    fn named_operator(&mut self, keyword: &'static str) -> Option<Id> {
        let name = self.source_name()?;
        Some(self.tree.phrase(&[Text(keyword), Child(name)]))
    }

    fn structor(&mut self) -> Option<Id> {
        let [kind, variant] = self.pair()?;
        // An inherited constructor goes by the name of the base class that follows.
        if variant == b'I' {
            self.byte()
                .filter(|variant| matches!(variant, b'1'..=b'5'))?;
            self.ty()?;
        }
        let tilde = if kind == b'D' { "~" } else { "" };
        Some(
            self.tree
                .phrase_as(Role::Structor, &[Text(tilde), Source(self.class_name?)]),
        )
    }

    fn structured_binding(&mut self) -> Option<Id> {
        self.expect(b"DC")?;
        let names = self.closed_list(Self::source_name)?;
        self.tree.as_list(names)?.first()?;
        Some(self.tree.phrase(&[Text("["), Child(names), Text("]")]))
    }

    fn unnamed_type(&mut self) -> Option<Id> {
        self.expect(b"Ut")?;
        let number = self.index()? + 1;
        let name = self
            .tree
            .phrase(&[Text("{unnamed type#"), Number(number), Text("}")]);
        Some(self.remember(name))
    }

    fn lambda(&mut self) -> Option<Id> {
        self.expect(b"Ul")?;
        let head = if self.at_declaration() {
            Some(self.list(|parser| !parser.at_declaration(), Self::declaration)?)
        } else {
            None
        };
        let parameters = self.parameters()?;
        self.expect(b"E")?;
        let number = self.index()? + 1;
        Some(self.tree.add(Node::Lambda {
            head,
            parameters,
            number,
        }))
    }

    fn at_declaration(&self) -> bool {
        matches!(self.peek_pair(), [b'T', b'y' | b'n' | b't' | b'p'])
    }

    /// One of a lambda's explicit template parameters.
    fn declaration(&mut self) -> Option<Id> {
        let is_pack = self.eat(b"Tp");
        let (mut kind, stem) = match &self.pair()? {
            b"Ty" => (self.word("typename"), "$T"),
            b"Tn" => (self.ty()?, "$N"),
            b"Tt" => {
                let head = self.descend(|parser| parser.closed_list(Self::declaration))?;
                (
                    self.tree
                        .phrase(&[Text("template<"), Child(head), Text("> class")]),
                    "$TT",
                )
            }
            _ => return None,
        };
        if is_pack {
            kind = self.tree.phrase(&[Child(kind), Text("...")]);
        }
        Some(self.tree.add(Node::Declaration { kind, stem }))
    }

    /// An earlier name or type, or a part of `std`. `as_scope` if more of a name follows.
    pub(super) fn substitution(&mut self, as_scope: bool) -> Option<Id> {
        self.expect(b"S")?;
        if self.peek().is_ascii_lowercase() {
            return self.abbreviation(as_scope);
        }
        let digits = self.take_while(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        self.expect(b"_")?;
        let number = digits.iter().try_fold(0usize, |number, &digit| {
            number
                .checked_mul(36)?
                .checked_add(char::from(digit).to_digit(36)? as usize)
        })?;
        let index = number.checked_add(usize::from(!digits.is_empty()))?;
        self.substitutions.get(index).copied()
    }

    fn abbreviation(&mut self, as_scope: bool) -> Option<Id> {
        let text = if self.eat(b"t") {
            "std"
        } else {
            let class = vocabulary::abbreviation(self.byte()?)?;
            self.class_name = Some(class.constructor.as_bytes());
            if as_scope && matches!(self.peek(), b'C' | b'D') {
                class.long
            } else {
                class.short
            }
        };
        let name = self.tree.add(Node::Abbreviation(text));
        if self.peek() != b'B' {
            return Some(name);
        }
        let tagged = self.with_abi_tags(name)?;
        Some(self.remember(tagged))
    }
}
