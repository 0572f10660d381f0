//! The Common Trace Format 1.8, with the events and fields of `perf data convert --to-ctf`.
//!
//! A trace is a directory. It has a description in the file [`METADATA`], and a stream of events
//! for each CPU, which a [`Writer`] makes from what [`Schema::encode`] gives.
//!
//! ```no_run
//! use perf_export::ctf::{Clock, Schema, Writer};
//! use perf_format::Reader;
//! use perf_session::{Dialect, Session, Settings};
//!
//! let session = Session::new(Reader::open("perf.data")?, Settings::default());
//! // With the formats of its events, the fields of tracepoints would be members too.
//! let schema = Schema::new(session.metadata(), &[], false, Dialect::default());
//! std::fs::create_dir("trace")?;
//! let mut writer = Writer::new("trace", &schema, session.metadata(), Clock::default())?;
//! session.map_ordered(
//!     || (),
//!     |(), item, out| schema.encode(item, out).unwrap_or_else(|fault| eprintln!("{fault}")),
//!     |events| writer.write(events),
//! )?;
//! writer.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
