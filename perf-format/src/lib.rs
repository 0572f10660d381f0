//! Reads and writes Linux `perf.data` recordings.
//!
//! A [`Reader`] opens a seekable file, a pipe stream or a directory, in either byte order, packed
//! or not, and lends out one [`Record`] at a time without copying it. It reads the recordings of
//! simpleperf and hiperf too: see [`vendor`]. The [`write`](mod@write) module makes recordings.
//!
//! ```
//! use perf_format::write::Recording;
//! use perf_format::{Attr, Body, Endian, Reader, SampleType};
//!
//! let bytes = Recording::new(Endian::Little)
//!     .event("cpu-clock", Attr::cpu_clock(SampleType::empty()))
//!     .at(20)
//!     .sample(0x2222)
//!     .at(10)
//!     .sample(0x1111)
//!     .into_pipe()?;
//!
//! // For a file or directory: Reader::open("perf.data")?
//! let mut reader = Reader::from_stream(std::io::Cursor::new(bytes))?;
//! let mut addresses = Vec::new();
//! while let Some((record, metadata)) = reader.next_record()? {
//!     if let Body::Sample(sample) = record.body(metadata)? {
//!         addresses.extend(sample.ip());
//!     }
//! }
//! assert_eq!(addresses, [0x1111, 0x2222]);
//! # Ok::<(), perf_format::Error>(())
//! ```

mod attr;
mod container;
mod cursor;
mod endian;
mod error;
mod event;
pub mod feature;
mod ids;
mod metadata;
mod numbered;
mod order;
mod reader;
pub mod record;
pub mod salvage;
pub mod sample;
pub mod trace;
pub mod vendor;
pub mod write;

pub use attr::{Attr, AttrFlags, BranchSampleType, EventType, ReadFormat, SampleType};
pub use container::{Container, FileLayout};
pub use endian::{Endian, Words};
pub use error::Error;
pub use event::Event;
pub use feature::{Feature, Features};
pub use metadata::Metadata;
pub use reader::{Order, Reader};
pub use record::{Body, CpuMode, Record, RecordKind};
pub use sample::{Sample, SampleId};
