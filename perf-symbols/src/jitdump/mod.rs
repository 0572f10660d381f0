//! `jit-PID.dump`: the functions that a JIT compiler made, and where and when it put them.
//!
//! The file holds the code of each function, so it is addressed like a library: by file offset.
//! Two functions that had one address at different times then never meet in a symbol table.

mod elf;
mod find;
mod lines;
mod records;

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gimli::RunTimeEndian;
use perf_buildid::archive::Key;

pub use self::lines::JitLine;
use crate::contents::Contents;
use crate::table::{Builder, Entry};
use crate::{Dialect, Miss, SourceLine, SymbolTable};

/// A jitdump file, as node's `--perf-prof` and Python's `-X perf_jit` write.
pub struct JitDump {
    contents: Contents,
    header: records::Header,
    index: records::Index,
    symbols: SymbolTable,
    /// How far the compiler has shifted the addresses of its lines.
    line_shift: u64,
    source: PathBuf,
    key: Key,
}

/// Where the parts of a function are in the file.
struct Parts {
    name: Range<usize>,
    code: Range<usize>,
    /// Its first run-time address, which its lines go by.
    address: u64,
    /// The compiler's number for it.
    number: u64,
    lines: Option<Range<usize>>,
    /// Those lines, once one has been asked for.
    rows: OnceLock<Box<[lines::Row]>>,
    unwinding: Option<Unwinding>,
}

#[derive(Clone)]
struct Unwinding {
    frames: Range<usize>,
    header: Range<usize>,
    /// How much of it follows the code in memory. If none, the code has frame pointers.
    mapped_size: u64,
}

/// A function's arrival at an address, when it is compiled or moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JitPlacement {
    /// The time on the compiler's clock.
    pub time: u64,
    /// The run-time address of its first byte.
    pub address: u64,
    /// Its index among the [`functions`](JitDump::functions).
    pub function: u32,
}

impl JitDump {
    /// Whether mapping this path is how a process announces a dump.
    ///
    /// ```
    /// assert!(perf_symbols::JitDump::is_named(b"/tmp/jit-7.dump"));
    /// assert!(!perf_symbols::JitDump::is_named(b"/tmp/jit-.dump"));
    /// ```
    pub fn is_named(path: &[u8]) -> bool {
        let stem = path.strip_suffix(b".dump").unwrap_or_default();
        let digits = stem.iter().rev().take_while(|it| it.is_ascii_digit());
        let (start, pid) = stem.split_at(stem.len() - digits.count());
        !pid.is_empty() && start.ends_with(b"/jit-")
    }

    /// Reads a dump of either byte order. Only a bad header is an error: of a file that is cut
    /// short or damaged later on, every function before that place is kept.
    pub fn parse(bytes: Vec<u8>, path: &Path) -> Result<Self, Miss> {
        Self::new(Contents::Owned(bytes), path)
    }

    fn new(contents: Contents, path: &Path) -> Result<Self, Miss> {
        let header = records::Header::parse(&contents).map_err(|it| Miss::corrupt(path, it))?;
        let index = records::Index::read(&contents, &header);
        let mut builder = Builder::new(Dialect::default(), true);
        builder.reserve(index.functions.len());
        for Parts { name, code, .. } in &index.functions {
            let entry = Entry::function(code.start as u64, code.len() as u64, 0);
            let added = builder.push_named(entry, &contents[name.clone()]);
            added.map_err(|full| full.miss(path))?;
        }
        let line_shift = lines::shift(&contents, &header, &index.functions);
        contents.release();
        Ok(Self {
            contents,
            header,
            index,
            symbols: builder.finish_latest_wins(),
            line_shift,
            source: path.into(),
            key: Key::default(),
        })
    }

    /// A symbol for each function, by file offset, with the function's index.
    pub fn symbols(&self) -> &SymbolTable {
        &self.symbols
    }

    /// The functions that have code, in the order of the file.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = JitFunction<'_>> {
        self.index.functions.iter().map(|parts| self.view(parts))
    }

    /// The function with this index.
    pub fn function(&self, index: u32) -> Option<JitFunction<'_>> {
        Some(self.view(self.index.functions.get(index as usize)?))
    }

    /// The function whose code is at this file offset.
    pub fn function_at(&self, offset: u64) -> Option<JitFunction<'_>> {
        self.function(self.symbols.lookup(offset)?.index)
    }

    /// The line that the code at this file offset came from.
    pub fn line(&self, offset: u64) -> Option<SourceLine<'_>> {
        let function = self.function_at(offset)?;
        let found = function.line_at(offset - function.offset)?;
        (!found.file.is_empty()).then(|| SourceLine::new(found.file, found.line))
    }

    fn view<'a>(&'a self, parts: &'a Parts) -> JitFunction<'a> {
        JitFunction {
            name: &self.contents[parts.name.clone()],
            code: &self.contents[parts.code.clone()],
            offset: parts.code.start as u64,
            number: parts.number,
            dump: self,
            parts,
        }
    }

    /// Every load and move, in order of time.
    pub fn placements(&self) -> &[JitPlacement] {
        &self.index.placements
    }

    /// The process id that the compiler knew itself by.
    pub fn pid(&self) -> u32 {
        self.header.pid
    }

    /// When the file was begun. V8 and Python take this one time from the wall clock.
    pub fn created(&self) -> u64 {
        self.header.created
    }

    /// Whether times are readings of the CPU's counter, not nanoseconds of `CLOCK_MONOTONIC`.
    pub fn counts_cycles(&self) -> bool {
        self.header.counts_cycles
    }

    /// The ELF number of the architecture.
    pub fn machine(&self) -> u16 {
        self.header.machine
    }

    /// Whether the machine that wrote it is big-endian.
    pub fn is_big_endian(&self) -> bool {
        self.header.endian == RunTimeEndian::Big
    }

    /// Whether the last record is incomplete, as when the process was killed or still runs.
    pub fn is_torn(&self) -> bool {
        self.index.is_torn
    }

    /// The first record that makes no sense.
    pub fn damage(&self) -> Option<Miss> {
        let (offset, cause) = self.index.damage?;
        let cause = format_args!("the record at {offset:#x} {cause}");
        Some(Miss::corrupt(&self.source, cause))
    }

    /// Where the file was found.
    pub fn source_path(&self) -> &Path {
        &self.source
    }
}

impl fmt::Debug for JitDump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, count) = (self.source.display(), self.index.functions.len());
        write!(f, "JitDump({path}, {count} functions)")
    }
}

/// A function in a [`JitDump`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct JitFunction<'a> {
    /// Its name, as the compiler wrote it.
    pub name: &'a [u8],
    /// Its instructions.
    pub code: &'a [u8],
    /// The file offset of those.
    pub offset: u64,
    /// The compiler's number for it.
    pub number: u64,
    dump: &'a JitDump,
    parts: &'a Parts,
}

impl<'a> JitFunction<'a> {
    /// Its `.eh_frame`, if it has one, and the distance from the start of the code at which that
    /// is meant to lie.
    pub fn eh_frame(&self) -> Option<(&'a [u8], u64)> {
        let unwinding = self.parts.unwinding.as_ref()?;
        let frames = &self.dump.contents[unwinding.frames.clone()];
        (unwinding.mapped_size > 0 && !frames.is_empty()).then_some((frames, self.padded_size()))
    }

    /// The size of its code together with the unwind data that follows that in memory.
    pub fn mapped_size(&self) -> u64 {
        match self.parts.unwinding.as_ref().map(|it| it.mapped_size) {
            Some(size @ 1..) => self.padded_size().saturating_add(size),
            _ => self.code.len() as u64,
        }
    }

    fn padded_size(&self) -> u64 {
        self.code.len().next_multiple_of(8) as u64
    }
}

impl fmt::Debug for JitFunction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x} {}", self.offset, self.name.escape_ascii())
    }
}
