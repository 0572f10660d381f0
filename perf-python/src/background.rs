//! Work on other threads, which Python waits for without its lock and without missing a signal.

use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;

use crate::error::Error;

/// Signal handlers run this often during a wait.
const PATIENCE: Duration = Duration::from_millis(20);

/// A panic reaches Python from the thread that had it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn spawn(work: impl FnOnce() + Send + 'static) -> PyResult<()> {
    std::thread::Builder::new()
        .name("ferf".into())
        .spawn(work)?;
    Ok(())
}

/// The next message. A thread always sends a last one, so it is an error if none can come.
pub fn receive<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>) -> PyResult<T> {
    loop {
        py.check_signals()?;
        let receiver = &mut *receiver;
        match py.detach(move || receiver.recv_timeout(PATIENCE)) {
            Ok(message) => return Ok(message),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::new_err("one of ferf's threads has panicked"));
            }
        }
    }
}

/// The result of `work`, which is left to itself if the wait is interrupted.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = sync_channel(1);
    spawn(move || drop(sender.send(work())))?;
    receive(py, &mut receiver)?
}
