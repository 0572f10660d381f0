//! The text of `stat`, for people, as separated fields, or as JSON.

mod destination;
mod digits;
mod figures;
mod footer;
mod line;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use anyhow::{Context as _, ensure};

use self::digits::Digits;
use self::figures::Table;
pub use self::footer::Totals;
use self::line::{Layout, Line, Style};
use super::args::ShowArgs;
use super::metrics::Derived;
use super::tally::{Cell, Event, Tally};
use super::topology::{Level, Part, Topology};
use crate::compat::Release;
use crate::context::Context;
use crate::terminal::Output;

/// The headings come again after this many intervals.
const INTERVALS_IN_PAGE: usize = 26;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Counts, and what they are of.
pub struct Sheet<'a> {
    pub events: &'a [Event],
    pub topology: &'a Topology,
    pub tally: &'a Tally,
}

pub struct Printer {
    out: Output,
    /// What messages call the output.
    name: String,
    style: Style,
    release: Release,
    is_verbose: bool,
    hides_zeros: bool,
    has_only_figures: bool,
    judges_figures: bool,
    intervals: usize,
    /// What was measured, with its quotes.
    pub title: Vec<u8>,
    /// Whether to clear the terminal for each interval.
    pub clears: bool,
    /// Whether separated totals start with `summary`.
    pub marks_summary: bool,
}

impl Printer {
    pub fn new(args: &ShowArgs, file: Option<&Path>, context: &Context) -> anyhow::Result<Self> {
        let style = match args.field_separator.as_deref() {
            Some(separator) => {
                ensure!(args.big_num != Some(true), "-B does not go with -x");
                Style::Fields(if separator == "\\t" { "\t" } else { separator }.into())
            }
            None if args.json_output => Style::Json,
            None => match args.big_num.or(context.config.boolean("stat.big-num")?) {
                Some(false) => Style::Text(Digits::default()),
                _ => Style::Text(Digits::of_locale()),
            },
        };
        let (name, file) = destination::open(args, file)?;
        Ok(Self {
            out: Output::to(file, None, context.progress.clone()),
            name,
            style,
            release: context.compat.release,
            is_verbose: args.verbose > 0 || context.verbose > 0,
            hides_zeros: args.hide_zero_events,
            has_only_figures: args.metric_only,
            judges_figures: !args.metric_no_threshold,
            intervals: 0,
            title: Vec::new(),
            clears: false,
            marks_summary: false,
        })
    }

    pub fn announce_run(&mut self, number: u64) -> anyhow::Result<()> {
        match self.is_verbose {
            true => self.send(format!("[ perf stat: executing run #{number} ... ]\n").as_bytes()),
            false => Ok(()),
        }
    }

    /// Prints the counts of the interval that ends `time` nanoseconds after the start.
    pub fn interval(&mut self, sheet: &Sheet<'_>, time: u64) -> anyhow::Result<()> {
        if self.clears {
            self.out.control(CLEAR_SCREEN).context(self.name.clone())?;
        }
        let mut text = self.raw_counts(sheet);
        let mut layout = self.layout(sheet);
        layout.time = Some(time);
        let is_text = matches!(self.style, Style::Text(_));
        let is_new_page = self.clears || self.intervals.is_multiple_of(INTERVALS_IN_PAGE);
        let has_headings = self.intervals == 0 || (is_text && is_new_page);
        self.body(sheet, &layout, has_headings, &mut text);
        self.intervals += 1;
        self.send(&text)
    }

    /// Prints the counts of whole runs.
    pub fn total(&mut self, sheet: &Sheet<'_>, totals: &Totals) -> anyhow::Result<()> {
        let mut text = self.raw_counts(sheet);
        let (runs, is_text) = (totals.runs.len(), matches!(self.style, Style::Text(_)));
        if is_text && self.intervals == 0 {
            let runs = if runs > 1 {
                format!(" ({runs} runs)")
            } else {
                String::new()
            };
            text.extend(
                [
                    b"\n Performance counter stats for ",
                    &self.title[..],
                    runs.as_bytes(),
                    b":\n\n",
                ]
                .concat(),
            );
        }
        let mut layout = self.layout(sheet);
        (layout.has_noise, layout.is_summary) = (runs > 1, self.marks_summary);
        let has_headings = self.has_only_figures && (is_text || self.intervals == 0);
        self.body(sheet, &layout, has_headings, &mut text);
        if is_text {
            text.extend((!sheet.events.is_empty()).then_some(b'\n'));
            text.extend(totals.text(&sheet.tally.elapsed, self.release).bytes());
        }
        self.send(&text)
    }

    fn layout<'a>(&'a self, sheet: &Sheet<'a>) -> Layout<'a> {
        let units = sheet
            .events
            .iter()
            .filter(|it| it.is_supported)
            .map(|it| it.unit.len());
        Layout {
            style: &self.style,
            release: self.release,
            topology: sheet.topology,
            unit_width: units.fold("msec".len(), usize::max),
            has_cgroups: sheet.events.iter().any(|it| it.cgroup.is_some()),
            time: None,
            has_noise: false,
            is_summary: false,
        }
    }

    fn body(&self, sheet: &Sheet<'_>, layout: &Layout<'_>, has_headings: bool, text: &mut Vec<u8>) {
        let table = self.has_only_figures.then(|| Table::new(sheet, layout));
        match &table {
            Some(table) if has_headings => table.headings(text),
            None if has_headings => layout.headings(text),
            _ => {}
        }
        match &table {
            Some(table) => table.rows(text),
            None => self.lines(sheet, layout, text),
        }
    }

    fn lines(&self, sheet: &Sheet<'_>, layout: &Layout<'_>, text: &mut Vec<u8>) {
        let Sheet {
            events,
            topology,
            tally,
        } = *sheet;
        let mut parts: BTreeSet<Part> = tally.cells.keys().map(|key| key.1).collect();
        parts.extend((topology.level == Level::Whole).then_some(Part::default()));
        let mut keys: Vec<(usize, Part)> = tally.cells.keys().copied().collect();
        let lacking =
            (0..events.len()).filter(|&it| !events[it].is_supported && events[it].joins.is_none());
        keys.extend(lacking.flat_map(|event| parts.iter().map(move |&part| (event, part))));
        keys.sort_unstable_by_key(|&(event, part)| {
            (topology.level.joins_cpus().then_some(part), event, part)
        });
        keys.dedup();
        for (index, part) in keys {
            let (event, cell) = (
                &events[index],
                tally.cells.get(&(index, part)).copied().unwrap_or_default(),
            );
            let is_zero = event.is_supported && cell.mean.value == 0.0;
            if !(event.is_hidden || (self.hides_zeros && is_zero)) {
                let figures = event
                    .figures
                    .iter()
                    .filter_map(|it| it.of(tally, part))
                    .map(|it| Derived {
                        is_good: it.is_good.filter(|_| self.judges_figures),
                        ..it
                    })
                    .collect();
                layout.put(
                    &Line {
                        event,
                        part,
                        cell,
                        figures,
                    },
                    text,
                );
            }
        }
    }

    fn raw_counts(&self, sheet: &Sheet<'_>) -> Vec<u8> {
        let mut text = Vec::new();
        let is_wanted = self.is_verbose && sheet.topology.level == Level::Whole;
        for (&(event, _), Cell { latest, .. }) in sheet.tally.cells.iter().filter(|_| is_wanted) {
            text.extend(&sheet.events[event].name);
            text.extend(
                format!(": {} {} {}\n", latest.value, latest.enabled, latest.running).bytes(),
            );
        }
        text
    }

    fn send(&mut self, text: &[u8]) -> anyhow::Result<()> {
        let sent = self.out.write_all(text).and_then(|()| self.out.flush());
        sent.with_context(|| self.name.clone())
    }
}
