//! The formats of a running kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::data::MAGIC;
use crate::{Abi, Compat, Endian, Error, Format, PageHeader};

const MOUNT_POINTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

/// Far above the largest of the files, which is `printk_formats`.
const MAX_FILE_SIZE: usize = 64 << 20;

/// A mounted tracefs, or a copy of one from a machine of this byte order.
#[derive(Clone, Debug)]
pub struct Tracefs {
    root: PathBuf,
    abi: Abi,
    page_size: usize,
}

impl Tracefs {
    /// The one at the usual mount point, or at the older one in debugfs.
    pub fn find() -> Result<Self, Error> {
        let [usual, older] = MOUNT_POINTS;
        Self::open(usual).or_else(|error| Self::open(older).map_err(|_| error))
    }

    /// The one at `root`, which is the directory that holds `events`.
    pub fn open(root: impl Into<PathBuf>) -> Result<Self, Error> {
        let root = root.into();
        let path = root.join("events/header_page");
        let page = PageHeader::parse(&read(&path)?, Abi::NATIVE).ok_or_else(|| {
            let cause = "it lacks the fields of a ring buffer page";
            failure(&path, io::Error::new(io::ErrorKind::InvalidData, cause))
        })?;
        Ok(Self {
            root,
            abi: Abi::new(Abi::NATIVE.endian(), page.commit.size()),
            page_size: page.data.offset() + page.data.size(),
        })
    }

    /// The kernel's byte order and word size.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// The subsystem and the name of every event, sorted.
    pub fn events(&self) -> Result<Vec<(String, String)>, Error> {
        let (events, mut found) = (self.root.join("events"), Vec::new());
        for system in directories(&events)? {
            let names = directories(&events.join(&system))?;
            found.extend(names.into_iter().map(|name| (system.clone(), name)));
        }
        Ok(found)
    }

    /// The text of an event's `format` file.
    pub fn format_text(&self, system: &str, name: &str) -> Result<Vec<u8>, Error> {
        let path = self.root.join(format!("events/{system}/{name}/format"));
        // A name from elsewhere must not lead out of `events`.
        if [system, name]
            .iter()
            .any(|part| part.contains('/') || *part == "..")
        {
            return Err(failure(&path, io::ErrorKind::InvalidFilename.into()));
        }
        read(&path)
    }

    /// The format of an event.
    pub fn format(&self, system: &str, name: &str, compat: Compat) -> Result<Format, Error> {
        Format::parse(system, &self.format_text(system, name)?, self.abi, compat)
    }

    /// Tracing data for these subsystems and names, as a recording stores it and as
    /// [`TracingData::parse`](crate::TracingData::parse) reads it.
    pub fn capture<'a>(
        &self,
        events: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Vec<u8>, Error> {
        let mut systems: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (system, name) in events {
            systems.entry(system).or_default().insert(name);
        }
        let is_big = self.abi.endian() == Endian::Big;
        let mut out = [
            MAGIC,
            b"0.6\0",
            &[is_big.into(), self.abi.long_size() as u8],
        ]
        .concat();
        put_count(&mut out, self.page_size);
        for name in ["header_page", "header_event"] {
            out.extend(name.bytes().chain([0]));
            put_file(&mut out, &read(&self.root.join("events").join(name))?);
        }
        self.put_system(
            &mut out,
            "ftrace",
            &systems.remove("ftrace").unwrap_or_default(),
        )?;
        put_count(&mut out, systems.len());
        for (system, names) in &systems {
            out.extend(system.bytes().chain([0]));
            self.put_system(&mut out, system, names)?;
        }
        // Like perf, store no kallsyms, and do without the two files that may be closed to this user.
        put_count(&mut out, 0);
        let printk = read(&self.root.join("printk_formats")).unwrap_or_default();
        put_count(&mut out, printk.len());
        out.extend(printk);
        put_file(
            &mut out,
            &read(&self.root.join("saved_cmdlines")).unwrap_or_default(),
        );
        Ok(out)
    }

    fn put_system(
        &self,
        out: &mut Vec<u8>,
        system: &str,
        names: &BTreeSet<&str>,
    ) -> Result<(), Error> {
        put_count(out, names.len());
        for name in names {
            put_file(out, &self.format_text(system, name)?);
        }
        Ok(())
    }
}

fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend((count as u32).to_ne_bytes());
}

fn put_file(out: &mut Vec<u8>, text: &[u8]) {
    out.extend((text.len() as u64).to_ne_bytes());
    out.extend(text);
}

fn failure(path: &Path, cause: io::Error) -> Error {
    Error::Io {
        path: path.to_owned(),
        cause: Arc::new(cause),
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    // The kernel gives the two header files only to the first read, which must take them whole.
    let mut text = Vec::with_capacity(8 << 10);
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut text))
        .map_err(|cause| failure(path, cause))?;
    if text.len() > MAX_FILE_SIZE {
        return Err(failure(path, io::ErrorKind::FileTooLarge.into()));
    }
    Ok(text)
}

fn directories(path: &Path) -> Result<BTreeSet<String>, Error> {
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.map_err(|cause| failure(path, cause))?.into_iter();
    let directories = entries.filter(|entry| entry.path().is_dir());
    Ok(directories
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect())
}
