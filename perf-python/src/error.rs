//! The module's exceptions, and which of them each failure is.

use std::ffi::CString;
use std::fmt::Display;
use std::io;

use pyo3::create_exception;
use pyo3::exceptions::{PyException, PyOSError, PyUserWarning, PyValueError};
use pyo3::prelude::*;

create_exception!(
    ferf,
    Error,
    PyException,
    "The base of ferf's own errors. By itself, it means that the kernel refused an event."
);
create_exception!(
    ferf,
    FormatError,
    Error,
    "A file is not a recording, or its header cannot be read."
);
create_exception!(
    ferf,
    DamagedError,
    FormatError,
    "A recording is cut short or damaged. Every whole record has been delivered."
);
create_exception!(
    ferf,
    LossWarning,
    PyUserWarning,
    "Samples or names are missing from a result."
);

/// The subclass of `OSError` that `open` would raise.
pub fn system(name: impl Display, error: &io::Error) -> PyErr {
    let text = error.to_string();
    match error.raw_os_error() {
        Some(errno) => {
            let cause = text.split(" (os error").next().unwrap_or_default();
            PyOSError::new_err((errno, cause.to_owned(), name.to_string()))
        }
        None => PyOSError::new_err(format!("{name}: {text}")),
    }
}

pub fn unreadable(name: impl Display, error: impl Display) -> PyErr {
    FormatError::new_err(format!("{name}: {error}"))
}

pub fn of_opening(name: impl Display, error: perf_format::Error) -> PyErr {
    match error {
        perf_format::Error::Io(error) if error.raw_os_error().is_some() => system(name, &error),
        error => unreadable(name, error),
    }
}

pub fn of_measuring(error: perf_record::Error) -> PyErr {
    match error {
        perf_record::Error::System { what, cause, .. } => {
            io::Error::new(cause.kind(), format!("{what}: {cause}")).into()
        }
        perf_record::Error::Invalid(text) => PyValueError::new_err(text),
        error => Error::new_err(error.to_string()),
    }
}

/// Issues a `LossWarning` for each text.
pub fn warn(py: Python<'_>, texts: &[String]) -> PyResult<()> {
    let category = py.get_type::<LossWarning>();
    (texts.iter()).try_for_each(|text| PyErr::warn(py, &category, &CString::new(text.as_str())?, 1))
}
