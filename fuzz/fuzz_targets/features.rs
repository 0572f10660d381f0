//! A feature of the header. The input is its number, and then its body.
#![no_main]

use perf_format::{Endian, Feature, Features};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [number, body @ ..] = input else { return };
    for endian in [Endian::Little, Endian::Big] {
        let (mut features, feature) = (Features::new(endian), Feature((*number).into()));
        features.insert(feature, body);
        ferf_fuzz::decode_features(&features);
        let _ = (features.text(feature), features.number(feature));
    }
});
