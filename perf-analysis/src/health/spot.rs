//! A diagnosis from a few of the samples, for commands that have other work to do.

use std::sync::{Arc, Mutex, PoisonError};

use perf_session::{Images, Item, Outcome};

use super::{Checks, Diagnosis, Examiner};

/// Every one of this many items is examined. Then half as many are, each time their number doubles.
const EXACT_ITEMS: u64 = 512;

/// Examines about 250 more samples each time their number doubles, whichever thread has them.
///
/// Which those are depends only on the recording. A share near 5% is estimated to within about
/// one point, and that of a recording with up to 512 samples is exact.
#[derive(Debug)]
pub struct SpotCheck(Mutex<Examiner>);

impl SpotCheck {
    /// One for the session that has these images.
    pub fn new(images: Arc<Images>, checks: Checks) -> Self {
        Self(Mutex::new(Examiner::new(images, checks)))
    }

    /// Is to be shown every item.
    #[inline]
    pub fn see(&self, item: &Item<'_>) {
        if let Some(weight) = weight(item.serial()) {
            let mut examiner = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            examiner.add(item, weight);
        }
    }

    /// The estimate, once the session has run.
    pub fn finish(self, outcome: &Outcome) -> Diagnosis {
        let examiner = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        Diagnosis::new([examiner], outcome)
    }
}

/// How many items this one stands for, if it is chosen. A fixed stride would keep in step with
/// events or threads that take turns.
#[inline]
fn weight(serial: u64) -> Option<u64> {
    let weight = (serial / EXACT_ITEMS + 1).next_power_of_two();
    let scattered = serial.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (scattered.leading_zeros() >= weight.trailing_zeros()).then_some(weight)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_items_stand_for_all_and_for_every_other_one() {
        let chosen: Vec<_> = (0..1_000_000)
            .filter_map(|it| Some((it, weight(it)?)))
            .collect();
        assert!((3000..4000).contains(&chosen.len()));
        let even = chosen.iter().filter(|(serial, _)| serial % 2 == 0);
        let estimate: u64 = even.map(|(_, weight)| weight).sum();
        assert!(estimate.abs_diff(500_000) < 10_000, "{estimate}");
    }
}
