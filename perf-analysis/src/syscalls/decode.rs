//! From samples to the steps of threads.

use perf_format::{Event, EventType};
use perf_session::Sample;
use perf_tracepoint::{Field, Format, Storage};

use super::{MAX_ARGUMENTS, Step};
use crate::formats::{Fault, field};

const PAGE_FAULTS: u64 = 2;
const MINOR_FAULTS: u64 = 5;
const MAJOR_FAULTS: u64 = 6;

#[derive(Debug)]
enum Layout {
    Enter { call: Field, arguments: Vec<Field> },
    Exit { call: Field, result: Field },
    Fault { major: bool },
    Runtime(Field),
}

/// Reads the system calls and page faults of one recording.
#[derive(Debug)]
pub struct Decoder(Vec<Option<Layout>>);

impl Decoder {
    /// A decoder for these events and their formats. With `runtime`, it reads `sched_stat_runtime`.
    ///
    /// Calls come from `raw_syscalls`. Failing that, they come from the tracepoints of single
    /// calls whose entry and exit were both recorded.
    pub fn new(
        events: &[Event],
        formats: &[Option<&Format>],
        runtime: bool,
    ) -> Result<Self, Fault> {
        let recorded = formats.iter().flatten();
        let names: foldhash::HashSet<&str> = recorded
            .filter(|format| is_of_calls(format))
            .map(|format| format.name())
            .collect();
        let has_raw = names.contains("sys_enter") || names.contains("sys_exit");
        let is_used = |call: &str| {
            let has = |side| names.contains(format!("sys_{side}{call}").as_str());
            call.is_empty() || (!has_raw && has("enter") && has("exit"))
        };
        let layout = |(event, format): (&Event, &Option<&Format>)| match format {
            Some(format) if is_of_calls(format) => call_layout(format, is_used),
            Some(format) if runtime && format.name() == "sched_stat_runtime" => {
                Ok(Some(Layout::Runtime(field(format, "runtime")?)))
            }
            _ => Ok(fault_layout(event)),
        };
        let layouts = events.iter().zip(formats).map(layout);
        layouts.collect::<Result<_, _>>().map(Self)
    }

    /// Whether the samples of this event are steps.
    #[inline]
    pub fn reads(&self, event: usize) -> bool {
        matches!(self.0.get(event), Some(Some(_)))
    }

    /// Whether they are entries to system calls, or exits.
    pub fn reads_calls(&self, event: usize) -> bool {
        matches!(
            self.0.get(event),
            Some(Some(Layout::Enter { .. } | Layout::Exit { .. }))
        )
    }

    /// What a sample says, if it is a step.
    #[inline(always)]
    pub fn step(&self, sample: &Sample<'_>) -> Result<Option<Step>, Fault> {
        let Some(Some(layout)) = self.0.get(sample.event) else {
            return Ok(None);
        };
        let raw = sample.fields.raw().unwrap_or_default();
        Ok(Some(match layout {
            Layout::Enter { call, .. } => Step::Enter {
                call: call.integer(raw)? as i32,
            },
            Layout::Exit { call, result } => Step::Exit {
                call: call.integer(raw)? as i32,
                result: result.integer(raw)?.cast_signed(),
            },
            Layout::Fault { major } => Step::Fault { major: *major },
            Layout::Runtime(field) => Step::Runtime(field.integer(raw)?),
        }))
    }

    /// The arguments of a sample that is a [`Step::Enter`]. Those that it lacks are zero.
    pub fn arguments(&self, sample: &Sample<'_>) -> Result<[u64; MAX_ARGUMENTS], Fault> {
        let mut values = [0; MAX_ARGUMENTS];
        if let Some(Some(Layout::Enter { arguments, .. })) = self.0.get(sample.event) {
            let raw = sample.fields.raw().unwrap_or_default();
            let mut places = values.iter_mut();
            for field in arguments {
                for (value, place) in field.array(raw)?.iter().zip(&mut places) {
                    *place = value;
                }
            }
        }
        Ok(values)
    }
}

/// Before Linux 2.6.35, the raw tracepoints were in `syscalls` too.
fn is_of_calls(format: &Format) -> bool {
    matches!(format.system(), "raw_syscalls" | "syscalls")
}

/// `is_used` is given what follows `sys_enter` or `sys_exit` in the name.
fn call_layout(format: &Format, is_used: impl Fn(&str) -> bool) -> Result<Option<Layout>, Fault> {
    let is = |side| format.name().strip_prefix(side).is_some_and(&is_used);
    let call = || {
        let named = format.field("__syscall_nr").or(format.field("nr"));
        named.map_or_else(|| field(format, "id"), |field| Ok(field.clone()))
    };
    Ok(if is("sys_enter") {
        let after_number = format.fields().iter().skip(1);
        let arguments = after_number.filter(|field| field.storage() == Storage::Fixed);
        Some(Layout::Enter {
            call: call()?,
            arguments: arguments.cloned().collect(),
        })
    } else if is("sys_exit") {
        Some(Layout::Exit {
            call: call()?,
            result: field(format, "ret")?,
        })
    } else {
        None
    })
}

fn fault_layout(event: &Event) -> Option<Layout> {
    match (event.attr.kind, event.attr.config) {
        (EventType::SOFTWARE, MAJOR_FAULTS) => Some(Layout::Fault { major: true }),
        (EventType::SOFTWARE, PAGE_FAULTS | MINOR_FAULTS) => Some(Layout::Fault { major: false }),
        _ => None,
    }
}
