//! Build-id records for a path that more than one binary has had.
//!
//! A writer puts such a record either just before a mapping of the binary, or just before the
//! first sample in a mapping that is already there. Which it was shows in what comes next.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use perf_format::CpuMode;
use perf_format::record::{FileBuildId, FileIdentity, Inode, Mmap, ThreadId};
use perf_symbols::BuildId;

use super::{Machine, Mapping};
use crate::ImageKind;

#[derive(Default)]
pub(super) struct Claims {
    /// For each path, the records since the last sample that no mapping has followed.
    open: BTreeMap<Box<[u8]>, Vec<(BuildId, ThreadId)>>,
    /// For each path, the inodes that a record has been about.
    settled: HashMap<Box<[u8]>, HashSet<Option<Inode>>>,
}

impl Claims {
    /// Takes the open records for this mapping's path to be about it.
    pub fn mapped(&mut self, mmap: &Mmap<'_>) {
        if self.open.remove(mmap.path).is_some() {
            let inode = match mmap.identity {
                FileIdentity::Inode(inode) => Some(inode),
                _ => None,
            };
            self.settle(mmap.path, inode);
        }
    }

    /// Tells whether the inode is new.
    fn settle(&mut self, path: &[u8], inode: Option<Inode>) -> bool {
        self.settled.entry(path.into()).or_default().insert(inode)
    }
}

impl Machine {
    /// Notes a build-id record whose trailer names `thread`.
    pub fn claim(&mut self, entry: &FileBuildId<'_>, thread: ThreadId) {
        if entry.mode == CpuMode::User
            && thread.pid > 0
            && let Some(id) = BuildId::new(entry.id)
        {
            let records = self.claims.open.entry(entry.path.into()).or_default();
            records.push((id, thread));
        }
    }

    /// Before a sample: the open records are about what their threads have mapped.
    #[inline(always)]
    pub fn apply_claims(&mut self) {
        if !self.claims.open.is_empty() {
            self.apply_open_claims();
        }
    }

    #[cold]
    fn apply_open_claims(&mut self) {
        for (path, records) in std::mem::take(&mut self.claims.open) {
            for (id, thread) in records {
                self.apply_claim(&path, &id, thread);
            }
        }
    }

    fn apply_claim(&mut self, path: &[u8], id: &BuildId, thread: ThreadId) {
        let images = std::sync::Arc::clone(self.catalog.images());
        let of_path = |mapping: &Mapping| {
            let image = images.get(mapping.image);
            image.kind() == ImageKind::File && image.name() == path
        };
        let own = self.threads.ensure(thread).space.clone();
        // After an exec, a process still has the mappings of the binary that it ran before.
        let settled = self.claims.settled.get(path);
        let is_new = |mapping: &Mapping| settled.is_none_or(|set| !set.contains(&mapping.inode));
        let mapped: Vec<Mapping> = own.lock().iter().copied().filter(of_path).collect();
        let Some(&subject) = mapped.iter().max_by_key(|mapping| is_new(mapping)) else {
            return;
        };
        let new_inode = self.claims.settle(path, subject.inode) && subject.inode.is_some();
        let assumed = images.get(subject.image).build_id();
        if assumed.is_some_and(|assumed| assumed.matches(id)) {
            return;
        }

        let mut described = Mmap::new(thread, 0..0, 0, path);
        described.identity = FileIdentity::BuildId(id.as_bytes());
        let image = self.catalog.user(&described, thread.pid);
        self.version += 1;
        // A file that was overwritten keeps its inode, which then says nothing of other processes.
        let spaces = match new_inode {
            true => self.threads.spaces(),
            false => vec![own],
        };
        for space in spaces {
            let mut space = space.lock();
            let same = |mapping: &Mapping| mapping.inode == subject.inode && of_path(mapping);
            for old in space.iter().copied().filter(same).collect::<Vec<_>>() {
                // No two spaces may get the same stamp.
                self.version += 1;
                let new = Mapping { image, ..old };
                space.replace(old.start, old.end, Some(new), self.version);
            }
        }
    }
}
