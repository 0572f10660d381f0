//! Samples summed by slices of time, so that a page grows more slowly than its recording.

use perf_analysis::stacks::{Moment, Stacks};

/// About two for each pixel of a wide screen.
const MOST_SLICES: u64 = 4000;

/// What one entry has in one slice.
pub(super) struct Cell {
    pub slice: u32,
    pub entry: u32,
    pub samples: u64,
    pub weight: u64,
}

pub(super) struct Timeline {
    /// The nanoseconds of a slice.
    pub step: u64,
    pub slices: u32,
    /// In the order of slices, and then of entries.
    pub cells: Vec<Cell>,
}

impl Timeline {
    /// `entry_of` has an entry for each sum that is shown. There is no timeline unless time passed.
    pub fn new(stacks: &Stacks, entry_of: &[Option<u32>]) -> Option<Self> {
        let moments = || {
            stacks
                .moments
                .iter()
                .filter_map(|it| Some((it, entry_of[it.sum as usize]?)))
        };
        let is_wait = |moment: &Moment| stacks.sums[moment.sum as usize].off_cpu;
        let times = || moments().map(|(it, _)| it.time).filter(|time| *time > 0);
        let (first, last) = (times().min()?, times().max()?);
        let span = Some(last - first).filter(|span| *span > 0)?;
        // With few samples, narrower slices would be mostly empty.
        let step = round_above(span / MOST_SLICES.min(times().count() as u64));
        let slice_at = |time: u64| (time.clamp(first, last) - first) / step;
        let has_periods = moments().any(|(moment, _)| moment.period > 0);

        let mut cells = Vec::with_capacity(stacks.moments.len());
        // The waits of one thread do not overlap, so only a damaged recording exhausts this.
        let mut spare = (stacks.threads.len() as u64 * MOST_SLICES).min(1 << 22);
        for (moment, entry) in moments() {
            let mut add = |slice: u64, samples, weight| {
                cells.push(Cell {
                    slice: slice as u32,
                    entry,
                    samples,
                    weight,
                });
            };
            let (mut slice, mut rest) = (slice_at(moment.time), moment.period);
            // A wait is sampled when it ends, and belongs to every slice that it lasted through.
            let mut room = moment.time.saturating_sub(first + slice * step);
            let mut samples = 1;
            while is_wait(moment) && rest > room && slice > 0 && spare > 0 {
                add(slice, samples, room);
                (slice, rest, room, samples, spare) = (slice - 1, rest - room, step, 0, spare - 1);
            }
            add(slice, samples, if has_periods { rest } else { samples });
        }
        cells.sort_unstable_by_key(|cell| (cell.slice, cell.entry));
        cells.dedup_by(|cell, kept| {
            let is_same = (cell.slice, cell.entry) == (kept.slice, kept.entry);
            if is_same {
                kept.samples += cell.samples;
                kept.weight = kept.weight.saturating_add(cell.weight);
            }
            is_same
        });
        Some(Self {
            step,
            slices: slice_at(last) as u32 + 1,
            cells,
        })
    }
}

/// The next number that is 1, 2 or 5 times a power of ten.
fn round_above(number: u64) -> u64 {
    let power = 10_u64.pow(number.max(1).ilog10());
    let mut round = [1, 2, 5, 10]
        .into_iter()
        .map(|times| power.saturating_mul(times));
    round.find(|round| *round > number).unwrap_or(u64::MAX)
}
