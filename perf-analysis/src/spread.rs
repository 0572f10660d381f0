//! The spread of a series of durations.

/// The count, sum, extremes and variation of durations in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Spread {
    /// How many there were.
    pub count: u64,
    /// Their sum.
    pub total: u64,
    /// The shortest.
    pub min: u64,
    /// The longest.
    pub max: u64,
    /// Their mean.
    pub mean: f64,
    /// The sum of squared distances from the mean.
    squares: f64,
}

impl Spread {
    /// Adds one duration, by Welford's method.
    #[inline]
    pub fn add(&mut self, duration: u64) {
        self.min = match self.count {
            0 => duration,
            _ => self.min.min(duration),
        };
        self.max = self.max.max(duration);
        self.count += 1;
        self.total = self.total.saturating_add(duration);
        let value = duration as f64;
        let distance = value - self.mean;
        self.mean += distance / self.count as f64;
        self.squares += distance * (value - self.mean);
    }

    /// Their sum as perf works it out, from the mean. Its last bits decide ties and roundings.
    pub fn total_milliseconds(&self) -> f64 {
        self.count as f64 * (self.mean / 1e6)
    }

    /// The standard error of the mean as a percentage of it, which perf calls `stddev`.
    pub fn relative_error(&self) -> f64 {
        if self.count < 2 || self.mean == 0.0 {
            return 0.0;
        }
        let variance = self.squares / (self.count - 1) as f64;
        100.0 * (variance / self.count as f64).sqrt() / self.mean
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_values_have_half_their_distance_as_error() {
        let mut spread = Spread::default();
        [30, 10].into_iter().for_each(|value| spread.add(value));
        assert_eq!((spread.min, spread.max, spread.total), (10, 30, 40));
        assert_eq!((spread.mean, spread.relative_error()), (20.0, 50.0));
    }
}
