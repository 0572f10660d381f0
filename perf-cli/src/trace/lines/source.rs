//! The part that each event of a recording has in the lines.

use perf_tracepoint::{Field, Format};

use crate::trace::args::Args;
use crate::trace::calls::Calls;
use crate::trace::fields::{Entry, Fields};

/// What the samples of one event are to `trace`.
pub enum Source {
    /// Steps, or nothing that is shown.
    Plain,
    /// The entry of one system call, which is a step only if there is no `raw_syscalls`.
    Entry(Entry),
    /// The same, recorded only for the text of its paths.
    Paths(Entry),
    /// The `vfs_getname` probe, with the path that the current call looks up.
    Path(Field),
    Other(Fields),
}

impl Source {
    pub fn new(format: Option<&Format>, args: &Args, calls: &Calls) -> Self {
        let Some(format) = format else {
            return Self::Plain;
        };
        let path = format
            .field("pathname")
            .filter(|_| format.name().starts_with("vfs_getname"));
        let is_asked_for = || {
            args.event
                .iter()
                .any(|list| list.contains("syscalls:sys_enter_"))
        };
        let kind = if args.input.is_live && !is_asked_for() {
            Self::Paths
        } else {
            Self::Entry
        };
        (Entry::new(format).map(kind))
            .or(path.cloned().map(Self::Path))
            .unwrap_or_else(|| Self::Other(Fields::new(format, args, calls)))
    }
}
