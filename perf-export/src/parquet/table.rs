//! One Parquet file, filled a row at a time.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, Type, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// The rows that are held in memory, and that a reader can skip or share out as one.
const GROUP_ROWS: usize = 1 << 17;

/// A value, which must be of its column's type. Only an optional column takes `None`.
pub(super) enum Cell<'a> {
    Number(Option<i64>),
    Flag(bool),
    Text(Option<&'a Text>),
}

/// A string that is cheap to repeat.
pub(super) struct Text(ByteArray);

impl Text {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self(text.as_ref().into())
    }
}

/// Only the list of its type is used.
#[derive(Default)]
struct Column {
    numbers: Vec<i64>,
    flags: Vec<bool>,
    texts: Vec<ByteArray>,
    /// For each row, 1 if it has a value.
    levels: Vec<i16>,
}

pub(super) struct Table<W: Write + Send> {
    /// A table that is not wanted has none.
    file: Option<SerializedFileWriter<W>>,
    columns: Vec<Column>,
    rows: usize,
}

impl<W: Write + Send> Table<W> {
    /// `schema` is in Parquet's own notation.
    pub fn new(schema: &str, out: Option<W>) -> io::Result<Self> {
        let schema = Arc::new(parse_message_type(schema)?);
        let mut properties = WriterProperties::builder()
            .set_created_by(concat!("ferf version ", env!("CARGO_PKG_VERSION")).into())
            .set_compression(Compression::ZSTD(ZstdLevel::default()));
        let fields = schema.get_fields();
        // Times rise and ids lie close together, so differences are small and need no look-up.
        for field in fields
            .iter()
            .filter(|it| it.get_physical_type() == Type::INT64)
        {
            properties = properties
                .set_column_dictionary_enabled(field.name().into(), false)
                .set_column_encoding(field.name().into(), Encoding::DELTA_BINARY_PACKED);
        }
        let columns = fields.iter().map(|_| Column::default()).collect();
        let file = |out| SerializedFileWriter::new(out, schema, properties.build().into());
        Ok(Self {
            file: out.map(file).transpose().map_err(cause)?,
            columns,
            rows: 0,
        })
    }

    #[inline]
    pub fn add<const N: usize>(&mut self, row: [Cell<'_>; N]) -> io::Result<()> {
        if self.file.is_none() {
            return Ok(());
        }
        debug_assert_eq!(N, self.columns.len());
        for (column, cell) in self.columns.iter_mut().zip(row) {
            let is_null = matches!(cell, Cell::Number(None) | Cell::Text(None));
            column.levels.push((!is_null).into());
            match cell {
                Cell::Number(number) => column.numbers.extend(number),
                Cell::Flag(flag) => column.flags.push(flag),
                Cell::Text(text) => column.texts.extend(text.map(|text| text.0.clone())),
            }
        }
        self.rows += 1;
        if self.rows == GROUP_ROWS {
            self.write_group().map_err(cause)?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let Some(file) = self.file.as_mut().filter(|_| self.rows > 0) else {
            return Ok(());
        };
        let descriptions = file.schema_descr().columns().to_vec();
        let mut group = file.next_row_group()?;
        for (column, description) in self.columns.iter_mut().zip(descriptions) {
            let Some(mut out) = group.next_column()? else {
                break;
            };
            let levels = (description.max_def_level() > 0).then_some(&column.levels[..]);
            match description.physical_type() {
                Type::INT64 => {
                    (out.typed::<Int64Type>()).write_batch(&column.numbers, levels, None)
                }
                Type::BOOLEAN => (out.typed::<BoolType>()).write_batch(&column.flags, levels, None),
                _ => (out.typed::<ByteArrayType>()).write_batch(&column.texts, levels, None),
            }?;
            out.close()?;
            column.numbers.clear();
            column.flags.clear();
            column.texts.clear();
            column.levels.clear();
        }
        self.rows = 0;
        group.close().map(drop)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_group().map_err(cause)?;
        let Some(mut file) = self.file else {
            return Ok(());
        };
        file.finish().map_err(cause)?;
        file.inner_mut().flush()
    }
}

/// Keeps the kind of an output's own error, such as a closed pipe.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => match inner.downcast::<io::Error>() {
            Ok(error) => *error,
            Err(other) => io::Error::other(other),
        },
        other => other.into(),
    }
}
