//! Expressions, as found in template arguments, array bounds and `decltype`.

use super::names::Scopes;
use super::{Dialect, Parser};
use crate::demangle::itanium::tree::Part::{self, Child, Number, Operand, Optional, Source, Text};
use crate::demangle::itanium::tree::{Function, Id, LiteralForm, Node, Qualifiers, Role};
use crate::demangle::itanium::vocabulary::{self, Syntax};

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Option<Id> {
        self.descend(|parser| match parser.peek_pair() {
            [b'L', _] => parser.literal(),
            [b'T', _] => parser.template_parameter(),
            [b'0'..=b'9', _] | [b'o', b'n'] => parser.member_name(None),
            [b'u', _] => parser.vendor_expression(),
            _ => parser.coded_expression(),
        })
    }

    /// An expression that starts with a two-letter code.
    fn coded_expression(&mut self) -> Option<Id> {
        let code = self.pair()?;
        let node = match &code {
            b"sp" => Node::Expansion(self.expression()?),
            b"sZ" => Node::PackSize(self.expression()?),
            b"sP" => Node::ArgumentCount(self.template_arguments()?),
            b"fl" | b"fr" | b"fL" | b"fR" => Node::Fold(self.fold(code[1])?),
            b"sr" => return self.dependent_name(),
            b"fp" => return self.function_parameter(),
            b"il" | b"tl" => return self.braced_list(code[0] == b't'),
            b"di" | b"dx" | b"dX" => return self.designated(code[1]),
            b"cv" => return self.cast(),
            b"ad" => return self.address(),
            _ => return self.operation(code),
        };
        Some(self.tree.add(node))
    }

    fn child(&mut self) -> Option<Part<'a>> {
        self.expression().map(Child)
    }

    fn operand(&mut self) -> Option<Part<'a>> {
        self.expression().map(Operand)
    }

    fn operation(&mut self, code: [u8; 2]) -> Option<Id> {
        let (symbol, syntax) = vocabulary::operator(code)?;
        let symbol = Text(symbol);
        let parts: &[Part<'a>] = match syntax {
            Syntax::Alone => &[symbol],
            Syntax::Prefix => &[symbol, self.operand()?],
            Syntax::Global => &[symbol, self.child()?],
            Syntax::OfExpression => &[symbol, Text("("), self.child()?, Text(")")],
            Syntax::OfType => &[symbol, Text("("), Child(self.ty()?), Text(")")],
            Syntax::Step if self.eat(b"_") => &[symbol, self.operand()?],
            Syntax::Step => &[self.operand()?, symbol],
            // A bare `>` would seem to close a list of template arguments.
            Syntax::Infix if &code == b"gt" => &[
                Text("("),
                self.operand()?,
                symbol,
                self.operand()?,
                Text(")"),
            ],
            Syntax::Infix => &[self.operand()?, symbol, self.operand()?],
            Syntax::Member => &[self.operand()?, symbol, Operand(self.member()?)],
            Syntax::Call => &[
                Operand(self.callee()?),
                Operand(self.closed_list(Self::expression)?),
            ],
            Syntax::Subscript => &[self.operand()?, Text("["), self.child()?, Text("]")],
            Syntax::Conditional => &[
                self.operand()?,
                symbol,
                self.operand()?,
                Text(" : "),
                self.operand()?,
            ],
            Syntax::NamedCast => &[
                symbol,
                Text("<"),
                Child(self.ty()?),
                Text(">("),
                self.child()?,
                Text(")"),
            ],
            Syntax::New => return self.allocation(),
        };
        Some(self.tree.phrase(parts))
    }

    /// The name and qualifiers of `id`, if it is a function with a signature.
    fn as_function(&self, id: Id) -> Option<(Id, Qualifiers)> {
        let Node::Encoding {
            name, signature, ..
        } = self.tree[id]
        else {
            return None;
        };
        let Node::Function(Function { qualifiers, .. }) = self.tree[signature] else {
            return None;
        };
        Some((name, qualifiers))
    }

    /// What is called. The arguments follow, so the parameters of a known function are left out.
    fn callee(&mut self) -> Option<Id> {
        let callee = self.expression()?;
        Some(match self.as_function(callee) {
            Some((id, qualifiers)) => self.with_qualifiers(super::names::Name { id, qualifiers }),
            None => callee,
        })
    }

    fn address(&mut self) -> Option<Id> {
        let mut target = self.expression()?;
        if let Some((name, Qualifiers { trailing: None, .. })) = self.as_function(target)
            && matches!(self.tree[name], Node::Scoped { .. })
        {
            target = name;
        }
        Some(self.tree.phrase(&[Text("&"), Operand(target)]))
    }

    /// What follows `.` or `->`.
    fn member(&mut self) -> Option<Id> {
        match &self.peek_pair() {
            b"gs" | b"sr" => self.expression(),
            _ => self.member_name(None),
        }
    }

    fn member_name(&mut self, scope: Option<Id>) -> Option<Id> {
        let name = self.unqualified_name(scope, None)?;
        self.with_arguments(name)
    }

    /// `A::b`, where what `b` is depends on a template parameter.
    fn dependent_name(&mut self) -> Option<Id> {
        let could_be_path = matches!(self.peek(), b'0'..=b'9' | b'a'..=b'z' | b'C' | b'U' | b'L');
        let scope = if could_be_path && self.dialect != Dialect::Old {
            self.dialect = Dialect::Current;
            let path = self.path(Scopes::Forgotten);
            self.eat(b"E");
            path
        } else {
            self.ty()
        };
        // The GNU runtime drops a scope that it cannot read and goes on from where it gave up.
        // GCC emits names in the old dialect that get through this way, and perf prints the result.
        self.member_name(scope)
    }

    fn function_parameter(&mut self) -> Option<Id> {
        if self.eat(b"T") {
            return Some(self.word("this"));
        }
        let number = self.index()? + 1;
        Some(
            self.tree
                .phrase_as(Role::Primary, &[Text("{parm#"), Number(number), Text("}")]),
        )
    }

    fn braced_list(&mut self, typed: bool) -> Option<Id> {
        let ty = if typed { Some(self.ty()?) } else { None };
        let values = self.closed_list(Self::expression)?;
        Some(self.tree.phrase_as(
            Role::Primary,
            &[Optional(ty), Text("{"), Child(values), Text("}")],
        ))
    }

    /// An initialiser for a field (`i`), an element (`x`) or a range of elements (`X`).
    fn designated(&mut self, kind: u8) -> Option<Id> {
        let place: &[Part<'a>] = match kind {
            b'i' => &[Text("."), Child(self.unqualified_name(None, None)?)],
            b'x' => &[Text("["), self.child()?, Text("]")],
            _ => &[
                Text("["),
                self.child()?,
                Text(" ... "),
                self.child()?,
                Text("]"),
            ],
        };
        let place = Child(self.tree.phrase(place));
        let value = self.expression()?;
        let parts: &[Part<'a>] = if self.tree.has_role(value, Role::Designator) {
            &[place, Child(value)]
        } else {
            &[place, Text("="), Operand(value)]
        };
        Some(self.tree.phrase_as(Role::Designator, parts))
    }

    fn cast(&mut self) -> Option<Id> {
        let outer = std::mem::replace(&mut self.in_conversion, false);
        let ty = self.ty();
        self.in_conversion = outer;
        let ty = ty?;
        let value = if self.eat(b"_") {
            self.closed_list(Self::expression)?
        } else {
            self.expression()?
        };
        Some(
            self.tree
                .phrase(&[Text("("), Child(ty), Text(")"), Operand(value)]),
        )
    }

    /// A fold to the left (`l`) or right (`r`), or either with an initial value.
    fn fold(&mut self, kind: u8) -> Option<Id> {
        let symbol = Text(vocabulary::operator(self.pair()?)?.0);
        let first = self.operand()?;
        let parts: &[Part<'a>] = match kind {
            b'l' => &[Text("(..."), symbol, first, Text(")")],
            b'r' => &[Text("("), first, symbol, Text("...)")],
            _ => &[
                Text("("),
                first,
                symbol,
                Text("..."),
                symbol,
                self.operand()?,
                Text(")"),
            ],
        };
        Some(self.tree.phrase(parts))
    }

    fn allocation(&mut self) -> Option<Id> {
        let placement = self.list(|parser| parser.eat(b"_"), Self::expression)?;
        let placed = !self.tree.as_list(placement)?.is_empty();
        let placement = placed.then(|| self.tree.phrase(&[Operand(placement), Text(" ")]));
        let ty = self.ty()?;
        let initializer = if self.eat(b"E") {
            Optional(None)
        } else if self.eat(b"pi") {
            Operand(self.closed_list(Self::expression)?)
        } else if &self.peek_pair() == b"il" {
            self.operand()?
        } else {
            return None;
        };
        Some(
            self.tree
                .phrase(&[Text("new "), Optional(placement), Child(ty), initializer]),
        )
    }

    fn vendor_expression(&mut self) -> Option<Id> {
        self.expect(b"u")?;
        let name = self.source_name()?;
        let arguments = self.template_arguments()?;
        Some(
            self.tree
                .phrase(&[Child(name), Text("("), Child(arguments), Text(")")]),
        )
    }

    /// A constant or a symbol.
    fn literal(&mut self) -> Option<Id> {
        self.expect(b"L")?;
        // Old compilers leave out the underscore.
        let literal = if self.eat(b"_Z") || self.eat(b"Z") {
            self.encoding()?
        } else {
            self.constant()?
        };
        self.expect(b"E")?;
        Some(literal)
    }

    fn constant(&mut self) -> Option<Id> {
        let ty = self.ty()?;
        let form = match self.tree[ty] {
            Node::Builtin(_, form) => form,
            _ => LiteralForm::Cast,
        };
        let negative = self.eat(b"n");
        let sign = Text(if negative { "-" } else { "" });
        let value = self.take_while(|&byte| byte != b'E');
        let parts: &[Part<'a>] = match (form, negative, value) {
            (LiteralForm::Null, false, b"") => return Some(ty),
            (_, _, b"") => return None,
            (LiteralForm::Bool, false, b"0") => &[Text("false")],
            (LiteralForm::Bool, false, b"1") => &[Text("true")],
            (LiteralForm::Suffix(suffix), ..) => &[sign, Source(value), Text(suffix)],
            (LiteralForm::Float, ..) => &[
                Text("("),
                Child(ty),
                Text(")"),
                sign,
                Text("["),
                Source(value),
                Text("]"),
            ],
            _ => &[Text("("), Child(ty), Text(")"), sign, Source(value)],
        };
        Some(self.tree.phrase(parts))
    }
}
