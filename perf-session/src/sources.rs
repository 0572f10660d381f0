//! The inlined calls and source lines at addresses, and remembering the answers.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use foldhash::HashMap;
use perf_symbols::{SourceFrame, SourceLine};

use crate::{ImageId, Images, Location, TextId};

/// The cache starts over when it holds this many scopes, which take about 40 MiB.
const MAX_SCOPES: usize = 1 << 20;

/// Addresses whose distance is more than this seldom share a run without inlined calls.
const BLOCK_SIZE: u64 = 128;
const PLAIN_BITS: u32 = 12;

/// A line of source code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Line {
    /// The path of its file.
    pub file: TextId,
    /// Its number, from 1. Code that belongs to no one line has 0.
    pub number: u32,
}

impl Line {
    /// Appends `file:number`, with the file's whole path or only its name.
    pub fn write(&self, images: &Images, full_path: bool, out: &mut Vec<u8>) {
        SourceLine::new(images.text(self.file), self.number).write(full_path, out);
    }
}

/// One of the functions that are running at an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Scope {
    /// The demangled name of a function that was inlined. The symbol's own function has none,
    /// except that dialects before 7.3 give it the name in the debug information if that differs.
    pub inlined: Option<TextId>,
    /// The line that the function has reached, if that was asked for and is known.
    pub line: Option<Line>,
}

/// How much to find out about an address. Each part costs time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Detail {
    /// The functions that were inlined.
    Functions,
    /// The innermost line alone, as if nothing had been inlined.
    Line,
    /// The functions that were inlined, and the line of each.
    Both,
}

impl Detail {
    /// The one that gives what is wanted, if anything is.
    pub fn new(functions: bool, lines: bool) -> Option<Self> {
        match (functions, lines) {
            (true, true) => Some(Self::Both),
            (true, false) => Some(Self::Functions),
            (false, lines) => lines.then_some(Self::Line),
        }
    }
}

/// Finds the source code behind addresses for one worker.
///
/// Answers are remembered by image and offset, so they serve every process that maps the image.
pub struct Sources {
    names: Names,
    known: HashMap<(ImageId, u64, Detail), Range<u32>>,
    scopes: Vec<Scope>,
    /// For each image, the widest so far: all of one that has no debug information, and most of
    /// one that has it only for a few of its objects.
    widest: Vec<Plain>,
    /// One for each hash of a block.
    recent: Box<[Plain]>,
}

/// A run of addresses at which nothing was inlined. These are far fewer than their addresses.
#[derive(Clone, Copy, Default)]
struct Plain {
    image: Option<ImageId>,
    /// The first address, and the distance to the last.
    first: u64,
    reach: u64,
}

impl Plain {
    #[inline]
    fn holds(&self, image: ImageId, address: u64) -> bool {
        self.image == Some(image) && address.wrapping_sub(self.first) <= self.reach
    }
}

/// The ids of texts, so that each is demangled, and the session's list is locked, only once.
struct Names {
    images: Arc<Images>,
    /// By where the bytes are, which is one place for as long as the images last.
    read: HashMap<(usize, usize), TextId>,
    symbols: HashMap<(ImageId, u32), TextId>,
}

impl Sources {
    /// One for the locations of the session that has these images.
    pub fn new(images: Arc<Images>) -> Self {
        Self {
            names: Names {
                images,
                read: HashMap::default(),
                symbols: HashMap::default(),
            },
            known: HashMap::default(),
            scopes: Vec::new(),
            widest: Vec::new(),
            recent: vec![Plain::default(); 1 << PLAIN_BITS].into(),
        }
    }

    /// The functions that are running at a location, from the innermost that was inlined to the
    /// symbol's own, which is always there.
    ///
    /// As in perf, nothing is inlined into a location that has not been given a symbol, and a
    /// function that was inlined into itself is not marked as inlined.
    #[inline]
    pub fn scopes(&mut self, location: &Location, detail: Detail) -> &[Scope] {
        const PLAIN: &[Scope] = &[Scope {
            inlined: None,
            line: None,
        }];
        let Some(image) = location.image else {
            return PLAIN;
        };
        let has_table = || location.symbol.is_some() && self.names.images.lines(image).is_some();
        let detail = match detail {
            Detail::Functions if !has_table() => return PLAIN,
            Detail::Both if !has_table() => Detail::Line,
            _ => detail,
        };
        let range = match self.known.get(&(image, location.address, detail)) {
            Some(range) => range.clone(),
            None => self.learn(image, location, detail),
        };
        &self.scopes[range.start as usize..range.end as usize]
    }

    /// Whether [`scopes`](Self::scopes) gives any function but the symbol's own.
    #[inline]
    pub fn has_inlined_calls(&mut self, location: &Location) -> bool {
        let Some(image) = location.image.filter(|_| location.symbol.is_some()) else {
            return false;
        };
        let widest = self.widest.get(image.index());
        !widest.is_some_and(|plain| plain.holds(image, location.address))
            && self.look_for_calls(image, location)
    }

    #[inline(never)]
    fn look_for_calls(&mut self, image: ImageId, location: &Location) -> bool {
        let (address, images) = (location.address, &self.names.images);
        let key = (address / BLOCK_SIZE) ^ (u64::from(image.0) << 40);
        let slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - PLAIN_BITS)) as usize;
        if self.recent[slot].holds(image, address) {
            return false;
        }
        let run = match images.lines(image) {
            None => Some(0..=u64::MAX),
            Some(_) if images.renames_copies() => None,
            Some(_)
                if self
                    .known
                    .contains_key(&(image, address, Detail::Functions)) =>
            {
                None
            }
            Some(table) => {
                let (frames, same) = table.functions_span(address);
                (frames.len() < 2).then_some(same)
            }
        };
        let Some((first, last)) = run.map(RangeInclusive::into_inner) else {
            return self.scopes(location, Detail::Functions) != [Scope::default()];
        };
        let (count, reach) = (self.widest.len().max(image.index() + 1), last - first);
        self.recent[slot] = Plain {
            image: Some(image),
            first,
            reach,
        };
        self.widest.resize(count, Plain::default());
        if reach >= self.widest[image.index()].reach {
            self.widest[image.index()] = self.recent[slot];
        }
        false
    }

    /// The line that the code at a location came from.
    pub fn line(&mut self, location: &Location) -> Option<Line> {
        self.scopes(location, Detail::Line)[0].line
    }

    #[inline(never)]
    fn learn(&mut self, image: ImageId, location: &Location, detail: Detail) -> Range<u32> {
        if self.scopes.len() > MAX_SCOPES {
            self.scopes.clear();
            self.known.clear();
        }
        let (images, address) = (Arc::clone(&self.names.images), location.address);
        let frames = match detail {
            Detail::Functions => images.lines(image).map(|table| table.functions(address)),
            Detail::Both => images.lines(image).map(|table| table.frames(address)),
            Detail::Line => None,
        };
        let start = self.scopes.len() as u32;
        let own = location.symbol.filter(|_| frames.is_some());
        let own = own.map(|index| self.names.symbol(image, index));
        let mut frames = frames.iter().flatten().peekable();
        while let Some(frame) = frames.next() {
            let is_call =
                frames.peek().is_some() || (images.renames_copies() && frame.function.is_some());
            let name = is_call.then(|| self.names.function(frame));
            self.scopes.push(Scope {
                inlined: name.filter(|name| Some(*name) != own),
                line: frame.line.map(|line| self.names.line(line)),
            });
        }
        if self.scopes.len() == start as usize {
            let line = (detail == Detail::Line).then(|| images.source_line(image, address));
            self.scopes.push(Scope {
                inlined: None,
                line: line.flatten().map(|line| self.names.line(line)),
            });
        }
        let range = start..self.scopes.len() as u32;
        self.known.insert((image, address, detail), range.clone());
        range
    }
}

impl std::fmt::Debug for Sources {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Sources({} addresses)", self.known.len())
    }
}

impl Names {
    fn of<'a>(&mut self, raw: &[u8], spell: impl FnOnce(&Images) -> Cow<'a, [u8]>) -> TextId {
        let known = self.read.entry((raw.as_ptr().addr(), raw.len()));
        *known.or_insert_with(|| self.images.intern(&spell(&self.images)))
    }

    fn function(&mut self, frame: &SourceFrame<'_>) -> TextId {
        /// What perf calls a function whose name is missing.
        const UNKNOWN: &[u8] = b"??";
        self.of(frame.function.unwrap_or(UNKNOWN), |images| {
            frame.name(images.demangle).unwrap_or(UNKNOWN.into())
        })
    }

    fn line(&mut self, line: SourceLine<'_>) -> Line {
        Line {
            file: self.of(line.file, |_| line.file.into()),
            number: line.number,
        }
    }

    fn symbol(&mut self, image: ImageId, index: u32) -> TextId {
        let known = self.symbols.entry((image, index));
        *known.or_insert_with(|| self.images.intern(&self.images.symbol_name(image, index)))
    }
}
