//! Running a program on a record.

mod bytes;
mod digits;
mod printk;
mod scsi;

use std::ops::Range;

use super::Kernel;
use super::program::{Names, Number, NumberNode, Span, Stars, Text, TextNode};
use super::template::Style;
use crate::abi::Integer;
use crate::field::{slice, until_nul};
use crate::{Abi, Endian, OutOfRecord};

/// What stands in the text for a value that is outside its record.
pub const OUTSIDE: &str = "[outside the record]";

/// The text of a record ends with the piece that makes it longer than this.
const MAX_TEXT: usize = 1 << 20;

struct Machine<'a> {
    record: &'a [u8],
    abi: Abi,
    kernel: &'a mut dyn Kernel,
    /// The length of the output at which to stop.
    limit: usize,
    /// Whether the piece that is being written has met a fault.
    is_spoiled: bool,
    first_fault: Option<OutOfRecord>,
}

/// Appends the text.
#[inline]
pub fn run(
    text: &Text,
    record: &[u8],
    abi: Abi,
    kernel: &mut dyn Kernel,
    out: &mut Vec<u8>,
) -> Result<(), OutOfRecord> {
    let mut machine = Machine {
        record,
        abi,
        kernel,
        limit: out.len() + MAX_TEXT,
        is_spoiled: false,
        first_fault: None,
    };
    match &**text {
        TextNode::Sequence(pieces) => machine.sequence(pieces, out),
        _ => machine.piece(text, out),
    }
    machine.first_fault.map_or(Ok(()), Err)
}

impl<'a> Machine<'a> {
    #[cold]
    fn fault<T: Default>(&mut self, fault: OutOfRecord) -> T {
        self.is_spoiled = true;
        self.first_fault.get_or_insert(fault);
        T::default()
    }

    #[inline(always)]
    fn number(&mut self, number: &Number) -> u64 {
        match **number {
            NumberNode::Constant(value) => value,
            NumberNode::Load(offset, integer) => self.load(offset, integer, self.abi.endian()),
            _ => self.computed(number),
        }
    }

    /// Reads a whole word where there is one, so that the size takes no branch.
    #[inline(always)]
    fn load(&mut self, offset: usize, integer: Integer, endian: Endian) -> u64 {
        match (
            endian,
            self.record.get(offset..).and_then(<[u8]>::first_chunk),
        ) {
            (Endian::Little, Some(word)) => integer.wrap(u64::from_le_bytes(*word)),
            _ => self.load_exactly(offset, integer, endian),
        }
    }

    #[inline(never)]
    fn load_exactly(&mut self, offset: usize, integer: Integer, endian: Endian) -> u64 {
        match slice(self.record, offset, integer.size) {
            Ok(bytes) => integer.wrap(endian.read(bytes)),
            Err(fault) => self.fault(fault),
        }
    }

    fn computed(&mut self, number: &Number) -> u64 {
        match &**number {
            NumberNode::Constant(_) | NumberNode::Load(..) => self.simple(number),
            NumberNode::Read(offset, integer, endian) => {
                let offset = self.offset(offset);
                self.load_exactly(offset, *integer, *endian)
            }
            NumberNode::Start(field) => self.range(field).start as u64,
            NumberNode::End(field) => self.range(field).end as u64,
            NumberNode::Cast(integer, inner) => integer.wrap(self.simple(inner)),
            NumberNode::Swap(size, inner) => self.simple(inner).swap_bytes() >> (64 - 8 * size),
            NumberNode::Binary(operator, integer, left, right) => {
                let (left, right) = (self.number(left), self.number(right));
                operator.apply(*integer, left, right)
            }
            NumberNode::Choice(condition, then, other) => {
                let chosen = if self.simple(condition) != 0 {
                    then
                } else {
                    other
                };
                self.simple(chosen)
            }
        }
    }

    /// [`number`](Self::number) for where a call costs less than a copy of it.
    fn simple(&mut self, number: &Number) -> u64 {
        self.number(number)
    }

    fn offset(&mut self, number: &Number) -> usize {
        self.simple(number).try_into().unwrap_or(usize::MAX)
    }

    fn range(&mut self, field: &crate::Field) -> Range<usize> {
        field
            .range(self.record)
            .unwrap_or_else(|fault| self.fault(fault))
    }

    fn bytes(&mut self, span: &Span) -> &'a [u8] {
        let (start, end) = (self.offset(&span.start), self.offset(&span.end));
        slice(self.record, start, end.saturating_sub(start))
            .unwrap_or_else(|fault| self.fault(fault))
    }

    fn sequence(&mut self, pieces: &[(Box<[u8]>, Text)], out: &mut Vec<u8>) {
        // A fault in the condition that led here is for the piece that has the condition.
        if self.is_spoiled {
            return;
        }
        for (lead, text) in pieces {
            if out.len() > self.limit {
                break;
            }
            out.extend_from_slice(lead);
            self.piece(text, out);
        }
    }

    #[inline(always)]
    fn piece(&mut self, text: &Text, out: &mut Vec<u8>) {
        let start = out.len();
        match &**text {
            TextNode::Hex(number) => digits::hex(self.number(number), out),
            TextNode::Signed(number) => digits::decimal(self.number(number).cast_signed(), out),
            _ => self.text(text, out),
        }
        if self.is_spoiled {
            self.is_spoiled = false;
            out.truncate(start);
            out.extend_from_slice(OUTSIDE.as_bytes());
        }
    }

    fn text(&mut self, text: &Text, out: &mut Vec<u8>) {
        match &**text {
            TextNode::Literal(bytes) => out.extend_from_slice(bytes),
            TextNode::Sequence(pieces) => self.sequence(pieces, out),
            TextNode::Choice(condition, then, other) => {
                let chosen = if self.simple(condition) != 0 {
                    then
                } else {
                    other
                };
                self.text(chosen, out);
            }
            TextNode::Signed(number) => digits::decimal(self.simple(number).cast_signed(), out),
            TextNode::Unsigned(number) => digits::decimal(self.simple(number), out),
            TextNode::Hex(number) => digits::hex(self.simple(number), out),
            TextNode::Integer(style, stars, number) => {
                digits::integer(self.styled(*style, stars), self.simple(number), out);
            }
            TextNode::Character(number) => {
                out.extend(Some(self.simple(number) as u8).filter(|byte| *byte != 0))
            }
            TextNode::Fitted(style, stars, inner) => {
                let (style, start) = (self.styled(*style, stars), out.len());
                self.text(inner, out);
                digits::fit(style, start, out);
            }
            TextNode::String(span) => out.extend_from_slice(until_nul(self.bytes(span))),
            TextNode::KernelString(address) => {
                let address = self.simple(address);
                match self.kernel.string(address) {
                    Some(string) => out.extend_from_slice(string),
                    None => digits::hex(address, out),
                }
            }
            TextNode::Pointer(address) => digits::pointer(self.simple(address), out),
            TextNode::Symbol(address, with_offset) => {
                let address = self.simple(address);
                self.symbol(address, *with_offset, out);
            }
            TextNode::Flags(value, delimiter, names) => {
                flags(self.simple(value), delimiter, names, out)
            }
            TextNode::Name(value, names, other) => {
                let value = self.simple(value);
                match names.binary_search_by_key(&value, |(own, _)| *own) {
                    Ok(index) => out.extend_from_slice(&names[index].1),
                    Err(_) => self.text(other, out),
                }
            }
            TextNode::Bytes(notation, span) => {
                let bytes = self.bytes(span);
                self.notation(*notation, bytes, out);
            }
            TextNode::Printk(address, packed) => self.printk(address, packed, out),
        }
    }

    fn styled(&mut self, mut style: Style, [width, precision]: &Stars) -> Style {
        if let Some(width) = width {
            style.set_width(self.simple(width));
        }
        if let Some(precision) = precision {
            style.set_precision(self.simple(precision));
        }
        style
    }

    fn symbol(&mut self, address: u64, with_offset: bool, out: &mut Vec<u8>) {
        let Some((start, name)) = self.kernel.symbol(address) else {
            out.extend_from_slice(b"0x");
            return digits::hex(address, out);
        };
        out.extend_from_slice(name);
        if with_offset {
            out.extend_from_slice(b"+0x");
            digits::hex(address.wrapping_sub(start), out);
        }
    }
}

fn flags(value: u64, delimiter: &[u8], names: &Names, out: &mut Vec<u8>) {
    let (mut rest, mut lead) = (value, &[][..]);
    for (mask, name) in names {
        if rest & mask == *mask {
            out.extend_from_slice(std::mem::replace(&mut lead, delimiter));
            out.extend_from_slice(name);
            rest &= !mask;
            if rest == 0 {
                break;
            }
        }
    }
    if rest != 0 {
        out.extend_from_slice(lead);
        out.extend_from_slice(b"0x");
        digits::hex(rest, out);
    }
}
