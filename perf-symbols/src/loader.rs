//! The entry point, and its settings.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::binary::Origin;
use crate::{Binary, BuildId, Demangle, Kernel, KernelQuery, Miss, jit};

/// The release of perf whose rules for naming addresses are followed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// perf 6.1.
    V6_1,
    /// perf 6.12.
    V6_12,
    /// perf 7.3.
    #[default]
    V7_3,
}

impl Dialect {
    pub(crate) fn prefers_typed_symbols(self) -> bool {
        self >= Self::V7_3
    }

    /// How this release prints names unless told otherwise.
    pub(crate) fn usual_style(self) -> Demangle {
        match self {
            Self::V7_3 => Demangle::Full,
            _ => Demangle::NoParameters,
        }
    }
}

/// Where a [`Loader`] looks. The default looks only at the system's own files.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LoaderOptions {
    /// A directory that stands for `/`. As in perf, its `.debug` replaces `buildid_dir`.
    pub symfs: Option<PathBuf>,
    /// Whether files lie directly in `symfs`, without their directories (`--symfs DIR,flat`).
    pub symfs_flat: bool,
    /// The only source of kernel symbols. It is trusted, since it holds no build id.
    pub kallsyms: Option<PathBuf>,
    /// The only source of kernel symbols if `kallsyms` is not given. Its build id is checked.
    pub vmlinux: Option<PathBuf>,
    /// Whether to pass over `vmlinux` and the usual places for one.
    pub ignore_vmlinux: bool,
    /// The root of perf's build-id cache, usually `~/.debug`.
    pub buildid_dir: Option<PathBuf>,
    /// Whether the names of the kernel and its modules are demangled too.
    pub demangle_kernel: bool,
    /// Whose rules to follow.
    pub dialect: Dialect,
    /// A directory in which to keep the running kernel's table, which is slow to read.
    pub table_cache: Option<PathBuf>,
}

/// Finds and reads symbols. It remembers nothing: each call does the whole work.
#[derive(Debug, Clone)]
pub struct Loader {
    pub(crate) options: LoaderOptions,
}

impl Loader {
    /// A loader that looks where `options` say.
    pub fn new(options: LoaderOptions) -> Self {
        Self { options }
    }

    /// The symbols of the program or library that was mapped from `path`.
    pub fn binary(&self, path: &[u8], _id: Option<&BuildId>) -> Result<Binary, Miss> {
        Err(Miss::NotFound {
            path: as_path(path).into(),
        })
    }

    /// The symbols in a JIT map such as `/tmp/perf-PID.map`. Of overlapping entries, the last wins.
    pub fn jit_map(&self, path: &[u8]) -> Result<Binary, Miss> {
        let path = as_path(path);
        Ok(Binary::listed(jit::read(path)?, Origin::JitMap, path))
    }

    /// The symbols of the kernel proper.
    pub fn kernel(&self, _query: &KernelQuery) -> Result<Kernel, Miss> {
        Err(Miss::NotFound {
            path: "[kernel.kallsyms]".into(),
        })
    }

    /// The symbols of a module.
    pub fn module(
        &self,
        path: &[u8],
        _short_name: &[u8],
        _id: Option<&BuildId>,
        _mapped: Range<u64>,
        _kernel: Option<&Kernel>,
    ) -> Result<Binary, Miss> {
        Err(Miss::NotFound {
            path: as_path(path).into(),
        })
    }
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
