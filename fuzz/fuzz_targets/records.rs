//! One record in a sound frame. The input is 128 bytes of attribute, and then the record.
#![no_main]

use std::io::Cursor;

use perf_format::{Order, Reader, RecordKind};

const ATTR_SIZE: usize = 128;

fn add(stream: &mut Vec<u8>, record: &[u8]) {
    let size = record.len().min(usize::from(u16::MAX)) & !7;
    stream.extend(&record[..6]);
    stream.extend((size as u16).to_le_bytes());
    stream.extend(&record[8..size]);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.len() < ATTR_SIZE + 8 {
        return;
    }
    let (attr, record) = input.split_at(ATTR_SIZE);
    let (kind, size) = (u64::from(RecordKind::ATTR.0), ATTR_SIZE as u32);
    let attr = [
        &kind.to_le_bytes(),
        &attr[..4],
        &size.to_le_bytes(),
        &attr[8..],
    ]
    .concat();
    let mut stream = b"PERFILE2\x10\0\0\0\0\0\0\0".to_vec();
    add(&mut stream, &attr);
    add(&mut stream, record);
    if let Ok(mut reader) = Reader::from_stream(Cursor::new(stream)) {
        reader.set_order(Order::File);
        while let Ok(Some((record, metadata))) = reader.next_record() {
            ferf_fuzz::decode_record(&record, metadata);
        }
    }
});
