//! A command that is measured from its first instruction.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Mutex;

use perf_record::{Held, Workload};
use pyo3::prelude::*;

use crate::background::lock;
use crate::error::of_measuring;

/// A process that waits to execute its program until it is started.
#[pyclass(module = "ferf._ferf", frozen)]
pub struct Child {
    #[pyo3(get)]
    pid: i32,
    held: Mutex<Option<Held>>,
    running: Mutex<Option<Workload>>,
}

#[pymethods]
impl Child {
    #[new]
    fn new(py: Python<'_>, program: OsString, arguments: Vec<OsString>) -> PyResult<Self> {
        let mut command = Command::new(program);
        command.args(arguments);
        let held = py.detach(|| Held::new(command)).map_err(of_measuring)?;
        Ok(Self {
            pid: held.pid(),
            held: Some(held).into(),
            running: None.into(),
        })
    }

    fn start(&self, py: Python<'_>) -> PyResult<()> {
        let held = lock(&self.held).take();
        if let Some(held) = held {
            let workload = py.detach(|| held.start()).map_err(of_measuring)?;
            *lock(&self.running) = Some(workload);
        }
        Ok(())
    }

    /// As in `subprocess`: `None` while it runs, and the negative number of a signal that ended it.
    fn returncode(&self) -> Option<i32> {
        let status = lock(&self.running).as_mut()?.status()?;
        status.code().or(status.signal().map(|signal| -signal))
    }

    /// Sends SIGTERM, unless it has ended. One that was not started never runs.
    fn terminate(&self) {
        lock(&self.held).take();
        lock(&self.running).iter_mut().for_each(Workload::terminate);
    }
}
