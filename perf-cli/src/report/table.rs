//! The columns of one section: their widths, headings and cells.

use perf_analysis::{Measure, Row, Totals};

use super::breakdown::{PART_WIDTH, Sources};
use super::columns::{self, Column, Figure, Label};
use super::labels::{Labels, fitted};
use super::layout::Layout;
use super::paint::{Paint, percent, put_percent};
use super::settings::Settings;
use crate::compat::Release;
use crate::text::{put, putf};

/// perf cuts a heading to this many bytes, though not the dots below it.
const LONGEST_HEADING: usize = 1023;

/// A column as it is printed.
#[derive(Clone)]
pub struct Measured {
    pub column: Column,
    pub heading: String,
    pub width: usize,
    /// For a figure, the width of one member's value.
    value_width: usize,
    /// For a breakdown, the names of its parts.
    parts: Vec<&'static str>,
}

pub struct Table<'a> {
    pub settings: &'a Settings<'a>,
    pub layout: &'a Layout,
    pub labels: &'a Labels<'a>,
    /// The members that are shown, each with what its percentages are of.
    pub members: Vec<(usize, Totals)>,
}

pub fn pad(out: &mut Vec<u8>, count: usize, byte: u8) {
    out.resize(out.len() + count, byte);
}

impl<'a> Table<'a> {
    /// `fixed` is the width that the user chose, or 0.
    pub fn measure(
        &self,
        column: Column,
        fixed: usize,
        rows: &[Row<'a>],
        sources: &Sources,
    ) -> Measured {
        let (settings, fixed) = (self.settings, Some(fixed).filter(|width| *width > 0));
        let figure = match column {
            Column::Figure(figure) => figure,
            Column::Label(label) => {
                let heading = match label {
                    Label::TraceField { column, .. } => {
                        &self.layout.fields[usize::from(column)].name
                    }
                    _ => settings.processor.heading(label),
                };
                let widest = || {
                    rows.iter()
                        .map(|row| self.labels.width(label, row))
                        .fold(heading.len(), usize::max)
                };
                return Measured {
                    column,
                    heading: heading.into(),
                    width: fixed.unwrap_or_else(widest),
                    value_width: 0,
                    parts: Vec::new(),
                };
            }
        };
        let is_self = figure == columns::OVERHEAD
            && settings.children
            && !settings.layout.exact
            && !settings.args.columns.hierarchy;
        let heading = if is_self { "Self" } else { column.heading() };
        let mut parts = Vec::new();
        let usual = match figure {
            columns::CHILDREN_LATENCY => 0,
            Figure::Share(_) | Figure::Average(_) => column.heading().len().max(8),
            Figure::Sum(_) => 12,
            Figure::Breakdown(breakdown) => {
                parts = sources.used(breakdown);
                parts.len() * PART_WIDTH
            }
        };
        let chosen = fixed.unwrap_or(usual);
        let side_by_side = if settings.groups {
            usual * self.members.len()
        } else {
            0
        };
        let value_width = if settings.release < Release::V7_3 {
            chosen
        } else {
            chosen.max(heading.len())
        };
        Measured {
            column,
            heading: heading.into(),
            width: chosen.max(side_by_side).max(heading.len()),
            value_width,
            parts,
        }
    }

    pub fn separator(&self) -> &'a str {
        self.settings.separator.unwrap_or("  ")
    }

    /// Which lines of headings there are: breakdowns have one above the usual one.
    pub fn heading_lines(&self) -> impl Iterator<Item = bool> + use<> {
        [true, false]
            .into_iter()
            .skip(usize::from(self.settings.breakdowns().next().is_none()))
    }

    pub fn write_headings(&self, out: &mut Vec<u8>, columns: &[Measured]) {
        let line = |out: &mut Vec<u8>, cell: &dyn Fn(&mut Vec<u8>, &Measured)| {
            for (index, column) in columns.iter().enumerate() {
                put!(out, if index == 0 { "# " } else { self.separator() });
                cell(out, column);
            }
            put!(out, "\n");
        };
        for upper in self.heading_lines() {
            line(out, &|out, column| column.write_heading(out, upper));
        }
        if self.settings.separator.is_none() {
            line(out, &|out, column| pad(out, column.width, b'.'));
            put!(out, "#\n");
        }
    }

    /// Appends the cells, each padded to its column but for the last if `open_ended`.
    pub fn write_cells(
        &self,
        out: &mut Vec<u8>,
        columns: &[Measured],
        open_ended: bool,
        row: &Row<'a>,
        sources: &Sources,
    ) {
        for (index, sized) in columns.iter().enumerate() {
            if index > 0 || self.settings.separator.is_none() {
                put!(out, self.separator());
            }
            let start = out.len();
            let length = match sized.column {
                Column::Figure(figure) => self.write_figure(out, figure, sized, row, sources),
                Column::Label(label) => {
                    self.labels.write(out, label, row, sized.width);
                    out.len() - start
                }
            };
            if !open_ended || index + 1 < columns.len() {
                pad(out, sized.width.saturating_sub(length), b' ');
            }
        }
    }

    /// Returns the length of the text, which leaves out its colours.
    fn write_figure(
        &self,
        out: &mut Vec<u8>,
        figure: Figure,
        sized: &Measured,
        row: &Row<'a>,
        sources: &Sources,
    ) -> usize {
        let settings = self.settings;
        let paint = if settings.separator.is_some() {
            Paint::NONE
        } else {
            settings.paint
        };
        let room = |taken: usize| {
            if settings.separator.is_some() {
                0
            } else {
                sized.value_width.saturating_sub(taken)
            }
        };
        if figure.is_cumulative() && !settings.children {
            return Paint::NONE.with(out, 0.0, |out| {
                putf!(out, " {:>1$}", "N/A", sized.value_width.saturating_sub(1))
            });
        }
        if let Figure::Breakdown(breakdown) = figure {
            let whole = self.members.first().map_or(0, |(_, totals)| totals.period);
            let shares = sized
                .parts
                .iter()
                .map(|part| percent(sources.period(row, breakdown, part), whole));
            return shares
                .map(|share| paint.with(out, share, |out| putf!(out, " {share:5.1}%")))
                .sum();
        }
        let write = |(member, whole): &(usize, Totals)| {
            let value = row.measure(*member, figure.measure());
            match figure {
                Figure::Share(measure) => {
                    let timed = matches!(measure, Measure::Latency | Measure::CumulativeLatency);
                    let share = percent(value, if timed { whole.latency } else { whole.period });
                    paint.with(out, share, |out| {
                        put!(out, " ");
                        put_percent(out, room(" %".len()), share);
                    })
                }
                Figure::Average(_) => {
                    let average = value as f64 / row.own(*member).count.max(1) as f64;
                    Paint::NONE.with(out, 0.0, |out| putf!(out, " {average:0$.1}", room(1)))
                }
                _ => Paint::NONE.with(out, 0.0, |out| putf!(out, " {value:0$}", room(1))),
            }
        };
        self.members.iter().map(write).sum()
    }
}

impl Measured {
    /// The column, made wide enough for the name in this row.
    #[cfg(feature = "tui")]
    pub fn uncut<'a>(&self, table: &Table<'a>, row: &Row<'a>) -> Self {
        let label = self
            .column
            .label()
            .filter(|_| table.settings.widths.is_empty());
        Self {
            width: self
                .width
                .max(label.map_or(0, |label| table.labels.width(label, row))),
            ..self.clone()
        }
    }

    pub fn write_heading(&self, out: &mut Vec<u8>, upper: bool) {
        let text = if upper { "" } else { &self.heading };
        match (self.column, self.parts.len()) {
            (Column::Label(Label::TraceField { .. }), _) => {
                putf!(out, "{text:>0$.0$}", self.width.min(LONGEST_HEADING))
            }
            (Column::Label(_), _) => {
                fitted(out, self.width.min(LONGEST_HEADING), |out| put!(out, text))
            }
            (_, 0) => putf!(out, "{text:>0$}", self.width),
            _ if !upper => self
                .parts
                .iter()
                .for_each(|part| putf!(out, "{part:>PART_WIDTH$}")),
            (_, 1) => putf!(out, "{:>PART_WIDTH$}", self.heading),
            (_, parts) => putf!(
                out,
                "{:-^1$}",
                format!(" {} ", self.heading),
                parts * PART_WIDTH
            ),
        }
    }
}
