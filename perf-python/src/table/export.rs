//! Lending a batch to other libraries through Arrow's PyCapsule interface.
//!
//! arrow-rs has its `ArrowArrayStream` in `arrow-array`, which is slow to build and of no other
//! use here. A stream of one batch that cannot fail is short.

use std::ffi::{c_char, c_int};

use arrow_data::ArrayData;
use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use arrow_schema::ffi::FFI_ArrowSchema;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// Rows of samples, as an array of structures.
#[pyclass(module = "ferf._ferf", frozen)]
pub struct Batch(ArrayData);

impl Batch {
    pub(super) fn new(rows: ArrayData) -> Self {
        Self(rows)
    }
}

#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn columns(&self) -> Vec<&str> {
        match self.0.data_type() {
            DataType::Struct(fields) => fields.iter().map(|it| it.name().as_str()).collect(),
            _ => Vec::new(),
        }
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(self.0.data_type());
        let schema = schema.map_err(|error| PyValueError::new_err(error.to_string()))?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let state = State {
            kind: self.0.data_type().clone(),
            unread: Some(self.0.clone()),
        };
        let stream = Stream {
            get_schema,
            get_next,
            get_last_error,
            release: Some(release),
            state: Some(state.into()),
        };
        PyCapsule::new_with_value(
            py,
            Owned(std::mem::ManuallyDrop::new(stream)),
            c"arrow_array_stream",
        )
    }
}

/// `struct ArrowArrayStream` of Arrow's C stream interface.
#[repr(C)]
struct Stream {
    get_schema: unsafe extern "C" fn(&mut Self, *mut FFI_ArrowSchema) -> c_int,
    get_next: unsafe extern "C" fn(&mut Self, *mut FFI_ArrowArray) -> c_int,
    get_last_error: extern "C" fn(&mut Self) -> *const c_char,
    /// A consumer that moves the stream elsewhere clears this, and `state` is then no longer ours.
    release: Option<extern "C" fn(&mut Self)>,
    state: Option<Box<State>>,
}

struct State {
    kind: DataType,
    unread: Option<ArrayData>,
}

/// The stream in a capsule, which is released with it unless a consumer has taken it.
#[repr(transparent)]
struct Owned(std::mem::ManuallyDrop<Stream>);

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(release) = self.0.release {
            release(&mut self.0);
        }
    }
}

/// # Safety
///
/// `out` is valid for a write.
unsafe extern "C" fn get_schema(stream: &mut Stream, out: *mut FFI_ArrowSchema) -> c_int {
    let Some(Ok(schema)) = stream
        .state
        .as_ref()
        .map(|it| FFI_ArrowSchema::try_from(&it.kind))
    else {
        return rustix::io::Errno::INVAL.raw_os_error();
    };
    // SAFETY: the caller's promise.
    unsafe { out.write(schema) };
    0
}

/// # Safety
///
/// `out` is valid for a write.
unsafe extern "C" fn get_next(stream: &mut Stream, out: *mut FFI_ArrowArray) -> c_int {
    let rows = stream.state.as_mut().and_then(|state| state.unread.take());
    // An array that is already released marks the end.
    let array = rows.map_or_else(FFI_ArrowArray::empty, |rows| FFI_ArrowArray::new(&rows));
    // SAFETY: the caller's promise.
    unsafe { out.write(array) };
    0
}

extern "C" fn get_last_error(_: &mut Stream) -> *const c_char {
    std::ptr::null()
}

extern "C" fn release(stream: &mut Stream) {
    (stream.release, stream.state) = (None, None);
}
