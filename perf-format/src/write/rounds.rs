//! Round markers for records that have already been put in order.
//!
//! A reader of the output sorts it once more. That changes nothing, except where the first sort
//! let a record through late, or one without a time: those would move further ahead.

use crate::record::Position;
use crate::{Endian, Metadata, Record, RecordKind};

/// The first marker sets the limit, and the second releases everything up to it.
const MARKERS_TO_DRAIN: usize = 2;
/// How many records a round has when the input's own markers are of no use.
const ROUND_LENGTH: u32 = 1 << 14;
/// The times in a trace are estimates, and step back by far fewer nanoseconds than this.
const ROUND_DURATION: u64 = 10_000_000;

/// Adds the round markers with which records that are in order of time stay in their order.
#[derive(Debug)]
pub struct Rounds {
    /// Whether the input is several files, whose markers say nothing about each other.
    merged: bool,
    marker: [u8; 8],
    /// The time of the last record, if a reader of the output may still be holding that back.
    last_time: u64,
    length: u32,
    /// For samples from a trace, the time at which this round started.
    round_start: Option<u64>,
}

impl Rounds {
    /// For records from one file or, if `merged`, from the several of a directory.
    pub fn new(merged: bool, endian: Endian) -> Self {
        let kind = RecordKind::FINISHED_ROUND.0 as u8;
        Self {
            merged,
            marker: match endian {
                Endian::Little => [kind, 0, 0, 0, 0, 0, 8, 0],
                Endian::Big => [0, 0, 0, kind, 0, 0, 0, 8],
            },
            last_time: 0,
            length: 0,
            round_start: None,
        }
    }

    /// For the samples of a trace, which a reader should sort as it does those that perf injects.
    pub fn by_time(endian: Endian) -> Self {
        Self {
            round_start: Some(0),
            ..Self::new(true, endian)
        }
    }

    /// Gives `write` the record, after any markers that keep it in its place.
    #[inline]
    pub fn pass<E>(
        &mut self,
        record: &Record<'_>,
        metadata: &Metadata,
        mut write: impl FnMut(&Record<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.merged && record.kind() == RecordKind::FINISHED_ROUND {
            return Ok(());
        }
        let mut markers = 0;
        if record.kind().is_kernel() || record.kind() == RecordKind::BUILD_ID {
            let time = metadata.time_of(record).unwrap_or(0);
            match &mut self.round_start {
                Some(start) if time.saturating_sub(*start) >= ROUND_DURATION => {
                    (*start, markers) = (time, 1)
                }
                Some(_) if time != 0 => {}
                _ if time < self.last_time => markers = MARKERS_TO_DRAIN,
                _ => {}
            }
            self.last_time = time;
        }
        self.length = (self.length + 1) % ROUND_LENGTH;
        markers += usize::from(self.merged && self.round_start.is_none() && self.length == 0);
        for _ in 0..markers {
            let marker = Record::new(&self.marker, record.endian(), Position::default());
            marker.iter().try_for_each(&mut write)?;
        }
        write(record)
    }
}
