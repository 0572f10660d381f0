//! Finding, on this machine, the build id of what a recording mapped.

use std::ffi::OsStr;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use perf_buildid::BuildId;
use perf_format::record::{FileIdentity, Inode, Mmap};
use perf_format::{Feature, Features};

pub const KERNEL: &[u8] = b"[kernel.kallsyms]";
pub const VDSO: &[u8] = b"[vdso]";

/// What this machine has in common with the recorded one.
pub struct Here {
    same_host: bool,
    same_kernel: bool,
    /// The name of the host that recorded, if that is known to be another.
    pub other_host: Option<Vec<u8>>,
}

/// The file at a mapping's path is not the one that was mapped.
pub struct Replaced;

impl Here {
    pub fn new(features: &Features) -> Self {
        let system = rustix::system::uname();
        let has = |feature, ours: &[u8]| features.text(feature).ok().flatten() == Some(ours);
        let same_host = has(Feature::HOSTNAME, system.nodename().to_bytes());
        let host = features.text(Feature::HOSTNAME).ok().flatten();
        Self {
            same_host,
            other_host: host.filter(|_| !same_host).map(Into::into),
            same_kernel: has(Feature::OSRELEASE, system.release().to_bytes()),
        }
    }

    /// The id of the kernel or of a module.
    pub fn kernel_id(&self, name: &[u8]) -> Option<BuildId> {
        if !self.same_kernel {
            return None;
        }
        if name == KERNEL {
            return perf_buildid::of_running_kernel();
        }
        let file_name = name.rsplit_str("/").next()?;
        let module = file_name.split_str(".ko").next()?;
        perf_buildid::of_loaded_module(module).or_else(|| id_of(as_path(name)))
    }

    /// The id of a process's file or vdso.
    pub fn user_id(&self, mmap: &Mmap<'_>) -> Result<Option<BuildId>, Replaced> {
        if mmap.path == VDSO {
            let narrow = u32::try_from(mmap.start).is_ok();
            let ours = self.same_kernel && narrow == cfg!(target_pointer_width = "32");
            return Ok(ours.then(perf_buildid::of_running_vdso).flatten());
        }
        let path = as_path(mmap.path);
        let FileIdentity::Inode(inode) = mmap.identity else {
            return Ok(id_of(path));
        };
        if !self.same_host || inode.number == 0 {
            return Ok(id_of(path));
        }
        // A process that still runs shows files in its mount namespace, and deleted ones.
        let (process, end) = (mmap.thread.pid, mmap.start.wrapping_add(mmap.len));
        let views: [PathBuf; 3] = [
            as_path(&[format!("/proc/{process}/root").as_bytes(), mmap.path].concat()).into(),
            format!("/proc/{process}/exe").into(),
            format!("/proc/{process}/map_files/{:x}-{end:x}", mmap.start).into(),
        ];
        let mut candidates = [path].into_iter().chain(views.iter().map(PathBuf::as_path));
        match candidates.find(|path| has_inode(path, inode)) {
            Some(file) => Ok(id_of(file)),
            None if id_of(path).is_some() => Err(Replaced),
            None => Ok(None),
        }
    }
}

fn has_inode(path: &Path, inode: Inode) -> bool {
    // Overlay file systems report other devices, and use the top bits of the number.
    let same_number = (path.metadata()).is_ok_and(|file| file.ino() as u32 == inode.number as u32);
    // A new file often gets the number of the one that was just deleted.
    let reused = || generation(path).is_some_and(|it| it != 0 && it != inode.generation as u32);
    same_number && (inode.generation == 0 || !reused())
}

fn generation(path: &Path) -> Option<u32> {
    let file = perf_buildid::open_regular(path).ok()?;
    let mut answer = [0_u32; 2];
    // SAFETY: the request writes an int, or at most a long, and there is room for either.
    let status = unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETVERSION, &mut answer) };
    (status == 0).then_some(answer[0])
}

/// When the file at this path last changed. Overwriting one leaves its inode as it was.
pub fn last_change(path: &[u8]) -> Option<(i64, i64)> {
    let file = as_path(path).metadata().ok()?;
    Some((file.ctime(), file.ctime_nsec()))
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn id_of(path: &Path) -> Option<BuildId> {
    let readable = path.is_absolute().then(|| perf_buildid::of_file(path));
    readable?.ok()?
}
