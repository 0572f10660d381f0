//! A whole recording: as a file, as a stream, and as `repair` reads it.
#![no_main]

use std::io::Cursor;

use ferf_fuzz::{decode_features, decode_record, file};
use perf_format::Reader;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let open = || Reader::from_file(file(input).0);
    let stream = Reader::from_stream(Cursor::new(input.to_vec()));
    for mut reader in [open(), stream].into_iter().flatten() {
        while let Ok(Some((record, metadata))) = reader.next_record() {
            decode_record(&record, metadata);
        }
        decode_features(reader.metadata().features());
        drop(reader.embedded_symbols());
    }
    if let Ok(mut salvage) = open().map(Reader::into_salvage) {
        while let Ok(Some((record, metadata))) = salvage.next_record() {
            decode_record(&record, metadata);
        }
    }
});
