//! The name of a symbol.
#![no_main]

use perf_symbols::{Demangle, demangle};

libfuzzer_sys::fuzz_target!(|name: &[u8]| {
    assert_eq!(*demangle(name, Demangle::Off), *name);
    std::hint::black_box([Demangle::Full, Demangle::NoParameters].map(|it| demangle(name, it)));
});
