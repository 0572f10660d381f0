//! The samples of one event, by the thread that a viewer shows them under.

use foldhash::HashMap;
use perf_analysis::stacks::{Moment, Stacks, Thread};

/// A thread under all its names.
pub(crate) struct Timeline<'a> {
    /// As it was at its last sample.
    pub thread: &'a Thread,
    /// In order of time. There is at least one.
    pub moments: Vec<&'a Moment>,
}

/// The timelines in order of their first samples.
pub(crate) fn timelines(stacks: &Stacks, event: u32) -> std::io::Result<Vec<Timeline<'_>>> {
    if stacks.moments.is_empty() && !stacks.sums.is_empty() {
        let cause = "the stacks were collected without `Options::moments`";
        return Err(std::io::Error::new(std::io::ErrorKind::InvalidInput, cause));
    }
    let (mut timelines, mut indices) = (Vec::new(), HashMap::default());
    for moment in &stacks.moments {
        let sum = &stacks.sums[moment.sum as usize];
        if sum.event != event {
            continue;
        }
        let thread = &stacks.threads[sum.thread as usize];
        let index = *indices.entry((thread.pid, thread.tid)).or_insert_with(|| {
            let moments = Vec::new();
            timelines.push(Timeline { thread, moments });
            timelines.len() - 1
        });
        timelines[index].thread = thread;
        timelines[index].moments.push(moment);
    }
    for timeline in &mut timelines {
        timeline.moments.sort_by_key(|moment| moment.time);
    }
    Ok(timelines)
}
