//! Events that are sampled, by a thread that empties the kernel's buffers.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use perf_format::{Reader, SampleType};
use perf_record::event::{CallGraph, Catalog, Selector};
use perf_record::record::{self, Destination, Plan, Rate, Settings};
use perf_record::{Target, cpus};
use perf_session::Session;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

use super::Subject;
use super::spool::{self, Tail};
use crate::background::{self, lock};
use crate::error::{self, of_measuring};
use crate::source::{Options, Source};

const NAME: &str = "the live recording";
/// Buffers are emptied this often. A sample is in order, and can be read, two rounds later.
const ROUND: Duration = Duration::from_millis(25);
/// How much of the stack is copied for unwinding, as in perf.
const STACK_COPY: u32 = 8192;

/// The attributes of `ferf._sampling.Sampling`.
#[derive(FromPyObject)]
pub struct Sampling {
    frequency: Option<u64>,
    period: Option<u64>,
    call_graph: Option<String>,
    switches: bool,
    duration: Option<f64>,
}

impl Sampling {
    fn settings(&self, subject: &Subject) -> PyResult<Settings> {
        let mut settings = Settings::default();
        settings.rate = self
            .period
            .map(Rate::Period)
            .or(self.frequency.map(Rate::Frequency));
        settings.call_graph = match self.call_graph.as_deref() {
            None => CallGraph::None,
            Some("fp") => CallGraph::FramePointers,
            Some("dwarf") => CallGraph::Dwarf(STACK_COPY),
            Some("lbr") => CallGraph::Lbr,
            Some(other) => {
                let choices = "'fp', 'dwarf', 'lbr' or None";
                return Err(PyValueError::new_err(format!(
                    "call_graph is '{other}', but must be {choices}"
                )));
            }
        };
        settings.fields = SampleType::CPU;
        settings.switches = self.switches;
        (settings.no_inherit, settings.awaits_exec) = (!subject.inherit, subject.awaits_exec);
        settings.version = concat!("ferf ", env!("CARGO_PKG_VERSION")).into();
        Ok(settings)
    }
}

/// A recording under way. Dropping it ends the recording.
#[pyclass(module = "ferf._ferf", frozen)]
pub struct Recorder {
    must_stop: Arc<AtomicBool>,
    /// The warnings or failure of the start, and then those of the end.
    reports: Mutex<Option<Receiver<PyResult<Vec<String>>>>>,
    tail: Mutex<Option<Tail>>,
}

#[pymethods]
impl Recorder {
    #[new]
    fn new(py: Python<'_>, subject: Subject, sampling: Sampling) -> PyResult<Self> {
        let settings = sampling.settings(&subject)?;
        let catalog = Catalog::running();
        // The recorder's thread is not in the target and is older than the events, so it is not
        // sampled: its own system calls would otherwise keep it busy.
        let (events, target) = (subject.selectors(&catalog)?, subject.target()?);
        let (file, writing, tail) = spool::new()?;
        let (sender, mut reports) = sync_channel(2);
        let this = Self {
            must_stop: Arc::default(),
            reports: None.into(),
            tail: Some(tail).into(),
        };
        let must_stop = this.must_stop.clone();
        background::spawn(move || {
            let _writing = writing;
            let report = start(&catalog, events, target, settings, file)
                .map_err(of_measuring)
                .and_then(|recorder| {
                    drop(sender.send(Ok(recorder.events().concessions().to_vec())));
                    let began = Instant::now();
                    let is_late = || {
                        sampling
                            .duration
                            .is_some_and(|most| began.elapsed().as_secs_f64() >= most)
                    };
                    run(recorder, || must_stop.load(Relaxed) || is_late())
                });
            drop(sender.send(report));
        })?;
        error::warn(py, &background::receive(py, &mut reports)??)?;
        *lock(&this.reports) = Some(reports);
        Ok(this)
    }

    /// Ends the recording, and waits until the last sample is stored.
    fn stop(&self, py: Python<'_>) -> PyResult<()> {
        self.must_stop.store(true, Relaxed);
        let reports = lock(&self.reports).take();
        match reports {
            Some(mut reports) => error::warn(py, &background::receive(py, &mut reports)??),
            None => Ok(()),
        }
    }

    /// The recording, from its start.
    fn source(&self, py: Python<'_>, options: Options) -> PyResult<Source> {
        let tail = lock(&self.tail).take();
        let tail = tail.ok_or_else(|| {
            PyValueError::new_err(format!("{NAME}: a stream can be read only once"))
        })?;
        background::run(py, move || {
            let reader = Reader::from_stream(tail).map_err(|it| error::of_opening(NAME, it))?;
            let session = Session::new(reader, options.settings()?);
            Ok(Source::of(NAME.into(), None, options, session))
        })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.must_stop.store(true, Relaxed);
    }
}

fn start(
    catalog: &Catalog,
    events: Vec<Selector>,
    mut target: Target,
    settings: Settings,
    file: File,
) -> Result<record::Recorder, perf_record::Error> {
    // The kernel follows new tasks only into buffers that are for one CPU each.
    target.cpus = cpus::online()?;
    let prepared = Plan::new(events, target, settings)?.open(catalog)?;
    record::Recorder::start(prepared, Destination::Stream(file))
}

fn run(mut recorder: record::Recorder, must_stop: impl Fn() -> bool) -> PyResult<Vec<String>> {
    while !(must_stop() || recorder.has_lost_its_tasks() || recorder.has_failed()) {
        recorder.step(&[], ROUND).map_err(of_measuring)?;
    }
    let summary = recorder.finish().map_err(of_measuring)?;
    match summary.failure {
        Some(failure) => Err(PyOSError::new_err(format!(
            "{NAME}: cannot use a temporary file (TMPDIR sets where): {failure}"
        ))),
        None => Ok(summary.warnings),
    }
}
