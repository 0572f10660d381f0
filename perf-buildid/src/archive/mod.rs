//! One file with everything that names the addresses of a recording, and perhaps the recording.
//!
//! It is an uncompressed tar file, so its members are read where they lie. The first is a
//! manifest. Files with build ids are laid out as in a [`Cache`](crate::Cache).
//!
//! ```
//! use perf_buildid::archive::{Archive, Builder, Item, Key, Kind, Source};
//!
//! let key = Key::new(Kind::JitMap, b"/tmp/perf-7.map", None);
//! let mut builder = Builder::default();
//! let mut item = Item::new(key.clone(), 'j', "/tmp/perf-7.map".as_ref());
//! item.symbols = Some(builder.add_file(Source::Bytes(b"1000 20 hot\n".into()), None));
//! builder.add_item(item);
//! let mut file = tempfile::tempfile()?;
//! builder.write(&mut file)?;
//!
//! let archive = Archive::new(file)?;
//! let member = archive.item(&key).and_then(|item| item.symbols).unwrap();
//! assert_eq!(&archive.map(member)?[..], b"1000 20 hot\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod manifest;
mod read;
mod write;

use std::io;
use std::path::{Path, PathBuf};

pub use read::{Archive, Mapped};
pub use write::{Builder, Source};

use crate::{BuildId, CacheError};

/// Why an archive could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The archive itself could not be read or written, or is not a tar file.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A file could not be put in or taken out.
    #[error(transparent)]
    File(#[from] CacheError),
    /// The first member is not a manifest.
    #[error("not an archive that ferf made")]
    NotArchive,
    /// The format is a later one.
    #[error("the archive is in format {found}, but this release reads format {known}")]
    #[non_exhaustive]
    Version {
        /// The archive's version.
        found: u32,
        /// The latest that is understood.
        known: u32,
    },
    /// The file ends before the last member does.
    #[error("the archive is cut short at byte {size}")]
    #[non_exhaustive]
    Truncated {
        /// The size of the file.
        size: u64,
    },
    /// The manifest is damaged.
    #[error("line {line} of the archive's manifest is not valid")]
    #[non_exhaustive]
    Manifest {
        /// The number of the line, from 1.
        line: usize,
    },
    /// The archive is past a limit.
    #[error("the archive has more than {0}")]
    TooLarge(&'static str),
}

/// The kind of code that an item names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// A program, library or vdso.
    #[default]
    Binary,
    /// A PE file that wine copied into memory, section by section.
    Copied,
    /// The core of the kernel.
    Kernel,
    /// A kernel module.
    Module,
    /// The code of a JIT compiler.
    JitMap,
    /// A jitdump file.
    JitDump,
    /// A file of debug information that has not supplied symbols.
    Debug,
}

/// What a recording calls a source of code.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Key {
    /// What it is.
    pub kind: Kind,
    /// Its recorded path.
    pub name: Vec<u8>,
    /// Its recorded id.
    pub id: Option<BuildId>,
    /// Its recorded inode number, where the id does not tell it from others.
    pub inode: Option<u64>,
}

impl Key {
    /// A key with no inode.
    pub fn new(kind: Kind, name: &[u8], id: Option<&BuildId>) -> Self {
        Self {
            kind,
            name: name.into(),
            id: id.cloned(),
            inode: None,
        }
    }
}

/// A file in an archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Member(usize);

/// A source of code, and the files that name its addresses.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    /// What the recording calls it.
    pub key: Key,
    /// perf's letter for the kind of place where its symbols were found.
    pub origin: char,
    /// The path where they were found.
    pub source: PathBuf,
    /// The file with its symbols.
    pub symbols: Option<Member>,
    /// The file with its code, which may be the same.
    pub code: Option<Member>,
}

impl Item {
    /// An item with no files yet.
    pub fn new(key: Key, origin: char, source: &Path) -> Self {
        Self {
            key,
            origin,
            source: source.into(),
            symbols: None,
            code: None,
        }
    }
}
