//! A worker's numbering of the addresses that it has seen.

use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use perf_format::CpuMode;
use perf_session::{
    Detail, Frame, ImageId, Images, Line, Location, Resolver, Scope, Sources, Task, TextId,
};
use perf_symbols::SymbolKind;

use crate::branches::BranchEnd;
use crate::plan::Unnamed;
use crate::sequences::Sequences;
use crate::{Aspect, Direction, NameTest, Plan, Role};

/// A location with everything that the plan does not need set to 0, so that many become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub ip: u64,
    pub address: u64,
    pub mapping_size: u64,
    pub image: Option<ImageId>,
    pub symbol: Option<u32>,
    /// The function that was inlined into the symbol's, if the site is in that one.
    pub inlined: Option<TextId>,
    /// Whether the site comes after another of the same frame.
    pub is_nested: bool,
    pub line: Option<Line>,
    pub mode: CpuMode,
    /// The process, for memory that no other can share.
    pub owner: i32,
    /// Whether it is known by `ip`, not by `address`.
    pub by_ip: bool,
    pub branch: Option<BranchEnd>,
}

pub(crate) type SiteSet = IndexSet<Site, RandomState>;

/// The site that stands for no address at all.
pub(crate) const NOWHERE: u32 = 0;

/// Marks the number of a run of sites: those of a frame and of the calls that were inlined there.
const RUN: u32 = 1 << 31;

/// What the plan's tests say of a site.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub named: bool,
    pub parent: bool,
    pub cuts: bool,
    pub inlined: bool,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    ip: u64,
    /// The address space, the mode and the use. Never 0 in a slot that is filled.
    tag: u32,
    site: u32,
}

/// Enough for the return addresses of a large program, and small enough to stay in a cache.
const SLOT_BITS: u32 = 16;

#[derive(Clone, Copy)]
enum Use {
    Sampled = 1,
    Frame = 2,
    Return = 3,
}

pub(crate) struct Sites<'a> {
    plan: &'a Plan,
    pub resolver: Resolver,
    sources: Sources,
    /// Whether frames get their inlined calls, and whether their lines.
    frame_detail: (bool, bool),
    runs: Sequences,
    pub set: SiteSet,
    marks: Vec<Marks>,
    slots: Box<[Slot]>,
    /// Whether all addresses in a function are one site.
    whole_functions: bool,
    /// Those sites. Each new process asks for them again, and `set` may be too large for a cache.
    functions: HashMap<(ImageId, u32, CpuMode), u32>,
}

impl<'a> Sites<'a> {
    pub fn new(plan: &'a Plan, images: Arc<Images>) -> Self {
        Self {
            plan,
            sources: Sources::new(Arc::clone(&images)),
            frame_detail: (
                plan.chains.as_ref().is_some_and(|chains| chains.inlined),
                plan.keeps_frame_lines(),
            ),
            runs: Sequences::default(),
            resolver: Resolver::new(images).reading_callers_first(
                (plan.chains.as_ref())
                    .is_some_and(|chains| chains.direction == Direction::CallerFirst),
            ),
            set: SiteSet::from_iter([Site::default()]),
            marks: vec![Marks::default()],
            whole_functions: !plan.keeps_address(Role::Code)
                && !plan.keeps_frame_addresses()
                && !plan.keeps_frame_lines()
                && plan
                    .aspects(Role::Code)
                    .all(|aspect| aspect != Aspect::MappingSize),
            functions: HashMap::default(),
            slots: vec![Slot::default(); 1 << SLOT_BITS].into(),
        }
    }

    /// The same numbering, with empty caches.
    pub fn snapshot(&self) -> Self {
        Self {
            set: self.set.clone(),
            marks: self.marks.clone(),
            ..Self::new(self.plan, Arc::clone(self.resolver.images()))
        }
    }

    #[inline]
    pub fn marks(&self, site: u32) -> Marks {
        self.marks[site as usize]
    }

    /// The site of a sampled instruction.
    #[inline]
    pub fn sampled(&mut self, task: &Task, mode: CpuMode, ip: u64) -> u32 {
        self.remembered(task, mode, ip, Use::Sampled)
    }

    /// Adds the site of a frame of a call chain, and then those of the calls inlined there.
    #[inline]
    pub fn push_frame(
        &mut self,
        task: &Task,
        frame: &Frame,
        is_return: bool,
        sites: &mut Vec<u32>,
    ) {
        let usage = if is_return { Use::Return } else { Use::Frame };
        match self.remembered(task, frame.mode, frame.ip, usage) {
            site @ ..RUN => sites.push(site),
            run => sites.extend_from_slice(self.runs.get((run - RUN) as usize)),
        }
    }

    /// The same sites, outermost first, before they are numbered.
    pub fn scopes(&mut self, task: &Task, location: Location) -> Vec<Site> {
        let own = self.frame_site(task, location);
        let Some(detail) = Detail::new(self.frame_detail.0, self.frame_detail.1) else {
            return vec![own];
        };
        let site = |(depth, scope): (usize, &Scope)| Site {
            inlined: scope.inlined,
            is_nested: depth > 0,
            line: scope.line,
            ..own
        };
        let scopes = self.sources.scopes(&location, detail);
        scopes.iter().rev().enumerate().map(site).collect()
    }

    /// Whether a frame here has more to it than its function.
    fn has_scopes(&mut self, location: &Location) -> bool {
        let (inlined, lines) = self.frame_detail;
        lines || (inlined && self.sources.has_inlined_calls(location))
    }

    fn number_scopes(&mut self, task: &Task, location: Location) -> u32 {
        let scopes = self.scopes(task, location).into_iter();
        match &scopes.map(|site| self.number(site)).collect::<Vec<_>>()[..] {
            [site] => *site,
            run => RUN + self.runs.intern(run) as u32,
        }
    }

    #[inline]
    fn remembered(&mut self, task: &Task, mode: CpuMode, ip: u64, usage: Use) -> u32 {
        let Ok(tag) = u32::try_from(task.stamp(mode) << 5 | (mode as u64) << 2 | usage as u64)
        else {
            return self.look_up(task, mode, ip, usage);
        };
        let hash = (ip ^ u64::from(tag) << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let index = (hash >> (u64::BITS - SLOT_BITS)) as usize;
        let slot = self.slots[index];
        if slot.ip == ip && slot.tag == tag {
            return slot.site;
        }
        let site = self.look_up(task, mode, ip, usage);
        self.slots[index] = Slot { ip, tag, site };
        site
    }

    #[inline(never)]
    fn look_up(&mut self, task: &Task, mode: CpuMode, ip: u64, usage: Use) -> u32 {
        let mut location = self.resolver.locate(task, mode, ip);
        if matches!(usage, Use::Return) && location.symbol.is_some() {
            let call = self.resolver.locate(task, mode, ip.wrapping_sub(1));
            // A signal handler returns to the start of a function, which no call precedes.
            if (call.image, call.symbol) == (location.image, location.symbol) {
                location = call;
            }
        }
        if !matches!(usage, Use::Sampled) && self.has_scopes(&location) {
            return self.number_scopes(task, location);
        }
        let function = location
            .image
            .zip(location.symbol)
            .map(|(image, symbol)| (image, symbol, mode));
        if let Some(site) = function.and_then(|function| self.functions.get(&function)) {
            return *site;
        }
        let site = match usage {
            Use::Sampled => {
                let site = self.reduce(task, location, Role::Code, false);
                // Its offset stands for a sampled address, wherever the image was loaded.
                Site {
                    ip: if self.plan.keeps_address(Role::Code) {
                        site.ip
                    } else {
                        0
                    },
                    ..site
                }
            }
            Use::Frame | Use::Return => self.frame_site(task, location),
        };
        let number = self.number(site);
        if let Some(function) = function
            && self.whole_functions
            && site.address == 0
            && site.ip == 0
        {
            self.functions.insert(function, number);
        }
        number
    }

    /// perf knows a caller that has no symbol by its run-time address.
    pub fn frame_site(&mut self, task: &Task, location: Location) -> Site {
        let site = self.reduce(
            task,
            location,
            Role::Code,
            self.plan.keeps_frame_addresses(),
        );
        Site {
            by_ip: site.symbol.is_none(),
            ..site
        }
    }

    /// The site of an address that is neither sampled nor a frame.
    pub fn place(&mut self, task: &Task, location: Location, role: Role) -> u32 {
        let site = self.reduce(task, location, role, false);
        self.number(site)
    }

    /// Keeps what the keys of this role need, and the address in any case if `exact`.
    fn reduce(&mut self, task: &Task, location: Location, role: Role, exact: bool) -> Site {
        let Location {
            ip,
            address,
            image,
            symbol,
            mode,
            ..
        } = location;
        let mut site = Site {
            image,
            symbol,
            mode,
            ..Site::default()
        };
        if self.plan.keeps_line(role) {
            site.line = self.sources.line(&location);
        }
        let entry = image
            .zip(symbol)
            .and_then(|(image, symbol)| self.resolver.images().symbols(image)?.get(symbol));
        // Data is named with its offset.
        let is_placed = match self.plan.unnamed {
            Unnamed::Address => entry.is_none_or(|entry| entry.kind == SymbolKind::Object),
            Unnamed::Offset => entry.is_none() && image.is_some(),
            Unnamed::Image => false,
        };
        if exact || is_placed || self.plan.keeps_address(role) {
            site.address = address;
            if self.plan.unnamed == Unnamed::Address {
                site.ip = ip;
            }
        }
        let mapping = || task.mapping(mode, ip, self.resolver.images());
        for aspect in self.plan.aspects(role) {
            match aspect {
                Aspect::MappingSize => {
                    site.mapping_size = mapping().map_or(0, |own| own.end - own.start)
                }
                Aspect::CacheLine(_)
                    if mode == CpuMode::User && mapping().is_some_and(is_private) =>
                {
                    site.owner = task.pid;
                }
                _ => {}
            }
        }
        site
    }

    pub fn number(&mut self, site: Site) -> u32 {
        let (number, new) = self.set.insert_full(site);
        if new {
            let symbol = site.image.zip(site.symbol);
            // As in perf, the names of inlined functions are not tested.
            let tested = symbol.filter(|_| !site.is_nested);
            let passes = |test: Option<&NameTest>| {
                (test.zip(tested)).is_some_and(|(test, (image, symbol))| {
                    test(&self.resolver.images().symbol_name(image, symbol))
                })
            };
            self.marks.push(Marks {
                named: symbol.is_some(),
                inlined: site.is_nested,
                parent: passes(self.plan.parent.as_ref()),
                cuts: passes(
                    self.plan
                        .chains
                        .as_ref()
                        .and_then(|chains| chains.cut_below.as_ref()),
                ),
            });
        }
        number as u32
    }
}

/// Whether a mapping is anonymous memory of one process.
fn is_private(mapping: perf_session::Mapping) -> bool {
    mapping.flags & perf_format::record::Mmap::MAP_SHARED == 0
        && mapping
            .inode
            .is_none_or(|inode| inode.major == 0 && inode.minor == 0)
}
