//! Changing a CPU's thread at the very branch at which the kernel does.
//!
//! The scheduler's record comes some way before that branch, or after it if the trace's time is
//! coarse. Whichever comes first waits for the other.

use std::sync::Arc;

use perf_intelpt::{Event, Flags, Kinds};

use super::ahead::Cause;
use super::info::{Setup, Switches};
use crate::{ImageId, Images, Task};

/// Two addresses in the scheduler.
#[derive(Clone, Copy)]
pub(super) struct Landmarks {
    /// The function that changes threads.
    pub switch: u64,
    /// The one that writes the record, or 0.
    recorder: u64,
}

impl Landmarks {
    /// `None` unless the trace goes through the scheduler, and every switch has a record.
    pub fn find(setup: &Setup, kernel: ImageId, images: &Images) -> Option<Self> {
        let recorder: &[u8] = match setup.switches {
            _ if !(setup.is_per_cpu && setup.is_timed && setup.traces_kernel) => return None,
            Switches::Tracepoint(_) => b"perf_trace_sched_switch",
            Switches::CpuWide => b"__perf_event_task_sched_out",
            Switches::Own | Switches::Untold => return None,
        };
        let symbols = images.symbols(kernel)?;
        let address = |name: &[u8]| Some(symbols.iter().find(|it| it.raw_name() == name)?.start);
        Some(Self {
            switch: address(b"__switch_to")?,
            recorder: address(recorder).unwrap_or(0),
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    /// Nothing is traced, so a record takes effect at once.
    #[default]
    Untraced,
    /// Tracing may have begun between a record and its branch.
    Unsure,
    Traced,
    AwaitsBranch,
    AwaitsRecord,
}

/// The thread on one CPU.
#[derive(Default)]
pub(super) struct Handover {
    pub task: Option<Arc<Task>>,
    next: Option<Arc<Task>>,
    phase: Phase,
    /// Whether the way through the kernel was lost, so that the branch may never be seen.
    is_blind: bool,
}

impl Handover {
    /// Whether the trace must not go on before the next record of a switch.
    #[inline]
    pub fn awaits_record(&self) -> bool {
        self.phase == Phase::AwaitsRecord
    }

    pub fn record(&mut self, task: Arc<Task>, cause: Cause) {
        match (cause, self.phase) {
            (Cause::Change, _) if self.next.is_some() => self.next = Some(task),
            (Cause::Switch, Phase::Unsure | Phase::Traced) => {
                (self.next, self.phase) = (Some(task), Phase::AwaitsBranch);
            }
            (Cause::Switch | Cause::Arrival, Phase::AwaitsRecord)
            | (Cause::Arrival, Phase::AwaitsBranch) => {
                (self.task, self.next, self.phase) = (Some(task), None, Phase::Traced);
            }
            _ => (self.task, self.next) = (Some(task), None),
        }
    }

    /// Takes in an event that has been delivered.
    pub fn follow(&mut self, event: &Event<'_>, landmarks: Landmarks) {
        if self.is_blind || !event.kinds.contains(Kinds::BRANCH) {
            return;
        }
        let unusual = Flags::CONDITIONAL | Flags::ASYNC | Flags::INTERRUPT | Flags::TX_ABORT;
        let switches = event.to == landmarks.switch && !event.flags.intersects(unusual);
        let is_recorded = event.to == landmarks.recorder && event.flags.contains(Flags::CALL);
        self.phase = match self.phase {
            Phase::Traced if switches => Phase::AwaitsRecord,
            _ if switches => {
                self.task = self.next.take().or(self.task.take());
                Phase::Traced
            }
            _ if event.to == 0 => Phase::Untraced,
            Phase::Untraced => Phase::Unsure,
            Phase::Unsure if is_recorded => Phase::Traced,
            same => same,
        };
    }

    /// From now on, records alone say who runs.
    pub fn give_up(&mut self) {
        self.task = self.next.take().or(self.task.take());
        (self.phase, self.is_blind) = (Phase::Untraced, true);
    }
}
