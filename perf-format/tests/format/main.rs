//! Tests through the public API, on recordings that are built in memory.

mod containers;
mod damage;
mod layouts;
mod order;
mod round_trip;
mod salvage;
mod vendors;

use std::io::Cursor;

use perf_format::write::Recording;
use perf_format::{Attr, Body, Endian, Error, Order, Reader, SampleType};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x7065_7266),
        failure_persistence: None,
        ..Config::default()
    }
}

fn endian() -> impl Strategy<Value = Endian> {
    prop_oneof![Just(Endian::Little), Just(Endian::Big)]
}

fn recording(endian: Endian) -> Recording {
    Recording::new(endian).event("cpu-clock", Attr::cpu_clock(SampleType::CALLCHAIN))
}

/// A recording with a sample at each of the addresses 1 to `count`.
fn counting(endian: Endian, count: u64) -> Recording {
    (1..=count).fold(recording(endian), Recording::sample)
}

fn finish(recording: Recording, pipe: bool) -> Vec<u8> {
    match pipe {
        true => recording.into_pipe().unwrap(),
        false => recording.into_file().unwrap(),
    }
}

fn try_open(bytes: &[u8]) -> Result<Reader, Error> {
    Reader::from_stream(Cursor::new(bytes.to_vec()))
}

fn open(bytes: &[u8]) -> Reader {
    try_open(bytes).unwrap()
}

fn in_file_order(bytes: &[u8]) -> Reader {
    let mut reader = open(bytes);
    reader.set_order(Order::File);
    reader
}

/// The address of each sample, and the error that ended them.
fn salvage(mut reader: Reader) -> (Vec<u64>, Option<Error>) {
    let mut addresses = Vec::new();
    loop {
        match reader.next_record() {
            Ok(Some((record, metadata))) => {
                if let Body::Sample(sample) = record.body(metadata).unwrap() {
                    addresses.extend(sample.ip());
                }
            }
            Ok(None) => return (addresses, None),
            Err(error) => {
                assert!(matches!(reader.next_record(), Ok(None)));
                return (addresses, Some(error));
            }
        }
    }
}

fn addresses(reader: Reader) -> Vec<u64> {
    let (addresses, error) = salvage(reader);
    assert!(error.is_none(), "{error:?}");
    addresses
}

/// The records of `inner` as one zstd stream, cut into pieces of `size` bytes. Like perf's, the
/// stream is flushed but not ended.
fn compressed(inner: &Recording, size: usize) -> Vec<Vec<u8>> {
    use std::io::Write;
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    let bytes: Vec<u8> = inner.records().flat_map(|r| r.bytes().to_vec()).collect();
    // Blocks end in the middle of records.
    for block in bytes.chunks(100) {
        encoder.write_all(block).unwrap();
        encoder.flush().unwrap();
    }
    encoder.get_ref().chunks(size).map(Vec::from).collect()
}

/// Little-endian words.
fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|word| word.to_le_bytes()).collect()
}
