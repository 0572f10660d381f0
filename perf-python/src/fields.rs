//! The fields of tracepoints as cells and columns.

use std::sync::Arc;

use perf_format::{Attr, EventType, Feature, Metadata};
use perf_tracepoint::{Compat, Field, Format, Kind, TracingData, Value};

use crate::cell::{Cell, Shape};
use crate::column::Common;

/// What sets a field's column apart from the common one of the same name.
pub const PREFIX: &str = "field_";

/// The formats in a recording.
pub struct Formats(Option<TracingData>);

impl Formats {
    pub fn new(metadata: &Metadata) -> Self {
        let bytes = metadata.features().raw(Feature::TRACING_DATA);
        Self(bytes.and_then(|bytes| TracingData::parse(bytes, Compat::LATEST).ok()))
    }

    pub fn of(&self, attr: &Attr) -> Option<&Arc<Format>> {
        let data = self
            .0
            .as_ref()
            .filter(|_| attr.kind == EventType::TRACEPOINT)?;
        data.format(attr.config)
    }
}

pub fn column_name(field: &Field) -> String {
    match field.name() {
        name if Common::named(name).is_some() => format!("{PREFIX}{name}"),
        name => name.into(),
    }
}

pub fn shape(field: &Field) -> Shape {
    match field.kind() {
        // An unsigned number of under 64 bits fits too, and can then be subtracted.
        Kind::Integer if field.is_signed() || field.element_size() < 8 => Shape::Int64,
        Kind::Integer | Kind::Pointer => Shape::UInt64,
        Kind::String => Shape::Text,
        Kind::CpuMask => Shape::List(&Shape::Int64),
        Kind::Array if field.element_size() == 1 && !field.is_signed() => Shape::Bytes,
        Kind::Array if field.is_signed() || field.element_size() < 8 => Shape::List(&Shape::Int64),
        Kind::Array => Shape::List(&Shape::UInt64),
        _ => Shape::Bytes,
    }
}

/// Null if the payload is too short for the field.
#[inline]
pub fn cell(field: &Field, payload: &[u8]) -> Cell {
    match field.value(payload) {
        Ok(Value::Unsigned(word) | Value::Pointer(word)) => Cell::Word(word),
        Ok(Value::Signed(number)) => Cell::Word(number.cast_unsigned()),
        Ok(Value::String(text)) => Cell::Bytes(text.into()),
        Ok(Value::CpuMask(cpus)) => {
            Cell::List(cpus.iter().map(|cpu| Cell::Word(cpu as u64)).collect())
        }
        Ok(Value::Array(array)) if shape(field) != Shape::Bytes => {
            Cell::List(array.iter().map(Cell::Word).collect())
        }
        _ => (field.bytes(payload)).map_or(Cell::Null, |bytes| Cell::Bytes(bytes.into())),
    }
}
