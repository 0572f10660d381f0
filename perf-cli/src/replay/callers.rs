//! Naming a sample's addresses.

use std::borrow::Cow;
use std::sync::Arc;

use perf_format::CpuMode;
use perf_session::{Detail, Frame, Item, Location, Resolver, Session, Sources, TextId};

use crate::compat::Release;
use crate::source_args::SourceArgs;

/// A function in a call chain.
pub struct Caller<'a> {
    pub place: &'a Location,
    pub name: Option<Cow<'a, [u8]>>,
    pub is_inlined: bool,
}

pub struct Callers {
    resolver: Resolver,
    /// Present if inlined calls are shown.
    sources: Option<Sources>,
    frames: Vec<Frame>,
    found: Vec<(Location, Option<TextId>)>,
}

impl Callers {
    pub fn new(session: &Session, release: Release) -> Self {
        let inlines = SourceArgs::default().inlines(release, session.metadata());
        Self {
            resolver: Resolver::new(Arc::clone(session.images())),
            sources: inlines.then(|| Sources::new(Arc::clone(session.images()))),
            frames: Vec::new(),
            found: Vec::new(),
        }
    }

    /// Looks up at most `limit` frames of an item's call chain, for [`found`](Self::found).
    pub fn find(&mut self, item: &Item<'_>, limit: usize) {
        self.found.clear();
        self.resolver.stack(item, limit, &mut self.frames);
        for frame in &self.frames {
            let place = self.resolver.locate(item.task(), frame.mode, frame.ip);
            match &mut self.sources {
                Some(sources) => {
                    let scopes = sources.scopes(&place, Detail::Functions).iter();
                    self.found
                        .extend(scopes.map(|scope| (place, scope.inlined)));
                }
                None => self.found.push((place, None)),
            }
        }
    }

    /// The functions, innermost first.
    pub fn found(&self) -> impl ExactSizeIterator<Item = Caller<'_>> {
        self.found.iter().map(|(place, inlined)| Caller {
            place,
            name: match inlined {
                Some(name) => Some(self.resolver.images().text(*name).into()),
                None => self.symbol(place),
            },
            is_inlined: inlined.is_some(),
        })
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
