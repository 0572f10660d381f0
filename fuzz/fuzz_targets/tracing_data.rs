//! Tracing data, whose own bytes serve as a payload.
#![no_main]

use perf_tracepoint::{Compat, TracingData};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(data) = TracingData::parse(input, Compat::LATEST) {
        data.formats()
            .iter()
            .for_each(|format| ferf_fuzz::print_payload(format, input));
        std::hint::black_box((data.kallsyms(), data.printk(), data.command_lines()));
    }
});
