//! Which binaries a recording needs.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use perf_format::{AttrFlags, CpuMode, Feature, SampleType};
use perf_session::{Frame, ImageId, ImageKind, Images, Item, Outcome, Resolver, Session};

/// Fields that lead to other code or data than that of a sample's call chain.
const FAR_REACHING: SampleType = SampleType::ADDR
    .union(SampleType::BRANCH_STACK)
    .union(SampleType::STACK_USER)
    .union(SampleType::AUX);

/// The images that have a sample, or one of the first `depth` frames of its call chain.
pub fn sampled_images(session: Session, depth: usize) -> (BTreeSet<ImageId>, Outcome) {
    let images = session.images().clone();
    let (states, outcome) = session.fold(|| Hits::new(&images), |hits, item| hits.add(item, depth));
    let sampled = states.into_iter().flat_map(|hits| hits.images);
    (sampled.collect(), outcome)
}

/// The images whose symbols or code any analysis could ask for.
pub fn needed_images(session: Session) -> (BTreeSet<ImageId>, Outcome) {
    let images = session.images().clone();
    let add = |hits: &mut Hits, item: &Item<'_>| {
        let before = hits.images.len();
        hits.add(item, usize::MAX);
        // Other commands load symbols now, when a stream may not yet have given the file's id.
        for id in &hits.images[before..] {
            images.symbols(*id);
        }
    };
    let (states, outcome) = session.fold(|| Hits::new(&images), add);
    let mut needed: BTreeSet<_> = states.into_iter().flat_map(|hits| hits.images).collect();

    let mut attrs = outcome.metadata.events().iter().map(|event| &event.attr);
    let needs_all = outcome.metadata.features().contains(Feature::AUXTRACE)
        || attrs
            .clone()
            .any(|attr| attr.sample_type.intersects(FAR_REACHING));
    // The kernel's symbols name its modules too, and say which addresses are its own.
    let needs_kernel = attrs.any(|attr| !attr.flags.contains(AttrFlags::EXCLUDE_KERNEL))
        || needed
            .iter()
            .any(|id| images.get(*id).kind() == ImageKind::Module);
    let others = images.iter().filter(|(_, image)| match image.kind() {
        ImageKind::Kernel => needs_all || needs_kernel,
        ImageKind::JitDump => true,
        _ => needs_all,
    });
    needed.extend(others.map(|(id, _)| id));
    (needed, outcome)
}

/// The images that one worker found samples in.
struct Hits {
    images: IndexSet<ImageId, RandomState>,
    frames: Vec<Frame>,
    resolver: Resolver,
}

impl Hits {
    fn new(images: &Arc<Images>) -> Self {
        Self {
            images: IndexSet::default(),
            frames: Vec::new(),
            resolver: Resolver::new(Arc::clone(images)),
        }
    }

    fn add(&mut self, item: &Item<'_>, depth: usize) {
        let Some(sample) = item.sample() else { return };
        if depth > 0 {
            self.resolver.stack(item, depth, &mut self.frames);
        }
        let callers = self.frames.iter().map(|frame| (frame.mode, frame.ip));
        // Most callers are in the same mapping as their callee. The kernel's can overlap.
        let mut user: Range<u64> = 0..0;
        for (mode, ip) in callers.chain([(sample.mode, sample.ip)]) {
            if mode == CpuMode::User && user.contains(&ip) {
                continue;
            }
            if let Some(mapping) = item.task().mapping(mode, ip, self.resolver.images()) {
                self.images.insert(mapping.image);
                if mode == CpuMode::User {
                    user = mapping.start..mapping.end;
                }
            }
        }
    }
}
