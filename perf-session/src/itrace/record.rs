//! Writing the record of a synthesized sample.
//!
//! Only one thread does this, for as many as one in every instruction. The general encoder takes
//! several times as long to find that most of its fields are absent.

use perf_format::sample::Branch;
use perf_format::{CpuMode, Event, RecordKind, SampleType as S};
use perf_intelpt::synth::Synth;

/// The event's attribute picks among these.
pub(super) struct Fields<'a> {
    pub mode: CpuMode,
    pub ip: u64,
    pub addr: u64,
    pub pid: i32,
    pub tid: i32,
    pub time: u64,
    pub cpu: i32,
    pub period: u64,
    pub chain: &'a [u64],
    pub payload: Option<&'a Synth>,
    pub branches: &'a [Branch],
}

/// Appends the record. Only x86 has Intel PT, so it is little-endian.
#[inline]
pub(super) fn write(event: &Event, fields: &Fields<'_>, out: &mut Vec<u8>) {
    let (present, start, id) = (event.attr.sample_type, out.len(), event.ids[0]);
    let pair = |low: i32, high: i32| u64::from(low.cast_unsigned()) | (high as u64) << 32;
    let word = |out: &mut Vec<u8>, word: u64| out.extend_from_slice(&word.to_le_bytes());
    word(
        out,
        u64::from(RecordKind::SAMPLE.0) | u64::from(fields.mode.to_misc()) << 32,
    );
    for (field, value) in [
        (S::IDENTIFIER, id),
        (S::IP, fields.ip),
        (S::TID, pair(fields.pid, fields.tid)),
        (S::TIME, fields.time),
        (S::ADDR, fields.addr),
        (S::ID, id),
        (S::STREAM_ID, id),
        (S::CPU, pair(fields.cpu, 0)),
        (S::PERIOD, fields.period),
    ] {
        if present.contains(field) {
            word(out, value);
        }
    }
    if present.contains(S::CALLCHAIN) {
        word(out, fields.chain.len() as u64);
        fields.chain.iter().for_each(|address| word(out, *address));
    }
    if let Some(payload) = fields.payload {
        let size_at = out.len();
        out.extend([0; 4]);
        payload.write(out);
        let size = (out.len() - size_at - 4) as u32;
        out[size_at..][..4].copy_from_slice(&size.to_le_bytes());
    }
    if present.contains(S::BRANCH_STACK) {
        const HARDWARE_INDEX: u64 = 0;
        word(out, fields.branches.len() as u64);
        word(out, HARDWARE_INDEX);
        for branch in fields.branches {
            [branch.from, branch.to, branch.flags.0]
                .into_iter()
                .for_each(|value| word(out, value));
        }
    }
    let size = (out.len() - start) as u16;
    out[start + 6..][..2].copy_from_slice(&size.to_le_bytes());
}
