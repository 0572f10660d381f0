//! Leaving out what an older perf does not know.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use perf_format::record::DeferredCallchain;
use perf_format::sample::context;
use perf_format::write::{Encoder, SampleValues};
use perf_format::{
    Attr, AttrFlags, Body, BranchSampleType, Event, Feature, Features, Metadata, Record,
    RecordKind, SampleType,
};

use super::Output;
use crate::compat::{Compat, Release};

// What both releases know ends with these.
const LAST_KERNEL_RECORD: RecordKind = RecordKind::AUX_OUTPUT_HW_ID;
const LAST_TOOL_RECORD: RecordKind = RecordKind::FINISHED_INIT;
const LAST_FEATURE: Feature = Feature::PMU_CAPS;
const LAST_FLAG: AttrFlags = AttrFlags::SIGTRAP;
/// The last setting of `perf stat` that 6.1 knows.
const LAST_STAT_TERM: u64 = 2;
/// The bits of a set of registers' ABI that say nothing about vector registers.
const PLAIN_ABI: u64 = 3;
/// What the older releases take from a stream's ATTR record.
const LATE_ATTR_SIZE: u32 = 136;

pub struct Downgrade {
    release: Release,
    /// For each event so far, its attribute in the output and whether its samples change.
    events: Vec<(Attr, bool)>,
    /// By thread, the samples that wait for the user part of their call chains, with their events.
    held: HashMap<i32, Vec<(usize, SampleValues)>>,
    dropped: BTreeSet<String>,
    dropped_records: BTreeMap<RecordKind, u64>,
    joined: u64,
}

impl Downgrade {
    pub fn new(release: Release) -> Self {
        Self {
            release,
            events: Vec::new(),
            held: HashMap::default(),
            dropped: BTreeSet::new(),
            dropped_records: BTreeMap::new(),
            joined: 0,
        }
    }

    /// Whether the recording has call chains to join, which takes its records in order of time.
    pub fn needs_order(metadata: &Metadata) -> bool {
        metadata.events().iter().any(|event| defers(&event.attr))
    }

    /// Whether some samples will no longer fit the input's description of them.
    pub fn reshapes_samples(&mut self, metadata: &Metadata) -> bool {
        let mut attrs = metadata.events().iter().map(|event| &event.attr);
        attrs.any(|old| differ_in_layout(old, &self.attr(old)))
    }

    /// Cuts the events and features down to what the release knows.
    pub fn describe(
        &mut self,
        events: &mut [Event],
        features: &mut Features,
    ) -> anyhow::Result<()> {
        for event in events.iter_mut() {
            event.attr = self.attr(&event.attr);
        }
        let numbers = features.iter().map(|(feature, _)| feature);
        for feature in numbers.filter(|it| *it > LAST_FEATURE).collect::<Vec<_>>() {
            features.remove(feature);
            let name = feature
                .vendor_name()
                .map_or(feature.to_string(), Into::into);
            self.dropped.insert(format!("the {name} header feature"));
        }
        // The writer makes this anew if it can. The old one has the old attributes.
        features.remove(Feature::EVENT_DESC);
        features.add_stand_in_formats(events)?;
        Ok(())
    }

    fn version(&self) -> &'static str {
        Compat::new(self.release).version
    }

    fn attr(&mut self, original: &Attr) -> Attr {
        let mut attr = original.clone();
        let mut note = |changed: bool, what: &str| {
            self.dropped.extend(changed.then(|| what.to_owned()));
        };
        attr.flags &= AttrFlags::from_bits_retain(2 * LAST_FLAG.bits() - 1);
        let deferral = AttrFlags::DEFER_CALLCHAIN | AttrFlags::DEFER_OUTPUT;
        note(attr.flags != original.flags - deferral, "new event flags");
        attr.sample_type &= SampleType::all();
        note(
            attr.sample_type != original.sample_type,
            "new sample fields",
        );
        attr.branch_sample_type &= BranchSampleType::all();
        note(std::mem::take(&mut attr.aux_action) != 0, "aux_action");
        note(std::mem::take(&mut attr.config4) != 0, "config4");
        let extension = std::mem::take(&mut attr.extension);
        note(
            !extension.is_empty(),
            "vector registers and later attributes",
        );
        if self.release == Release::V6_1 {
            note(std::mem::take(&mut attr.config3) != 0, "config3");
            let counters = BranchSampleType::COUNTERS;
            note(
                attr.branch_sample_type.contains(counters),
                "branch counters",
            );
            attr.branch_sample_type -= counters;
        }
        attr
    }

    pub fn pass(
        &mut self,
        record: &Record<'_>,
        metadata: &Metadata,
        output: &mut Output,
    ) -> anyhow::Result<()> {
        let kind = record.kind();
        if kind == RecordKind::SAMPLE {
            return self.sample(record, metadata, output);
        }
        let known = (RecordKind::MMAP..=LAST_KERNEL_RECORD).contains(&kind)
            || (RecordKind::ATTR..=LAST_TOOL_RECORD).contains(&kind);
        match record.body(metadata) {
            Ok(Body::DeferredCallchain(rest)) => {
                let trailer = metadata.event_for(record).and_then(|e| e.trailer(record));
                let thread = trailer.ok().and_then(|trailer| trailer.thread);
                let held = self.held.remove(&thread.unwrap_or_default().tid);
                self.release(held.unwrap_or_default(), Some(&rest), metadata, output)
            }
            // The reader would go past the time of the samples that are still to be written.
            Ok(Body::FinishedRound) if !self.held.is_empty() => Ok(()),
            Ok(Body::Feature(feature, _)) if feature > LAST_FEATURE => Ok(()),
            Ok(Body::Feature(Feature::EVENT_DESC, _)) => Ok(()),
            Ok(Body::Attr(attr, ids)) => {
                let mut attr = Box::new(self.attr(&attr));
                attr.size = LATE_ATTR_SIZE;
                let mut encoder = Encoder::new(record.endian());
                output.write(&encoder.record(&Body::Attr(attr, ids), 0, None)?, metadata)
            }
            Ok(Body::StatConfig(mut terms)) if self.release == Release::V6_1 => {
                if terms.iter().any(|(key, _)| *key > LAST_STAT_TERM) {
                    self.dropped.insert("the level of aggregation".into());
                }
                terms.retain(|(key, _)| *key <= LAST_STAT_TERM);
                let mut encoder = Encoder::new(record.endian());
                output.write(
                    &encoder.record(&Body::StatConfig(terms), 0, None)?,
                    metadata,
                )
            }
            _ if known => output.write(record, metadata),
            _ => {
                *self.dropped_records.entry(kind).or_default() += 1;
                Ok(())
            }
        }
    }

    fn sample(
        &mut self,
        record: &Record<'_>,
        metadata: &Metadata,
        output: &mut Output,
    ) -> anyhow::Result<()> {
        for Event { attr: old, .. } in &metadata.events()[self.events.len()..] {
            let new = self.attr(old);
            let changes = differ_in_layout(old, &new);
            self.events.push((new, changes));
        }
        let Ok(index) = metadata.event_index(record) else {
            return output.write(record, metadata);
        };
        let (event, changes) = (&metadata.events()[index], self.events[index].1);
        let sample = (changes || defers(&event.attr)).then(|| event.sample(record));
        let Some(Ok(sample)) = sample else {
            return output.write(record, metadata);
        };
        let mut values = SampleValues::from(&sample);
        values.user_registers.abi &= PLAIN_ABI;
        values.interrupt_registers.abi &= PLAIN_ABI;
        if let [.., context::USER_DEFERRED, _] = values.callchain[..] {
            let held = self.held.entry(values.thread.tid).or_default();
            held.push((index, values));
            Ok(())
        } else if changes {
            self.write_sample(index, &values, metadata, output)
        } else {
            output.write(record, metadata)
        }
    }

    /// Writes the samples whose chains never got their user part.
    pub fn release_all(&mut self, metadata: &Metadata, output: &mut Output) -> anyhow::Result<()> {
        let mut held: Vec<_> = self.held.drain().flat_map(|(_, held)| held).collect();
        held.sort_by_key(|(_, values)| (values.time, values.thread.tid));
        self.release(held, None, metadata, output)
    }

    fn release(
        &mut self,
        held: Vec<(usize, SampleValues)>,
        rest: Option<&DeferredCallchain<'_>>,
        metadata: &Metadata,
        output: &mut Output,
    ) -> anyhow::Result<()> {
        for (index, mut values) in held {
            let (cookie, _marker) = (values.callchain.pop(), values.callchain.pop());
            if let Some(rest) = rest.filter(|rest| Some(rest.cookie) == cookie) {
                values.callchain.push(context::USER);
                values.callchain.extend(rest.addresses.iter());
                self.joined += 1;
            }
            self.write_sample(index, &values, metadata, output)?;
        }
        Ok(())
    }

    fn write_sample(
        &self,
        index: usize,
        values: &SampleValues,
        metadata: &Metadata,
        output: &mut Output,
    ) -> anyhow::Result<()> {
        let mut encoder = Encoder::new(metadata.endian());
        output.write(&encoder.sample(&self.events[index].0, values)?, metadata)
    }

    /// What had to change.
    pub fn into_notes(self) -> Vec<String> {
        let version = self.version();
        let records = self.dropped_records.iter().map(|(kind, count)| {
            let name = kind.vendor_name().map_or(kind.to_string(), Into::into);
            format!("{count} records of type {name}")
        });
        let dropped = records.chain(self.dropped);
        let mut notes: Vec<String> = dropped
            .map(|what| format!("dropped {what}, which perf {version} does not know"))
            .collect();
        let joined = self.joined;
        notes.extend((joined > 0).then(|| format!("joined {joined} deferred call chains")));
        notes
    }
}

fn differ_in_layout(old: &Attr, new: &Attr) -> bool {
    new.sample_type != old.sample_type
        || new.branch_sample_type != old.branch_sample_type
        || !old.extension.is_empty()
}

fn defers(attr: &Attr) -> bool {
    attr.flags.contains(AttrFlags::DEFER_CALLCHAIN)
}
