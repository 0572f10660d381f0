//! The entry point, and its settings.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use perf_buildid::Cache;
use perf_buildid::archive::{Archive, Key, Kind};
use rustix::fs::Access;
use rustix::io::Errno;

use crate::binary::Origin;
use crate::kernel::{self, ModuleQuery};
use crate::search::Search;
use crate::table::Builder;
use crate::{
    Binary, BuildId, Demangle, Kernel, KernelQuery, Mapper, Miss, Remote, archived, jit, mapper,
};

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
    #[inline]
    pub(crate) fn prefers_typed_symbols(self) -> bool {
        self >= Self::V7_3
    }

    /// How this release prints names unless told otherwise.
    pub(crate) fn usual_style(self) -> Demangle {
        match self {
            Self::V6_1 => Demangle::NoParameters,
            _ => Demangle::Full,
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
    /// A directory in which to keep what is slow to read: the running kernel's table, and
    /// compressed debug sections.
    pub table_cache: Option<PathBuf>,
    /// The only source of symbols, but for what `symfs`, `kallsyms` or `vmlinux` supplies.
    pub archive: Option<Arc<Archive>>,
    /// The directory of the recording, in which jitdump files are looked for last.
    pub recording_dir: Option<PathBuf>,
    /// Who is asked for the files that this machine lacks.
    pub remote: Option<Arc<dyn Remote>>,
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

    /// The release of perf whose rules it follows.
    pub fn dialect(&self) -> Dialect {
        self.options.dialect
    }

    /// Checks that the `kallsyms` and `vmlinux` of the options can be read, without reading them.
    ///
    /// [`kernel`](Self::kernel) checks this too. Call it first to fail before any other work.
    pub fn check_explicit_files(&self) -> Result<(), Miss> {
        let vmlinux = self.explicit_vmlinux();
        for path in self.options.kallsyms.iter().chain(&vmlinux) {
            let access = match path.is_dir() {
                true => Err(Errno::ISDIR),
                false => rustix::fs::access(path, Access::READ_OK),
            };
            access.map_err(|error| Miss::ExplicitFile {
                path: path.clone(),
                cause: std::io::Error::from(error).to_string(),
            })?;
        }
        Ok(())
    }

    /// The symbols of the program or library that was mapped from `path`, by file offset.
    ///
    /// No file is used whose build id differs from `id`. Without an `id`, the file now at `path`
    /// is trusted. The paths `[vdso]`, `[vdso32]` and `[vdsox32]` mean the kernel's vdso.
    pub fn binary(&self, path: &[u8], id: Option<&BuildId>) -> Result<Binary, Miss> {
        self.mapped_binary(path, id, &Mapper::default())
    }

    /// As [`binary`](Self::binary), for a process that may see other files than this one does.
    pub fn mapped_binary(
        &self,
        path: &[u8],
        id: Option<&BuildId>,
        mapper: &Mapper,
    ) -> Result<Binary, Miss> {
        let key = binary_key(path, id, mapper);
        let kind = key.kind;
        let binary = match self.archive() {
            Some(archive) => archived::binary(archive, &key, self.options.dialect),
            None if self.symfs().is_some() => Search::new(self, None, path, id).run(kind),
            None => {
                let (root, id) = mapper.locate(as_path(path), id)?;
                Search::new(self, root, path, id.as_ref()).run(kind)
            }
        };
        Ok(Binary { key, ..binary? })
    }

    /// The symbols in a JIT map such as `/tmp/perf-PID.map`, by address.
    ///
    /// Of overlapping entries, the last wins. As in perf, `symfs` does not apply, and a process
    /// that is running in another mount namespace has its own map.
    pub fn jit_map(&self, path: &[u8]) -> Result<Binary, Miss> {
        let key = Key::new(Kind::JitMap, path, None);
        let binary = match &self.options.archive {
            Some(archive) => archived::jit_map(archive, &key)?,
            None => {
                let path = mapper::own_jit_map(path).unwrap_or_else(|| as_path(path).into());
                Binary::listed(jit::read(&path)?, Origin::JitMap, &path)
            }
        };
        Ok(Binary { key, ..binary })
    }

    /// The symbols of the kernel outside its modules, at the addresses of the recording.
    pub fn kernel(&self, query: &KernelQuery) -> Result<Kernel, Miss> {
        self.check_explicit_files()?;
        kernel::find(self, query)
    }

    /// The symbols of a module, by offset from the start of `mapped`.
    ///
    /// They come from its file at `path` or in the cache, or else from the kallsyms of `kernel`,
    /// where they are tagged with `short_name`, such as `[ext4]`.
    pub fn module(
        &self,
        path: &[u8],
        short_name: &[u8],
        id: Option<&BuildId>,
        mapped: Range<u64>,
        kernel: Option<&Kernel>,
    ) -> Result<Binary, Miss> {
        let query = ModuleQuery {
            path: as_path(path),
            short_name,
            id,
            mapped,
        };
        let key = Key::new(Kind::Module, path, id);
        let binary = match self.archive() {
            Some(archive) => query.find_archived(self, kernel, archive, &key),
            None => query.find(self, kernel),
        };
        Ok(Binary { key, ..binary? })
    }

    /// The archive, unless a symfs takes its place.
    pub(crate) fn archive(&self) -> Option<&Archive> {
        (self.options.archive.as_deref()).filter(|_| self.symfs().is_none())
    }

    /// The directory that stands for `/`, unless that is `/` itself.
    pub(crate) fn symfs(&self) -> Option<&Path> {
        let symfs = self.options.symfs.as_deref();
        symfs.filter(|dir| *dir != Path::new("") && *dir != Path::new("/"))
    }

    /// Where to look for the file that the recorded machine had at `path`.
    pub(crate) fn on_disk(&self, path: &Path) -> PathBuf {
        match (self.symfs(), path.file_name()) {
            (Some(root), Some(name)) if self.options.symfs_flat => root.join(name),
            (Some(root), _) => under(root, path),
            (None, _) => path.into(),
        }
    }

    pub(crate) fn cache(&self) -> Option<Cache> {
        let in_symfs = self.symfs().map(|root| root.join(".debug"));
        let root = in_symfs.or_else(|| self.options.buildid_dir.clone());
        root.map(Cache::new)
    }

    /// perf looks for a relative `--vmlinux` under `--symfs`.
    pub(crate) fn explicit_vmlinux(&self) -> Option<PathBuf> {
        let path = self.options.vmlinux.as_ref()?;
        let moved = Some(self.on_disk(path)).filter(|moved| path.is_relative() && moved.exists());
        Some(moved.unwrap_or_else(|| path.clone()))
    }

    /// An empty table for a kernel or a module.
    pub(crate) fn kernel_builder(&self) -> Builder {
        Builder::new(self.options.dialect, self.options.demangle_kernel)
    }
}

/// What an archive knows a mapped file by.
pub(crate) fn binary_key(path: &[u8], id: Option<&BuildId>, mapper: &Mapper) -> Key {
    let kind = if mapper.is_copied {
        Kind::Copied
    } else {
        Kind::Binary
    };
    let mut key = Key::new(kind, path, id);
    key.inode = mapper.inode.filter(|_| id.is_none() || mapper.has_rivals());
    key
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// `path` inside `dir`, even if it is absolute.
pub(crate) fn under(dir: &Path, path: &Path) -> PathBuf {
    dir.join(path.strip_prefix("/").unwrap_or(path))
}
