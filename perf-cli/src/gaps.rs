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

fn lacks_user_frames(metadata: &Metadata) -> bool {
    let needs_unwinding = |event: &perf_format::Event| {
        event.attr.sample_type.contains(SampleType::STACK_USER)
            && event.attr.flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_USER)
    };
    metadata.events().iter().any(needs_unwinding) && !recorder_unwound(metadata)
}

/// For a command that lists the files that call chains pass through.
pub fn note_short_list(input: &InputArgs, metadata: &Metadata) {
    if lacks_user_frames(metadata) {
        note(
            input,
            "the list may lack files that only callers are in: unwinding copied stacks is not supported yet",
        );
    }
}

/// For a command that prints call chains.
pub fn note_unwinding(input: &InputArgs, metadata: &Metadata) {
    if lacks_user_frames(metadata) {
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

/// What the flags say about hardware traces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traces {
    Wanted,
    Unmentioned,
    Declined,
}

impl Traces {
    pub fn new(wanted: bool, declined: bool) -> Self {
        match (wanted, declined) {
            (true, _) => Self::Wanted,
            (false, false) => Self::Unmentioned,
            (false, true) => Self::Declined,
        }
    }
}

/// For a command that perf would decode a hardware trace for.
pub fn note_traces(input: &InputArgs, metadata: &Metadata, traces: Traces) -> anyhow::Result<()> {
    match traces {
        _ if !metadata.features().contains(Feature::AUXTRACE) => {}
        Traces::Wanted => anyhow::bail!("--itrace is not supported yet"),
        Traces::Unmentioned => note(
            input,
            "its hardware trace is left out: ferf does not decode those yet",
        ),
        Traces::Declined => {}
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
