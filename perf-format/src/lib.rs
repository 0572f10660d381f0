//! Reads and writes Linux `perf.data` recordings.
//!
//! A [`Reader`] opens a seekable file, a pipe stream or a directory, in either byte order, packed
//! or not, and lends out one [`Record`] at a time without copying it.

mod attr;
mod container;
mod cursor;
mod endian;
mod error;
pub mod feature;
mod metadata;
mod numbered;
mod order;
mod reader;
pub mod record;
pub mod sample;
pub mod vendor;
pub mod write;

pub use attr::{Attr, AttrFlags, BranchSampleType, EventType, ReadFormat, SampleType};
pub use container::{Container, FileLayout};
pub use endian::{Endian, Words};
pub use error::Error;
pub use feature::{Feature, Features};
pub use metadata::{Event, Metadata};
pub use reader::{Order, Reader};
pub use record::{Body, CpuMode, Record, RecordKind};
pub use sample::{Sample, SampleId};
