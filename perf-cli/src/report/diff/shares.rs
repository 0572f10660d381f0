//! perf's table: each row's share of the baseline, and how the other recordings differ.

use std::cmp::Ordering;

use perf_analysis::{Match, Totals};

use super::table::{Cell, Table};
use super::{Compute, Job, cycles};
use crate::report::paint::percent;

const NUMBER_WIDTH: usize = 14;
const DELTA_WIDTH: usize = 7;
const TEXT_WIDTH: usize = 70;

#[derive(Clone, Copy)]
enum Figure {
    Baseline,
    Computed,
    Spread,
    Formula,
    Period,
}

struct Shares<'a> {
    job: &'a Job<'a>,
    wholes: &'a [Totals],
    /// What the baseline's column is a percentage of.
    shown_whole: u64,
}

pub fn write(out: &mut Vec<u8>, job: &Job<'_>, mut rows: Vec<Match<'_>>, wholes: &[Totals]) {
    // perf takes the rows that `-b` drops out of the baseline's column, but not out of the others.
    let dropped = rows.extract_if(.., |row| !job.keeps(row));
    let shares = Shares {
        job,
        wholes,
        shown_whole: dropped.fold(wholes[0].period, |rest, row| {
            rest.saturating_sub(row.totals(0).period)
        }),
    };
    rows.sort_by(|first, second| shares.compare(second, first));
    let columns = shares.columns();
    let heading = |(figure, side): &(Figure, usize)| {
        let (name, width) = shares.heading(*figure, *side);
        job.heading(name, *side, width)
    };
    let table = Table::begin(out, job, columns.iter().map(heading).collect(), &rows);
    for row in &rows {
        let blocks = (job.compute == Compute::Cycles).then(|| cycles::Lines::new(job, row));
        for line in 0..blocks.as_ref().map_or(1, cycles::Lines::count) {
            let cell = |&(figure, side): &(Figure, usize)| match (figure, &blocks) {
                (Figure::Computed, Some(blocks)) => blocks.range(side, line),
                (Figure::Spread, Some(blocks)) => blocks.spread(side, line),
                _ => shares.cell(row, figure, side),
            };
            table.write_line(out, columns.iter().map(cell), row);
        }
    }
}

impl Shares<'_> {
    /// Each column, with the index of its recording.
    fn columns(&self) -> Vec<(Figure, usize)> {
        let args = self.job.args;
        let of_side = |side: usize| {
            let figures = [
                (Figure::Baseline, side == 0),
                (Figure::Computed, side > 0),
                (Figure::Spread, side > 0 && args.cycles_hist),
                (Figure::Formula, side > 0 && args.formula),
                (Figure::Period, args.period),
            ];
            figures
                .into_iter()
                .filter_map(move |(figure, shown)| shown.then_some((figure, side)))
        };
        (0..self.wholes.len()).flat_map(of_side).collect()
    }

    fn heading(&self, figure: Figure, side: usize) -> (&'static str, usize) {
        match (figure, self.job.compute) {
            (Figure::Baseline, _) => ("Baseline", 0),
            (Figure::Period, _) if side == 0 => ("Base period", NUMBER_WIDTH),
            (Figure::Period, _) => ("Period", NUMBER_WIDTH),
            (Figure::Formula, _) => ("Formula", TEXT_WIDTH),
            (Figure::Spread, _) => ("stddev/Hist", cycles::SPREAD_WIDTH),
            (_, Compute::Delta) => ("Delta", DELTA_WIDTH),
            (_, Compute::Ratio) => ("Ratio", NUMBER_WIDTH),
            (_, Compute::Weighted(..)) => ("Weighted diff", NUMBER_WIDTH),
            (_, Compute::Cycles) => ("[Program Block Range] Cycles Diff", TEXT_WIDTH),
            _ => ("Delta Abs", DELTA_WIDTH),
        }
    }

    /// The computed figure, if that recording has the row.
    fn value(&self, row: &Match<'_>, side: usize) -> Option<f64> {
        let (old, new) = (row.totals(0).period, row.side(side)?.totals.period);
        Some(match self.job.compute {
            Compute::Ratio => new as f64 / old.max(1) as f64,
            Compute::Weighted(first, second) => weighted([old, new], [first, second]) as f64,
            _ => percent(new, self.wholes[side].period) - percent(old, self.wholes[0].period),
        })
    }

    /// The greater row comes first.
    fn compare(&self, first: &Match<'_>, second: &Match<'_>) -> Ordering {
        let compute = self.job.compute;
        let by_baseline = first.totals(0).period.cmp(&second.totals(0).period);
        if compute == Compute::Cycles {
            return by_baseline;
        }
        let rank = |row: &Match<'_>, side: usize, leads: bool| {
            let value = self.value(row, side)?;
            Some(match compute {
                Compute::DeltaAbs => value.abs(),
                Compute::Delta => value,
                _ if leads && row.side(0).is_none() => f64::NEG_INFINITY,
                _ => value,
            })
        };
        let by = |side, leads| {
            let order = rank(first, side, leads).partial_cmp(&rank(second, side, leads));
            order.unwrap_or(Ordering::Equal)
        };
        let chosen = match self.job.order {
            0 => Ordering::Equal,
            side => by(side, true),
        };
        (1..self.wholes.len()).fold(chosen.then(by_baseline), |order, side| {
            order.then_with(|| by(side, false))
        })
    }

    fn cell(&self, row: &Match<'_>, figure: Figure, side: usize) -> Cell {
        let is_separated = self.job.args.field_separator.is_some();
        let (old, new) = (row.totals(0).period, row.totals(side).period);
        let (text, heat) = match (figure, self.value(row, side), self.job.compute) {
            (Figure::Period, ..) if side == 0 => return Cell::plain(old),
            (_, None, _) => return Cell::default(),
            (Figure::Baseline, ..) => {
                let share = percent(old, self.shown_whole);
                (
                    format!("{share:.2}{}", if is_separated { "" } else { "%" }),
                    share,
                )
            }
            (Figure::Period, ..) => return Cell::plain(new),
            (Figure::Formula, ..) => return Cell::plain(self.formula(old, new, side)),
            (_, Some(delta), Compute::Delta | Compute::DeltaAbs) => {
                (format!("{delta:+.2}%"), delta)
            }
            _ if row.side(0).is_none() => return Cell::plain("N/A"),
            (_, Some(0.0), _) if is_separated => return Cell::default(),
            (_, Some(value), Compute::Weighted(first, second)) => {
                let exact = weighted([old, new], [first, second]);
                (format!("{exact:NUMBER_WIDTH$}"), value)
            }
            (_, Some(ratio), _) => (format!("{ratio:NUMBER_WIDTH$.6}"), ratio),
        };
        Cell(text.into(), heat)
    }

    fn formula(&self, old: u64, new: u64, side: usize) -> String {
        match self.job.compute {
            Compute::Ratio => format!("{new} / {old}"),
            Compute::Weighted(first, second) => format!("({new} * {second}) - ({old} * {first})"),
            _ => {
                let (before, after) = (self.shown_whole, self.wholes[side].period);
                format!("({new} * 100 / {after}) - ({old} * 100 / {before})")
            }
        }
    }
}

fn weighted(periods: [u64; 2], weights: [i64; 2]) -> i128 {
    let [old, new] = [0, 1].map(|side| i128::from(periods[side]) * i128::from(weights[side]));
    new.saturating_sub(old)
}
