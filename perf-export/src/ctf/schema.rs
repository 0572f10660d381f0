//! Which members each event has, and their values.

use perf_format::{Body, Event, Metadata, RecordKind, SampleType};
use perf_session::{Dialect, Item, Sample, event_name};
use perf_tracepoint::{Field, Format, OutOfRecord};

use super::class::Integer::{self, Hex32, Hex64, S32, U32, U64};
use super::class::{Class, Type, put_string};
use super::streams;

type Getter = fn(&Sample<'_>) -> Option<u64>;

/// The members that come from a sample itself, if its event has any of these fields.
const SAMPLED: [(SampleType, &str, Integer, Getter); 9] = [
    (SampleType::IP, "perf_ip", Hex64, |of| Some(of.ip)),
    (SampleType::TID, "perf_tid", S32, |of| Some(of.tid as u64)),
    (SampleType::TID, "perf_pid", S32, |of| Some(of.pid as u64)),
    (
        SampleType::ID.union(SampleType::IDENTIFIER),
        "perf_id",
        U64,
        |of| of.fields.id(),
    ),
    (SampleType::STREAM_ID, "perf_stream_id", U64, |of| {
        of.fields.stream_id()
    }),
    (SampleType::PERIOD, "perf_period", U64, |of| Some(of.period)),
    (
        SampleType::WEIGHT.union(SampleType::WEIGHT_STRUCT),
        "perf_weight",
        U64,
        |of| Some(of.fields.weight()?.first),
    ),
    (SampleType::DATA_SRC, "perf_data_src", U64, |of| {
        of.fields.data_src()
    }),
    (SampleType::TRANSACTION, "perf_transaction", U64, |of| {
        of.fields.transaction()
    }),
];

const ID: Type = Type::Integer(U32);
const TASK: &[(&str, Type)] = &[
    ("pid", ID),
    ("ppid", ID),
    ("tid", ID),
    ("ptid", ID),
    ("time", Type::Integer(U64)),
];
const MAPPING: &[(&str, Type)] = &[
    ("pid", ID),
    ("tid", ID),
    ("start", Type::Integer(Hex64)),
    ("filename", Type::String),
];
/// The classes of [`Schema::RECORDS`].
const SIDE_BAND: [(&str, &[(&str, Type)]); 5] = [
    (
        "perf_comm",
        &[("pid", ID), ("tid", ID), ("comm", Type::String)],
    ),
    ("perf_exit", TASK),
    ("perf_fork", TASK),
    ("perf_mmap", MAPPING),
    ("perf_mmap2", MAPPING),
];

#[derive(Debug)]
struct Layout {
    sampled: Vec<(Integer, Getter)>,
    has_chain: bool,
    fields: Vec<(Field, Type)>,
    is_bpf_output: bool,
}

impl Layout {
    fn new(event: &Event, format: Option<&Format>, class: &mut Class) -> Self {
        let recorded = event.attr.sample_type;
        let mut layout = Self {
            sampled: Vec::new(),
            has_chain: recorded.contains(SampleType::CALLCHAIN),
            fields: Vec::new(),
            is_bpf_output: event.attr.is_bpf_output(),
        };
        for (_, name, integer, get) in SAMPLED
            .into_iter()
            .filter(|(any, ..)| recorded.intersects(*any))
        {
            class.add(name, Type::Integer(integer));
            layout.sampled.push((integer, get));
        }
        if layout.has_chain {
            class.add_sequence("perf_callchain_size", "perf_callchain", Hex64);
        }
        let format = format.filter(|_| recorded.contains(SampleType::RAW));
        for field in format
            .iter()
            .flat_map(|of| of.common_fields().iter().chain(of.fields()))
        {
            class.add(field.name(), Type::of(field));
            layout.fields.push((field.clone(), Type::of(field)));
        }
        if layout.is_bpf_output {
            class.add_sequence("raw_len", "raw_data", Hex32);
        }
        layout
    }

    fn put(
        &self,
        out: &mut Vec<u8>,
        item: &Item<'_>,
        sample: &Sample<'_>,
    ) -> Result<(), OutOfRecord> {
        for (integer, get) in &self.sampled {
            integer.put(out, get(sample).unwrap_or(0));
        }
        match sample.chain {
            _ if !self.has_chain => {}
            Some(chain) => Hex64.put_all(out, chain.iter()),
            None => U32.put(out, 0),
        }
        let raw = sample.fields.raw().unwrap_or_default();
        for (field, kind) in &self.fields {
            kind.put(out, field, raw)?;
        }
        if self.is_bpf_output {
            let endian = item.metadata().endian();
            Hex32.put_all(
                out,
                raw.as_chunks()
                    .0
                    .iter()
                    .map(|word| endian.u32(*word).into()),
            );
        }
        Ok(())
    }
}

/// The classes of a recording's events. Workers may share it.
#[derive(Debug)]
pub struct Schema {
    pub(super) classes: Vec<Class>,
    layouts: Vec<Layout>,
}

impl Schema {
    /// The records that can be encoded besides samples.
    pub const RECORDS: [RecordKind; 5] = [
        RecordKind::COMM,
        RecordKind::EXIT,
        RecordKind::FORK,
        RecordKind::MMAP,
        RecordKind::MMAP2,
    ];

    /// The schema of a recording whose events have these formats. With `records`, it has classes
    /// for [`RECORDS`](Self::RECORDS) too.
    pub fn new(
        metadata: &Metadata,
        formats: &[Option<&Format>],
        records: bool,
        dialect: Dialect,
    ) -> Self {
        let (mut classes, mut layouts) = (Vec::new(), Vec::new());
        for (index, event) in metadata.events().iter().enumerate() {
            let mut class = Class::new(event_name(metadata, index, dialect));
            layouts.push(Layout::new(
                event,
                formats.get(index).copied().flatten(),
                &mut class,
            ));
            classes.push(class);
        }
        for (name, members) in SIDE_BAND.into_iter().filter(|_| records) {
            let mut class = Class::new(name);
            members
                .iter()
                .for_each(|(name, kind)| class.add(name, *kind));
            classes.push(class);
        }
        Self { classes, layouts }
    }

    /// Appends an item for a [`Writer`](super::Writer), if it has a class. On an error, nothing
    /// is appended.
    pub fn encode(&self, item: &Item<'_>, out: &mut Vec<u8>) -> Result<(), OutOfRecord> {
        let Some(sample) = item.sample() else {
            self.encode_record(item, out);
            return Ok(());
        };
        let Some(layout) = self.layouts.get(sample.event) else {
            return Ok(());
        };
        let (cpu, time) = (sample.cpu.unwrap_or(0), sample.time.unwrap_or(0));
        streams::frame(out, cpu, sample.event, time, |out| {
            layout.put(out, item, sample)
        })
    }

    fn encode_record(&self, item: &Item<'_>, out: &mut Vec<u8>) -> Option<()> {
        let (record, metadata) = (item.record(), item.metadata());
        let kind = Self::RECORDS
            .iter()
            .position(|kind| *kind == record.kind())?;
        let class = Some(self.layouts.len() + kind).filter(|class| *class < self.classes.len())?;
        let body = record.body(metadata).ok()?;
        let ids =
            |out: &mut Vec<u8>, ids: &[i32]| ids.iter().for_each(|id| U32.put(out, *id as u64));
        let put = |out: &mut Vec<u8>| {
            match body {
                Body::Comm(comm) => {
                    ids(out, &[comm.thread.pid, comm.thread.tid]);
                    put_string(out, comm.name);
                }
                Body::Exit(task) | Body::Fork(task) => {
                    ids(
                        out,
                        &[
                            task.thread.pid,
                            task.parent.pid,
                            task.thread.tid,
                            task.parent.tid,
                        ],
                    );
                    U64.put(out, task.time);
                }
                Body::Mmap(mmap) => {
                    ids(out, &[mmap.thread.pid, mmap.thread.tid]);
                    Hex64.put(out, mmap.start);
                    put_string(out, mmap.path);
                }
                _ => return Err(()),
            }
            Ok(())
        };
        streams::frame(out, 0, class, metadata.time_of(record).unwrap_or(0), put).ok()
    }
}
