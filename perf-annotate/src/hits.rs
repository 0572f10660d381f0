//! Samples, counted by the address that they fell on.

use std::cmp::Reverse;
use std::ops::AddAssign;
use std::sync::Arc;

use foldhash::HashMap;
use perf_session::{ImageId, Images, Item, Outcome, Session};

use crate::{Function, Listing};

/// What some samples amount to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// How many there are.
    pub samples: u64,
    /// The sum of their periods.
    pub period: u64,
}

impl AddAssign for Count {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.period = self.period.saturating_add(other.period);
    }
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        let mut sum = Self::default();
        counts.for_each(|count| sum += count);
        sum
    }
}

/// All addresses outside any mapping are one spot.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Spot {
    event: u32,
    image: Option<ImageId>,
    address: u64,
}

/// Counts samples for one worker.
pub struct Counter {
    images: Arc<Images>,
    counts: HashMap<Spot, Count>,
}

impl Counter {
    /// A counter for the session that has these images.
    pub fn new(images: Arc<Images>) -> Self {
        Self {
            images,
            counts: HashMap::default(),
        }
    }

    /// Counts the item, if it is a sample.
    #[inline]
    pub fn add(&mut self, item: &Item<'_>) {
        let Some(sample) = item.sample() else { return };
        let mapping = item.task().mapping(sample.mode, sample.ip, &self.images);
        let spot = Spot {
            event: sample.event as u32,
            image: mapping.map(|mapping| mapping.image),
            address: mapping.map_or(0, |mapping| mapping.image_address(sample.ip)),
        };
        *self.counts.entry(spot).or_default() += Count {
            samples: 1,
            period: sample.period,
        };
    }

    /// Replaces each period by what `shrink` makes of it, and forgets the addresses that are left
    /// with none. Numbers of samples shrink with them, but not to zero.
    pub fn fade(&mut self, shrink: impl Fn(u64) -> u64) {
        self.counts.retain(|_, count| {
            (count.period, count.samples) = (shrink(count.period), shrink(count.samples).max(1));
            count.period > 0
        });
    }
}

/// The samples of a recording, by event and address.
pub struct Hits {
    images: Arc<Images>,
    /// In order, and each spot once.
    spots: Vec<(Spot, Count)>,
}

impl Hits {
    /// Runs a session and counts all its samples.
    pub fn collect(session: Session) -> (Self, Outcome) {
        let images = Arc::clone(session.images());
        let (counters, outcome) = session.fold(|| Counter::new(Arc::clone(&images)), Counter::add);
        (Self::merge(images, &counters), outcome)
    }

    /// Joins the counters of the session that has these images.
    pub fn merge<'a>(images: Arc<Images>, counters: impl IntoIterator<Item = &'a Counter>) -> Self {
        let all = counters.into_iter().flat_map(|counter| &counter.counts);
        let mut spots: Vec<(Spot, Count)> = all.map(|(spot, count)| (*spot, *count)).collect();
        spots.sort_unstable_by_key(|(spot, _)| *spot);
        spots.dedup_by(|later, first| {
            let is_same = later.0 == first.0;
            if is_same {
                first.1 += later.1;
            }
            is_same
        });
        Self { images, spots }
    }

    /// The spots whose `key` is `wanted`. It must ascend as they do.
    fn run<K: Ord>(&self, wanted: K, key: impl Fn(&Spot) -> K) -> &[(Spot, Count)] {
        let rest = &self.spots[self.spots.partition_point(|(spot, _)| key(spot) < wanted)..];
        &rest[..rest.partition_point(|(spot, _)| key(spot) == wanted)]
    }

    fn function_at(&self, spot: &Spot) -> Option<Function> {
        let symbol = self.images.symbols(spot.image?)?.lookup(spot.address)?;
        Some(Function::new(spot.image?, symbol.index))
    }

    /// All samples of the event with this index, whether they are in a function or not.
    pub fn total(&self, event: usize) -> Count {
        let spots = self.run(event, |spot| spot.event as usize);
        spots.iter().map(|(_, count)| *count).sum()
    }

    /// The functions that have samples of an event, by falling period.
    pub fn functions(&self, event: usize) -> Vec<(Function, Count)> {
        let mut sums: HashMap<Function, Count> = HashMap::default();
        for (spot, count) in self.run(event, |spot| spot.event as usize) {
            if let Some(function) = self.function_at(spot) {
                *sums.entry(function).or_default() += *count;
            }
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_unstable_by_key(|(function, count)| (Reverse(count.period), *function));
        sums
    }

    /// The samples of an event for each of a listing's instructions.
    pub fn spread(&self, listing: &Listing, event: usize) -> Vec<Count> {
        let function = listing.function;
        let spots = self.run((event, Some(function.image)), |spot| {
            (spot.event as usize, spot.image)
        });
        let first = spots.partition_point(|(spot, _)| spot.address < listing.extent.start);
        let mut counts = vec![Count::default(); listing.instructions.len()];
        let within = |(spot, _): &&(Spot, Count)| spot.address < listing.extent.end;
        for (spot, count) in spots[first..].iter().take_while(within) {
            let address = (listing.address).wrapping_add(spot.address - listing.extent.start);
            // Another symbol may lie within this one.
            if let Some(index) = listing.index_at(address)
                && self.function_at(spot) == Some(function)
            {
                counts[index] += *count;
            }
        }
        counts
    }
}
