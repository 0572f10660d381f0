//! Getting the good records out of a damaged recording.
//!
//! A [`Reader`](crate::Reader) stops at the first record whose end it cannot find. A [`Salvage`]
//! checks each record, and after damage searches for the place where good ones begin again.

mod judge;

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use self::judge::Judge;
use crate::container::{Frame, Inflater, Input, Watch, frame};
use crate::record::{Position, tool_body};
use crate::{Body, Error, Feature, Features, Metadata, Record, RecordKind};

/// Enough for the records that vouch for one that is found after damage.
const LOOK_AHEAD: usize = (judge::WITNESSES + 1) << 16;

/// Bytes of the input that gave no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// Where they start.
    pub position: Position,
    /// How many there are.
    pub size: u64,
    /// Whether the file's records end with them, as when it was cut in the middle of one.
    pub at_end: bool,
}

/// What a [`Salvage`] could not recover.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Losses {
    /// The damaged places, in order.
    pub gaps: Vec<Gap>,
    /// Bytes of compressed records that follow damage, and so refer to data that is gone.
    pub undecodable: u64,
    /// Bytes of records that were cut off: those that the header promises and the file does not
    /// have, and the start of one that a compressed stream never completes.
    pub missing: u64,
    /// Whether the recorder never completed the header.
    pub unfinished: bool,
    /// What is wrong with the header features as a whole.
    pub header: Option<Error>,
    /// The features that were there but made no sense. They are not in the metadata.
    pub features: Vec<Feature>,
}

/// Delivers every good record of a recording in file order, and decompressed.
/// [`Reader::into_salvage`](crate::Reader::into_salvage) makes one.
pub struct Salvage {
    metadata: Arc<Metadata>,
    inputs: VecDeque<Input>,
    watches: Vec<Watch>,
    /// The offset up to which the first file's records are already in the metadata.
    absorbed: u64,
    lent: Lent,
    packed: Packed,
    /// The most zeros that a good record of each type has ended with.
    zero_tails: HashMap<RecordKind, usize>,
    losses: Losses,
}

/// The length of the record that was delivered last.
enum Lent {
    Stored(usize),
    Inflated(usize),
}

/// The state of a file's zstd stream.
enum Packed {
    Unused,
    Running(Box<Inflater>),
    Broken,
}

impl Salvage {
    pub(crate) fn new(
        mut metadata: Arc<Metadata>,
        inputs: VecDeque<Input>,
        absorbed: u64,
        header: Option<Error>,
        watches: Vec<Watch>,
    ) -> Self {
        let features = metadata.features();
        let bad = features.iter().map(|(feature, _)| feature);
        let features: Vec<_> = bad.filter(|bad| !is_sound(features, *bad)).collect();
        for &feature in &features {
            Arc::make_mut(&mut metadata).remove_feature(feature);
        }
        Self {
            metadata,
            inputs,
            watches,
            absorbed,
            lent: Lent::Stored(0),
            packed: Packed::Unused,
            zero_tails: HashMap::default(),
            losses: Losses {
                header,
                features,
                ..Losses::default()
            },
        }
    }

    /// The events and features known so far.
    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    /// What has been lost so far.
    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    /// The next good record, or `None` at the end. Damage is no error, but a failure to read is.
    pub fn next_record(&mut self) -> Result<Option<(Record<'_>, &Arc<Metadata>)>, Error> {
        let Some(lent) = self.find()? else {
            return Watch::check(&self.watches).map(|()| None);
        };
        self.lent = lent;
        let input = &self.inputs[0];
        let (bytes, position) = match (&self.lent, &self.packed) {
            (Lent::Inflated(length), Packed::Running(inflater)) => {
                let mut position = input.origin().position(0);
                position.offset = inflater.offset;
                (&inflater.output.filled()[..*length], position)
            }
            (Lent::Inflated(length) | Lent::Stored(length), _) => {
                (&input.window()[..*length], input.origin().position(0))
            }
        };
        let record = Record::new(bytes, self.metadata.endian(), position);
        if let Some(record) = record.filter(|record| Metadata::grows_from(record.kind()))
            && (position.file > 0 || position.offset >= self.absorbed)
        {
            Arc::make_mut(&mut self.metadata).absorb(&record);
        }
        Ok(record.map(|record| (record, &self.metadata)))
    }

    fn find(&mut self) -> Result<Option<Lent>, Error> {
        let lent = std::mem::replace(&mut self.lent, Lent::Stored(0));
        match (lent, &mut self.packed, self.inputs.front_mut()) {
            (Lent::Inflated(length), Packed::Running(inflater), _) => {
                inflater.output.consume(length);
            }
            (Lent::Stored(length), _, Some(input)) => input.consume(length),
            _ => {}
        }
        while !self.inputs.is_empty() {
            if let Some(length) = self.next_inflated() {
                return Ok(Some(Lent::Inflated(length)));
            }
            match self.next_stored() {
                Some(length) if self.unpack(length)? => {}
                Some(length) => return Ok(Some(Lent::Stored(length))),
                None => self.end_input()?,
            }
        }
        Ok(None)
    }

    fn next_inflated(&mut self) -> Option<usize> {
        let Packed::Running(inflater) = &mut self.packed else {
            return None;
        };
        loop {
            let output = inflater.output.filled();
            match frame(output, self.metadata.endian()) {
                Frame::Whole(length) if Judge(&self.metadata).unpacked(output) => {
                    return Some(length);
                }
                Frame::Partial(..0x1_0000) if inflater.is_drained() => return None,
                Frame::Partial(..0x1_0000) if inflater.expand().is_ok() => {}
                _ => break,
            }
        }
        self.losses.undecodable += inflater.piece_size() as u64;
        self.packed = Packed::Broken;
        None
    }

    /// Takes the front record for the zstd stream, if it is compressed.
    fn unpack(&mut self, length: usize) -> Result<bool, Error> {
        let input = &mut self.inputs[0];
        let record = input.front(length).filter(|r| r.kind().is_compressed());
        let Some(Body::Compressed(piece)) = record.as_ref().and_then(tool_body) else {
            return Ok(false);
        };
        if let Packed::Unused = self.packed {
            self.packed = Packed::Running(Box::new(Inflater::new()?));
        }
        match &mut self.packed {
            Packed::Running(inflater) => inflater.feed(piece, input.offset()),
            _ => self.losses.undecodable += length as u64,
        }
        input.consume(length);
        Ok(true)
    }

    /// Brings the next good record of the file to its front, and gives its length.
    fn next_stored(&mut self) -> Option<usize> {
        loop {
            let input = &mut self.inputs[0];
            let judge = Judge(&self.metadata);
            fill(input, judge);
            let window = input.window();
            if window.is_empty() {
                return None;
            }
            if let Some(record) = judge.in_place(window) {
                let length = record.bytes().len();
                let (zeros, rest) = (judge::zero_tail(record.bytes()), &window[length..]);
                let usual = self.zero_tails.entry(record.kind()).or_insert(zeros);
                let end = input.offset() + length as u64;
                // A hole seldom begins between two records, and a bad size hides good ones.
                let spoiled = !rest.is_empty()
                    && judge.in_place(rest).is_none()
                    && (judge::runs_into_hole(zeros, *usual, end, rest)
                        || (1..length).any(|at| judge.resumes(&window[at..])));
                if !spoiled {
                    *usual = zeros.max(*usual);
                    return Some(length);
                }
            }
            self.skip_damage();
        }
    }

    fn skip_damage(&mut self) {
        let (input, judge) = (&mut self.inputs[0], Judge(&self.metadata));
        let position = input.origin().position(0);
        let at_end = loop {
            input.consume(1);
            input.read_ahead(LOOK_AHEAD);
            if input.window().is_empty() || judge.resumes(input.window()) {
                break input.window().is_empty();
            }
        };
        self.losses.gaps.push(Gap {
            position,
            size: input.offset() - position.offset,
            at_end,
        });
        // Going on would copy from the wrong place in the stream, and make up records.
        if let Packed::Running(_) = self.packed {
            self.packed = Packed::Broken;
        }
    }

    fn end_input(&mut self) -> Result<(), Error> {
        if let Packed::Running(inflater) = std::mem::replace(&mut self.packed, Packed::Unused) {
            self.losses.missing += inflater.output.filled().len() as u64;
        }
        let Some(mut input) = self.inputs.pop_front() else {
            return Ok(());
        };
        self.losses.unfinished |= input.unfinished().is_some();
        self.losses.missing += input.promised();
        match input.take_failure() {
            // A packed file that was cut ends like this.
            Some(cause) if cause.raw_os_error().is_none() => {
                self.losses.header.get_or_insert(Error::Io(cause));
            }
            Some(cause) => return Err(cause.into()),
            None => {}
        }
        Ok(())
    }
}

/// Reads the front record, which may be a long trace, and those that follow it.
fn fill(input: &mut Input, judge: Judge<'_>) {
    input.read_ahead(LOOK_AHEAD);
    let size = match frame(input.window(), judge.0.endian()) {
        Frame::Whole(size) => size,
        Frame::Partial(size) if judge.opens_payload(input.window()) => size as usize,
        _ => return,
    };
    input.read_ahead(size.saturating_add(LOOK_AHEAD));
}

/// Whether a feature can be decoded, as far as its layout is known.
fn is_sound(features: &Features, feature: Feature) -> bool {
    use Feature as F;
    const TRACING_MAGIC: &[u8] = b"\x17\x08\x44tracing";
    let body = features.raw(feature).unwrap_or_default();
    // Zeros decode as an empty list, and leave a long tail.
    let zeroed = body.len() > 16 && judge::zero_tail(body) == body.len();
    let counted = matches!(
        feature,
        F::CMDLINE
            | F::EVENT_DESC
            | F::CPU_TOPOLOGY
            | F::NUMA_TOPOLOGY
            | F::PMU_MAPPINGS
            | F::GROUP_DESC
            | F::CPU_PMU_CAPS
            | F::HYBRID_TOPOLOGY
            | F::PMU_CAPS
            | F::CPU_DOMAIN_INFO
    );
    let lost_count = counted && body.len() > 16 && body.starts_with(&[0; 4]);
    let has_cpus = || matches!(features.cpu_counts(), Ok(Some(counts)) if counts.available > 0);
    !(zeroed || lost_count)
        && match feature {
            F::BRANCH_STACK | F::STAT => true,
            _ if body.is_empty() => false,
            F::TRACING_DATA => body.starts_with(TRACING_MAGIC),
            F::BUILD_ID => features.build_ids().is_ok(),
            F::HOSTNAME | F::OSRELEASE | F::VERSION | F::ARCH | F::CPUDESC | F::CPUID => {
                features.text(feature).is_ok()
            }
            F::NRCPUS => has_cpus(),
            F::CMDLINE => features.command_line().is_ok(),
            F::EVENT_DESC => features.event_descriptions().is_ok(),
            F::CPU_TOPOLOGY => has_cpus() && features.cpu_topology().is_ok(),
            F::NUMA_TOPOLOGY => features.numa_nodes().is_ok(),
            F::PMU_MAPPINGS => features.pmu_mappings().is_ok(),
            F::GROUP_DESC => features.groups().is_ok(),
            F::CACHE => features.caches().is_ok(),
            F::MEM_TOPOLOGY => features.memory_topology().is_ok(),
            F::BPF_PROG_INFO => features.bpf_programs().is_ok(),
            F::BPF_BTF => features.bpf_types().is_ok(),
            F::CPU_PMU_CAPS => features.cpu_capabilities().is_ok(),
            F::CLOCK_DATA => features.clock_data().is_ok(),
            F::HYBRID_TOPOLOGY => features.hybrid_topology().is_ok(),
            F::PMU_CAPS => features.pmu_capabilities().is_ok(),
            F::CPU_DOMAIN_INFO => has_cpus() && features.cpu_domains().is_ok(),
            _ => true,
        }
}
