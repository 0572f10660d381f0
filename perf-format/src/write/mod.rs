//! Writing recordings.
//!
//! An [`Encoder`] turns values into records, and a [`FileWriter`] or [`PipeWriter`] stores
//! records, whether encoded or read from elsewhere. [`Recording`] joins the two, for small
//! recordings that are built in memory.

mod attr;
mod encoder;
mod features;
mod file;
mod formats;
mod kernel;
mod output;
mod pipe;
mod recording;
mod rounds;
mod sample;
mod tool;

pub use encoder::Encoder;
pub use file::FileWriter;
pub use pipe::{MAX_FEATURE_SIZE, PipeWriter};
pub use recording::Recording;
pub use rounds::Rounds;
pub use sample::{RegisterValues, SampleValues};

use crate::{Endian, Error, Event, Record};

/// How a recording is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The byte order, which the records and features must have too.
    pub endian: Endian,
    /// The size of each event attribute. By default it is the shortest that loses nothing,
    /// because perf refuses a file whose attributes are longer than its own.
    pub attr_size: Option<u32>,
    /// The least number that may end a stream's features. By default it is that of perf 7.3,
    /// which perf 6.1 and 6.12 refuse: theirs is 32.
    pub end_marker: Option<u32>,
    /// Whether to leave that number out. Then every perf reads the stream without complaint, but
    /// does not stop after the features for `--header-only`.
    pub no_end_marker: bool,
}

impl Options {
    /// The default layout in this byte order.
    pub fn new(endian: Endian) -> Self {
        Self {
            endian,
            attr_size: None,
            end_marker: None,
            no_end_marker: false,
        }
    }

    /// The shortest size of attribute that loses nothing of these events.
    pub fn shortest_attr_size(events: &[Event]) -> u32 {
        attr::shortest_size(events.iter().map(|event| &event.attr)) as u32
    }

    fn attr_size_for(&self, events: &[Event]) -> Result<usize, Error> {
        let shortest = attr::shortest_size(events.iter().map(|event| &event.attr));
        match self.attr_size.map(|size| size as usize) {
            None => Ok(shortest),
            Some(size) if size < shortest => Err(Error::Unwritable(
                "an event sets a field that attributes of the chosen size do not have",
            )),
            Some(size) if size > attr::MAX_SIZE || !size.is_multiple_of(8) => Err(
                Error::Unwritable("an attribute's size is a multiple of 8, up to 4096"),
            ),
            Some(size) => Ok(size),
        }
    }
}

#[inline]
fn check_order(found: Endian, wanted: Endian) -> Result<(), Error> {
    let problem = "records and features must be in the byte order of their recording";
    match found == wanted {
        true => Ok(()),
        false => Err(Error::Unwritable(problem)),
    }
}

#[inline]
fn bytes_in<'a>(record: &Record<'a>, endian: Endian) -> Result<&'a [u8], Error> {
    check_order(record.endian(), endian).map(|()| record.bytes())
}
