//! Saying what a recording holds that ferf cannot show, so that nothing is missing in silence.

use perf_format::{Feature, Metadata};
use perf_session::Images;

use crate::input::InputArgs;
use crate::terminal;

fn note(input: &InputArgs, gap: &str) {
    terminal::message(format_args!("{}: warning: {gap}", input.name()));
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
