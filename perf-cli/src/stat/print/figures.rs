//! `--metric-only`: a line for each part, with a column for each figure.

use std::collections::BTreeMap;

use super::Sheet;
use super::line::{Layout, Style, object, quoted};
use crate::stat::metrics::{Derived, Figure};
use crate::stat::topology::Level;

const LEAST_WIDTH: usize = 20;

pub struct Table<'a> {
    sheet: &'a Sheet<'a>,
    layout: &'a Layout<'a>,
    columns: Vec<(String, &'a Figure)>,
}

impl<'a> Table<'a> {
    pub fn new(sheet: &'a Sheet<'a>, layout: &'a Layout<'a>) -> Self {
        let mut columns = Vec::new();
        for event in sheet.events.iter().filter(|it| !it.is_hidden) {
            for figure in &event.figures {
                // One figure has a column for each cgroup and each kind of core.
                let words = [
                    figure.heading(),
                    event.pmu.as_deref(),
                    event.cgroup.as_deref(),
                ];
                let heading = Vec::from_iter(words.into_iter().flatten()).join(" ");
                columns.extend(figure.heading().map(|_| (heading, figure)));
            }
        }
        Self {
            sheet,
            layout,
            columns,
        }
    }

    pub fn headings(&self, out: &mut Vec<u8>) {
        let (layout, level) = (self.layout, self.sheet.topology.level);
        let headings = self.columns.iter().map(|it| it.0.as_str());
        match layout.style {
            Style::Text(_) => {
                let time = layout.time.map(|_| format!("#{:>15}", "time"));
                out.extend(
                    format!("{}{} ", time.unwrap_or_default(), layout.part_heading()).bytes(),
                );
                headings.for_each(|it| out.extend(format!("{it:>LEAST_WIDTH$} ").bytes()));
            }
            Style::Fields(separator) => {
                let start = [
                    (layout.time.is_some() || layout.is_summary).then_some("time"),
                    (level != Level::Whole).then_some(level.column().0),
                    level.joins_cpus().then_some(layout.cpus_heading()),
                ];
                let fields = start.into_iter().flatten().chain(headings);
                fields.for_each(|it| out.extend([it, separator].concat().bytes()));
            }
            Style::Json => return,
        }
        out.push(b'\n');
    }

    pub fn rows(&self, out: &mut Vec<u8>) {
        let (layout, tally) = (self.layout, self.sheet.tally);
        let mut parts = BTreeMap::new();
        for (&(_, part), cell) in &tally.cells {
            parts.entry(part).or_insert(cell.cpus);
        }
        for (part, cpus) in parts {
            let figures: Vec<_> = self.columns.iter().map(|it| it.1.of(tally, part)).collect();
            let digits = figures
                .iter()
                .map(|it| it.as_ref().map_or("", Derived::digits));
            let headings = self.columns.iter().map(|it| it.0.as_str());
            match layout.style {
                Style::Text(_) => {
                    out.extend(layout.text_start(part, cpus));
                    for (heading, figure) in headings.zip(&figures) {
                        let width = heading.len().max(LEAST_WIDTH);
                        let text = figure.as_ref().map_or("", |it| &it.text);
                        out.extend(format!("{text:>width$}").bytes());
                    }
                    out.push(b'\n');
                }
                Style::Fields(separator) => {
                    let start = layout.fields_start(part, cpus).into_iter().flatten();
                    for field in start.chain(digits.map(Vec::from)) {
                        out.extend([&field, separator.as_bytes()].concat());
                    }
                    out.push(b'\n');
                }
                Style::Json => {
                    let values = digits.map(|it| quoted(if it.is_empty() { "none" } else { it }));
                    let start = layout.json_start(part, cpus).into_iter().flatten();
                    object(start.chain(headings.zip(values)), out);
                }
            }
        }
    }
}
