//! Whether a change is more than sampling alone would make.

use crate::Totals;

/// Chance exceeds this many standard deviations in about 1 of 370 tries.
const DEVIATIONS: f64 = 3.0;

/// How the period of one thing differs between two recordings.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// The period in the first.
    pub before: u64,
    /// The period in the second.
    pub after: u64,
    /// How large a difference sampling alone can make: three standard deviations.
    pub noise: f64,
}

impl Change {
    /// Compares a `part` of each recording. Where that has no samples, the `whole` of its event
    /// tells what one would have been worth.
    ///
    /// The counts of samples are taken as Poisson's, with the one true period that fits both best.
    /// The two recordings need not have the same rate.
    pub fn new(part: [Totals; 2], whole: [Totals; 2]) -> Self {
        let worth = |side: usize| {
            let known = [part[side], whole[side], part[1 - side]];
            let known = known.into_iter().find(|totals| totals.period > 0);
            known.map_or(1.0, |totals| {
                totals.period as f64 / totals.count.max(1) as f64
            })
        };
        // The true period is samples / (1/a + 1/b), and the variance is that times (a + b).
        let samples = part[0].count as f64 + part[1].count as f64;
        Self {
            before: part[0].period,
            after: part[1].period,
            noise: DEVIATIONS * (samples * worth(0) * worth(1)).sqrt(),
        }
    }

    /// The second period less the first.
    pub fn growth(&self) -> i128 {
        i128::from(self.after) - i128::from(self.before)
    }

    /// Whether sampling alone can explain it.
    pub fn is_noise(&self) -> bool {
        self.growth().unsigned_abs() as f64 <= self.noise
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(count: u64, each: u64) -> Totals {
        Totals {
            count,
            period: count * each,
            ..Totals::default()
        }
    }

    #[test]
    fn noise_is_three_deviations_of_the_counts() {
        let whole = [samples(1000, 10); 2];
        let change = |before, after| Change::new([before, after].map(|n| samples(n, 10)), whole);
        assert_eq!(change(170, 230).noise, 600.0);
        assert!(change(170, 230).is_noise() && !change(169, 231).is_noise());
        assert!(change(0, 9).is_noise() && !change(0, 10).is_noise());
        assert!(change(0, 0).is_noise());
    }

    #[test]
    fn a_slow_rate_may_miss_what_a_fast_one_sees() {
        let whole = [samples(1000, 1000), samples(100_000, 10)];
        assert!(Change::new([samples(0, 0), samples(100, 10)], whole).is_noise());
        assert!(!Change::new([samples(0, 0), samples(2000, 10)], whole).is_noise());
    }

    #[test]
    fn chance_seldom_passes_for_a_change() {
        let mut seed = 1_u64;
        let mut draw = |tries: u64, each: u64| {
            let hits = (0..tries).filter(|_| {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                seed >> 60 == 0
            });
            samples(hits.count() as u64, each)
        };
        let whole = [samples(400, 4), samples(1600, 1)];
        let mut marked = |later: u64| {
            let changes = (0..1000).map(|_| Change::new([draw(400, 4), draw(later, 1)], whole));
            changes.filter(|change| !change.is_noise()).count()
        };
        assert!(marked(1600) < 10);
        assert!(marked(4800) > 990);
    }
}
