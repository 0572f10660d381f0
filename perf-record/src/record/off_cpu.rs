//! The time that threads spend blocked.
//!
//! The kernel samples each thread as it leaves the CPU, and reports when it comes back. A sample
//! is held until then, and stored with the time in between as its period.

use foldhash::{HashMap, HashSet};
use perf_format::record::{Position, misc};
use perf_format::write::{Encoder, SampleValues};
use perf_format::{
    AttrFlags, Body, BranchSampleType, Endian, Event, EventType, Record, RecordKind, SampleType,
};

use crate::event::Selector;

const CONTEXT_SWITCHES: u64 = 3;

/// The event that is sampled. Each hit is in the kernel, so it cannot do without kernel access.
pub(super) fn event() -> Selector {
    let mut event = Selector::new("offcpu-time", EventType::SOFTWARE, CONTEXT_SWITCHES);
    (event.terms.period, event.terms.time) = (Some(1), Some(true));
    event.terms.branches = Some(BranchSampleType::empty());
    event.terms.overwrite = Some(false);
    event.attr.sample_type = SampleType::PERIOD;
    event.attr.flags = AttrFlags::CONTEXT_SWITCH;
    event.fixed_privilege = true;
    event
}

enum Step {
    /// The thread leaves the CPU, with this sample.
    Leave(Vec<u8>),
    /// It could have run on.
    Preempted,
    Return,
    Exit,
    /// Its id is that of a live thread, which may be a new one.
    Named,
}

pub(super) struct OffCpu {
    event: Event,
    /// Times, threads and steps, which come from several rings in no order.
    steps: Vec<(u64, i32, Step)>,
    /// When each blocked thread left, and its sample.
    blocked: HashMap<i32, (u64, Vec<u8>)>,
    /// Threads that have ended. They may be preempted yet, and at last leave the CPU for good.
    ended: HashSet<i32>,
    encoder: Encoder,
}

impl OffCpu {
    pub fn new(event: Event) -> Self {
        Self {
            event,
            steps: Vec::new(),
            blocked: HashMap::default(),
            ended: HashSet::default(),
            encoder: Encoder::new(Endian::NATIVE),
        }
    }

    /// Takes in a record of the event, and tells whether it is one that is not stored as it is.
    pub fn take(&mut self, record: &Record<'_>) -> bool {
        let (thread, time, step) = match record.kind() {
            RecordKind::SAMPLE => {
                let Ok(sample) = self.event.sample(record) else {
                    return true;
                };
                let step = Step::Leave(record.bytes().to_vec());
                (sample.thread(), sample.time(), step)
            }
            RecordKind::SWITCH | RecordKind::SWITCH_CPU_WIDE => {
                let step = match record.misc() {
                    flags if flags & misc::SWITCH_OUT == 0 => Step::Return,
                    flags if flags & misc::SWITCH_PREEMPT != 0 => Step::Preempted,
                    _ => return true,
                };
                let trailer = self.event.trailer(record).unwrap_or_default();
                (trailer.thread, trailer.time, step)
            }
            _ => return false,
        };
        // Thread 0 is the idle task.
        if let (Some(thread), Some(time)) = (thread.filter(|it| it.tid > 0), time) {
            self.steps.push((time, thread.tid, step));
        }
        true
    }

    /// Notes the start or end of a thread, from the record of any event.
    pub fn observe(&mut self, body: &Body<'_>, time: u64) {
        self.steps.extend(match body {
            Body::Exit(exit) => Some((exit.time, exit.thread.tid, Step::Exit)),
            Body::Fork(fork) => Some((fork.time, fork.thread.tid, Step::Named)),
            // A thread that executes a program takes over the id of its process's first.
            Body::Comm(comm) => Some((time, comm.thread.tid, Step::Named)),
            _ => None,
        });
    }

    /// Gives the samples of the waits that ended by `limit`, up to which no step is still to come.
    pub fn settle(&mut self, limit: u64, mut store: impl FnMut(&Record<'_>)) {
        self.steps.sort_by_key(|step| step.0);
        let later = (self.steps).split_off(self.steps.partition_point(|step| step.0 <= limit));
        for (time, tid, step) in std::mem::replace(&mut self.steps, later) {
            match step {
                Step::Leave(_) if self.ended.contains(&tid) => {}
                Step::Leave(sample) => drop(self.blocked.insert(tid, (time, sample))),
                Step::Preempted => drop(self.blocked.remove(&tid)),
                Step::Exit => {
                    self.blocked.remove(&tid);
                    self.ended.insert(tid);
                }
                Step::Named => drop(self.ended.remove(&tid)),
                Step::Return => {
                    if let Some((since, sample)) = self.blocked.remove(&tid) {
                        self.weigh(&sample, since, time, &mut store);
                    }
                }
            }
        }
    }

    /// Gives the samples of all waits so far. Those that go on are counted from `now` next time.
    pub fn settle_all(&mut self, now: u64, mut store: impl FnMut(&Record<'_>)) {
        self.settle(u64::MAX, &mut store);
        let mut blocked: Vec<_> = self.blocked.drain().collect();
        blocked.sort_unstable();
        for (tid, (since, sample)) in blocked {
            self.weigh(&sample, since, now, &mut store);
            self.blocked.insert(tid, (now, sample));
        }
    }

    /// Forgets who is blocked, since nothing says when they return while the event is disabled.
    pub fn forget(&mut self) {
        self.blocked.clear();
    }

    /// The sample has the time at which the wait ended, so that it is not late in its round.
    fn weigh(
        &mut self,
        sample: &[u8],
        since: u64,
        until: u64,
        store: &mut impl FnMut(&Record<'_>),
    ) {
        let record = Record::new(sample, Endian::NATIVE, Position::default());
        let view = record.and_then(|record| self.event.sample(&record).ok());
        if let Some(view) = view.filter(|_| until > since) {
            let mut values = SampleValues::from(&view);
            (values.time, values.period) = (until, until - since);
            if let Ok(record) = self.encoder.sample(&self.event.attr, &values) {
                store(&record);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use perf_format::record::{Task, ThreadId};
    use perf_format::{Attr, SampleId};

    use super::*;

    /// Feeds `(time, tid, what)`, and gives the `(tid, period)` of the waits up to time 100.
    fn waits(steps: &[(u64, i32, &str)]) -> Vec<(i32, u64)> {
        let attr = Attr::new(EventType::SOFTWARE, CONTEXT_SWITCHES, SampleType::empty());
        let event = Event::new(attr.clone(), Vec::new());
        let (mut off_cpu, mut encoder) = (OffCpu::new(event.clone()), Encoder::new(Endian::NATIVE));
        for &(time, tid, what) in steps {
            let (mut values, mut trailer) = (SampleValues::default(), SampleId::default());
            (values.thread, values.time) = (ThreadId { pid: 1, tid }, time);
            (trailer.thread, trailer.time) = (Some(values.thread), Some(time));
            let flags = match what {
                "in" => 0,
                "blocks" => misc::SWITCH_OUT,
                "preempted" => misc::SWITCH_OUT | misc::SWITCH_PREEMPT,
                _ => {
                    let mut task = Task::default();
                    (task.thread, task.time) = (values.thread, time);
                    match what {
                        "fork" => off_cpu.observe(&Body::Fork(task), time),
                        _ => off_cpu.observe(&Body::Exit(task), time),
                    }
                    continue;
                }
            };
            assert!(flags == 0 || off_cpu.take(&encoder.sample(&attr, &values).unwrap()));
            let switch = encoder.record(&Body::Switch(None), flags, Some((&attr, &trailer)));
            assert!(off_cpu.take(&switch.unwrap()));
        }
        let mut found = Vec::new();
        off_cpu.settle_all(100, |record| {
            let sample = event.sample(record).unwrap();
            found.push((sample.thread().unwrap().tid, sample.period().unwrap()));
        });
        found
    }

    #[test]
    fn a_wait_counts_whichever_ring_is_read_first() {
        assert_eq!(waits(&[(30, 1, "in"), (10, 1, "blocks")]), [(1, 20)]);
    }

    #[test]
    fn only_threads_that_are_blocked_count() {
        let steps = [
            (10, 1, "preempted"),
            (20, 1, "in"),
            (30, 1, "exit"),
            (31, 1, "blocks"),
            (40, 0, "blocks"),
            (50, 2, "in"),
            (60, 2, "blocks"),
        ];
        assert_eq!(waits(&steps), [(2, 40)]);
    }

    #[test]
    fn a_thread_that_is_preempted_as_it_ends_never_waits_but_the_next_with_its_id_does() {
        let mut steps = vec![
            (10, 1, "exit"),
            (11, 1, "preempted"),
            (12, 1, "in"),
            (13, 1, "blocks"),
        ];
        assert_eq!(waits(&steps), []);
        steps.extend([(50, 1, "fork"), (51, 1, "in"), (70, 1, "blocks")]);
        assert_eq!(waits(&steps), [(1, 30)]);
    }
}
