//! Giving timing packets to the clock, and telling the path of the result.
//!
//! A packet's time is that of the branch that the next packet is about, so the instructions on
//! the way there keep the time before. That is what it means for the flow to be behind.

use super::Run;
use super::report::Draft;
use super::state::Phase;
use crate::Kinds;
use crate::path::{Change, Tally, Timing};

impl Run<'_> {
    pub(super) fn take_tsc(&mut self, tsc: u64, after_cyc: bool) {
        self.state.clock.set(tsc, self.chunk.reference, after_cyc);
        // Estimates may have run ahead. If they held for good, no guess at a state would be right.
        let state = &mut *self.state;
        if state.clock.now >= state.before_gap {
            (state.reached, state.before_gap) = (state.reached.min(state.clock.now), 0);
            self.until = 0;
        }
        self.mark_time(Tally::Nothing);
    }

    pub(super) fn take_tma(&mut self, crystal: u16, fast: u16) {
        if !self.config.knows_crystal() {
            return;
        }
        self.state.clock.tie_crystal(crystal, fast, self.config);
        // Outside a PSB it follows a time in which the core was stopped.
        if self.state.enabled && !matches!(self.state.phase, Phase::Status(_)) {
            self.restart_cycles();
        } else {
            let tally = self.derive_cycles();
            self.path.mark(Change::Cycles(tally));
        }
    }

    pub(super) fn take_mtc(&mut self, mtc: u8, after_cyc: bool) {
        if !self.state.clock.tick(mtc, self.config) {
            return;
        }
        if after_cyc {
            self.state.clock.calibrate(self.ahead(), self.config);
        }
        let tally = self.derive_cycles();
        self.mark_time(tally);
    }

    #[inline]
    pub(super) fn take_cyc(&mut self, count: u64) {
        (self.state.cycles_are_exact, self.state.is_behind) = (true, true);
        let tally = Tally::Add(if self.state.enabled { count } else { 0 });
        if self.state.clock.add_cycles(count, self.config) {
            self.mark_time(tally);
        } else {
            self.path.mark(Change::Cycles(tally));
        }
    }

    pub(super) fn take_cbr(&mut self, ratio: u8) {
        if self.state.clock.set_ratio(ratio, self.config) {
            self.path.mark(Change::Ratio(ratio));
            if self.state.enabled {
                self.restart_cycles();
            }
        }
        // In any other phase an event is due, and will carry the ratio.
        if self.state.phase == Phase::Following && ratio != self.state.reported_ratio {
            self.report(Draft::at(self.state.ip, Kinds::empty()));
        }
    }

    fn derive_cycles(&mut self) -> Tally {
        if self.state.clock.has_cycles {
            return Tally::Nothing;
        }
        (self.state.cycles_are_exact, self.state.is_behind) = (true, true);
        if self.state.enabled {
            Tally::Derive
        } else {
            Tally::Nothing
        }
    }

    pub(super) fn restart_cycles(&mut self) {
        if !self.state.clock.has_cycles {
            self.path.mark(Change::Cycles(Tally::Restart));
        }
    }

    #[inline]
    pub(super) fn mark_time(&mut self, tally: Tally) {
        self.path.mark_time(self.state.clock.now, tally);
        (self.timed_at, self.state.is_behind) = (self.path.instructions(), true);
    }

    /// Lets the time told so far take effect: at the last instruction, or else after it.
    #[inline]
    pub(super) fn catch_up(&mut self, at_last: bool) {
        if !std::mem::take(&mut self.state.is_behind) {
            return;
        }
        self.state.reached = self.state.reached.max(self.state.clock.now);
        let exact = std::mem::take(&mut self.state.cycles_are_exact);
        match at_last {
            true => self.path.mark_last(Change::CatchUp { exact }),
            false => self.path.mark(Change::CatchUp { exact }),
        }
    }

    pub(super) fn untimed(&self) -> u64 {
        self.path.instructions().wrapping_sub(self.timed_at)
    }

    /// A guess at the time, which goes on from a PSB's own if that is `stated`.
    pub(super) fn estimate(&mut self, stated: Option<u64>) -> Timing {
        if self.state.clock.now == 0 {
            return Timing::Usual;
        }
        let ticks = self.state.clock.duration(self.untimed(), self.config);
        let time = stated.unwrap_or(self.state.clock.now).wrapping_add(ticks);
        self.state.reached = self.state.reached.max(time);
        Timing::Estimated(time)
    }
}
