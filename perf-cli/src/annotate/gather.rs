//! The pass over the recording, and the choice of functions.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use perf_annotate::{Count, Counter, Function, Hits};
use perf_session::{Images, Item, Outcome, Resolver, Session};
use perf_symbols::Demangle;

use super::page::Events;
use crate::filter::{Filters, LocationFilter};
use crate::report::paint::percent;

/// A C++ name may be given without its parameters, and any name as it is in the file.
pub fn is_named(function: Function, name: &[u8], images: &Images) -> bool {
    let symbol = images
        .symbols(function.image)
        .and_then(|it| it.get(function.symbol));
    let spellings = [Demangle::Off, Demangle::Full, Demangle::NoParameters];
    symbol.is_some_and(|symbol| spellings.iter().any(|it| *symbol.name(*it) == *name))
}

/// Tells whether samples are in the function that was asked for.
struct Wanted<'a> {
    name: &'a [u8],
    resolver: Resolver,
    verdicts: HashMap<Function, bool>,
}

impl Wanted<'_> {
    fn has(&mut self, item: &Item<'_>, sample: &perf_session::Sample<'_>) -> bool {
        let location = self.resolver.locate(item.task(), sample.mode, sample.ip);
        let Some((image, index)) = location.image.zip(location.symbol) else {
            return false;
        };
        let function = Function::new(image, index);
        let matches = || is_named(function, self.name, self.resolver.images());
        *self.verdicts.entry(function).or_insert_with(matches)
    }
}

/// As in perf, samples that are not chosen do not count towards any total.
pub fn gather(session: Session, filters: &Filters, name: Option<&[u8]>) -> (Hits, Outcome) {
    let images = Arc::clone(session.images());
    let new_worker = || {
        let wanted = name.map(|name| Wanted {
            name,
            resolver: Resolver::new(Arc::clone(&images)),
            verdicts: HashMap::default(),
        });
        let counter = Counter::new(Arc::clone(&images));
        (counter, LocationFilter::new(filters, &images), wanted)
    };
    let (workers, outcome) = session.fold(new_worker, |(counter, locations, wanted), item| {
        let task = item.task();
        if let Some(sample) = item.sample()
            && filters.keeps_time(sample.time.unwrap_or(0))
            && filters.keeps_thread(&task.comm, task.pid, task.tid)
            && filters.keeps_cpu(sample.cpu)
            && locations.keeps(task, sample)
            && wanted.as_mut().is_none_or(|it| it.has(item, sample))
        {
            counter.add(item);
        }
    });
    let counters = workers.iter().map(|(counter, ..)| counter);
    (Hits::merge(Arc::clone(&images), counters), outcome)
}

/// The functions with samples of any member that reach `limit` in the first, in `report`'s order.
pub fn functions(hits: &Hits, images: &Images, events: &Events, limit: f32) -> Vec<Function> {
    let mut sums: HashMap<Function, Vec<u64>> = HashMap::default();
    for (member, event) in events.members.iter().enumerate() {
        for (function, Count { period, .. }) in hits.functions(*event) {
            sums.entry(function)
                .or_insert_with(|| vec![0; events.members.len()])[member] = period;
        }
    }
    let total = events
        .members
        .first()
        .map_or(0, |it| hits.total(*it).period);
    let mut sums = Vec::from_iter(sums);
    sums.retain(|(_, periods)| percent(periods[0], total) as f32 >= limit);
    sums.sort_by_cached_key(|(function, periods)| {
        let Function { image, symbol, .. } = *function;
        let names = (
            images.get(image).short_name(),
            images.symbol_name(image, symbol),
        );
        (Reverse(periods.clone()), names, *function)
    });
    sums.into_iter().map(|(function, _)| function).collect()
}
