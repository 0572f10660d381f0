//! Calls of Perl subs. A batch has four packed strings for each: the sub's name, a template for
//! `unpack`, the arguments, and whether the eighth of those is a packed call chain.
//!
//! A template is made only of this file's letters, never of anything from a recording.

use std::sync::Arc;

use perf_session::{Dialect, Item, Sample};
use perf_tracepoint::{Endian, Field, Kind, OutOfRecord};

use super::Calls;
use super::calls::Argument;
use super::events::{self, Event, GENERAL, Tracepoint};
use super::stack::Stacks;
use crate::places::Places;
use crate::values::{self, Values};

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// Values, with the template that unpacks them.
#[derive(Default)]
struct Packed {
    template: Vec<u8>,
    bytes: Vec<u8>,
}

impl Packed {
    fn number(&mut self, value: impl Into<i128>) -> &mut Self {
        let value = value.into();
        self.template.push(if value < 0 { b'q' } else { b'Q' });
        self.bytes.extend_from_slice(&(value as u64).to_ne_bytes());
        self
    }

    fn text(&mut self, text: &[u8]) -> &mut Self {
        self.template.extend_from_slice(b"L/a");
        put_sized(text, &mut self.bytes);
        self
    }

    fn clear(&mut self) -> &mut Self {
        self.template.clear();
        self.bytes.clear();
        self
    }

    fn call(&self, name: &[u8], has_chain: bool, out: &mut Vec<u8>) {
        for part in [name, &self.template, &self.bytes] {
            put_sized(part, out);
        }
        out.push(has_chain.into());
    }
}

fn put_sized(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_ne_bytes());
    out.extend_from_slice(bytes);
}

pub struct Writer {
    places: Places,
    stacks: Stacks,
    dialect: Dialect,
    arguments: Packed,
    chain: Packed,
}

impl Writer {
    pub fn new(calls: &Calls<'_>) -> Self {
        Self {
            places: Places::new(Arc::clone(&calls.images), calls.options.kernel_paths),
            stacks: Stacks::new(&calls.images, calls.options),
            dialect: calls.options.dialect,
            arguments: Packed::default(),
            chain: Packed::default(),
        }
    }

    pub fn call(&mut self, name: &[u8], arguments: &[Argument<'_>], out: &mut Vec<u8>) {
        let packed = self.arguments.clear();
        for argument in arguments {
            match *argument {
                Argument::Number(value) => packed.number(value),
                Argument::Truth(value) => packed.number(value),
                Argument::Text(text) => packed.text(text),
            };
        }
        packed.call(name, false, out);
    }

    /// Tells whether every field was inside its record.
    pub fn sample(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        event: &Event,
        out: &mut Vec<u8>,
    ) -> bool {
        let tracepoint = event.tracepoint.as_ref();
        let is_whole = tracepoint.is_none_or(|it| self.tracepoint(item, sample, it, out));
        if event.is_general {
            let values = Values::of(sample, item.metadata(), self.dialect);
            let packed = self.arguments.clear();
            packed.text(item.record().bytes()).text(&event.attr);
            packed.text(&structure(sample, &values));
            if let Some(raw) = sample.fields.raw() {
                packed.text(raw);
            }
            packed.call(GENERAL.as_bytes(), false, out);
        }
        is_whole
    }

    fn tracepoint(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        tracepoint: &Tracepoint,
        out: &mut Vec<u8>,
    ) -> bool {
        let chain = self.chain.clear();
        self.stacks.walk(item, &mut self.places, |node| {
            let parts = u8::from(node.function.is_some()) | u8::from(node.image.is_some()) << 1;
            let (numbers, name) = node.function.map_or(([0; 3], &[][..]), |it| {
                ([it.start, it.end, it.binding.into()], it.name)
            });
            chain.number(parts).number(node.ip);
            chain
                .number(numbers[0])
                .number(numbers[1])
                .number(numbers[2]);
            chain.text(name).text(node.image.unwrap_or_default());
        });
        let (record, time) = (
            sample.fields.raw().unwrap_or_default(),
            values::time(sample),
        );
        // Each part of the context has 16 bits.
        let parts = tracepoint.common(record).map(|it| it as u16);
        let context = (parts.into_iter().rev()).fold(0, |all, it| all << 16 | u64::from(it));
        let packed = self.arguments.clear();
        packed.text(tracepoint.name.as_bytes()).number(context);
        packed.number(sample.cpu.map_or(u64::MAX, u64::from));
        packed
            .number(time / NANOS_PER_SECOND)
            .number(time % NANOS_PER_SECOND);
        packed
            .number(tracepoint.pid(record))
            .text(&item.task().comm);
        packed.text(&chain.bytes);
        let mut is_whole = true;
        for field in tracepoint.format.fields() {
            is_whole &= put_field(field, record, tracepoint.format.abi().endian(), packed).is_ok();
        }
        packed.call(tracepoint.function().as_bytes(), true, out);
        is_whole
    }
}

/// As in perf, an array of bytes is a string. Any other is the number that its field holds if that
/// is one word, which for dynamic data is the reference, and else 0.
fn put_field(
    field: &Field,
    record: &[u8],
    endian: Endian,
    out: &mut Packed,
) -> Result<(), OutOfRecord> {
    if matches!(field.kind(), Kind::Integer | Kind::Pointer) {
        let value = field.integer(record);
        out.number(events::as_passed(field, value.unwrap_or(0)));
        return value.map(drop);
    }
    let text = field.string(record);
    if field.element_size() == 1 && field.type_name().contains('[') {
        out.text(text.unwrap_or_default());
    } else {
        let own = record
            .get(field.offset()..)
            .and_then(|rest| rest.get(..field.size()));
        let word = own.filter(|own| matches!(own.len(), 1 | 2 | 4 | 8));
        let (bytes, add) = (word.unwrap_or_default().iter(), |all: u64, byte: &u8| {
            all << 8 | u64::from(*byte)
        });
        out.number(if endian == Endian::Big {
            bytes.fold(0, add)
        } else {
            bytes.rfold(0, add)
        });
    }
    text.map(drop)
}

/// The start of perf 6.1's `struct perf_sample`, which is what scripts unpack.
fn structure(sample: &Sample<'_>, values: &Values) -> Vec<u8> {
    let raw_size = sample.fields.raw().map_or(0, |raw| raw.len() as u32);
    let middle = [
        values.time,
        values.addr,
        values.id,
        values.stream_id,
        sample.period,
        values.weight.first,
        values.transaction,
        values.instructions,
        values.cycles,
    ];
    [
        &sample.ip.to_ne_bytes(),
        [sample.pid, sample.tid]
            .map(i32::to_ne_bytes)
            .as_flattened(),
        middle.map(u64::to_ne_bytes).as_flattened(),
        [values.cpu, raw_size].map(u32::to_ne_bytes).as_flattened(),
        [values.data_src, values.phys_addr]
            .map(u64::to_ne_bytes)
            .as_flattened(),
    ]
    .concat()
}
