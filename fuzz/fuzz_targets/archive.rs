//! What `ferf archive` writes. Nothing is unpacked.
#![no_main]

use perf_buildid::archive::Archive;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(archive) = Archive::new(ferf_fuzz::file(input).0) {
        for member in archive
            .items()
            .flat_map(|item| [item.symbols, item.code])
            .flatten()
        {
            archive.map(member).unwrap();
        }
    }
});
