//! System calls and page faults, and their sums.
//!
//! A [`Decoder`] turns samples into [`Step`]s, which a [`Summary`] takes in order of time.
//!
//! ```
//! use perf_analysis::syscalls::{Decoder, Summary};
//! use perf_analysis::{Fault, Roster, event_formats};
//! use perf_format::{Feature, Reader};
//! use perf_session::{Records, Session, Settings};
//! use perf_tracepoint::{Compat, TracingData};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/calls.data");
//! let mut settings = Settings::default();
//! settings.records = Records::Only(Roster::RECORDS.into());
//! let session = Session::new(Reader::open(path)?, settings);
//! let (features, events) = (session.metadata().features(), session.metadata().events());
//! let data = features.raw(Feature::TRACING_DATA).ok_or("it has no tracepoints")?;
//! let data = TracingData::parse(data, Compat::LATEST)?;
//! let formats = event_formats(events, &data);
//! let decoder = Decoder::new(events, &formats, false)?;
//!
//! let (mut roster, mut summary) = (Roster::default(), Summary::new(false));
//! session.for_each(|item| {
//!     match item.sample() {
//!         None => _ = roster.apply(item.record(), item.metadata()),
//!         Some(sample) => {
//!             if let Some(step) = decoder.step(sample)? {
//!                 let thread = roster.enter(sample.pid, sample.tid);
//!                 summary.add(thread, sample.time.unwrap_or(0), step);
//!             }
//!         }
//!     }
//!     Ok::<_, Fault>(())
//! })?;
//! let (_, all) = summary.activities().next().unwrap();
//! // Numbers are those of the recorded machine. On x86-64, 0 is `read`.
//! let (_, reads) = all.calls().into_iter().find(|(number, _)| *number == 0).unwrap();
//! assert_eq!(reads.durations.count, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod summary;

pub use decode::Decoder;
pub use summary::{Activity, Calls, Summary};

/// A system call has at most this many arguments.
pub const MAX_ARGUMENTS: usize = 6;

/// What a sample says that its thread did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// It made a system call.
    Enter {
        /// The number of the call.
        call: i32,
    },
    /// A system call returned.
    Exit {
        /// The number of the call, which is -1 after `sigreturn`.
        call: i32,
        /// Its result, or an error number below zero.
        result: i64,
    },
    /// It touched a page that was not mapped in.
    #[non_exhaustive]
    Fault {
        /// Whether the page had to be read.
        major: bool,
    },
    /// It was charged this many nanoseconds on a CPU.
    Runtime(u64),
}

impl Step {
    /// The number of the system call, if it is part of one.
    #[inline]
    pub fn call(&self) -> Option<i32> {
        match self {
            Self::Enter { call } | Self::Exit { call, .. } => Some(*call),
            _ => None,
        }
    }
}

/// The error number that a result stands for. Lower results are addresses or offsets.
#[inline]
pub fn error_number(result: i64) -> Option<u16> {
    const MAX_ERRNO: i64 = 4095;
    (-MAX_ERRNO..0).contains(&result).then(|| -result as u16)
}
