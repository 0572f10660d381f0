//! What the commands that write a recording share: choosing the output, and filling it.

mod behind;
mod interrupt;
mod staged;
mod target;
mod text;
#[cfg(any(feature = "parquet", feature = "tracepoint"))]
mod turn;

use perf_format::write::{FileWriter, MAX_FEATURE_SIZE, Options, PipeWriter};
use perf_format::{Body, Container, Error, Event, Feature, Features, Metadata, Record, RecordKind};

use self::behind::WriteBehind;
pub use self::interrupt::Grace;
pub use self::staged::Staged;
pub use self::target::{Target, is_standard_output};
pub use self::text::{Existing, TextFile};
#[cfg(any(feature = "parquet", feature = "tracepoint"))]
pub use self::turn::Turn;
use crate::terminal;

/// perf 6.1 and 6.12 take this much from a stream's ATTR record, whatever size it states.
const STREAM_ATTR_SIZE: u32 = 136;
/// With this number they end a stream's features, and they refuse a higher one.
const OLD_END_MARKER: u32 = 32;

/// A recording that is being written.
pub struct Sink {
    writer: Writer,
    target: Target,
    /// The features that the writer was given at the start.
    opening: Features,
    /// How many of the input's next ATTR records describe events that it was given too.
    known_events: usize,
    /// Whether a stream is being copied with its own description.
    verbatim: bool,
    has_counts: bool,
}

enum Writer {
    File(FileWriter<WriteBehind>),
    Stream(PipeWriter<WriteBehind>),
}

impl Sink {
    /// Starts a recording with these events and features.
    pub fn new(target: Target, events: &[Event], features: Features) -> anyhow::Result<Self> {
        let out = target.writer()?;
        let mut options = Options::new(features.endian());
        let writer = if target.is_stream() {
            options.attr_size = Some(Options::shortest_attr_size(events).max(STREAM_ATTR_SIZE));
            options.end_marker = Some(OLD_END_MARKER);
            let features = without_oversized(&features, &target);
            PipeWriter::new(out, events, &features, options).map(Writer::Stream)
        } else {
            FileWriter::new(out, events, options).map(Writer::File)
        };
        Ok(Self {
            writer: writer.map_err(|error| target.blame(error))?,
            target,
            opening: features,
            known_events: events.len(),
            verbatim: false,
            has_counts: false,
        })
    }

    /// Starts a stream whose description is among the records that are yet to be written.
    pub fn verbatim(target: Target, metadata: &Metadata) -> anyhow::Result<Self> {
        let writer = PipeWriter::bare(target.writer()?, metadata.endian());
        Ok(Self {
            writer: Writer::Stream(writer.map_err(|error| target.blame(error))?),
            target,
            opening: Features::default(),
            known_events: 0,
            verbatim: true,
            has_counts: false,
        })
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.writer, Writer::Stream(_))
    }

    /// Appends a record, unless the output has what it says in another form.
    #[inline]
    pub fn write(&mut self, record: &Record<'_>, metadata: &Metadata) -> anyhow::Result<()> {
        if record.kind() >= RecordKind::ATTR && self.is_redundant(record, metadata) {
            return Ok(());
        }
        self.append(record)
    }

    /// Appends a record that comes from no input.
    #[inline]
    pub fn append(&mut self, record: &Record<'_>) -> anyhow::Result<()> {
        let written = match &mut self.writer {
            Writer::File(writer) => writer.write(record),
            Writer::Stream(writer) => writer.write(record),
        };
        written.map_err(|error| self.target.blame(error))
    }

    fn is_redundant(&mut self, record: &Record<'_>, metadata: &Metadata) -> bool {
        let in_header = |feature| !self.is_stream() || self.opening.contains(feature);
        match record.kind() {
            _ if self.verbatim => false,
            RecordKind::ATTR if self.known_events > 0 => {
                self.known_events -= 1;
                true
            }
            RecordKind::ATTR => !self.is_stream(),
            RecordKind::TRACING_DATA => in_header(Feature::TRACING_DATA),
            RecordKind::FEATURE => match record.body(metadata) {
                Ok(Body::Feature(feature, body)) => {
                    in_header(feature)
                        || Features::is_end_marker(feature, body)
                        || feature == Feature::COMPRESSED
                }
                _ => false,
            },
            kind => {
                self.has_counts |= kind == RecordKind::STAT_CONFIG;
                false
            }
        }
    }

    /// Passes on what a stream has so far, for a reader that is waiting.
    pub fn flush(&mut self) -> anyhow::Result<()> {
        match &mut self.writer {
            Writer::Stream(writer) => writer.flush().map_err(|error| self.target.blame(error)),
            Writer::File(_) => Ok(()),
        }
    }

    /// Completes the recording and puts it in its place. A stream already has the events and
    /// features, or the records that they came in.
    pub fn finish(self, events: &[Event], mut features: Features) -> anyhow::Result<()> {
        if self.has_counts {
            // No stream has this feature, without which perf does not take a file for counts.
            features.insert(Feature::STAT, &[]);
        }
        let out = match self.writer {
            Writer::File(mut writer) => writer
                .set_events(events)
                .and_then(|()| writer.finish(&features)),
            Writer::Stream(writer) => writer.finish(),
        };
        let closed = out.and_then(|out| out.close().map_err(Error::Io));
        closed.map_err(|error| self.target.blame(error))?;
        self.target.commit()
    }
}

/// The features for a copy of a recording, whose compressed records may be unpacked in it.
pub fn features_of(metadata: &Metadata, unpacks: bool) -> Features {
    let mut features = metadata.features().clone();
    if unpacks {
        features.remove(Feature::COMPRESSED);
    }
    // One that came before a stream's events has named none of them, but in a file it would.
    let mut events = metadata.events().iter();
    if metadata.container() == Container::Pipe && events.any(|event| event.name.is_none()) {
        features.remove(Feature::EVENT_DESC);
    }
    features
}

fn without_oversized(features: &Features, target: &Target) -> Features {
    const OWN_RECORDS: [Feature; 4] = [
        Feature::TRACING_DATA,
        Feature::BUILD_ID,
        Feature::EVENT_DESC,
        Feature::AUXTRACE,
    ];
    let mut fitting = features.clone();
    for (feature, body) in features.iter() {
        if body.len() > MAX_FEATURE_SIZE && !OWN_RECORDS.contains(&feature) {
            fitting.remove(feature);
            terminal::message(format_args!(
                "{}: warning: dropped the {} header feature, which is too large for a stream",
                target.name(),
                feature
                    .vendor_name()
                    .map_or(feature.to_string(), Into::into),
            ));
        }
    }
    fitting
}
