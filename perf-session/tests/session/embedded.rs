//! Symbols that a recording carries name its samples.

use std::io::Cursor;

use perf_format::record::{Mmap, ThreadId};
use perf_format::write::Recording;
use perf_format::{Attr, Body, CpuMode, Endian, Feature, Reader, SampleType};
use perf_session::{Resolver, Session, Settings};

/// An entry of simpleperf's list of files: one whose code at 0x5000 is at offset 0x1000.
fn file(path: &str, kind: u32, symbols: &[(u64, &str)]) -> Vec<u8> {
    let mut entry = format!("{path}\0").into_bytes();
    entry.extend(kind.to_le_bytes());
    entry.extend(0x5000_u64.to_le_bytes());
    entry.extend((symbols.len() as u32).to_le_bytes());
    for (start, name) in symbols {
        entry.extend(start.to_le_bytes());
        entry.extend(8_u32.to_le_bytes());
        entry.extend(name.bytes().chain([0]));
    }
    entry.extend(0x1000_u64.to_le_bytes());
    [&(entry.len() as u32).to_le_bytes()[..], &entry].concat()
}

fn names(settings: Settings) -> Vec<String> {
    let files = [
        file(
            "[kernel.kallsyms]",
            0,
            &[(0xf010, "core"), (0x20010, "listed")],
        ),
        file("/none/m.ko", 1, &[(0x5010, "own")]),
        file("/none/lib.so", 2, &[(0x5010, "_Z1fv")]),
        file("perf-1.map", 4, &[(0x9000, "jitted")]),
    ];
    let in_kernel = |range, path| Body::Mmap(Mmap::new(ThreadId::default(), range, 0, path));
    let mut built = Recording::new(Endian::Little)
        .event("", Attr::cpu_clock(SampleType::empty()))
        .features(|features| {
            features.insert(Feature::SIMPLEPERF_FILE, &files.concat());
            features.set_text(Feature::OSRELEASE, "another kernel")
        })
        .record(&in_kernel(0xf000..0x10000, b"[kernel.kallsyms]"), 1)
        .record(&in_kernel(0x20000..0x22000, b"/none/m.ko"), 1)
        .mmap(0x7000..0x8000, 0x1000, "/none/lib.so")
        .sample(0x7010)
        .sample(0x7018)
        .sample(0x9004);
    for ip in [0xf010, 0x20010, 0x21010] {
        built = built.sample_with(|sample| (sample.mode, sample.ip) = (CpuMode::Kernel, ip));
    }

    let reader = Reader::from_stream(Cursor::new(built.into_file().unwrap())).unwrap();
    let session = Session::new(reader, settings);
    let images = session.images().clone();
    let (mut resolver, mut names) = (Resolver::new(images.clone()), Vec::new());
    let outcome = session.for_each(|item| {
        let sample = item.sample().unwrap();
        let found = resolver.locate(item.task(), sample.mode, sample.ip);
        let name = found.image.zip(found.symbol);
        let name = name.map(|(image, symbol)| images.symbol_name(image, symbol));
        String::from_utf8(name.unwrap_or_default().to_vec()).map(|name| names.push(name))
    });
    assert!(outcome.unwrap().damage.is_none());
    names
}

#[test]
fn libraries_jit_code_the_kernel_and_modules_are_named() {
    let expected = ["f()", "", "jitted", "core", "listed", "own"];
    assert_eq!(names(Settings::default()), expected);
}

#[test]
fn a_symfs_replaces_them() {
    let mut settings = Settings::default();
    settings.symbols.symfs = Some("/none".into());
    assert_eq!(names(settings), [""; 6]);
}
