//! From samples to the summary: a part that any thread can do, and one that goes in order.

use perf_analysis::Roster;
use perf_analysis::syscalls::{Decoder, Step, Summary};
use perf_format::record::Position;
use perf_format::{Metadata, Record};
use perf_session::{Item, Outcome, Sample, Session};

use super::calls::Calls;
use super::selection::Selection;
use crate::skipped::Skipped;

/// What a sample says, with no ties to its record.
#[derive(Clone, Copy)]
pub struct Act {
    pub step: Option<Step>,
    event: u32,
    pid: i32,
    tid: i32,
    time: u64,
}

/// The part that workers share.
pub struct Sieve {
    pub decoder: Decoder,
    pub selection: Selection,
    pub skipped: Skipped,
}

impl Sieve {
    /// What a sample says, unless `--filter` drops it or it cannot be read.
    #[inline(always)]
    pub fn read(&self, item: &Item<'_>, sample: &Sample<'_>) -> Option<Act> {
        if !self.skipped.check(item, self.selection.passes(sample))? {
            return None;
        }
        Some(Act {
            step: self.skipped.check(item, self.decoder.step(sample))?,
            event: sample.event as u32,
            pid: sample.pid,
            tid: sample.tid,
            time: sample.time.unwrap_or(0),
        })
    }
}

/// What workers pass on to a [`Tally`].
enum Note {
    Act(Act),
    /// A record for the roster.
    Record(Box<[u8]>),
}

/// The part that goes in order of time.
pub struct Tally {
    pub roster: Roster,
    /// Present if it is to be shown.
    pub summary: Option<Summary>,
}

impl Tally {
    /// Sums an act if it is wanted, and says whether it is. Gives its thread too, and the id of
    /// the call in its step.
    #[inline(always)]
    pub fn add(&mut self, act: &mut Act, selection: &Selection, calls: &Calls) -> (bool, usize) {
        let thread = self.roster.enter(act.pid, act.tid);
        if self.roster[thread].is_narrow {
            act.step = act.step.map(|step| calls.widen(step));
        }
        let is_wanted = selection.names(act.event as usize, act.step);
        if is_wanted && let (Some(summary), Some(step)) = (&mut self.summary, act.step) {
            summary.add(thread, act.time, step);
        }
        (is_wanted, thread)
    }

    /// Sums a whole recording, with workers to read its samples.
    pub fn add_all(&mut self, session: Session, sieve: &Sieve, calls: &Calls) -> Outcome {
        let metadata = Metadata::clone(session.metadata());
        let read = |(): &mut (), item: &Item<'_>, notes: &mut Vec<Note>| match item.sample() {
            None => notes.push(Note::Record(item.record().bytes().into())),
            Some(sample) if sieve.decoder.reads(sample.event) && sieve.selection.covers(sample) => {
                if let Some(act) = sieve.read(item, sample) {
                    notes.push(Note::Act(act));
                }
            }
            Some(_) => {}
        };
        let Ok(outcome) = session.map_ordered(
            || (),
            read,
            |notes| {
                for note in notes {
                    match note {
                        Note::Act(act) => _ = self.add(&mut { *act }, &sieve.selection, calls),
                        Note::Record(bytes) => {
                            let record = Record::new(bytes, metadata.endian(), Position::default());
                            record.and_then(|record| self.roster.apply(&record, &metadata));
                        }
                    }
                }
                Ok::<_, std::convert::Infallible>(())
            },
        );
        outcome
    }
}
