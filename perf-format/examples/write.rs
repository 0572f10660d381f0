//! Writes a small recording that perf can read: `cargo run --example write -- out.data`.
//!
//! With `-` for the file, it writes a pipe stream to standard output.

use std::io::Write;

use perf_format::feature::CpuCounts;
use perf_format::sample::context;
use perf_format::write::Recording;
use perf_format::{Attr, Endian, Feature, SampleType};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: write FILE|-")?;
    let recording = Recording::new(Endian::Little)
        .event("cpu-clock", Attr::cpu_clock(SampleType::CALLCHAIN))
        .features(|features| {
            features.set_text(Feature::HOSTNAME, "example")?;
            features.set_text(Feature::ARCH, "x86_64")?;
            features.set_cpu_counts(CpuCounts::new(1, 1))
        })
        .thread(7, 7)
        .exec("demo")
        .mmap(0x40_0000..0x41_0000, 0, "/usr/bin/demo")
        .sample_with(|sample| {
            sample.ip = 0x40_1234;
            sample.callchain = vec![context::USER, 0x40_1234, 0x40_1080];
        })
        .exit()
        .round();

    if path == "-" {
        std::io::stdout().write_all(&recording.into_pipe()?)?;
    } else {
        std::fs::write(path, recording.into_file()?)?;
    }
    Ok(())
}
