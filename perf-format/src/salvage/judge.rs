//! Telling records from bytes that only look like them.

use crate::container::{Frame, frame};
use crate::record::{HEADER_SIZE, Position, TRACING_HEADER_SIZE, misc};
use crate::{Body, CpuMode, Metadata, Record, RecordKind};

/// How many records must follow one that is found after damage.
pub(super) const WITNESSES: usize = 2;

/// Types that are yet to be defined will have numbers below this.
const FUTURE_KINDS: u32 = 256;
const SECTOR_SIZE: usize = 512;
const AUXTRACE_HEADER_SIZE: u16 = 48;

#[derive(Clone, Copy)]
pub(super) struct Judge<'m>(pub &'m Metadata);

impl Judge<'_> {
    fn whole(self, bytes: &[u8]) -> Option<Record<'_>> {
        let Frame::Whole(length) = frame(bytes, self.0.endian()) else {
            return None;
        };
        Record::new(&bytes[..length], self.0.endian(), Position::default())
    }

    /// The record at the front, if its type is known and its contents fit that.
    pub fn good(self, bytes: &[u8]) -> Option<Record<'_>> {
        let record = self.whole(bytes).filter(|r| r.kind().is_known())?;
        let (kind, size) = (record.kind(), record.bytes().len());
        // simpleperf does not pad what it rewrites.
        if kind.is_kernel() && !size.is_multiple_of(8) && self.0.features().vendor().is_none() {
            return None;
        }
        let fits = match record.body(self.0).ok()? {
            Body::FinishedRound | Body::FinishedInit => size == HEADER_SIZE,
            Body::Auxtrace(_) => record.size() == AUXTRACE_HEADER_SIZE,
            _ => size <= largest(kind),
        };
        fits.then_some(record)
    }

    /// The record at the front of bytes that follow a good one, where any type may come.
    pub fn in_place(self, bytes: &[u8]) -> Option<Record<'_>> {
        self.good(bytes).or_else(|| {
            let (mut rest, mut first) = (bytes, None);
            // Junk often passes for one unknown record, but not for a run that leads somewhere.
            while let Some(record) = self.whole(rest).filter(|r| is_future(r.kind())) {
                first.get_or_insert(record);
                rest = &rest[record.bytes().len()..];
                if bytes.len() - rest.len() > usize::from(u16::MAX) {
                    return first;
                }
            }
            first.filter(|_| rest.is_empty() || self.good(rest).is_some())
        })
    }

    /// Whether a record is at the front of what zstd gave. One of a type that is yet to be defined
    /// is taken on its own word, since those that could vouch for it may not be unpacked yet.
    pub fn unpacked(self, bytes: &[u8]) -> bool {
        let is_new = |it: Record<'_>| is_future(it.kind()) && it.bytes().len().is_multiple_of(8);
        self.good(bytes).is_some() || self.whole(bytes).is_some_and(is_new)
    }

    /// Whether good records begin again at the front of these bytes.
    pub fn resumes(self, bytes: &[u8]) -> bool {
        let Some(first) = self.good(bytes) else {
            return false;
        };
        let is_sample = |record: &Record<'_>| record.kind() == RecordKind::SAMPLE;
        let likely = match first.kind() {
            // hiperf puts a word after the last field.
            RecordKind::SAMPLE => self.fills(&first) || self.0.features().vendor().is_some(),
            kind => kind.is_kernel() || first.cpu_mode() == CpuMode::Unknown,
        };
        let (mut last, mut rest) = (first, &bytes[first.bytes().len()..]);
        for _ in 0..WITNESSES {
            // More damage may follow at once, but only a sample proves itself.
            if !likely || rest.is_empty() || (is_sample(&last) && self.proves_itself(&last)) {
                break;
            }
            let Some(next) = self.in_place(rest) else {
                return false;
            };
            (last, rest) = (next, &rest[next.bytes().len()..]);
        }
        likely
    }

    /// Whether a sample is too well formed for chance, which can set any size but not few flags.
    fn proves_itself(self, sample: &Record<'_>) -> bool {
        let flags = sample.misc() & !misc::EXACT_IP;
        let mode = sample.cpu_mode();
        mode != CpuMode::Unknown && flags == mode.to_misc() && self.fills(sample)
    }

    /// Whether a sample's fields take up all of it.
    fn fills(self, sample: &Record<'_>) -> bool {
        let bytes = sample.bytes();
        let shorter = Record::new(
            &bytes[..bytes.len() - 1],
            sample.endian(),
            sample.position(),
        );
        shorter.is_some_and(|shorter| shorter.body(self.0).is_err())
    }

    /// Whether these bytes begin a record whose data follows it, at any length.
    pub fn opens_payload(self, bytes: &[u8]) -> bool {
        let header = Record::new(bytes, self.0.endian(), Position::default());
        header.is_some_and(|header| match header.kind() {
            RecordKind::AUXTRACE => header.size() == AUXTRACE_HEADER_SIZE,
            RecordKind::TRACING_DATA => header.size() <= TRACING_HEADER_SIZE,
            kind => kind.vendor_name().is_some(),
        })
    }
}

/// A size that no record of this type reaches. Copied stacks are full of small numbers that pass
/// for a type, before one that passes for a size.
fn largest(kind: RecordKind) -> usize {
    use RecordKind as K;
    const WITHOUT_PATH: usize = 512;
    const WITH_PATH: usize = 8192;
    match kind {
        K::MMAP | K::MMAP2 | K::CGROUP | K::BUILD_ID => WITH_PATH,
        K::LOST | K::COMM | K::EXIT | K::THROTTLE | K::UNTHROTTLE | K::FORK => WITHOUT_PATH,
        K::AUX | K::ITRACE_START | K::LOST_SAMPLES | K::AUX_OUTPUT_HW_ID => WITHOUT_PATH,
        K::SWITCH | K::SWITCH_CPU_WIDE | K::NAMESPACES | K::TIME_CONV => WITHOUT_PATH,
        _ => usize::MAX,
    }
}

fn is_future(kind: RecordKind) -> bool {
    (1..FUTURE_KINDS).contains(&kind.0) && !kind.is_known()
}

/// Whether a hole in `rest` began within the record before it, which ends at offset `end` with
/// this many `zeros`. Good records end in zeros too: the `usual` number at most, so far.
pub(super) fn runs_into_hole(zeros: usize, usual: usize, end: u64, rest: &[u8]) -> bool {
    let hole = rest.iter().take_while(|byte| **byte == 0).count();
    // What a disk loses is whole sectors.
    let completes_sector = hole < rest.len() && hole % SECTOR_SIZE + zeros >= SECTOR_SIZE;
    let has_boundary = (1..=zeros).contains(&((end % SECTOR_SIZE as u64) as usize));
    hole >= HEADER_SIZE && (zeros > usual || completes_sector || has_boundary)
}

pub(super) fn zero_tail(bytes: &[u8]) -> usize {
    bytes.iter().rev().take_while(|byte| **byte == 0).count()
}
