//! An open recording, and the passes that can be made over it.

use std::fs::File;
use std::num::NonZero;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use perf_buildid::archive::Archive;
use perf_format::{EventType, Feature, Metadata, Reader};
use perf_session::{Demangle, Dialect, Itrace, Period, Records, Session, Settings, event_name};
use perf_symbols::Loader;
use perf_tracepoint::Format;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::background::{self, lock};
use crate::cell::text;
use crate::column::{Column, Common};
use crate::extract::{Depth, Query};
use crate::fields::{self, Formats};
use crate::pass::Job;
use crate::sample::Entries;
use crate::table::{self, Batches};
use crate::{error, record};

/// The attributes of `ferf._options.Options`.
#[derive(Clone, FromPyObject)]
pub struct Options {
    symfs: Option<PathBuf>,
    kallsyms: Option<PathBuf>,
    vmlinux: Option<PathBuf>,
    archive: Option<PathBuf>,
    buildid_dir: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
    demangle: bool,
    inline: bool,
    lines: bool,
    max_stack: usize,
    trace: Option<String>,
    threads: Option<NonZero<usize>>,
}

impl Options {
    pub fn settings(&self) -> PyResult<Settings> {
        let mut settings = Settings::default();
        let symbols = &mut settings.symbols;
        symbols.symfs.clone_from(&self.symfs);
        symbols.kallsyms.clone_from(&self.kallsyms);
        symbols.vmlinux.clone_from(&self.vmlinux);
        symbols.buildid_dir.clone_from(&self.buildid_dir);
        symbols.table_cache.clone_from(&self.cache_dir);
        if let Some(path) = &self.archive {
            let file = File::open(path).map_err(|it| error::system(path.display(), &it))?;
            let archive = Archive::new(file).map_err(|it| error::unreadable(path.display(), it))?;
            symbols.archive = Some(archive.into());
        }
        let checked = Loader::new(symbols.clone()).check_explicit_files();
        checked.map_err(|miss| PyOSError::new_err(miss.to_string()))?;
        if !self.demangle {
            settings.demangle = Demangle::Off;
        }
        settings.records = Records::Only(record::KINDS.into());
        settings.itrace = self.trace.as_deref().map(itrace).transpose()?;
        Ok(settings)
    }
}

fn itrace(choice: &str) -> PyResult<Itrace> {
    let mut itrace = Itrace::default();
    match choice {
        "branches" => itrace.branches = true,
        "calls" => (itrace.branches, itrace.calls, itrace.returns) = (true, true, true),
        "instructions" => (itrace.instructions, itrace.period) = (true, Period::Instructions(1)),
        _ => {
            let choices = "'branches', 'calls', 'instructions' or None";
            return Err(PyValueError::new_err(format!(
                "trace is '{choice}', but must be {choices}"
            )));
        }
    }
    Ok(itrace)
}

fn open(path: &Path, options: &Options) -> PyResult<Session> {
    let (name, mut settings) = (path.display(), options.settings()?);
    settings.symbols.recording_dir = path.parent().map(Into::into);
    settings.kcore_dir = Some(path.join("kcore_dir")).filter(|it| it.is_dir());
    // Opening a named pipe to look at it would cost its writer the reader.
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    let reader = match file.filter(Archive::recognizes) {
        Some(file) => {
            let unreadable = |it| error::unreadable(&name, it);
            let (mut archive, scratch) = (
                Archive::new(file).map_err(unreadable)?,
                tempfile::tempdir()?,
            );
            let unpacked = archive
                .unpack_recording(scratch.path())
                .map_err(unreadable)?;
            let unpacked = unpacked
                .ok_or_else(|| error::unreadable(&name, "this archive has no recording"))?;
            settings.symbols.archive.get_or_insert(archive.into());
            // The reader keeps its files open, so they need names only until it has them.
            Reader::open(unpacked)
        }
        None => Reader::open(path),
    };
    Ok(Session::new(
        reader.map_err(|it| error::of_opening(&name, it))?,
        settings,
    ))
}

/// The inode, size and time of a file.
type Version = (u64, u64, Option<SystemTime>);

fn version(path: &Path) -> Option<Version> {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.len(), file.modified().ok()))
}

/// An event, as far as choosing columns needs it.
pub struct Described<'a> {
    pub name: String,
    pub format: Option<&'a Arc<Format>>,
    pub lacks_format: bool,
}

/// A recording whose header has been read.
#[pyclass(module = "ferf._ferf", frozen)]
pub struct Source {
    name: String,
    /// Where it can be opened again, unless it is a stream, and the version that was there.
    path: Option<(PathBuf, Option<Version>)>,
    options: Options,
    metadata: Arc<Metadata>,
    formats: Arc<Formats>,
    /// The session that read the header, until the first pass takes it.
    unused: Mutex<Option<Session>>,
}

impl Source {
    pub fn of(name: String, path: Option<PathBuf>, options: Options, session: Session) -> Self {
        let metadata = session.metadata().clone();
        let path = path.map(|path| (path.clone(), version(&path)));
        let (formats, unused) = (Formats::new(&metadata).into(), Some(session).into());
        Self {
            name,
            path,
            options,
            metadata,
            formats,
            unused,
        }
    }

    fn described(&self, wanted: Option<&[String]>) -> Vec<Described<'_>> {
        let events = self.metadata.events().iter().enumerate();
        let described = events.map(|(index, event)| {
            let format = self.formats.of(&event.attr);
            Described {
                name: text(&event_name(&self.metadata, index, Dialect::default())).into(),
                format,
                lacks_format: format.is_none() && event.attr.kind == EventType::TRACEPOINT,
            }
        });
        described
            .filter(|it| wanted.is_none_or(|names| names.contains(&it.name)))
            .collect()
    }

    fn job(
        &self,
        py: Python<'_>,
        events: Option<Vec<String>>,
        columns: Vec<Column>,
        lines: bool,
    ) -> PyResult<Job> {
        let (name, options) = (self.name.clone(), self.options.clone());
        let Options {
            max_stack,
            inline,
            threads,
            ..
        } = options;
        let lines = lines || options.lines;
        let unused = lock(&self.unused).take();
        let session = match (unused, self.path.clone()) {
            (Some(session), _) => session,
            (None, Some((path, opened))) if version(&path) != opened => {
                return Err(error::Error::new_err(format!(
                    "{name}: it has changed since it was opened: open it again"
                )));
            }
            (None, Some((path, _))) => background::run(py, move || open(&path, &options))?,
            (None, None) => {
                return Err(PyValueError::new_err(format!(
                    "{name}: a stream can be read only once"
                )));
            }
        };
        let query = Query {
            columns,
            events,
            depth: Depth {
                max_stack,
                inline,
                lines,
            },
            formats: self.formats.clone(),
            names: Arc::default(),
        };
        Ok(Job {
            name,
            session,
            query,
            threads,
        })
    }
}

#[pymethods]
impl Source {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, options: Options) -> PyResult<Self> {
        background::run(py, move || {
            let (name, session) = (path.display().to_string(), open(&path, &options)?);
            let again = (path.is_file() || path.is_dir()).then(|| std::path::absolute(path));
            Ok(Self::of(name, again.transpose()?, options, session))
        })
    }

    /// For each event, its name and the name, C type and column of each field.
    #[allow(
        clippy::type_complexity,
        reason = "Python gives the tuples their names"
    )]
    fn events(&self) -> Vec<(String, Vec<(&str, &str, String)>)> {
        let events = self.described(None).into_iter().map(|event| {
            let all = event.format.into_iter().flat_map(|format| format.fields());
            let all = all.map(|it| (it.name(), it.type_name(), fields::column_name(it)));
            (event.name, all.collect())
        });
        events.collect()
    }

    /// What the header says of the machine and the run, by the names in `ferf.Header`.
    fn header<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (features, header) = (self.metadata.features(), PyDict::new(py));
        for (name, feature) in [
            ("hostname", Feature::HOSTNAME),
            ("os_release", Feature::OSRELEASE),
            ("arch", Feature::ARCH),
            ("cpu", Feature::CPUDESC),
            ("version", Feature::VERSION),
        ] {
            header.set_item(name, features.text(feature).ok().flatten().map(text))?;
        }
        header.set_item(
            "cpus",
            features.cpu_counts().ok().flatten().map(|it| it.online),
        )?;
        let words = features.command_line().ok().flatten().unwrap_or_default();
        header.set_item("command_line", Vec::from_iter(words.into_iter().map(text)))?;
        Ok(header)
    }

    fn entries(
        &self,
        py: Python<'_>,
        events: Option<Vec<String>>,
        records: bool,
    ) -> PyResult<Entries> {
        let unknown = self
            .described(events.as_deref())
            .into_iter()
            .filter(|it| it.lacks_format);
        let warn = |it: Described<'_>| {
            format!(
                "{}: {} has no fields, since its format cannot be read",
                self.name, it.name
            )
        };
        error::warn(py, &Vec::from_iter(unknown.map(warn)))?;
        let columns = Common::ALL.iter().copied().map(Column::Common).collect();
        Entries::start(self.job(py, events, columns, false)?, records)
    }

    fn batches(
        &self,
        py: Python<'_>,
        events: Option<Vec<String>>,
        columns: Option<Vec<String>>,
        rows: Option<NonZero<usize>>,
    ) -> PyResult<Batches> {
        let chosen = table::choose(&self.described(events.as_deref()), columns);
        let (layout, columns): (Vec<_>, Vec<_>) =
            chosen.map_err(PyValueError::new_err)?.into_iter().unzip();
        let lines =
            (columns.iter()).any(|it| matches!(it, Column::Common(Common::File | Common::Line)));
        Batches::start(self.job(py, events, columns, lines)?, layout, rows)
    }
}
