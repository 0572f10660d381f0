//! Loading shared objects, and listing those that are filters.

use std::ffi::{CStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};

use super::abi::Describe;
use crate::Installation;
use crate::installation::entries;
use crate::places::c_string;

const DIRECTORY: &str = "dlfilters";

/// It is never unloaded, since it may have left threads or callbacks behind.
pub struct Library(NonNull<c_void>);

impl Library {
    /// # Safety
    /// The library's constructors run.
    pub unsafe fn open(path: &Path) -> Result<Self, String> {
        let path = c_string(path.as_os_str().as_bytes());
        // SAFETY: the path is a C string, and the caller answers for the code.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        // SAFETY: `dlerror` gives a C string or null.
        let cause = || String::from_utf8_lossy(&unsafe { copy(libc::dlerror()) }).into_owned();
        NonNull::new(handle).map(Self).ok_or_else(cause)
    }

    /// # Safety
    /// `T` must be a pointer to what the library has under this name.
    pub unsafe fn get<T>(&self, name: &CStr) -> Option<T> {
        const { assert!(size_of::<T>() == size_of::<*mut c_void>()) };
        // SAFETY: the handle is open, and the caller answers for the type.
        unsafe {
            let address = NonNull::new(libc::dlsym(self.0.as_ptr(), name.as_ptr()))?;
            Some(std::mem::transmute_copy(&address))
        }
    }

    pub fn is_filter(&self) -> bool {
        // SAFETY: the addresses are not used.
        let has = |name| unsafe { self.get::<*const c_void>(name) }.is_some();
        has(c"filter_event") || has(c"filter_event_early")
    }
}

/// A bare name is looked for here and in the installation, and then left to the loader.
pub fn locate(name: &Path, installation: &Installation) -> PathBuf {
    let is_bare = !name.as_os_str().as_bytes().contains(&b'/');
    let places = [".".into(), installation.path().join(DIRECTORY)];
    let mut paths = places.into_iter().map(|place: PathBuf| place.join(name));
    (paths.find(|path| is_bare && path.exists())).unwrap_or_else(|| name.into())
}

/// What a filter says of itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// Its file.
    pub path: PathBuf,
    /// One line, or nothing.
    pub summary: Vec<u8>,
    /// Any number of lines.
    pub details: Vec<u8>,
}

/// The filters in the current directory, and then those of the installation.
///
/// # Safety
/// Every shared object in those directories is loaded, and so runs.
pub unsafe fn list(installation: &Installation) -> Vec<Description> {
    let places = [".".into(), installation.path().join(DIRECTORY)];
    let describe = |path: PathBuf| {
        let mut details = ptr::null();
        // SAFETY: the caller answers for the code, and the interface for the function's type.
        unsafe {
            let library = Library::open(&path).ok().filter(Library::is_filter)?;
            let describe = library.get::<Describe>(c"filter_description");
            let summary = describe.map_or(ptr::null(), |describe| describe(&mut details));
            Some(Description {
                path,
                summary: copy(summary),
                details: copy(details),
            })
        }
    };
    (places.iter().flat_map(|place: &PathBuf| entries(place)))
        .filter(|path| path.extension().is_some_and(|end| end == "so") && path.is_file())
        .filter_map(describe)
        .collect()
}

/// # Safety
/// `text` must be a C string or null.
unsafe fn copy(text: *const c_char) -> Vec<u8> {
    match text.is_null() {
        true => Vec::new(),
        // SAFETY: as the caller promises.
        false => unsafe { CStr::from_ptr(text) }.to_bytes().into(),
    }
}
