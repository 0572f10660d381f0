//! The symbols of a program, library, module or JIT map, and where they came from.

use std::path::{Path, PathBuf};

use perf_buildid::archive::Key;

use crate::lines::DebugSource;
use crate::{BuildId, SymbolTable};

/// The kind of place that supplied symbols. Each value is perf's letter for it, if it has one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Origin {
    Kallsyms = b'k',
    Vmlinux = b'v',
    JitMap = b'j',
    DebugLink = b'l',
    Cache = b'B',
    CachedDebugFile = b'D',
    DebugTreeWithSuffix = b'f',
    DebugTree = b'u',
    DebugTreeWithoutUsr = b'x',
    DebugTreeById = b'b',
    DebugSubdirectory = b'o',
    MiniDebugInfo = b'n',
    Itself = b'd',
    Module = b'K',
    PackedModule = b'm',
    Remote = b'r',
}

impl Origin {
    pub fn from_letter(letter: char) -> Option<Self> {
        use Origin::*;
        let all = [
            Kallsyms,
            Vmlinux,
            JitMap,
            DebugLink,
            Cache,
            CachedDebugFile,
            DebugTreeWithSuffix,
            DebugTree,
            DebugTreeWithoutUsr,
            DebugTreeById,
            DebugSubdirectory,
            MiniDebugInfo,
            Itself,
            Module,
            PackedModule,
            Remote,
        ];
        all.into_iter()
            .find(|origin| char::from(*origin as u8) == letter)
    }
}

/// A range of an ELF file that is loaded into memory.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Segment {
    pub address: u64,
    pub offset: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

impl Segment {
    /// The address of this byte of the file, if it is in the segment.
    pub fn address_of(&self, file_offset: u64) -> Option<u64> {
        let within = file_offset.checked_sub(self.offset)?;
        (within < self.file_size).then(|| self.address.wrapping_add(within))
    }
}

/// A program, library, module or JIT map whose symbols were found.
#[derive(Debug)]
pub struct Binary {
    pub(crate) symbols: SymbolTable,
    pub(crate) build_id: Option<BuildId>,
    pub(crate) origin: Origin,
    pub(crate) source: PathBuf,
    pub(crate) segments: Vec<Segment>,
    /// The file that holds the code, which `source` may not.
    pub(crate) code: Option<PathBuf>,
    /// What the loader was asked for.
    pub(crate) key: Key,
    pub(crate) debug: DebugSource,
}

impl Binary {
    /// One whose symbols do not come with an ELF layout.
    pub(crate) fn listed(symbols: SymbolTable, origin: Origin, source: &Path) -> Self {
        Self {
            symbols,
            build_id: None,
            origin,
            source: source.into(),
            segments: Vec::new(),
            code: None,
            key: Key::default(),
            debug: DebugSource::default(),
        }
    }

    /// The symbols: by file offset for a program or library, by offset from the start of its
    /// mapping for a module, and by address for a JIT map.
    pub fn symbols(&self) -> &SymbolTable {
        &self.symbols
    }

    /// The build id that the file has.
    pub fn build_id(&self) -> Option<&BuildId> {
        self.build_id.as_ref()
    }

    /// The letter by which `perf report -v` says where the symbols came from.
    pub fn origin(&self) -> char {
        char::from(self.origin as u8)
    }

    /// The file that supplied the symbols.
    pub fn source_path(&self) -> &Path {
        &self.source
    }

    /// Whether no full symbol table was found, so that only what it exports has names.
    pub fn is_stripped(&self) -> bool {
        (self.debug.files.first()).is_some_and(|file| !file.has_full_table())
    }

    /// The address that the linker gave to this byte of the file, as `objdump` shows it.
    pub fn virtual_address(&self, file_offset: u64) -> Option<u64> {
        (self.segments.iter()).find_map(|segment| segment.address_of(file_offset))
    }

    /// The reverse: what [`symbols`](Self::symbols) calls an address that the linker gave.
    pub fn file_offset(&self, address: u64) -> Option<u64> {
        self.segments.iter().find_map(|segment| {
            let within = address.checked_sub(segment.address)?;
            (within < segment.memory_size).then(|| segment.offset.wrapping_add(within))
        })
    }
}
