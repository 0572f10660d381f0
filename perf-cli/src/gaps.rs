//! Saying what a recording holds that ferf cannot show, so that nothing is missing in silence.

use perf_session::{Images, Session};

use crate::input::InputArgs;
use crate::terminal;

/// For a command that does not decode hardware traces.
pub fn note_trace(input: &InputArgs, session: &Session) {
    if session.trace_kind().is_some() {
        terminal::message(format_args!(
            "{}: warning: its hardware trace is left out (`ferf inject --itrace` makes samples of Intel PT)",
            input.name()
        ));
    }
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
