//! Writing a seekable file.

use std::io::{Seek, SeekFrom, Write};

use super::output::Output;
use super::{Options, attr, bytes_in, check_order};
use crate::container::{EARLY_MAGIC, FILE_HEADER_SIZE, MAGIC};
use crate::{Error, Event, Feature, Features, Record, RecordKind};

/// An offset and a size.
const SECTION_SIZE: usize = 16;

/// Writes a seekable file from its start. Give it a buffered output.
///
/// Until [`finish`](Self::finish), the file is that of a recorder which is still running, and a
/// [`Reader`](crate::Reader) delivers its records and then says so.
#[derive(Debug)]
pub struct FileWriter<W> {
    out: W,
    options: Options,
    events: Vec<Event>,
    events_changed: bool,
    attr_size: usize,
    attrs_offset: u64,
    data_offset: u64,
    data_size: u64,
    auxtrace_index: Vec<(u64, u64)>,
}

impl<W: Write + Seek> FileWriter<W> {
    /// Writes the header and the events.
    pub fn new(out: W, events: &[Event], options: Options) -> Result<Self, Error> {
        Self::start(out, events, None, options)
    }

    /// As [`new`](Self::new), but also stores these features and the events' names at once, so
    /// that a file which is never finished, or is cut short, has them. perf passes over this copy.
    pub fn with_features(
        out: W,
        events: &[Event],
        features: &Features,
        options: Options,
    ) -> Result<Self, Error> {
        Self::start(out, events, Some(features), options)
    }

    fn start(
        out: W,
        events: &[Event],
        features: Option<&Features>,
        options: Options,
    ) -> Result<Self, Error> {
        let mut writer = Self {
            out,
            options,
            events: events.to_vec(),
            events_changed: false,
            attr_size: options.attr_size_for(events)?,
            attrs_offset: 0,
            data_offset: 0,
            data_size: 0,
            auxtrace_index: Vec::new(),
        };
        let table = writer.event_table(FILE_HEADER_SIZE as u64)?;
        let mut early = Output::new(options.endian);
        if let Some(features) = features {
            early.raw(EARLY_MAGIC);
            for (Feature(number), body) in writer.completed(features)?.iter() {
                early.u32(number).count32(body.len()).raw(body);
            }
        }
        let early = early.align().checked()?;
        writer.data_offset = (FILE_HEADER_SIZE + table.len() + early.len()) as u64;
        writer.write_header([0; 4])?;
        writer.out.write_all(&table)?;
        writer.out.write_all(early)?;
        Ok(writer)
    }

    /// The ids and then the attributes, to be stored at `offset`.
    fn event_table(&mut self, offset: u64) -> Result<Vec<u8>, Error> {
        let endian = self.options.endian;
        let (mut ids, mut attrs) = (Output::new(endian), Output::new(endian));
        for event in &self.events {
            attr::put(&mut attrs, &event.attr, self.attr_size);
            attrs.u64(offset + ids.bytes.len() as u64);
            attrs.count64(8 * event.ids.len());
            ids.words(event.ids.iter().copied());
        }
        self.attrs_offset = offset + ids.bytes.len() as u64;
        Ok([ids.checked()?, attrs.checked()?].concat())
    }

    /// Replaces the events, as when a stream has described more of them since the start. If their
    /// attributes or ids differ, they are written again at the end of the file.
    pub fn set_events(&mut self, events: &[Event]) -> Result<(), Error> {
        let same = |(old, new): (&Event, &Event)| old.attr == new.attr && old.ids == new.ids;
        self.events_changed |=
            self.events.len() != events.len() || !self.events.iter().zip(events).all(same);
        self.attr_size = self.options.attr_size_for(events)?;
        self.events = events.to_vec();
        Ok(())
    }

    /// Appends a record as it is. Leave out a stream's ATTR, FEATURE and TRACING_DATA records,
    /// whose contents belong in the events and features of a file.
    #[inline]
    pub fn write(&mut self, record: &Record<'_>) -> Result<(), Error> {
        self.out.write_all(bytes_in(record, self.options.endian)?)?;
        if record.kind() == RecordKind::AUXTRACE {
            let offset = self.data_offset + self.data_size;
            self.auxtrace_index.push((offset, record.size().into()));
        }
        self.data_size += record.bytes().len() as u64;
        Ok(())
    }

    /// Appends whole records that are back to back in the file's byte order. None may be AUXTRACE.
    pub fn write_encoded(&mut self, records: &[u8]) -> Result<(), Error> {
        self.out.write_all(records)?;
        self.data_size += records.len() as u64;
        Ok(())
    }

    /// The offset at which the records end.
    pub fn position(&self) -> u64 {
        self.data_offset + self.data_size
    }

    /// Goes on at `position`, up to which the output must have whole records. After a write has
    /// failed, this lets the file be finished without what came later.
    pub fn resume_at(&mut self, position: u64) -> Result<(), Error> {
        self.data_size = position.saturating_sub(self.data_offset);
        self.auxtrace_index.retain(|entry| entry.0 < position);
        self.out.seek(SeekFrom::Start(self.position()))?;
        Ok(())
    }

    /// How many bytes [`finish`](Self::finish) will add for these features.
    pub fn size_of_features(&self, features: &Features) -> Result<u64, Error> {
        let features = self.completed(features)?;
        let sizes = features.iter().map(|(_, body)| SECTION_SIZE + body.len());
        Ok(sizes.sum::<usize>() as u64)
    }

    fn completed(&self, features: &Features) -> Result<Features, Error> {
        check_order(features.endian(), self.options.endian)?;
        let mut features = features.clone();
        features.remove(Feature::DIR_FORMAT);
        features.describe(&self.events, self.attr_size)?;
        if features.contains(Feature::AUXTRACE) || !self.auxtrace_index.is_empty() {
            features.set_auxtrace_index(&self.auxtrace_index)?;
        }
        Ok(features)
    }

    /// Writes the features, completes the header, and flushes.
    ///
    /// EVENT_DESC is made from the events if they all have names, and the AUXTRACE index from
    /// the records. DIR_FORMAT is left out, since this is one file.
    pub fn finish(mut self, features: &Features) -> Result<W, Error> {
        let features = self.completed(features)?;
        let (mut bitmap, mut index) = ([0_u64; 4], Output::new(self.options.endian));
        let index_size = SECTION_SIZE * features.iter().count();
        let mut offset = self.data_offset + self.data_size + index_size as u64;
        for (Feature(number), body) in features.iter() {
            let word = bitmap.get_mut(number as usize / 64);
            *word.ok_or(Error::Unwritable(
                "a file's features are numbered below 256",
            ))? |= 1 << (number % 64);
            index.u64(offset).count64(body.len());
            offset += body.len() as u64;
        }
        self.out.write_all(index.checked()?)?;
        for (_, body) in features.iter() {
            self.out.write_all(body)?;
        }
        if self.events_changed {
            let table = self.event_table(offset)?;
            self.out.write_all(&table)?;
        }
        self.write_header(bitmap)?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn write_header(&mut self, bitmap: [u64; 4]) -> Result<(), Error> {
        let mut header = Output::new(self.options.endian);
        header.u64(MAGIC).count64(FILE_HEADER_SIZE);
        header.count64(self.attr_size + SECTION_SIZE);
        header.u64(self.attrs_offset);
        header.count64(self.events.len() * (self.attr_size + SECTION_SIZE));
        header.words([self.data_offset, self.data_size]);
        // perf no longer has a table of event names.
        header.words([0; 2]).words(bitmap);
        self.out.rewind()?;
        Ok(self.out.write_all(header.checked()?)?)
    }
}
