//! Making an archive.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tar::{EntryType, Header};

use super::manifest::{self, Manifest, RECORDING};
use super::{Error, Item, Member};
use crate::cache::layout::{UP_TO_ROOT, directory_for, key_for, link_for};
use crate::{BuildId, CacheError, Part, open_regular};

/// Where files without a build id go.
const OTHER_FILES: &str = ".ferf/files";
/// A directory recording has files, and a `kcore_dir` of files.
const RECORDING_DEPTH: usize = 2;

/// Where the bytes of a member come from.
#[derive(Debug)]
#[non_exhaustive]
pub enum Source {
    /// A regular file, which is read when the archive is written.
    File(PathBuf),
    /// Memory.
    Bytes(Vec<u8>),
}

/// The contents of an archive that is yet to be written.
#[derive(Debug, Default)]
pub struct Builder {
    manifest: Manifest,
    files: Vec<(PathBuf, Source)>,
    by_path: HashMap<PathBuf, Member>,
    /// The entry that each link leads to.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Builder {
    /// Adds a file. One with a `place`, which is as for [`Cache::store`](crate::Cache::store),
    /// lies as it would in a cache, and is added only once.
    pub fn add_file(&mut self, source: Source, place: Option<(&Path, &BuildId, Part)>) -> Member {
        let Some((name, id, part)) = place else {
            let path = Path::new(OTHER_FILES).join(self.files.len().to_string());
            return self.push(path, source);
        };
        let id = key_for(id);
        let entry = directory_for(name).join(id.to_string());
        let path = entry.join(part.file_name());
        self.links.entry(link_for(&id)).or_insert(entry);
        let known = self.by_path.get(&path).copied();
        known.unwrap_or_else(|| self.push(path, source))
    }

    /// Says which files name the addresses of a source of code.
    pub fn add_item(&mut self, item: Item) {
        self.manifest.items.insert(item.key.clone(), item);
    }

    /// Adds the recording, which is a file or a directory.
    pub fn add_recording(&mut self, path: &Path) -> Result<(), Error> {
        self.add_tree(path, RECORDING.into(), RECORDING_DEPTH)
    }

    fn add_tree(&mut self, path: &Path, name: PathBuf, depth: usize) -> Result<(), Error> {
        if !path.is_dir() {
            let member = self.push(name.clone(), Source::File(path.into()));
            self.manifest.recording.insert(name, member);
        } else if depth > 0 {
            let names =
                |listing: fs::ReadDir| listing.map(|child| Ok(child?.file_name())).collect();
            let mut children: Vec<_> =
                (fs::read_dir(path).and_then(names)).map_err(CacheError::at(path))?;
            children.sort();
            for child in children {
                self.add_tree(&path.join(&child), name.join(&child), depth - 1)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, path: PathBuf, source: Source) -> Member {
        let member = Member(self.files.len());
        self.by_path.insert(path.clone(), member);
        self.files.push((path, source));
        self.manifest.members = self.files.len();
        member
    }

    /// Writes the archive. The same files always give the same bytes.
    pub fn write(&self, out: impl Write) -> Result<(), Error> {
        let mut tar = tar::Builder::new(out);
        append_bytes(
            &mut tar,
            manifest::NAME.as_ref(),
            self.manifest.to_string().as_bytes(),
        )?;
        for (name, source) in &self.files {
            match source {
                Source::Bytes(bytes) => append_bytes(&mut tar, name, bytes)?,
                Source::File(path) => append_file(&mut tar, name, path)?,
            }
        }
        for (link, entry) in &self.links {
            let mut header = header(EntryType::Symlink, 0);
            tar.append_link(&mut header, link, Path::new(UP_TO_ROOT).join(entry))?;
        }
        Ok(tar.into_inner()?.flush()?)
    }
}

fn header(kind: EntryType, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    // tar warns of a time of 0.
    header.set_mtime(1);
    header
}

fn append_bytes(tar: &mut tar::Builder<impl Write>, name: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut header = header(EntryType::Regular, bytes.len() as u64);
    tar.append_data(&mut header, name, bytes)
}

fn append_file(tar: &mut tar::Builder<impl Write>, name: &Path, path: &Path) -> Result<(), Error> {
    let file = open_regular(path).map_err(CacheError::at(path))?;
    let metadata = file.metadata().map_err(CacheError::at(path))?;
    let mut header = header(EntryType::Regular, metadata.len());
    header.set_mtime(metadata.mtime().try_into().unwrap_or_default());
    let mut contents = file.take(metadata.len());
    tar.append_data(&mut header, name, &mut contents)?;
    if contents.limit() > 0 {
        return Err(CacheError::at(path)(io::Error::other("it shrank while it was read")).into());
    }
    Ok(())
}
