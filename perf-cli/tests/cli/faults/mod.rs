//! What goes wrong around a command while it runs.

mod inputs;
mod outputs;

use perf_format::write::Recording;

/// Adds enough samples for [`under_way`](crate::under_way), in rounds.
fn with_samples(recording: Recording, address: u64) -> Recording {
    (0..200).fold(recording, |recording, _| {
        let round = std::iter::repeat_n(address, 100).fold(recording, Recording::sample);
        round.round()
    })
}
