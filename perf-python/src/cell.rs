//! One value of one sample, before it is Arrow's or Python's.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};

use crate::background::lock;

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Bool,
    Int32,
    Int64,
    UInt64,
    /// Text with few distinct values.
    Name,
    Text,
    Bytes,
    List(&'static Shape),
    /// A list of structures: their class in `ferf._values`, and their members.
    Rows(&'static str, &'static [(&'static str, Shape)]),
}

/// A value, whose meaning depends on its [`Shape`].
#[derive(Clone, Debug, Default)]
pub enum Cell {
    #[default]
    Null,
    /// A truth value, a sign-extended integer, or a number from [`Names`].
    Word(u64),
    Bytes(Arc<[u8]>),
    /// The items of a list. A structure takes one for each member.
    List(Arc<[Cell]>),
}

impl From<Option<u64>> for Cell {
    #[inline]
    fn from(word: Option<u64>) -> Self {
        word.map_or(Self::Null, Self::Word)
    }
}

impl Cell {
    #[inline]
    pub fn signed(number: i32) -> Self {
        Self::Word(i64::from(number).cast_unsigned())
    }

    pub fn to_python<'py>(
        &self,
        py: Python<'py>,
        shape: Shape,
        names: &Names,
    ) -> PyResult<Bound<'py, PyAny>> {
        match (self, shape) {
            (Self::Word(word), Shape::Bool) => (*word != 0).into_bound_py_any(py),
            (Self::Word(word), Shape::UInt64) => word.into_bound_py_any(py),
            (Self::Word(word), Shape::Name) => (&*names.text(*word)).into_bound_py_any(py),
            (Self::Word(word), _) => word.cast_signed().into_bound_py_any(py),
            (Self::Bytes(bytes), Shape::Text) => text(bytes).into_bound_py_any(py),
            (Self::Bytes(bytes), _) => Ok(PyBytes::new(py, bytes).into_any()),
            (Self::List(cells), Shape::List(shape)) => {
                let items = cells.iter().map(|cell| cell.to_python(py, *shape, names));
                Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
            }
            (Self::List(cells), Shape::Rows(class, members)) => {
                let class = py.import("ferf._values")?.getattr(class)?;
                let row = |cells: &[Self]| {
                    let values = (cells.iter().zip(members))
                        .map(|(cell, (_, shape))| cell.to_python(py, *shape, names));
                    class.call1(PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)?)
                };
                let rows = cells.chunks(members.len()).map(row);
                Ok(PyTuple::new(py, rows.collect::<PyResult<Vec<_>>>()?)?.into_any())
            }
            _ => Ok(py.None().into_bound(py)),
        }
    }
}

/// Bytes as text, with `\xNN` for each one that is not UTF-8.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        let _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    }
    text.into()
}

/// A number for each distinct name in a pass. Which one is a matter of timing.
#[derive(Default)]
pub struct Names(Mutex<Numbered>);

#[derive(Default)]
struct Numbered {
    texts: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, u64>,
}

impl Names {
    pub fn number(&self, bytes: &[u8]) -> u64 {
        let name = Arc::from(text(bytes));
        let Numbered { texts, numbers } = &mut *lock(&self.0);
        *numbers.entry(name).or_insert_with_key(|name| {
            texts.push(name.clone());
            texts.len() as u64 - 1
        })
    }

    pub fn text(&self, number: u64) -> Arc<str> {
        lock(&self.0).texts[number as usize].clone()
    }
}
