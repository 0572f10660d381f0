//! Tracing data: the copy of tracefs that perf and trace-cmd keep in a recording.

use std::collections::HashMap;
use std::sync::Arc;

use bstr::ByteSlice;
use nom::Parser;
use nom::bytes::complete::{tag, take_until};
use nom::combinator::map_res;
use nom::multi::length_data;
use nom::number::{self, Endianness};
use nom::sequence::{preceded, terminated};

use crate::format::identity;
use crate::{
    Abi, CommandLines, Compat, Endian, Error, EventHeader, Format, Kallsyms, PageHeader,
    PrintkStrings,
};

pub(crate) const MAGIC: &[u8] = b"\x17\x08\x44tracing";

/// A record's `common_type` has 16 bits.
const MAX_FORMATS: usize = 1 << 16;
/// A subsystem is a directory, and every one of its formats keeps the name.
const MAX_SYSTEM_NAME: usize = 255;

/// A format whose layout cannot be used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BrokenFormat {
    /// Its subsystem.
    pub system: String,
    /// Its name, if that much was read.
    pub name: Option<String>,
    /// Its id, if that much was read.
    pub id: Option<u64>,
    /// What is wrong with it.
    pub error: Error,
}

/// The formats of a recording's tracepoints, and the tables that their text draws on.
#[derive(Clone, Debug)]
pub struct TracingData {
    abi: Abi,
    page_size: u32,
    page_header: Option<PageHeader>,
    event_header: Option<EventHeader>,
    formats: Vec<Arc<Format>>,
    by_id: HashMap<u64, usize>,
    broken: Vec<BrokenFormat>,
    kallsyms: Kallsyms,
    printk: PrintkStrings,
    command_lines: CommandLines,
    damage: Option<Error>,
}

impl TracingData {
    /// Parses tracing data. It fails only if the data ends before its formats begin: later
    /// trouble is kept in [`damage`](Self::damage) and [`broken`](Self::broken).
    pub fn parse(bytes: &[u8], compat: Compat) -> Result<Self, Error> {
        let mut input = Input {
            size: bytes.len(),
            rest: bytes,
            order: Endianness::Little,
        };
        input.read("its signature", tag(MAGIC))?;
        let version = input.name("a version")?;
        let (big, long_size) = input.read("a word size", (number::u8(), number::u8()))?;
        let endian = if big == 0 {
            Endian::Little
        } else {
            Endian::Big
        };
        input.order = if big == 0 {
            Endianness::Little
        } else {
            Endianness::Big
        };
        let page_size = input.count("a page size")?;

        // The size above is the recorder's, which may be a 32-bit program on a 64-bit kernel.
        let recorder = Abi::new(endian, long_size.into());
        let page_header = PageHeader::parse(input.named_file("header_page")?, recorder);
        let kernel = page_header
            .as_ref()
            .map(|page| Abi::new(endian, page.commit.size()));
        let mut data = Self {
            abi: kernel.unwrap_or(recorder),
            page_size,
            page_header,
            event_header: EventHeader::parse(input.named_file("header_event")?),
            formats: Vec::new(),
            by_id: HashMap::new(),
            broken: Vec::new(),
            kallsyms: Kallsyms::default(),
            printk: PrintkStrings::default(),
            command_lines: CommandLines::default(),
            damage: None,
        };
        data.damage = data.read_rest(&mut input, version != b"0.5", compat).err();
        Ok(data)
    }

    fn read_rest(
        &mut self,
        input: &mut Input<'_>,
        has_names: bool,
        compat: Compat,
    ) -> Result<(), Error> {
        self.read_system(input, "ftrace", compat)?;
        for _ in 0..input.count("the number of subsystems")? {
            let system = input.name("the name of a subsystem")?;
            if system.len() > MAX_SYSTEM_NAME {
                return Err(Error::limit(MAX_SYSTEM_NAME, "bytes in a subsystem's name"));
            }
            self.read_system(input, &system.to_str_lossy(), compat)?;
        }
        self.kallsyms = Kallsyms::parse(input.short_file("the kernel's symbols")?);
        self.printk = PrintkStrings::parse(input.short_file("the printk strings")?);
        if has_names {
            self.command_lines = CommandLines::parse(input.file("the saved command lines")?);
        }
        Ok(())
    }

    fn read_system(
        &mut self,
        input: &mut Input<'_>,
        system: &str,
        compat: Compat,
    ) -> Result<(), Error> {
        for _ in 0..input.count("the number of formats")? {
            if self.formats.len() + self.broken.len() == MAX_FORMATS {
                return Err(Error::limit(MAX_FORMATS, "formats"));
            }
            let text = input.file("a whole format")?;
            match Format::parse(system, text, self.abi, compat) {
                Ok(format) => {
                    self.by_id.entry(format.id()).or_insert(self.formats.len());
                    self.formats.push(Arc::new(format));
                }
                Err(error) => {
                    let ((name, id), system) = (identity(text), system.to_owned());
                    self.broken.push(BrokenFormat {
                        system,
                        name,
                        id,
                        error,
                    });
                }
            }
        }
        Ok(())
    }

    /// The kernel's byte order and word size.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// The size of a page of memory.
    pub fn page_size(&self) -> u32 {
        self.page_size
    }

    /// The layout of a ring buffer page, unless that was left empty.
    pub fn page_header(&self) -> Option<&PageHeader> {
        self.page_header.as_ref()
    }

    /// The layout of an event's header in the ring buffer, unless that was left empty.
    pub fn event_header(&self) -> Option<&EventHeader> {
        self.event_header.as_ref()
    }

    /// The formats, in the order they are stored.
    pub fn formats(&self) -> &[Arc<Format>] {
        &self.formats
    }

    /// The format with this id.
    pub fn format(&self, id: u64) -> Option<&Arc<Format>> {
        self.by_id.get(&id).map(|index| &self.formats[*index])
    }

    /// The formats that are left out of [`formats`](Self::formats).
    pub fn broken(&self) -> &[BrokenFormat] {
        &self.broken
    }

    /// The kernel's symbols.
    pub fn kallsyms(&self) -> &Kallsyms {
        &self.kallsyms
    }

    /// The kernel's constant strings.
    pub fn printk(&self) -> &PrintkStrings {
        &self.printk
    }

    /// The names of threads.
    pub fn command_lines(&self) -> &CommandLines {
        &self.command_lines
    }

    /// Why reading stopped early, if it did. Everything before that place is kept.
    pub fn damage(&self) -> Option<&Error> {
        self.damage.as_ref()
    }
}

struct Input<'a> {
    size: usize,
    rest: &'a [u8],
    order: Endianness,
}

impl<'a> Input<'a> {
    fn read<T>(
        &mut self,
        expected: &'static str,
        mut parser: impl Parser<&'a [u8], Output = T, Error = ()>,
    ) -> Result<T, Error> {
        let offset = self.size - self.rest.len();
        let parsed = parser.parse_complete(self.rest);
        let (rest, value) = parsed.map_err(|_| Error::Data { offset, expected })?;
        self.rest = rest;
        Ok(value)
    }

    fn name(&mut self, expected: &'static str) -> Result<&'a [u8], Error> {
        self.read(expected, terminated(take_until("\0"), tag("\0")))
    }

    fn count(&mut self, expected: &'static str) -> Result<u32, Error> {
        self.read(expected, number::u32(self.order))
    }

    fn short_file(&mut self, expected: &'static str) -> Result<&'a [u8], Error> {
        self.read(expected, length_data(number::u32(self.order)))
    }

    fn file(&mut self, expected: &'static str) -> Result<&'a [u8], Error> {
        self.read(
            expected,
            length_data(map_res(number::u64(self.order), usize::try_from)),
        )
    }

    fn named_file(&mut self, name: &'static str) -> Result<&'a [u8], Error> {
        self.read(name, preceded(tag(name), tag("\0")))?;
        self.file(name)
    }
}
