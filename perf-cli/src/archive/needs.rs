//! Which sources of symbols any command could ask for.

use std::collections::BTreeSet;

use perf_format::{AttrFlags, Feature, Reader, SampleType};
use perf_session::{ImageId, ImageKind, Item, Outcome, Session, Settings};

use crate::buildid_list::Hits;

/// Fields that lead to other code or data than that of a sample's call chain.
const FAR_REACHING: SampleType = SampleType::ADDR
    .union(SampleType::BRANCH_STACK)
    .union(SampleType::STACK_USER)
    .union(SampleType::AUX);

pub fn find(reader: Reader, settings: Settings) -> (BTreeSet<ImageId>, Outcome) {
    let session = Session::new(reader, settings);
    let images = session.images().clone();
    let add = |hits: &mut Hits, item: &Item<'_>| {
        let before = hits.images.len();
        hits.add(item, usize::MAX);
        // Other commands load symbols now, when a stream may not yet have given the file's id.
        if hits.images.len() > before {
            for id in &hits.images {
                images.symbols(*id);
            }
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
