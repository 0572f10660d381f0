//! Finding the flow: at a PSB, and after an error.

use super::Run;
use super::report::Draft;
use super::state::{Entry, Phase, Status};
use crate::packet::{self, Packet};
use crate::synth::Synth;
use crate::{Detail, Error, Flags, Kinds, Pebs};

/// How many packets after a PSBEND are searched for a TIP.PGE.
const ENABLING_DISTANCE: usize = 6;

impl Run<'_> {
    pub(super) fn take_first_psb(&mut self) {
        self.begin_status(Entry::Unsynced);
    }

    /// A PSB can fall inside a block, and the calls before it must be walked before it drops them.
    pub(super) fn take_psb_in_flow(&mut self) {
        let address = (self.config.branches && self.walks()).then(|| self.psb_address());
        let Some(address) = address.flatten() else {
            return self.begin_status(Entry::Following { walked: false });
        };
        self.state.last_ip = address;
        if self.state.ip == address || self.walk_to(address) {
            self.begin_status(Entry::Following { walked: true });
        }
    }

    /// Where the PSB that was just read says that the CPU is.
    fn psb_address(&self) -> Option<u64> {
        let (mut ahead, mut address) = (self.ahead(), None);
        loop {
            match ahead.next() {
                Some(Packet::Fup(ip)) if address.is_none() => address = Some(ip.expand(0)?),
                Some(Packet::PsbEnd) => break,
                Some(packet) if is_status(packet) => {}
                _ => return address,
            }
        }
        // By an erratum there may be a FUP though tracing is only about to start.
        let next = ahead
            .take(ENABLING_DISTANCE)
            .find(|packet| is_flow(*packet));
        address.filter(|_| !matches!(next, Some(Packet::TipEnable(_))))
    }

    fn begin_status(&mut self, entry: Entry) {
        let offset = self.chunk.offset + (self.position - packet::PSB.len()) as u64;
        self.state.calls.clear();
        (self.state.last_ip, self.state.pebs) = (0, Pebs::default());
        self.state.phase = Phase::Status(Status {
            offset,
            ip: 0,
            entry,
        });
    }

    pub(super) fn take_status(&mut self, packet: Packet, mut status: Status) {
        let was_following = matches!(status.entry, Entry::Following { .. });
        match packet {
            Packet::Fup(ip) => {
                self.state.enabled = true;
                status.ip = self.address(ip).unwrap_or(status.ip);
                self.state.phase = Phase::Status(status);
                if status.ip != 0 && !(was_following && self.walks()) {
                    self.jump(status.ip);
                }
            }
            Packet::PsbEnd => self.end_status(status),
            Packet::Psb if !was_following => {}
            _ if is_status(packet) => self.take_mode(packet),
            _ if status.entry == (Entry::Following { walked: false }) => {
                self.state.clock.untie_crystal();
                self.state.phase = Phase::Following;
                self.take_in_flow(packet);
            }
            _ => {
                self.state.clock.untie_crystal();
                self.report_error(Error::Mismatch, false);
                self.abandon_status(status);
            }
        }
    }

    /// Takes a packet that says how the CPU runs now, and not from some branch on.
    fn take_mode(&mut self, packet: Packet) {
        if let Packet::ModeTsx { in_transaction, .. } = packet {
            self.set_transaction(in_transaction);
        }
        self.prepare_cpu(packet);
        self.change_cpu();
    }

    pub(super) fn abandon_status(&mut self, status: Status) {
        match status.entry {
            Entry::Seeking { blind } => self.seek(blind),
            Entry::Following { walked: false } => self.state.phase = Phase::Following,
            Entry::Unsynced if self.state.ip != 0 => self.state.phase = Phase::Following,
            _ => self.seek(false),
        }
    }

    fn end_status(&mut self, Status { offset, ip, entry }: Status) {
        self.state.phase = Phase::Following;
        self.add(Detail::Synth(Synth::Psb { offset }));
        let mut draft = Draft::at(ip, Kinds::empty());
        draft.stated = Some(self.state.clock.tsc).filter(|tsc| *tsc != 0);
        match entry {
            Entry::Seeking { blind } if self.state.ip == 0 => self.seek(blind),
            Entry::Seeking { .. } => (draft.from, draft.to) = (0, self.state.ip),
            Entry::Following { .. } => draft
                .kinds
                .set(Kinds::INSTRUCTION, ip != 0 && !self.walks()),
            Entry::Unsynced => {}
        }
        self.report(draft);
        // The TSC's time is for this event alone.
        self.state.is_behind = true;
        if self.state.ip != 0 && !matches!(entry, Entry::Following { .. }) {
            self.glimpse();
        }
    }

    /// Takes a packet while the flow is lost.
    pub(super) fn take_seeking(&mut self, packet: Packet, blind: bool) {
        let (ip, edge) = match packet {
            Packet::Fup(ip) | Packet::Tip(ip) => (ip, Flags::empty()),
            Packet::TipEnable(ip) => (ip, Flags::TRACE_BEGIN),
            Packet::TipDisable(ip) => (ip, Flags::TRACE_END),
            Packet::Psb => return self.begin_status(Entry::Seeking { blind }),
            Packet::TraceStop => return self.trace_stop(),
            _ => return self.take_mode(packet),
        };
        match packet {
            Packet::Tip(_) => self.state.enabled = true,
            Packet::TipEnable(_) => {
                self.state.enabled = true;
                self.restart_cycles();
            }
            Packet::TipDisable(_) => self.disable(),
            _ => {}
        }
        if (!blind || ip.stands_alone())
            && let Some(address) = self.address(ip)
        {
            self.jump(address);
        }
        if self.state.ip != 0 {
            self.state.phase = Phase::Following;
            self.report(Draft::branch(0, self.state.ip).with(edge));
            self.glimpse();
        }
    }
}

/// Whether a packet other than a FUP may come between PSB and PSBEND.
fn is_status(packet: Packet) -> bool {
    use Packet::*;
    matches!(
        packet,
        Tsc(_) | Tma { .. } | Mtc(_) | Cyc(_) | Cbr(_) | Maintenance(_)
    ) || matches!(
        packet,
        ModeExec { .. } | ModeTsx { .. } | Pip { .. } | Vmcs(_)
    )
}

fn is_flow(packet: Packet) -> bool {
    use Packet::*;
    matches!(
        packet,
        Tnt(_) | Tip(_) | TipEnable(_) | TipDisable(_) | Fup(_)
    ) || matches!(packet, Psb | Overflow | TraceStop)
}
