//! `-c cycles`: a line for each block of a function, with the change in its cycles.

use std::cmp::Reverse;

use perf_analysis::{Block, Match, Place, Role};

use super::Job;
use super::table::Cell;
use crate::text::{put, putf};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
pub const SPREAD_WIDTH: usize = BARS.len() + "±100.0% ".len();

/// A block of a later recording, and the same block in the baseline.
struct Pair<'a> {
    old: Option<&'a Block>,
    new: &'a Block,
}

impl Pair<'_> {
    fn growth(&self) -> i64 {
        self.old.map_or(0, |old| {
            self.new.mean_cycles() as i64 - old.mean_cycles() as i64
        })
    }
}

/// The lines of one row.
pub struct Lines<'a> {
    job: &'a Job<'a>,
    /// For each recording that has the row, its function and its blocks, most changed first.
    sides: Vec<Option<(Place<'a>, Vec<Pair<'a>>)>>,
}

impl<'a> Lines<'a> {
    pub fn new(job: &'a Job<'a>, row: &Match<'a>) -> Self {
        let blocks = |side: usize| {
            let place = row.side(side)?.row.place(Role::Code);
            Some((place, job.recordings[side].blocks.as_ref()?.of(&place)))
        };
        let old = blocks(0).map(|(_, blocks)| blocks).unwrap_or_default();
        let extent = |block: &Block| (block.start.unwrap_or(0), block.end);
        let pair = |new: &'a Block| {
            let found = old.binary_search_by_key(&extent(new), |old| extent(old));
            let old = found.ok().map(|index| old[index]);
            Pair { old, new }
        };
        let side = |side| {
            let (place, blocks) = blocks(side)?;
            let mut pairs: Vec<_> = blocks.into_iter().map(pair).collect();
            pairs.sort_by_key(|pair| Reverse(pair.growth().abs()));
            Some((place, pairs))
        };
        let sides = (0..job.recordings.len()).map(side).collect();
        Self { job, sides }
    }

    /// As many as the recording with the fewest blocks has, and one if a later one lacks the row.
    pub fn count(&self) -> usize {
        let count = |(index, side): (usize, &Option<(_, Vec<_>)>)| match side {
            Some((_, pairs)) => Some(pairs.len()),
            None => (index > 0).then_some(1),
        };
        self.sides
            .iter()
            .enumerate()
            .filter_map(count)
            .min()
            .unwrap_or(0)
    }

    pub fn range(&self, side: usize, line: usize) -> Cell {
        let mut cell = Cell::default();
        let Some((place, pairs)) = &self.sides[side] else {
            return cell;
        };
        let (pair, out) = (&pairs[line], &mut cell.0);
        let images = &self.job.recordings[side].findings.outcome.images;
        for (mark, offset) in [("[", pair.new.start.unwrap_or(0)), (" -> ", pair.new.end)] {
            put!(out, mark);
            let function = place.image().zip(place.symbol());
            match function.and_then(|(image, it)| images.source_line(image, it.start + offset)) {
                Some(line) => line.write(false, out),
                None => put!(out, place.name().unwrap_or_default(), "+", offset),
            }
        }
        putf!(out, "] {:4}", pair.growth());
        cell
    }

    /// The differences between the first runs: the relative error of their mean, and a bar for each.
    pub fn spread(&self, side: usize, line: usize) -> Cell {
        let pair = self.sides[side].as_ref().map(|(_, pairs)| &pairs[line]);
        let Some(Pair {
            old: Some(old),
            new,
        }) = pair
        else {
            return Cell::default();
        };
        let runs = old.first_runs.iter().zip(&new.first_runs);
        let gaps: Vec<usize> = runs.map(|(old, new)| old.abs_diff(*new).into()).collect();
        let (Some(&least), Some(&most @ 1..), 2..) =
            (gaps.iter().min(), gaps.iter().max(), gaps.len())
        else {
            return Cell::default();
        };
        let count = gaps.len() as f64;
        let mean = gaps.iter().sum::<usize>() as f64 / count;
        let squares: f64 = gaps.iter().map(|gap| (*gap as f64 - mean).powi(2)).sum();
        let error = 100.0 * (squares / (count - 1.0) / count).sqrt() / mean;
        let bar = |gap: &usize| BARS[(gap - least) * (BARS.len() - 1) / (most - least).max(1)];
        let bars: String = gaps.iter().map(bar).collect();
        // perf aligns by bytes, and then makes up for the bars that are missing.
        let text = format!("±{error:5.1}% {bars} ");
        let [before, after] = [
            SPREAD_WIDTH.saturating_sub(text.len()),
            BARS.len() - gaps.len(),
        ];
        Cell::plain([" ".repeat(before), text, " ".repeat(after)].concat())
    }
}
