//! The threads and mappings of running processes, and the cgroups that exist.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use foldhash::HashMap;
use perf_buildid::BuildId;
use perf_format::record::{
    Cgroup, Comm, FileIdentity, Inode, Mmap, Namespaces, Task, ThreadId, misc,
};
use perf_format::{AttrFlags, Body, CpuMode};

use super::{Records, hex};
use crate::record::Settings;
use crate::record::binaries::Mapped;
use crate::target::{status, threads_of};

/// In the order of the kernel's record.
const NAMESPACES: [&str; 7] = ["net", "uts", "ipc", "pid", "user", "mnt", "cgroup"];

/// Describes processes as the kernel would have, had it seen them start.
pub struct Describer<'a> {
    settings: &'a Settings,
    /// Those of all events together.
    flags: AttrFlags,
    ids: HashMap<Inode, Option<BuildId>>,
}

impl<'a> Describer<'a> {
    pub fn new(settings: &'a Settings, flags: AttrFlags) -> Self {
        let ids = HashMap::default();
        Self {
            settings,
            flags,
            ids,
        }
    }

    /// A process that has ended meanwhile gives nothing.
    pub fn process(&mut self, pid: i32, records: &mut Records, mut mapped: impl FnMut(&Mmap<'_>)) {
        let threads = threads_of(pid);
        let parent = status(pid, "PPid").and_then(|it| it.parse().ok());
        let leader = threads.iter().filter(|thread| thread.tid == pid);
        let others = threads.iter().filter(|thread| thread.tid != pid);
        for &thread in leader
            .chain(others)
            .filter(|_| !self.settings.no_existing_tasks)
        {
            let parent = if thread.tid == pid {
                parent.unwrap_or(0)
            } else {
                pid
            };
            self.thread(thread, parent, records);
        }
        if self.settings.no_existing_mappings {
            return;
        }
        // A leader that has ended before its threads lists nothing.
        let read = |thread: &ThreadId| fs::read(format!("/proc/{pid}/task/{}/maps", thread.tid));
        let maps = threads.iter().flat_map(read).find(|maps| !maps.is_empty());
        for line in maps.unwrap_or_default().split(|byte| *byte == b'\n') {
            let Some(mut mmap) = mapping(line, ThreadId { pid, tid: pid }) else {
                continue;
            };
            if mmap.prot & Mmap::PROT_EXEC == 0 && !self.flags.contains(AttrFlags::MMAP_DATA) {
                continue;
            }
            if let FileIdentity::Inode(inode) = mmap.identity
                && !self.settings.no_ids_in_mappings
            {
                let read = |binary: Mapped| binary.locate().map(|(_, id)| id.recorded());
                let binary = Mapped::of(&mmap);
                let id = binary.map(|it| self.ids.entry(inode).or_insert_with(|| read(it)));
                if let Some(Some(id)) = id {
                    mmap.identity = FileIdentity::BuildId(id.as_bytes());
                }
            }
            mapped(&mmap);
            records.push(&Body::Mmap(mmap), CpuMode::User.to_misc());
        }
    }

    fn thread(&self, thread: ThreadId, parent: i32, records: &mut Records) {
        let directory = format!("/proc/{}/task/{}", thread.pid, thread.tid);
        let Ok(name) = fs::read(format!("{directory}/comm")) else {
            return;
        };
        let mut fork = Task::default();
        (fork.thread, fork.parent.pid, fork.parent.tid) = (thread, parent, parent);
        records.push(&Body::Fork(fork), misc::FORK_SYNTHESIZED);
        named(thread, name.strip_suffix(b"\n").unwrap_or(&name), records);
        if self.flags.contains(AttrFlags::NAMESPACES) {
            let link = |name| fs::metadata(format!("{directory}/ns/{name}"));
            let link = |name| link(name).map_or((0, 0), |it| (it.dev(), it.ino()));
            let mut spaces = Namespaces::default();
            (spaces.thread, spaces.links) = (thread, NAMESPACES.map(link).into());
            records.push(&Body::Namespaces(spaces), 0);
        }
    }
}

pub fn named(thread: ThreadId, name: &[u8], records: &mut Records) {
    let mut comm = Comm::default();
    (comm.thread, comm.name) = (thread, name);
    records.push(&Body::Comm(comm), 0);
}

/// A line of `/proc/PID/maps`.
fn mapping(line: &[u8], thread: ThreadId) -> Option<Mmap<'_>> {
    let pair = |text: &[u8], separator: u8| {
        let mut halves = text.split(|byte| *byte == separator).map(hex);
        halves.next()?.zip(halves.next()?)
    };
    let mut fields = line.splitn(6, |byte| *byte == b' ');
    let (start, end) = pair(fields.next()?, b'-')?;
    let &[read, write, execute, sharing] = fields.next()? else {
        return None;
    };
    let (offset, (major, minor)) = (hex(fields.next()?)?, pair(fields.next()?, b':')?);
    let mut inode = Inode::default();
    (inode.major, inode.minor) = (major as u32, minor as u32);
    inode.number = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
    let path = match fields.next().unwrap_or_default().trim_ascii_start() {
        // The kernel's records do not show the names that a program gives its memory.
        path if path.is_empty() || path.starts_with(b"[anon:") => b"//anon",
        path => path,
    };
    let mut mmap = Mmap::new(thread, start..end, offset, path);
    mmap.identity = FileIdentity::Inode(inode);
    mmap.prot = (u32::from(read == b'r') * Mmap::PROT_READ)
        | (u32::from(write == b'w') * Mmap::PROT_WRITE)
        | (u32::from(execute == b'x') * Mmap::PROT_EXEC);
    if sharing == b's' {
        mmap.flags = Mmap::MAP_SHARED;
    }
    Some(mmap)
}

/// Names each cgroup by its id, which is the inode of its directory.
pub fn cgroups(root: &Path, records: &mut Records) {
    let mut waiting = vec![root.to_owned()];
    while let Some(directory) = waiting.pop() {
        let (Ok(metadata), Ok(name)) = (directory.metadata(), directory.strip_prefix(root)) else {
            continue;
        };
        let (mut cgroup, path) = (Cgroup::default(), Path::new("/").join(name));
        (cgroup.id, cgroup.path) = (metadata.ino(), path.as_os_str().as_bytes());
        records.push(&Body::Cgroup(cgroup), 0);
        let entries = fs::read_dir(&directory).into_iter().flatten().flatten();
        let children = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
        waiting.extend(children.map(|entry| entry.path()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_a_map_become_mappings() {
        let parsed = |line: &'static str| mapping(line.as_bytes(), ThreadId::default());
        let file = parsed("1000-3000 r-xs 00002000 fe:01 42     /a b (deleted)").unwrap();
        assert_eq!(
            (file.start, file.len, file.file_offset),
            (0x1000, 0x2000, 0x2000)
        );
        assert_eq!(
            (file.prot, file.flags, file.path),
            (5, 1, &b"/a b (deleted)"[..])
        );
        for anonymous in ["1-2 rwxp 0 00:00 0 ", "1-2 rwxp 0 00:00 0   [anon:v8]"] {
            assert_eq!(parsed(anonymous).unwrap().path, b"//anon");
        }
        assert_eq!(parsed("1-2 rwx 0 00:00 0"), None);
    }
}
