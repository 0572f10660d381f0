//! The records that are not samples.

use perf_format::record::misc;
use perf_format::{Body, RecordKind};
use perf_session::Item;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::cell::text;

/// Those that a session must deliver.
pub const KINDS: [RecordKind; 11] = [
    RecordKind::COMM,
    RecordKind::FORK,
    RecordKind::EXIT,
    RecordKind::MMAP,
    RecordKind::MMAP2,
    RecordKind::SWITCH,
    RecordKind::SWITCH_CPU_WIDE,
    RecordKind::LOST,
    RecordKind::LOST_SAMPLES,
    RecordKind::THROTTLE,
    RecordKind::UNTHROTTLE,
];

#[derive(Clone, IntoPyObjectRef)]
enum Value {
    Flag(bool),
    Id(i32),
    Number(u64),
    Text(String),
}

/// Something other than a sample that the kernel reported, such as a new thread or a context switch.
#[pyclass(module = "ferf", frozen)]
#[derive(Clone)]
pub struct Record {
    /// `comm`, `fork`, `exit`, `mmap`, `switch`, `lost`, `throttle` or `unthrottle`.
    #[pyo3(get)]
    kind: &'static str,
    /// The time in nanoseconds.
    #[pyo3(get)]
    time: Option<u64>,
    /// The CPU.
    #[pyo3(get)]
    cpu: Option<u32>,
    /// The process that it is about, or -1.
    #[pyo3(get)]
    pid: i32,
    /// The thread that it is about, or -1.
    #[pyo3(get)]
    tid: i32,
    /// The name of that thread.
    #[pyo3(get)]
    comm: String,
    details: Vec<(&'static str, Value)>,
}

impl Record {
    pub fn new(item: &Item<'_>) -> Option<Self> {
        use Value::{Flag, Id, Number, Text};
        let (record, metadata, task) = (item.record(), item.metadata(), item.task());
        let flag = |bit: u16| Flag(record.misc() & bit != 0);
        let parent = |it: perf_format::record::Task| {
            vec![("ppid", Id(it.parent.pid)), ("ptid", Id(it.parent.tid))]
        };
        let (kind, details) = match record.body(metadata).ok()? {
            Body::Comm(_) => ("comm", vec![("exec", flag(misc::COMM_EXEC))]),
            Body::Fork(task) => ("fork", parent(task)),
            Body::Exit(task) => ("exit", parent(task)),
            Body::Mmap(map) => {
                let numbers = [
                    ("start", map.start),
                    ("size", map.len),
                    ("offset", map.file_offset),
                ];
                let numbers = numbers.into_iter().map(|(name, it)| (name, Number(it)));
                (
                    "mmap",
                    numbers
                        .chain([("path", Text(text(map.path).into()))])
                        .collect(),
                )
            }
            Body::Switch(other) => {
                let mut details = vec![
                    ("out", flag(misc::SWITCH_OUT)),
                    ("preempted", flag(misc::SWITCH_PREEMPT)),
                ];
                details.extend(
                    other
                        .iter()
                        .flat_map(|it| [("other_pid", Id(it.pid)), ("other_tid", Id(it.tid))]),
                );
                ("switch", details)
            }
            Body::Lost(lost) => ("lost", vec![("records", Number(lost.count))]),
            Body::LostSamples(count) => ("lost", vec![("samples", Number(count))]),
            Body::Throttle(_) => ("throttle", Vec::new()),
            Body::Unthrottle(_) => ("unthrottle", Vec::new()),
            _ => return None,
        };
        let trailer = metadata
            .event_for(record)
            .and_then(|event| event.trailer(record));
        Some(Self {
            kind,
            time: metadata.time_of(record),
            cpu: trailer.ok().and_then(|trailer| trailer.cpu),
            pid: task.pid,
            tid: task.tid,
            comm: text(&task.comm).into(),
            details,
        })
    }
}

#[pymethods]
impl Record {
    /// What is particular to its kind.
    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = PyDict::new(py);
        (self.details.iter()).try_for_each(|(name, value)| fields.set_item(name, value))?;
        Ok(fields)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let Self {
            kind, comm, tid, ..
        } = self;
        Ok(format!(
            "<ferf.Record {kind} comm={comm:?} tid={tid} {}>",
            self.fields(py)?
        ))
    }
}
