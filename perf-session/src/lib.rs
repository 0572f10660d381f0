//! Threads, address spaces and resolved samples of a `perf.data` recording.
//!
//! A [`Session`] applies a recording's side-band records in order, and hands each sample to a
//! worker together with a [`Task`]: an immutable view of its thread at that moment. The worker's
//! [`Resolver`] then names addresses.
//!
//! ```
//! use perf_format::Reader;
//! # use perf_format::{Attr, Endian, SampleType, write::Recording};
//! use perf_session::{Session, Settings};
//!
//! # let attr = Attr::cpu_clock(SampleType::CALLCHAIN);
//! # let recording = Recording::new(Endian::Little).event("cpu-clock", attr).exec("ls");
//! # let input = std::io::Cursor::new(recording.sample(0x1234).into_file()?);
//! let session = Session::new(Reader::from_stream(input)?, Settings::default());
//! let (counts, outcome) = session.fold(|| 0, |count, item| *count += item.sample().iter().count());
//! assert!(counts.iter().sum::<usize>() > 0 && outcome.damage.is_none());
//! # Ok::<(), perf_format::Error>(())
//! ```

mod event_name;
mod image;
mod item;
mod itrace;
mod jit;
mod machine;
mod outcome;
mod pipeline;
mod resolver;
mod session;
mod sources;
mod stack;
mod throttle;

pub use event_name::{attr_name, event_name};
pub use image::{Image, ImageId, ImageKind, Images, TextId};
pub use item::{Item, Sample};
pub use itrace::{Itrace, Period, TraceLog, Traced};
pub use jit::{JitAgenda, JitArrival, JitClock, announces_jit_dump, may_hold_jit_code};
pub use machine::{JitUse, Mapping, Name, Task, Thread};
pub use outcome::{AuxFaults, Outcome};
pub use perf_intelpt::Flags as TraceFlags;
pub use perf_symbols::{Demangle, Dialect, LoaderOptions};
pub use resolver::{Location, Resolver};
pub use session::{Progress, Records, Session, Settings};
pub use sources::{Detail, Line, Scope, Sources};
pub use stack::{Frame, StackEnd};
