//! Adding incidents and errors to the path.

use super::state::{Last, Phase, Waiting};
use super::walk::is_kernel;
use super::{NO_OUTCOMES, Run};
use crate::cache::UNKNOWN;
use crate::path::{Change, Incident, Mode, Timing};
use crate::synth::{Kind, Synth};
use crate::{Detail, Error, Flags, Kinds};

/// An incident, less what the state knows. Its details are those added since the last one.
#[derive(Clone, Copy)]
pub(super) struct Draft {
    pub kinds: Kinds,
    pub from: u64,
    pub to: u64,
    /// With `ASYNC` or `TX_ABORT`, no instruction caused it.
    pub flags: Flags,
    /// Whether it is about the last instruction of the path.
    pub covers: bool,
    /// Whether the packet that explains it is the last one that was read.
    pub catches_up: bool,
    /// Whether changes to how the CPU runs take effect with it.
    pub is_far: bool,
    /// The time of a PSB.
    pub stated: Option<u64>,
}

impl Draft {
    pub fn at(from: u64, kinds: Kinds) -> Self {
        Self {
            kinds,
            from,
            to: 0,
            flags: Flags::empty(),
            covers: false,
            catches_up: true,
            is_far: false,
            stated: None,
        }
    }

    pub fn branch(from: u64, to: u64) -> Self {
        Self {
            to,
            ..Self::at(from, Kinds::BRANCH)
        }
    }

    pub fn with(self, flags: Flags) -> Self {
        Self {
            flags: self.flags | flags,
            ..self
        }
    }

    pub fn covering(self) -> Self {
        Self {
            covers: true,
            ..self
        }
    }

    pub fn far(self) -> Self {
        Self {
            is_far: true,
            ..self
        }
    }
}

impl Run<'_> {
    pub(super) fn add(&mut self, detail: Detail) {
        self.path.details.push(detail);
    }

    pub(super) fn report(&mut self, draft: Draft) {
        let before = self.state.cpu;
        let after = if draft.is_far {
            self.state.next_cpu
        } else {
            before
        };
        let in_guest = [before.in_guest, after.in_guest];
        let mut flags = self.flags_of(&draft, in_guest);
        if before.interrupts != after.interrupts {
            let branch = draft.kinds.contains(Kinds::BRANCH).then_some(draft.to);
            let enabled = after.interrupts;
            self.add(Detail::Synth(Synth::InterruptFlag { enabled, branch }));
            flags.set(Flags::INTR_TOGGLE, self.config.interrupt_flag);
        }
        self.add_ratio();
        if draft.catches_up {
            self.catch_up(draft.covers);
        }
        // Nothing is traced on the way back from the kernel, so the last time told is too early.
        let is_arrival = draft.from == 0 || is_kernel(draft.from);
        let time = if is_arrival && draft.to != 0 && !is_kernel(draft.to) {
            self.estimate(draft.stated)
        } else {
            draft.stated.map_or(Timing::Usual, Timing::Stated)
        };
        self.push_incident(Draft { flags, ..draft }, in_guest, time);
        self.state.cpu = after;
        if before != after {
            self.enter_space();
        }
        self.mark_mode();
    }

    fn flags_of(&mut self, draft: &Draft, in_guest: [bool; 2]) -> Flags {
        self.note_last();
        let nature = if draft.flags.contains(Flags::TX_ABORT) {
            Flags::BRANCH
        } else if !draft.flags.contains(Flags::ASYNC) {
            match draft.from {
                0 => Flags::BRANCH | Flags::TRACE_BEGIN,
                _ => self.state.last.flags,
            }
        } else if draft.to == 0 {
            Flags::BRANCH | Flags::TRACE_END
        } else if in_guest == [true, false] {
            Flags::BRANCH | Flags::CALL | Flags::VMEXIT
        } else {
            Flags::BRANCH | Flags::CALL | Flags::INTERRUPT
        };
        let mut ambient = self.current_mode().flags;
        if !draft.covers {
            ambient -= Flags::IN_TX;
        }
        draft.flags | nature | ambient
    }

    fn add_ratio(&mut self) {
        let ratio = self.state.clock.ratio;
        if std::mem::replace(&mut self.state.reported_ratio, ratio) != ratio {
            self.add(Detail::Synth(self.config.frequency(ratio)));
        }
    }

    fn push_incident(&mut self, draft: Draft, in_guest: [bool; 2], time: Timing) {
        let first = self
            .path
            .incidents
            .last()
            .map_or(0, |last| last.details.end);
        self.path.details[first as usize..].sort_by_key(rank);
        self.path.incidents.push(Incident {
            kinds: draft.kinds,
            from: draft.from,
            to: draft.to,
            flags: draft.flags,
            instruction: self.state.last.instruction,
            in_guest,
            covers: draft.covers,
            time,
            details: first..self.path.details.len() as u32,
        });
        if draft.covers {
            self.path.mark_last(Change::Incident);
            self.landed = self.path.used;
        } else {
            self.land();
            self.path.mark(Change::Incident);
        }
    }

    pub(super) fn report_error(&mut self, error: Error, covers: bool) {
        let first = self
            .path
            .incidents
            .last()
            .map_or(0, |last| last.details.end);
        self.path.details.truncate(first as usize);
        self.add(Detail::Error(error));
        self.catch_up(covers);
        self.note_last();
        let draft = Draft {
            covers,
            ..Draft::at(self.state.ip, Kinds::empty())
        };
        let time = self.estimate(None);
        self.push_incident(draft, [self.state.cpu.in_guest; 2], time);
    }

    /// Reports an error after which the flow is unknown.
    pub(super) fn lose_way(&mut self, error: Error, covers: bool) {
        self.report_error(error, covers);
        self.outcomes = NO_OUTCOMES;
        self.forget_pending();
        self.state.overflowed = false;
        self.seek(matches!(error, Error::NoInstruction | Error::NoBytes(_)));
    }

    pub(super) fn seek(&mut self, blind: bool) {
        self.jump(if blind { 0 } else { self.state.ip });
        if blind {
            self.state.last_ip = 0;
        }
        self.state.phase = match self.config.branches {
            true => Phase::Seeking { blind },
            false => Phase::Following,
        };
    }

    pub(super) fn forget_pending(&mut self) {
        self.state.waiting = Waiting::default();
        self.change_cpu();
    }

    /// Makes changes to how the CPU runs take effect, with no event.
    pub(super) fn change_cpu(&mut self) {
        if self.state.cpu != self.state.next_cpu {
            self.state.cpu = self.state.next_cpu;
            self.enter_space();
            self.mark_mode();
        }
    }

    fn current_mode(&self) -> Mode {
        let mut flags = Flags::empty();
        flags.set(Flags::IN_TX, self.state.in_transaction);
        let is_masked = self.config.interrupt_flag && !self.state.cpu.interrupts;
        flags.set(Flags::INTR_DISABLE, is_masked);
        Mode {
            flags,
            is_64_bit: self.state.cpu.bitness == 64,
        }
    }

    pub(super) fn mark_mode(&mut self) {
        let mode = self.current_mode();
        if self.mode.replace(mode) != Some(mode) {
            self.path.mark(Change::Mode(mode));
        }
    }

    pub(super) fn set_transaction(&mut self, open: bool) {
        self.state.in_transaction = open;
        self.mark_mode();
    }

    pub(super) fn disable(&mut self) {
        self.state.enabled = false;
        self.path.mark(Change::Pause);
    }

    /// Goes on from an address that the last hop does not lead to.
    pub(super) fn jump(&mut self, ip: u64) {
        self.land();
        (self.state.ip, self.block) = (ip, UNKNOWN);
    }

    /// Notes where the last hop led, since no other may follow to show it.
    pub(super) fn land(&mut self) {
        if std::mem::replace(&mut self.landed, self.path.used) != self.path.used {
            self.path.mark(Change::Landed(self.state.ip));
        }
    }

    pub(super) fn note_last(&mut self) {
        if let Some(&hop) = self.path.hops()[self.noted..].last() {
            let block = self.path.block(hop);
            self.set_last(Last {
                instruction: block.last(),
                flags: block.flags,
            });
        }
    }

    pub(super) fn set_last(&mut self, last: Last) {
        (self.state.last, self.noted) = (last, self.path.used);
    }
}

/// The order in which perf shows the events of one spot.
fn rank(detail: &Detail) -> usize {
    use Kind::*;
    let order = [
        ControlFlowEvent,
        InterruptFlag,
        Psb,
        Cbr,
        Mwait,
        PowerEntry,
        ExStop,
        PowerExit,
        Ptwrite,
    ];
    match detail {
        Detail::Synth(synth) => {
            1 + order
                .iter()
                .take_while(|kind| **kind != synth.kind())
                .count()
        }
        _ => 0,
    }
}
