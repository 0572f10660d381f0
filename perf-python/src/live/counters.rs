//! Events that are counted.

use perf_format::{AttrFlags, ReadFormat};
use perf_record::event::Catalog;
use perf_record::{Counter, EventSet, Opened, Purpose};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::Subject;
use crate::error::{self, of_measuring};

/// Open counters, which start disabled.
#[pyclass(module = "ferf._ferf", frozen)]
pub struct Counters(EventSet);

/// The name of an event, its unit and scale, and for each thread its count and times.
type Readings<'a> = (&'a str, Option<&'a str>, Option<f64>, Vec<(u64, u64, u64)>);

#[pymethods]
impl Counters {
    #[new]
    fn new(py: Python<'_>, subject: Subject) -> PyResult<Self> {
        let set = py.detach(|| {
            let mut events = subject.selectors(&Catalog::running())?;
            for event in &mut events {
                if event.tool().is_some() {
                    let name = &event.name;
                    return Err(PyValueError::new_err(format!("{name} is no event of the kernel: the `time` and `resource` modules have it")));
                }
                let (attr, leads) = (&mut event.attr, !event.follows);
                attr.read_format = ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
                attr.flags.set(AttrFlags::INHERIT, subject.inherit);
                attr.flags.set(AttrFlags::DISABLED, leads);
                attr.flags
                    .set(AttrFlags::ENABLE_ON_EXEC, leads && subject.awaits_exec);
            }
            EventSet::open(events, &subject.target()?, Purpose::Counting).map_err(of_measuring)
        })?;
        if let Some(absent) = set.events().iter().find(|it| it.counters.is_empty()) {
            let name = &absent.event.name;
            return Err(error::Error::new_err(format!(
                "cannot count {name}: this machine does not support it"
            )));
        }
        error::warn(py, set.concessions())?;
        Ok(Self(set))
    }

    fn set_enabled(&self, enabled: bool) -> PyResult<()> {
        self.0.set_enabled(enabled, |_| true).map_err(of_measuring)
    }

    fn read(&self) -> PyResult<Vec<Readings<'_>>> {
        let read = |counter: &Counter| counter.read().map(|it| (it.value, it.enabled, it.running));
        let events = self.0.events().iter().map(
            |Opened {
                 event, counters, ..
             }| {
                let readings = counters.iter().map(read).collect::<Result<_, _>>()?;
                Ok((
                    event.name.as_str(),
                    event.unit.as_deref(),
                    event.scale,
                    readings,
                ))
            },
        );
        events.collect()
    }
}
