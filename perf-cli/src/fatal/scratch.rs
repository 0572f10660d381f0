//! A temporary directory that a signal does not leave behind.

use std::ffi::{CStr, CString, c_char};
use std::fs::Permissions;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RawDir, openat, unlinkat};
use rustix::io::Errno;
use tempfile::TempDir;

use super::{Handlers, REQUESTS, die};

/// The path of the newest one. Paths are never freed, since a handler may be using one.
static NEWEST: AtomicPtr<c_char> = AtomicPtr::new(std::ptr::null_mut());

/// A private directory that goes when this does, or when a user or the system ends the process.
pub struct Scratch {
    directory: TempDir,
    _guard: Guard,
}

struct Guard {
    outer: *mut c_char,
    _handlers: Handlers,
}

impl Scratch {
    pub fn within(parent: &Path) -> io::Result<Self> {
        let _handlers = Handlers::install(&REQUESTS, die);
        let made = tempfile::Builder::new()
            .prefix(".ferf-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent);
        // The message would name a directory that the user has never heard of.
        let directory = made.map_err(|error| error.kind())?;
        let path = CString::new(directory.path().as_os_str().as_bytes())?;
        let outer = NEWEST.swap(path.into_raw(), SeqCst);
        let _guard = Guard { outer, _handlers };
        Ok(Self { directory, _guard })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        NEWEST.store(self.outer, SeqCst);
    }
}

pub(super) fn remove() {
    /// Other threads are still running, and may add a file.
    const ATTEMPTS: usize = 8;
    let path = NEWEST.load(SeqCst);
    if !path.is_null() {
        // SAFETY: it came from a `CString` that is never freed.
        let path = unsafe { CStr::from_ptr(path) };
        (0..ATTEMPTS).find(|_| remove_tree(CWD, path) != Err(Errno::NOTEMPTY));
    }
}

/// `fs::remove_dir_all` allocates.
fn remove_tree(parent: BorrowedFd<'_>, name: &CStr) -> Result<(), Errno> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW;
    let Ok(directory) = openat(parent, name, flags, Mode::empty()) else {
        return unlinkat(parent, name, AtFlags::empty());
    };
    let mut buffer = [MaybeUninit::uninit(); 1024];
    let mut entries = RawDir::new(&directory, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if ![c".", c".."].contains(&entry.file_name()) {
            remove_tree(directory.as_fd(), entry.file_name())?;
        }
    }
    unlinkat(parent, name, AtFlags::REMOVEDIR)
}
