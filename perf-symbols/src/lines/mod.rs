//! Source lines and inlined calls, from DWARF.
//!
//! Nothing is read before an address needs it: not a unit, nor its lines, nor the calls in one of
//! its functions. Each part is then kept in a `OnceLock`, so threads share one table and read
//! different parts of it at the same time.

mod file;
mod functions;
mod index;
mod placement;
mod rows;
mod saved;
mod source;
mod spans;
mod split;
mod table;
mod units;

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;

pub use file::SourceFile;
use placement::Placement;
pub(crate) use source::DebugSource;
use source::Finder;
pub use table::LineTable;

use crate::{Binary, Demangle, Kernel, Loader, Miss, demangle};
use perf_buildid::archive::Kind;

/// A line of source code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine<'a> {
    /// The path of the file on the machine that compiled it.
    pub file: &'a [u8],
    /// The number of the line, from 1. Code that belongs to no one line has 0.
    pub number: u32,
}

impl<'a> SourceLine<'a> {
    /// The line with this number in that file.
    pub fn new(file: &'a [u8], number: u32) -> Self {
        Self { file, number }
    }

    /// The file's whole path, or only its name.
    pub fn file_name(&self, full_path: bool) -> &'a [u8] {
        let slash = memchr::memrchr(b'/', self.file).filter(|_| !full_path);
        slash.map_or(self.file, |slash| &self.file[slash + 1..])
    }

    /// Appends `file:number`.
    pub fn write(&self, full_path: bool, out: &mut Vec<u8>) {
        out.extend_from_slice(self.file_name(full_path));
        out.push(b':');
        out.extend_from_slice(itoa::Buffer::new().format(self.number).as_bytes());
    }
}

/// A function that is running at some address, whether it was inlined or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFrame<'a> {
    /// Its name, mangled as a symbol's would be.
    pub function: Option<&'a [u8]>,
    /// The line that it has reached: for all but the innermost frame, that of a call.
    pub line: Option<SourceLine<'a>>,
    demangles: bool,
}

impl<'a> SourceFrame<'a> {
    /// The function's name, spelled as [`Symbol::name`](crate::Symbol::name) would.
    pub fn name(&self, style: Demangle) -> Option<Cow<'a, [u8]>> {
        let style = if self.demangles { style } else { Demangle::Off };
        self.function.map(|name| demangle(name, style))
    }
}

impl Loader {
    /// The lines of a program, library or module, by the same addresses as its symbols.
    ///
    /// They come from the files that supplied those, or else from a separate debug file with the
    /// same build id.
    pub fn lines(&self, binary: &Binary) -> Result<LineTable, Miss> {
        let id = binary.build_id.as_ref().or(binary.key.id.as_ref());
        let finder = Finder::new(self, &binary.debug, &binary.key.name, id)?;
        match binary.key.kind {
            Kind::Module => LineTable::new(finder, Placement::Module, self.options.demangle_kernel),
            _ => LineTable::new(finder, Placement::mapped(binary), true),
        }
    }

    /// The lines of a kernel whose symbols came from a vmlinux, by the same addresses.
    pub fn kernel_lines(&self, kernel: &Kernel) -> Result<LineTable, Miss> {
        let id = (kernel.debug.files.first()).and_then(|file| file.build_id.as_ref());
        let finder = Finder::new(
            self,
            &kernel.debug,
            kernel.source.as_os_str().as_bytes(),
            id,
        )?;
        let placement = Placement::Moved(kernel.shift);
        LineTable::new(finder, placement, self.options.demangle_kernel)
    }
}
