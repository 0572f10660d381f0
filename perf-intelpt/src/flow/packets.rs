//! What each packet does while the flow is known.

use super::Run;
use super::report::Draft;
use super::state::{Announced, Phase};
use super::walk::outcomes_of;
use crate::packet::{Ip, Packet};
use crate::path::Tally;
use crate::synth::{EventData, PowerEntry, PowerExit, Synth};
use crate::{Depth, Detail, Error, Flags, Kinds};

/// An EVD has six bits for its type, and an event no more than one of each.
const MAX_EVENT_DATA: usize = 64;

impl Run<'_> {
    /// Takes any packet but PAD, in any phase.
    #[inline]
    pub(super) fn take(&mut self, packet: Packet) {
        let state = &mut *self.state;
        let after_cyc = std::mem::replace(&mut state.after_cyc, matches!(packet, Packet::Cyc(_)));
        // With a threshold, a CYC is known to be about the very next packet and no other.
        if self.config.cycle_threshold
            && !after_cyc
            && matches!(state.phase, Phase::Following | Phase::Announced(_))
        {
            state.cycles_are_exact = false;
        }
        match (packet, state.phase) {
            (_, Phase::Deferred(outcomes)) => self.follow_deferred(packet, outcomes),
            (Packet::Cyc(count), _) => self.take_cyc(count),
            (Packet::Mtc(mtc), _) => self.take_mtc(mtc, after_cyc),
            (Packet::Tsc(tsc), _) => self.take_tsc(tsc, after_cyc),
            (Packet::Tma { crystal, fast }, _) => self.take_tma(crystal, fast),
            (Packet::Cbr(ratio), _) => self.take_cbr(ratio),
            (Packet::Overflow, _) => self.overflow(),
            (Packet::Vmcs(_) | Packet::Maintenance(_), _) => {}
            (_, Phase::Following) => self.take_in_flow(packet),
            (_, Phase::Announced(announced)) => self.take_announced(packet, announced),
            (_, Phase::Diverted { aborted }) => self.take_diversion(packet, aborted),
            (_, Phase::Status(status)) => self.take_status(packet, status),
            (_, Phase::Seeking { blind }) => self.take_seeking(packet, blind),
            (_, Phase::Unsynced) => self.take_first_psb(),
        }
    }

    #[inline]
    pub(super) fn take_in_flow(&mut self, packet: Packet) {
        let walks = self.walks();
        match packet {
            Packet::Tnt(tnt) if walks => self.outcomes = outcomes_of(tnt),
            Packet::Tip(ip) if walks => self.follow_target(ip),
            Packet::Tip(ip) => self.glimpse_target(ip),
            Packet::TipDisable(ip) if walks => self.follow_to_end(ip),
            Packet::TipDisable(ip) => self.glimpse_end(ip),
            Packet::TipEnable(ip) => self.enable(ip),
            Packet::Fup(ip) => self.take_fup(ip, None),
            Packet::Psb => self.take_psb_in_flow(),
            Packet::TraceStop => self.trace_stop(),
            Packet::ModeExec { .. } => {
                self.prepare_cpu(packet);
                // After an overflow, the FUP says where tracing resumes.
                if !self.state.overflowed {
                    self.announce(Announced::InterruptFlag);
                }
            }
            Packet::Pip { .. } => self.prepare_cpu(packet),
            Packet::ModeTsx {
                in_transaction: open,
                aborted,
            } if self.state.enabled => {
                self.announce(Announced::Transaction { open, aborted });
            }
            Packet::ModeTsx { in_transaction, .. } => self.set_transaction(in_transaction),
            _ => self.take_event(packet),
        }
    }

    /// Takes a packet that says nothing of the flow.
    fn take_event(&mut self, packet: Packet) {
        let waiting = &mut self.state.waiting;
        match packet {
            Packet::Ptwrite {
                value, fup: true, ..
            } => self.announce(Announced::Ptwrite(value)),
            Packet::Ptwrite { value, .. } => self.report_here(Synth::Ptwrite {
                value,
                exact: false,
            }),
            Packet::Mwait(operand) => waiting.mwait = Some(operand),
            Packet::PowerEntry(bits) if waiting.mwait.is_some() => waiting.power_entry = Some(bits),
            Packet::PowerEntry(bits) => {
                self.report_here(Synth::PowerEntry(PowerEntry(bits.into())))
            }
            Packet::ExStop { fup: true } => self.announce(Announced::ExStop),
            Packet::ExStop { .. } => self.report_here(Synth::ExStop { exact: false }),
            Packet::PowerExit(bits) => self.report_here(Synth::PowerExit(PowerExit(bits))),
            Packet::BlockBegin { kind, size } => self.state.pebs.begin(kind, size),
            Packet::BlockItem { id, value, .. } => self.state.pebs.add(id, value),
            Packet::BlockEnd { fup: true } => self.announce(Announced::Pebs),
            Packet::BlockEnd { .. } => {
                self.add_pebs();
                self.report(Draft::at(self.state.ip, Kinds::empty()));
            }
            Packet::EventData { kind, value } if waiting.data.len() < MAX_EVENT_DATA => {
                waiting.data.push(EventData { kind, value });
            }
            Packet::ControlFlowEvent { kind, vector, fup } => {
                waiting.event = Some((kind, vector));
                if fup {
                    self.announce(Announced::ControlFlowEvent);
                } else if !self.state.enabled {
                    self.report_bound(None);
                }
            }
            _ => {}
        }
    }

    #[inline]
    pub(super) fn walks(&self) -> bool {
        self.config.depth == Depth::Instructions
    }

    /// The address in a packet, which the next one is then relative to.
    #[inline]
    pub(super) fn address(&mut self, ip: Ip) -> Option<u64> {
        self.state.last_ip = ip.expand(self.state.last_ip)?;
        Some(self.state.last_ip)
    }

    fn announce(&mut self, announced: Announced) {
        self.state.phase = Phase::Announced(announced);
    }

    fn report_here(&mut self, synth: Synth) {
        self.add(Detail::Synth(synth));
        self.report(Draft::at(self.state.ip, Kinds::empty()));
    }

    /// Notes how a MODE.Exec or a PIP says that the CPU will run.
    pub(super) fn prepare_cpu(&mut self, packet: Packet) {
        let next = &mut self.state.next_cpu;
        match packet {
            Packet::ModeExec {
                long,
                default_32,
                interrupts,
            } => {
                next.interrupts = interrupts;
                next.bitness = match (long, default_32) {
                    (true, _) => 64,
                    (false, true) => 32,
                    (false, false) => 16,
                };
            }
            Packet::Pip { non_root, .. } => next.in_guest = non_root,
            _ => {}
        }
    }

    fn enable(&mut self, ip: Ip) {
        (self.state.enabled, self.state.overflowed) = (true, false);
        self.restart_cycles();
        if let Some(address) = self.address(ip) {
            self.jump(address);
            self.report(Draft::branch(0, address).with(Flags::TRACE_BEGIN).far());
            self.glimpse();
        }
    }

    pub(super) fn trace_stop(&mut self) {
        self.disable();
        self.set_transaction(false);
        self.state.clock.untie_crystal();
    }

    fn overflow(&mut self) {
        self.mark_time(Tally::Nothing);
        self.report_error(Error::Overflow, false);
        self.set_transaction(false);
        self.forget_pending();
        self.jump(0);
        let state = &mut *self.state;
        (state.phase, state.enabled, state.overflowed) = (Phase::Following, false, true);
    }

    pub(super) fn bad_packet(&mut self) {
        self.state.clock.untie_crystal();
        self.report_error(Error::BadPacket, false);
        self.set_transaction(false);
        match self.state.phase {
            Phase::Status(status) => self.abandon_status(status),
            Phase::Announced(_) | Phase::Diverted { .. } => self.state.phase = Phase::Following,
            _ => {}
        }
    }

    /// If code is not walked, counts the instruction that the trace has just led to as sampled.
    pub(super) fn glimpse(&mut self) {
        if !self.walks() {
            self.report(Draft::at(self.state.ip, Kinds::INSTRUCTION).far());
        }
    }

    fn glimpse_target(&mut self, ip: Ip) {
        if let Some(address) = self.address(ip) {
            self.jump(address);
            self.glimpse();
        }
    }

    fn glimpse_end(&mut self, ip: Ip) {
        self.state.enabled = false;
        if let Some(address) = self.address(ip) {
            self.jump(address);
            self.report(Draft::branch(0, address).with(Flags::TRACE_END).far());
        }
    }
}
