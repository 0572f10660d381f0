//! The forms that one recording can come in.

use std::fs;
use std::io::Write;

use perf_format::{Container, Feature, RecordKind};

use super::*;

fn packings(bytes: &[u8]) -> [Vec<u8>; 4] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    let mut xz =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    xz.write_all(bytes).unwrap();
    let zstd = zstd::encode_all(bytes, 1).unwrap();
    [
        bytes.to_vec(),
        gzip.finish().unwrap(),
        xz.finish().unwrap(),
        zstd,
    ]
}

#[test]
fn either_container_is_read_from_a_file_or_stream_however_packed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (pipe, container) in [(false, Container::File), (true, Container::Pipe)] {
        for bytes in packings(&finish(counting(Endian::Big, 3), pipe)) {
            fs::write(&file, &bytes).unwrap();
            for reader in [Reader::open(&file).unwrap(), open(&bytes)] {
                assert_eq!(reader.metadata().container(), container);
                assert_eq!(
                    reader.metadata().events()[0].name.as_deref().unwrap(),
                    b"cpu-clock"
                );
                assert_eq!(addresses(reader), [1, 2, 3]);
            }
        }
    }
}

#[test]
fn a_packed_recording_that_is_cut_short_gives_what_it_has() {
    for pipe in [false, true] {
        let [_, gzip, ..] = packings(&finish(counting(Endian::Little, 5000), pipe));
        let (found, error) = salvage(open(&gzip[..gzip.len() / 2]));
        assert!(found.len() > 1000 && found.iter().copied().eq(1..=found.len() as u64));
        assert!(matches!(error, Some(Error::Truncated { .. })), "{error:?}");
    }
}

#[test]
fn the_files_of_a_directory_are_merged_by_time() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name);
    let bare = |times: &[u64]| {
        let add = |built: Recording, time: &u64| built.at(*time).sample(*time).round();
        let built = times.iter().fold(recording(Endian::Little), add);
        built
            .records()
            .flat_map(|r| r.bytes().to_vec())
            .collect::<Vec<_>>()
    };
    let version = Body::Feature(Feature::DIR_FORMAT, &[1, 0, 0, 0, 0, 0, 0, 0]);
    let main = recording(Endian::Little)
        .record(&version, 0)
        .at(3)
        .sample(3);
    fs::write(path("data"), finish(main, false)).unwrap();
    for number in 0..10 {
        fs::write(directory.path().join(format!("data.{number}")), b"").unwrap();
    }
    fs::write(path("data.2"), bare(&[2, 5, 6, 7])).unwrap();
    fs::write(path("data.10"), bare(&[1, 4])).unwrap();

    let reader = Reader::open(&directory).unwrap();
    assert_eq!(reader.file_names()[10..], ["data.9", "data.10"]);
    assert_eq!(addresses(reader), [1, 2, 3, 4, 5, 6, 7]);

    let torn = bare(&[2, 5]);
    fs::write(path("data.2"), &torn[..torn.len() - 12]).unwrap();
    let (found, error) = salvage(Reader::open(&directory).unwrap());
    assert_eq!(found, [1, 2, 3, 4]);
    assert!(error.unwrap().to_string().starts_with("data.2: cut short"));
}

#[test]
fn the_padding_of_newer_compressed_records_is_not_decoded() {
    let add = |outer: Recording, piece: &Vec<u8>| {
        let contents = [words(&[piece.len() as u64]), piece.clone(), vec![0; 3]].concat();
        outer.raw(RecordKind::COMPRESSED2, 0, &contents).round()
    };
    let pieces = compressed(&counting(Endian::Little, 20), 13);
    let bytes = finish(pieces.iter().fold(recording(Endian::Little), add), false);
    assert_eq!(addresses(open(&bytes)), Vec::from_iter(1..=20));
}

#[test]
fn unknown_records_and_features_are_passed_on() {
    let built = counting(Endian::Little, 1)
        .raw(RecordKind(999), 0, b"odd")
        .sample(2);
    let built = built.features(|features| features.set_number(Feature(77), 5));
    let bytes = finish(built, false);
    let mut reader = open(&bytes);
    assert_eq!(
        reader.metadata().features().number(Feature(77)).unwrap(),
        Some(5)
    );
    let (record, metadata) = reader.next_record().unwrap().unwrap();
    assert!(!record.kind().is_known() && matches!(record.body(metadata), Ok(Body::Unknown)));
    assert_eq!(addresses(reader), [1, 2]);
}

#[test]
fn a_bomb_is_refused_after_the_records_before_it() {
    const MEBIBYTE: usize = 1 << 20;
    // Any 2,056 bytes of eights are a whole record of an unknown type.
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    (0..400).for_each(|_| encoder.write_all(&[8; MEBIBYTE]).unwrap());
    let (eights, records) = (encoder.finish().unwrap(), counting(Endian::Little, 3));
    let packed = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();

    let mut zeros = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zeros.write_all(&[0; MEBIBYTE]).unwrap();
    let [_, gzip, ..] = packings(&finish(counting(Endian::Little, 3), false));
    let inner = records.record(&Body::Compressed(&eights), 0);
    let stream = finish(counting(Endian::Little, 3), true);
    for bomb in [
        [gzip, zeros.finish().unwrap().repeat(10_000)].concat(),
        [packed(&stream), eights.repeat(10_000)].concat(),
        finish(inner, false),
    ] {
        let mut reader = open(&bomb);
        let mut samples = 0;
        let error = loop {
            match reader.next_record() {
                Ok(next) => samples += usize::from(next.unwrap().0.kind() == RecordKind::SAMPLE),
                Err(error) => break error.to_string(),
            }
        };
        assert!(
            samples == 3 && error.contains("compression bomb"),
            "{error}"
        );
    }
}

#[test]
fn a_file_that_is_written_over_ends_with_an_error_but_one_that_is_replaced_does_not() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("data");
    let bytes = |count| finish(counting(Endian::Little, count), false);
    fs::write(&path, bytes(50_000)).unwrap();
    let reader = Reader::open(&path).unwrap();
    fs::write(&path, bytes(40_000)).unwrap();
    assert!(matches!(salvage(reader).1, Some(Error::Changed)));

    let mut repair = Reader::open(&path).unwrap().into_salvage();
    fs::write(&path, bytes(60_000)).unwrap();
    let mut results =
        std::iter::from_fn(|| repair.next_record().map(|it| it.map(drop)).transpose());
    assert!(matches!(
        results.find_map(Result::err),
        Some(Error::Changed)
    ));

    let whole = bytes(40_000);
    fs::write(&path, &whole[..whole.len() / 2]).unwrap();
    let reader = Reader::open(&path).unwrap();
    fs::write(&path, whole).unwrap();
    assert!(matches!(salvage(reader).1, Some(Error::Truncated { .. })));

    let reader = Reader::open(&path).unwrap();
    fs::remove_file(&path).unwrap();
    fs::write(&path, bytes(1)).unwrap();
    assert_eq!(addresses(reader).len(), 40_000);
}
