//! Catching what a filter prints through C's `stdout`, so that it keeps its place among the lines.

use std::ffi::c_char;
use std::{io, ptr, slice};

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
}

/// The stream is never closed, since C++ keeps the one that it found and flushes it at exit.
pub struct Capture {
    stream: *mut libc::FILE,
    replaced: *mut libc::FILE,
    /// Where the stream reports its buffer and the length of the text.
    text: *mut (*mut c_char, usize),
}

impl Capture {
    /// # Safety
    /// No other thread may be using C's `stdout`.
    pub unsafe fn begin() -> io::Result<Self> {
        let text: *mut (*mut c_char, usize) = Box::into_raw(Box::new((ptr::null_mut(), 0)));
        // SAFETY: `text` is never freed, and the caller excludes other threads.
        unsafe {
            let stream = libc::open_memstream(&raw mut (*text).0, &raw mut (*text).1);
            if stream.is_null() {
                return Err(io::Error::last_os_error());
            }
            Ok(Self {
                stream,
                replaced: redirect(stream),
                text,
            })
        }
    }

    /// Moves what has been printed to `out`.
    pub fn take(&mut self, out: &mut Vec<u8>) {
        // SAFETY: the stream is open, and after a flush its buffer holds that many bytes.
        unsafe {
            if libc::fflush(self.stream) == 0
                && let (start, length @ 1..) = *self.text
            {
                out.extend_from_slice(slice::from_raw_parts(start.cast(), length));
                libc::rewind(self.stream);
            }
        }
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        // SAFETY: this is the stream that was there before.
        unsafe { redirect(self.replaced) };
    }
}

/// Only glibc lets the variable be assigned. Elsewhere a filter prints as it pleases.
unsafe fn redirect(stream: *mut libc::FILE) -> *mut libc::FILE {
    match cfg!(target_env = "gnu") {
        // SAFETY: the callers exclude other threads, and pass an open stream.
        true => unsafe { (&raw mut stdout).replace(stream) },
        false => stream,
    }
}
