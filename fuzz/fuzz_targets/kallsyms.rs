//! A copy of `/proc/kallsyms`.
#![no_main]

use perf_symbols::{KernelQuery, Loader, LoaderOptions};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (_file, path) = ferf_fuzz::file(input);
    let (mut options, mut query) = (LoaderOptions::default(), KernelQuery::default());
    (options.kallsyms, options.ignore_vmlinux) = (Some(path), true);
    query.anchor = (input.len() % 2 == 0).then(|| (b"_text".to_vec(), 0xffff_ffff_9000_0000));
    if let Ok(kernel) = Loader::new(options).kernel(&query) {
        ferf_fuzz::look_up_each(kernel.symbols());
    }
});
