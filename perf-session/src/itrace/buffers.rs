//! The trace of each ring buffer as one run of bytes, wherever its parts are in the file.

use std::collections::BTreeMap;
use std::ops::Range;

use perf_format::Error;
use perf_format::trace::{Holder, TracePiece, Traces};
use perf_intelpt::split;

use super::info::Setup;

/// Bytes of a buffer that lie together in the file.
struct Extent {
    /// Where it starts in the buffer's trace, and in the file.
    start: u64,
    stored: u64,
    /// Where the unbroken stretch of trace that it is part of starts.
    stretch: u64,
    /// The time stamp counter soon after it was written, or 0.
    reference: u64,
}

/// The trace of one CPU or thread. Without time, that of one sample.
pub(super) struct Buffer {
    pub cpu: i32,
    pub tid: i32,
    /// The position of the sample that it is all from.
    pub sample: Option<u64>,
    pub size: u64,
    extents: Vec<Extent>,
}

impl Buffer {
    fn index_at(&self, offset: u64) -> usize {
        let later = self
            .extents
            .partition_point(|extent| extent.start <= offset);
        later.saturating_sub(1)
    }

    /// The stretch without a gap that has this offset.
    pub fn stretch_at(&self, offset: u64) -> Range<u64> {
        let start = self.extents[self.index_at(offset)].stretch;
        let next = self
            .extents
            .partition_point(|extent| extent.stretch <= start);
        start
            ..self
                .extents
                .get(next)
                .map_or(self.size, |extent| extent.start)
    }

    pub fn reference_at(&self, offset: u64) -> u64 {
        self.extents[self.index_at(offset)].reference
    }

    fn add(&mut self, stored: Range<u64>, continues: bool, reference: u64) {
        let last = self.extents.last().filter(|_| continues);
        self.extents.push(Extent {
            start: self.size,
            stored: stored.start,
            stretch: last.map_or(self.size, |last| last.stretch),
            reference,
        });
        self.size += stored.end - stored.start;
    }
}

/// Every buffer that has any trace, in order of their numbers.
pub(super) struct Buffers {
    traces: Traces,
    pub list: Vec<Buffer>,
}

impl Buffers {
    pub fn new(traces: Traces, setup: &Setup, cpus: Option<&[u32]>) -> Result<Self, Error> {
        let is_wanted = |piece: &&TracePiece| match (cpus, u32::try_from(piece.cpu)) {
            (Some(cpus), Ok(cpu)) => cpus.contains(&cpu),
            _ => true,
        };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for piece in traces.pieces().iter().filter(is_wanted) {
            let number = match piece.holder {
                Holder::Auxtrace { index, .. } => (0, index.into()),
                Holder::Sample { position, .. } if !setup.is_timed => (1, position),
                Holder::Sample { .. } if setup.is_per_cpu => (0, piece.cpu as u64),
                Holder::Sample { thread, .. } => (0, thread.tid as u64),
                _ => continue,
            };
            groups.entry(number).or_default().push(piece);
        }
        let joined = groups.values().map(|pieces| join(pieces, &traces, setup));
        let mut list = joined.collect::<Result<Vec<_>, _>>()?;
        list.retain(|buffer| buffer.size > 0);
        Ok(Self { traces, list })
    }

    /// Replaces `bytes` with a range of a buffer's trace.
    pub fn read(&self, buffer: usize, range: Range<u64>, bytes: &mut Vec<u8>) -> Result<(), Error> {
        let buffer = &self.list[buffer];
        bytes.resize((range.end - range.start) as usize, 0);
        let (mut index, mut offset) = (buffer.index_at(range.start), range.start);
        while offset < range.end {
            let extent = &buffer.extents[index];
            index += 1;
            let end = buffer
                .extents
                .get(index)
                .map_or(range.end, |next| next.start.min(range.end));
            let part = &mut bytes[(offset - range.start) as usize..(end - range.start) as usize];
            self.traces
                .read(extent.stored + (offset - extent.start), part)?;
            offset = end;
        }
        Ok(())
    }
}

fn join(pieces: &[&TracePiece], traces: &Traces, setup: &Setup) -> Result<Buffer, Error> {
    let (tid, sample) = match pieces[0].holder {
        Holder::Auxtrace { tid, .. } => (tid, None),
        Holder::Sample {
            position, thread, ..
        } if !setup.is_timed => (thread.tid, Some(position)),
        Holder::Sample { thread, .. } if !setup.is_per_cpu => (thread.tid, None),
        _ => (-1, None),
    };
    let cpu = if setup.is_per_cpu { pieces[0].cpu } else { -1 };
    let mut buffer = Buffer {
        cpu,
        tid,
        sample,
        size: 0,
        extents: Vec::new(),
    };
    let (mut earlier, mut later) = (Vec::new(), Vec::new());
    for piece in pieces {
        let (mut skip, mut continues) = (0, true);
        if setup.overlaps && pieces.len() > 1 {
            later.resize(piece.size as usize, 0);
            traces.read(piece.offset, &mut later)?;
            if buffer.size > 0 {
                let overlap = split::overlap(&earlier, &later);
                (skip, continues) = (overlap.skip as u64, overlap.continues);
            }
        }
        if skip < piece.size {
            let reference = match piece.holder {
                Holder::Auxtrace { reference, .. } => reference,
                Holder::Sample {
                    time: Some(time), ..
                } => setup.clock.counter(time),
                _ => 0,
            };
            buffer.add(
                piece.offset + skip..piece.offset + piece.size,
                continues,
                reference,
            );
            std::mem::swap(&mut earlier, &mut later);
        }
    }
    Ok(buffer)
}
