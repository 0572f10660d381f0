//! Decoding a whole trace in one call.

use crate::{Chunk, Code, Config, Decoder, Event, Path, Sampler, Sampling, State, Stop};

/// How much is decoded between visits, so that a path is read while it is in the core's cache.
const STRIDE: u64 = 32 << 10;

/// Decodes `trace` on this thread, and shows `visit` each event that `sampling` wants.
///
/// The result is [`Stop::Done`], unless `code` makes the decoder [wait](Stop::Waiting). To go on
/// after that, or to decode a trace in parts or in parallel, use a [`Decoder`] and a [`Sampler`].
pub fn for_each_event(
    trace: Chunk<'_>,
    config: Config,
    sampling: Sampling,
    code: &mut dyn Code,
    mut visit: impl FnMut(Event<'_>),
) -> Stop {
    let mut sampler = Sampler::new(&config, sampling);
    let mut decoder = Decoder::new(config);
    let (mut state, mut path) = (State::new(trace.offset), Path::default());
    while state.offset() - trace.offset < trace.bytes.len() as u64 {
        let stop = state.offset().saturating_add(STRIDE);
        let stopped = decoder.decode(&mut state, trace, stop, code);
        path = decoder.take_path(path);
        while let Some(event) = sampler.next(&path) {
            visit(event);
        }
        if stopped == Stop::Waiting {
            return stopped;
        }
    }
    Stop::Done
}
