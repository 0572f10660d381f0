//! Call chains as scripts get them.

use std::sync::Arc;

use perf_session::{Detail, Frame, Images, Item, Scope, Sources};

use crate::Options;
use crate::places::Places;

/// One function in a call chain.
pub struct Node<'a> {
    pub ip: u64,
    pub function: Option<Function<'a>>,
    pub image: Option<&'a [u8]>,
}

pub struct Function<'a> {
    pub start: u64,
    pub end: u64,
    pub binding: u8,
    pub name: &'a [u8],
    pub offset: u64,
    /// `file:line`, or nothing.
    pub line: &'a [u8],
}

/// Walks call chains for one worker.
pub struct Stacks {
    images: Arc<Images>,
    sources: Sources,
    options: Options,
    frames: Vec<Frame>,
    line: Vec<u8>,
}

impl Stacks {
    pub fn new(images: &Arc<Images>, options: Options) -> Self {
        Self {
            images: Arc::clone(images),
            sources: Sources::new(Arc::clone(images)),
            options,
            frames: Vec::new(),
            line: Vec::new(),
        }
    }

    /// Shows `visit` the functions on a sample's stack, innermost first.
    #[inline]
    pub fn walk(&mut self, item: &Item<'_>, places: &mut Places, mut visit: impl FnMut(Node<'_>)) {
        let has_chain = item.sample().is_some_and(|sample| sample.chain.is_some());
        let Some(limit) = self.options.max_stack.filter(|_| has_chain) else {
            return;
        };
        places.resolver.stack(item, limit, &mut self.frames);
        let plain = [Scope::default()];
        for frame in &self.frames {
            let location = places.resolver.locate(item.task(), frame.mode, frame.ip);
            let image = location.image.map(|id| self.images.get(id));
            let image = image.map(|image| match self.options.kernel_paths {
                true => image.long_name(),
                false => image.name(),
            });
            let symbol = places.symbol(&location);
            let scopes = match self.options.inlines && symbol.is_some() {
                true => self.sources.scopes(&location, Detail::Both),
                false => &plain,
            };
            for scope in scopes {
                self.line.clear();
                if let Some(line) = scope.line {
                    line.write(&self.images, self.options.source_paths, &mut self.line);
                }
                let function = symbol.map(|symbol| Function {
                    start: symbol.start,
                    end: symbol.end,
                    binding: symbol.binding,
                    name: (scope.inlined).map_or(symbol.name.as_bytes(), |it| self.images.text(it)),
                    offset: location.address.wrapping_sub(symbol.start),
                    line: &self.line,
                });
                visit(Node {
                    ip: frame.ip,
                    function,
                    image,
                });
            }
        }
    }
}
