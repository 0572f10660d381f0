//! Counter values, alone or of a whole group.

use crate::cursor::Cursor;
use crate::{ReadFormat, Words};

/// The values that reading an event gave.
#[derive(Clone, Copy, Debug)]
pub struct Counters<'a> {
    format: ReadFormat,
    enabled: Option<u64>,
    running: Option<u64>,
    entries: Words<'a>,
    /// The words that each counter takes, and how many of them come before its id.
    stride: usize,
    before_id: usize,
}

/// The value of one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    /// The count since the event was opened.
    pub value: u64,
    /// The event's id.
    pub id: Option<u64>,
    /// How many of its samples were lost.
    pub lost: Option<u64>,
}

impl Counter {
    /// The count of the event with this id.
    pub fn new(id: u64, value: u64) -> Self {
        Self {
            value,
            id: Some(id),
            lost: None,
        }
    }
}

impl<'a> Counters<'a> {
    pub(crate) fn parse(fields: &mut Cursor<'a>, format: ReadFormat) -> Option<Self> {
        let count = |of: ReadFormat| (format & of).bits().count_ones() as usize;
        let times = count(ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING);
        let extras = count(ReadFormat::ID | ReadFormat::LOST);

        // Both forms start with one word and the times. Alone, that word is the value.
        let mut head = *fields;
        let first = head.u64()?;
        let mut time = |bit| {
            if format.contains(bit) {
                head.u64()
            } else {
                None
            }
        };
        let enabled = time(ReadFormat::TOTAL_TIME_ENABLED);
        let running = time(ReadFormat::TOTAL_TIME_RUNNING);
        let (counters, before_id) = if format.contains(ReadFormat::GROUP) {
            fields.bytes(8 * (1 + times))?;
            (first, 1)
        } else {
            (1, 1 + times)
        };
        let stride = before_id + extras;
        Some(Self {
            format,
            enabled,
            running,
            entries: fields.words(counters.checked_mul(stride as u64)?)?,
            stride,
            before_id,
        })
    }

    pub(crate) fn format(&self) -> ReadFormat {
        self.format
    }

    /// For how many nanoseconds the events were enabled.
    pub fn time_enabled(&self) -> Option<u64> {
        self.enabled
    }

    /// For how many of those they were counting.
    pub fn time_running(&self) -> Option<u64> {
        self.running
    }

    /// The counters, a group's leader first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Counter> + use<'a> {
        let this = *self;
        (0..this.entries.len())
            .step_by(this.stride)
            .map(move |start| {
                let word = |bit, at| {
                    this.entries
                        .get(start + at)
                        .filter(|_| this.format.contains(bit))
                };
                Counter {
                    value: this.entries.get(start).unwrap_or_default(),
                    id: word(ReadFormat::ID, this.before_id),
                    lost: word(ReadFormat::LOST, this.stride - 1),
                }
            })
    }
}
