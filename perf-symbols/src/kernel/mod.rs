//! The kernel's symbols.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::binary::Origin;
use crate::{BuildId, SymbolTable};

/// What a recording says about its kernel.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct KernelQuery {
    /// The kernel's build id.
    pub build_id: Option<BuildId>,
    /// Its release, as `uname -r` prints it.
    pub release: Option<Vec<u8>>,
    /// A symbol, `_text` or `_stext`, and its address while recording. Zero means unknown.
    pub anchor: Option<(Vec<u8>, u64)>,
    /// The `kcore_dir` of a recording made with `--kcore`, which holds a `kallsyms` file.
    pub kcore_dir: Option<PathBuf>,
    /// The machine's architecture, as `uname -m` prints it.
    pub arch: Option<Vec<u8>>,
}

/// A kernel whose symbols were found.
#[derive(Debug)]
pub struct Kernel {
    symbols: SymbolTable,
    extent: Option<Range<u64>>,
    origin: Origin,
    source: PathBuf,
}

impl Kernel {
    /// The symbols outside modules, by the addresses that they had while recording.
    pub fn symbols(&self) -> &SymbolTable {
        &self.symbols
    }

    /// The vmlinux that supplied the symbols, which perf shows as the kernel's long name.
    pub fn source_path(&self) -> Option<&Path> {
        (self.origin == Origin::Vmlinux).then_some(&self.source)
    }

    /// From the first symbol to the end of the last. perf refits the kernel's mapping to this.
    pub fn extent(&self) -> Option<Range<u64>> {
        self.extent.clone()
    }

    /// The letter by which `perf report -v` says where the symbols came from.
    pub fn origin(&self) -> char {
        char::from(self.origin as u8)
    }
}
