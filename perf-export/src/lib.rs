//! The samples of a `perf.data` recording in the formats of other tools.
//!
//! [`folded`], [`pprof`], [`firefox`] and [`speedscope`] are written from a recording's
//! [`Stacks`](perf_analysis::stacks::Stacks). [`perfetto`] and `parquet` run the session themselves,
//! and keep no samples.
//!
//! ```
//! use perf_analysis::stacks::{Options, Stacks};
//! use perf_export::folded;
//! use perf_format::Reader;
//! # use perf_format::{Attr, Endian, SampleType, write::Recording};
//! use perf_session::{Session, Settings};
//!
//! # let attr = Attr::cpu_clock(SampleType::CALLCHAIN);
//! # let recording = Recording::new(Endian::Little).event("cpu-clock", attr).exec("ls");
//! # let input = std::io::Cursor::new(recording.sample(0x1234).into_file()?);
//! let session = Session::new(Reader::from_stream(input)?, Settings::default());
//! let (stacks, _) = Stacks::collect(session, &Options::default());
//! let mut lines = Vec::new();
//! folded::write(&stacks, 0, folded::Style::default(), &mut lines)?;
//! assert!(lines.starts_with(b"ls;[unknown] "));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`json`] and `ctf` each have an encoder, which turns an item into bytes on any thread, and a
//! writer, which takes those in order.
//!
//! ```
//! use perf_export::json;
//! use perf_format::Reader;
//! # use perf_format::{Attr, Endian, SampleType, write::Recording};
//! use perf_session::{Session, Settings};
//!
//! # let attr = Attr::cpu_clock(SampleType::CALLCHAIN);
//! # let recording = Recording::new(Endian::Little).event("cpu-clock", attr).exec("ls");
//! # let input = std::io::Cursor::new(recording.sample(0x1234).into_file()?);
//! let session = Session::new(Reader::from_stream(input)?, Settings::default());
//! let mut writer = json::Writer::new(Vec::new(), session.metadata(), None)?;
//! let images = session.images().clone();
//! session.map_ordered(
//!     || json::Encoder::new(images.clone()),
//!     |encoder, item, out| encoder.sample(item, [("host", "example")], out),
//!     |bytes| writer.write(bytes),
//! )?;
//! assert!(String::from_utf8(writer.finish()?)?.contains(r#""comm": "ls""#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod abridge;
#[cfg(feature = "tracepoint")]
pub mod ctf;
pub mod firefox;
pub mod flame;
pub mod folded;
pub mod json;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod perfetto;
pub mod pprof;
mod protobuf;
pub mod speedscope;
mod text;
mod threads;

pub use self::abridge::abridged;
pub use self::text::text as printable;

/// What a sample counts for, in a format that has room for one number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weight {
    /// Its period, as in the percentages of a report.
    #[default]
    Period,
    /// One.
    Samples,
}

impl Weight {
    fn of(self, samples: u64, period: u64) -> u64 {
        match self {
            Self::Period => period,
            Self::Samples => samples,
        }
    }
}

/// The nanoseconds since 1970 at a sample's time, in a recording made with `perf record -k`.
fn time_of_day(metadata: &perf_format::Metadata, time: u64) -> Option<u64> {
    let clock = metadata.features().clock_data().ok()??;
    (clock.wall_clock.checked_add(time)?).checked_sub(clock.sample_clock)
}
