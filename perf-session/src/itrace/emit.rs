//! From a trace's events to samples.

use std::sync::Arc;

use foldhash::HashMap;
use perf_format::write::{Encoder, SampleValues};
use perf_format::{CpuMode, SampleType};
use perf_intelpt::synth::{Kind, Synth};
use perf_intelpt::{Detail, Event, Flags, Kinds};

use super::calls::Calls;
use super::errors::Misses;
use super::events::Events;
use super::info::Setup;
use super::record::{self, Fields};
use super::tally::Tally;
use super::{Itrace, Traced, Who, is_kernel};
use crate::Task;
use crate::pipeline::Batch;

/// A frequency is shown once this few samples are left to skip, since it holds for the rest.
const SKIP_SLACK: u64 = 4;

/// Where an event happened.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub buffer: usize,
    pub cpu: i32,
    pub task: &'a Arc<Task>,
}

impl Source<'_> {
    #[inline]
    pub fn who(&self) -> Who {
        Who {
            task: self.task.id,
            tid: self.task.tid,
            cpu: self.cpu,
        }
    }
}

/// One sample of an event.
#[derive(Clone, Copy)]
struct Draft<'a> {
    index: usize,
    period: u64,
    ipc: Option<(u64, u64)>,
    payload: Option<&'a Synth>,
}

impl<'a> Draft<'a> {
    fn counted(index: usize, period: u64, ipc: Option<(u64, u64)>) -> Self {
        Self {
            index,
            period,
            ipc,
            payload: None,
        }
    }

    fn with_payload(index: usize, payload: &'a Synth) -> Self {
        Self {
            payload: Some(payload),
            ..Self::counted(index, 1, None)
        }
    }
}

pub(super) struct Emitter {
    pub itrace: Itrace,
    pub setup: Arc<Setup>,
    pub events: Events,
    pub errors: u64,
    /// A branch is a sample if it has any of these.
    wanted_branches: Flags,
    /// How many samples there have been, if any are to be skipped.
    counted: u64,
    pub(super) calls: Option<Calls>,
    /// How often the code of each image has been missed.
    pub(super) missed: HashMap<u64, Misses>,
    /// The event's id for a CPU and a hardware counter.
    pub(super) counters: HashMap<(i32, u64), u64>,
    /// The batch that a thread was last added to, and where in it.
    last_task: Option<(Arc<Task>, u64, u32)>,
    parallelism: u32,
    pub(super) encoder: Encoder,
    pub(super) values: SampleValues,
}

impl Emitter {
    pub fn new(itrace: Itrace, setup: Arc<Setup>, events: Events) -> Self {
        let mut wanted_branches = Flags::empty();
        wanted_branches.set(Flags::CALL | Flags::ASYNC | Flags::TRACE_END, itrace.calls);
        wanted_branches.set(Flags::RETURN | Flags::TRACE_BEGIN, itrace.returns);
        Self {
            calls: Calls::new(&itrace),
            encoder: Encoder::new(events.shown.endian()),
            itrace,
            setup,
            events,
            errors: 0,
            wanted_branches,
            counted: 0,
            missed: HashMap::default(),
            counters: HashMap::default(),
            last_task: None,
            parallelism: 1,
            values: SampleValues::default(),
        }
    }

    #[inline]
    pub fn event(
        &mut self,
        event: &Event<'_>,
        source: Source<'_>,
        tally: &mut Tally,
        batch: &mut Batch,
    ) {
        let has_news = self.itrace.power && tally.shown_ratio != Some(tally.ratio);
        let mut last = None;
        if has_news || !event.details.is_empty() {
            if let Some(error) = event.error() {
                return self.error(error, event, source, batch);
            }
            last = self.details(event, source, tally, batch);
        }
        if event.kinds.contains(Kinds::INSTRUCTION) {
            self.instruction(event, source, tally, batch);
        }
        if let Some(index) = self.events.transactions
            && event.kinds.contains(Kinds::TRANSACTION)
            && !self.skips()
        {
            self.sample(Draft::counted(index, 1, None), event, source, batch);
        }
        if let Some(ptwrite) = last {
            self.payload(ptwrite, event, source, batch);
        }
        if event.kinds.contains(Kinds::BRANCH) {
            self.branch(event, source, tally, batch);
        }
    }

    /// Makes the samples that come before the instruction's, and gives the one that comes after.
    #[inline(never)]
    fn details<'e>(
        &mut self,
        event: &Event<'e>,
        source: Source<'_>,
        tally: &mut Tally,
        batch: &mut Batch,
    ) -> Option<&'e Synth> {
        tally.note_ratio(event);
        let mut ptwrite = None;
        for detail in event.details {
            match detail {
                Detail::Pebs(record) => self.pebs(record, event, source, batch),
                Detail::Synth(synth) => match synth.kind() {
                    Kind::Cbr => {}
                    Kind::Ptwrite => ptwrite = Some(synth),
                    Kind::ControlFlowEvent | Kind::InterruptFlag | Kind::Psb => {
                        self.payload(synth, event, source, batch);
                    }
                    _ => {
                        self.frequency(event, source, tally, batch);
                        self.payload(synth, event, source, batch);
                    }
                },
                _ => {}
            }
        }
        self.frequency(event, source, tally, batch);
        ptwrite
    }

    fn frequency(
        &mut self,
        event: &Event<'_>,
        source: Source<'_>,
        tally: &mut Tally,
        batch: &mut Batch,
    ) {
        if let Some(index) = self.events.with_payload(Kind::Cbr)
            && self.counted + SKIP_SLACK >= self.itrace.skip
            && tally.shown_ratio.replace(tally.ratio) != Some(tally.ratio)
        {
            let payload = self.setup.config.frequency(tally.ratio);
            self.sample(Draft::with_payload(index, &payload), event, source, batch);
        }
    }

    fn payload(&mut self, synth: &Synth, event: &Event<'_>, source: Source<'_>, batch: &mut Batch) {
        if let Some(index) = self.events.with_payload(synth.kind())
            && !self.skips()
        {
            self.sample(Draft::with_payload(index, synth), event, source, batch);
        }
    }

    #[inline]
    fn instruction(
        &mut self,
        event: &Event<'_>,
        source: Source<'_>,
        tally: &mut Tally,
        batch: &mut Batch,
    ) {
        if let Some(index) = self.events.instructions
            && !self.skips()
        {
            let since =
                event.instructions - std::mem::replace(&mut tally.sampled, event.instructions);
            let period = if self.itrace.quick > 0 { 1 } else { since };
            let ipc = tally.at_instruction.take(event);
            self.sample(Draft::counted(index, period, ipc), event, source, batch);
        }
        if let Some(index) = self.events.cycles
            && let Some((_, period)) = tally.at_cycle.since(event)
            && !self.skips()
        {
            let ipc = tally.at_cycle.take(event);
            self.sample(Draft::counted(index, period, ipc), event, source, batch);
        }
    }

    #[inline]
    fn branch(
        &mut self,
        event: &Event<'_>,
        source: Source<'_>,
        tally: &mut Tally,
        batch: &mut Batch,
    ) {
        if let Some(calls) = self.calls.as_mut().filter(|_| source.task.id != 0) {
            // Each stretch of each buffer has a number of its own, and none has 0.
            let trace = (source.buffer as u64 + 1) << u32::BITS | u64::from(event.gaps);
            calls.branch(
                source.who(),
                event.flags,
                event.from,
                event.to,
                event.length,
                trace,
            );
        }
        let Some(index) = self.events.branches else {
            return;
        };
        if !(self.wanted_branches.is_empty() || self.wanted_branches.intersects(event.flags)) {
            return;
        }
        let mut one = |event: &Event<'_>| {
            if !self.skips() {
                let ipc = tally.at_branch.take(event);
                self.sample(Draft::counted(index, 1, ipc), event, source, batch);
            }
        };
        if event.in_guest[0] == event.in_guest[1] || event.from == 0 || event.to == 0 {
            return one(event);
        }
        // A sample has one mode, so the two ends of a branch between machines are two samples.
        let (mut leaving, mut arriving) = (*event, *event);
        (leaving.to, arriving.from) = (0, 0);
        one(&leaving);
        one(&arriving);
    }

    /// Counts a sample, and tells whether it is among those to leave out.
    #[inline]
    pub(super) fn skips(&mut self) -> bool {
        let skips = self.counted < self.itrace.skip;
        self.counted += u64::from(skips);
        skips
    }

    #[inline]
    fn sample(
        &mut self,
        draft: Draft<'_>,
        event: &Event<'_>,
        source: Source<'_>,
        batch: &mut Batch,
    ) {
        let mut traced = Traced {
            flags: event.flags,
            target: event.to,
            insn_ip: event.instruction,
            insn_len: event.length,
            is_64_bit: event.is_64_bit,
            ipc: draft.ipc,
            depth: 0,
        };
        if event.flags.intersects(Flags::ASYNC | Flags::TX_ABORT) {
            traced.insn_len = 0;
        }
        match draft.payload {
            None | Some(Synth::InterruptFlag { .. }) => {}
            Some(Synth::Psb { .. }) => traced.flags = Flags::empty(),
            // An address of 0 does not mean here that tracing starts.
            Some(_) if event.from == 0 => traced.flags = Flags::empty(),
            Some(_) => {}
        }
        let task = self.task_in(source.task, batch);
        let own = &self.events.shown.events()[draft.index];
        if let Some(calls) = &mut self.calls {
            traced.depth = calls.depth(source.who());
            if own.attr.sample_type.contains(SampleType::CALLCHAIN) {
                calls.chain(source.who(), event.from, &mut self.values.callchain);
            }
            if own.attr.sample_type.contains(SampleType::BRANCH_STACK) {
                calls.branches(source.who(), &mut self.values.branches);
            }
        }
        let fields = Fields {
            mode: mode_at(event),
            ip: event.from,
            addr: event.to,
            pid: source.task.pid,
            tid: source.task.tid,
            time: self.setup.clock.nanoseconds(event.time),
            cpu: source.cpu,
            period: draft.period,
            chain: &self.values.callchain,
            payload: draft.payload,
            branches: &self.values.branches,
        };
        batch.push_made(task, draft.index, Some(traced), |bytes| {
            record::write(own, &fields, bytes)
        });
    }

    /// Notes how many threads are on a CPU, which a buffer's view of its thread does not follow.
    pub fn set_parallelism(&mut self, running: u32) {
        (self.parallelism, self.last_task) = (running, None);
    }

    /// The index of a thread's view in a batch, which it is added to unless it just was.
    #[inline]
    pub(super) fn task_in(&mut self, task: &Arc<Task>, batch: &mut Batch) -> u32 {
        match &self.last_task {
            Some((last, number, index)) if Arc::ptr_eq(last, task) && *number == batch.number => {
                *index
            }
            _ => {
                let mut view = Task::clone(task);
                view.parallelism = self.parallelism;
                let index = batch.add_task(view);
                self.last_task = Some((Arc::clone(task), batch.number, index));
                index
            }
        }
    }
}

/// Whose code an event is in.
#[inline]
pub(super) fn mode_at(event: &Event<'_>) -> CpuMode {
    let (address, in_guest) = match event.from {
        0 => (event.to, event.in_guest[1]),
        from => (from, event.in_guest[0]),
    };
    match (in_guest, is_kernel(address)) {
        (false, _) => CpuMode::of_address(address),
        (true, true) => CpuMode::GuestKernel,
        (true, false) => CpuMode::GuestUser,
    }
}
