//! Expressions and the names of types.

use super::Parser;
use super::token::{Literal, Token};
use super::tree::{Base, Expression, Form, Statement, Suffix, Type};
use crate::print::operator::Operator;
use crate::{Error, Version};

const QUALIFIERS: [&str; 6] = [
    "const", "volatile", "static", "register", "__force", "__user",
];
const TYPE_OF: [&str; 3] = ["typeof", "__typeof__", "__typeof"];
const TAGS: [&str; 3] = ["struct", "union", "enum"];

type Parsed<'a> = Result<Expression<'a>, Error>;

fn int(value: u64) -> Form<'static> {
    Form::Number(Literal {
        value,
        is_decimal: true,
        is_unsigned: false,
        longs: 0,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Parsed<'a> {
        let first = self.assignment()?;
        if self.word(0) != "," {
            return Ok(first);
        }
        let (at, mut parts) = (first.at, vec![Statement::Expression(first)]);
        while self.eat(",") {
            parts.push(Statement::Expression(self.assignment()?));
        }
        Ok(Expression {
            at,
            form: Form::Block(parts),
        })
    }

    pub(super) fn assignment(&mut self) -> Parsed<'a> {
        let target = self.choice()?;
        let operator = match self.word(0).strip_suffix('=') {
            Some(mark) => Operator::named(mark),
            None => return Ok(target),
        };
        self.next += 1;
        let (at, value) = (target.at, self.nested(Self::assignment)?);
        let form = Form::Assignment(target.into(), operator, value.into());
        Ok(Expression { at, form })
    }

    pub(super) fn choice(&mut self) -> Parsed<'a> {
        let (mut last, mut arms) = (self.chain()?, Vec::new());
        let at = last.at;
        while self.eat("?") {
            let value = (self.word(0) != ":").then(|| self.nested(Self::expression));
            arms.push((last, value.transpose()?));
            self.expect(":")?;
            last = self.chain()?;
        }
        Ok(match arms[..] {
            [] => last,
            _ => Expression {
                at,
                form: Form::Choice(arms, last.into()),
            },
        })
    }

    fn chain(&mut self) -> Parsed<'a> {
        let (first, mut rest) = (self.nested(Self::unary)?, Vec::new());
        while let Some(operator) = Operator::named(self.word(0)) {
            self.next += 1;
            rest.push((operator, self.nested(Self::unary)?));
        }
        Ok(match rest[..] {
            [] => first,
            _ => Expression {
                at: first.at,
                form: Form::Chain(first.into(), rest),
            },
        })
    }

    fn unary(&mut self) -> Parsed<'a> {
        let at = self.at();
        let form = match *self.peek(0) {
            Token::Mark(mark @ ("-" | "+" | "!" | "~" | "*" | "&")) => {
                self.next += 1;
                Form::Prefix(mark, self.nested(Self::unary)?.into())
            }
            Token::Name("sizeof") => self.size_of()?,
            Token::Mark("(") if self.is_type_in_brackets(true) => {
                let kind = self.type_in_brackets()?;
                Form::Cast(kind, self.nested(Self::unary)?.into())
            }
            _ => return self.postfix(),
        };
        Ok(Expression { at, form })
    }

    fn size_of(&mut self) -> Result<Form<'a>, Error> {
        self.next += 1;
        let needs = match self.word(1) {
            "int" | "unsigned" | "long" | "REC" => Version::V1_7,
            _ => Version::V1_8_4,
        };
        self.compat.require(needs, "this sizeof")?;
        if self.word(0) == "(" && self.is_type_in_brackets(false) {
            return self.type_in_brackets().map(Form::SizeOf);
        }
        let base = Base::Of(self.nested(Self::unary)?.into());
        Ok(Form::SizeOf(Type { base, pointers: 0 }))
    }

    /// Whether a word can only be the start of a type.
    pub(super) fn starts_type(&self, word: &str) -> bool {
        [&QUALIFIERS[..], &TYPE_OF, &TAGS, &["void"]]
            .iter()
            .any(|words| words.contains(&word))
            || word.ends_with("_t")
            || self.abi.integer([word]).is_some()
    }

    /// The kernel's typedefs are not known, so a name in brackets is one if an operand follows.
    fn is_type_in_brackets(&self, before_operand: bool) -> bool {
        let Token::Name(first) = *self.peek(1) else {
            return false;
        };
        let stars = (2..).take_while(|ahead| self.word(*ahead) == "*").count();
        let has_operand = match self.peek(3) {
            Token::Mark(mark) => matches!(*mark, "(" | "{" | "~" | "!"),
            token => *token != Token::End,
        };
        self.starts_type(first)
            || self.word(2 + stars) == ")" && (stars > 0 || before_operand && has_operand)
    }

    fn type_in_brackets(&mut self) -> Result<Type<'a>, Error> {
        self.expect("(")?;
        let (base, pointers) = (self.base(false)?, self.pointers());
        while self.word(0) == "[" {
            self.skip_brackets("[", "]")?;
        }
        self.expect(")")?;
        Ok(Type { base, pointers })
    }

    /// In a declaration, the last word before a `=`, `;`, `,` or `[` is not part of the type.
    pub(super) fn base(&mut self, declares: bool) -> Result<Base<'a>, Error> {
        let (mut words, mut special) = (Vec::new(), None);
        while let Token::Name(word) = *self.peek(0)
            && !(declares && matches!(self.word(1), "=" | ";" | "," | "["))
        {
            self.next += 1;
            if TYPE_OF.contains(&word) {
                self.compat.require(Version::V1_8_4, "typeof")?;
                special = Some(self.nested(Self::type_of)?);
            } else if TAGS.contains(&word) && self.word(0) == "{" {
                self.skip_brackets("{", "}")?;
                special = Some(Base::Assertion);
            } else if !QUALIFIERS.contains(&word) {
                words.push(word);
            }
        }
        Ok(special.unwrap_or(Base::Words(words)))
    }

    fn type_of(&mut self) -> Result<Base<'a>, Error> {
        let at = self.at();
        let operand = if self.is_type_in_brackets(false) {
            let zero = Expression { at, form: int(0) };
            Expression {
                at,
                form: Form::Cast(self.type_in_brackets()?, zero.into()),
            }
        } else {
            self.expect("(")?;
            let operand = self.expression()?;
            self.expect(")")?;
            operand
        };
        Ok(Base::Of(operand.into()))
    }

    pub(super) fn pointers(&mut self) -> usize {
        let mut count = 0;
        while self.word(0) == "*" || QUALIFIERS.contains(&self.word(0)) {
            count += usize::from(self.word(0) == "*");
            self.next += 1;
        }
        count
    }

    fn postfix(&mut self) -> Parsed<'a> {
        let (base, mut suffixes) = (self.primary()?, Vec::new());
        while let Some(suffix) = self.suffix()? {
            if matches!(suffix, Suffix::Member(_)) {
                self.compat.require(Version::V1_8_4, "member access")?;
            }
            suffixes.push(suffix);
        }
        Ok(match suffixes[..] {
            [] => base,
            _ => Expression {
                at: base.at,
                form: Form::Postfix(base.into(), suffixes),
            },
        })
    }

    fn suffix(&mut self) -> Result<Option<Suffix<'a>>, Error> {
        Ok(if self.eat("[") {
            let index = self.expression()?;
            self.expect("]")?;
            Some(Suffix::Index(index))
        } else if self.eat(".") {
            Some(Suffix::Member(self.name()?))
        } else if self.eat("->") {
            Some(Suffix::Arrow(self.name()?))
        } else {
            None
        })
    }

    fn primary(&mut self) -> Parsed<'a> {
        let at = self.at();
        let form = match *self.peek(0) {
            Token::Mark("(") if self.word(1) != "{" => {
                if (self.word(1), self.word(2)) == ("REC", ")") {
                    self.compat.require(Version::V1_5, "(REC)")?;
                }
                self.next += 1;
                let inner = self.expression()?;
                return self.expect(")").map(|()| inner);
            }
            _ => self.atom()?,
        };
        Ok(Expression { at, form })
    }

    fn atom(&mut self) -> Result<Form<'a>, Error> {
        let token = self.peek(0).clone();
        self.next += 1;
        Ok(match token {
            Token::Number(literal) => Form::Number(literal),
            Token::Character(character) => {
                self.compat
                    .require(Version::V1_8_3, "a character constant")?;
                int(character.into())
            }
            Token::String(mut bytes) => {
                while let Token::String(more) = self.peek(0) {
                    bytes.extend_from_slice(more);
                    self.next += 1;
                }
                Form::String(bytes)
            }
            // It serves assertions that types differ, which held when the kernel was built.
            Token::Name("__builtin_types_compatible_p") => {
                self.skip_brackets("(", ")")?;
                int(0)
            }
            Token::Name(name) if self.eat("(") => {
                Form::Call(name, self.list(")", Self::assignment)?)
            }
            Token::Name(name) => Form::Name(name),
            Token::Mark("{") => Form::List(self.list("}", Self::initializer)?),
            Token::Mark("(") => {
                self.compat
                    .require(Version::V1_8_4, "a statement expression")?;
                let block = self.block()?;
                self.expect(")")?;
                Form::Block(block)
            }
            _ => {
                self.next -= 1;
                return Err(self.expected("an expression"));
            }
        })
    }

    fn initializer(&mut self) -> Result<(Option<Suffix<'a>>, Expression<'a>), Error> {
        let designator = self.suffix()?;
        if designator.is_some() {
            self.expect("=")?;
        }
        Ok((designator, self.assignment()?))
    }
}
