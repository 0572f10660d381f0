//! What the commands that follow tracepoints in order of time share: `sched` and `trace`.

mod callers;
pub mod time;

use perf_format::{EventType, Metadata};
use perf_session::event_name;
use perf_tracepoint::Format;

pub use self::callers::Callers;
use crate::context::Context;
use crate::input::InputArgs;
use crate::terminal;
use crate::tracepoints::Tracepoints;

/// The format of each event. A tracepoint without one is warned of.
pub fn formats<'a>(
    tracepoints: &'a Tracepoints,
    metadata: &Metadata,
    input: &InputArgs,
    context: &Context,
) -> Vec<Option<&'a Format>> {
    let format = |(index, event): (usize, &perf_format::Event)| {
        let found = tracepoints.require(&event.attr);
        if let Err(cause) = &found
            && event.attr.kind == EventType::TRACEPOINT
        {
            let name = event_name(metadata, index, context.compat.dialect);
            let (file, name) = (input.name(), bstr::BStr::new(&name));
            terminal::message(format_args!("{file}: warning: {name}: {cause}"));
        }
        found.ok().map(|format| &**format)
    };
    metadata.events().iter().enumerate().map(format).collect()
}
