//! Writing a pipe stream.

use std::io::Write;

use super::output::Output;
use super::{Encoder, Options, attr, bytes_in, check_order};
use crate::container::{MAGIC, PIPE_HEADER_SIZE};
use crate::record::EventUpdate;
use crate::{Body, Endian, Error, Event, Feature, Features, Record, RecordKind};

/// The number with which perf 7.3 ends its features. It takes a lower one for a feature.
const LEAST_END_MARKER: u32 = 35;

/// The longest feature that fits in a record. Tracing data and build ids have no such limit.
pub const MAX_FEATURE_SIZE: usize = u16::MAX as usize - 16;

/// Writes a stream, in which the events and features come first. Give it a buffered output.
#[derive(Debug)]
pub struct PipeWriter<W> {
    out: W,
    endian: Endian,
}

impl<W: Write> PipeWriter<W> {
    /// Writes the header, the events and the features.
    ///
    /// EVENT_DESC is made from the events if they all have names. Tracing data and build ids
    /// become records of their own types. AUXTRACE and DIR_FORMAT, which describe files, are left
    /// out. Any other feature must fit in a record.
    pub fn new(
        out: W,
        events: &[Event],
        features: &Features,
        options: Options,
    ) -> Result<Self, Error> {
        let (endian, attr_size) = (options.endian, options.attr_size_for(events)?);
        check_order(features.endian(), endian)?;
        let (mut writer, mut encoder) = (Self::bare(out, endian)?, Encoder::new(endian));
        for event in events {
            let mut contents = Output::new(endian);
            attr::put(&mut contents, &event.attr, attr_size);
            contents.words(event.ids.iter().copied());
            writer.write(&encoder.raw(RecordKind::ATTR, 0, contents.checked()?)?)?;
        }
        let mut features = features.clone();
        features.describe(events, attr_size)?;
        // The records below have the names too.
        if (features.raw(Feature::EVENT_DESC)).is_some_and(|body| body.len() > MAX_FEATURE_SIZE) {
            features.remove(Feature::EVENT_DESC);
        }
        let end_marker = options.end_marker.unwrap_or(LEAST_END_MARKER);
        for body in feature_records(
            &features,
            Some(end_marker).filter(|_| !options.no_end_marker),
        )? {
            writer.write(&encoder.record(&body, 0, None)?)?;
        }
        // perf takes the names in a stream from these, not from EVENT_DESC.
        for (index, event) in events.iter().enumerate() {
            // An id of 0 stands for the first event.
            let id = event.ids.first().copied().or((index == 0).then_some(0));
            if let (Some(name), Some(id)) = (&event.name, id) {
                let update = Body::EventUpdate(id, EventUpdate::Name(name));
                writer.write(&encoder.record(&update, 0, None)?)?;
            }
        }
        Ok(writer)
    }

    /// Writes only the header, for records that describe their own events and features.
    pub fn bare(mut out: W, endian: Endian) -> Result<Self, Error> {
        let mut header = Output::new(endian);
        out.write_all(header.u64(MAGIC).count64(PIPE_HEADER_SIZE).checked()?)?;
        Ok(Self { out, endian })
    }

    /// Appends a record as it is.
    #[inline]
    pub fn write(&mut self, record: &Record<'_>) -> Result<(), Error> {
        Ok(self.out.write_all(bytes_in(record, self.endian)?)?)
    }

    /// Appends whole records that are back to back in the stream's byte order.
    pub fn write_encoded(&mut self, records: &[u8]) -> Result<(), Error> {
        Ok(self.out.write_all(records)?)
    }

    /// Passes on what is buffered, for a reader that is waiting.
    pub fn flush(&mut self) -> Result<(), Error> {
        Ok(self.out.flush()?)
    }

    /// Flushes, and gives the output back. A stream has no end marker.
    pub fn finish(mut self) -> Result<W, Error> {
        self.flush().map(|()| self.out)
    }
}

fn feature_records(features: &Features, mut end: Option<u32>) -> Result<Vec<Body<'_>>, Error> {
    use Feature as F;
    let mut records = Vec::new();
    for (feature, body) in features.iter() {
        let apart = [F::TRACING_DATA, F::BUILD_ID, F::AUXTRACE, F::DIR_FORMAT];
        if !apart.contains(&feature) && !Features::is_end_marker(feature, body) {
            records.push(Body::Feature(feature, body));
            end = end.map(|end| end.max(feature.0.saturating_add(1)));
        }
    }
    records.extend(end.map(|end| Body::Feature(Feature(end), &[])));
    records.extend(features.raw(F::TRACING_DATA).map(Body::TracingData));
    let build_ids = features.build_ids()?.unwrap_or_default();
    records.extend(build_ids.into_iter().map(Body::BuildId));
    Ok(records)
}
