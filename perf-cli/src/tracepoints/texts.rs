//! The text of tracepoints' samples, with the kernel's names and one warning for each fault.

use std::sync::{Arc, Mutex, Once, PoisonError};

use bstr::ByteSlice;
use foldhash::HashMap;
use perf_format::{Attr, Container, CpuMode, EventType, Metadata};
use perf_session::{Images, Item, Resolver, Task};
use perf_tracepoint::{Format, Kernel, OutOfRecord, Printer, TracingData};

use super::{Memo, Tracepoints};
use crate::input::InputArgs;
use crate::terminal;

/// A worker forgets the symbols that it has looked up once it has this many.
const MAX_SYMBOLS: usize = 1 << 16;

/// What all workers share. A format is compiled when its first sample is met.
pub struct Texts {
    tracepoints: Tracepoints,
    input: String,
    /// perf leaves the kernel's functions as addresses in a stream.
    names_functions: bool,
    compiled: Mutex<HashMap<u64, Option<Arc<Compiled>>>>,
}

struct Compiled {
    format: Arc<Format>,
    printer: Printer,
    outside: Once,
}

impl Texts {
    pub fn new(input: &InputArgs, metadata: &Metadata) -> Self {
        Self {
            tracepoints: Tracepoints::new(metadata),
            input: input.name(),
            names_functions: metadata.container() != Container::Pipe,
            compiled: Mutex::default(),
        }
    }

    /// Leaves the kernel's functions as addresses, whatever the container.
    pub fn with_addresses(mut self) -> Self {
        self.names_functions = false;
        self
    }

    pub fn tracepoints(&self) -> &Tracepoints {
        &self.tracepoints
    }

    /// Whether a format is likely to name kernel functions, so that their table should load early.
    pub fn needs_symbols(&self) -> bool {
        let mut formats = self
            .tracepoints
            .data()
            .into_iter()
            .flat_map(TracingData::formats);
        self.names_functions
            && formats.any(|format| {
                ["%pS", "%ps", "%pF", "%pf"]
                    .iter()
                    .any(|form| format.print_fmt().contains_str(form))
            })
    }

    /// A writer for one worker of the session that has these images.
    pub fn writer(&self, images: Arc<Images>) -> Writer<'_> {
        let symbols = Symbols {
            images,
            resolver: None,
            known: HashMap::default(),
        };
        Writer {
            printers: Printers {
                texts: self,
                events: Vec::new(),
                symbols,
            },
            memo: Memo::new(),
        }
    }

    #[cold]
    fn compile(&self, metadata: &Metadata, event: usize) -> Option<Arc<Compiled>> {
        let event = &metadata.events()[event];
        if event.attr.kind != EventType::TRACEPOINT {
            return None;
        }
        let compile = || {
            let name = event.name.as_ref().map(|name| name.as_bstr().to_string());
            self.compile_or_warn(&event.attr, name).map(Arc::new)
        };
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        compiled
            .entry(event.attr.config)
            .or_insert_with(compile)
            .clone()
    }

    fn compile_or_warn(&self, attr: &Attr, name: Option<String>) -> Option<Compiled> {
        let name = name.or_else(|| self.tracepoints.name(attr));
        let name = name.unwrap_or_else(|| format!("tracepoint {}", attr.config));
        let format = self.tracepoints.require(attr);
        let format = format.inspect_err(|cause| {
            self.warn(format_args!("the fields of {name} are left out: {cause}"))
        });
        let (format, printer) = format
            .map(|format| (Arc::clone(format), Printer::new(format)))
            .ok()?;
        if let Some(error) = printer.error() {
            self.warn(format_args!(
                "{name} is shown as name=value, since its print fmt does not compile: {error}"
            ));
        }
        Some(Compiled {
            format,
            printer,
            outside: Once::new(),
        })
    }

    fn warn(&self, warning: std::fmt::Arguments<'_>) {
        terminal::message(format_args!("{}: warning: {warning}", self.input));
    }
}

/// Writes the samples of tracepoints, and nothing for any other item.
pub struct Writer<'a> {
    printers: Printers<'a>,
    memo: Memo<u8>,
}

impl Writer<'_> {
    /// The text of the `print fmt`.
    #[inline]
    pub fn write(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        let Some((event, record)) = payload(item) else {
            return;
        };
        let context = (event, item.task().stamp(CpuMode::Kernel));
        self.memo.append(context, record, out, |out| {
            self.printers.with(item, |own, record, kernel| {
                own.printer.write(record, kernel, out)
            });
        });
    }

    /// `name=value` for each field.
    pub fn write_pairs(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        self.printers.with(item, |own, record, kernel| {
            own.printer.write_pairs(record, kernel, out)
        });
    }

    /// One such value.
    pub fn write_field(&mut self, item: &Item<'_>, name: &str, out: &mut Vec<u8>) {
        self.printers
            .with(item, |own, record, kernel| match own.format.field(name) {
                Some(field) => own.printer.write_field(field, record, kernel, out),
                None => Ok(()),
            });
    }

    /// The bytes that tell one value of a field from another. A string ends with its NUL.
    pub fn write_content(&mut self, item: &Item<'_>, name: &str, out: &mut Vec<u8>) {
        self.printers.with(item, |own, record, _| {
            match own.format.field(name) {
                Some(field) if field.kind() == perf_tracepoint::Kind::String => {
                    out.extend(field.string(record)?.iter().chain([&0]))
                }
                Some(field) => out.extend_from_slice(field.bytes(record)?),
                None => {}
            }
            Ok(())
        });
    }
}

/// One worker's way to the shared printers, and to the kernel's names.
struct Printers<'a> {
    texts: &'a Texts,
    /// For each event that has been met, its printer if it has one.
    events: Vec<Option<Option<Arc<Compiled>>>>,
    symbols: Symbols,
}

impl Printers<'_> {
    #[inline]
    fn with(
        &mut self,
        item: &Item<'_>,
        write: impl FnOnce(&Compiled, &[u8], &mut dyn Kernel) -> Result<(), OutOfRecord>,
    ) {
        let Some((event, record)) = payload(item) else {
            return;
        };
        if self.events.len() <= event {
            self.events.resize(event + 1, None);
        }
        let Some(own) =
            self.events[event].get_or_insert_with(|| self.texts.compile(item.metadata(), event))
        else {
            return;
        };
        let mut kernel = Running {
            data: self.texts.tracepoints.data(),
            task: self.texts.names_functions.then(|| item.task()),
            symbols: &mut self.symbols,
        };
        if let Err(fault) = write(own, record, &mut kernel) {
            let (system, name) = (own.format.system(), own.format.name());
            let warn = || {
                self.texts.warn(format_args!(
                    "a field of {system}:{name} is not read: {fault}"
                ))
            };
            own.outside.call_once(warn);
        }
    }
}

#[inline]
fn payload<'a>(item: &Item<'a>) -> Option<(usize, &'a [u8])> {
    let sample = item.sample()?;
    Some((sample.event, sample.fields.raw()?))
}

/// The start and the name of a function.
type Function = (u64, Box<[u8]>);

struct Symbols {
    images: Arc<Images>,
    resolver: Option<Resolver>,
    /// By the stamp of the kernel's mappings, and address.
    known: HashMap<(u64, u64), Option<Function>>,
}

/// The kernel at the time of a sample.
struct Running<'a> {
    data: Option<&'a TracingData>,
    /// None if its symbols are not to be used.
    task: Option<&'a Task>,
    symbols: &'a mut Symbols,
}

impl Kernel for Running<'_> {
    fn symbol(&mut self, address: u64) -> Option<(u64, &[u8])> {
        let Symbols {
            images,
            resolver,
            known,
        } = &mut *self.symbols;
        let Some(task) = self.task else {
            return self.data?.kallsyms().find(address);
        };
        if known.len() == MAX_SYMBOLS {
            known.clear();
        }
        let look_up = || {
            let resolver = resolver.get_or_insert_with(|| Resolver::new(Arc::clone(images)));
            let place = resolver.locate(task, CpuMode::Kernel, address);
            let (image, symbol) = place.image.zip(place.symbol)?;
            let offset = place
                .address
                .wrapping_sub(images.symbols(image)?.get(symbol)?.start);
            Some((
                address.wrapping_sub(offset),
                images.symbol_name(image, symbol).into(),
            ))
        };
        match known
            .entry((task.stamp(CpuMode::Kernel), address))
            .or_insert_with(look_up)
        {
            Some((start, name)) => Some((*start, name)),
            None => self.data?.kallsyms().find(address),
        }
    }

    fn string(&mut self, address: u64) -> Option<&[u8]> {
        self.data?.printk().get(address)
    }
}
