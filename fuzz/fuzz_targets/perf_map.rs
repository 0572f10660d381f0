//! A `/tmp/perf-PID.map`.
#![no_main]

use std::os::unix::ffi::OsStrExt;

use perf_symbols::{Loader, LoaderOptions};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (_file, path) = ferf_fuzz::file(input);
    if let Ok(map) = Loader::new(LoaderOptions::default()).jit_map(path.as_os_str().as_bytes()) {
        ferf_fuzz::look_up_each(map.symbols());
    }
});
