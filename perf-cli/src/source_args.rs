//! The options for inlined calls and source lines.

use std::ffi::OsString;

use perf_format::{Metadata, SampleType};
use perf_session::Images;
use perf_symbols::Miss;

use crate::compat::Release;
use crate::terminal;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct SourceArgs {
    /// Show inlined calls as frames of call chains [default: on]
    #[arg(long)]
    inline: Option<bool>,
    /// Show the whole paths of source files
    #[arg(long)]
    pub full_source_path: bool,
    /// ferf reads debug information itself, so the choice of a program changes nothing.
    #[arg(long, hide = true)]
    addr2line: Option<OsString>,
}

impl SourceArgs {
    /// Whether call chains get inlined calls. Before 7.3, only stacks that perf unwound did.
    pub fn inlines(&self, release: Release, metadata: &Metadata) -> bool {
        let mut attrs = metadata.events().iter().map(|event| &event.attr);
        self.inline != Some(false)
            && (release >= Release::V7_3
                || attrs.any(|attr| attr.sample_type.contains(SampleType::STACK_USER)))
    }
}

/// Warns, once for each binary, of debug information that was asked for and is damaged or partly
/// missing. Having none at all is usual, and is mentioned only under `-v`.
pub fn note_missing_lines(images: &Images, verbose: bool) {
    for (id, image) in images.iter() {
        let name = bstr::BStr::new(image.name());
        match images.lines_miss(id) {
            Some(Miss::NoDebugInfo { .. }) if verbose => {
                terminal::message(format_args!("no debug information for {name}"));
            }
            None | Some(Miss::NoDebugInfo { .. }) => {}
            Some(miss) => terminal::message(format_args!(
                "warning: source lines or inlined calls of {name} are missing: {miss}"
            )),
        }
    }
}
