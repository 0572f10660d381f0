//! FUP packets: the events that they give the address of, and interrupts.

use std::mem::take;

use super::Run;
use super::report::Draft;
use super::state::{Announced, Last, Phase};
use crate::packet::{Ip, Packet};
use crate::synth::{Mwait, PowerEntry, Synth};
use crate::{Detail, Error, Flags, Kinds};

impl Run<'_> {
    /// Takes the packet that should be the FUP which the one before announced.
    pub(super) fn take_announced(&mut self, packet: Packet, announced: Announced) {
        self.state.phase = Phase::Following;
        match (packet, announced) {
            (Packet::Fup(ip), _) => return self.take_fup(ip, Some(announced)),
            (_, Announced::Transaction { open, .. }) => self.set_transaction(open),
            (_, Announced::ControlFlowEvent) => self.state.waiting.event = None,
            (_, Announced::Pebs) => drop(take(&mut self.state.pebs)),
            _ => {}
        }
        self.take_in_flow(packet);
    }

    pub(super) fn take_fup(&mut self, ip: Ip, announced: Option<Announced>) {
        let Some(address) = self.address(ip) else {
            return;
        };
        let is_flowing = self.config.branches && self.state.enabled;
        if !(is_flowing && self.walks()) {
            self.jump(address);
            self.set_last(Last::default());
        } else if !self.walk_to(address) {
            return;
        }
        let aborted = matches!(
            announced,
            Some(Announced::Transaction { aborted: true, .. })
        );
        let stands_alone = announced.is_some() || self.state.waiting.mwait.is_some();
        if is_flowing && (aborted || !stands_alone) {
            self.state.phase = Phase::Diverted { aborted };
        } else {
            self.report_bound(announced);
        }
    }

    /// Reports the events at the state's address, which the flow goes on from.
    pub(super) fn report_bound(&mut self, announced: Option<Announced>) {
        let details = self.path.details.len();
        let has_address = self.state.enabled || announced == Some(Announced::ControlFlowEvent);
        self.add_waiting(has_address);
        let mut draft = Draft::at(self.state.ip, Kinds::empty());
        let is_walking = self.config.branches && self.state.enabled && self.walks();
        draft.kinds.set(Kinds::INSTRUCTION, !self.walks());
        draft
            .flags
            .set(Flags::IN_TX, is_walking && self.state.in_transaction);
        match announced {
            Some(Announced::Ptwrite(value)) => {
                self.add(Detail::Synth(Synth::Ptwrite { value, exact: true }));
            }
            Some(Announced::ExStop) => self.add(Detail::Synth(Synth::ExStop { exact: true })),
            Some(Announced::Pebs) => self.add_pebs(),
            Some(Announced::InterruptFlag) => {
                draft = Draft {
                    covers: is_walking && self.run_one(),
                    ..draft.far()
                };
            }
            Some(Announced::Transaction { open, aborted }) => {
                self.state.in_transaction = open;
                draft.kinds |= Kinds::TRANSACTION;
                draft.flags.set(Flags::IN_TX, open);
                draft.flags.set(Flags::TX_ABORT, aborted);
            }
            Some(Announced::ControlFlowEvent) | None => {}
        }
        let is_event = announced.is_some() || self.path.details.len() > details;
        if take(&mut self.state.overflowed) && !is_event && !self.state.enabled {
            self.state.enabled = true;
            self.report(Draft::branch(0, self.state.ip).far());
            self.glimpse();
        } else if is_event || !self.walks() {
            self.report(draft);
        }
    }

    fn add_waiting(&mut self, exact: bool) {
        let waiting = &mut self.state.waiting;
        let event = waiting.event.take().map(|(kind, vector)| {
            let data = take(&mut waiting.data);
            Synth::ControlFlowEvent {
                kind,
                vector,
                exact,
                data,
            }
        });
        let mwait = waiting.mwait.take().map(|bits| Synth::Mwait(Mwait(bits)));
        let entry = waiting.power_entry.take();
        let entry = entry.map(|bits| Synth::PowerEntry(PowerEntry(bits.into())));
        let all = [event, mwait, entry].into_iter().flatten();
        self.path.details.extend(all.map(Detail::Synth));
    }

    pub(super) fn add_pebs(&mut self) {
        let record = take(&mut self.state.pebs);
        self.add(Detail::Pebs(record));
    }

    /// Takes the packet that should say where an interrupt or an abort went.
    pub(super) fn take_diversion(&mut self, packet: Packet, aborted: bool) {
        let (ip, edge) = match packet {
            Packet::Tip(ip) => (ip, Flags::empty()),
            Packet::TipDisable(ip) => (ip, Flags::TRACE_END),
            Packet::TipEnable(ip) => (ip, Flags::TRACE_BEGIN),
            Packet::ModeExec { .. } | Packet::Pip { .. } => return self.prepare_cpu(packet),
            _ => {
                self.lose_way(Error::Mismatch, false);
                return self.take(packet);
            }
        };
        self.state.phase = Phase::Following;
        self.add_waiting(true);
        let from = if edge == Flags::TRACE_BEGIN {
            0
        } else {
            self.state.ip
        };
        let target = self.address(ip);
        self.jump(target.unwrap_or(self.state.ip));
        let cause = if aborted {
            Flags::TX_ABORT
        } else {
            Flags::ASYNC
        };
        let mut draft = Draft::branch(from, target.unwrap_or(0)).with(cause | edge);
        draft.kinds.set(Kinds::TRANSACTION, aborted);
        draft.kinds.set(Kinds::INSTRUCTION, !self.walks());
        self.state.in_transaction &= !aborted;
        if edge == Flags::TRACE_BEGIN {
            self.restart_cycles();
        }
        self.report(draft.far());
        if edge == Flags::TRACE_END {
            self.disable();
        }
        if target.is_some() {
            self.glimpse();
        }
    }
}
