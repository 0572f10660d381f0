//! One function in the browser: its lines, and the one that is selected.

use bstr::ByteSlice;
use perf_annotate::Instruction;
use perf_symbols::SourceLine;

use crate::annotate::brief::Brief;
use crate::annotate::{Page, Style};
use crate::browser::{Cursor, Line};
use crate::report::paint::{Paint, Tint};

/// An instruction by its index, or with another index one of the source lines before it.
pub type Entry = (usize, Option<usize>);

/// What only the browser can show.
#[derive(Clone, Copy)]
pub struct Extras {
    pub arrows: bool,
    /// Whether each instruction is followed by its file and line.
    pub locations: bool,
}

pub struct Sheet {
    pub page: Page,
    pub entries: Vec<Entry>,
    pub cursor: Cursor,
}

impl Sheet {
    pub fn new(page: Page, style: &Style) -> Self {
        let mut sheet = Self {
            page,
            entries: Vec::new(),
            cursor: Cursor::default(),
        };
        sheet.lay_out(style);
        sheet
    }

    /// Lists the lines that the style shows, and keeps the instruction that is selected.
    pub fn lay_out(&mut self, style: &Style) {
        let selected = self.entries.get(self.cursor.at).map(|entry| entry.0);
        self.entries.clear();
        for (index, instruction) in self.page.listing.instructions.iter().enumerate() {
            let lines = (0..instruction.source.len()).filter(|_| style.source != Some(false));
            self.entries.extend(lines.map(|line| (index, Some(line))));
            self.entries.push((index, None));
        }
        self.cursor.at = selected.map_or(0, |index| self.position(index));
    }

    /// The line of the instruction with this index.
    pub fn position(&self, index: usize) -> usize {
        self.entries.partition_point(|entry| entry.0 <= index) - 1
    }

    pub fn selected(&self) -> Option<&Instruction> {
        let (index, source) = *self.entries.get(self.cursor.at)?;
        source
            .is_none()
            .then(|| &self.page.listing.instructions[index])
    }

    /// The lines of the instructions that have samples, hottest first.
    pub fn hottest(&self, style: &Style) -> Vec<usize> {
        let all = 0..self.page.listing.instructions.len();
        let heats = all.map(|index| (self.page.heat(index, style), index));
        let mut heats = Vec::from_iter(heats.filter(|(heat, _)| *heat > 0.0));
        heats.sort_by(|a, b| b.0.total_cmp(&a.0));
        heats
            .into_iter()
            .map(|(_, index)| self.position(index))
            .collect()
    }

    /// The lines of the selected jump and of its target.
    fn arrow(&self) -> Option<(usize, usize)> {
        let target = self.page.listing.jump_target(self.selected()?)?;
        Some((self.cursor.at, self.position(target)))
    }

    pub fn line(&self, at: usize, style: &Style, extras: Extras) -> Line {
        let (page, (index, source)) = (&self.page, self.entries[at]);
        let (brief, mut text) = (
            Brief {
                page,
                style,
                paint: Paint::ALWAYS,
            },
            Vec::new(),
        );
        let instruction = &page.listing.instructions[index];
        brief.write_figures(&mut text, source.is_none().then_some(index));
        let mut line = Line::new(&text);
        line.push_tinted(
            Tint::Code,
            match self.arrow().filter(|_| extras.arrows) {
                Some((from, to)) if at == to && to <= from => "┌▶",
                Some((_, to)) if at == to => "└▶",
                Some((from, to)) if at == from && to < from => "└─",
                Some((from, _)) if at == from => "┌─",
                Some((from, to)) if (from.min(to)..from.max(to)).contains(&at) => "│ ",
                _ => "  ",
            },
        );
        text.clear();
        if let Some(source) = source {
            brief.write_source(&mut text, &instruction.source[source]);
            line.push(text);
            return line;
        }
        brief.write_label(&mut text, instruction);
        brief.write_code(&mut text, instruction);
        line.push(text);
        if let Some(location) = location(instruction, false).filter(|_| extras.locations) {
            const COLUMN: usize = 64;
            line.fit(line.width().max(COLUMN));
            line.push_tinted(Tint::Source, format!(" // {location}"));
        }
        line
    }
}

/// `file:number`.
pub fn location(instruction: &Instruction, full_path: bool) -> Option<String> {
    let ((path, number), mut text) = (instruction.line.as_ref()?, Vec::new());
    SourceLine::new(path, *number).write(full_path, &mut text);
    Some(text.to_str_lossy().into())
}
