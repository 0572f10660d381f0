//! Prints the samples of any recording in order of time: `cargo run --example read -- perf.data`.

use std::io::{BufWriter, Write};

use perf_format::sample::context;
use perf_format::{Reader, RecordKind};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: read FILE|-")?;
    let mut reader = match path.to_str() {
        Some("-") => Reader::from_stream(std::io::stdin())?,
        _ => Reader::open(path)?,
    };
    let mut out = BufWriter::new(std::io::stdout().lock());
    while let Some((record, metadata)) = reader.next_record()? {
        if record.kind() != RecordKind::SAMPLE {
            continue;
        }
        let event = metadata.event_for(&record)?;
        let sample = event.sample(&record)?;
        write!(
            out,
            "{} tid {} {} {:#x}",
            sample.time().unwrap_or(0),
            sample.thread().map_or(-1, |thread| thread.tid),
            event.name.as_deref().unwrap_or(b"?").escape_ascii(),
            sample.ip().unwrap_or(0),
        )?;
        let chain = sample.callchain().unwrap_or_default();
        for caller in chain.iter().filter(|ip| *ip < context::FIRST).skip(1) {
            write!(out, " < {caller:#x}")?;
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}
