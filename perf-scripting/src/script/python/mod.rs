//! Calls of Python functions. A batch is a pickled list, with three items for each call: the
//! sample's context, the function's name, and a tuple of arguments.

mod dictionary;
mod pickle;

use std::sync::Arc;

use perf_session::{Item, Sample};
use perf_tracepoint::{Field, Kind, OutOfRecord, Storage};

use self::dictionary::Dictionaries;
use self::pickle::{Memo, Pickle};
use super::Calls;
use super::calls::Argument;
use super::context::Contexts;
use super::events::{self, Event, GENERAL, Tracepoint};
use super::stack::{Node, Stacks};
use crate::places::Places;
use crate::values;

pub const ENVELOPE: [&[u8]; 2] = [&[pickle::MARK], &[pickle::LIST, pickle::STOP]];

const NANOS_PER_SECOND: u64 = 1_000_000_000;
/// The arguments before the fields, and those of `trace_unhandled` before the sample.
const COMMON_ARGUMENTS: usize = 8;
const UNHANDLED_ARGUMENTS: usize = 3;

pub struct Writer<'a> {
    memo: Memo,
    parts: Parts<'a>,
}

struct Parts<'a> {
    places: Places,
    stacks: Stacks,
    contexts: Contexts<'a>,
    dictionaries: Dictionaries<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(calls: &'a Calls<'a>) -> Self {
        let parts = Parts {
            places: Places::new(Arc::clone(&calls.images), calls.options.kernel_paths),
            stacks: Stacks::new(&calls.images, calls.options),
            contexts: Contexts::new(&calls.ready.spots),
            dictionaries: Dictionaries::new(&*calls.ready.host, calls.options.dialect),
        };
        let memo = Memo::default();
        Self { memo, parts }
    }

    pub fn call(&mut self, name: &[u8], arguments: &[Argument<'_>], out: &mut Vec<u8>) {
        let mut out = Pickle::new(&mut self.memo, out);
        out.none().text(name).open();
        for argument in arguments {
            match *argument {
                Argument::Number(value) => out.number(value),
                Argument::Truth(value) => out.truth(value),
                Argument::Text(text) => out.new_text(text),
            };
        }
        out.tuple();
    }

    /// Tells whether every field was inside its record.
    #[inline]
    pub fn sample(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        event: &Event,
        out: &mut Vec<u8>,
    ) -> bool {
        if !event.is_general && event.tracepoint.is_none() {
            return true;
        }
        let (out, parts) = (&mut Pickle::new(&mut self.memo, out), &mut self.parts);
        let (task, record) = (item.task(), sample.fields.raw().unwrap_or_default());
        let mapping = task.mapping(sample.mode, sample.ip, parts.places.resolver.images());
        let common = event
            .tracepoint
            .as_ref()
            .map_or([0; 3], |it| it.common(record));
        out.bytes(&parts.contexts.of(task, sample, mapping, common));
        if let Some(tracepoint) = &event.tracepoint {
            return parts.tracepoint(item, sample, event, tracepoint, out);
        }
        out.text(GENERAL).open();
        let chain = |places: &mut Places, out: &mut Pickle<'_>| {
            put_chain(&mut parts.stacks, places, item, out)
        };
        (parts.dictionaries).put(item, sample, event, &mut parts.places, chain, out);
        out.tuple();
        true
    }
}

impl Parts<'_> {
    #[inline]
    fn tracepoint(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        event: &Event,
        tracepoint: &Tracepoint,
        out: &mut Pickle<'_>,
    ) -> bool {
        let (record, time) = (
            sample.fields.raw().unwrap_or_default(),
            values::time(sample),
        );
        let (fields, has_keys) = (tracepoint.format.fields(), !tracepoint.is_handled);
        let plain = if has_keys {
            UNHANDLED_ARGUMENTS
        } else {
            COMMON_ARGUMENTS + fields.len()
        };
        let wants_sample = tracepoint.arguments == plain + 1;
        let key = |out: &mut Pickle<'_>, name: &str| _ = has_keys.then(|| out.text(name));

        let context = out.remember();
        out.text(tracepoint.function()).open();
        out.text(&tracepoint.name).recall(context);
        if has_keys {
            out.open();
        }
        let numbers: [(&str, i64); 4] = [
            ("common_cpu", sample.cpu.map_or(-1, u32::cast_signed).into()),
            ("common_s", (time / NANOS_PER_SECOND) as i64),
            ("common_ns", (time % NANOS_PER_SECOND) as i64),
            ("common_pid", tracepoint.pid(record).into()),
        ];
        for (name, value) in numbers {
            key(out, name);
            out.number(value);
        }
        key(out, "common_comm");
        out.text(&*item.task().comm);
        key(out, "common_callchain");
        put_chain(&mut self.stacks, &mut self.places, item, out);
        let chain = wants_sample.then(|| out.remember());
        let mut is_whole = true;
        for field in fields {
            key(out, field.name());
            is_whole &= put_field(field, record, out).is_ok();
        }
        if has_keys {
            out.dict();
        }
        if let Some(chain) = chain {
            let chain = |_: &mut Places, out: &mut Pickle<'_>| _ = out.recall(chain);
            (self.dictionaries).put(item, sample, event, &mut self.places, chain, out);
        }
        out.tuple();
        is_whole
    }
}

#[inline]
fn put_field(field: &Field, record: &[u8], out: &mut Pickle<'_>) -> Result<(), OutOfRecord> {
    if matches!(field.kind(), Kind::Integer | Kind::Pointer) {
        let value = field.integer(record);
        out.number(events::as_passed(field, value.unwrap_or(0)));
        return value.map(drop);
    }
    let content = field.bytes(record);
    match content.unwrap_or_default() {
        bytes if let Some(text) = as_text(field, bytes) => out.text(text),
        bytes => out.byte_array(bytes),
    };
    content.map(drop)
}

/// As in perf, an array of `char` is a `str` only if it is printable ASCII and ends with a NUL.
#[inline]
fn as_text<'a>(field: &Field, bytes: &'a [u8]) -> Option<&'a [u8]> {
    let is_ended =
        bytes.last().is_none_or(|last| *last == 0) || field.storage() == Storage::Trailing;
    let text = bytes.split(|byte| *byte == 0).next()?;
    let is_printable = || {
        text.iter()
            .all(|byte| matches!(byte, b' '..=b'~' | b'\t'..=b'\r'))
    };
    (field.kind() == Kind::String && is_ended && is_printable()).then_some(text)
}

#[inline]
fn put_chain(stacks: &mut Stacks, places: &mut Places, item: &Item<'_>, out: &mut Pickle<'_>) {
    out.open();
    stacks.walk(item, places, |node| put_node(node, out));
    out.list();
}

fn put_node(node: Node<'_>, out: &mut Pickle<'_>) {
    out.open().text("ip").number(node.ip);
    if let Some(function) = node.function {
        out.text("sym").open();
        out.text("start").number(function.start);
        out.text("end").number(function.end);
        out.text("binding").number(function.binding);
        out.text("name").text(function.name).dict();
        out.text("sym_off").number(function.offset);
        if !function.line.is_empty() {
            out.text("sym_srcline").text(function.line);
        }
    }
    if let Some(image) = node.image {
        out.text("dso").text(image);
    }
    out.dict();
}
