//! The directory in which perf keeps its scripts and filters.

use std::env;
use std::path::{Path, PathBuf};

/// Where Debian's family and the other distributions install it.
const USUAL: [&str; 2] = ["/usr/lib/perf-core", "/usr/libexec/perf-core"];

/// perf's "exec path". It need not exist.
#[derive(Clone, Debug)]
pub struct Installation(PathBuf);

impl Installation {
    /// The directory that `PERF_EXEC_PATH` names, or else that of an installed perf.
    pub fn find() -> Self {
        let named = env::var_os("PERF_EXEC_PATH").filter(|path| !path.is_empty());
        let usual = || USUAL.into_iter().find(|path| Path::new(path).is_dir());
        Self::at(named.unwrap_or_else(|| usual().unwrap_or(USUAL[0]).into()))
    }

    /// The one in this directory.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Its directory.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

/// The entries of a directory in order of name. One that cannot be read has none.
pub(crate) fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
