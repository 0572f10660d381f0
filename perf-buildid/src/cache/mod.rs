//! The directory where `perf record` keeps copies of binaries.

mod add;
mod kcore;
pub(crate) mod layout;
mod remove;

use std::fs;
use std::path::{Path, PathBuf};

pub use add::CacheError;
pub use layout::Part;
pub use remove::Entry;

use crate::BuildId;

/// A build-id cache in perf's layout, usually `~/.debug`.
///
/// Look-ups return files that exist, without opening them. An entry can be a hard link to a
/// binary that was later overwritten, so check the id of what you read.
///
/// What this type writes is a copy, which appears whole or not at all. Any number of threads and
/// processes may write at once.
#[derive(Debug, Clone)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// The cache under `root`, which need not exist.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// The directory given to [`new`](Self::new).
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The copy of a binary, module or vmlinux.
    pub fn elf(&self, id: &BuildId) -> Option<PathBuf> {
        self.main_file(id, "elf")
    }

    /// The copy of a binary's separate debug file.
    pub fn debug(&self, id: &BuildId) -> Option<PathBuf> {
        self.entries(id)
            .find_map(|entry| existing(entry.join("debug")))
    }

    /// The copy of a vdso.
    pub fn vdso(&self, id: &BuildId) -> Option<PathBuf> {
        self.main_file(id, "vdso")
    }

    /// The copy of a kernel's `/proc/kallsyms`.
    pub fn kallsyms(&self, id: &BuildId) -> Option<PathBuf> {
        // The link leads to a vmlinux instead once that is cached, so the fixed place is first.
        let fixed = self.under(layout::KALLSYMS, id);
        fixed
            .flat_map(|entry| [entry.join("kallsyms"), entry])
            .chain(self.entries(id).map(|entry| entry.join("kallsyms")))
            .find_map(existing)
    }

    /// The directories with saved `kcore`, `kallsyms` and `modules` files, newest first.
    pub fn kcore_dirs(&self, id: &BuildId) -> Vec<PathBuf> {
        let mut dirs: Vec<PathBuf> = self
            .under(layout::KCORE, id)
            .filter_map(|entry| fs::read_dir(entry).ok())
            .flat_map(|listing| listing.flatten().map(|child| child.path()))
            .filter(|dir| dir.is_dir())
            .collect();
        // Their names are timestamps.
        dirs.sort_unstable_by(|a, b| b.cmp(a));
        dirs
    }

    /// An entry is a directory that holds `name` or, in old caches, the file itself.
    fn main_file(&self, id: &BuildId, name: &str) -> Option<PathBuf> {
        self.entries(id)
            .flat_map(|entry| [entry.join(name), entry])
            .find_map(existing)
    }

    fn entries(&self, id: &BuildId) -> impl Iterator<Item = PathBuf> {
        id.spellings().map(|id| self.link(&id))
    }

    fn under(&self, name: &str, id: &BuildId) -> impl Iterator<Item = PathBuf> {
        id.spellings()
            .map(move |id| self.root.join(name).join(id.to_string()))
    }
}

fn existing(path: PathBuf) -> Option<PathBuf> {
    path.is_file().then_some(path)
}
