//! The records that have been read and applied, and wait for the trace to catch up with them.
//!
//! Reading ahead tells decoders which code each CPU will run.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use perf_format::record::{Aux, ThreadId, misc};
use perf_format::{Body, CpuMode, Metadata, Record, SampleId};

use super::info::{Setup, Switches};
use super::pool::Pool;
use super::spaces::View;
use crate::Task;
use crate::machine::Machine;
use crate::pipeline::{Batch, NO_THREAD};

/// How far records are read ahead when no decoder asks for more.
const USUAL_STEPS: usize = 1 << 13;
const USUAL_BATCHES: usize = 16;

/// Why a buffer has a new view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// Its thread's name or mappings changed.
    Change,
    /// The scheduler chose another thread, which may not be running yet.
    Switch,
    /// Another thread is running.
    Arrival,
}

/// What the merge does once the trace has come to a record.
pub(super) enum Action {
    /// Delivers this many of the staged items.
    Deliver(usize),
    Show(usize, Arc<Task>, Cause),
    /// This many threads are on a CPU now.
    Count(u32),
    /// Decodes all of a buffer that has no time.
    Drain(usize, View),
    /// perf would open the binaries of this thread, to tell which vdso it has.
    Probe(Box<Task>),
    ReportLoss(Box<(SampleId, Task)>),
    /// On this CPU, the PEBS records of a counter belong to the event with this id.
    Assign {
        cpu: i32,
        counter: u64,
        id: u64,
    },
}

pub(super) struct Step {
    /// The record's time as a value of the time stamp counter, or 0.
    pub time: u64,
    pub action: Action,
}

/// Who is known to run where a buffer is filled.
struct Follower {
    thread: ThreadId,
    view: View,
    is_drained: bool,
}

pub(super) struct Ahead {
    pub steps: VecDeque<Step>,
    /// The items that steps will deliver.
    pub staged: VecDeque<Batch>,
    pub is_complete: bool,
    /// A time whose code a decoder has asked for.
    pub needed: u64,
    followers: Vec<Follower>,
    by_cpu: HashMap<i32, usize>,
    by_sample: HashMap<u64, usize>,
    /// The machine's version when the views were last brought up to date.
    version: u64,
    /// The kernel's stamp and count of changes, and a small number for the pair.
    kernel: ((u64, usize), u64),
    parallelism: u32,
    /// The time of the record that is being taken in.
    time: u64,
}

impl Ahead {
    pub fn new(setup: &Setup, pool: &Pool, machine: &mut Machine) -> Self {
        let (steps, staged, followers, by_cpu, by_sample, kernel) = Default::default();
        let mut ahead = Self {
            steps,
            staged,
            is_complete: false,
            needed: 0,
            followers,
            by_cpu,
            by_sample,
            version: 0,
            kernel,
            parallelism: 1,
            time: 0,
        };
        for (index, buffer) in pool.buffers.list.iter().enumerate() {
            let mut thread = ThreadId {
                pid: -1,
                tid: buffer.tid,
            };
            if let Some(position) = buffer.sample {
                ahead.by_sample.insert(position, index);
            } else if buffer.cpu >= 0 && (buffer.tid == -1 || setup.switches != Switches::Untold) {
                ahead.by_cpu.insert(buffer.cpu, index);
                thread = NO_THREAD;
            }
            let view = ahead.view(machine.task(thread), pool);
            if setup.is_timed {
                pool.spaces.add(index, &view);
                ahead.push(Action::Show(index, Arc::clone(&view.task), Cause::Arrival));
            }
            ahead.followers.push(Follower {
                thread,
                view,
                is_drained: false,
            });
        }
        if !setup.is_timed {
            pool.spaces.advance(u64::MAX);
        }
        ahead
    }

    pub fn wants_more(&self, pool: &Pool) -> bool {
        let is_short = self.steps.len() < USUAL_STEPS && self.staged.len() < USUAL_BATCHES;
        !self.is_complete && (is_short || self.steps.is_empty() || !pool.spaces.knows(self.needed))
    }

    /// The batch that the next record's items go in.
    pub fn stage(&mut self, metadata: &Arc<Metadata>, machine: &mut Machine) -> &mut Batch {
        if self.staged.back().is_none_or(Batch::is_full) {
            machine.forget_views();
            self.staged.push_back(Batch::new(Arc::clone(metadata)));
        }
        let last = self.staged.len() - 1;
        &mut self.staged[last]
    }

    fn push(&mut self, action: Action) {
        self.steps.push_back(Step {
            time: self.time,
            action,
        });
    }

    /// Takes in a record that has been applied to the machine, and has staged this many items.
    pub fn note(
        &mut self,
        (record, metadata): (&Record<'_>, &Metadata),
        items: usize,
        machine: &mut Machine,
        setup: &Setup,
        pool: &Pool,
    ) {
        let time = metadata.time_of(record).filter(|_| setup.is_timed);
        self.time = time.map_or(0, |time| setup.clock.counter(time));
        pool.spaces.advance(self.time.min(u64::MAX - 1));
        let body = record.body(metadata).unwrap_or(Body::Unknown);
        let trailer = match &body {
            Body::Aux(_) | Body::Switch(_) | Body::ItraceStart(_) | Body::AuxOutputHwId(_) => {
                let trailer = metadata
                    .event_for(record)
                    .and_then(|event| event.trailer(record));
                trailer.unwrap_or_default()
            }
            _ => SampleId::default(),
        };
        match &body {
            Body::Sample(sample)
                if let Some(&index) = self.by_sample.get(&record.position().offset) =>
            {
                self.followers[index].thread = sample.thread().unwrap_or(NO_THREAD);
                self.drain(index, machine, pool);
            }
            Body::Aux(aux) if aux.flags & Aux::TRUNCATED != 0 => {
                let task = machine.task(trailer.thread.unwrap_or(NO_THREAD));
                self.push(Action::ReportLoss(Box::new((trailer, task))));
            }
            &Body::AuxOutputHwId(counter) => {
                let cpu = trailer
                    .cpu
                    .filter(|_| setup.is_per_cpu)
                    .map_or(-1, u32::cast_signed);
                self.push(Action::Assign {
                    cpu,
                    counter,
                    id: trailer.id.unwrap_or(0),
                });
            }
            Body::Mmap(mmap) if mmap.path == b"[vdso]" => {
                self.push(Action::Probe(Box::new(machine.task(mmap.thread))));
            }
            Body::TextPoke(poke) => pool.spaces.pokes.add(poke),
            _ => {}
        }
        if items > 0 || self.time != 0 {
            self.push(Action::Deliver(items));
        }
        if let Some((cpu, thread, cause)) = switch(record, &body, &trailer, metadata, setup) {
            self.switch(cpu, thread, cause, machine, setup, pool);
        } else if setup.is_timed && self.version != machine.version() {
            self.refresh(record, &body, machine, pool);
        }
        self.version = machine.version();
        if self.parallelism != machine.parallelism() {
            self.parallelism = machine.parallelism();
            self.push(Action::Count(self.parallelism));
        }
    }

    /// Takes in the end of the recording, which has staged this many items.
    pub fn end(&mut self, items: usize, machine: &mut Machine, setup: &Setup, pool: &Pool) {
        self.push(Action::Deliver(items));
        if !setup.is_timed {
            (0..self.followers.len()).for_each(|index| self.drain(index, machine, pool));
        }
        pool.spaces.advance(u64::MAX);
        self.is_complete = true;
    }

    fn switch(
        &mut self,
        cpu: u32,
        thread: ThreadId,
        cause: Cause,
        machine: &mut Machine,
        setup: &Setup,
        pool: &Pool,
    ) {
        let Some(&index) = self.by_cpu.get(&cpu.cast_signed()) else {
            return;
        };
        machine.introduce(thread);
        self.followers[index].thread = thread;
        if setup.is_timed {
            let view = self.view(machine.task(thread), pool);
            self.show(index, view, cause, pool);
        }
    }

    /// Renews the views that a record may have changed.
    fn refresh(
        &mut self,
        record: &Record<'_>,
        body: &Body<'_>,
        machine: &mut Machine,
        pool: &Pool,
    ) {
        let subject = match body {
            Body::Mmap(_) if record.cpu_mode() == CpuMode::Kernel => None,
            Body::Mmap(mmap) => Some(mmap.thread),
            Body::Comm(comm) => Some(comm.thread),
            Body::Fork(task) => Some(task.thread),
            Body::Ksymbol(_) | Body::TextPoke(_) | Body::Sample(_) => None,
            _ => return,
        };
        for index in 0..self.followers.len() {
            let Follower {
                thread, view: old, ..
            } = &self.followers[index];
            if subject.is_some_and(|it| it.pid != old.task.pid && it.tid != thread.tid) {
                continue;
            }
            let view = self.view(machine.task(*thread), pool);
            let old = &self.followers[index].view;
            // A thread that has exited may be forgotten, while its trace goes on a little.
            let is_gone = view.task.id == 0 && old.task.id != 0;
            if !is_gone
                && (view.space, view.task.id, &view.task.comm)
                    != (old.space, old.task.id, &old.task.comm)
            {
                self.show(index, view, Cause::Change, pool);
            }
        }
    }

    fn show(&mut self, index: usize, view: View, cause: Cause, pool: &Pool) {
        pool.spaces.add(index, &view);
        self.push(Action::Show(index, Arc::clone(&view.task), cause));
        self.followers[index].view = view;
    }

    /// Without time, a thread's trace is decoded at its exit, with the mappings that it has then.
    pub fn drain_thread(&mut self, tid: i32, machine: &mut Machine, pool: &Pool) {
        if self.by_sample.is_empty() {
            for (index, buffer) in pool.buffers.list.iter().enumerate() {
                if buffer.tid == tid {
                    self.drain(index, machine, pool);
                }
            }
        }
    }

    fn drain(&mut self, index: usize, machine: &mut Machine, pool: &Pool) {
        if !std::mem::replace(&mut self.followers[index].is_drained, true) {
            let view = self.view(machine.task(self.followers[index].thread), pool);
            self.push(Action::Drain(index, view));
        }
    }

    fn view(&mut self, task: Task, pool: &Pool) -> View {
        let pokes = pool.spaces.pokes.count();
        let kernel = (task.stamp(CpuMode::Kernel), pokes);
        if self.kernel.0 != kernel {
            self.kernel = (kernel, self.kernel.1 + 1);
        }
        // A stamp is at most a few times the number of records.
        let space = self.kernel.1 << 40 ^ task.stamp(CpuMode::User);
        View {
            task: Arc::new(task),
            space,
            pokes,
        }
    }
}

/// The CPU and thread, if the record says that one goes on the other.
fn switch(
    record: &Record<'_>,
    body: &Body<'_>,
    trailer: &SampleId,
    metadata: &Metadata,
    setup: &Setup,
) -> Option<(u32, ThreadId, Cause)> {
    let goes_off = record.misc() & misc::SWITCH_OUT != 0;
    let (thread, cause) = match (body, setup.switches) {
        (Body::ItraceStart(thread), _) => (*thread, Cause::Change),
        (Body::Switch(next), Switches::CpuWide) if goes_off => ((*next)?, Cause::Switch),
        (Body::Switch(_), _) if !goes_off => (trailer.thread?, Cause::Arrival),
        (Body::Sample(sample), Switches::Tracepoint(event))
            if metadata.event_index(record).ok()? == event =>
        {
            // Only Linux 4.1 and 4.2 have Intel PT without SWITCH records, so the layout is theirs.
            const NEXT_PID: usize = 56;
            let next = record
                .endian()
                .u32(*sample.raw()?.get(NEXT_PID..)?.first_chunk()?);
            return Some((
                sample.cpu()?,
                ThreadId {
                    pid: -1,
                    tid: next.cast_signed(),
                },
                Cause::Switch,
            ));
        }
        _ => return None,
    };
    Some((trailer.cpu?, thread, cause))
}
