//! One function with its samples, as every layout needs it.

use perf_annotate::{Count, Hits, Listing};

use super::style::{Figure, Style};
use crate::report::paint::{Paint, percent, put_percent};
use crate::text::{put, putf};

/// The event, or the events side by side, whose samples are shown.
#[derive(Clone)]
pub struct Events {
    pub name: Vec<u8>,
    pub members: Vec<usize>,
    /// The frequency or period of the first.
    pub rate: u64,
}

struct Column {
    /// For each instruction.
    counts: Vec<Count>,
    own: Count,
    all: Count,
}

pub struct Page {
    pub listing: Listing,
    columns: Vec<Column>,
    /// The longest of the instructions' names.
    pub name_width: usize,
    /// The digits of the most jumps to one instruction.
    pub arrivals_width: usize,
}

pub fn hex_digits(number: u64) -> usize {
    number.checked_ilog(16).unwrap_or(0) as usize + 1
}

impl Page {
    pub fn new(listing: Listing, hits: &Hits, events: &Events) -> Self {
        let instructions = || listing.instructions.iter();
        let most_arrivals = instructions().map(|it| it.arrivals).max().unwrap_or(0);
        let names = instructions().map(|it| it.parts().0.len());
        let mut page = Self {
            name_width: names.max().unwrap_or(0),
            arrivals_width: most_arrivals.to_string().len(),
            listing,
            columns: Vec::new(),
        };
        page.count(hits, events);
        page
    }

    /// Replaces the samples.
    pub fn count(&mut self, hits: &Hits, events: &Events) {
        let column = |event: &usize| {
            let counts = hits.spread(&self.listing, *event);
            Column {
                own: counts.iter().copied().sum(),
                all: hits.total(*event),
                counts,
            }
        };
        self.columns = events.members.iter().map(column).collect();
    }

    pub fn members(&self) -> std::ops::Range<usize> {
        0..self.columns.len()
    }

    /// The function's samples of one member.
    pub fn own(&self, member: usize) -> Count {
        self.columns[member].own
    }

    /// All samples of all members.
    pub fn all(&self) -> Count {
        self.columns.iter().map(|column| column.all).sum()
    }

    pub fn count_at(&self, index: usize, member: usize) -> Count {
        self.columns[member].counts[index]
    }

    pub fn share(&self, count: Count, member: usize, style: &Style) -> f64 {
        let column = &self.columns[member];
        let whole = if style.is_global {
            column.all
        } else {
            column.own
        };
        match style.by_hits {
            true => percent(count.samples, whole.samples),
            false => percent(count.period, whole.period),
        }
    }

    /// The highest of an instruction's percentages.
    pub fn heat(&self, index: usize, style: &Style) -> f64 {
        let share = |member| self.share(self.count_at(index, member), member, style);
        self.members().map(share).fold(0.0, f64::max)
    }

    /// The bytes from the first instruction to the end of the last.
    pub fn size(&self) -> u64 {
        let last = self.listing.instructions.last();
        last.map_or(0, |it| {
            it.address.wrapping_sub(self.listing.address) + it.bytes.len() as u64
        })
    }

    pub fn figures_width(&self, style: &Style) -> usize {
        style.figure.width() * self.columns.len()
    }

    /// Appends a figure for each member, with a space before each or else after it.
    pub fn write_figures(
        &self,
        out: &mut Vec<u8>,
        index: Option<usize>,
        (style, paint): (&Style, Paint),
        [before, after]: [&str; 2],
    ) {
        let width = style.figure.width() - 1;
        for member in self.members() {
            let count = index.map_or_else(Count::default, |index| self.count_at(index, member));
            let share = self.share(count, member, style);
            paint.with(out, share, |out| {
                put!(out, before);
                match style.figure {
                    Figure::Percent => {
                        put_percent(out, width, share);
                        out.pop();
                    }
                    Figure::Samples => putf!(out, "{:width$}", count.samples),
                    Figure::Period => putf!(out, "{:width$}", count.period),
                }
                put!(out, after);
            });
        }
    }
}
