//! Finding the very file that a process has mapped.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use perf_buildid::BuildId;
use perf_format::record::{FileIdentity, Mmap};

/// A file, as far as a mapping tells it from others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub path: Vec<u8>,
    pub id: Option<BuildId>,
    inode: Option<(u32, u32, u64, u64)>,
}

/// A binary in the memory of a process.
#[derive(Clone, Debug)]
pub(crate) struct Mapped {
    pub file: Identity,
    pub pid: i32,
    range: Range<u64>,
}

impl Mapped {
    /// `None` for data, and for memory that is no file's.
    pub fn of(mmap: &Mmap<'_>) -> Option<Self> {
        let (path, is_code) = (mmap.path, mmap.prot & Mmap::PROT_EXEC != 0);
        let (id, inode) = match mmap.identity {
            FileIdentity::BuildId(id) => (BuildId::new(id), None),
            FileIdentity::Inode(it) => (None, Some((it.major, it.minor, it.number, it.generation))),
            _ => return None,
        };
        // wine may map only the header of a Windows program, and copy its code.
        let ending = path.last_chunk::<4>().map(|it| it.to_ascii_lowercase());
        let is_windows = matches!(ending.as_deref(), Some(b".exe" | b".dll"));
        let is_file = path.starts_with(b"/") && !path.starts_with(b"//");
        (is_file && (is_code || is_windows)).then(|| Self {
            file: Identity {
                path: path.to_vec(),
                id,
                inode,
            },
            pid: mmap.thread.pid,
            range: mmap.start..mmap.start.saturating_add(mmap.len),
        })
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.file.path))
    }

    /// Opens the file, which may be in another mount namespace or deleted, and reads its id.
    pub fn locate(&self) -> Option<(File, BuildId)> {
        let (process, Range { start, end }) =
            (PathBuf::from(format!("/proc/{}", self.pid)), &self.range);
        let candidates = [
            process
                .join("root")
                .join(self.path().strip_prefix("/").ok()?),
            process.join(format!("map_files/{start:x}-{end:x}")),
            process.join("exe"),
            self.path().into(),
        ];
        candidates.iter().find_map(|path| {
            let file = perf_buildid::open_regular(path).ok()?;
            let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
            let id = perf_buildid::of_file(handle.as_ref()).ok()??;
            let is_same = match (&self.file.id, self.file.inode) {
                (Some(recorded), _) => recorded.matches(&id),
                // Overlay file systems and btrfs give `stat` another device than the mapping.
                (None, inode) => Some(file.metadata().ok()?.ino()) == inode.map(|it| it.2),
            };
            is_same.then_some((file, id))
        })
    }
}
