//! `trace_printk`, whose records hold the address of a format string and its packed arguments.

use std::io::Write;

use super::{Machine, digits};
use crate::abi::Integer;
use crate::field::until_nul;
use crate::print::program::{Number, Span};
use crate::print::template::{self, Conversion};

/// `vbin_printf` aligns each number to its size, or to this if that is less.
const ALIGNMENT: usize = 4;

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn printk(&mut self, address: &Number, packed: &Span, out: &mut Vec<u8>) {
        let (address, mut offset) = (self.simple(address), self.offset(&packed.start));
        let Some(string) = self.kernel.string(address).map(<[u8]>::to_vec) else {
            let _ = write!(out, "(NO FORMAT FOUND at {address:x})");
            return;
        };
        let mut rest = &string[..];
        while !self.is_spoiled && out.len() <= self.limit {
            out.extend(template::literal(&mut rest));
            match template::conversion(&mut rest, self.abi) {
                Some(conversion) => self.unpack(conversion, &mut offset, out),
                None => return out.extend_from_slice(rest),
            }
        }
    }

    fn packed(&mut self, offset: &mut usize, size: usize, signed: bool) -> u64 {
        let start = offset.next_multiple_of(size.min(ALIGNMENT));
        *offset = start + size;
        self.load_exactly(start, Integer { size, signed }, self.abi.endian())
    }

    fn unpack(&mut self, conversion: Conversion<'_>, offset: &mut usize, out: &mut Vec<u8>) {
        let Conversion {
            mut style,
            stars,
            integer,
            form,
        } = conversion;
        if stars[0] {
            style.set_width(self.packed(offset, 4, true));
        }
        if stars[1] {
            style.set_precision(self.packed(offset, 4, true));
        }
        let (start, long) = (out.len(), self.abi.long_size());
        match (style.letter, form.first()) {
            (b'c', _) => out.push(self.packed(offset, 1, false) as u8),
            (b'p', None | Some(b'x' | b'K' | b'e')) => {
                digits::pointer(self.packed(offset, long, false), out)
            }
            (b'p', Some(letter @ (b'S' | b's' | b'F' | b'f'))) => {
                let address = self.packed(offset, long, false);
                self.symbol(address, letter.is_ascii_uppercase(), out);
            }
            // The kernel has already written out whatever a pointer leads to.
            (b's' | b'p', _) => {
                let text = until_nul(self.record.get(*offset..).unwrap_or_default());
                *offset += text.len() + 1;
                out.extend_from_slice(text);
            }
            _ => {
                return digits::integer(
                    style,
                    self.packed(offset, integer.size, integer.signed),
                    out,
                );
            }
        }
        digits::fit(style, start, out);
    }
}
