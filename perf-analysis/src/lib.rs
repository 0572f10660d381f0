//! Histograms and call trees of the samples in a `perf.data` recording, as data.
//!
//! A [`Plan`] says what matters about a sample. A [`Profile`] counts the samples that are alike in
//! those ways. A [`Histogram`] sums them into [`Row`]s, each of which can give its [`CallTree`].
//!
//! ```
//! use perf_analysis::{Criterion, Grouping, Histogram, Key, Measure, Plan, Profile};
//! use perf_format::Reader;
//! # use perf_format::{Attr, Endian, SampleType, write::Recording};
//! use perf_session::{Session, Settings};
//!
//! # let attr = Attr::cpu_clock(SampleType::CALLCHAIN);
//! # let recording = Recording::new(Endian::Little).event("cpu-clock", attr).exec("ls");
//! # let input = std::io::Cursor::new(recording.sample(0x1234).into_file()?);
//! let session = Session::new(Reader::from_stream(input)?, Settings::default());
//! let (profile, _) = Profile::collect(session, &Plan::new([Key::COMM]));
//! let busiest_first = [Criterion::Measure(0, Measure::Period)];
//! let histogram = Histogram::new(&profile, Grouping::new(0, [Key::COMM]), &busiest_first);
//! for row in histogram.rows() {
//!     println!("{:8} {}", row.own(0).count, row.comm().unwrap_or_default().escape_ascii());
//! }
//! assert_eq!(histogram.total(0).count, profile.event(0).samples);
//! # Ok::<(), perf_format::Error>(())
//! ```

mod branches;
mod collect;
mod compare;
#[cfg(feature = "tracepoint")]
mod formats;
pub mod health;
mod histogram;
mod images;
mod key;
mod place;
mod plan;
mod profile;
mod rank;
#[cfg(feature = "tracepoint")]
mod roster;
#[cfg(feature = "tracepoint")]
pub mod sched;
mod sequences;
#[cfg(feature = "tracepoint")]
mod spread;
pub mod stacks;
#[cfg(feature = "tracepoint")]
pub mod syscalls;
mod totals;
mod tree;

pub use branches::{BranchCounts, BranchHistory};
pub use collect::{Collector, Source, TextNumber};
pub use compare::{Block, Blocks, Change, Match, Side, Stream};
pub use histogram::{Criterion, Grouping, Histogram, Measure, Row, Zoom};
pub use images::{needed_images, sampled_images};
pub use key::{Aspect, Field, Key, Role};
pub use place::Place;
pub use plan::{Chains, Direction, NameTest, Plan, Unit};
pub use profile::Profile;
pub use totals::{EventTotals, Totals};
pub use tree::{CallPath, CallTree, Frame, Share, Threshold};
#[cfg(feature = "tracepoint")]
pub use {
    formats::{Fault, event_formats},
    roster::{Member, Roster},
    spread::Spread,
};
