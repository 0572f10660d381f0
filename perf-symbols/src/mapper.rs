//! Processes that see other files than this one does, as in a container.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::loader::under;
use crate::{BuildId, Miss};

/// What a recording says about the process that mapped a file.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Mapper {
    /// Its process id. It may have ended, and another process may have the id now.
    pub pid: Option<i32>,
    /// The inode number of the file.
    pub inode: Option<u64>,
    /// The inode number of its mount namespace.
    pub mount_namespace: Option<u64>,
    /// Every build id that the recording lists for the path, if the mapping may have any of them.
    pub rivals: Vec<BuildId>,
    /// Whether the file is a PE file that wine copied into anonymous memory. Its symbols then go
    /// by offset from the start of the copy.
    pub is_copied: bool,
}

impl Mapper {
    pub(crate) fn has_rivals(&self) -> bool {
        self.rivals.len() > 1
    }

    /// The directory that `path` is under, unless that is our own root, and the id to look for.
    pub(crate) fn locate(
        &self,
        path: &Path,
        id: Option<&BuildId>,
    ) -> Result<(Option<PathBuf>, Option<BuildId>), Miss> {
        let Some(pid) = self.pid.filter(|_| path.is_absolute()) else {
            return Ok((None, id.cloned()));
        };
        let root = PathBuf::from(format!("/proc/{pid}/root"));
        let theirs = under(&root, path);
        let id = self.among_rivals(path, &theirs).or_else(|| id.cloned());
        let is_it = |file: &Path| match &id {
            Some(id) => id_of(file).is_some_and(|own| own.matches(id)),
            None => self.has_inode(file),
        };
        if theirs.exists() && !is_it(path) && is_it(&theirs) {
            return Ok((Some(root), id));
        }
        // An inode that differs is no proof alone: the file may be a copy on another machine.
        if id.is_none() && self.inode.is_some() && !is_it(path) && self.was_elsewhere(pid) {
            return Err(Miss::OtherNamespace { path: path.into() });
        }
        Ok((None, id))
    }

    fn has_inode(&self, file: &Path) -> bool {
        self.inode.is_some() && inode_of(file) == self.inode
    }

    /// The id of the file with the mapping's inode, or else the only one that is not the host's.
    fn among_rivals(&self, ours: &Path, theirs: &Path) -> Option<BuildId> {
        if !self.has_rivals() {
            return None;
        }
        let mapped = [ours, theirs].into_iter().find(|file| self.has_inode(file));
        let own = id_of(mapped.unwrap_or(ours))?;
        let mut fitting = (self.rivals.iter()).filter(|id| id.matches(&own) == mapped.is_some());
        fitting.next().filter(|_| fitting.next().is_none()).cloned()
    }

    /// Whether the process is known to have had another mount namespace than this one.
    fn was_elsewhere(&self, pid: i32) -> bool {
        let while_running = || mount_namespace(pid).filter(|_| self.is_still_mapped(pid));
        let both = (self.mount_namespace.or_else(while_running)).zip(mount_namespace("self"));
        both.is_some_and(|(theirs, ours)| theirs != ours)
    }

    /// Tells the recorded process from a later one with its id.
    fn is_still_mapped(&self, pid: i32) -> bool {
        const INODE_COLUMN: usize = 4;
        let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
        let inode = |line: &str| {
            line.split_ascii_whitespace()
                .nth(INODE_COLUMN)?
                .parse()
                .ok()
        };
        (String::from_utf8_lossy(&maps).lines().filter_map(inode)).any(|n| Some(n) == self.inode)
    }
}

/// For `/tmp/perf-PID.map`, the map that the process writes in its own mount namespace, under the
/// id that it knows itself by.
pub(crate) fn own_jit_map(path: &[u8]) -> Option<PathBuf> {
    let digits = path.strip_prefix(b"/tmp/perf-")?.strip_suffix(b".map")?;
    let pid: u32 = str::from_utf8(digits).ok()?.parse().ok()?;
    if mount_namespace(pid)? == mount_namespace("self")? {
        return None;
    }
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let ids = status
        .lines()
        .find_map(|line| line.strip_prefix("NStgid:"))?;
    let innermost: u32 = ids.split_ascii_whitespace().next_back()?.parse().ok()?;
    let map = PathBuf::from(format!("/proc/{pid}/root/tmp/perf-{innermost}.map"));
    map.exists().then_some(map)
}

fn mount_namespace(process: impl std::fmt::Display) -> Option<u64> {
    inode_of(format!("/proc/{process}/ns/mnt").as_ref())
}

fn inode_of(file: &Path) -> Option<u64> {
    Some(fs::metadata(file).ok()?.ino())
}

fn id_of(file: &Path) -> Option<BuildId> {
    perf_buildid::of_file(file).ok()?
}
