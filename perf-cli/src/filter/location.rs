//! Choosing samples by the binary and symbol that their address is in.

use std::sync::Arc;

use foldhash::HashMap;
use perf_session::{ImageId, Images, Resolver, Sample, Task};

use super::Filters;

/// Applies `--dsos` and `--symbols` for one worker.
pub struct LocationFilter<'f> {
    filters: &'f Filters,
    /// Absent if neither filter is in use.
    resolver: Option<Resolver>,
    /// Whether each symbol is chosen by name, which would otherwise be demangled for each sample.
    verdicts: HashMap<(ImageId, u32), bool>,
}

impl<'f> LocationFilter<'f> {
    pub fn new(filters: &'f Filters, images: &Arc<Images>) -> Self {
        let resolver = filters
            .needs_location()
            .then(|| Resolver::new(Arc::clone(images)));
        Self {
            filters,
            resolver,
            verdicts: HashMap::default(),
        }
    }

    #[inline]
    pub fn keeps(&mut self, task: &Task, sample: &Sample<'_>) -> bool {
        let Some(resolver) = &mut self.resolver else {
            return true;
        };
        let location = resolver.locate(task, sample.mode, sample.ip);
        let (images, filters) = (resolver.images(), self.filters);
        let image = location.image.map(|image| images.get(image));
        let by_name = |(image, symbol)| {
            let chosen = || filters.keeps_symbol(Some(&images.symbol_name(image, symbol)), None);
            *self.verdicts.entry((image, symbol)).or_insert_with(chosen)
        };
        filters.keeps_dso(image.map(|image| (image.short_name(), image.long_name())))
            && (filters.keeps_symbol(None, image.and(Some(sample.ip)))
                || location.image.zip(location.symbol).is_some_and(by_name))
    }
}
