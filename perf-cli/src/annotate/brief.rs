//! The lines of `--stdio2` and of the browser, in which offsets and names replace addresses.

use bstr::ByteSlice;
use perf_annotate::{Flow, Instruction, SourceText};

use super::page::{Page, hex_digits};
use super::style::{Offsets, Style};
use crate::report::paint::{Paint, Tint};
use crate::text::{expand_tabs, put, putf};

/// objdump shows this many bytes on a line.
pub const BYTES_IN_LINE: usize = 7;
const RELATIVE: &str = "(%rip)";

pub struct Brief<'a> {
    pub page: &'a Page,
    pub style: &'a Style,
    pub paint: Paint,
}

pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    for (index, byte) in bytes.iter().enumerate() {
        putf!(out, "{}{byte:02x}", if index == 0 { "" } else { " " });
    }
}

impl Brief<'_> {
    /// The figures of an instruction, or as many spaces if it has no samples.
    pub fn write_figures(&self, out: &mut Vec<u8>, index: Option<usize>) {
        let Self { page, style, paint } = *self;
        match index.filter(|index| page.heat(*index, style) > 0.0) {
            Some(index) => page.write_figures(out, Some(index), (style, paint), ["", " "]),
            None => putf!(out, "{:1$}", "", page.figures_width(style)),
        }
    }

    fn label_width(&self) -> usize {
        let (listing, size) = (&self.page.listing, self.page.size());
        hex_digits(if self.style.is_brief {
            size
        } else {
            listing.address.wrapping_add(size)
        })
    }

    /// The columns before the mark of a jump or call.
    pub fn margin(&self) -> usize {
        let arrivals = usize::from(self.style.arrivals) * (self.page.arrivals_width + 1);
        arrivals + self.label_width() + ": ".len()
    }

    pub fn write_source(&self, out: &mut Vec<u8>, line: &SourceText) {
        let number = Some(line.number).filter(|_| self.style.line_numbers);
        let number = number.map(|it| it.to_string()).unwrap_or_default();
        self.paint.tinted(out, Tint::Source, |out| {
            putf!(out, "{number:0$} ", self.margin() - 1);
            expand_tabs(out, 0, line.text.trim_ascii_start());
        });
    }

    /// The margin of an instruction.
    pub fn write_label(&self, out: &mut Vec<u8>, instruction: &Instruction) {
        let (style, is_target) = (self.style, instruction.arrivals > 0);
        let is_shown = match style.offsets {
            _ if is_target || !style.is_brief => true,
            Offsets::Targets => false,
            Offsets::Calls => instruction.flow == Flow::Call,
            Offsets::All => true,
        };
        if !is_shown {
            return putf!(out, "{:1$}", "", self.margin());
        }
        if style.arrivals {
            let arrivals = is_target.then(|| instruction.arrivals.to_string());
            putf!(
                out,
                "{:>1$} ",
                arrivals.unwrap_or_default(),
                self.page.arrivals_width
            );
        }
        let start = if style.is_brief {
            self.page.listing.address
        } else {
            0
        };
        let label = instruction.address.wrapping_sub(start);
        (self.paint).tinted(out, Tint::Address, |out| {
            putf!(out, "{label:0$x}: ", self.label_width())
        });
    }

    /// Where the instruction leads, and then the instruction.
    pub fn write_code(&self, out: &mut Vec<u8>, instruction: &Instruction) {
        let listing = &self.page.listing;
        let target = listing
            .jump_target(instruction)
            .map(|index| &listing.instructions[index]);
        put!(
            out,
            match (instruction.flow, target) {
                (Flow::Jump, Some(target)) if target.address > instruction.address => "↓ ",
                (Flow::Jump, Some(_)) => "↑ ",
                (Flow::Jump | Flow::Call, _) => "→ ",
                (Flow::Return, _) => "← ",
                _ => "  ",
            }
        );
        if self.style.bytes {
            let end = out.len() + 3 * (BYTES_IN_LINE + 1);
            put_bytes(out, &instruction.bytes);
            out.resize(end.max(out.len() + 1), b' ');
        }
        if !self.style.is_brief {
            return expand_tabs(out, 0, &instruction.text);
        }
        let (name, operands) = instruction.parts();
        let end = out.len() + self.page.name_width;
        // The operands of these are only there to take room.
        let is_idle = matches!(name.as_bytes(), b"nop" | b"nopl" | b"nopw");
        put!(out, if is_idle { b"nop" } else { name.as_bytes() });
        out.resize(end, b' ');
        if !is_idle {
            put!(out, " ");
            self.write_operands(out, instruction, operands, target.is_some());
        }
    }

    fn write_operands(
        &self,
        out: &mut Vec<u8>,
        instruction: &Instruction,
        operands: &[u8],
        stays: bool,
    ) {
        let Some(reference) = &instruction.reference else {
            return expand_tabs(out, 0, operands);
        };
        let label = reference.label.as_ref().map(|label| label.as_bytes());
        match (label, operands.find(RELATIVE)) {
            _ if stays => {
                put!(out, operands);
                putf!(
                    out,
                    "{:x}",
                    reference.address.wrapping_sub(self.page.listing.address)
                );
            }
            (Some(label), Some(at)) => {
                let start = operands[..at].rfind_byteset(",*: ").map_or(0, |at| at + 1);
                put!(
                    out,
                    operands[..start],
                    label,
                    operands[at + RELATIVE.len()..]
                );
            }
            (Some(label), None) if operands.is_empty() || operands.ends_with(b" ") => {
                put!(out, operands, label)
            }
            _ => {
                let name = instruction.parts().0;
                let rest = &instruction.text.trim_ascii_start()[name.len()..];
                expand_tabs(out, 0, rest.trim_ascii_start());
            }
        }
    }
}
