//! What the scheduler did, from the `sched` tracepoints.
//!
//! A [`Decoder`] turns samples into [`Event`]s, which [`Latencies`] and [`History`] take in order
//! of time.
//!
//! ```
//! use perf_analysis::sched::{Decoder, Latencies, Scale};
//! use perf_analysis::{Fault, Roster, event_formats};
//! use perf_format::{Feature, Reader};
//! use perf_session::{Dialect, Records, Session, Settings};
//! use perf_tracepoint::{Compat, TracingData};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/sched.data");
//! let mut settings = Settings::default();
//! settings.records = Records::Only(Roster::RECORDS.into());
//! let session = Session::new(Reader::open(path)?, settings);
//! let (features, events) = (session.metadata().features(), session.metadata().events());
//! let data = features.raw(Feature::TRACING_DATA).ok_or("it has no tracepoints")?;
//! let data = TracingData::parse(data, Compat::LATEST)?;
//! let formats = event_formats(events, &data);
//! let decoder = Decoder::new(&formats, true, Dialect::default())?;
//!
//! let mut roster = Roster::default();
//! let mut latencies = Latencies::new(0..=u64::MAX, Scale::Doubling, false);
//! session.for_each(|item| {
//!     match item.sample() {
//!         None => _ = roster.apply(item.record(), item.metadata()),
//!         Some(sample) => {
//!             if let Some(event) = decoder.event(sample)? {
//!                 latencies.add(&mut roster, &event);
//!             }
//!         }
//!     }
//!     Ok::<_, Fault>(())
//! })?;
//! let delays = latencies.delays(&roster, true);
//! let audio = delays.iter().find(|row| roster[row.thread].comm == b"audio").unwrap();
//! assert!(0 < audio.mean() && audio.mean() <= audio.max());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod history;
mod latency;

pub use decode::Decoder;
pub use history::{Account, History, Owner, Slice, Times, Treatment};
pub use latency::{Anomalies, BUCKETS, Delays, Latencies, Scale};

/// CPU numbers are below this: twice what any kernel can be built for.
pub const MAX_CPUS: u32 = 16_384;

/// One act of the scheduler.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// When, in nanoseconds.
    pub time: u64,
    /// On which CPU.
    pub cpu: u32,
    /// The process that was running there.
    pub pid: i32,
    /// Its thread.
    pub tid: i32,
    /// What happened.
    pub change: Change<'a>,
}

/// What an [`Event`] changed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Change<'a> {
    /// The CPU went to another thread.
    Switch(Switch<'a>),
    /// A thread became runnable.
    #[non_exhaustive]
    Wakeup {
        /// The thread.
        tid: i32,
    },
    /// A thread was charged for time on a CPU.
    #[non_exhaustive]
    Runtime {
        /// The thread.
        tid: i32,
        /// The time.
        nanoseconds: u64,
    },
    /// A thread was moved.
    #[non_exhaustive]
    Migration {
        /// The thread.
        tid: i32,
        /// The CPU that it left.
        from: u32,
        /// The one that it went to.
        to: u32,
    },
}

/// A context switch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Switch<'a> {
    /// The thread that leaves.
    pub prev: Party<'a>,
    /// The letter of its state, as in `ps`.
    pub state: u8,
    /// The thread that comes.
    pub next: Party<'a>,
}

impl Switch<'_> {
    /// Whether the thread that leaves would rather have gone on.
    pub fn stays_runnable(&self) -> bool {
        self.state == b'R'
    }
}

/// One side of a [`Switch`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Party<'a> {
    /// The thread, where 0 is the idle task.
    pub tid: i32,
    /// Its name.
    pub comm: &'a [u8],
    /// Its priority, lower being more urgent.
    pub priority: i32,
}
