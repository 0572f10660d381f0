//! Lines of figures, each followed by the keys of its row as `report` prints them.

use perf_analysis::Match;

use super::Job;
use super::args::Compute;
use crate::report::columns::{Column, Label};
use crate::report::labels::{Labels, fitted};
use crate::report::paint::Paint;
use crate::report::table::pad;
use crate::text::{put, putf};

/// The heading of a column of figures.
pub struct Heading {
    text: String,
    pub width: usize,
}

/// One figure, and the percentage that chooses its colour.
#[derive(Default)]
pub struct Cell(pub Vec<u8>, pub f64);

impl Cell {
    pub fn plain(text: impl ToString) -> Self {
        Self(text.to_string().into(), 0.0)
    }
}

pub struct Table<'a> {
    job: &'a Job<'a>,
    headings: Vec<Heading>,
    /// The text of keys, for each recording.
    texts: Vec<Labels<'a>>,
    keys: Vec<(Label, usize)>,
    /// Whether the last key needs no padding.
    is_open_ended: bool,
}

impl Job<'_> {
    /// A column that belongs to one recording, which it names if there are many.
    pub fn heading(&self, name: &str, recording: usize, width: usize) -> Heading {
        let text = match self.recordings.len() {
            2 => name.into(),
            _ => format!("{name}/{recording}"),
        };
        Heading {
            width: width.max(text.len()),
            text,
        }
    }
}

impl<'a> Table<'a> {
    /// Measures the columns, and writes their headings.
    pub fn begin(
        out: &mut Vec<u8>,
        job: &'a Job<'a>,
        headings: Vec<Heading>,
        rows: &[Match<'a>],
    ) -> Self {
        let baseline = &job.recordings[0];
        let texts = job.recordings.iter();
        let texts: Vec<_> = texts
            .map(|it| Labels::new(&it.settings, &it.findings))
            .collect();
        let name = |label| baseline.settings.processor.heading(label);
        let measure = |label: &Label| {
            let firsts = rows.iter().map(Match::first);
            let widths = firsts.map(|(side, row)| texts[side].width(*label, &row));
            (*label, widths.fold(name(*label).len(), usize::max))
        };
        let is_shown = |label: &&Label| !baseline.hidden.contains(&Column::Label(**label));
        let keys: Vec<_> = baseline
            .labels
            .iter()
            .filter(is_shown)
            .map(measure)
            .collect();
        let mut titles = keys.clone();
        // No column follows the last, and one template would make its heading many screens wide.
        if let (Compute::Absolute, Some((label, width))) = (job.compute, titles.last_mut()) {
            *width = name(*label).len();
        }
        let separator = job.args.field_separator.as_deref();
        let between = |index: usize| {
            if index == 0 {
                "# "
            } else {
                separator.unwrap_or("  ")
            }
        };
        if !job.args.quiet {
            for (index, Heading { text, width }) in headings.iter().enumerate() {
                putf!(out, "{}{text:>width$}", between(index));
            }
            for (label, width) in &titles {
                put!(out, between(1));
                fitted(out, *width, |out| put!(out, name(*label)));
            }
            put!(out, "\n");
        }
        if !job.args.quiet && separator.is_none() {
            let widths = headings.iter().map(|heading| heading.width);
            for (index, width) in widths.chain(titles.iter().map(|key| key.1)).enumerate() {
                put!(out, between(index));
                pad(out, width, b'.');
            }
            put!(out, "\n#\n");
        }
        Self {
            job,
            headings,
            texts,
            is_open_ended: baseline.labels.last().is_some_and(|label| is_shown(&label)),
            keys,
        }
    }

    /// Writes the figures of a line. As in perf, a separator moves them to the left.
    pub fn write_figures(&self, out: &mut Vec<u8>, cells: impl IntoIterator<Item = Cell>) {
        let separator = self.job.args.field_separator.as_deref();
        let paint = separator.map_or(self.job.recordings[0].settings.paint, |_| Paint::NONE);
        for (index, (Cell(text, heat), heading)) in
            cells.into_iter().zip(&self.headings).enumerate()
        {
            let room = heading.width.saturating_sub(text.len());
            let before = if separator.is_none() { room } else { 0 };
            put!(
                out,
                separator.map_or("  ", |it| if index == 0 { "" } else { it })
            );
            paint.with(out, heat.abs(), |out| {
                pad(out, before, b' ');
                put!(out, text);
            });
            pad(out, room - before, b' ');
        }
    }

    pub fn separator(&self) -> &str {
        self.job.args.field_separator.as_deref().unwrap_or("  ")
    }

    pub fn write_line(
        &self,
        out: &mut Vec<u8>,
        cells: impl IntoIterator<Item = Cell>,
        row: &Match<'a>,
    ) {
        self.write_figures(out, cells);
        self.write_keys(out, row);
        put!(out, "\n");
    }

    pub fn write_keys(&self, out: &mut Vec<u8>, row: &Match<'a>) {
        let (side, row) = row.first();
        for (index, (label, width)) in self.keys.iter().enumerate() {
            put!(out, self.separator());
            let end = out.len() + width;
            self.texts[side].write(out, *label, &row, *width);
            if !self.is_open_ended || index + 1 < self.keys.len() {
                pad(out, end.saturating_sub(out.len()), b' ');
            }
        }
    }
}
