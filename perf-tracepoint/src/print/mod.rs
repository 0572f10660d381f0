//! The text of a record, by its format's `print fmt`.

mod compile;
mod operator;
mod pairs;
mod program;
mod run;
pub(crate) mod syntax;
mod template;

use std::collections::{BTreeSet, HashMap};

use self::program::Text;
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
    /// The text of each field that the `print fmt` converts by itself, by its offset.
    fields: HashMap<usize, Text>,
    foreign: BTreeSet<String>,
    error: Option<Error>,
}

impl Printer {
    /// Compiles the `print fmt`. If that fails, [`error`](Self::error) says why, and the text is
    /// that of [`write_pairs`](Self::write_pairs).
    pub fn new(format: &Format) -> Self {
        let mut printer = Self {
            abi: format.abi(),
            text: Text::literal(""),
            pairs: Text::literal(""),
            fields: HashMap::new(),
            foreign: BTreeSet::new(),
            error: None,
        };
        let text = match compile::compile(format) {
            Ok(compiled) => {
                (printer.fields, printer.foreign) = (compiled.fields, compiled.foreign);
                Some(compiled.text)
            }
            Err(error) => {
                printer.error = Some(error);
                None
            }
        };
        let pair = |(index, field): (usize, &Field)| {
            let lead = format!("{}{}=", if index == 0 { "" } else { " " }, field.name());
            (lead.into_bytes().into(), printer.field(field))
        };
        let pairs = format.fields().iter().enumerate().map(pair).collect();
        // Each piece is a small one, or part of a tree that was within the limits.
        printer.pairs = Text::small(program::TextNode::Sequence(pairs));
        printer.text = text.unwrap_or_else(|| printer.pairs.clone());
        printer
    }

    fn field(&self, field: &Field) -> Text {
        let is_number = matches!(field.kind(), crate::Kind::Integer | crate::Kind::Pointer);
        let converted = self.fields.get(&field.offset()).filter(|_| is_number);
        converted.cloned().unwrap_or_else(|| pairs::plain(field))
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
        run::run(&self.field(field), record, self.abi, kernel, out)
    }
}
