//! A small recording, built in memory one record after another.

use std::io::Cursor;

use super::{Encoder, FileWriter, Options, PipeWriter, SampleValues};
use crate::record::{Comm, FileIdentity, Inode, Mmap, Position, Task, ThreadId, misc};
use crate::{Attr, Body, CpuMode, Endian, Error, Event, Features, Record, RecordKind, SampleId};

/// Builds a recording that reads like the run it describes, which suits tests.
///
/// Records belong to the current event, thread and CPU. Each has the current time, which starts
/// at one second and then moves on by a microsecond. The first mistake is kept for the end.
///
/// ```
/// use perf_format::write::Recording;
/// use perf_format::{Attr, Endian, SampleType};
///
/// let bytes = Recording::new(Endian::Big)
///     .event("cpu-clock", Attr::cpu_clock(SampleType::CALLCHAIN))
///     .thread(7, 7)
///     .exec("ls")
///     .mmap(0x1000..0x2000, 0, "/bin/ls")
///     .sample(0x1234)
///     .sample_with(|sample| sample.callchain = vec![0x1234, 0x1800])
///     .round()
///     .into_file()?;
/// assert!(bytes.starts_with(b"2ELIFREP"));
/// # Ok::<(), perf_format::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Recording {
    options: Options,
    events: Vec<Event>,
    features: Features,
    records: Vec<Vec<u8>>,
    event: usize,
    thread: ThreadId,
    cpu: u32,
    time: u64,
    failure: Option<Error>,
}

const START_TIME: u64 = 1_000_000_000;
const TIME_STEP: u64 = 1000;

impl Recording {
    /// A recording with no events.
    pub fn new(endian: Endian) -> Self {
        Self {
            options: Options::new(endian),
            events: Vec::new(),
            features: Features::new(endian),
            records: Vec::new(),
            event: 0,
            thread: ThreadId { pid: 1, tid: 1 },
            cpu: 0,
            time: START_TIME,
            failure: None,
        }
    }

    /// Chooses the size of the attributes.
    pub fn attr_size(mut self, size: u32) -> Self {
        self.options.attr_size = Some(size);
        self
    }

    /// Adds an event, whose id is one more than its index. An empty name is not recorded.
    pub fn event(mut self, name: &str, attr: Attr) -> Self {
        let mut event = Event::new(attr, vec![self.events.len() as u64 + 1]);
        event.name = (!name.is_empty()).then(|| name.into());
        self.events.push(event);
        self
    }

    /// Sets header features.
    pub fn features(mut self, set: impl FnOnce(&mut Features) -> Result<(), Error>) -> Self {
        self.failure = self.failure.or(set(&mut self.features).err());
        self
    }

    /// Makes the event with this index current. At first, that is the first.
    pub fn of_event(self, event: usize) -> Self {
        Self { event, ..self }
    }

    /// Makes this thread current.
    pub fn thread(self, pid: i32, tid: i32) -> Self {
        let thread = ThreadId { pid, tid };
        Self { thread, ..self }
    }

    /// Makes this CPU current.
    pub fn cpu(self, cpu: u32) -> Self {
        Self { cpu, ..self }
    }

    /// Sets the time of the next record, in nanoseconds.
    pub fn at(self, time: u64) -> Self {
        Self { time, ..self }
    }

    /// The thread renames itself.
    pub fn comm(self, name: impl AsRef<[u8]>) -> Self {
        let (thread, name) = (self.thread, name.as_ref());
        self.record(&Body::Comm(Comm { thread, name }), 0)
    }

    /// The thread runs a new program.
    pub fn exec(self, name: impl AsRef<[u8]>) -> Self {
        let (thread, name) = (self.thread, name.as_ref());
        self.record(&Body::Comm(Comm { thread, name }), misc::COMM_EXEC)
    }

    /// The thread starts another, and stays current.
    pub fn fork(self, pid: i32, tid: i32) -> Self {
        let (thread, parent, time) = (ThreadId { pid, tid }, self.thread, self.time);
        let task = Task {
            thread,
            parent,
            time,
        };
        self.record(&Body::Fork(task), 0)
    }

    /// The thread ends.
    pub fn exit(self) -> Self {
        let task = Task {
            thread: self.thread,
            parent: self.thread,
            time: self.time,
        };
        self.record(&Body::Exit(task), 0)
    }

    /// The thread maps code.
    pub fn mmap(self, range: std::ops::Range<u64>, offset: u64, path: impl AsRef<[u8]>) -> Self {
        let mut mmap = Mmap::new(self.thread, range, offset, path.as_ref());
        mmap.identity = FileIdentity::Inode(Inode::default());
        self.record(&Body::Mmap(mmap), CpuMode::User.to_misc())
    }

    /// A sample at this address in user mode.
    pub fn sample(self, ip: u64) -> Self {
        self.sample_with(|sample| sample.ip = ip)
    }

    /// A sample in user mode with a period of 1, once `fill` has changed what it likes.
    pub fn sample_with(self, fill: impl FnOnce(&mut SampleValues)) -> Self {
        let mut values = SampleValues {
            mode: CpuMode::User,
            id: self.event as u64 + 1,
            stream_id: self.event as u64 + 1,
            thread: self.thread,
            time: self.time,
            cpu: self.cpu,
            period: 1,
            ..SampleValues::default()
        };
        fill(&mut values);
        self.add(|encoder, attr| encoder.sample(attr, &values))
    }

    /// The recorder ends a round.
    pub fn round(self) -> Self {
        self.record(&Body::FinishedRound, 0)
    }

    /// Any record, as for [`Encoder::record`]. Only kernel records get a trailer.
    pub fn record(self, body: &Body<'_>, misc: u16) -> Self {
        let id = SampleId {
            thread: Some(self.thread),
            time: Some(self.time),
            id: Some(self.event as u64 + 1),
            stream_id: Some(self.event as u64 + 1),
            cpu: Some(self.cpu),
        };
        let trailed = !matches!(body, Body::BuildId(_));
        self.add(|encoder, attr| encoder.record(body, misc, trailed.then_some((attr, &id))))
    }

    /// A record of any type, whose contents are already encoded.
    pub fn raw(self, kind: RecordKind, misc: u16, contents: &[u8]) -> Self {
        self.add(|encoder, _| encoder.raw(kind, misc, contents))
    }

    fn add(
        mut self,
        encode: impl for<'e> FnOnce(&'e mut Encoder, &Attr) -> Result<Record<'e>, Error>,
    ) -> Self {
        let mut encoder = Encoder::new(self.options.endian);
        let event = self.events.get(self.event);
        let event = event.ok_or(Error::Unwritable("a record needs an event to belong to"));
        match event.and_then(|event| encode(&mut encoder, &event.attr)) {
            Ok(record) => self.records.push(record.bytes().to_vec()),
            Err(error) => drop(self.failure.get_or_insert(error)),
        }
        self.time = self.time.saturating_add(TIME_STEP);
        self
    }

    /// The records so far.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let view = |bytes| Record::new(bytes, self.options.endian, Position::default());
        self.records.iter().map(Vec::as_slice).filter_map(view)
    }

    /// The bytes of a seekable file.
    pub fn into_file(mut self) -> Result<Vec<u8>, Error> {
        self.failure.take().map_or(Ok(()), Err)?;
        let mut writer = FileWriter::new(Cursor::new(Vec::new()), &self.events, self.options)?;
        self.records().try_for_each(|r| writer.write(&r))?;
        Ok(writer.finish(&self.features)?.into_inner())
    }

    /// The bytes of a pipe stream.
    pub fn into_pipe(mut self) -> Result<Vec<u8>, Error> {
        self.failure.take().map_or(Ok(()), Err)?;
        let mut writer = PipeWriter::new(Vec::new(), &self.events, &self.features, self.options)?;
        self.records().try_for_each(|r| writer.write(&r))?;
        writer.finish()
    }
}
