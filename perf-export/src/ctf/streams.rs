//! The files of events: one for each CPU, in packets.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use perf_format::Metadata;

use super::{Clock, METADATA, STREAM_PREFIX, Schema};

const MAGIC: u32 = 0xc1fc_1fc1;
/// The header and context of a packet, as `metadata.rs` declares them.
const PACKET_HEAD: usize = 44;
/// A packet ends once its events take this much.
const PACKET_SIZE: usize = 128 << 10;
/// Twice what a kernel can be built for. A higher number is damage, and counts as CPU 0.
const MAX_CPUS: u32 = 16_384;
/// Readers keep times as signed numbers, and add the clock's offset.
const LATEST: u64 = 1 << 62;

/// Appends an event for [`Writer::write`]: its CPU, class, time and size, and then its payload.
pub(super) fn frame<E>(
    out: &mut Vec<u8>,
    cpu: u32,
    class: usize,
    time: u64,
    payload: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    let start = out.len();
    out.extend_from_slice([cpu.to_le_bytes(), (class as u32).to_le_bytes()].as_flattened());
    out.extend_from_slice([time.to_le_bytes(), [0; 8]].as_flattened());
    let head = out.len();
    payload(out).inspect_err(|_| out.truncate(start))?;
    let size = (out.len() - head) as u64;
    out[head - 8..head].copy_from_slice(&size.to_le_bytes());
    Ok(())
}

struct Framed<'a> {
    cpu: u32,
    class: &'a [u8; 4],
    time: u64,
    payload: &'a [u8],
}

fn unframe<'a>(bytes: &mut &'a [u8]) -> Option<Framed<'a>> {
    let (cpu, rest) = bytes.split_first_chunk()?;
    let (class, rest) = rest.split_first_chunk()?;
    let (time, rest) = rest.split_first_chunk()?;
    let (size, rest) = rest.split_first_chunk()?;
    let (payload, rest) = rest.split_at_checked(u64::from_le_bytes(*size) as usize)?;
    *bytes = rest;
    let (cpu, time) = (u32::from_le_bytes(*cpu), u64::from_le_bytes(*time));
    Some(Framed {
        cpu,
        class,
        time,
        payload,
    })
}

#[derive(Debug, Default)]
struct Stream {
    /// The events of the current packet.
    events: Vec<u8>,
    /// When that packet begins, and the time of the latest event.
    begin: u64,
    end: u64,
}

impl Stream {
    /// A machine can have more CPUs than a process may have open files.
    fn flush(&mut self, directory: &Path, cpu: u32) -> io::Result<File> {
        let path = directory.join(format!("{STREAM_PREFIX}{cpu}"));
        let mut file = File::options().create(true).append(true).open(path)?;
        let bits = 8 * (PACKET_HEAD + self.events.len()) as u64;
        let mut head = [MAGIC, 0].map(u32::to_le_bytes).concat();
        head.extend(
            [self.begin, self.end, bits, bits]
                .map(u64::to_le_bytes)
                .concat(),
        );
        head.extend(cpu.to_le_bytes());
        file.write_all(&head)?;
        file.write_all(&self.events)?;
        self.events.clear();
        Ok(file)
    }
}

/// Writes the files of a trace.
#[derive(Debug)]
pub struct Writer {
    directory: PathBuf,
    streams: BTreeMap<u32, Stream>,
    moved: u64,
}

impl Writer {
    /// Describes a recording's trace in a directory, which must exist and have no streams.
    pub fn new(
        directory: impl Into<PathBuf>,
        schema: &Schema,
        metadata: &Metadata,
        clock: Clock<'_>,
    ) -> io::Result<Self> {
        let directory = directory.into();
        let mut file = File::create(directory.join(METADATA))?;
        file.write_all(schema.metadata(metadata, clock).as_bytes())?;
        file.sync_all()?;
        Ok(Self {
            directory,
            streams: BTreeMap::new(),
            moved: 0,
        })
    }

    /// Writes whole events, as [`Schema::encode`] gave them.
    pub fn write(&mut self, mut events: &[u8]) -> io::Result<()> {
        while !events.is_empty() {
            let event = unframe(&mut events).ok_or(io::ErrorKind::InvalidInput)?;
            let cpu = if event.cpu < MAX_CPUS { event.cpu } else { 0 };
            let stream = self.streams.entry(cpu).or_default();
            if stream.events.len() >= PACKET_SIZE {
                stream.flush(&self.directory, cpu)?;
            }
            if (stream.end..LATEST).contains(&event.time) {
                stream.end = event.time;
            } else {
                self.moved += 1;
            }
            if stream.events.is_empty() {
                stream.begin = stream.end;
            }
            stream.events.extend_from_slice(event.class);
            stream.events.extend_from_slice(&stream.end.to_le_bytes());
            stream.events.extend_from_slice(event.payload);
        }
        Ok(())
    }

    /// Writes what is left, and syncs the files.
    ///
    /// Gives the number of events that were out of order. Time cannot go back in a stream, so
    /// each of them has the time of the event before it.
    pub fn finish(mut self) -> io::Result<u64> {
        for (cpu, stream) in &mut self.streams {
            stream.flush(&self.directory, *cpu)?.sync_all()?;
        }
        Ok(self.moved)
    }
}
