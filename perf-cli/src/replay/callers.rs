//! Naming a sample's addresses.

use std::borrow::Cow;
use std::sync::Arc;

use perf_format::CpuMode;
use perf_session::{Frame, Images, Item, Location, Resolver};

pub struct Callers {
    resolver: Resolver,
    frames: Vec<Frame>,
    locations: Vec<Location>,
}

impl Callers {
    pub fn new(images: Arc<Images>) -> Self {
        Self {
            resolver: Resolver::new(images),
            frames: Vec::new(),
            locations: Vec::new(),
        }
    }

    /// Looks up at most `limit` frames of an item's call chain, for [`found`](Self::found).
    pub fn find(&mut self, item: &Item<'_>, limit: usize) {
        self.locations.clear();
        self.resolver.stack(item, limit, &mut self.frames);
        let locate = |frame: &Frame| self.resolver.locate(item.task(), frame.mode, frame.ip);
        self.locations.extend(self.frames.iter().map(locate));
    }

    /// The frames, innermost first.
    pub fn found(&self) -> &[Location] {
        &self.locations
    }

    pub fn locate(&mut self, item: &Item<'_>, mode: CpuMode, address: u64) -> Location {
        self.resolver.locate(item.task(), mode, address)
    }

    pub fn symbol(&self, location: &Location) -> Option<Cow<'_, [u8]>> {
        let images = self.resolver.images();
        Some(images.symbol_name(location.image?, location.symbol?))
    }

    /// How far into its symbol a location is.
    pub fn offset(&self, location: &Location) -> Option<u64> {
        let table = self.resolver.images().symbols(location.image?)?;
        Some((location.address).wrapping_sub(table.get(location.symbol?)?.start))
    }

    pub fn file(&self, location: &Location) -> Option<&[u8]> {
        Some(self.resolver.images().get(location.image?).long_name())
    }
}
