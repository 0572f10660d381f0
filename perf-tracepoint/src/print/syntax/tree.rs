//! A `print fmt` as it is written.
//!
//! Runs of operators are lists, so that a tree is only as deep as its text is nested.

use super::token::Literal;
use crate::print::operator::Operator;

pub struct Expression<'a> {
    /// The offset of its first token.
    pub at: usize,
    pub form: Form<'a>,
}

pub enum Form<'a> {
    Number(Literal),
    String(Vec<u8>),
    Name(&'a str),
    Prefix(&'static str, Box<Expression<'a>>),
    Cast(Type<'a>, Box<Expression<'a>>),
    SizeOf(Type<'a>),
    /// Operands and the operators between them, whatever their precedence.
    Chain(Box<Expression<'a>>, Vec<(Operator, Expression<'a>)>),
    /// `a ? b : c ? d : e`. GNU C lets `b` be left out.
    Choice(
        Vec<(Expression<'a>, Option<Expression<'a>>)>,
        Box<Expression<'a>>,
    ),
    Postfix(Box<Expression<'a>>, Vec<Suffix<'a>>),
    Call(&'a str, Vec<Expression<'a>>),
    /// An initializer in braces.
    List(Vec<(Option<Suffix<'a>>, Expression<'a>)>),
    Assignment(Box<Expression<'a>>, Option<Operator>, Box<Expression<'a>>),
    /// A statement expression, or expressions with commas between them.
    Block(Vec<Statement<'a>>),
}

pub enum Suffix<'a> {
    Index(Expression<'a>),
    /// `.name`
    Member(&'a str),
    /// `->name`
    Arrow(&'a str),
}

pub struct Type<'a> {
    pub base: Base<'a>,
    pub pointers: usize,
}

pub enum Base<'a> {
    /// Such as `unsigned long` or `struct page`, without qualifiers.
    Words(Vec<&'a str>),
    /// `typeof`.
    Of(Box<Expression<'a>>),
    /// A `struct` with a body. The kernel makes those only to assert something, and they are empty.
    Assertion,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub pointers: usize,
    pub is_array: bool,
    pub value: Option<Expression<'a>>,
}

pub enum Statement<'a> {
    Expression(Expression<'a>),
    Declaration(Base<'a>, Vec<Variable<'a>>),
    Block(Vec<Statement<'a>>),
    /// `do { ... } while (0)`
    Once(Box<Statement<'a>>),
    If(
        Expression<'a>,
        Box<Statement<'a>>,
        Option<Box<Statement<'a>>>,
    ),
    Switch(Expression<'a>, Vec<Statement<'a>>),
    /// `case`, or without a value `default`.
    Case(usize, Option<Expression<'a>>),
    Break,
}
