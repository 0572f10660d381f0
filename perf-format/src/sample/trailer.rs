//! The thread, time and event that end every kernel record other than a sample.

use crate::cursor::Cursor;
use crate::record::{FileBuildId, HEADER_SIZE, ThreadId};
use crate::{Attr, AttrFlags, Record, RecordKind, SampleType};

/// The circumstances of a record. Those that its event does not sample are `None`.
///
/// Records that the recorder made up have zeros here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SampleId {
    /// The thread that ran.
    pub thread: Option<ThreadId>,
    /// The time in nanoseconds.
    pub time: Option<u64>,
    /// The id of the event.
    pub id: Option<u64>,
    /// The id of the very event that was opened, where `id` may be its parent's.
    pub stream_id: Option<u64>,
    /// The CPU.
    pub cpu: Option<u32>,
}

/// The fields of a trailer, in order.
pub(crate) const TRAILER_FIELDS: [SampleType; 6] = [
    SampleType::TID,
    SampleType::TIME,
    SampleType::ID,
    SampleType::STREAM_ID,
    SampleType::CPU,
    SampleType::IDENTIFIER,
];

impl SampleId {
    pub(crate) fn fields(attr: &Attr) -> impl Iterator<Item = SampleType> {
        let all = attr.flags.contains(AttrFlags::SAMPLE_ID_ALL);
        let present = if all {
            attr.sample_type
        } else {
            SampleType::empty()
        };
        TRAILER_FIELDS
            .into_iter()
            .filter(move |field| present.contains(*field))
    }

    /// Decodes the trailer of a record that belongs to the event with this attribute.
    pub(crate) fn parse(record: &Record<'_>, attr: &Attr) -> Option<Self> {
        let trailer = locate(record, 8 * Self::fields(attr).count())?;
        let mut fields = Cursor::new(trailer, record.endian());
        let mut found = Self::default();
        for field in Self::fields(attr) {
            match field {
                SampleType::TID => found.thread = ThreadId::parse(&mut fields),
                SampleType::TIME => found.time = fields.u64(),
                SampleType::STREAM_ID => found.stream_id = fields.u64(),
                SampleType::CPU => (found.cpu, _) = (fields.u32(), fields.u32()),
                _ => found.id = fields.u64(),
            }
        }
        Some(found)
    }
}

fn locate<'a>(record: &Record<'a>, size: usize) -> Option<&'a [u8]> {
    let bytes = record.bytes();
    match record.kind() {
        // Some kernels overstate the size of these, and leave junk after the trailer.
        RecordKind::KSYMBOL | RecordKind::BPF_EVENT | RecordKind::TEXT_POKE => {
            record.after_contents()?.get(..size)
        }
        // Only newer writers add a trailer, right after the path's least padding.
        RecordKind::BUILD_ID => {
            let path = memchr::memchr(0, bytes.get(FileBuildId::PATH_OFFSET..)?)?;
            let end = (FileBuildId::PATH_OFFSET + path + 1).next_multiple_of(8);
            bytes.get(end..).filter(|rest| rest.len() == size)
        }
        _ => bytes[HEADER_SIZE..].get((bytes.len() - HEADER_SIZE).checked_sub(size)?..),
    }
}
