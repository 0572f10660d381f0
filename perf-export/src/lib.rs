//! The samples of a `perf.data` recording in the formats of other tools.
//!
//! Each format has an encoder, which turns an item into bytes on any thread, and a writer, which
//! takes those in order.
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

#[cfg(feature = "tracepoint")]
pub mod ctf;
pub mod flame;
pub mod json;
