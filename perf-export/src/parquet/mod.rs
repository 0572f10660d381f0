//! Parquet tables of the samples, stacks and frames of any number of recordings.
//!
//! A recording's ids count up from a hash of its host, name and first sample. Tables that were
//! written on different machines can therefore be read as one, and joined on one column.

mod table;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::sync::Arc;

use perf_analysis::stacks::{self, Kind, Options, Sample, Tables};
use perf_format::{Feature, Metadata};
use perf_session::{Item, Outcome, Session};

use self::table::Cell::{self, Flag};
use self::table::Text;
use crate::text::{self, text};

/// One of the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Table {
    /// A row for each recording.
    Recordings,
    /// A row for each sample.
    Samples,
    /// A row for each frame of each distinct stack.
    Stacks,
    /// A row for each distinct frame.
    Frames,
}

impl Table {
    /// Every table.
    pub const ALL: &[Self] = &[Self::Recordings, Self::Samples, Self::Stacks, Self::Frames];

    /// Its name, such as `samples`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Recordings => "recordings",
            Self::Samples => "samples",
            Self::Stacks => "stacks",
            Self::Frames => "frames",
        }
    }

    fn columns(self) -> &'static str {
        match self {
            Self::Recordings => {
                "required int64 recording_id;
                required binary path (STRING);
                optional binary host (STRING);
                optional binary kernel (STRING);
                optional binary arch (STRING);
                optional binary processor (STRING);
                optional binary command (STRING);
                optional int64 started (TIMESTAMP_MICROS);
                required int64 samples;"
            }
            Self::Samples => {
                "required int64 recording_id;
                optional binary host (STRING);
                required binary event (STRING);
                optional int64 time;
                optional int64 cpu;
                required int64 pid;
                required int64 tid;
                required binary comm (STRING);
                required int64 period;
                required boolean off_cpu;
                required int64 frame_id;
                required int64 stack_id;
                required boolean stack_is_cut;"
            }
            Self::Stacks => {
                "required int64 stack_id;
                required int64 depth;
                required int64 frame_id;"
            }
            Self::Frames => {
                "required int64 frame_id;
                required int64 recording_id;
                optional binary host (STRING);
                optional binary symbol (STRING);
                optional binary dso (STRING);
                optional binary path (STRING);
                optional binary build_id (STRING);
                required binary kind (STRING);
                required boolean inlined;
                optional int64 address;
                optional binary file (STRING);
                optional int64 line;"
            }
        }
    }
}

/// Writes recordings, one after another, into one set of tables.
pub struct Writer<W: Write + Send> {
    recordings: table::Table<W>,
    samples: table::Table<W>,
    stacks: table::Table<W>,
    frames: table::Table<W>,
    count: u64,
}

/// What the rows of one recording share.
struct Recording {
    id: u64,
    host: Option<Text>,
    first_time: Option<u64>,
    events: Vec<Text>,
    threads: Vec<Text>,
}

impl Recording {
    /// The id of the frame or stack with this number.
    fn id_of(&self, number: u32) -> Cell<'static> {
        unsigned(self.id + u64::from(number))
    }
}

impl<W: Write + Send> Writer<W> {
    /// `open` gives the output of each table that is wanted.
    pub fn new(mut open: impl FnMut(Table) -> Option<W>) -> io::Result<Self> {
        let mut start = |table: Table| {
            let schema = format!("message {} {{ {} }}", table.name(), table.columns());
            table::Table::new(&schema, open(table))
        };
        Ok(Self {
            recordings: start(Table::Recordings)?,
            samples: start(Table::Samples)?,
            stacks: start(Table::Stacks)?,
            frames: start(Table::Frames)?,
            count: 0,
        })
    }

    /// Runs a session, and adds the samples that each worker's chooser accepts. Gives how many
    /// those were: if none, the recording has no rows.
    pub fn add<C: FnMut(&Item<'_>) -> bool>(
        &mut self,
        name: &[u8],
        session: Session,
        options: &Options,
        choosers: impl Fn() -> C + Sync,
    ) -> io::Result<(u64, Outcome)> {
        let metadata = Arc::clone(session.metadata());
        let without_notes = || {
            let mut chooser = choosers();
            move |item: &Item<'_>, _: &mut Vec<()>| chooser(item)
        };
        let mut recording = None;
        let (tables, outcome) =
            stacks::stream(session, options, without_notes, |tables, it, _| {
                let Some(sample) = it else { return Ok(()) };
                let own =
                    recording.get_or_insert_with(|| self.begin(name, &metadata, tables, sample));
                self.add_sample(own, tables, sample)
            })?;
        let samples = tables.events.iter().map(|event| event.samples).sum();
        if let Some(recording) = recording {
            self.add_stacks(&recording, &tables)?;
            self.add_frames(&recording, &tables)?;
            self.add_recording(&recording, name, &outcome.metadata, samples)?;
        }
        Ok((samples, outcome))
    }

    /// Completes the files.
    pub fn finish(self) -> io::Result<()> {
        let tables = [self.recordings, self.samples, self.stacks, self.frames];
        tables.into_iter().try_for_each(table::Table::finish)
    }

    fn begin(
        &mut self,
        name: &[u8],
        metadata: &Metadata,
        tables: &Tables,
        first: &Sample,
    ) -> Recording {
        let host = text::header(metadata, Feature::HOSTNAME);
        let mut hasher = DefaultHasher::new();
        (&host, name, first.time, &tables.threads, self.count).hash(&mut hasher);
        self.count += 1;
        Recording {
            // Neither an id nor the difference of two can then overflow a signed column.
            id: hasher.finish() >> 2,
            host: host.map(Text::new),
            first_time: first.time,
            events: Vec::new(),
            threads: Vec::new(),
        }
    }

    fn add_sample(&mut self, own: &mut Recording, tables: &Tables, it: &Sample) -> io::Result<()> {
        let events = tables.events[own.events.len()..].iter();
        own.events.extend(events.map(|it| spelled(&it.name)));
        let threads = tables.threads[own.threads.len()..].iter();
        own.threads.extend(threads.map(|it| spelled(&it.name)));
        let (thread, frames) = (&tables.threads[it.thread as usize], tables.stack(it.stack));
        // `report` counts a sample for the symbol, not for a function that was inlined into it.
        let sampled = (frames.iter()).rfind(|frame| !tables.function_of(**frame).inlined);
        self.samples.add([
            unsigned(own.id),
            Cell::Text(own.host.as_ref()),
            Cell::Text(Some(&own.events[it.event as usize])),
            Cell::Number(it.time.map(u64::cast_signed)),
            Cell::Number(it.cpu.map(Into::into)),
            Cell::Number(Some(thread.pid.into())),
            Cell::Number(Some(thread.tid.into())),
            Cell::Text(Some(&own.threads[it.thread as usize])),
            unsigned(it.period),
            Flag(it.off_cpu),
            own.id_of(*sampled.unwrap_or(&frames[0])),
            own.id_of(it.stack),
            Flag(tables.end(it.stack).is_some()),
        ])
    }

    fn add_stacks(&mut self, own: &Recording, tables: &Tables) -> io::Result<()> {
        for stack in 0..tables.stack_count() as u32 {
            for (frame, depth) in tables.stack(stack).iter().rev().zip(0..) {
                (self.stacks).add([own.id_of(stack), unsigned(depth), own.id_of(*frame)])?;
            }
        }
        Ok(())
    }

    fn add_frames(&mut self, own: &Recording, tables: &Tables) -> io::Result<()> {
        for (frame, number) in tables.frames.iter().zip(0..) {
            let function = tables.function_of(number);
            let binary = tables.binary_of(function);
            let build_id = binary.and_then(|binary| binary.build_id.as_ref());
            let kind = match function.kind {
                Kind::Kernel => "kernel",
                Kind::Jit => "jit",
                _ => "user",
            };
            self.frames.add([
                own.id_of(number),
                unsigned(own.id),
                Cell::Text(own.host.as_ref()),
                Cell::Text(function.name.as_deref().map(spelled).as_ref()),
                Cell::Text(binary.map(|it| spelled(&it.name)).as_ref()),
                Cell::Text(binary.map(|it| spelled(&it.path)).as_ref()),
                Cell::Text(build_id.map(|id| Text::new(id.to_string())).as_ref()),
                Cell::Text(Some(&Text::new(kind))),
                Flag(function.inlined),
                Cell::Number((frame.address > 0).then_some(frame.address.cast_signed())),
                Cell::Text(frame.file.as_deref().map(spelled).as_ref()),
                Cell::Number((frame.line > 0).then_some(frame.line.into())),
            ])?;
        }
        Ok(())
    }

    fn add_recording(
        &mut self,
        own: &Recording,
        name: &[u8],
        metadata: &Metadata,
        samples: u64,
    ) -> io::Result<()> {
        let [kernel, arch, processor] = [Feature::OSRELEASE, Feature::ARCH, Feature::CPUDESC]
            .map(|feature| text::header(metadata, feature).map(Text::new));
        let started = (own.first_time).and_then(|time| crate::time_of_day(metadata, time));
        self.recordings.add([
            unsigned(own.id),
            Cell::Text(Some(&spelled(name))),
            Cell::Text(own.host.as_ref()),
            Cell::Text(kernel.as_ref()),
            Cell::Text(arch.as_ref()),
            Cell::Text(processor.as_ref()),
            Cell::Text(text::command(metadata).map(Text::new).as_ref()),
            Cell::Number(started.map(|nanoseconds| (nanoseconds / 1000).cast_signed())),
            unsigned(samples),
        ])
    }
}

fn spelled(bytes: &[u8]) -> Text {
    Text::new(text(bytes))
}

/// Spark has no unsigned type.
fn unsigned(number: u64) -> Cell<'static> {
    Cell::Number(Some(i64::try_from(number).unwrap_or(i64::MAX)))
}
