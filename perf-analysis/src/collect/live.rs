//! A collector whose samples are shown while more arrive.

use std::sync::Arc;

use super::sites::Sites;
use super::{Chain, Collector, Observations, Tally};
use crate::Totals;

/// So many sites may wait to be needed again.
const SPARE_SITES: usize = 1 << 16;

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
        self.forget_sites();
    }

    /// Each new process brings new addresses, so a long run keeps only those that are in use.
    fn forget_sites(&mut self) {
        let Observations { words, tallies } = &self.gathered.observations;
        let in_use: usize = (0..tallies.len()).map(|it| words.get(it).len()).sum();
        if self.sites.set.len() < SPARE_SITES + 2 * in_use {
            return;
        }
        let fresh = Sites::new(self.plan, Arc::clone(self.sites.resolver.images()));
        let old = std::mem::replace(&mut self.sites, fresh).set;
        self.chain = Chain::default();
        let Observations { words, tallies } = std::mem::take(&mut self.gathered.observations);
        // The event and the fields come before the sites.
        let first_site = 1 + 2 * self.shape.fields.len();
        for (number, tally) in tallies.into_iter().enumerate() {
            let mut words = words.get(number).to_vec();
            for site in &mut words[first_site..] {
                *site = self.sites.number(old[*site as usize]);
            }
            self.gathered.observations.add(&words, tally);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use perf_format::write::Recording;
    use perf_format::{Attr, Endian, Reader, SampleType};
    use perf_session::{Session, Settings};

    use super::SPARE_SITES;
    use crate::{Plan, Source};

    #[test]
    fn addresses_that_have_faded_are_forgotten() {
        const LASTING: u64 = 0x77;
        let attr = Attr::cpu_clock(SampleType::PERIOD);
        let start = Recording::new(Endian::Little).event("cpu-clock", attr);
        let periods = (1000..1100 + SPARE_SITES as u64).map(|ip| (ip, 1));
        let recording = periods
            .chain([(LASTING, 10)])
            .fold(start, |recording, values| {
                recording.sample_with(|sample| (sample.ip, sample.period) = values)
            });
        let reader = Reader::from_stream(Cursor::new(recording.into_pipe().unwrap()));
        let (session, plan) = (
            Session::new(reader.unwrap(), Settings::default()),
            Plan::new([]),
        );
        let mut collector = Source::new(&session).collector(&plan);
        let Ok(_) = session.for_each(|item| {
            collector.add(item);
            Ok::<(), std::convert::Infallible>(())
        });
        collector.fade(|sum| sum / 2);
        let (sites, gathered) = collector.finish();
        assert_eq!((sites.len(), gathered.observations.tallies.len()), (2, 1));
        let leaf = gathered.observations.words.get(0).last().unwrap();
        assert_eq!(sites[*leaf as usize].address, LASTING);
    }
}
