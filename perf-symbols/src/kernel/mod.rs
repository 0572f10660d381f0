//! The kernel's symbols.

mod kallsyms;
mod module;
mod saved;
mod search;

use std::ops::Range;
use std::path::{Path, PathBuf};

use module::ModuleNames;
pub(crate) use module::ModuleQuery;
pub(crate) use search::find;

use crate::binary::Origin;
use crate::lines::DebugSource;
use crate::{BuildId, Miss, SymbolTable};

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
pub struct Kernel {
    symbols: SymbolTable,
    extent: Option<Range<u64>>,
    pub(crate) origin: Origin,
    pub(crate) source: PathBuf,
    /// The id that the loader was asked for.
    pub(crate) recorded_id: Option<BuildId>,
    modules: ModuleNames,
    pub(crate) debug: DebugSource,
    /// What was added to the addresses in a vmlinux.
    pub(crate) shift: u64,
    /// Whether its list of symbols is from a boot that put it elsewhere.
    pub(crate) has_moved: bool,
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

    /// The address that the linker gave to this one of the recording, if there is a vmlinux to
    /// tell. Otherwise it is unchanged.
    pub fn virtual_address(&self, address: u64) -> u64 {
        address.wrapping_sub(self.shift)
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

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Kernel({:?} from {:?})", self.symbols, self.source)
    }
}

/// A symbol with the address that it had while recording. A kernel moves as a whole at each
/// boot, so this one address places all the others.
#[derive(Clone, Copy)]
pub(crate) struct Anchor<'a> {
    pub name: &'a [u8],
    address: u64,
}

impl<'a> Anchor<'a> {
    fn of(query: &'a KernelQuery) -> Option<Self> {
        let &(ref name, address) = query.anchor.as_ref()?;
        (address != 0 && !name.is_empty()).then_some(Self { name, address })
    }

    /// What to add to the addresses in `path`, where the anchor was `found`.
    pub fn shift(&self, found: Option<u64>, path: &Path) -> Result<u64, Miss> {
        let found = found.ok_or_else(|| Miss::NoAnchor {
            path: path.into(),
            anchor: self.name.escape_ascii().to_string(),
        })?;
        Ok(self.address.wrapping_sub(found))
    }
}

/// Whether a kernel symbol is an assembler's marker or a live patch's placeholder.
pub(crate) fn is_noise(name: &[u8]) -> bool {
    matches!(name, [b'$', ..] | [b'.', b'L', ..] | [b'L', b'0', ..])
        || name.starts_with(b".klp.sym.")
}
