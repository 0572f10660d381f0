//! Calls: the macros of tracepoints, the helpers that are built in, and all others.

use std::collections::HashMap;

use super::term::{BYTE, Data, INT, Term, WIDE, count};
use super::{Compiler, names, tables};
use crate::abi::Integer;
use crate::print::operator::Operator;
use crate::print::program::{Content, Notation, Number, NumberNode, Span, Text, TextNode};
use crate::print::syntax::tree::{Expression, Form, Suffix};
use crate::{Endian, Error, Field, Version};

/// A device number has this many bits for the minor.
const MINOR_BITS: u64 = 20;
const NANOS_PER_SECOND: u64 = 1_000_000_000;

fn text(node: TextNode) -> Result<Term, Error> {
    Text::new(node).map(Term::Text)
}

/// `__print_hex` and the like, of bytes in the record. Those elsewhere are known by their address.
fn bytes(notation: Notation, buffer: &Term, length: Number) -> Result<Term, Error> {
    buffer.each(&mut |buffer| match buffer.data() {
        Some(data) => text(TextNode::Bytes(notation, data.first(length.clone())?)),
        None => text(TextNode::Pointer(buffer.number()?.0)),
    })
}

impl<'a> Compiler<'a> {
    pub(super) fn call(
        &mut self,
        at: usize,
        name: &str,
        arguments: &'a [Expression<'a>],
    ) -> Result<Term, Error> {
        let compat = self.format.compat();
        match (name.strip_prefix("__get_"), arguments) {
            (Some(what), [field]) if what != "buf" => return self.get(at, what, field),
            (_, [field, size]) if name == "__print_dynamic_array" => {
                compat.require(Version::V1_8_4, "__print_dynamic_array")?;
                let (span, size) = (Span::of(&self.named_field(field)?), self.term(size)?);
                return text(TextNode::Bytes(
                    Notation::Array(element_size(at, &size)?),
                    span,
                ));
            }
            _ => {}
        }
        let terms = self.all(arguments)?;
        if let Some(term) = self.known_call(at, name, &terms)? {
            return Ok(term);
        }
        compat.require(Version::V1_8_4, "a call to this function")?;
        match self.newer_call(at, name, &terms)? {
            Some(term) => Ok(term),
            None => self.foreign_call(name, &terms),
        }
    }

    /// The field that is named, or one of a probe's array of strings.
    fn named_field(&mut self, name: &'a Expression<'a>) -> Result<Field, Error> {
        let (base, index) = match &name.form {
            Form::Postfix(base, suffixes) => match &suffixes[..] {
                [Suffix::Index(index)] => (&**base, self.term(index)?.converted(WIDE)?.constant()),
                _ => (name, None),
            },
            _ => (name, Some(0)),
        };
        let Form::Name(base) = base.form else {
            return Err(Error::at(name.at, "expected the name of a field"));
        };
        let field = self
            .fields
            .get(base)
            .zip(index)
            .and_then(|(field, index)| field.reference(index));
        field.ok_or_else(|| Error::at(name.at, format!("there is no field `{base}`")))
    }

    /// `__get_str` and its kin. The field itself says what its offset counts from.
    fn get(&mut self, at: usize, what: &str, field: &'a Expression<'a>) -> Result<Term, Error> {
        let compat = self.format.compat();
        let plain = what
            .strip_prefix("rel_")
            .or(what.strip_suffix("_rel"))
            .unwrap_or(what);
        match plain {
            "sockaddr" => compat.require(Version::V1_6_2, "__get_sockaddr")?,
            "cpumask" => compat.require(Version::V1_7, "__get_cpumask")?,
            "stacktrace" => compat.require(Version::V1_8_4, "__get_stacktrace")?,
            _ if plain != what => compat.require(Version::V1_5, "__get_rel_*")?,
            _ => {}
        }
        let field = self.named_field(field)?;
        let data = |element| Data {
            span: Span::of(&field),
            element,
            size: None,
        };
        match plain {
            "str" | "sockaddr" => Ok(Term::Data(data(BYTE))),
            "dynamic_array" => Ok(Term::Data(data(field.element()))),
            "dynamic_array_len" => Ok(Term::Integer(data(BYTE).length()?, INT.unsigned())),
            "bitmask" => text(TextNode::Bytes(Notation::Bitmask, Span::of(&field))),
            "cpumask" => text(TextNode::Bytes(Notation::BitList, Span::of(&field))),
            "stacktrace" => text(TextNode::Bytes(Notation::Stack, Span::of(&field))),
            _ => Err(Error::at(at, format!("there is no `__get_{what}`"))),
        }
    }

    /// What libtraceevent and its plugins have.
    fn known_call(&mut self, at: usize, name: &str, terms: &[Term]) -> Result<Option<Term>, Error> {
        let term = match (name, terms) {
            ("__print_flags" | "__print_flags_u64", [value, delimiter, entries @ ..]) => {
                tables::flags(at, value, delimiter, entries)?
            }
            ("__print_symbolic" | "__print_symbolic_u64", [value, entries @ ..]) => {
                tables::symbolic(at, value, entries, self.abi)?
            }
            ("__print_hex", [buffer, length]) => {
                bytes(Notation::Hex(Some(b' ')), buffer, count(length)?)?
            }
            ("__print_hex_str", [buffer, length]) => {
                bytes(Notation::Hex(None), buffer, count(length)?)?
            }
            ("__print_array", [buffer, length, size]) => {
                let size = element_size(at, size)?;
                let length = Number::binary(
                    Operator::Multiply,
                    WIDE,
                    count(length)?,
                    Number::of(size as u64),
                )?;
                bytes(Notation::Array(size), buffer, length)?
            }
            // The recording does not say how long a jiffy is.
            ("__builtin_expect", [value, _]) | ("jiffies_to_msecs", [value]) => value.clone(),
            ("jbd2_dev_to_name", [device]) => self.device_name(at, device)?,
            ("scsi_trace_parse_cdb", [_, block, length]) => {
                bytes(Notation::Scsi, block, count(length)?)?
            }
            ("xen_hypercall_name", [call]) => text(TextNode::Name(
                call.converted(INT)?,
                names::hypercalls(),
                Text::literal(""),
            ))?,
            ("__le16_to_cpup", [Term::Data(data)]) => {
                let element = Integer {
                    size: 2,
                    signed: false,
                };
                let read = NumberNode::Read(data.span.start.clone(), element, Endian::Little);
                Term::Integer(Number::new(read)?, element)
            }
            _ if name.starts_with("__print_")
                && !name.starts_with("__print_ns_")
                && name != "__print_hex_dump" =>
            {
                return Err(Error::at(
                    at,
                    format!("`{name}` with {} arguments is not known", terms.len()),
                ));
            }
            _ => return Ok(None),
        };
        Ok(Some(term))
    }

    /// `MAJOR:MINOR`
    fn device_name(&self, at: usize, device: &Term) -> Result<Term, Error> {
        let device = Term::Integer(device.converted(INT.unsigned())?, WIDE);
        let major = Term::binary(Operator::ShiftRight, &device, &Term::int(MINOR_BITS))?;
        let minor = Term::binary(Operator::BitAnd, &device, &Term::int((1 << MINOR_BITS) - 1))?;
        let terms = [Term::literal("%u:%u"), major, minor];
        self.printf(at, &terms, &mut HashMap::new()).map(Term::Text)
    }

    /// The compiler's built-ins and the tracing core's helpers, which libtraceevent lacks.
    fn newer_call(&mut self, at: usize, name: &str, terms: &[Term]) -> Result<Option<Term>, Error> {
        let second = Term::Integer(Number::of(NANOS_PER_SECOND), WIDE);
        let term = match (name, terms) {
            ("__builtin_constant_p", [value]) => {
                Term::int(value.number()?.0.constant().is_some().into())
            }
            ("__builtin_choose_expr", [test, then, other]) => {
                Term::choice(test.number()?.0, then.clone(), other.clone())?
            }
            ("__fswab16" | "__builtin_bswap16", [value]) => swapped(value, 2)?,
            ("__fswab32" | "__builtin_bswap32", [value]) => swapped(value, 4)?,
            ("__fswab64" | "__builtin_bswap64", [value]) => swapped(value, 8)?,
            ("__print_ns_to_secs", [time]) => Term::binary(Operator::Divide, time, &second)?,
            ("__print_ns_without_secs", [time]) => {
                Term::binary(Operator::Remainder, time, &second)?
            }
            ("__print_hex_dump", [_, _, _, _, buffer, length, _])
            | ("ftrace_print_hex_seq" | "trace_print_hex_seq", [_, buffer, length]) => {
                bytes(Notation::Hex(Some(b' ')), buffer, count(length)?)?
            }
            ("trace_seq_buffer_ptr", [_]) => Term::Written(self.written.len()),
            ("trace_seq_printf", [_, arguments @ ..]) => self.write(at, arguments)?,
            ("trace_seq_puts", [_, string]) => {
                self.write(at, &[Term::literal("%s"), string.clone()])?
            }
            ("trace_seq_putc", [_, letter]) => {
                self.write(at, &[Term::literal("%c"), letter.clone()])?
            }
            _ if name.starts_with("__compiletime_assert") => Term::int(0),
            _ => return Ok(None),
        };
        Ok(Some(term))
    }

    fn write(&mut self, at: usize, arguments: &[Term]) -> Result<Term, Error> {
        let written = self.printf(at, arguments, &mut HashMap::new())?;
        let choice = TextNode::Choice(self.reached.clone(), written, Text::literal(""));
        self.written.push(Text::new(choice)?);
        Ok(Term::int(0))
    }

    /// `name(1, 0xffff0000, "text")`
    fn foreign_call(&mut self, name: &str, terms: &[Term]) -> Result<Term, Error> {
        self.unknown(name);
        let argument = |term: &Term| match term {
            Term::Integer(number, integer) if integer.signed => {
                Text::new(TextNode::Signed(number.clone()))
            }
            Term::Integer(number, _) => Text::new(TextNode::Unsigned(number.clone())),
            Term::Pointer(number, _) => Text::prefixed_hex(number.clone()),
            Term::Data(data) if data.element.size == 1 => Text::new(TextNode::Bytes(
                Notation::Raw(Content::Characters),
                data.span.clone(),
            )),
            Term::Data(data) => Text::new(TextNode::Bytes(
                Notation::Array(data.element.size),
                data.span.clone(),
            )),
            Term::Text(text) => Ok(text.clone()),
            Term::Foreign(name) => Ok(Text::literal(&**name)),
            _ => Ok(Text::literal("...")),
        };
        let mut pieces = vec![(name, Text::literal("("))];
        for (index, term) in terms.iter().enumerate() {
            pieces.push((if index == 0 { "" } else { ", " }, term.text(&argument)?));
        }
        pieces.push(("", Text::literal(")")));
        Text::sequence(pieces).map(Term::Text)
    }
}

fn swapped(value: &Term, size: usize) -> Result<Term, Error> {
    let number = Number::new(NumberNode::Swap(size, value.number()?.0))?;
    Ok(Term::Integer(
        number,
        Integer {
            size,
            signed: false,
        },
    ))
}

fn element_size(at: usize, size: &Term) -> Result<usize, Error> {
    match size.number()?.0.constant() {
        Some(size @ (1 | 2 | 4 | 8)) => Ok(size as usize),
        _ => Err(Error::at(at, "expected an element size of 1, 2, 4 or 8")),
    }
}
