//! A collector whose samples are shown while more arrive.

use std::sync::Arc;

use super::{Chain, Collector, Observations, Tally};
use crate::Totals;

/// A tally that has any period left has a sample too.
fn faded(totals: Totals, shrink: &impl Fn(u64) -> u64) -> Totals {
    let period = shrink(totals.period);
    Totals {
        count: shrink(totals.count).max(period.min(1)),
        period,
        latency: shrink(totals.latency),
        weights: totals.weights.map(shrink),
    }
}

impl Collector<'_> {
    /// Another with the samples that this one has so far, to [merge](crate::Profile::merge).
    pub fn snapshot(&self) -> Self {
        Self {
            plan: self.plan,
            shape: self.shape.clone(),
            sites: self.sites.snapshot(),
            gathered: self.gathered.clone(),
            chain: Chain::default(),
            words: Vec::new(),
            texts: Vec::new(),
            last_comm: None,
            sockets: Arc::clone(&self.sockets),
        }
    }

    /// Replaces each sum by what `shrink` makes of it, so that old samples count for less than
    /// new ones. Those that are left with no period are forgotten.
    pub fn fade(&mut self, shrink: impl Fn(u64) -> u64) {
        let gathered = &mut self.gathered;
        for event in &mut gathered.events {
            let hidden = Totals {
                count: event.all.count.saturating_sub(event.shown.count),
                period: event.all.period.saturating_sub(event.shown.period),
                latency: event.all.latency.saturating_sub(event.shown.latency),
                weights: [0; 3],
            };
            (event.all, event.shown) = (faded(hidden, &shrink), Totals::default());
            (event.samples, event.shown_samples) =
                (shrink(event.samples), shrink(event.shown_samples));
            event.serial_samples = shrink(event.serial_samples);
        }
        let Observations { words, tallies } = std::mem::take(&mut gathered.observations);
        for (number, tally) in tallies.into_iter().enumerate() {
            let (words, totals) = (words.get(number), faded(tally.totals, &shrink));
            if totals.period > 0 {
                gathered.observations.add(words, Tally { totals, ..tally });
                // Summed again, so that rounding leaves the shares adding up.
                let event = &mut gathered.events[words[0] as usize];
                event.all += &totals;
                event.shown += &totals;
            }
        }
    }
}
