//! The text of one function, for `--stdio` and `--stdio2`.

use std::cmp::Reverse;

use bstr::ByteSlice;
use foldhash::HashMap;
use perf_annotate::{Count, Instruction};
use perf_session::Image;
use perf_symbols::SourceLine;

use super::brief::{BYTES_IN_LINE, Brief, put_bytes};
use super::page::{Events, Page, hex_digits};
use super::style::Style;
use crate::compat::Release;
use crate::report::abbreviated;
use crate::report::paint::{Paint, Tint};
use crate::text::{expand_tabs, put, putf};

/// perf has no longer line of dashes.
const LONGEST_RULE: usize = 207;
const RULE_EXCESS: usize = 4;
/// Lines are named only above this percentage.
const NOTABLE: f64 = 0.5;

#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub style: &'a Style,
    pub paint: Paint,
    pub events: &'a Events,
    /// `-l`.
    pub sums_lines: bool,
    pub full_paths: bool,
    pub verbose: bool,
    /// Leaves out instructions below this percentage, and their source.
    pub least: f64,
}

impl<'a> Printer<'a> {
    pub fn new(style: &'a Style, paint: Paint, events: &'a Events) -> Self {
        Self {
            style,
            paint,
            events,
            sums_lines: false,
            full_paths: false,
            verbose: false,
            least: 0.0,
        }
    }

    /// objdump's text with figures before it.
    pub fn write_plain(&self, out: &mut Vec<u8>, page: &Page, image: &Image) {
        let (style, listing) = (self.style, &page.listing);
        self.write_line_sums(out, page, image);
        let (start, width) = (out.len(), page.figures_width(style));
        let path = image.long_name();
        let name = if self.full_paths {
            path
        } else {
            path.rsplit_str("/").next().unwrap_or(path)
        };
        putf!(
            out,
            " {:width$}|\tSource code & Disassembly of ",
            style.figure.heading()
        );
        put!(
            out,
            name,
            " for ",
            self.events.name,
            " (",
            page.own(0).samples
        );
        put!(out, " samples, percent: ", style.base(), ")\n");
        put!(
            out,
            "-".repeat((out.len() - start + RULE_EXCESS).min(LONGEST_RULE)),
            "\n"
        );
        if self.verbose {
            self.write_addresses(out, page);
        }

        let last = listing.instructions.last().map_or(0, |it| it.address);
        let digits = hex_digits(last);
        let remark = |out: &mut Vec<u8>, number: u32, text: &[u8]| {
            putf!(out, " {:width$}:", "");
            if !text.is_empty() {
                putf!(out, " {number:<digits$} ");
                expand_tabs(out, 0, text);
            }
            put!(out, "\n");
        };
        // The numbers are those of the lines of objdump's output.
        if self.least == 0.0 {
            let section = listing.section.as_ref().map_or(&b".text"[..], |it| it);
            (0..3).for_each(|_| remark(out, 0, b""));
            remark(
                out,
                3,
                &[b"Disassembly of section ", section, b":"].concat(),
            );
            remark(out, 0, b"");
            let address = format!("{:016x} <", listing.address);
            remark(out, 5, &[address.as_bytes(), &listing.name, b">:"].concat());
        }

        let mut named = Vec::new();
        for (index, instruction) in listing.instructions.iter().enumerate() {
            let heat = page.heat(index, style);
            if heat < self.least {
                continue;
            }
            for line in instruction
                .source
                .iter()
                .filter(|_| style.source != Some(false))
            {
                remark(out, line.number, line.text.trim_ascii_start());
            }
            let mut code = Vec::new();
            let mut bytes = instruction
                .bytes
                .chunks(BYTES_IN_LINE)
                .filter(|_| style.bytes);
            if let Some(bytes) = bytes.next() {
                put_bytes(&mut code, bytes);
                code.resize(3 * BYTES_IN_LINE, b' ');
                code.push(b'\t');
            }
            put!(&mut code, *instruction.text);
            self.write_instruction(out, page, Some(index), (instruction.address, digits), &code);
            if self.sums_lines && heat > NOTABLE {
                let name = self.line_name(instruction, image);
                if name != named {
                    self.paint.with(out, heat, |out| put!(out, " // ", name));
                    named = name;
                }
            }
            put!(out, "\n");
            for (line, bytes) in (1..).zip(bytes) {
                code.clear();
                put_bytes(&mut code, bytes);
                let address = instruction
                    .address
                    .wrapping_add(line * BYTES_IN_LINE as u64);
                self.write_instruction(out, page, None, (address, digits), &code);
                put!(out, "\n");
            }
        }
    }

    fn write_instruction(
        &self,
        out: &mut Vec<u8>,
        page: &Page,
        index: Option<usize>,
        (address, digits): (u64, usize),
        code: &[u8],
    ) {
        page.write_figures(out, index, (self.style, self.paint), [" ", ""]);
        put!(out, " : ");
        (self.paint).tinted(out, Tint::Address, |out| {
            putf!(out, "  {address:digits$x}:")
        });
        self.paint.tinted(out, Tint::Code, |out| {
            expand_tabs(
                out,
                hex_digits(address) + ":".len(),
                &[b"\t", code].concat(),
            )
        });
    }

    fn write_addresses(&self, out: &mut Vec<u8>, page: &Page) {
        for (index, instruction) in page.listing.instructions.iter().enumerate() {
            match page.count_at(index, 0).samples {
                0 => {}
                samples => putf!(out, "{:32x}: {samples}\n", instruction.address),
            }
        }
        putf!(out, "{:>32}: {}\n", "h->nr_samples", page.own(0).samples);
    }

    /// The browser's text.
    pub fn write_brief(&self, out: &mut Vec<u8>, page: &Page, image: &Image) {
        let (style, events, listing) = (self.style, self.events, &page.listing);
        self.write_line_sums(out, page, image);
        let plural = if events.members.len() > 1 { "s" } else { "" };
        put!(
            out,
            "Samples: ",
            abbreviated(page.all().samples),
            " of event",
            plural
        );
        put!(
            out,
            " '",
            events.name,
            "', ",
            events.rate,
            " Hz, Event count (approx.): "
        );
        put!(out, page.all().period, ", [percent: ", style.base(), "]\n");
        put!(out, *listing.name, "() ", image.long_name(), "\n");

        let brief = Brief {
            page,
            style,
            paint: Paint::NONE,
        };
        let is_modern = style.release >= Release::V7_3;
        let mut heading = Some(style.figure.heading());
        let mut line = |out: &mut Vec<u8>, index: Option<usize>, rest: &dyn Fn(&mut Vec<u8>)| {
            let start = out.len();
            brief.write_figures(out, index);
            // perf writes the heading over the first figures, even if that hides some.
            if let Some(heading) = heading.take()
                && out[start..].trim_ascii().is_empty()
            {
                out[start..][..heading.len()].copy_from_slice(heading.as_bytes());
            }
            put!(out, " ");
            rest(out);
            // perf 7.3 follows each line with as many spaces.
            let blanks = usize::from(is_modern) * out[start..].chars().count();
            putf!(out, "{:1$}\n", "", blanks.min(u16::MAX.into()));
        };
        for (index, instruction) in listing.instructions.iter().enumerate() {
            for text in instruction
                .source
                .iter()
                .filter(|_| style.source.unwrap_or(!is_modern))
            {
                line(out, None, &|out| brief.write_source(out, text));
            }
            line(out, Some(index), &|out| {
                brief.write_label(out, instruction);
                brief.write_code(out, instruction);
            });
        }
    }

    /// `file:number`, or else the binary and the address.
    fn line_name(&self, instruction: &Instruction, image: &Image) -> Vec<u8> {
        let mut name = Vec::new();
        match &instruction.line {
            Some((path, number)) => {
                SourceLine::new(path, *number).write(self.full_paths, &mut name)
            }
            None => put!(
                &mut name,
                image.short_name(),
                format!("[{:x}]", instruction.address)
            ),
        }
        name
    }

    fn write_line_sums(&self, out: &mut Vec<u8>, page: &Page, image: &Image) {
        if !self.sums_lines {
            return;
        }
        let mut sums: HashMap<Vec<u8>, Vec<Count>> = HashMap::default();
        for (index, instruction) in page.listing.instructions.iter().enumerate() {
            if page.heat(index, self.style) > 0.0 {
                let sums = sums.entry(self.line_name(instruction, image)).or_default();
                sums.resize(page.members().len(), Count::default());
                (page.members()).for_each(|member| sums[member] += page.count_at(index, member));
            }
        }
        let shares = |(name, counts): (Vec<u8>, Vec<Count>)| {
            let share = |member| page.share(counts[member], member, self.style);
            (page.members().map(share).collect::<Vec<f64>>(), name)
        };
        let heat = |shares: &[f64]| shares.iter().copied().fold(0.0, f64::max);
        let mut lines: Vec<_> = sums.into_iter().map(shares).collect();
        lines.retain(|(shares, _)| heat(shares) > NOTABLE);
        // The bits of numbers that are not negative are in their order.
        lines.sort_by_cached_key(|(shares, name)| {
            Reverse((
                Vec::from_iter(shares.iter().map(|it| it.to_bits())),
                name.clone(),
            ))
        });
        put!(
            out,
            "\nSorted summary for file ",
            image.long_name(),
            "\n",
            "-".repeat(46),
            "\n\n"
        );
        if lines.is_empty() {
            putf!(out, " Nothing higher than {NOTABLE:.1}%\n");
        }
        for (shares, name) in lines {
            for share in &shares {
                self.paint
                    .with(out, *share, |out| putf!(out, " {share:7.2}"));
            }
            self.paint
                .with(out, heat(&shares), |out| put!(out, " ", name));
            put!(out, "\n");
        }
    }
}
