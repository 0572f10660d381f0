//! A format file, a NUL and a payload.
#![no_main]

use perf_tracepoint::{Abi, Compat, Endian, Format};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (text, payload) = ferf_fuzz::text_and_payload(input);
    for abi in [Abi::new(Endian::Little, 8), Abi::new(Endian::Big, 4)] {
        if let Ok(format) = Format::parse("system", text, abi, Compat::LATEST) {
            ferf_fuzz::print_payload(&format, payload);
        }
    }
});
