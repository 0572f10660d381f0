//! The text of a record, by its format's `print fmt`.

mod compile;
mod operator;
mod pairs;
mod program;
mod run;
pub(crate) mod syntax;
mod tables;
mod template;

use std::collections::{BTreeSet, HashMap};

use self::program::Text;
pub use self::tables::Table;
use crate::{Abi, Error, Field, Format, OutOfRecord, TracingData};

/// What the text of a record needs to know of the kernel that made it.
///
/// `()` knows nothing, and `&TracingData` knows what the tracing data holds. An address that has
/// no answer is printed as a number.
pub trait Kernel {
    /// The start and the name of the function that holds `address`, for `%pS` and `%ps`.
    fn symbol(&mut self, address: u64) -> Option<(u64, &[u8])>;

    /// The constant string at `address`, for a pointer that is printed with `%s`.
    fn string(&mut self, address: u64) -> Option<&[u8]>;
}

impl Kernel for () {
    fn symbol(&mut self, _: u64) -> Option<(u64, &[u8])> {
        None
    }

    fn string(&mut self, _: u64) -> Option<&[u8]> {
        None
    }
}

impl Kernel for &TracingData {
    fn symbol(&mut self, address: u64) -> Option<(u64, &[u8])> {
        self.kallsyms().find(address)
    }

    fn string(&mut self, address: u64) -> Option<&[u8]> {
        self.printk().get(address)
    }
}

/// A format's `print fmt`, compiled. Threads can share it.
///
/// Each method that writes appends to `out`. A value that is outside the record is not read: the
/// text has `[outside the record]` in its place and goes on, and the first such fault is returned.
#[derive(Clone, Debug)]
pub struct Printer {
    abi: Abi,
    text: Text,
    pairs: Text,
    /// The text of each field by itself, in order of their offsets.
    values: Vec<(Field, Text)>,
    foreign: BTreeSet<String>,
    error: Option<Error>,
}

impl Printer {
    /// Compiles the `print fmt`. If that fails, [`error`](Self::error) says why, and the text is
    /// that of [`write_pairs`](Self::write_pairs).
    pub fn new(format: &Format) -> Self {
        let (text, conversions, foreign, error) = match compile::compile(format) {
            Ok(compiled) => (Some(compiled.text), compiled.fields, compiled.foreign, None),
            Err(error) => (None, HashMap::new(), BTreeSet::new(), Some(error)),
        };
        let value = |field: &Field| match conversions.get(&field.offset()) {
            Some(text) if field.is_number() => (field.clone(), text.clone()),
            _ => (field.clone(), pairs::plain(field)),
        };
        let mut values: Vec<_> = format.fields().iter().map(value).collect();
        let pairs = pairs::named(&values);
        values.extend(format.common_fields().iter().map(value));
        values.sort_by_key(|(field, _)| field.offset());
        Self {
            abi: format.abi(),
            text: text.unwrap_or_else(|| pairs.clone()),
            pairs,
            values,
            foreign,
            error,
        }
    }

    /// Why the `print fmt` does not compile, if it does not.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// The constants, variables, types and functions in the `print fmt` that only the kernel
    /// knows, in order of their names. They count as 0, and a call prints its name and arguments.
    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.foreign.iter().map(String::as_str)
    }

    /// Writes the text of a record.
    #[inline]
    pub fn write(
        &self,
        record: &[u8],
        kernel: &mut dyn Kernel,
        out: &mut Vec<u8>,
    ) -> Result<(), OutOfRecord> {
        run::run(&self.text, record, self.abi, kernel, out)
    }

    /// Writes `name=value` for each of the event's own fields, with spaces between them.
    pub fn write_pairs(
        &self,
        record: &[u8],
        kernel: &mut dyn Kernel,
        out: &mut Vec<u8>,
    ) -> Result<(), OutOfRecord> {
        run::run(&self.pairs, record, self.abi, kernel, out)
    }

    /// Writes the value of one of the format's fields: by its conversion if it is an argument of
    /// the `print fmt` by itself, and else by its type.
    pub fn write_field(
        &self,
        field: &Field,
        record: &[u8],
        kernel: &mut dyn Kernel,
        out: &mut Vec<u8>,
    ) -> Result<(), OutOfRecord> {
        let first = (self.values).partition_point(|(own, _)| own.offset() < field.offset());
        let text = match self.values[first..].iter().find(|(own, _)| own == field) {
            Some((_, text)) => text,
            None => &pairs::plain(field),
        };
        run::run(text, record, self.abi, kernel, out)
    }
}
