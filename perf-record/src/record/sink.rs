//! Storing records: compression, and a valid file even when the disk fills up.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use perf_format::feature::Compression;
use perf_format::write::{Encoder, FileWriter, Options, PipeWriter};
use perf_format::{Body, Endian, Error, Event, Features, Record};

/// Records are written once this many bytes of them wait, or a round ends.
const BATCH: usize = 256 << 10;
/// What is compressed into one record, which has room for it even if it does not shrink.
const PIECE: usize = 60_000;
/// perf unpacks each piece, and the start of a record from the one before, into this much.
const UNPACKED_SIZE: u32 = 128 << 10;
/// A full disk costs up to this many bytes of records, beside the room for the features.
const MARK_DISTANCE: u64 = 4096;
/// Together these span more than any features.
const MARKS: usize = 16 << 10;

/// Where a recording goes.
#[derive(Debug)]
#[non_exhaustive]
pub enum Destination {
    /// An empty, seekable file.
    File(File),
    /// A pipe or device, which gets perf's stream format.
    Stream(File),
}

enum Writer {
    /// With a second handle, for when the first fails.
    File(FileWriter<File>, File),
    Stream(PipeWriter<BufWriter<File>>),
}

/// A place between records.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mark {
    pub position: u64,
    /// How many samples come before it.
    pub samples: u64,
}

struct Packer {
    stream: zstd::stream::write::Encoder<'static, Vec<u8>>,
    level: i32,
    waiting: Vec<u8>,
    samples: u64,
    taken: u64,
    given: u64,
}

/// A failure is kept for [`finish`](Self::finish), and whatever comes after it is dropped.
pub(super) struct Sink {
    writer: Writer,
    packer: Option<Packer>,
    batch: Vec<u8>,
    end: Mark,
    marks: VecDeque<Mark>,
    failure: Option<Error>,
}

impl Sink {
    pub fn new(
        destination: Destination,
        events: &[Event],
        features: &Features,
        level: Option<i32>,
    ) -> Result<Self, Error> {
        let packer = level.map(Packer::new).transpose()?;
        let (mut features, mut options) = (features.clone(), Options::new(Endian::NATIVE));
        options.no_end_marker = true;
        if let Some(packer) = &packer {
            features.set_compression(packer.description())?;
        }
        let mut end = Mark::default();
        let writer = match destination {
            Destination::File(file) => {
                let writer =
                    FileWriter::with_features(file.try_clone()?, events, &features, options)?;
                end.position = writer.position();
                Writer::File(writer, file)
            }
            Destination::Stream(file) => {
                let out = BufWriter::new(file);
                Writer::Stream(PipeWriter::new(out, events, &features, options)?)
            }
        };
        Ok(Self {
            writer,
            packer,
            batch: Vec::new(),
            end,
            marks: [end].into(),
            failure: None,
        })
    }

    /// The bytes stored so far.
    pub fn size(&self) -> u64 {
        self.end.position
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Adds one record of the kernel's, given in parts.
    #[inline]
    pub fn push(&mut self, parts: &[&[u8]], is_sample: bool) {
        let Some(packer) = &mut self.packer else {
            return self.append(parts, is_sample.into());
        };
        parts.iter().for_each(|part| packer.waiting.extend(*part));
        packer.samples += u64::from(is_sample);
        if packer.waiting.len() >= PIECE * 9 / 10 {
            self.pack();
        }
    }

    /// Adds whole records that are not compressed.
    pub fn push_plain(&mut self, records: &[u8]) {
        self.pack();
        self.append(&[records], 0);
    }

    /// Adds a piece of an instruction trace.
    pub fn push_trace(&mut self, record: &Record<'_>) {
        self.flush();
        self.write(|writer| match writer {
            Writer::File(writer, _) => writer.write(record),
            Writer::Stream(writer) => writer.write(record),
        });
        self.advance(record.bytes().len(), 0);
    }

    #[inline]
    fn append(&mut self, parts: &[&[u8]], samples: u64) {
        let before = self.batch.len();
        parts.iter().for_each(|part| self.batch.extend(*part));
        self.advance(self.batch.len() - before, samples);
        if self.batch.len() >= BATCH {
            self.write_batch();
        }
    }

    #[inline]
    fn advance(&mut self, bytes: usize, samples: u64) {
        self.end.position += bytes as u64;
        self.end.samples += samples;
        let last = self.marks.back().map_or(0, |mark| mark.position);
        if self.end.position - last >= MARK_DISTANCE && self.failure.is_none() {
            if self.marks.len() == MARKS {
                self.marks.pop_front();
            }
            self.marks.push_back(self.end);
        }
    }

    fn pack(&mut self) {
        if let Some(packer) = self.packer.as_mut().filter(|it| !it.waiting.is_empty()) {
            match (std::mem::take(&mut packer.samples), packer.take()) {
                (samples, Ok(records)) => self.append(&[&records], samples),
                (_, Err(error)) => self.failure = self.failure.take().or(Some(error)),
            }
        }
    }

    fn write(&mut self, write: impl FnOnce(&mut Writer) -> Result<(), Error>) {
        if self.failure.is_none() {
            self.failure = write(&mut self.writer).err();
        }
    }

    fn write_batch(&mut self) {
        let mut batch = std::mem::take(&mut self.batch);
        self.write(|writer| match writer {
            Writer::File(writer, _) => writer.write_encoded(&batch),
            Writer::Stream(writer) => writer.write_encoded(&batch).and_then(|()| writer.flush()),
        });
        batch.clear();
        self.batch = batch;
    }

    /// Hands everything to the system, so that it outlives this process.
    pub fn flush(&mut self) {
        self.pack();
        self.write_batch();
    }

    /// Ends the recording. Gives where its records end, and the failure that cut it short.
    pub fn finish(mut self, features: &Features) -> Result<(Mark, Option<Error>), Error> {
        self.flush();
        let Writer::File(mut writer, file) = self.writer else {
            return Ok((self.end, self.failure));
        };
        let mut features = features.clone();
        if let Some(packer) = &self.packer {
            features.set_compression(packer.description())?;
        }
        let needed = writer.size_of_features(&features)?;
        let reserve = || file.write_all_at(&vec![0; needed as usize], self.end.position);
        let failure = self.failure.or_else(|| reserve().err().map(Error::Io));
        if let Some(error) = &failure {
            // The features take the place of the last records, whose blocks the file has.
            let length = file.metadata()?.len();
            let fits = |mark: &&Mark| mark.position + needed <= length;
            let Some(mark) = self.marks.iter().rfind(fits) else {
                return Err(io::Error::other(error.to_string()).into());
            };
            self.end = *mark;
            writer.resume_at(mark.position)?;
        }
        writer.finish(&features)?;
        file.set_len(self.end.position + needed)?;
        Ok((self.end, failure))
    }
}

impl Packer {
    fn new(level: i32) -> io::Result<Self> {
        Ok(Self {
            stream: zstd::stream::write::Encoder::new(Vec::new(), level)?,
            level,
            waiting: Vec::new(),
            samples: 0,
            taken: 0,
            given: 0,
        })
    }

    /// The records that hold what waits. All pieces of a file are one stream.
    fn take(&mut self) -> Result<Vec<u8>, Error> {
        let (mut records, mut encoder) = (Vec::new(), Encoder::new(Endian::NATIVE));
        for piece in self.waiting.chunks(PIECE) {
            self.stream.write_all(piece)?;
            self.stream.flush()?;
            let packed = Body::Compressed(self.stream.get_ref());
            records.extend(encoder.record(&packed, 0, None)?.bytes());
            self.stream.get_mut().clear();
        }
        self.taken += self.waiting.len() as u64;
        self.given += records.len() as u64;
        self.waiting.clear();
        Ok(records)
    }

    fn description(&self) -> Compression {
        let mut how = Compression::default();
        (how.method, how.level, how.buffer_size) = (1, self.level as u32, UNPACKED_SIZE);
        how.ratio = (self.taken + self.given / 2)
            .checked_div(self.given)
            .unwrap_or(0) as u32;
        how
    }
}
