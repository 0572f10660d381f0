//! The body of one section: a list of rows, or a hierarchy of them.

use std::io::{self, Write};

use bstr::ByteSlice;
use foldhash::HashMap;
use perf_analysis::{Measure, Row};
use rayon::prelude::*;

use super::columns::Column;
use super::graph::Graphs;
use super::levels::Level;
use super::paint::percent;
use super::table::{Measured, Table, pad};
use crate::terminal::Output;
use crate::text::{put, putf};

const LEVEL_INDENT: usize = 3;
/// perf draws no more dots than this under the keys of a hierarchy.
const LONGEST_RULER: usize = 207;
/// How many rows are formatted before their text is written.
const ROWS_AT_ONCE: usize = 2048;
/// The first rows have by far the largest call graphs, so threads must be able to share them.
const ROWS_PER_TASK: usize = 8;

pub struct Body<'a> {
    pub table: Table<'a>,
    pub levels: &'a [Level<'a>],
    pub graphs: Option<Graphs<'a>>,
    /// The period that `--percent-limit` is a share of.
    pub total: u64,
}

/// A row of a hierarchy.
pub struct Line<'a> {
    pub row: Row<'a>,
    pub depth: usize,
    /// Whether all rows below it are under the limit.
    pub bare: bool,
}

impl<'a> Body<'a> {
    fn reaches_limit(&self, row: &Row<'_>) -> bool {
        let settings = self.table.settings;
        if settings.least_samples > 0 && row.own(0).count < settings.least_samples {
            return false;
        } else if settings.row_limit <= 0.0 {
            return true;
        }
        let period = row.measure(
            0,
            if settings.children {
                Measure::CumulativePeriod
            } else {
                Measure::Period
            },
        );
        percent(period, self.total) as f32 >= settings.row_limit
    }

    /// Formats the lines on every thread, and writes them in order.
    pub fn stream<T: Sync>(
        &self,
        output: &mut Output,
        lines: &[T],
        write: impl Fn(&mut Vec<u8>, &T) + Sync,
    ) -> io::Result<()> {
        for some in lines.chunks(ROWS_AT_ONCE) {
            let format = |lines: &[T]| {
                let mut text = Vec::with_capacity(1 << 10);
                lines.iter().for_each(|line| write(&mut text, line));
                text
            };
            let texts: Vec<Vec<u8>> = some
                .par_chunks(ROWS_PER_TASK)
                .with_max_len(1)
                .map(format)
                .collect();
            texts
                .iter()
                .try_for_each(|text| self.table.settings.paint.write(output, text))?;
        }
        Ok(())
    }

    /// The columns of a list.
    pub fn columns(&self, hidden: &[Column]) -> Vec<Measured> {
        let (table, level) = (&self.table, &self.levels[0]);
        let settings = table.settings;
        let rows: Vec<Row<'a>> = level.histogram.unordered_rows().collect();
        let shown = table
            .layout
            .shown
            .par_iter()
            .enumerate()
            .filter(|(_, column)| !hidden.contains(column));
        let measure = |(index, column): (usize, &Column)| {
            table.measure(
                *column,
                settings.widths.get(index).copied().unwrap_or(0),
                &rows,
                &level.sources,
            )
        };
        shown.map(measure).collect()
    }

    /// Writes at most so many rows.
    pub fn write(&self, output: &mut Output, hidden: &[Column], most: usize) -> io::Result<()> {
        match self.table.settings.args.columns.hierarchy {
            true => self.write_hierarchy(output, most),
            false => self.write_list(output, hidden, most),
        }
    }

    fn write_list(&self, output: &mut Output, hidden: &[Column], most: usize) -> io::Result<()> {
        let (table, level, columns) = (&self.table, &self.levels[0], self.columns(hidden));
        let settings = table.settings;
        if !settings.args.quiet {
            let mut text = Vec::new();
            table.write_headings(&mut text, &columns);
            output.write_all(&text)?;
        }
        let open_ended = table
            .layout
            .shown
            .last()
            .is_some_and(|last| !hidden.contains(last));
        let rows: Vec<Row<'a>> = level
            .histogram
            .rows()
            .filter(|row| self.reaches_limit(row))
            .take(most)
            .collect();
        self.stream(output, &rows, |out, row| {
            table.write_cells(out, &columns, open_ended, row, &level.sources);
            put!(out, "\n");
            self.graphs.iter().for_each(|graphs| graphs.write(out, row));
        })
    }

    /// The figures of a hierarchy, and the labels of each level.
    pub fn hierarchy_columns(&self) -> (Vec<Measured>, Vec<Vec<Measured>>) {
        let (table, last) = (&self.table, self.levels.len() - 1);
        let layout = table.layout;
        let leaves: Vec<Row<'a>> = self.levels[last].histogram.unordered_rows().collect();
        let measure = |column| table.measure(column, 0, &leaves, &self.levels[last].sources);
        let figures = layout
            .sorted
            .iter()
            .filter(|column| column.label().is_none() && layout.shown.contains(column));
        let figures: Vec<Measured> = figures.copied().map(measure).collect();
        let labels: Vec<Vec<Measured>> = layout
            .levels
            .iter()
            .map(|level| {
                level
                    .iter()
                    .map(|label| measure(Column::Label(*label)))
                    .collect()
            })
            .collect();
        (figures, labels)
    }

    fn write_hierarchy(&self, output: &mut Output, most: usize) -> io::Result<()> {
        let (table, last) = (&self.table, self.levels.len() - 1);
        let (layout, (figures, labels)) = (table.layout, self.hierarchy_columns());
        let mut lines = self.lines();
        lines.truncate(most);
        let gap = if table.settings.separator.is_some() {
            0
        } else {
            last * LEVEL_INDENT
        };
        if !table.settings.args.quiet {
            output.write_all(&self.hierarchy_headings(&figures, &labels, gap))?;
        }
        self.stream(output, &lines, |out, Line { row, depth, bare }| {
            pad(out, depth * LEVEL_INDENT, b' ');
            table.write_cells(out, &figures, false, row, &self.levels[*depth].sources);
            pad(out, gap, b' ');
            for (label, measured) in layout
                .levels
                .iter()
                .zip(&labels)
                .nth(*depth)
                .into_iter()
                .flat_map(|(a, b)| a.iter().zip(b))
            {
                let mut text = Vec::new();
                table.labels.write(&mut text, *label, row, measured.width);
                put!(out, table.separator(), text.trim_ascii_start());
            }
            put!(out, "\n");
            self.graphs
                .iter()
                .filter(|_| *depth == last)
                .for_each(|graphs| graphs.write(out, row));
            if *bare {
                let indent = if gap == 0 {
                    0
                } else {
                    gap + (depth + 1) * LEVEL_INDENT
                };
                pad(
                    out,
                    indent + figures.iter().map(|figure| figure.width + 2).sum::<usize>() + 2,
                    b' ',
                );
                putf!(out, "no entry >= {:.2}%\n", table.settings.row_limit);
            }
        })
    }

    /// Each row that reaches the limit, followed by those under it.
    pub fn lines(&self) -> Vec<Line<'a>> {
        let identity = |row: &Row<'_>, depth: usize| {
            self.levels[depth]
                .keys
                .iter()
                .map(|key| row.identity(*key))
                .collect::<Vec<_>>()
        };
        let reaching = |depth: usize| {
            self.levels[depth]
                .histogram
                .rows()
                .filter(|row| self.reaches_limit(row))
        };
        let mut below: HashMap<(usize, Vec<u128>), Vec<Row<'a>>> = HashMap::default();
        for depth in 1..self.levels.len() {
            reaching(depth).for_each(|row| {
                below
                    .entry((depth - 1, identity(&row, depth - 1)))
                    .or_default()
                    .push(row)
            });
        }
        let mut pending: Vec<(Row<'a>, usize)> = reaching(0).map(|row| (row, 0)).collect();
        pending.reverse();
        let mut lines = Vec::new();
        while let Some((row, depth)) = pending.pop() {
            let children = match depth + 1 < self.levels.len() {
                true => below
                    .remove(&(depth, identity(&row, depth)))
                    .unwrap_or_default(),
                false => Vec::new(),
            };
            lines.push(Line {
                row,
                depth,
                bare: children.is_empty() && depth + 1 < self.levels.len(),
            });
            pending.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
        }
        lines
    }

    fn hierarchy_headings(
        &self,
        figures: &[Measured],
        labels: &[Vec<Measured>],
        gap: usize,
    ) -> Vec<u8> {
        let (table, mut text) = (&self.table, Vec::new());
        let out = &mut text;
        let names = labels
            .iter()
            .map(|level| bstr::join("+", level.iter().map(|label| label.heading.trim())));
        let names = bstr::join(" / ", names);
        for upper in table.heading_lines() {
            putf!(out, "# {:gap$}", "");
            for figure in figures {
                figure.write_heading(out, upper);
                put!(out, table.separator());
            }
            put!(out, if upper { b"" } else { names.as_bytes() }, "\n");
        }
        let dots = figures.iter().map(|figure| ".".repeat(figure.width));
        put!(
            out,
            "# ",
            ".".repeat(gap),
            bstr::join(table.settings.separator.unwrap_or(".."), dots),
            table.separator()
        );
        let reach = |(depth, level): (usize, &Vec<Measured>)| {
            depth * LEVEL_INDENT + level.iter().map(|label| label.width + 1).sum::<usize>() - 1
        };
        pad(
            out,
            labels
                .iter()
                .enumerate()
                .map(reach)
                .fold(names.len(), usize::max)
                .min(LONGEST_RULER),
            b'.',
        );
        put!(out, "\n#\n");
        text
    }
}
