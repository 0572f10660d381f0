//! What goes wrong around a command while it runs.

mod inputs;
mod outputs;

use std::io::Write;
use std::process::{Child, Command, Stdio};

use perf_format::write::Recording;

/// Starts a command on a stream that stays open, and waits until it has read most of it.
fn under_way(command: &mut Command, stream: &[u8]) -> Child {
    const PIPE_SIZE: usize = 64 << 10;
    assert!(stream.len() > 8 * PIPE_SIZE);
    command.stdin(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(stream).unwrap();
    child
}

/// Adds enough samples for [`under_way`], in rounds.
fn with_samples(recording: Recording, address: u64) -> Recording {
    (0..200).fold(recording, |recording, _| {
        let round = std::iter::repeat_n(address, 100).fold(recording, Recording::sample);
        round.round()
    })
}
