//! The counts that a sample's period, IPC and frequency are relative to.

use perf_intelpt::synth::Synth;
use perf_intelpt::{Detail, Event};

/// The instructions and cycles at the last sample of an event that told them.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts(u64, u64);

impl Counts {
    #[inline]
    pub fn since(self, event: &Event<'_>) -> Option<(u64, u64)> {
        let cycles = event.cycles?.wrapping_sub(self.1);
        (cycles != 0).then(|| (event.instructions - self.0, cycles))
    }

    #[inline]
    pub fn take(&mut self, event: &Event<'_>) -> Option<(u64, u64)> {
        let since = self.since(event)?;
        *self = Self(event.instructions, event.cycles?);
        Some(since)
    }
}

/// What one buffer's earlier samples have told.
#[derive(Default)]
pub(super) struct Tally {
    /// The instructions at the last sample of those.
    pub sampled: u64,
    pub at_branch: Counts,
    pub at_instruction: Counts,
    pub at_cycle: Counts,
    /// The core-to-bus ratio: as it is, and as it was last shown.
    pub ratio: u8,
    pub shown_ratio: Option<u8>,
}

impl Tally {
    #[inline]
    pub fn note_ratio(&mut self, event: &Event<'_>) {
        for detail in event.details {
            if let Detail::Synth(Synth::Cbr { ratio, .. }) = detail {
                self.ratio = *ratio;
            }
        }
    }
}
