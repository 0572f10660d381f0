//! From cells to Arrow's arrays.

use std::sync::Arc;

use arrow_buffer::{Buffer, NullBufferBuilder};
use arrow_data::{ArrayData, ArrayDataBuilder};
use arrow_schema::{DataType, Field};

use crate::cell::{Cell, Names, Shape, text};

/// The columns of a table, or the members of a structure.
pub struct Members {
    builders: Vec<(String, Builder)>,
    rows: usize,
}

impl Members {
    pub fn new(layout: &[(impl AsRef<str>, Shape)]) -> Self {
        let builders = layout
            .iter()
            .map(|(name, shape)| (name.as_ref().into(), Builder::new(*shape)));
        Self {
            builders: builders.collect(),
            rows: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Adds whole rows.
    pub fn extend(&mut self, cells: &[Cell]) {
        let width = self.builders.len();
        for (index, (_, builder)) in self.builders.iter_mut().enumerate() {
            cells
                .chunks_exact(width)
                .for_each(|row| builder.push(&row[index]));
        }
        self.rows += cells.len() / width;
    }

    pub fn finish(self, names: &Names) -> ArrayData {
        let finished = self.builders.into_iter().map(|(name, builder)| {
            let array = builder.finish(names);
            (Field::new(name, array.data_type().clone(), true), array)
        });
        let (fields, arrays): (Vec<_>, Vec<_>) = finished.unzip();
        build(
            ArrayData::builder(DataType::Struct(fields.into()))
                .len(self.rows)
                .child_data(arrays),
        )
    }
}

struct Builder {
    nulls: NullBufferBuilder,
    values: Values,
}

enum Values {
    Bits(Vec<bool>),
    Narrow(Vec<i32>),
    Wide(DataType, Vec<u64>),
    Names(Dictionary),
    Bytes(Strings),
    /// Where each list ends, and the items of them all.
    List(Vec<i64>, Box<Builder>),
    Rows(Vec<i64>, Members),
}

impl Builder {
    fn new(shape: Shape) -> Self {
        let values = match shape {
            Shape::Bool => Values::Bits(Vec::new()),
            Shape::Int32 => Values::Narrow(Vec::new()),
            Shape::Int64 => Values::Wide(DataType::Int64, Vec::new()),
            Shape::UInt64 => Values::Wide(DataType::UInt64, Vec::new()),
            Shape::Name => Values::Names(Dictionary::default()),
            Shape::Text => Values::Bytes(Strings::new(DataType::LargeUtf8)),
            Shape::Bytes => Values::Bytes(Strings::new(DataType::LargeBinary)),
            Shape::List(item) => Values::List(vec![0], Self::new(*item).into()),
            Shape::Rows(_, members) => Values::Rows(vec![0], Members::new(members)),
        };
        Self {
            nulls: NullBufferBuilder::new(0),
            values,
        }
    }

    #[inline]
    fn push(&mut self, cell: &Cell) {
        let (word, bytes, items): (_, &[u8], &[Cell]) = match cell {
            Cell::Null => (None, &[], &[]),
            Cell::Word(word) => (Some(*word), &[], &[]),
            Cell::Bytes(bytes) => (None, bytes, &[]),
            Cell::List(items) => (None, &[], items),
        };
        self.nulls.append(!matches!(cell, Cell::Null));
        match &mut self.values {
            Values::Bits(bits) => bits.push(word == Some(1)),
            Values::Narrow(numbers) => numbers.push(word.unwrap_or(0) as i32),
            Values::Wide(_, numbers) => numbers.push(word.unwrap_or(0)),
            Values::Names(dictionary) => dictionary.push(word),
            Values::Bytes(strings) => strings.push(bytes),
            Values::List(ends, builder) => {
                items.iter().for_each(|item| builder.push(item));
                ends.push(builder.nulls.len() as i64);
            }
            Values::Rows(ends, members) => {
                members.extend(items);
                ends.push(members.rows as i64);
            }
        }
    }

    fn finish(self, names: &Names) -> ArrayData {
        let flat = |kind, buffer| ArrayData::builder(kind).add_buffer(buffer);
        let list = |ends: Vec<i64>, items: ArrayData| {
            let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            flat(DataType::LargeList(item), Buffer::from_vec(ends)).add_child_data(items)
        };
        let array = match self.values {
            Values::Bits(bits) => flat(DataType::Boolean, bits.into_iter().collect()),
            Values::Narrow(numbers) => flat(DataType::Int32, Buffer::from_vec(numbers)),
            Values::Wide(kind, numbers) => flat(kind, Buffer::from_vec(numbers)),
            Values::Names(dictionary) => dictionary.finish(names),
            Values::Bytes(strings) => strings.finish(),
            Values::List(ends, builder) => list(ends, builder.finish(names)),
            Values::Rows(ends, members) => list(ends, members.finish(names)),
        };
        build(array.len(self.nulls.len()).nulls(self.nulls.build()))
    }
}

fn build(array: ArrayDataBuilder) -> ArrayData {
    array
        .build()
        .expect("the buffers are made to fit their type")
}

struct Strings {
    kind: DataType,
    ends: Vec<i64>,
    bytes: Vec<u8>,
}

impl Strings {
    fn new(kind: DataType) -> Self {
        Self {
            kind,
            ends: vec![0],
            bytes: Vec::new(),
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        match self.kind {
            DataType::LargeUtf8 => self.bytes.extend_from_slice(text(bytes).as_bytes()),
            _ => self.bytes.extend_from_slice(bytes),
        }
        self.ends.push(self.bytes.len() as i64);
    }

    fn finish(self) -> ArrayDataBuilder {
        let array = ArrayData::builder(self.kind).len(self.ends.len() - 1);
        array.buffers(vec![
            Buffer::from_vec(self.ends),
            Buffer::from_vec(self.bytes),
        ])
    }
}

/// Its entries are in order of first use, which does not depend on the number of threads.
#[derive(Default)]
struct Dictionary {
    keys: Vec<i32>,
    /// The number in [`Names`] of each entry.
    entries: Vec<u64>,
    /// The key of each such number.
    key_of: Vec<Option<i32>>,
}

impl Dictionary {
    #[inline]
    fn push(&mut self, name: Option<u64>) {
        let key = name.map_or(0, |name| {
            if self.key_of.len() <= name as usize {
                self.key_of.resize(name as usize + 1, None);
            }
            *self.key_of[name as usize].get_or_insert_with(|| {
                self.entries.push(name);
                self.entries.len() as i32 - 1
            })
        });
        self.keys.push(key);
    }

    fn finish(self, names: &Names) -> ArrayDataBuilder {
        let mut texts = Strings::new(DataType::LargeUtf8);
        (self.entries.iter()).for_each(|name| texts.push(names.text(*name).as_bytes()));
        let kind = DataType::Dictionary(DataType::Int32.into(), DataType::LargeUtf8.into());
        let array = ArrayData::builder(kind).add_buffer(Buffer::from_vec(self.keys));
        array.add_child_data(build(texts.finish()))
    }
}
