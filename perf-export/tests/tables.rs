//! The Parquet tables, read back.
#![cfg(feature = "parquet")]

use std::collections::HashMap;
use std::fs::File;
use std::io::Cursor;

use parquet::file::reader::SerializedFileReader;
use perf_analysis::stacks::Options;
use perf_export::parquet::{Table, Writer};
use perf_format::sample::context;
use perf_format::write::Recording;
use perf_format::{Attr, Endian, Reader, SampleType};
use perf_session::{Item, Session, Settings};

fn session(program: &[u8], samples: usize) -> Session {
    let recording = Recording::new(Endian::Little)
        .event("cpu-clock", Attr::cpu_clock(SampleType::CALLCHAIN))
        .exec(program)
        .mmap(0x1000..0x2000, 0, [b"/bin/", program].concat())
        .mmap(0x2000..0x3000, 0, "/lib/libc.so");
    let recording = (0..samples).fold(recording, |recording, _| {
        recording
            .sample_with(|it| (it.ip, it.callchain) = (0x2010, vec![context::USER, 0x2010, 0x1020]))
    });
    let reader = Reader::from_stream(Cursor::new(recording.into_file().unwrap()));
    Session::new(reader.unwrap(), Settings::default())
}

#[test]
fn the_tables_of_many_recordings_join_on_one_column() {
    let directory = tempfile::tempdir().unwrap();
    let path = |table: Table| directory.path().join(table.name());
    let mut writer = Writer::new(|table| File::create(path(table)).ok()).unwrap();
    for (program, count) in [(&b"ls"[..], 2), (b"none", 0), (b"<\x1b\xff>", 1)] {
        let (session, all) = (session(program, count), || |_: &Item<'_>| true);
        let (samples, _) = writer
            .add(b"perf.data", session, &Options::default(), all)
            .unwrap();
        assert_eq!(samples, count as u64);
    }
    writer.finish().unwrap();

    let [recordings, samples, stacks, frames] =
        <[Table; 4]>::try_from(Table::ALL).unwrap().map(|table| {
            let rows = SerializedFileReader::new(File::open(path(table)).unwrap()).unwrap();
            let cells = |row: parquet::record::Row| {
                let cells = row.into_columns().into_iter();
                HashMap::<_, _>::from_iter(
                    cells.map(|(name, it)| (name, it.to_string().replace('"', ""))),
                )
            };
            Vec::from_iter(rows.into_iter().map(Result::unwrap).map(cells))
        });
    assert_eq!(
        Vec::from_iter(recordings.iter().map(|it| &it["samples"])),
        ["2", "1"]
    );
    let mut joined = Vec::new();
    for sample in &samples {
        for step in stacks
            .iter()
            .filter(|it| it["stack_id"] == sample["stack_id"])
        {
            assert_eq!(step["depth"] == "0", step["frame_id"] == sample["frame_id"]);
            for frame in frames
                .iter()
                .filter(|it| it["frame_id"] == step["frame_id"])
            {
                let cells = [
                    &sample["comm"],
                    &step["depth"],
                    &frame["dso"],
                    &frame["address"],
                ];
                joined.push(cells.map(String::as_str).join(" "));
            }
        }
    }
    let (ls, odd) = (
        ["ls 0 libc.so 16", "ls 1 ls 32"],
        [r"<\x1b\xff> 0 libc.so 16", r"<\x1b\xff> 1 <\x1b\xff> 32"],
    );
    assert_eq!(joined, [ls, ls, odd].concat());
}
