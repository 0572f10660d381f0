//! From a symptom to its cause.

use foldhash::{HashMap, HashSet};
use perf_session::{ImageId, ImageKind, Images, JitClock, JitUse, Outcome, StackEnd};
use perf_symbols::{BuildId, Miss};

use super::examiner::{Gap, Naming};

/// What has happened to a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effect {
    /// It was taken, but is not in the recording.
    Lost,
    /// It was not taken. The number of these is an estimate.
    Throttled,
    /// Its own address has no name.
    Unnamed,
    /// Its own address has a name that may be wrong.
    Doubtful,
    /// Its stack lacks frames.
    CutStack,
    /// One of its callers has no name. Nearly every stack through a stripped C library has such a
    /// caller, so this alone does not make a sample affected.
    UnnamedCaller,
}

/// Why something has happened to a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The kernel's buffer was full.
    Overload,
    /// The kernel slowed the sampling down.
    Throttling,
    /// The recording is cut short, or has bad records.
    Damage,
    /// A binary was not found.
    MissingBinary,
    /// The file at a binary's path is another build.
    DifferentBuild,
    /// A binary cannot be opened, or is damaged.
    UnreadableBinary,
    /// A binary was in another mount namespace.
    OtherNamespace,
    /// A path had several files, and no build ids tell them apart.
    ReplacedBinary,
    /// A binary has lost its symbol table.
    Stripped,
    /// A whole symbol table has no symbol at the address.
    NoSymbol,
    /// The kernel keeps its addresses from the reader or the recorder.
    KernelHidden,
    /// The symbols of the recorded kernel, or of a module, were not found.
    MissingKernel,
    /// A JIT compiler wrote neither a map nor a dump, or its map was not found.
    MissingJitMap,
    /// A jitdump file was mapped, but was not found or cannot be read.
    MissingJitDump,
    /// A JIT compiler's map or dump lacks the address.
    IncompleteJit,
    /// An address had several JIT functions, and the clocks do not tell which ran.
    JitClock,
    /// No record says what was mapped at the address.
    Unmapped,
    /// The address is a virtual machine's or a hypervisor's.
    Guest,
    /// The kernel followed frame pointers into code that keeps none.
    NoFramePointers,
    /// The copy of the stack is too small.
    StackDumpTooSmall,
    /// The kernel did not copy the stack, or a register.
    NoStackDump,
    /// The stack is deeper than a limit on frames.
    DepthLimit,
    /// Code has no unwind tables.
    NoUnwindInfo,
    /// Unwind tables are damaged or wrong.
    BadUnwindInfo,
    /// The architecture's stacks cannot be unwound.
    UnknownArchitecture,
}

pub(super) type Verdict = (Cause, Effect, Option<ImageId>);

/// The samples that the recording lacks.
pub(super) fn losses(outcome: &Outcome) -> impl Iterator<Item = (Cause, Effect, u64)> {
    // At its end, perf reports as lost samples what the kernel has reported as lost records.
    let lost = outcome.lost_records.max(outcome.lost_samples);
    let damage =
        (outcome.damage.as_ref()).map(|_| (Cause::Damage, Effect::Lost, outcome.malformed));
    let counted = [
        (Cause::Overload, Effect::Lost, lost),
        (
            Cause::Throttling,
            Effect::Throttled,
            outcome.throttled_samples,
        ),
    ];
    counted
        .into_iter()
        .filter(|(.., samples)| *samples > 0)
        .chain(damage)
}

pub(super) struct Judge<'a> {
    images: &'a Images,
    kernel: Option<ImageId>,
    /// The first image with each name and build id.
    firsts: HashMap<(&'a [u8], Option<&'a BuildId>), ImageId>,
    replaced: HashSet<&'a [u8]>,
    /// The last dump of each process.
    dumps: HashMap<i32, JitUse>,
    /// For each dump whose clock does not fit, which functions depend on that.
    doubtful: HashMap<ImageId, Vec<bool>>,
}

impl<'a> Judge<'a> {
    pub fn new(outcome: &'a Outcome) -> Self {
        let (images, dumps) = (&*outcome.images, outcome.jit_dumps.iter());
        let mut firsts = HashMap::default();
        for (id, image) in images.iter() {
            firsts.entry((image.name(), image.build_id())).or_insert(id);
        }
        let kernels = images
            .iter()
            .filter(|(_, it)| it.kind() == ImageKind::Kernel);
        let inexact = dumps
            .clone()
            .filter(|it| !it.clock.is_some_and(JitClock::is_reliable));
        Self {
            images,
            kernel: kernels.map(|(id, _)| id).last(),
            firsts,
            replaced: outcome
                .replaced
                .iter()
                .map(|id| images.get(*id).name())
                .collect(),
            dumps: dumps.map(|it| (it.pid, *it)).collect(),
            doubtful: inexact
                .map(|it| (it.image, images.jit_reuse(it.image)))
                .collect(),
        }
    }

    fn first_like(&self, id: ImageId) -> Option<ImageId> {
        let image = self.images.get(id);
        self.firsts.get(&(image.name(), image.build_id())).copied()
    }

    pub fn name(&self, naming: Naming) -> Option<Verdict> {
        let doubt = |cause, id| (cause, Effect::Doubtful, self.first_like(id));
        match naming {
            Naming::Missing(gap) => {
                let (cause, image) = self.gap(gap);
                Some((cause, Effect::Unnamed, image))
            }
            Naming::FromFile(id) => (self.replaced.contains(self.images.get(id).name()))
                .then(|| doubt(Cause::ReplacedBinary, id)),
            Naming::FromDump(id, function) => (self.doubtful.get(&id)?.get(function as usize)?)
                .then(|| doubt(Cause::JitClock, id)),
        }
    }

    pub fn gap(&self, gap: Gap) -> (Cause, Option<ImageId>) {
        match gap {
            Gap::In(id, Some(pid)) => self.jit_gap(id, pid),
            Gap::In(id, None) => (self.no_symbol(id), self.first_like(id)),
            // A recorder that may not see the kernel's addresses can leave it out altogether.
            Gap::Kernel if self.kernel.is_none() => (Cause::KernelHidden, None),
            Gap::Kernel => (self.no_kernel().unwrap_or(Cause::Unmapped), None),
            Gap::Guest => (Cause::Guest, None),
            Gap::Nowhere => (Cause::Unmapped, None),
        }
    }

    fn jit_gap(&self, id: ImageId, pid: i32) -> (Cause, Option<ImageId>) {
        let map = self.first_like(id);
        match (self.dumps.get(&pid), self.images.miss(id)) {
            (Some(dump), _) if dump.clock.is_none() => (Cause::MissingJitDump, Some(dump.image)),
            (Some(dump), _) => (Cause::IncompleteJit, Some(dump.image)),
            _ if self.images.get(id).kind() != ImageKind::Jit => (Cause::MissingJitMap, map),
            (None, None | Some(Miss::Stripped { .. })) => (Cause::IncompleteJit, map),
            (None, Some(Miss::Unreadable { .. } | Miss::TooLarge { .. })) => {
                (Cause::UnreadableBinary, map)
            }
            (None, Some(_)) => (Cause::MissingJitMap, map),
        }
    }

    fn no_kernel(&self) -> Option<Cause> {
        Some(match self.images.miss(self.kernel?)? {
            Miss::AddressesHidden { .. } => Cause::KernelHidden,
            _ => Cause::MissingKernel,
        })
    }

    fn no_symbol(&self, id: ImageId) -> Cause {
        let is_loaded = self.images.symbols(id).is_some();
        match self.images.get(id).kind() {
            ImageKind::Kernel | ImageKind::Module if !is_loaded => {
                self.no_kernel().unwrap_or(Cause::MissingKernel)
            }
            ImageKind::Anonymous => Cause::Unmapped,
            _ if !is_loaded => self.no_binary(id),
            _ if self.images.binary(id).is_some_and(|it| it.is_stripped()) => Cause::Stripped,
            _ => Cause::NoSymbol,
        }
    }

    fn no_binary(&self, id: ImageId) -> Cause {
        self.images.symbols(id);
        match self.images.miss(id) {
            Some(Miss::Stripped { .. }) => Cause::Stripped,
            Some(Miss::DifferentBuildId { .. }) => Cause::DifferentBuild,
            Some(Miss::OtherNamespace { .. }) => Cause::OtherNamespace,
            Some(
                Miss::Unreadable { .. }
                | Miss::OtherFormat { .. }
                | Miss::Corrupt { .. }
                | Miss::TooLarge { .. },
            ) => Cause::UnreadableBinary,
            _ => Cause::MissingBinary,
        }
    }

    pub fn cut(&self, end: StackEnd) -> Verdict {
        let cause = match end {
            StackEnd::DepthLimit => Cause::DepthLimit,
            StackEnd::DumpTooSmall => Cause::StackDumpTooSmall,
            StackEnd::NoDump => Cause::NoStackDump,
            StackEnd::MissingBinary(id) => self.no_binary(id),
            StackEnd::NoUnwindInfo(_) => Cause::NoUnwindInfo,
            StackEnd::BadUnwindInfo(_) => Cause::BadUnwindInfo,
            StackEnd::NoFramePointers(_) => Cause::NoFramePointers,
            StackEnd::UnknownArchitecture => Cause::UnknownArchitecture,
            _ => Cause::Unmapped,
        };
        (
            cause,
            Effect::CutStack,
            end.image().and_then(|id| self.first_like(id)),
        )
    }
}
