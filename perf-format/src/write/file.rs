//! Writing a seekable file.

use std::io::{Seek, Write};

use super::output::Output;
use super::{Options, attr, bytes_in, check_order};
use crate::container::{FILE_HEADER_SIZE, MAGIC};
use crate::{Endian, Error, Event, Feature, Features, Record, RecordKind};

/// An offset and a size.
const SECTION_SIZE: usize = 16;

/// Writes a seekable file from its start. Give it a buffered output.
///
/// Until [`finish`](Self::finish), the file is that of a recorder which is still running, and a
/// [`Reader`](crate::Reader) delivers its records and then says so.
#[derive(Debug)]
pub struct FileWriter<W> {
    out: W,
    endian: Endian,
    events: Vec<Event>,
    attr_size: usize,
    attrs_offset: u64,
    data_offset: u64,
    data_size: u64,
    auxtrace_index: Vec<(u64, u64)>,
}

impl<W: Write + Seek> FileWriter<W> {
    /// Writes the header and the events.
    pub fn new(out: W, events: &[Event], options: Options) -> Result<Self, Error> {
        let attr_size = options.attr_size_for(events)?;
        let (mut ids, mut attrs) = (Output::new(options.endian), Output::new(options.endian));
        for event in events {
            attr::put(&mut attrs, &event.attr, attr_size);
            attrs.count64(FILE_HEADER_SIZE + ids.bytes.len());
            attrs.count64(8 * event.ids.len());
            ids.words(event.ids.iter().copied());
        }
        let attrs_offset = (FILE_HEADER_SIZE + ids.bytes.len()) as u64;
        let mut writer = Self {
            out,
            endian: options.endian,
            events: events.to_vec(),
            attr_size,
            attrs_offset,
            data_offset: attrs_offset + attrs.bytes.len() as u64,
            data_size: 0,
            auxtrace_index: Vec::new(),
        };
        writer.write_header([0; 4])?;
        writer.out.write_all(ids.checked()?)?;
        writer.out.write_all(attrs.checked()?)?;
        Ok(writer)
    }

    /// Appends a record as it is. Leave out a stream's ATTR, FEATURE and TRACING_DATA records,
    /// whose contents belong in the events and features of a file.
    pub fn write(&mut self, record: &Record<'_>) -> Result<(), Error> {
        self.out.write_all(bytes_in(record, self.endian)?)?;
        if record.kind() == RecordKind::AUXTRACE {
            let offset = self.data_offset + self.data_size;
            self.auxtrace_index.push((offset, record.size().into()));
        }
        self.data_size += record.bytes().len() as u64;
        Ok(())
    }

    /// Writes the features, completes the header, and flushes.
    ///
    /// EVENT_DESC is made from the events if they all have names, and the AUXTRACE index from
    /// the records. DIR_FORMAT is left out, since this is one file.
    pub fn finish(mut self, features: &Features) -> Result<W, Error> {
        check_order(features.endian(), self.endian)?;
        let mut features = features.clone();
        features.remove(Feature::DIR_FORMAT);
        features.describe(&self.events, self.attr_size)?;
        if features.contains(Feature::AUXTRACE) || !self.auxtrace_index.is_empty() {
            features.set_auxtrace_index(&self.auxtrace_index)?;
        }

        let (mut bitmap, mut index) = ([0_u64; 4], Output::new(self.endian));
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
        self.write_header(bitmap)?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn write_header(&mut self, bitmap: [u64; 4]) -> Result<(), Error> {
        let mut header = Output::new(self.endian);
        header.u64(MAGIC).count64(FILE_HEADER_SIZE);
        header.count64(self.attr_size + SECTION_SIZE);
        header.words([self.attrs_offset, self.data_offset - self.attrs_offset]);
        header.words([self.data_offset, self.data_size]);
        header.zeros(SECTION_SIZE).words(bitmap);
        self.out.rewind()?;
        Ok(self.out.write_all(header.checked()?)?)
    }
}
