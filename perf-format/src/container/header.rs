//! The header of a seekable file, and the events and features that it points to.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::{EARLY_MAGIC, FILE_HEADER_SIZE, MAGIC, OLD_MAGIC, PIPE_HEADER_SIZE};
use crate::cursor::Cursor;
use crate::{Attr, Container, Endian, Error, Event, Feature, Metadata, Words};

/// A header from before there were features.
const SHORT_HEADER_SIZE: usize = 72;
/// An offset and a size.
const SECTION_SIZE: u64 = 16;

/// Where the parts of a seekable file are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileLayout {
    /// 1 for a file from before Linux 3.4, else 2.
    pub version: u8,
    /// Where the records start.
    pub data_offset: u64,
    /// The bytes of records that the header states: 0 if the recorder did not finish. The index
    /// of features follows them.
    pub data_size: u64,
}

/// What the first 16 bytes say.
pub(super) struct Magic {
    pub endian: Endian,
    pub is_pipe: bool,
}

impl Magic {
    pub fn parse(start: &[u8]) -> Result<Self, Error> {
        if start.is_empty() {
            return Err(Error::Empty);
        }
        let has = |magic: &[u8]| start.starts_with(magic) || magic.starts_with(start);
        let endian = if has(&MAGIC.to_le_bytes()) {
            Endian::Little
        } else if has(&MAGIC.to_be_bytes()) {
            Endian::Big
        } else if has(OLD_MAGIC) {
            // The header's size is small, so its first byte is zero only in big-endian.
            if start.get(8) == Some(&0) {
                Endian::Big
            } else {
                Endian::Little
            }
        } else {
            let start = start[..start.len().min(8)].to_vec();
            return Err(Error::NotRecording { start });
        };
        let size = endian
            .u64_at(start, 8)
            .ok_or_else(|| cut(start.len() as u64, "the header"))?;
        Ok(Self {
            endian,
            is_pipe: size == PIPE_HEADER_SIZE as u64,
        })
    }
}

#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    size: u64,
}

impl Section {
    fn parse(fields: &mut Cursor<'_>) -> Option<Self> {
        Some(Self {
            offset: fields.u64()?,
            size: fields.u64()?,
        })
    }

    fn end(self) -> u64 {
        self.offset.saturating_add(self.size)
    }
}

struct Header {
    version: u8,
    attr_entry_size: u64,
    attrs: Section,
    data: Section,
    features: Vec<Feature>,
}

impl Header {
    fn parse(bytes: &[u8], endian: Endian) -> Option<Self> {
        let mut fields = Cursor::new(bytes, endian);
        let version = if fields.bytes(8)? == OLD_MAGIC { 1 } else { 2 };
        let (size, attr_entry_size) = (fields.u64()?, fields.u64()?);
        let (attrs, data) = (Section::parse(&mut fields)?, Section::parse(&mut fields)?);
        let _event_types = Section::parse(&mut fields)?;
        let features = match size == SHORT_HEADER_SIZE as u64 {
            true => Vec::new(),
            false => features_in(fields.array()?, endian),
        };
        Some(Self {
            version,
            attr_entry_size,
            attrs,
            data,
            features,
        })
    }
}

/// The bitmap is an array of the writer's longs, whose width matters only in big-endian and is
/// not recorded. Every perf that has more than build ids records the host's name.
fn features_in(bitmap: [u8; 32], endian: Endian) -> Vec<Feature> {
    let read = |width: u32| -> Vec<Feature> {
        let byte_of = |bit: u32| match endian {
            Endian::Little => bit / 8,
            Endian::Big => (bit / 8) ^ (width - 1),
        };
        let set = |bit: &u32| bitmap[byte_of(*bit) as usize] >> (bit % 8) & 1 != 0;
        (0..256).filter(set).map(Feature).collect()
    };
    let (wide, narrow) = (read(8), read(4));
    let known = |features: &[Feature]| features.iter().filter(|f| f.name().is_some()).count();
    let plausible = |features: &[Feature]| (features.contains(&Feature::HOSTNAME), known(features));
    if plausible(&narrow) > plausible(&wide) {
        narrow
    } else {
        wide
    }
}

/// What a seekable file's header gave.
pub(super) struct Contents {
    pub metadata: Metadata,
    pub data_offset: u64,
    /// Where the records end, unless the recorder did not get to say.
    pub data_end: Option<u64>,
    /// What is wrong with the features, which is no reason not to read the records.
    pub damage: Option<Error>,
}

/// Reads the sections of a file. Together they cannot be larger than it, however they overlap.
struct Sections<'f> {
    file: &'f File,
    length: u64,
    budget: u64,
}

impl Sections<'_> {
    fn read(&mut self, section: Section, what: &str) -> Result<Vec<u8>, Error> {
        if section.size == 0 {
            return Ok(Vec::new());
        }
        if section.end() > self.length {
            return Err(cut(self.length, what));
        }
        self.budget = self.budget.checked_sub(section.size).ok_or(Error::Header {
            offset: section.offset,
            problem: "its sections overlap",
        })?;
        let mut bytes = vec![0; section.size as usize];
        self.file.read_exact_at(&mut bytes, section.offset)?;
        Ok(bytes)
    }
}

pub(super) fn read(file: &File, endian: Endian, container: Container) -> Result<Contents, Error> {
    let length = file.metadata()?.len();
    let mut start = vec![0; length.min(FILE_HEADER_SIZE as u64) as usize];
    file.read_exact_at(&mut start, 0)?;
    let header = Header::parse(&start, endian).ok_or_else(|| cut(length, "the header"))?;
    if header.data.offset < SHORT_HEADER_SIZE as u64 {
        let problem = "the records would start inside the header";
        return Err(Error::Header {
            offset: 40,
            problem,
        });
    }

    let layout = FileLayout {
        version: header.version,
        data_offset: header.data.offset,
        data_size: header.data.size,
    };
    let mut metadata = Metadata::new(container, Some(layout), endian);
    let mut sections = Sections {
        file,
        length,
        budget: length,
    };
    read_events(&header, &mut sections, &mut metadata)?;

    let index = read_index(&header, &mut sections, endian);
    // With no records, a finished file has its index where an unfinished one has its first record.
    let finished = header.data.size > 0
        || index.as_ref().is_ok_and(|index| match index.first() {
            Some(first) => (header.data.offset..=length).contains(&first.offset),
            None => length <= header.data.offset,
        });
    let damage = match index {
        _ if !finished => None,
        Ok(index) => read_features(&header, index, &mut sections, &mut metadata),
        Err(error) => Some(error),
    };
    if !finished || damage.is_some() {
        read_early_features(&header, &mut sections, &mut metadata);
    }
    Ok(Contents {
        metadata,
        data_offset: header.data.offset,
        data_end: finished.then_some(header.data.end()),
        damage,
    })
}

fn read_events(
    header: &Header,
    sections: &mut Sections<'_>,
    metadata: &mut Metadata,
) -> Result<(), Error> {
    if header.attr_entry_size < Attr::MIN_SIZE as u64 + SECTION_SIZE {
        let problem = "its event attributes are too small to be any version's";
        return Err(Error::Header {
            offset: 16,
            problem,
        });
    }
    let endian = metadata.endian();
    let table = sections.read(
        header.attrs,
        "the events, without which no record can be read",
    )?;
    let entry_size = usize::try_from(header.attr_entry_size).unwrap_or(usize::MAX);
    for (index, entry) in table.chunks_exact(entry_size).enumerate() {
        let (slot, ids) = entry.split_at(entry_size - SECTION_SIZE as usize);
        let parsed = Attr::parse(slot, endian).zip(Section::parse(&mut Cursor::new(ids, endian)));
        let (attr, ids) = parsed.ok_or(Error::Header {
            offset: header.attrs.offset + (index * entry_size) as u64,
            problem: "an event attribute states an impossible size",
        })?;
        let ids = sections.read(ids, "the ids of the events")?;
        metadata.add_event(Event::new(attr, Words::new(&ids, endian).iter().collect()));
    }
    Ok(())
}

fn read_index(
    header: &Header,
    sections: &mut Sections<'_>,
    endian: Endian,
) -> Result<Vec<Section>, Error> {
    let place = Section {
        offset: header.data.end(),
        size: header.features.len() as u64 * SECTION_SIZE,
    };
    let bytes = sections.read(
        place,
        "the event names, build ids and other header features",
    )?;
    let mut fields = Cursor::new(&bytes, endian);
    Ok(std::iter::from_fn(|| Section::parse(&mut fields)).collect())
}

/// Makes up for missing features with those between the events and the records. Most recorders
/// store none there.
fn read_early_features(header: &Header, sections: &mut Sections<'_>, metadata: &mut Metadata) {
    let offset = header.attrs.end();
    let size = header.data.offset.saturating_sub(offset);
    let bytes = (sections.read(Section { offset, size }, "")).unwrap_or_default();
    let entries = bytes.strip_prefix(EARLY_MAGIC).unwrap_or_default();
    let mut fields = Cursor::new(entries, metadata.endian());
    while let (Some(number), Some(body)) = (fields.u32(), fields.sized_bytes()) {
        if !metadata.features().contains(Feature(number)) {
            metadata.add_feature(Feature(number), body);
        }
    }
}

/// Reads every feature that is there, and names those that are not.
fn read_features(
    header: &Header,
    index: Vec<Section>,
    sections: &mut Sections<'_>,
    metadata: &mut Metadata,
) -> Option<Error> {
    let (mut missing, mut failure) = (Vec::new(), None);
    for (&feature, section) in header.features.iter().zip(index) {
        match sections.read(section, "") {
            Ok(body) => metadata.add_feature(feature, &body),
            Err(Error::Truncated { .. }) => missing.push(feature.to_string()),
            Err(error) => failure = Some(error),
        }
    }
    let what = format!("the header features {}", missing.join(", "));
    failure.or((!missing.is_empty()).then(|| cut(sections.length, &what)))
}

fn cut(offset: u64, missing: &str) -> Error {
    let missing = missing.to_owned();
    Error::Truncated { offset, missing }
}
