//! Call stacks in the CPU's last branch records (LBR), and stitching them together.
//!
//! The records are a ring, in which a deep stack overwrites its own oldest calls. If the oldest
//! call that is left was in the same register at the thread's previous sample, the calls that
//! came before it then are taken to be there still.

use foldhash::HashMap;
use perf_format::sample::{Branch, BranchStack, context};
use perf_format::{Attr, BranchSampleType, CpuMode, Metadata, Words};

use super::Frame;
use crate::Sample;

/// A stitched stack forgets its oldest calls beyond this many.
const MAX_OLDER_CALLS: usize = 1 << 12;

/// Whether the event's branch records are a stack of calls.
#[inline]
pub(super) fn holds_calls(attr: &Attr) -> bool {
    attr.branch_sample_type
        .contains(BranchSampleType::CALL_STACK)
}

/// How many branches the CPU records, if the recording says.
pub(super) fn capacity(metadata: &Metadata) -> Option<usize> {
    let features = metadata.features();
    let hybrid = features
        .pmu_capabilities()
        .ok()
        .flatten()
        .unwrap_or_default();
    let single = features.cpu_capabilities().ok().flatten();
    let lists = single
        .into_iter()
        .chain(hybrid.into_iter().map(|(_, list)| list));
    let (_, count) = lists.flatten().find(|(name, _)| *name == b"branches")?;
    str::from_utf8(count)
        .ok()?
        .parse()
        .ok()
        .filter(|count| *count > 0)
}

/// The kernel's part of a chain and then the calls, if the chain reaches the process within `limit`.
pub(super) fn collect(
    sample: &Sample<'_>,
    chain: Words<'_>,
    limit: usize,
    frames: &mut Vec<Frame>,
) -> Option<()> {
    let calls = sample.fields.branch_stack()?;
    let marker = chain
        .iter()
        .take(limit)
        .position(|ip| ip == context::USER)?;
    // The sample's own address is the process's only if no kernel frames come before.
    let in_process = sample.mode == CpuMode::User && sample.ip != 0;
    let leaf = in_process
        .then_some(sample.ip)
        .or(calls.iter().next().map(|call| call.to));
    let callers = calls
        .iter()
        .map(|call| call.from)
        .chain(sample.older_calls.iter().copied());
    Frame::collect(
        chain.iter().take(marker + 1).chain(leaf).chain(callers),
        usize::MAX,
        frames,
    );
    Some(())
}

/// A thread's stack at its last sample, newest call first.
#[derive(Default)]
struct Previous {
    /// The register that held the newest.
    index: u64,
    recorded: Vec<Branch>,
    older: Vec<u64>,
}

/// Remembers the calls that the records have lost. It must see the samples in order.
#[derive(Default)]
pub(crate) struct Stitcher {
    /// Read at the first sample, when a stream has brought its features.
    capacity: Option<Option<usize>>,
    threads: HashMap<i32, Previous>,
}

impl Stitcher {
    /// The addresses of the calls that came before those of a sample, newest first.
    pub fn older_calls(&mut self, sample: &perf_format::Sample<'_>, metadata: &Metadata) -> &[u64] {
        let capacity = *self.capacity.get_or_insert_with(|| capacity(metadata));
        let calls = sample.branch_stack().filter(|_| holds_calls(sample.attr()));
        let index = calls.as_ref().and_then(BranchStack::hardware_index);
        let (Some(capacity), Some(calls), Some(index), Some(thread)) =
            (capacity, calls, index, sample.thread())
        else {
            return &[];
        };
        let previous = self.threads.entry(thread.tid).or_default();
        match previous.place_of_oldest(&calls, index, capacity as u64) {
            Some(place) => {
                let lost = previous.recorded[place + 1..].iter().map(|call| call.from);
                previous.older.splice(..0, lost);
                previous.older.truncate(MAX_OLDER_CALLS);
            }
            None => previous.older.clear(),
        }
        previous.index = index;
        previous.recorded.clear();
        previous.recorded.extend(calls.iter());
        &previous.older
    }

    pub fn forget(&mut self, tid: i32) {
        self.threads.remove(&tid);
    }
}

impl Previous {
    /// Where the oldest of `calls` is among those recorded here, if it is in the same register.
    fn place_of_oldest(&self, calls: &BranchStack<'_>, index: u64, capacity: u64) -> Option<usize> {
        let oldest = calls.iter().next_back()?;
        let distance = (self.index.checked_add(calls.len() as u64 - 1)?).checked_sub(index)?;
        // As in perf, the registers are only followed around the ring in one direction.
        let place = if distance > capacity {
            distance - capacity
        } else {
            distance
        };
        let place = usize::try_from(place).ok()?;
        (self.recorded.get(place) == Some(&oldest)).then_some(place)
    }
}
