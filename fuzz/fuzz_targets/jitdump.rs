//! A jitdump file.
#![no_main]

use std::hint::black_box;

use perf_symbols::JitDump;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(dump) = JitDump::parse(input.to_vec(), "jit-1.dump".as_ref()) {
        ferf_fuzz::look_up_each(dump.symbols());
        for function in dump.functions() {
            black_box((
                function.lines(),
                function.eh_frame(),
                dump.line(function.offset),
            ));
            drop(function.to_elf());
        }
        assert!(
            dump.placements()
                .iter()
                .all(|it| dump.function(it.function).is_some())
        );
    }
});
