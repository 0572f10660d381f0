//! From the items of a session to calls of a script's functions.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use bstr::ByteSlice;
use perf_format::record::{ThreadId, misc};
use perf_format::{Body, RecordKind};
use perf_session::{Images, Item};
use perf_tracepoint::{Printer, TracingData};

use super::context::Spots;
use super::events::{self, Event, Handlers};
use super::{Language, perl, python};
use crate::{Host, Options, values};

/// The drivers' own function, which prints its argument.
const PRINT: &str = "__ferf_print__";
const NO_THREAD: ThreadId = ThreadId { pid: -1, tid: -1 };
/// The machine that is no guest.
const HOST: i32 = -1;

const RECORD_HANDLERS: [(RecordKind, &str); 5] = [
    (RecordKind::SWITCH, "context_switch"),
    (RecordKind::SWITCH_CPU_WIDE, "context_switch"),
    (RecordKind::AUXTRACE_ERROR, "auxtrace_error"),
    (RecordKind::THROTTLE, "throttle"),
    (RecordKind::UNTHROTTLE, "unthrottle"),
];

/// An argument of a function that takes no sample.
#[derive(Clone, Copy)]
pub(super) enum Argument<'a> {
    Number(i128),
    Truth(bool),
    Text(&'a [u8]),
}

fn number(value: impl Into<i128>) -> Argument<'static> {
    Argument::Number(value.into())
}

/// A script that has begun, and whose handlers are known.
pub struct Ready {
    pub(super) language: Language,
    pub(super) handlers: Handlers,
    pub(super) spots: Arc<Spots>,
    pub(super) host: Arc<dyn Host>,
}

impl Ready {
    /// Whether the language has handlers for more than samples: for switches, throttling, errors
    /// in a trace, and counts. Perl has not.
    pub fn handles_records(&self) -> bool {
        self.language == Language::Python
    }

    /// The records that the script has handlers for, besides samples.
    pub fn records(&self) -> impl Iterator<Item = RecordKind> {
        let kinds = RECORD_HANDLERS.into_iter().map(|(kind, _)| kind);
        kinds.filter(|kind| self.handler_of(*kind).is_some())
    }

    /// Prepares for the items of the session that has these images and formats.
    pub fn calls<'a>(
        self,
        images: &Arc<Images>,
        formats: Option<&'a TracingData>,
        options: Options,
    ) -> Calls<'a> {
        self.spots.images.get_or_init(|| Arc::clone(images));
        Calls {
            ready: self,
            images: Arc::clone(images),
            formats,
            options,
            warnings: Mutex::default(),
        }
    }

    fn handler_of(&self, kind: RecordKind) -> Option<&'static str> {
        let (_, name) = RECORD_HANDLERS.into_iter().find(|(own, _)| *own == kind)?;
        (self.handles_records() && self.has(name)).then_some(name)
    }

    pub(super) fn has(&self, name: impl AsRef<[u8]>) -> bool {
        self.handlers.contains_key(name.as_ref())
    }

    pub(super) fn arguments_of(&self, name: &str) -> Option<usize> {
        self.handlers.get(name.as_bytes()).copied()
    }
}

/// What the encoders for one script and one session share.
pub struct Calls<'a> {
    pub(super) ready: Ready,
    pub(super) images: Arc<Images>,
    pub(super) formats: Option<&'a TracingData>,
    pub(super) options: Options,
    warnings: Mutex<BTreeSet<String>>,
}

impl Calls<'_> {
    /// An encoder for one worker.
    pub fn encoder(&self) -> Encoder<'_> {
        Encoder {
            calls: self,
            generation: None,
            events: Vec::new(),
            writer: match self.ready.language {
                Language::Perl => Writer::Perl(perl::Writer::new(self).into()),
                Language::Python => Writer::Python(python::Writer::new(self).into()),
            },
        }
    }

    /// The first batch, which gives `flag_str` and `symbol_str` the names in the formats.
    pub fn definitions(&self) -> Vec<u8> {
        let (mut encoder, mut out) = (self.encoder(), Vec::new());
        if !self.ready.has("define_flag_value") && !self.ready.has("define_symbolic_value") {
            return out;
        }
        for format in self.formats.into_iter().flat_map(TracingData::formats) {
            let event = events::handler_name(format, self.ready.language);
            for table in Printer::new(format).tables(format) {
                let key = [&*event, table.field.name()].map(|it| Argument::Text(it.as_bytes()));
                let (opening, entry) = match table.delimiter {
                    Some(_) => ("define_flag_field", "define_flag_value"),
                    None => ("define_symbolic_field", "define_symbolic_value"),
                };
                let delimiter = table.delimiter.as_deref().map(Argument::Text);
                encoder.offer(opening, &[&key, delimiter.as_slice()].concat(), &mut out);
                for (value, name) in &table.names {
                    let value = number(events::as_passed(table.field, *value));
                    encoder.offer(
                        entry,
                        &[key[0], key[1], value, Argument::Text(name)],
                        &mut out,
                    );
                }
            }
        }
        out
    }

    /// What the script could not be given, once for each cause.
    pub fn into_warnings(self) -> impl Iterator<Item = String> {
        let warnings = self.warnings.into_inner();
        warnings.unwrap_or_else(PoisonError::into_inner).into_iter()
    }

    #[cold]
    fn warn(&self, event: &Event, problem: &str) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.insert(format!("{}: {problem}", event.name.as_bstr()));
    }
}

/// What one counter counted for one thread and CPU, in a round of `perf stat record`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reading<'a> {
    event: &'a [u8],
    cpu: i32,
    tid: i32,
    counts: [u64; 3],
}

impl<'a> Reading<'a> {
    /// `counts` are the value, the time enabled and the time running.
    pub fn new(event: &'a [u8], cpu: i32, tid: i32, counts: [u64; 3]) -> Self {
        Self {
            event,
            cpu,
            tid,
            counts,
        }
    }
}

enum Writer<'a> {
    Perl(Box<perl::Writer>),
    Python(Box<python::Writer<'a>>),
}

/// Appends calls to a batch. An empty `out` starts a new batch, and every call in a batch must
/// come from the same encoder.
pub struct Encoder<'a> {
    calls: &'a Calls<'a>,
    generation: Option<u64>,
    events: Vec<Event>,
    writer: Writer<'a>,
}

impl Encoder<'_> {
    /// Calls the handlers of a sample or a record, if the script has any.
    #[inline]
    pub fn item(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        let Some(sample) = item.sample() else {
            return self.record(item, out);
        };
        if self.generation != Some(item.metadata().generation()) {
            self.generation = Some(item.metadata().generation());
            self.events = events::events(item.metadata(), self.calls);
        }
        let event = &self.events[sample.event];
        let is_whole = match &mut self.writer {
            Writer::Perl(writer) => writer.sample(item, sample, event, out),
            Writer::Python(writer) => writer.sample(item, sample, event, out),
        };
        if !is_whole {
            (self.calls).warn(event, "fields outside their record are given as 0 or empty");
        } else if event.lacks_format {
            (self.calls).warn(
                event,
                "no tracepoint handler is called, for want of its format",
            );
        }
    }

    /// Has the script print some text, so that it keeps its place in what the script prints.
    #[inline]
    pub fn print(&mut self, text: &[u8], out: &mut Vec<u8>) {
        if !text.is_empty() {
            self.call(PRINT.as_bytes(), &[Argument::Text(text)], out);
        }
    }

    /// Calls `stat__EVENT` for each reading of a round, and then `stat__interval`.
    pub fn round<'r>(
        &mut self,
        time: u64,
        readings: impl IntoIterator<Item = Reading<'r>>,
        out: &mut Vec<u8>,
    ) {
        for reading in readings {
            let name = [&b"stat__"[..], &reading.event.replace(":", "_")].concat();
            let place = [number(reading.cpu), number(reading.tid), number(time)];
            self.offer(name, &[place, reading.counts.map(number)].concat(), out);
        }
        self.offer("stat__interval", &[number(time)], out);
    }

    #[inline(never)]
    fn record(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        let (record, metadata) = (item.record(), item.metadata());
        let handler = self.calls.ready.handler_of(record.kind());
        let Some((name, body)) = handler.and_then(|it| Some((it, record.body(metadata).ok()?)))
        else {
            return;
        };
        let id = metadata.event_for(record).and_then(|it| it.trailer(record));
        let id = id.unwrap_or_default();
        let cpu = number(id.cpu.map_or(-1, u32::cast_signed));
        let ids = |thread: Option<ThreadId>| {
            let thread = thread.unwrap_or(NO_THREAD);
            [thread.pid, thread.tid].map(number)
        };
        let arguments = match body {
            Body::Switch(other) => {
                let is_out = record.misc() & misc::SWITCH_OUT != 0;
                let is_preempted = is_out && record.misc() & misc::SWITCH_PREEMPT != 0;
                [
                    &[number(id.time.unwrap_or(u64::MAX)), cpu][..],
                    &ids(id.thread),
                    &ids(other),
                    &[number(HOST)],
                    &[is_out, is_preempted].map(Argument::Truth),
                    &[0, -1].map(number),
                ]
                .concat()
            }
            Body::Throttle(it) | Body::Unthrottle(it) => {
                let own = [it.time, it.id, it.stream_id].map(number);
                [&own[..], &[cpu], &ids(id.thread)].concat()
            }
            Body::AuxtraceError(error) => [
                &[number(error.kind), number(error.code), number(error.cpu)][..],
                &ids(Some(error.thread)),
                &[error.ip, error.time.unwrap_or(0)].map(number),
                &[
                    Argument::Text(error.message),
                    number(values::cpu_mode(item)),
                ],
                &<[i32; 2]>::from(error.guest.unwrap_or_default()).map(number),
            ]
            .concat(),
            _ => return,
        };
        self.call(name.as_bytes(), &arguments, out);
    }

    /// Calls a function if the script has it.
    fn offer(&mut self, name: impl AsRef<[u8]>, arguments: &[Argument<'_>], out: &mut Vec<u8>) {
        if self.calls.ready.has(&name) {
            self.call(name.as_ref(), arguments, out);
        }
    }

    fn call(&mut self, name: &[u8], arguments: &[Argument<'_>], out: &mut Vec<u8>) {
        match &mut self.writer {
            Writer::Perl(writer) => writer.call(name, arguments, out),
            Writer::Python(writer) => writer.call(name, arguments, out),
        }
    }
}
