//! The files and other sources of code that a recording's addresses point into.

mod catalog;
mod code;
mod embedded;
mod lines;
mod names;
mod texts;
mod unwind;

use std::borrow::Cow;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub(crate) use catalog::Catalog;
pub(crate) use embedded::Embedded;
pub(crate) use names::is_kernel_mapping;
use perf_format::record::Inode;
use perf_symbols::{
    Binary, BuildId, Code, Demangle, JitDump, Kernel, KernelQuery, Loader, Mapper, Miss,
    SymbolTable,
};
pub use texts::TextId;

/// The index of an image, in order of first mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ImageId(pub(crate) u32);

impl ImageId {
    /// A small number, for use as an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an image is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImageKind {
    /// An executable, library or other file that a process mapped.
    File,
    /// The code that the kernel maps into every process.
    Vdso,
    /// A process's executable anonymous memory, named by its `/tmp/perf-PID.map` or by the
    /// recording itself.
    Jit,
    /// The functions in a jitdump file, each of which is mapped by itself.
    JitDump,
    /// Other anonymous memory.
    Anonymous,
    /// The core of the kernel.
    Kernel,
    /// A kernel module.
    Module,
    /// A BPF program, or other code that the kernel made at run time.
    Generated,
}

/// Where an image's symbols come from.
enum Source {
    Nowhere,
    Binary(Box<[u8]>, Box<Mapper>),
    JitMap,
    JitDump(Box<Mapper>),
    Embedded(Vec<embedded::Part>),
    Kernel(Box<KernelQuery>),
    Module {
        mapped: Range<u64>,
        kernel: Option<ImageId>,
    },
    /// One function, which the image is named after.
    Itself {
        start: u64,
        size: u64,
    },
}

enum Symbols {
    Binary(Binary),
    Kernel(Kernel),
    JitDump(Box<JitDump>),
    Table(SymbolTable),
}

/// A source of code, which perf calls a DSO.
pub struct Image {
    kind: ImageKind,
    name: Box<[u8]>,
    short_name: Box<[u8]>,
    long_name: Box<[u8]>,
    inode: Option<Inode>,
    /// A stream can bring the id after the mapping.
    build_id: OnceLock<BuildId>,
    source: Source,
    symbols: OnceLock<Result<Symbols, Option<Miss>>>,
    lines: OnceLock<lines::Lines>,
    unwind: OnceLock<unwind::Table>,
    code: OnceLock<Option<Box<Code>>>,
}

impl Image {
    fn new(kind: ImageKind, name: &[u8], source: Source) -> Self {
        Self {
            kind,
            name: name.into(),
            short_name: names::base_name(name).into(),
            long_name: name.into(),
            inode: None,
            build_id: OnceLock::new(),
            source,
            symbols: OnceLock::new(),
            lines: OnceLock::new(),
            unwind: OnceLock::new(),
            code: OnceLock::new(),
        }
    }

    /// What it is.
    #[inline]
    pub fn kind(&self) -> ImageKind {
        self.kind
    }

    /// The name that `script` prints: usually the path.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The name that `report` prints, such as `libc.so.6`, `[ext4]` or `[JIT] tid 7`.
    pub fn short_name(&self) -> &[u8] {
        &self.short_name
    }

    /// The path where there is one. For the kernel, that of its vmlinux once it is loaded.
    pub fn long_name(&self) -> &[u8] {
        match self.symbols.get() {
            Some(Ok(Symbols::Kernel(kernel))) => {
                kernel.source_path().map(|path| path.as_os_str().as_bytes())
            }
            _ => None,
        }
        .unwrap_or(&self.long_name)
    }

    /// The long name that the recording gives it, whatever was found on this machine.
    pub fn recorded_name(&self) -> &[u8] {
        &self.long_name
    }

    /// The build id that the recording gives it.
    pub fn build_id(&self) -> Option<&BuildId> {
        self.build_id.get()
    }

    /// The device and inode that it was first mapped from.
    pub fn inode(&self) -> Option<Inode> {
        self.inode
    }
}

/// A name as [`Settings::one_line_names`](crate::Settings::one_line_names) has it.
#[inline]
pub(crate) fn spelled(name: Cow<'_, [u8]>, on_one_line: bool) -> Cow<'_, [u8]> {
    match on_one_line && name.contains(&b'\n') {
        true => Vec::from_iter(name.split(|byte| *byte == b'\n'))
            .join(&b"\\x0a"[..])
            .into(),
        false => name,
    }
}

/// Every image of a session so far. Their symbols are loaded on first use, by whichever thread.
pub struct Images {
    list: boxcar::Vec<Image>,
    loader: Loader,
    pub(crate) demangle: Demangle,
    one_line_names: bool,
    texts: texts::Texts,
    load_nanos: AtomicU64,
}

impl Images {
    pub(crate) fn new(loader: Loader, demangle: Demangle, one_line_names: bool) -> Self {
        Self {
            list: boxcar::Vec::new(),
            loader,
            demangle,
            one_line_names,
            texts: texts::Texts::default(),
            load_nanos: AtomicU64::new(0),
        }
    }

    fn add(&self, mut image: Image) -> ImageId {
        for name in [&mut image.name, &mut image.short_name] {
            if let Cow::Owned(changed) = spelled(Cow::Borrowed(name), self.one_line_names) {
                *name = changed.into();
            }
        }
        ImageId(self.list.push(image) as u32)
    }

    /// The image with this id, which must come from the same session.
    #[inline]
    pub fn get(&self, id: ImageId) -> &Image {
        &self.list[id.index()]
    }

    /// The images in order of first mapping.
    pub fn iter(&self) -> impl Iterator<Item = (ImageId, &Image)> {
        self.list
            .iter()
            .map(|(index, image)| (ImageId(index as u32), image))
    }

    /// The symbols of an image, by [`Location::address`](crate::Location::address).
    #[inline]
    pub fn symbols(&self, id: ImageId) -> Option<&SymbolTable> {
        Some(match self.loaded(id).as_ref().ok()? {
            Symbols::Binary(binary) => binary.symbols(),
            Symbols::Kernel(kernel) => kernel.symbols(),
            Symbols::JitDump(dump) => dump.symbols(),
            Symbols::Table(table) => table,
        })
    }

    /// The name of one of an image's symbols, demangled as the session's settings say.
    pub fn symbol_name(&self, id: ImageId, symbol: u32) -> Cow<'_, [u8]> {
        let symbol = self.symbols(id).and_then(|table| table.get(symbol));
        symbol
            .map(|symbol| spelled(symbol.name(self.demangle), self.one_line_names))
            .unwrap_or_default()
    }

    /// The file that the symbols of a binary or module came from.
    pub fn binary(&self, id: ImageId) -> Option<&Binary> {
        match self.loaded(id) {
            Ok(Symbols::Binary(binary)) => Some(binary),
            _ => None,
        }
    }

    /// The kernel's symbols and their source, if this is its image and they were found.
    pub fn kernel(&self, id: ImageId) -> Option<&Kernel> {
        match self.loaded(id) {
            Ok(Symbols::Kernel(kernel)) => Some(kernel),
            _ => None,
        }
    }

    /// The jitdump file, if this is the image of one and it could be read.
    pub fn jit_dump(&self, id: ImageId) -> Option<&JitDump> {
        match (self.get(id).kind == ImageKind::JitDump).then(|| self.loaded(id))? {
            Ok(Symbols::JitDump(dump)) => Some(dump),
            _ => None,
        }
    }

    /// Why an image that could have symbols has none. Gives `None` until they have been asked for.
    pub fn miss(&self, id: ImageId) -> Option<&Miss> {
        self.get(id).symbols.get()?.as_ref().err()?.as_ref()
    }

    /// A file that has been written over since names, lines or unwind rules were read from it,
    /// which may have made them wrong.
    pub fn changed_file(&self) -> Option<&std::path::Path> {
        self.iter().find_map(|(id, image)| {
            let symbols = image.symbols.get().and_then(|_| self.symbols(id));
            let lines = image.lines.get().and_then(|lines| lines.as_deref().ok());
            let rules = image.unwind.get().and_then(|rules| rules.as_deref().ok());
            (symbols.and_then(SymbolTable::changed_file))
                .or_else(|| lines?.changed_file())
                .or_else(|| rules?.changed_file())
        })
    }

    /// The time spent loading symbols, summed over threads.
    pub fn load_time(&self) -> Duration {
        Duration::from_nanos(self.load_nanos.load(Ordering::Relaxed))
    }

    #[inline]
    fn loaded(&self, id: ImageId) -> &Result<Symbols, Option<Miss>> {
        let image = self.get(id);
        image.symbols.get_or_init(|| {
            let started = Instant::now();
            let symbols = self.load(image);
            self.load_nanos
                .fetch_add(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
            symbols
        })
    }

    #[cold]
    fn load(&self, image: &Image) -> Result<Symbols, Option<Miss>> {
        let id = image.build_id();
        Ok(match &image.source {
            Source::Nowhere => return Err(None),
            Source::Binary(path, mapper) => {
                Symbols::Binary(self.loader.mapped_binary(path, id, mapper)?)
            }
            Source::Embedded(parts) => Symbols::Table(embedded::table(parts)),
            Source::JitMap => Symbols::Binary(self.loader.jit_map(&image.name)?),
            Source::JitDump(mapper) => {
                Symbols::JitDump(self.loader.jit_dump(&image.name, mapper)?.into())
            }
            Source::Kernel(query) => {
                let mut query = KernelQuery::clone(query);
                query.build_id = id.cloned();
                Symbols::Kernel(self.loader.kernel(&query)?)
            }
            Source::Module { mapped, kernel } => {
                let kernel = kernel.and_then(|kernel| self.kernel(kernel));
                let (path, name) = (&image.long_name, &image.short_name);
                Symbols::Binary(self.loader.module(path, name, id, mapped.clone(), kernel)?)
            }
            Source::Itself { size, .. } => {
                Symbols::Table(SymbolTable::from_symbols([(0, *size, &image.name)]))
            }
        })
    }
}
