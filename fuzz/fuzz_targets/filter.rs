//! A filter, a NUL and a payload.
#![no_main]

use std::sync::LazyLock;

use perf_tracepoint::{Abi, Compat, Endian, Filter, Format};

const TEXT: &[u8] = br#"name: event
ID: 1
format:
    field:int code; offset:0; size:4; signed:1;
    field:char comm[4]; offset:4; size:4; signed:0;
    field:u64 size; offset:8; size:8; signed:0;
    field:__data_loc char[] path; offset:16; size:4; signed:0;
    field:__data_loc cpumask_t cpus; offset:20; size:4; signed:0;

print fmt: ""
"#;
static FORMAT: LazyLock<Format> = LazyLock::new(|| {
    Format::parse("system", TEXT, Abi::new(Endian::Little, 8), Compat::LATEST).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (text, payload) = ferf_fuzz::text_and_payload(input);
    if let Ok(filter) = Filter::new(&FORMAT, &String::from_utf8_lossy(text)) {
        let _ = filter.matches(payload);
    }
});
