//! The samples of tracepoints: the scheduler's as its events, and the rest with their fields.

use std::sync::Arc;

use perf_analysis::sched::{self, Change, Decoder};
use perf_format::{Event, EventType, Feature, Metadata};
use perf_session::{Dialect, Sample};
use perf_tracepoint::{Compat, Format, TracingData, Value};

use super::encoder::Happening;
use super::sched::{Occasion, Party};
use super::schema::{annotation, interned};
use super::tracks::intern;
use crate::protobuf::{Message, id};
use crate::text::text;

struct Tracepoint {
    name: Vec<u8>,
    format: Option<Arc<Format>>,
    /// The id of the interned name of its first field.
    first_field: u64,
}

pub(super) struct Tracepoints {
    /// By the index of their events.
    all: Vec<Option<Tracepoint>>,
    scheduler: Option<Decoder>,
}

impl Tracepoints {
    pub fn new(metadata: &Metadata, dialect: Dialect) -> Self {
        let data = metadata.features().raw(Feature::TRACING_DATA);
        let data = data.and_then(|bytes| TracingData::parse(bytes, Compat::LATEST).ok());
        let mut fields = 0;
        let tracepoint = |(index, event): (usize, &Event)| {
            (event.attr.kind == EventType::TRACEPOINT).then(|| {
                let format = data.as_ref().and_then(|it| it.format(event.attr.config));
                let first_field = fields + 1;
                fields += format.map_or(0, |format| format.fields().len() as u64);
                let name = match (&event.name, format) {
                    (None, Some(it)) => it.full_name().into(),
                    _ => perf_session::event_name(metadata, index, dialect),
                };
                Tracepoint {
                    name,
                    format: format.cloned(),
                    first_field,
                }
            })
        };
        let all: Vec<_> = (metadata.events().iter().enumerate().map(tracepoint)).collect();
        let formats = all.iter().map(|it| it.as_ref()?.format.as_deref());
        let scheduler = Decoder::new(&Vec::from_iter(formats), true, Dialect::default()).ok();
        Self { all, scheduler }
    }

    pub fn has_switches(&self) -> bool {
        (self.scheduler.as_ref()).is_some_and(|it| it.switch_event().is_some())
    }

    /// Appends the names of the tracepoints and their fields to interned data.
    pub fn intern_names(&self, out: &mut Vec<u8>) {
        for (own, event) in self.all.iter().zip(0..) {
            let Some(own) = own else { continue };
            intern(
                interned::EVENT_NAMES,
                id(event),
                text(&own.name).as_bytes(),
                out,
            );
            let fields = own.format.iter().flat_map(|format| format.fields());
            for (field, id) in fields.zip(own.first_field..) {
                let name = text(field.name().as_bytes());
                intern(interned::ANNOTATION_NAMES, id, name.as_bytes(), out);
            }
        }
    }

    /// What the sample tells, if it is of a tracepoint.
    pub fn read(&self, sample: &Sample<'_>) -> Option<Happening> {
        let own = self.all.get(sample.event)?.as_ref()?;
        let payload = sample.fields.raw().unwrap_or_default();
        if let Some(packet) = self.scheduled(own, sample, payload) {
            return Some(Happening::Scheduled(packet));
        }
        let mut out = Vec::with_capacity(2 * payload.len());
        let fields = own.format.iter().flat_map(|format| format.fields());
        for (field, name) in fields.zip(own.first_field..) {
            if let Ok(value) = field.value(payload) {
                out.nested(annotation::IN_EVENT, |out| {
                    write_value(value, out.uint(annotation::NAME_IID, name));
                });
            }
        }
        Some(Happening::Tracepoint {
            name: id(sample.event as u32),
            fields: out,
        })
    }

    fn scheduled(&self, own: &Tracepoint, sample: &Sample<'_>, payload: &[u8]) -> Option<Vec<u8>> {
        fn party(party: sched::Party<'_>) -> Party<'_> {
            Party {
                comm: party.comm,
                tid: party.tid,
                priority: party.priority,
            }
        }
        let event = self.scheduler.as_ref()?.event(sample).ok()??;
        let occasion = Occasion {
            time: event.time,
            cpu: event.cpu,
        };
        let mut out = Vec::new();
        match event.change {
            Change::Switch(it) => {
                occasion.switch(party(it.prev), it.state, party(it.next), &mut out)
            }
            Change::Wakeup { tid, .. } => {
                let format = own.format.as_ref()?;
                let woken = Party {
                    comm: format.field("comm")?.string(payload).ok()?,
                    tid,
                    priority: format.field("prio")?.integer(payload).ok()? as i32,
                };
                occasion.wakeup(event.tid, woken, &mut out);
            }
            _ => return None,
        }
        Some(out)
    }
}

fn write_value(value: Value<'_>, out: &mut Vec<u8>) {
    fn element(number: u64, out: &mut Vec<u8>) {
        out.nested(annotation::ARRAY_VALUES, |out| {
            out.uint(annotation::UINT, number);
        });
    }
    match value {
        Value::Unsigned(number) => _ = out.uint(annotation::UINT, number),
        Value::Signed(number) => _ = out.int(annotation::INT, number),
        Value::Pointer(address) => _ = out.uint(annotation::POINTER, address),
        Value::String(bytes) => _ = out.bytes(annotation::STRING, &*text(bytes)),
        Value::Array(array) => array.iter().for_each(|number| element(number, out)),
        Value::CpuMask(cpus) => cpus.iter().for_each(|cpu| element(cpu as u64, out)),
        _ => {}
    }
}
