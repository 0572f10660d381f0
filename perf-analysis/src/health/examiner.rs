//! The work for each sample: noting its symptoms.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use perf_format::CpuMode;
use perf_session::{Frame, ImageId, ImageKind, Images, Item, Location, Resolver, StackEnd, Task};

/// Enough for the return addresses of a large program.
const SLOT_BITS: u32 = 14;

/// What is looked at. By default that is everything, with perf's depth of 127.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checks {
    /// Whether the sampled address has a name.
    pub names: bool,
    /// Whether its callers have.
    pub caller_names: bool,
    /// Whether a stack is whole, when read up to this depth.
    pub stacks: Option<usize>,
}

impl Default for Checks {
    fn default() -> Self {
        Self {
            names: true,
            caller_names: true,
            stacks: Some(127),
        }
    }
}

/// Where an address without a name is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Gap {
    /// The process is kept only for JIT code, which its other files may explain.
    In(ImageId, Option<i32>),
    Kernel,
    Guest,
    Nowhere,
}

/// What may be wrong with the name of a sampled address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Naming {
    Missing(Gap),
    /// It has one, from a file that may turn out to have had rivals.
    FromFile(ImageId),
    /// It has that of this function of a jitdump file.
    FromDump(ImageId, u32),
}

#[derive(Default)]
pub(super) struct Tally {
    pub samples: u64,
    pub stacks: u64,
    pub with_unnamed_caller: u64,
    pub samples_by_symptom: HashMap<(Option<Naming>, Option<StackEnd>), u64>,
    /// For each gap, the samples with a caller in it.
    pub callers: HashMap<Gap, u64>,
}

impl Tally {
    pub fn absorb(&mut self, other: Self) {
        self.samples += other.samples;
        self.stacks += other.stacks;
        self.with_unnamed_caller += other.with_unnamed_caller;
        for (symptom, samples) in other.samples_by_symptom {
            *self.samples_by_symptom.entry(symptom).or_default() += samples;
        }
        for (gap, samples) in other.callers {
            *self.callers.entry(gap).or_default() += samples;
        }
    }
}

/// A frame in a version of an address space, and its image if that has no name for it.
type Slot = Option<(Frame, u64, Option<ImageId>)>;

/// Examines samples for one worker.
pub struct Examiner {
    checks: Checks,
    resolver: Resolver,
    frames: Vec<Frame>,
    slots: Box<[Slot]>,
    unnamed: Vec<ImageId>,
    pub(super) tally: Tally,
}

impl Examiner {
    /// One for the session that has these images.
    pub fn new(images: Arc<Images>, checks: Checks) -> Self {
        Self {
            checks,
            resolver: Resolver::new(images),
            frames: Vec::new(),
            slots: vec![None; usize::from(checks.caller_names) << SLOT_BITS].into(),
            unnamed: Vec::new(),
            tally: Tally::default(),
        }
    }

    /// Examines the item, if it is a sample, as standing for `weight` samples.
    pub fn add(&mut self, item: &Item<'_>, weight: u64) {
        let Some(sample) = item.sample() else { return };
        let task = item.task();
        self.tally.samples += weight;
        // Some events, such as those of `perf record --off-cpu`, are at no address.
        let naming = (self.checks.names && sample.ip != 0).then(|| {
            let location = self.resolver.locate(task, sample.mode, sample.ip);
            self.naming(task, location)
        });
        let end = self.checks.stacks.and_then(|depth| {
            let end = self.resolver.stack(item, depth, &mut self.frames);
            (end != StackEnd::NoChain).then(|| self.resolver.examine(item, &self.frames, end))
        });
        self.tally.stacks += if end.is_some() { weight } else { 0 };
        if end.is_some() && self.checks.caller_names {
            self.add_callers(task, weight);
        }
        let symptom = (naming.flatten(), end.filter(|end| end.is_cut()));
        *self.tally.samples_by_symptom.entry(symptom).or_default() += weight;
    }

    fn naming(&self, task: &Task, location: Location) -> Option<Naming> {
        let Some(image) = location.image else {
            return Some(Naming::Missing(match location.mode {
                CpuMode::User | CpuMode::Unknown => Gap::Nowhere,
                CpuMode::Kernel => Gap::Kernel,
                _ => Gap::Guest,
            }));
        };
        match (location.symbol, self.resolver.images().get(image).kind()) {
            (None, _) => Some(Naming::Missing(self.gap(task, image))),
            (Some(_), ImageKind::File) => Some(Naming::FromFile(image)),
            (Some(function), ImageKind::JitDump) => Some(Naming::FromDump(image, function)),
            _ => None,
        }
    }

    fn gap(&self, task: &Task, id: ImageId) -> Gap {
        let image = self.resolver.images().get(id);
        let is_jit = match image.kind() {
            ImageKind::File => perf_session::may_hold_jit_code(image.name()),
            kind => kind == ImageKind::Jit,
        };
        Gap::In(id, is_jit.then_some(task.pid))
    }

    fn add_callers(&mut self, task: &Task, weight: u64) {
        self.unnamed.clear();
        for index in 1..self.frames.len() {
            let image = self.unnamed_image(task, self.frames[index]);
            self.unnamed
                .extend(image.filter(|it| !self.unnamed.contains(it)));
        }
        for &image in &self.unnamed {
            *self.tally.callers.entry(self.gap(task, image)).or_default() += weight;
        }
        self.tally.with_unnamed_caller += if self.unnamed.is_empty() { 0 } else { weight };
    }

    /// An address outside all code is no caller, but the junk at the end of a cut stack.
    #[inline]
    fn unnamed_image(&mut self, task: &Task, frame: Frame) -> Option<ImageId> {
        let stamp = task.stamp(frame.mode);
        let hash = (frame.ip ^ stamp << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match &mut self.slots[(hash >> (u64::BITS - SLOT_BITS)) as usize] {
            Some((own, version, image)) if (*own, *version) == (frame, stamp) => *image,
            slot => {
                let location = self.resolver.locate(task, frame.mode, frame.ip);
                let is_code =
                    |id: &ImageId| self.resolver.images().get(*id).kind() != ImageKind::Anonymous;
                let image = location
                    .image
                    .filter(|id| location.symbol.is_none() && is_code(id));
                slot.insert((frame, stamp, image)).2
            }
        }
    }
}

impl fmt::Debug for Examiner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Examiner({} samples)", self.tally.samples)
    }
}
