//! A Perfetto trace, written as the recording is read.
//!
//! | In the recording | In the trace |
//! |---|---|
//! | samples | `perf_sample`, with stacks |
//! | `sched_switch` and wake-ups, or else context-switch records | `sched` and `thread_state` |
//! | other tracepoints | instant slices, with their fields as arguments |
//! | calls and returns in an Intel PT trace | nested slices |

mod calls;
mod encoder;
mod samples;
mod sched;
mod schema;
#[cfg_attr(not(feature = "tracepoint"), path = "no_tracepoints.rs")]
mod tracepoints;
mod tracks;

use std::io::{self, Write};
use std::sync::Arc;

use perf_analysis::stacks::{self, Options, Sample, Tables};
use perf_format::RecordKind;
use perf_session::{Item, Outcome, Records, Session, Settings};

use self::encoder::{Encoder, Happening, Note};
use self::tracepoints::Tracepoints;
use self::tracks::{Trace, Who};

/// How much is encoded before it is written.
const PIECE_SIZE: usize = 64 << 10;

/// Asks for the records that a trace is made from.
///
/// Calls become slices if [`Settings::itrace`] asks for branches, or for both calls and returns.
pub fn prepare(settings: &mut Settings) {
    use RecordKind as Kind;
    settings.records = Records::Only(vec![Kind::SWITCH, Kind::SWITCH_CPU_WIDE, Kind::EXIT]);
    if let Some(itrace) = &mut settings.itrace {
        itrace.call_depth = true;
    }
}

/// What becomes of an item. `true` and `false` stand for the first and the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is written.
    Kept,
    /// It is written only if it is one of the scheduler's tracepoints. A switch to a thread, or
    /// its wake-up, is a sample of another thread.
    Background,
    /// It is left out.
    Dropped,
}

impl From<bool> for Verdict {
    fn from(is_kept: bool) -> Self {
        if is_kept { Self::Kept } else { Self::Dropped }
    }
}

/// Runs a session that [`prepare`] has set up, and writes the items that each worker's chooser
/// accepts. Gives how many those were: if none, nothing is written.
pub fn write<C: FnMut(&Item<'_>) -> V, V: Into<Verdict>>(
    session: Session,
    options: &Options,
    choosers: impl Fn() -> C + Sync,
    mut out: impl Write + Send,
) -> io::Result<(u64, Outcome)> {
    let tracepoints = Tracepoints::new(session.metadata(), options.dialect);
    let images = Arc::clone(session.images());
    let mut writer = Writer {
        trace: Trace::new(|interned| tracepoints.intern_names(interned)),
        samples: samples::Samples::default(),
        switches: sched::Switches::default(),
        calls: calls::Calls::default(),
        items: 0,
    };
    let encoders = || {
        let (mut chooser, mut encoder) = (choosers(), Encoder::new(&tracepoints, &images));
        move |item: &Item<'_>, notes: &mut Vec<Note>| match chooser(item).into() {
            Verdict::Kept => encoder.add(item, notes),
            Verdict::Background => {
                encoder.add_background(item, notes);
                false
            }
            Verdict::Dropped => false,
        }
    };
    let (_, outcome) = stacks::stream(session, options, encoders, |tables, sample, notes| {
        writer.add(tables, sample, notes);
        if writer.trace.bytes.len() >= PIECE_SIZE && writer.items > 0 {
            out.write_all(&writer.trace.bytes)?;
            writer.trace.bytes.clear();
        }
        io::Result::Ok(())
    })?;
    writer.calls.finish(&mut writer.trace);
    if writer.items > 0 {
        out.write_all(&writer.trace.bytes)?;
    }
    out.flush().map(|()| (writer.items, outcome))
}

/// What depends on the order of items.
struct Writer {
    trace: Trace,
    samples: samples::Samples,
    switches: sched::Switches,
    calls: calls::Calls,
    items: u64,
}

impl Writer {
    fn add(&mut self, tables: &Tables, sample: Option<&Sample>, notes: &[Note]) {
        let trace = &mut self.trace;
        let is_minor =
            |note: &Note| matches!(note.happening, Happening::Exit | Happening::Background(_));
        self.items += u64::from(sample.is_some() || !notes.iter().all(is_minor));
        if let Some(sample) = sample {
            let thread = &tables.threads[sample.thread as usize];
            let who = Who::new(thread.pid, thread.tid);
            trace.thread(who, &thread.name);
            let time = sample.time.unwrap_or(self.items);
            self.samples.add(tables, sample, who, time, trace);
        }
        for note in notes {
            let time = note.time.unwrap_or(self.items);
            match &note.happening {
                Happening::Tracepoint { name, fields } => {
                    let track = trace.thread(note.who, &note.comm);
                    trace.instant(track, time, *name, fields);
                }
                Happening::Scheduled(packet) | Happening::Background(packet) => {
                    trace.thread(note.who, &note.comm);
                    trace.bytes.extend_from_slice(packet);
                }
                Happening::SwitchIn => self.switches.enter(note, time, trace),
                Happening::SwitchOut(state) => self.switches.leave(note, time, *state, trace),
                Happening::Exit => self.switches.leave(note, time, sched::DEAD, trace),
                Happening::Branch(branch) => self.calls.follow(note, branch, time, trace),
            }
        }
    }
}
