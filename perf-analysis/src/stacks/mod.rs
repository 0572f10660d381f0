//! A recording's stacks, with each frame, function, thread and stack stored once.
//!
//! [`Stacks`] holds what the samples of each stack amount to. [`stream`] instead gives one sample
//! after another, and keeps none. Either way, everything is numbered as the samples first need it,
//! so the result is the same for any number of threads.
//!
//! ```
//! use perf_analysis::stacks::{Options, Stacks};
//! use perf_format::Reader;
//! # use perf_format::{Attr, Endian, SampleType, write::Recording};
//! use perf_session::{Session, Settings};
//!
//! # let attr = Attr::cpu_clock(SampleType::CALLCHAIN);
//! # let recording = Recording::new(Endian::Little).event("cpu-clock", attr).exec("ls");
//! # let input = std::io::Cursor::new(recording.sample(0x1234).into_file()?);
//! let session = Session::new(Reader::from_stream(input)?, Settings::default());
//! let (stacks, _) = Stacks::collect(session, &Options::default());
//! for sum in &stacks.sums {
//!     for frame in stacks.stack(sum.stack) {
//!         print!("{};", stacks.label(stacks.function_of(*frame)).escape_ascii());
//!     }
//!     println!(" {}", sum.samples);
//! }
//! assert_eq!(stacks.events[0].samples, 1);
//! # Ok::<(), perf_format::Error>(())
//! ```

mod numbering;
mod parcel;
mod sums;
mod tables;
mod worker;

use std::sync::Arc;

use perf_session::{Dialect, Item, Outcome, Session};

pub use self::sums::{Moment, Stacks, Sum};
pub use self::tables::{Binary, Event, Frame, Function, Kind, Tables, Thread};
use crate::plan::Unnamed;
use crate::{Aspect, Chains, Direction, Key, NameTest, Plan, Role};

/// What is kept of each sample.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Whether [`Stacks::moments`] is filled, which takes memory for each sample.
    pub moments: bool,
    /// Whether the addresses within one function are different frames.
    pub addresses: bool,
    /// Whether those in a binary that have no function are, so that a viewer can name them later.
    pub unnamed_addresses: bool,
    /// Whether threads of one name are different threads. If not, their ids are -1.
    pub thread_ids: bool,
    /// Whether frames have their source lines, and so their addresses too.
    pub lines: bool,
    /// Whether calls that were inlined are frames.
    pub inlined: bool,
    /// Whether to find the chains that code without frame pointers has cut short.
    pub judge_ends: bool,
    /// The most frames to keep, from the innermost. Inlined calls do not count.
    pub depth: usize,
    /// Leaves out samples and frames that have no symbol.
    pub named_only: bool,
    /// Keeps only the samples in functions that pass.
    pub functions: Option<NameTest>,
    /// Functions whose callees are cut off.
    pub cut_below: Option<NameTest>,
    /// Whether one worker must see every item, because its choice depends on earlier ones.
    pub one_worker: bool,
    /// Whose names the events without a recorded one get.
    pub dialect: Dialect,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            moments: false,
            addresses: false,
            unnamed_addresses: true,
            thread_ids: true,
            lines: false,
            inlined: false,
            judge_ends: false,
            depth: Chains::default().depth,
            named_only: false,
            functions: None,
            cut_below: None,
            one_worker: false,
            dialect: Dialect::default(),
        }
    }
}

impl Options {
    fn plan(&self) -> Plan {
        let by_address = self.addresses || self.lines;
        let line = Key::Place(Role::Code, Aspect::SourceLine);
        Plan {
            keys: Vec::from_iter(self.lines.then_some(line)),
            named_only: self.named_only,
            addresses: by_address,
            unnamed: match self.unnamed_addresses {
                true => Unnamed::Offset,
                false => Unnamed::Image,
            },
            chains: Some(Chains {
                direction: Direction::CalleeFirst,
                depth: self.depth,
                by_address,
                by_line: self.lines,
                inlined: self.inlined,
                exact_callers: true,
                cut_below: self.cut_below.clone(),
                ..Chains::default()
            }),
            ..Plan::default()
        }
    }
}

/// One sample, by its numbers in [`Tables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// The index of its event.
    pub event: u32,
    /// The index of its thread.
    pub thread: u32,
    /// The number of its stack.
    pub stack: u32,
    /// Whether it stands for time off the CPU.
    pub off_cpu: bool,
    /// Its time in nanoseconds. A wait that perf summed in BPF has that of the sample before it.
    pub time: Option<u64>,
    /// Its CPU.
    pub cpu: Option<u32>,
    /// How many events it stands for.
    pub period: u64,
}

/// Runs a session, and gives `sink` its samples in order until that fails.
///
/// Each worker has a chooser from `choosers`, which sees items and says whether each is wanted
/// as a sample. It may also append notes to its second argument. `sink` gets the sample, the notes
/// or both, with tables that hold all that has been needed so far.
pub fn stream<C, N: Send, E: Send>(
    session: Session,
    options: &Options,
    choosers: impl Fn() -> C + Sync,
    mut sink: impl FnMut(&Tables, Option<&Sample>, &[N]) -> Result<(), E> + Send,
) -> Result<(Tables, Outcome), E>
where
    C: FnMut(&Item<'_>, &mut Vec<N>) -> bool,
{
    let images = Arc::clone(session.images());
    let crew = worker::Crew::new(options, Arc::clone(&images));
    let mut numbering = numbering::Numbering::new(images);
    let mut take = |parcels: &[parcel::Parcel<N>]| {
        (parcels.iter()).try_for_each(|parcel| numbering.take(parcel, &mut sink))
    };
    let outcome = if options.one_worker {
        let (mut worker, mut parcels) = (crew.worker(choosers()), Vec::new());
        session.for_each(|item| {
            parcels.clear();
            worker.add(item, &mut parcels);
            take(&parcels)
        })?
    } else {
        session.map_ordered(|| crew.worker(choosers()), worker::Worker::add, take)?
    };
    Ok((numbering.finish(&outcome, options.dialect), outcome))
}
