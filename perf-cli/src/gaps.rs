//! Saying what a recording holds that ferf cannot show, so that nothing is missing in silence.

use perf_format::{AttrFlags, Feature, Metadata, SampleType};
use perf_session::Images;

use crate::input::InputArgs;
use crate::terminal;

fn note(input: &InputArgs, gap: &str) {
    terminal::message(format_args!("{}: warning: {gap}", input.name()));
}

/// simpleperf and hiperf unwind as they record unless told not to, and leave the attribute as it was.
fn recorder_unwound(metadata: &Metadata) -> bool {
    let features = metadata.features();
    let arguments = features.command_line().ok().flatten().unwrap_or_default();
    let mut words = arguments.iter().flat_map(|line| line.split(|b| *b == b' '));
    features.vendor().is_some()
        && !words.any(|word| matches!(word, b"--no-unwind" | b"--disable-unwind"))
}

/// For a command that prints call chains.
pub fn note_unwinding(input: &InputArgs, metadata: &Metadata) {
    let needs_unwinding = |event: &perf_format::Event| {
        event.attr.sample_type.contains(SampleType::STACK_USER)
            && event.attr.flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_USER)
    };
    if metadata.events().iter().any(needs_unwinding) && !recorder_unwound(metadata) {
        note(
            input,
            "call chains lack their user frames: ferf does not unwind copied stacks yet",
        );
    }
}

/// For a command that prints the fields of tracepoints.
pub fn note_tracepoints(input: &InputArgs) {
    note(
        input,
        "the fields of tracepoints are left out: ferf does not decode them yet",
    );
}

/// For a command without `--no-itrace`. `wanted` is whether it has `--itrace`.
pub fn note_traces(input: &InputArgs, metadata: &Metadata, wanted: bool) -> anyhow::Result<()> {
    if metadata.features().contains(Feature::AUXTRACE) {
        anyhow::ensure!(
            !wanted,
            "ferf does not support instruction traces (--itrace) yet"
        );
        note(
            input,
            "its hardware trace is left out: ferf does not decode those yet",
        );
    }
    Ok(())
}

/// For `-v`: why each binary that had samples has no symbols.
pub fn note_missing_symbols(images: &Images) {
    for (id, image) in images.iter() {
        if let Some(miss) = images.miss(id) {
            terminal::message(format_args!(
                "no symbols for {}: {miss}",
                bstr::BStr::new(image.name())
            ));
        }
    }
}
