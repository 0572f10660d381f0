//! Turning values into whole records.

use super::output::Output;
use super::{SampleValues, kernel, sample, tool};
use crate::record::{HEADER_SIZE, Position};
use crate::{Attr, Body, Endian, Error, Record, RecordKind, SampleId};

/// What a record's contents decide about its header.
pub(super) struct Header<'a> {
    pub kind: RecordKind,
    pub misc: u16,
    /// The data that follows the record, outside its size.
    pub outside: &'a [u8],
}

impl Header<'_> {
    pub fn new(kind: RecordKind, misc: u16) -> Self {
        Self {
            kind,
            misc,
            outside: &[],
        }
    }
}

/// Encodes one record at a time, in a buffer that it reuses.
#[derive(Clone, Debug)]
pub struct Encoder {
    out: Output,
}

impl Encoder {
    /// An encoder for this byte order.
    pub fn new(endian: Endian) -> Self {
        Self {
            out: Output::new(endian),
        }
    }

    /// A sample with the fields that `attr` asks for.
    pub fn sample(&mut self, attr: &Attr, values: &SampleValues) -> Result<Record<'_>, Error> {
        sample::put(self.begin(), attr, values);
        self.end(Header::new(RecordKind::SAMPLE, values.mode.to_misc()))
    }

    /// Any record that [`Record::body`] can give, apart from other programs' own.
    ///
    /// `misc` has the CPU mode and flags, apart from those that the body implies. A kernel
    /// record or a build id gets the `trailer`, with the fields that the attribute asks for. A
    /// mapping becomes an MMAP2 if it has an identity.
    pub fn record(
        &mut self,
        body: &Body<'_>,
        misc: u16,
        trailer: Option<(&Attr, &SampleId)>,
    ) -> Result<Record<'_>, Error> {
        let out = self.begin();
        let header = kernel::put(out, body, misc).or_else(|| tool::put(out, body, misc));
        let header = header.ok_or(Error::Unwritable("this type of record has no encoding"))?;
        let trailed = header.kind.is_kernel() || header.kind == RecordKind::BUILD_ID;
        if let Some((attr, id)) = trailer.filter(|_| trailed && header.kind != RecordKind::SAMPLE) {
            sample::put_trailer(out, attr, id);
        }
        self.end(header)
    }

    /// A record of any type, whose `contents` are already encoded.
    pub fn raw(
        &mut self,
        kind: RecordKind,
        misc: u16,
        contents: &[u8],
    ) -> Result<Record<'_>, Error> {
        self.begin().raw(contents);
        self.end(Header::new(kind, misc))
    }

    fn begin(&mut self) -> &mut Output {
        self.out.bytes.clear();
        self.out.zeros(HEADER_SIZE)
    }

    fn end(&mut self, header: Header<'_>) -> Result<Record<'_>, Error> {
        let size = self.out.checked()?.len();
        let stated = size.try_into().map_err(|_| Error::Limit {
            what: "the size in bytes of a record",
            limit: u16::MAX.into(),
        })?;
        // The header is encoded at the back, then moved to the room that was left for it.
        let out = self.out.u32(header.kind.0).u16(header.misc).u16(stated);
        out.bytes.copy_within(size.., 0);
        out.bytes.truncate(size);
        let padded = header.outside.len().next_multiple_of(8);
        out.field(header.outside, padded);
        Record::new(&out.bytes, out.endian, Position::default())
            .ok_or(Error::Unwritable("a record needs a header"))
    }
}
