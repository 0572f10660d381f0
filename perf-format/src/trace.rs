//! Hardware traces, read apart from the records around them.
//!
//! A piece of trace is written well after the records that it runs alongside, and can be larger
//! than all of them. So a decoder lists the pieces first, and reads each when it needs it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::container::Input;
use crate::numbered::numbered;
use crate::record::{ThreadId, tool_body};
use crate::{Body, Error, Metadata, Record, RecordKind, SampleType};

numbered! {
    /// The hardware that made a trace.
    TraceKind {
        INTEL_PT = 1,
        INTEL_BTS = 2,
        CORESIGHT = 3,
        ARM_SPE = 4,
        S390_CPUMSF = 5,
        HISI_PTT = 6,
        VPA_DTL = 7,
    }
}

/// The contents of a recording's AUXTRACE_INFO record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceInfo {
    /// The hardware that made the trace.
    pub kind: TraceKind,
    /// Parameters, whose meaning depends on the kind.
    pub words: Vec<u64>,
}

impl TraceInfo {
    pub(crate) fn of(record: &Record<'_>) -> Option<Self> {
        if record.kind() != RecordKind::AUXTRACE_INFO {
            return None;
        }
        let Body::AuxtraceInfo(info) = tool_body(record)? else {
            return None;
        };
        let (kind, words) = (info.kind, info.words.iter().collect());
        Some(Self { kind, words })
    }
}

/// Where a piece of trace is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TracePiece {
    /// What to give [`Traces::read`] for its first byte.
    pub offset: u64,
    /// How many bytes it has.
    pub size: u64,
    /// The CPU that it is from, or -1.
    pub cpu: i32,
    /// The record that holds it.
    pub holder: Holder,
}

/// A record that holds a piece of trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`Auxtrace` and `Sample` describe the fields")]
pub enum Holder {
    /// An AUXTRACE record.
    #[non_exhaustive]
    Auxtrace {
        index: u32,
        tid: i32,
        reference: u64,
    },
    /// The sample at this `position` in the file.
    #[non_exhaustive]
    Sample {
        position: u64,
        thread: ThreadId,
        time: Option<u64>,
    },
}

/// The pieces of a recording's trace. Any thread may read them.
#[derive(Debug)]
pub struct Traces {
    file: Arc<File>,
    pieces: Vec<TracePiece>,
}

impl Traces {
    /// Lists the pieces up to any damage, which reading the records will report.
    pub(crate) fn find(mut input: Input, metadata: &Metadata) -> Option<Self> {
        let file = Arc::clone(input.rereadable()?);
        let mut fields = metadata.events().iter().map(|event| event.attr.sample_type);
        let is_sampled = fields.any(|fields| fields.contains(SampleType::AUX));
        let mut pieces = Vec::new();
        input.pass_traces();
        let _ = input.visit_stored(|record| match record.kind() {
            RecordKind::AUXTRACE => pieces.extend(in_auxtrace(record)),
            RecordKind::SAMPLE if is_sampled => pieces.extend(in_sample(record, metadata)),
            _ => {}
        });
        Some(Self { file, pieces })
    }

    /// The pieces, in the order they were written.
    pub fn pieces(&self) -> &[TracePiece] {
        &self.pieces
    }

    /// Fills `buffer` with bytes of a piece.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
        (self.file.read_exact_at(buffer, offset)).map_err(|cause| Error::Truncated {
            offset,
            missing: format!("a piece of trace, which cannot be read: {cause}"),
        })
    }
}

/// The record may lack its data.
fn in_auxtrace(record: &Record<'_>) -> Option<TracePiece> {
    let mut fields = record.fields();
    let (size, _, reference) = (fields.u64()?, fields.u64()?, fields.u64()?);
    let (index, tid, cpu) = (fields.u32()?, fields.i32()?, fields.i32()?);
    let read = record.bytes().len() - fields.rest().len();
    (read <= record.size().into()).then_some(TracePiece {
        offset: record.position().offset + u64::from(record.size()),
        size,
        cpu,
        holder: Holder::Auxtrace {
            index,
            tid,
            reference,
        },
    })
}

fn in_sample(record: &Record<'_>, metadata: &Metadata) -> Option<TracePiece> {
    let sample = metadata.event_for(record).ok()?.sample(record).ok()?;
    let (position, trace) = (record.position().offset, sample.aux()?);
    let after_size = sample.offset_of(SampleType::AUX)? + size_of::<u64>();
    Some(TracePiece {
        offset: position + after_size as u64,
        size: trace.len() as u64,
        cpu: sample.cpu().map_or(-1, u32::cast_signed),
        holder: Holder::Sample {
            position,
            thread: sample.thread()?,
            time: sample.time(),
        },
    })
}
