//! The Common Trace Format 1.8, with the events and fields of `perf data convert --to-ctf`.
//!
//! A trace is a directory. It has the [`Schema::metadata`] as the file [`METADATA`], and a stream
//! of events for each CPU, which a [`Writer`] makes from what [`Schema::encode`] gives.

mod class;
mod metadata;
mod schema;
mod streams;

pub use metadata::Clock;
pub use schema::Schema;
pub use streams::Writer;

/// The name of the file that describes a trace.
pub const METADATA: &str = "metadata";
/// The start of the name of each stream's file. A number follows.
pub const STREAM_PREFIX: &str = "perf_stream_";
