//! Types and template arguments.

use super::Parser;
use crate::demangle::itanium::tree::Part::{Child, Number, Optional, Text};
use crate::demangle::itanium::tree::{
    Cv, Function, Id, LiteralForm, Modifier, Node, Qualifiers, Reference, Role,
};
use crate::demangle::itanium::vocabulary;

fn cv(code: u8) -> Option<Cv> {
    match code {
        b'K' => Some(Cv::Const),
        b'V' => Some(Cv::Volatile),
        b'r' => Some(Cv::Restrict),
        _ => None,
    }
}

fn starts_function_type(code: &[u8]) -> bool {
    matches!(code, [b'F', ..] | [b'D', b'o' | b'O' | b'w' | b'x', ..])
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Option<Id> {
        if let Some((name, form)) = vocabulary::builtin(self.peek()) {
            self.skip(1);
            return Some(self.tree.add(Node::Builtin(name, form)));
        }
        self.descend(|parser| match parser.peek_pair() {
            [b'S', second] if second != b't' => parser.substituted_type(),
            [
                b'D',
                b'a' | b'c' | b'd' | b'e' | b'f' | b'h' | b'i' | b'n' | b's' | b'u' | b'F',
            ] => parser.extended_builtin(),
            _ => {
                let ty = parser.compound_type()?;
                Some(parser.remember(ty))
            }
        })
    }

    fn substituted_type(&mut self) -> Option<Id> {
        let earlier = self.substitution(false)?;
        let ty = if self.tree.has_role(earlier, Role::Module) {
            self.unscoped_rest(None, Some(earlier))?
        } else if self.peek() == b'I' {
            self.with_arguments(earlier)?
        } else {
            return Some(earlier);
        };
        Some(self.remember(ty))
    }

    fn extended_builtin(&mut self) -> Option<Id> {
        match self.pair()? {
            [_, b'a'] => Some(self.word("auto")),
            [_, b'c'] => Some(self.word("decltype(auto)")),
            [_, b'F'] => self.sized_float(),
            [_, code] => {
                let (name, form) = vocabulary::extended_builtin(code)?;
                Some(self.tree.add(Node::Builtin(name, form)))
            }
        }
    }

    fn sized_float(&mut self) -> Option<Id> {
        let bits = self.number()?;
        let suffix = match (bits, self.byte()?) {
            (16, b'b') => {
                return Some(
                    self.tree
                        .add(Node::Builtin("std::bfloat16_t", LiteralForm::Float)),
                );
            }
            (_, b'x') => "x",
            (_, b'_') => "",
            _ => return None,
        };
        Some(
            self.tree
                .phrase(&[Text("_Float"), Number(bits), Text(suffix)]),
        )
    }

    /// Any type that becomes a substitution.
    fn compound_type(&mut self) -> Option<Id> {
        match self.peek_pair() {
            [b'K' | b'V' | b'r', _] => self.qualified_type(),
            [b'P', _] => self.modified(Modifier::Pointer),
            [b'R', _] => self.modified(Modifier::Reference(Reference::Lvalue)),
            [b'O', _] => self.modified(Modifier::Reference(Reference::Rvalue)),
            [code @ (b'C' | b'G'), _] => {
                let word = self.word(if code == b'C' {
                    "_Complex"
                } else {
                    "_Imaginary"
                });
                self.modified(Modifier::Word(word))
            }
            [b'A', _] => self.array_type(),
            [b'M', _] => self.member_pointer(),
            [b'T', _] => self.parameter_type(),
            [b'U', _] => self.vendor_qualified_type(),
            [b'u', _] => {
                self.skip(1);
                let name = self.source_name()?;
                Some(self.tree.phrase(&[Child(name)]))
            }
            [b'D', b't' | b'T'] => self.decltype(),
            [b'D', b'v'] => self.vector_type(),
            [b'D', b'p'] => {
                self.skip(2);
                let pattern = self.ty()?;
                Some(self.tree.add(Node::Expansion(pattern)))
            }
            code if starts_function_type(&code) => self.function_type(),
            [b'D', _] => None,
            _ => self.object_name(),
        }
    }

    /// Skips the one-byte code of `modifier` and applies it to the type that follows.
    fn modified(&mut self, modifier: Modifier) -> Option<Id> {
        self.skip(1);
        self.type_with(modifier)
    }

    fn type_with(&mut self, modifier: Modifier) -> Option<Id> {
        let inner = self.ty()?;
        Some(self.tree.add(Node::Modified(inner, modifier)))
    }

    fn qualified_type(&mut self) -> Option<Id> {
        let start = self.rest;
        let codes = self.take_while(|&code| cv(code).is_some());
        if starts_function_type(self.rest) {
            self.rest = start;
            return self.function_type();
        }
        let mut ty = self.ty()?;
        for &code in codes.iter().rev() {
            ty = self.tree.add(Node::Modified(ty, Modifier::Cv(cv(code)?)));
        }
        Some(ty)
    }

    fn vendor_qualified_type(&mut self) -> Option<Id> {
        self.expect(b"U")?;
        let word = self.source_name()?;
        let word = self.with_arguments(word)?;
        self.type_with(Modifier::Word(word))
    }

    fn member_pointer(&mut self) -> Option<Id> {
        self.expect(b"M")?;
        let class = self.ty()?;
        self.type_with(Modifier::Member(class))
    }

    fn digits(&mut self) -> Id {
        let digits = self.take_while(u8::is_ascii_digit);
        self.tree.add(Node::Identifier(digits))
    }

    fn array_type(&mut self) -> Option<Id> {
        self.expect(b"A")?;
        let bound = match self.peek() {
            b'_' => None,
            b'0'..=b'9' => Some(self.digits()),
            _ => Some(self.expression()?),
        };
        self.expect(b"_")?;
        let element = self.ty()?;
        Some(self.tree.add(Node::Array { element, bound }))
    }

    fn vector_type(&mut self) -> Option<Id> {
        self.expect(b"Dv")?;
        let len = if self.eat(b"_") {
            self.expression()?
        } else {
            self.digits()
        };
        self.expect(b"_")?;
        self.type_with(Modifier::Vector(len))
    }

    fn decltype(&mut self) -> Option<Id> {
        self.skip(2);
        let operand = self.expression()?;
        self.expect(b"E")?;
        Some(
            self.tree
                .phrase(&[Text("decltype ("), Child(operand), Text(")")]),
        )
    }

    fn function_type(&mut self) -> Option<Id> {
        let trailing = self.function_qualifiers()?;
        self.expect(b"F")?;
        // `extern "C"` is not shown.
        self.eat(b"Y");
        let result = Some(self.ty()?);
        let parameters = self.parameters()?;
        let trailing = self.with_ref_qualifier(trailing);
        self.expect(b"E")?;
        let qualifiers = Qualifiers {
            trailing,
            explicit_this: false,
        };
        Some(self.tree.add(Node::Function(Function {
            result,
            parameters,
            qualifiers,
        })))
    }

    /// The text of any qualifiers and exception specification, last first. The outer `None` is
    /// failure.
    pub(super) fn function_qualifiers(&mut self) -> Option<Option<Id>> {
        let mut text = None;
        loop {
            let earlier = Optional(text);
            text = Some(if let Some(cv) = cv(self.peek()) {
                self.skip(1);
                self.tree.phrase(&[Text(cv.suffix()), earlier])
            } else if self.eat(b"Do") {
                self.tree.phrase(&[Text(" noexcept"), earlier])
            } else if self.eat(b"Dx") {
                self.tree.phrase(&[Text(" transaction_safe"), earlier])
            } else if self.eat(b"DO") {
                let condition = self.expression()?;
                self.expect(b"E")?;
                self.tree
                    .phrase(&[Text(" noexcept("), Child(condition), Text(")"), earlier])
            } else if self.eat(b"Dw") {
                let types = self.parameters()?;
                self.expect(b"E")?;
                self.tree
                    .phrase(&[Text(" throw("), Child(types), Text(")"), earlier])
            } else {
                return Some(text);
            });
        }
    }

    pub(super) fn with_ref_qualifier(&mut self, text: Option<Id>) -> Option<Id> {
        let suffix = match self.peek() {
            b'R' => " &",
            b'O' => " &&",
            _ => return text,
        };
        self.skip(1);
        Some(self.tree.phrase(&[Optional(text), Text(suffix)]))
    }

    /// The types of a function's parameters, where a lone `void` stands for none.
    pub(super) fn parameters(&mut self) -> Option<Id> {
        let done = |parser: &mut Self| {
            matches!(
                parser.peek_pair(),
                [0 | b'E' | b'.' | b'Q', _] | [b'R' | b'O', b'E']
            )
        };
        let list = self.list(done, Self::ty)?;
        match *self.tree.as_list(list)? {
            [] => None,
            [only] if matches!(self.tree[only], Node::Builtin(_, LiteralForm::Void)) => {
                Some(self.tree.list(&[]))
            }
            _ => Some(list),
        }
    }

    pub(super) fn template_parameter(&mut self) -> Option<Id> {
        self.expect(b"T")?;
        let position = self.index()?;
        Some(self.tree.add(Node::Parameter(position)))
    }

    fn parameter_type(&mut self) -> Option<Id> {
        let parameter = self.template_parameter()?;
        if self.peek() != b'I' || (self.in_conversion && !self.two_argument_lists_follow()) {
            return Some(parameter);
        }
        self.remember(parameter);
        self.with_arguments(parameter)
    }

    /// In `operator T<int>`, a single list of arguments is the operator's and not `T`'s.
    fn two_argument_lists_follow(&mut self) -> bool {
        let before = (self.rest, self.class_name, self.substitutions.len());
        self.skip(1);
        let found = self.template_arguments().is_some() && self.peek() == b'I';
        (self.rest, self.class_name) = (before.0, before.1);
        self.substitutions.truncate(before.2);
        found
    }

    /// `name`, with template arguments if any follow.
    pub(super) fn with_arguments(&mut self, name: Id) -> Option<Id> {
        if !self.eat(b"I") {
            return Some(name);
        }
        let arguments = self.template_arguments()?;
        Some(self.tree.add(Node::Template { name, arguments }))
    }

    /// Template arguments and the `E` that closes them.
    pub(super) fn template_arguments(&mut self) -> Option<Id> {
        let class_name = self.class_name;
        let list = self.list(
            |parser| matches!(parser.peek(), b'E' | b'Q'),
            Self::template_argument,
        )?;
        let is_empty = self.tree.as_list(list)?.is_empty();
        let list = if is_empty {
            list
        } else {
            self.with_constraint(list)?
        };
        self.expect(b"E")?;
        self.class_name = class_name;
        Some(list)
    }

    pub(super) fn template_argument(&mut self) -> Option<Id> {
        match self.peek() {
            b'L' => self.expression(),
            b'X' => {
                self.skip(1);
                let value = self.expression()?;
                self.expect(b"E")?;
                Some(value)
            }
            // Old compilers open a pack with `I`.
            b'J' | b'I' => {
                self.skip(1);
                self.descend(Self::template_arguments)
            }
            _ => self.ty(),
        }
    }
}
