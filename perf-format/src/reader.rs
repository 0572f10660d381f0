//! Reading a recording, one record at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::container::{self, Frame, Input, Opened, Watch, frame};
use crate::order::Queue;
use crate::record::Position;
use crate::salvage::Salvage;
use crate::trace::{TraceInfo, Traces};
use crate::vendor::{Collector, EmbeddedFile, Joiner, Stacks, Vendor};
use crate::{AttrFlags, Error, Feature, Metadata, Record, RecordKind};

/// How far a reader looks for the records that describe a recording before it delivers any.
const LOOK_AHEAD: usize = 64 << 20;

/// The order in which a [`Reader`] delivers records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// As they were written.
    File,
    /// By time, as far as the recording's round markers allow, which is how perf orders them.
    /// Records without a time come as soon as they are read.
    #[default]
    Time,
}

/// A record at the front of the input that was lent out, and is to be passed on the next call.
#[derive(Clone, Copy)]
struct Lent {
    kind: RecordKind,
    length: usize,
}

/// A streaming reader of any recording.
///
/// If the recording is damaged, every whole record before the damage is delivered first. Then
/// comes one error, and then the end.
pub struct Reader {
    metadata: Arc<Metadata>,
    inputs: VecDeque<Input>,
    names: Vec<String>,
    size: Option<u64>,
    finished_bytes: u64,
    /// The offset up to which the first input's records are already in the metadata.
    absorbed: u64,
    sorted: bool,
    queue: Queue,
    lent: Option<Lent>,
    failure: Option<Error>,
    header_damage: Option<Error>,
    watches: Vec<Watch>,
    /// A second input for the main file, which is never advanced.
    start: Option<Input>,
    joiner: Joiner,
    stacks: Option<Box<Stacks>>,
    trace_info: Option<TraceInfo>,
}

impl Reader {
    /// Opens a file or directory.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        container::open_path(path.as_ref()).map(Self::new)
    }

    /// Reads from an open file of any kind, such as standard input.
    pub fn from_file(file: File) -> Result<Self, Error> {
        container::open_file(file).map(Self::new)
    }

    /// Reads from a stream. If it holds a seekable file, that is first copied to a temporary one.
    pub fn from_stream(stream: impl Read + Send + 'static) -> Result<Self, Error> {
        container::open_stream(Box::new(stream)).map(Self::new)
    }

    fn new(opened: Opened) -> Self {
        let Opened {
            mut metadata,
            mut inputs,
            names,
            size,
            damage,
        } = opened;
        let files = inputs.iter().filter_map(Input::rereadable);
        let watches = files.filter_map(Watch::new).collect();
        let mut joiner = Joiner::default();
        let start = inputs[0].again(inputs[0].offset());
        let mut trace_info = None;
        let absorbed = inputs[0].look_ahead(LOOK_AHEAD, |record| {
            trace_info = trace_info.take().or_else(|| TraceInfo::of(record));
            if let Some(whole) = description(&mut joiner, record) {
                metadata.absorb(&whole);
            }
            !ends_preamble(record.kind())
        });
        // simpleperf can keep the mappings that were there at the start in a feature.
        if let Some(records) = metadata.features().raw(Feature::SIMPLEPERF_INIT_MAP) {
            inputs.insert(0, Input::of_bytes(records.to_vec(), metadata.endian()));
        }
        let (stacks, damage) = match Stacks::new(metadata.features()) {
            Ok(stacks) => (stacks.map(Box::new), damage),
            Err(error) => (None, damage.or(Some(error))),
        };
        let mut reader = Self {
            metadata: Arc::new(metadata),
            inputs: inputs.into(),
            names,
            size,
            finished_bytes: 0,
            absorbed,
            sorted: false,
            queue: Queue::default(),
            lent: None,
            failure: None,
            header_damage: damage,
            watches,
            start,
            joiner,
            stacks,
            trace_info,
        };
        reader.set_order(Order::default());
        reader
    }

    /// Chooses the order of the records that are yet to be read.
    pub fn set_order(&mut self, order: Order) {
        // Where only samples have times, sorting them would put them after every later mapping.
        let first = self.metadata.events().first();
        let all_timed =
            first.is_none_or(|event| event.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL));
        self.sorted = order == Order::Time && all_timed;
    }

    /// The events and features known so far. For a stream, those that come before the first
    /// sample are known from the start.
    #[inline]
    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    /// The names of the files of a directory recording. Other recordings have none.
    pub fn file_names(&self) -> &[String] {
        &self.names
    }

    /// The symbols that simpleperf or hiperf stored in the recording. perf stores none.
    ///
    /// An early simpleperf wrote them among the samples, which costs a pass over the file.
    pub fn embedded_symbols(&self) -> Result<Vec<EmbeddedFile>, Error> {
        let features = self.metadata.features();
        let mut collector = Collector::new(features)?;
        if features.vendor() == Some(Vendor::Simpleperf)
            && let Some(input) = self.start.as_ref().and_then(|s| s.again(s.offset()))
        {
            let listed = features.contains(Feature::SIMPLEPERF_FILE)
                || features.contains(Feature::SIMPLEPERF_FILE2);
            // Reading the records reports the same damage, and the symbols before it still count.
            let _ = input.visit(|record| {
                collector.add(record);
                !listed || record.kind() != RecordKind::SAMPLE
            });
        }
        Ok(collector.finish(features))
    }

    /// How the recording's hardware trace was made, if it has one.
    pub fn trace_info(&self) -> Option<&TraceInfo> {
        self.trace_info.as_ref()
    }

    /// Takes the trace out of the recording, before any record has been delivered. No AUXTRACE
    /// record is delivered afterwards.
    ///
    /// This costs a pass over the other records. A stream is first copied to a temporary file.
    pub fn detach_traces(&mut self) -> Result<Option<Traces>, Error> {
        let Some(input) = self.inputs.front_mut() else {
            return Ok(None);
        };
        let failure = input.spool()?.map(Error::Io);
        self.header_damage = self.header_damage.take().or(failure);
        let size = input.rereadable().map(|file| file.metadata()).transpose()?;
        self.size = self.size.or(size.map(|metadata| metadata.len()));
        input.pass_traces();
        let again = input.again(input.offset());
        Ok(again.and_then(|input| Traces::find(input, &self.metadata)))
    }

    /// What is wrong with the header features, for a caller that wants no records.
    pub fn into_header_damage(self) -> Option<Error> {
        let unfinished = self.inputs.front().and_then(Input::unfinished);
        self.header_damage.or(unfinished)
    }

    /// Goes on to read a damaged recording, before any record has been delivered.
    pub fn into_salvage(mut self) -> Salvage {
        // These stay in their feature.
        let features = self.metadata.features();
        if features.contains(Feature::SIMPLEPERF_INIT_MAP) {
            self.inputs.pop_front();
        }
        Salvage::new(
            self.metadata,
            self.inputs,
            self.absorbed,
            self.header_damage,
            self.watches,
        )
    }

    /// How many bytes of the input have been delivered, and how many it has, if that is known.
    pub fn progress(&self) -> (u64, Option<u64>) {
        let read = self.finished_bytes + self.inputs.front().map_or(0, Input::offset);
        (read.saturating_sub(self.queue.waiting_bytes()), self.size)
    }

    /// How many records came too late to be delivered in order of time.
    pub fn late_records(&self) -> u64 {
        self.queue.late()
    }

    /// Whether the next call may have to wait for the writer of a stream.
    #[inline]
    pub fn may_block(&self) -> bool {
        self.size.is_none() && !self.has_next_at_hand()
    }

    /// Errs towards no.
    fn has_next_at_hand(&self) -> bool {
        let Some(input) = self.inputs.front() else {
            return true;
        };
        match self.lent {
            Some(lent) if lent.kind.is_compressed() => false,
            _ if self.queue.has_released(&self.metadata) => true,
            Some(lent) if !self.sorted => {
                let after = &input.window()[lent.length..];
                matches!(frame(after, self.metadata.endian()), Frame::Whole(_))
            }
            _ => false,
        }
    }

    /// The next record, with the metadata to decode it by, or `None` at the end.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<(Record<'_>, &Arc<Metadata>)>, Error> {
        let released = self.queue.is_releasing() && self.lent.is_none() && self.step_queue();
        if !released && !self.read_on() {
            return self.take_error().map_or(Ok(None), Err);
        }
        if self.stacks.is_some() {
            self.restore_stack();
        }
        // Choosing between slices, not records, keeps the record in registers.
        let bytes = match (&self.stacks, self.lent) {
            (None, None) => self.queue.current(),
            (Some(stacks), _) if stacks.restored().is_some() => stacks.restored(),
            _ => current(&self.inputs, &self.queue, self.lent),
        };
        let record = bytes.and_then(|(bytes, at)| Record::new(bytes, self.metadata.endian(), at));
        Ok(record.map(|record| (record, &self.metadata)))
    }

    /// Delivers some of the next records to `visit`, until it declines more. They are samples that
    /// are at hand, and there may be none.
    ///
    /// It is never needed, but calling it after [`next_record`](Self::next_record) gets through a
    /// run of samples at a fraction of the cost.
    #[inline]
    pub fn visit_samples(&mut self, mut visit: impl FnMut(&Record<'_>, &Metadata) -> bool) {
        if self.lent.is_none() && self.stacks.is_none() {
            let metadata = &*self.metadata;
            self.queue
                .visit_samples(metadata, |record| visit(record, metadata));
        }
    }

    /// The one error that ends the records. A change explains any damage that was found.
    #[cold]
    fn take_error(&mut self) -> Option<Error> {
        let change = Watch::check(&std::mem::take(&mut self.watches)).err();
        change.or(self.failure.take()).or(self.header_damage.take())
    }

    #[cold]
    fn restore_stack(&mut self) {
        if let Some(stacks) = &mut self.stacks
            && let Some((bytes, at)) = current(&self.inputs, &self.queue, self.lent)
            && let Some(record) = Record::new(bytes, self.metadata.endian(), at)
        {
            stacks.restore(&record, &self.metadata);
        }
    }

    #[inline]
    fn step_queue(&mut self) -> bool {
        loop {
            match self.queue.step(&self.metadata) {
                Ok(released) => return released,
                Err(error) => drop(self.failure.get_or_insert(error)),
            }
        }
    }

    /// Reads until there is a record to deliver, and tells whether there is.
    fn read_on(&mut self) -> bool {
        while !self.inputs.is_empty() {
            match self.read_front() {
                Ok(true) => return true,
                Ok(false) => self.next_input(None),
                Err(error) => self.next_input(Some(error)),
            }
        }
        self.queue.release_all();
        self.step_queue()
    }

    /// Reads the current input until there is a record to deliver, or it ends.
    fn read_front(&mut self) -> Result<bool, Error> {
        match self.lent.take() {
            Some(lent) if lent.kind.is_compressed() => self.inputs[0].enter(lent.length)?,
            Some(lent) => self.inputs[0].consume(lent.length),
            None => {}
        }
        if self.queue.is_releasing() && self.step_queue() {
            return Ok(true);
        }
        let input = &mut self.inputs[0];
        while let Some(length) = input.advance()? {
            let Some(record) = input.front(length) else {
                break;
            };
            if self.sorted
                && let Some(time) = self.metadata.time_of(&record)
            {
                self.queue.push(input, time, &self.metadata)?;
                continue;
            }
            let (kind, position) = (record.kind(), record.position());
            if kind == RecordKind::AUXTRACE && input.passes_traces() {
                input.consume(length);
                continue;
            }
            if kind >= RecordKind::ATTR
                && (position.file > 0 || position.offset >= self.absorbed)
                && let Some(whole) = description(&mut self.joiner, &record)
            {
                Arc::make_mut(&mut self.metadata).absorb(&whole);
            }
            // A marker in one file of a directory says nothing about the others.
            if kind == RecordKind::FINISHED_ROUND && self.names.len() <= 1 {
                self.queue.end_round();
            }
            self.lent = Some(Lent { kind, length });
            return Ok(true);
        }
        Ok(false)
    }

    fn next_input(&mut self, error: Option<Error>) {
        let index = self.names.len().saturating_sub(self.inputs.len());
        self.finished_bytes += self.inputs.pop_front().map_or(0, |input| input.offset());
        let named = |cause| match self.names.get(index) {
            Some(name) => Error::InFile {
                name: name.clone(),
                cause: Box::new(cause),
            },
            None => cause,
        };
        self.failure = self.failure.take().or(error.map(named));
    }
}

/// The bytes and position of the record that is being delivered.
#[inline]
fn current<'a>(
    inputs: &'a VecDeque<Input>,
    queue: &'a Queue,
    lent: Option<Lent>,
) -> Option<(&'a [u8], Position)> {
    let Some(lent) = lent else {
        return queue.current();
    };
    let input = inputs.front()?;
    Some((
        input.window().get(..lent.length)?,
        input.origin().position(0),
    ))
}

/// The record that adds to the metadata, if this one is or completes it.
fn description<'a>(joiner: &'a mut Joiner, record: &Record<'a>) -> Option<Record<'a>> {
    let whole = joiner.pass(record)?;
    Metadata::grows_from(whole.kind()).then_some(whole)
}

/// Whether a record shows that the recorder has finished describing the run.
fn ends_preamble(kind: RecordKind) -> bool {
    use RecordKind as K;
    kind.is_compressed()
        || matches!(
            kind,
            K::SAMPLE | K::FINISHED_INIT | K::FINISHED_ROUND | K::AUXTRACE | K::STAT
        )
}
