//! One file's records in the order they were written, those inside compressed records included.

use std::fs::File;
use std::io;
use std::sync::Arc;

use super::buffer::Buffer;
use super::inflate::Inflater;
use super::source::Source;
use super::{Frame, frame};
use crate::record::{Position, tool_body};
use crate::{Body, Endian, Error, Record, RecordKind};

/// How the records of a file end.
#[derive(Clone, Copy)]
pub(super) enum End {
    /// At this offset.
    At(u64),
    /// With the input.
    OfInput,
    /// With the input, but the header should have said where.
    Unfinished { has_features: bool },
}

/// Where the records at the front of an input are stored.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    position: Position,
    inflated: bool,
}

impl Origin {
    /// The position of the record that is `distance` bytes further on.
    #[inline]
    pub fn position(self, distance: usize) -> Position {
        let distance = if self.inflated { 0 } else { distance as u64 };
        Position {
            file: self.position.file,
            offset: self.position.offset + distance,
        }
    }
}

pub(crate) struct Input {
    source: Source,
    endian: Endian,
    index: u32,
    buffer: Buffer,
    /// The offset in the file of the buffer's first byte.
    offset: u64,
    end: End,
    exhausted: bool,
    /// Why the source is exhausted, if not because it ended.
    failure: Option<io::Error>,
    inflater: Option<Box<Inflater>>,
    /// Whether the front record is in the inflater's output.
    inflated: bool,
    /// If traces are passed over: how many bytes of one follow the buffer's.
    unread_trace: Option<u64>,
}

impl Input {
    pub(super) fn new(source: Source, endian: Endian, index: u32, offset: u64, end: End) -> Self {
        Self {
            source,
            endian,
            index,
            buffer: Buffer::default(),
            offset,
            end,
            exhausted: false,
            failure: None,
            inflater: None,
            inflated: false,
            unread_trace: None,
        }
    }

    /// The records in the body of a feature.
    pub fn of_bytes(bytes: Vec<u8>, endian: Endian) -> Self {
        let source = Source::Stream(Box::new(io::Cursor::new(bytes)));
        Self::new(source, endian, 0, 0, End::OfInput)
    }

    /// Another input for the same records from `offset` on, if they are in a file.
    pub fn again(&self, offset: u64) -> Option<Self> {
        let Source::File(file) = &self.source else {
            return None;
        };
        let source = Source::File(Arc::clone(file));
        Some(Self::new(source, self.endian, self.index, offset, self.end))
    }

    /// Shows `visit` each record until it declines one.
    pub fn visit(mut self, mut visit: impl FnMut(&Record<'_>) -> bool) -> Result<(), Error> {
        while let Some(length) = self.advance()? {
            match self.front(length).filter(|record| visit(record)) {
                Some(record) if record.kind().is_compressed() => self.enter(length)?,
                Some(_) => self.consume(length),
                None => break,
            }
        }
        Ok(())
    }

    /// Shows `visit` each record that is not inside a compressed one.
    pub fn visit_stored(mut self, mut visit: impl FnMut(&Record<'_>)) -> Result<(), Error> {
        while let Some(length) = self.advance()? {
            self.front(length).inspect(&mut visit);
            self.consume(length);
        }
        Ok(())
    }

    /// Makes the next record whole at the front of [`window`](Self::window), and gives its length.
    #[inline]
    pub fn advance(&mut self) -> Result<Option<usize>, Error> {
        if self.inflater.is_some() {
            let length = self.advance_inflated()?;
            self.inflated = length.is_some();
            if self.inflated {
                return Ok(length);
            }
        }
        loop {
            match frame(self.buffer.filled(), self.endian) {
                Frame::Whole(length) => return Ok(Some(length)),
                Frame::Bad(size) => {
                    return Err(Error::Framing {
                        offset: self.offset,
                        size,
                    });
                }
                Frame::Partial(_) if self.leave_trace() => {}
                Frame::Partial(size) if self.overruns(size) => {
                    return Err(Error::Framing {
                        offset: self.offset,
                        size,
                    });
                }
                Frame::Partial(size) if let Some(length) = self.cut_trace(size) => {
                    return Ok(Some(length));
                }
                Frame::Partial(size) if self.may_hold(size) && self.read_more() => {}
                Frame::Partial(_) => return self.finish().map(|()| None),
            }
        }
    }

    /// From now on, an AUXTRACE record may come without its data, which is then never read.
    pub fn pass_traces(&mut self) {
        self.unread_trace = Some(0);
    }

    pub fn passes_traces(&self) -> bool {
        self.unread_trace.is_some()
    }

    /// Leaves only the record at the front, if it is an AUXTRACE whose data is to be passed.
    fn cut_trace(&mut self, size: u64) -> Option<usize> {
        let (Some(_), Source::File(file)) = (self.unread_trace, &self.source) else {
            return None;
        };
        let record = Record::new(self.buffer.filled(), self.endian, Position::default())?;
        let length = usize::from(record.size());
        let is_trace = record.kind() == RecordKind::AUXTRACE && length <= record.bytes().len();
        if !is_trace || size > file.metadata().ok()?.len().saturating_sub(self.offset) {
            return None;
        }
        self.buffer.truncate(length);
        (self.unread_trace, self.exhausted) = (Some(size - length as u64), false);
        Some(length)
    }

    /// Moves past the data of an AUXTRACE record that has been consumed, if there is any.
    fn leave_trace(&mut self) -> bool {
        let unread = self
            .unread_trace
            .filter(|_| self.buffer.filled().is_empty());
        let Some(size @ 1..) = unread else {
            return false;
        };
        (self.offset, self.unread_trace) = (self.offset + size, Some(0));
        true
    }

    /// Moves a stream from which nothing is consumed yet to a temporary file. Gives the failure
    /// that cut it short, if one did.
    pub fn spool(&mut self) -> Result<Option<io::Error>, Error> {
        let Source::Stream(stream) = &mut self.source else {
            return Ok(None);
        };
        let rest = std::mem::replace(stream, Box::new(io::empty()));
        let start = [&vec![0; self.offset as usize], self.buffer.filled()].concat();
        let (file, failure) = super::source::spool(&start, rest)?;
        self.source = Source::File(Arc::new(file));
        Ok(failure)
    }

    fn advance_inflated(&mut self) -> Result<Option<usize>, Error> {
        let Some(inflater) = &mut self.inflater else {
            return Ok(None);
        };
        let offset = inflater.offset;
        loop {
            match frame(inflater.output.filled(), self.endian) {
                Frame::Whole(length) => return Ok(Some(length)),
                // Only what was in a ring buffer is compressed, so nothing larger can be here.
                Frame::Bad(size) | Frame::Partial(size @ 0x1_0000..) => {
                    return Err(Error::Framing { offset, size });
                }
                Frame::Partial(_) if inflater.is_drained() => return Ok(None),
                Frame::Partial(_) => {
                    inflater
                        .expand()
                        .map_err(|cause| Error::Decompress { offset, cause })?;
                }
            }
        }
    }

    /// Whether the front record, of this size, would pass the end that the header states.
    fn overruns(&self, size: u64) -> bool {
        matches!(self.end, End::At(end) if self.offset < end && size > end - self.offset)
    }

    /// A size that a file is too short for must not pull the rest of it into memory.
    fn may_hold(&self, size: u64) -> bool {
        let Source::File(file) = &self.source else {
            return true;
        };
        let fits = |metadata: std::fs::Metadata| size <= metadata.len().saturating_sub(self.offset);
        size <= u16::MAX.into() || file.metadata().is_ok_and(fits)
    }

    /// Adds to the buffer, and tells whether there was anything to add.
    fn read_more(&mut self) -> bool {
        let position = self.offset + self.buffer.filled().len() as u64;
        let left = match self.end {
            End::At(end) => end.saturating_sub(position),
            End::OfInput | End::Unfinished { .. } => u64::MAX,
        };
        if !self.exhausted {
            let read = self.buffer.fill(|room| {
                let wanted = left.min(room.len() as u64) as usize;
                self.source.read(&mut room[..wanted], position)
            });
            self.exhausted = !matches!(read, Ok(1..));
            self.failure = read.err();
        }
        !self.exhausted
    }

    /// Says what is missing, now that no whole record is left.
    #[cold]
    fn finish(&mut self) -> Result<(), Error> {
        let offset = self.offset;
        let inflated_left = self
            .inflater
            .as_ref()
            .is_some_and(|i| !i.output.filled().is_empty());
        let missing = match (self.failure.take(), self.end) {
            (Some(cause), _) => format!("all that follows, which cannot be read: {cause}"),
            (None, End::Unfinished { has_features }) => {
                return Err(Error::Unfinished {
                    offset,
                    has_features,
                });
            }
            (None, End::At(end)) if offset < end => format!(
                "the last {} bytes of records, and the event names, build ids and other header features",
                end - offset
            ),
            _ if inflated_left || !self.buffer.filled().is_empty() => {
                "the end of a record and all that follows".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Error::Truncated { offset, missing })
    }

    /// The front record and whatever has been read after it.
    #[inline]
    pub fn window(&self) -> &[u8] {
        match &self.inflater {
            Some(inflater) if self.inflated => inflater.output.filled(),
            _ => self.buffer.filled(),
        }
    }

    #[inline]
    pub fn origin(&self) -> Origin {
        let offset = match &self.inflater {
            Some(inflater) if self.inflated => inflater.offset,
            _ => self.offset,
        };
        Origin {
            position: Position {
                file: self.index,
                offset,
            },
            inflated: self.inflated,
        }
    }

    /// The front record, whose length [`advance`](Self::advance) gave.
    #[inline]
    pub fn front(&self, length: usize) -> Option<Record<'_>> {
        Record::new(
            self.window().get(..length)?,
            self.endian,
            self.origin().position,
        )
    }

    /// The file in which the window can be read again.
    pub fn rereadable(&self) -> Option<&Arc<File>> {
        match &self.source {
            Source::File(file) if !self.inflated => Some(file),
            _ => None,
        }
    }

    /// Drops whole records, none of them compressed, from the front of the window.
    #[inline]
    pub fn consume(&mut self, length: usize) {
        match &mut self.inflater {
            Some(inflater) if self.inflated => inflater.output.consume(length),
            _ => {
                self.buffer.consume(length);
                self.offset += length as u64;
            }
        }
    }

    /// Drops the compressed record at the front, so that the records inside it come next.
    pub fn enter(&mut self, length: usize) -> Result<(), Error> {
        let position = self.origin().position;
        let failure = |problem: &str| Error::Decompress {
            offset: position.offset,
            cause: io::Error::other(problem),
        };
        if self.inflated {
            return Err(failure("it holds another compressed record"));
        }
        let record = Record::new(&self.buffer.filled()[..length], self.endian, position);
        let Some(Body::Compressed(piece)) = record.as_ref().and_then(tool_body) else {
            return Err(failure("its data does not fit in its size"));
        };
        let inflater = match &mut self.inflater {
            Some(inflater) => inflater,
            absent => absent.insert(Box::new(Inflater::new()?)),
        };
        inflater.feed(piece, position.offset);
        self.consume(length);
        Ok(())
    }

    /// Shows `visit` the records ahead until it declines one, without consuming any. Gives the
    /// offset of that one.
    pub fn look_ahead(&mut self, limit: usize, mut visit: impl FnMut(&Record<'_>) -> bool) -> u64 {
        let mut seen = 0;
        while seen < limit {
            let ahead = &self.buffer.filled()[seen..];
            match frame(ahead, self.endian) {
                Frame::Whole(length) => {
                    let record =
                        Record::new(&ahead[..length], self.endian, self.origin().position(seen));
                    if !record.is_some_and(|record| visit(&record)) {
                        break;
                    }
                    seen += length;
                }
                Frame::Partial(size) if size <= limit as u64 && self.read_more() => {}
                Frame::Partial(_) | Frame::Bad(_) => break,
            }
        }
        self.offset + seen as u64
    }

    /// The error that will end this input, if its recorder did not complete the header.
    pub fn unfinished(&self) -> Option<Error> {
        let (End::Unfinished { has_features }, Source::File(file)) = (self.end, &self.source)
        else {
            return None;
        };
        let offset = file
            .metadata()
            .map_or(self.offset, |metadata| metadata.len());
        Some(Error::Unfinished {
            offset,
            has_features,
        })
    }

    /// Reads until the window has this many bytes, or all that are left.
    pub fn read_ahead(&mut self, count: usize) {
        while self.buffer.filled().len() < count && self.read_more() {}
    }

    /// How many more bytes of records the header states.
    pub fn promised(&self) -> u64 {
        match self.end {
            End::At(end) => end.saturating_sub(self.offset),
            End::OfInput | End::Unfinished { .. } => 0,
        }
    }

    /// Why reading stopped, if not at the end.
    pub fn take_failure(&mut self) -> Option<io::Error> {
        self.failure.take()
    }

    /// How far into its file the input is.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}
