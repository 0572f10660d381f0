//! Samples as Python objects, and the iterator that gives them.

use std::sync::{Arc, Mutex};

use perf_session::Item;
use perf_tracepoint::Format;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::cell::{Cell, Names};
use crate::column::{Common, with_columns};
use crate::extract::Extractor;
use crate::fields::{self, Formats};
use crate::pass::{Job, Packer, Pass};
use crate::record::Record;

/// One sample, with its names resolved. What was not recorded, or is not known, is `None`.
#[pyclass(module = "ferf", frozen)]
pub struct Sample {
    row: Row,
    names: Arc<Names>,
}

#[derive(Clone)]
struct Row {
    /// One for each of [`Common::ALL`].
    cells: Arc<[Cell]>,
    format: Option<Arc<Format>>,
}

impl Sample {
    fn get<'py>(&self, py: Python<'py>, column: Common) -> PyResult<Bound<'py, PyAny>> {
        self.row.cells[column as usize].to_python(py, column.shape(), &self.names)
    }
}

macro_rules! methods {
    ($($(#[doc = $doc:tt])* $name:ident $variant:ident $shape:expr,)*) => {
        #[pymethods]
        impl Sample {
            $(
                $(#[doc = $doc])*
                #[getter]
                fn $name<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                    self.get(py, Common::$variant)
                }
            )*

            /// The fields of a tracepoint by name, in a new dictionary. Other events have none.
            #[getter]
            fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
                let values = PyDict::new(py);
                if let (Some(format), Cell::Bytes(payload)) = (&self.row.format, &self.row.cells[Common::Raw as usize]) {
                    for field in format.fields() {
                        let value = fields::cell(field, payload).to_python(py, fields::shape(field), &self.names)?;
                        values.set_item(field.name(), value)?;
                    }
                }
                Ok(values)
            }

            fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
                let mut text = String::from("<ferf.Sample");
                for column in [Common::Event, Common::Time, Common::Comm, Common::Tid, Common::Symbol] {
                    text += &format!(" {}={}", column.name(), self.get(py, column)?.repr()?);
                }
                Ok(text + ">")
            }
        }
    };
}
with_columns!(methods);

#[derive(Clone, Default)]
enum Entry {
    #[default]
    Nothing,
    Sample(Row),
    Record(Box<Record>),
}

struct Lister {
    formats: Arc<Formats>,
    has_records: bool,
}

impl Packer for Lister {
    type Piece = Entry;
    type Parcel = Vec<Entry>;

    fn make(&self) -> impl Fn(&mut Extractor<'_>, &Item<'_>, &mut Vec<Entry>) + Sync + use<> {
        let (formats, has_records) = (self.formats.clone(), self.has_records);
        move |extractor, item, out| match item.sample() {
            Some(sample) => {
                let mut cells = Vec::with_capacity(Common::ALL.len());
                extractor.extract(item, sample, &mut cells);
                if !cells.is_empty() {
                    let format = formats.of(sample.fields.attr()).cloned();
                    out.push(Entry::Sample(Row {
                        cells: cells.into(),
                        format,
                    }));
                }
            }
            None if has_records => out.extend(Record::new(item).map(|it| Entry::Record(it.into()))),
            None => {}
        }
    }

    fn pack(&mut self, entries: &[Entry], send: &mut dyn FnMut(Vec<Entry>)) {
        send(entries.to_vec());
    }

    fn finish(self, _: &mut dyn FnMut(Vec<Entry>)) {}
}

/// An iterator over samples, and perhaps other records.
#[pyclass(module = "ferf._ferf")]
pub struct Entries {
    /// Python's own check keeps a second thread out. The lock only makes this `Sync`.
    pass: Mutex<Pass<Vec<Entry>>>,
    ready: std::vec::IntoIter<Entry>,
    names: Arc<Names>,
}

impl Entries {
    pub fn start(job: Job, has_records: bool) -> PyResult<Self> {
        let (formats, names) = (job.query.formats.clone(), job.query.names.clone());
        let pass = Pass::start(
            job,
            Lister {
                formats,
                has_records,
            },
        )?
        .into();
        Ok(Self {
            pass,
            ready: Default::default(),
            names,
        })
    }
}

#[pymethods]
impl Entries {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        loop {
            match self.ready.next() {
                Some(Entry::Sample(row)) => {
                    let names = self.names.clone();
                    return Sample { row, names }.into_py_any(py).map(Some);
                }
                Some(Entry::Record(record)) => return (*record).into_py_any(py).map(Some),
                Some(Entry::Nothing) => {}
                None => match crate::background::lock(&self.pass).next(py)? {
                    Some(entries) => self.ready = entries.into_iter(),
                    None => return Ok(None),
                },
            }
        }
    }
}
