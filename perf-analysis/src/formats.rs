//! The formats of a recording's tracepoints, and why one cannot be used.

use perf_format::{Event, EventType};
use perf_tracepoint::{Field, Format, OutOfRecord, TracingData};

/// The format of each event that is a tracepoint and has one, as the decoders take them.
pub fn event_formats<'a>(events: &[Event], data: &'a TracingData) -> Vec<Option<&'a Format>> {
    let format = |event: &Event| match event.attr.kind {
        EventType::TRACEPOINT => data.format(event.attr.config).map(AsRef::as_ref),
        _ => None,
    };
    events.iter().map(format).collect()
}

/// What is wrong with a tracepoint's format, or with one of its samples.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The format lacks a field that every kernel gives it.
    #[error("the format of {event} has no field `{field}`")]
    #[non_exhaustive]
    NoField {
        /// The tracepoint, as `system:name`.
        event: String,
        /// The field.
        field: &'static str,
    },
    /// A field lies outside the sample's payload.
    #[error(transparent)]
    OutOfRecord(#[from] OutOfRecord),
    /// The sample has no CPU number, or one that no kernel has.
    #[error("it has no CPU number below {}", crate::sched::MAX_CPUS)]
    Cpu,
}

pub(crate) fn field(format: &Format, name: &'static str) -> Result<Field, Fault> {
    format.field(name).cloned().ok_or_else(|| Fault::NoField {
        event: format.full_name(),
        field: name,
    })
}
