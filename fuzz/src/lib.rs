//! What several fuzz targets share.

use std::fs::File;
use std::hint::black_box;
use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use perf_format::write::SampleValues;
use perf_format::{Body, Features, Metadata, Record};
use perf_symbols::{Demangle, SymbolTable};
use perf_tracepoint::{Format, Printer};
use rustix::fs::{MemfdFlags, memfd_create};

/// A file in memory, and a path that names it while it is open.
pub fn file(bytes: &[u8]) -> (File, PathBuf) {
    let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC).unwrap());
    file.write_all(bytes).unwrap();
    file.rewind().unwrap();
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    (file, path.into())
}

/// The text before the first NUL, and the bytes after it.
pub fn text_and_payload(input: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == 0);
    (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    )
}

pub fn decode_record(record: &Record<'_>, metadata: &Metadata) {
    black_box(metadata.time_of(record));
    match record.body(metadata) {
        Ok(Body::Sample(sample)) => drop(black_box(SampleValues::from(&sample))),
        _ => drop(black_box(
            metadata
                .event_for(record)
                .map(|event| event.trailer(record)),
        )),
    }
}

pub fn decode_features(features: &Features) {
    macro_rules! decode { ($($getter:ident)*) => { $(black_box(features.$getter().is_ok());)* } }
    decode!(
        cpu_counts cpu_topology numa_nodes pmu_mappings caches memory_topology cpu_capabilities
        pmu_capabilities hybrid_topology cpu_domains elf_machine cache_line_size build_ids
        command_line event_descriptions groups auxtrace_index sample_times bpf_programs bpf_types
        compression clock_data meta_info
    );
}

/// Pairs can be written exactly if every field is inside the payload.
pub fn print_payload(format: &Format, payload: &[u8]) {
    let (printer, mut text) = (Printer::new(format), Vec::new());
    let _ = printer.write(payload, &mut (), &mut text);
    let is_inside = format
        .fields()
        .iter()
        .all(|field| field.value(payload).is_ok());
    assert_eq!(
        printer.write_pairs(payload, &mut (), &mut text).is_ok(),
        is_inside
    );
}

/// A look-up gives a span that holds its address.
pub fn look_up_each(table: &SymbolTable) {
    for symbol in table.iter() {
        black_box(symbol.name(Demangle::Full));
        for address in [symbol.start, symbol.end, symbol.end.wrapping_sub(1)] {
            assert!(table.lookup_span(address).1.contains(&address));
        }
    }
}
