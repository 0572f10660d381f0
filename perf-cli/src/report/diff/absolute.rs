//! `-c absolute`: time itself and not shares of it, with the noise of sampling.

use std::cmp::Reverse;

use bstr::ByteSlice;
use perf_analysis::{Change, Match, Totals};

use super::Job;
use super::table::{Cell, Table};
use crate::text::put;

const AMOUNT_WIDTH: usize = 10;
/// The percentages that `Paint` shows in red and in green.
const WORSE: f64 = 100.0;
const BETTER: f64 = 1.0;
/// A failure names no more rows than this.
const MOST_NAMED: usize = 3;

/// One event's periods in every recording.
pub struct Measures<'a> {
    job: &'a Job<'a>,
    /// The event's index in each.
    events: &'a [Option<usize>],
    wholes: &'a [Totals],
    is_time: bool,
}

impl<'a> Measures<'a> {
    pub fn new(job: &'a Job<'a>, events: &'a [Option<usize>], wholes: &'a [Totals]) -> Self {
        let attr = events[0].map(|event| &job.recordings[0].events()[event].attr);
        Self {
            job,
            events,
            wholes,
            is_time: attr.is_some_and(|attr| attr.is_clock()),
        }
    }

    /// Writes the table, and returns a sentence for each thing that `--fail-over` does not allow.
    pub fn write(&self, out: &mut Vec<u8>, mut rows: Vec<Match<'_>>) -> Vec<String> {
        let job = self.job;
        rows.retain(|row| job.keeps(row));
        rows.sort_by_cached_key(|row| {
            let change = self.change(|side| row.totals(side), job.order);
            let size = change.map(|it| (!it.is_noise(), it.growth().abs()));
            Reverse((size, row.totals(0).period))
        });
        let mut headings = vec![job.heading("Baseline", 0, AMOUNT_WIDTH)];
        for side in 1..self.wholes.len() {
            let names = ["New", "Change", "Percent", "Noise"];
            headings.extend(names.map(|name| job.heading(name, side, AMOUNT_WIDTH)));
            headings.push(job.heading("Verdict", side, 0));
        }
        let table = Table::begin(out, job, headings, &rows);
        table.write_figures(out, self.cells(|side| self.wholes[side]));
        put!(out, table.separator(), "[total]\n");
        let mut faults = self.faults(|side| self.wholes[side], || "the total".into());
        for row in &rows {
            table.write_line(out, self.cells(|side| row.totals(side)), row);
            faults.extend(self.faults(
                |side| row.totals(side),
                || {
                    let mut keys = Vec::new();
                    table.write_keys(&mut keys, row);
                    let mut keys = keys.replace(table.separator(), " ");
                    let symbol = keys.split_off(keys.find("] ").map_or(0, |mark| mark + 2));
                    keys.extend(perf_export::abridged(&symbol));
                    format!(
                        "`{}`",
                        keys.to_str_lossy()
                            .split_whitespace()
                            .collect::<Vec<_>>()
                            .join(" ")
                    )
                },
            ));
        }
        if let more @ 1.. = faults.len().saturating_sub(MOST_NAMED) {
            faults.splice(MOST_NAMED.., [format!("and {more} more")]);
        }
        faults
    }

    /// How a later recording differs from the baseline, if it has the event.
    fn change(&self, totals: impl Fn(usize) -> Totals, side: usize) -> Option<Change> {
        self.events[side]?;
        Some(Change::new(
            [totals(0), totals(side)],
            [self.wholes[0], self.wholes[side]],
        ))
    }

    fn cells(&self, totals: impl Fn(usize) -> Totals) -> Vec<Cell> {
        let mut cells = vec![Cell::plain(self.amount(totals(0).period.into()))];
        for side in 1..self.wholes.len() {
            let Some(change) = self.change(&totals, side) else {
                cells.extend(<[Cell; 5]>::default());
                continue;
            };
            let growth = change.growth();
            let (verdict, heat) = match (change.is_noise(), growth > 0, self.is_time) {
                (true, ..) => ("noise", 0.0),
                (_, true, true) => ("slower", WORSE),
                (_, true, false) => ("more", WORSE),
                (_, false, true) => ("faster", BETTER),
                (_, false, false) => ("fewer", BETTER),
            };
            let relative = match change.before {
                0 if growth == 0 => String::new(),
                0 => "new".into(),
                before => format!("{:+.1}%", 100.0 * growth as f64 / before as f64),
            };
            let sign = if growth < 0 { '-' } else { '+' };
            cells.extend([
                Cell::plain(self.amount(change.after.into())),
                Cell(
                    format!("{sign}{}", self.amount(growth.unsigned_abs())).into(),
                    heat,
                ),
                Cell(relative.into(), heat),
                Cell::plain(self.amount(change.noise as u128)),
                Cell(verdict.into(), heat),
            ]);
        }
        cells
    }

    fn faults(&self, totals: impl Fn(usize) -> Totals, name: impl Fn() -> String) -> Vec<String> {
        let (baseline, whole) = (&self.job.recordings[0], self.wholes[0].period as f64);
        let fault = |side: usize| {
            let (limit, change) = (self.job.args.fail_over?, self.change(&totals, side)?);
            let share = 100.0 * change.growth() as f64 / whole;
            let event = baseline.event_names[self.events[0]?].as_bstr();
            (share > limit && !change.is_noise()).then(|| {
                let (file, name) = (self.job.recordings[side].name(), name());
                if whole == 0.0 {
                    return format!("{file}: {name} has samples of {event}, and the baseline has none");
                }
                format!("{file}: {name} grew by {share:.1}% of the baseline's {event}, over the limit of {limit}%")
            })
        };
        (1..self.wholes.len()).filter_map(fault).collect()
    }

    /// A period for people, or the exact number under `-p` and `-t`.
    fn amount(&self, period: u128) -> String {
        let args = self.job.args;
        let units = match self.is_time {
            true => [(1e9, " s"), (1e6, " ms"), (1e3, " us")],
            false => [(1e9, " G"), (1e6, " M"), (1e3, " K")],
        };
        let unit = units.into_iter().find(|(size, _)| period as f64 >= *size);
        match unit.filter(|_| !args.period && args.field_separator.is_none()) {
            Some((size, name)) => format!("{:.2}{name}", period as f64 / size),
            None => period.to_string(),
        }
    }
}
