//! Which handler the samples of each event go to.

use std::sync::Arc;

use foldhash::HashMap;
use perf_format::{EventType, Metadata};
use perf_tracepoint::{Field, Format};

use super::context::Common;
use super::{Calls, Language};
use crate::values;

/// A script's functions, with the number of arguments that each declares.
pub type Handlers = HashMap<Vec<u8>, usize>;

pub const UNHANDLED: &str = "trace_unhandled";
pub const GENERAL: &str = "process_event";

pub struct Event {
    pub name: Vec<u8>,
    pub attr: Vec<u8>,
    pub names_addr: bool,
    /// Whether its samples go to `process_event`.
    pub is_general: bool,
    /// Present if a function takes its fields.
    pub tracepoint: Option<Tracepoint>,
    /// Whether one might, if its format were known.
    pub lacks_format: bool,
}

pub struct Tracepoint {
    pub format: Arc<Format>,
    /// Such as `sched__sched_switch`.
    pub name: String,
    /// Whether there is a function of that name. If not, there is `trace_unhandled`.
    pub is_handled: bool,
    /// How many arguments the function declares.
    pub arguments: usize,
    pid: Option<Field>,
    common: [Option<Field>; 3],
}

impl Tracepoint {
    fn new(format: &Arc<Format>, calls: &Calls<'_>) -> Option<Self> {
        let name = handler_name(format, calls.ready.language);
        let own = calls.ready.arguments_of(&name);
        let field = |name| {
            format
                .common_fields()
                .iter()
                .find(|it| it.name() == name)
                .cloned()
        };
        Some(Self {
            format: Arc::clone(format),
            name,
            is_handled: own.is_some(),
            arguments: own.or(calls.ready.arguments_of(UNHANDLED))?,
            pid: field("common_pid"),
            common: ["common_preempt_count", "common_flags", "common_lock_depth"].map(field),
        })
    }

    #[inline]
    pub fn function(&self) -> &str {
        if self.is_handled {
            &self.name
        } else {
            UNHANDLED
        }
    }

    #[inline]
    pub fn pid(&self, record: &[u8]) -> i32 {
        read(&self.pid, record).unwrap_or(0)
    }

    #[inline]
    pub fn common(&self, record: &[u8]) -> Common {
        (self.common.each_ref()).map(|field| read(field, record).unwrap_or(0))
    }
}

#[inline]
fn read(field: &Option<Field>, record: &[u8]) -> Option<i32> {
    Some(field.as_ref()?.integer(record).ok()? as i32)
}

pub fn handler_name(format: &Format, language: Language) -> String {
    [format.system(), language.separator(), format.name()].concat()
}

/// A value of a field as handlers get it. As in perf, only one of eight bytes keeps its sign.
#[inline]
pub fn as_passed(field: &Field, value: u64) -> i128 {
    match field.element_size() {
        8 if field.is_signed() => value.cast_signed().into(),
        size => (value & u64::MAX >> (64 - 8 * size)).into(),
    }
}

pub fn events(metadata: &Metadata, calls: &Calls<'_>) -> Vec<Event> {
    let (dialect, ready) = (calls.options.dialect, &calls.ready);
    let event = |(index, event): (usize, &perf_format::Event)| {
        let is_tracepoint = event.attr.kind == EventType::TRACEPOINT;
        let formats = calls.formats.filter(|_| is_tracepoint);
        let format = formats.and_then(|formats| formats.format(event.attr.config));
        Event {
            name: perf_session::event_name(metadata, index, dialect),
            attr: values::attr_bytes(&event.attr, dialect),
            names_addr: values::names_addr(&event.attr),
            is_general: ready.has(GENERAL) && (!is_tracepoint || ready.language == Language::Perl),
            tracepoint: format.and_then(|format| Tracepoint::new(format, calls)),
            lacks_format: is_tracepoint && format.is_none(),
        }
    };
    metadata.events().iter().enumerate().map(event).collect()
}
