//! Listing entries and removing them.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::layout::{LINKS, directory_for, has_link};
use crate::{BuildId, Cache, CacheError, Part};

/// A binary or kernel in the cache.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Entry {
    /// The id that it is linked under.
    pub id: BuildId,
    /// The path that it was copied from, or a name such as `[vdso]`.
    pub name: PathBuf,
}

impl Cache {
    /// The linked entries, in order of id.
    pub fn list(&self) -> Result<Vec<Entry>, CacheError> {
        let links = self.root.join(LINKS);
        let mut entries = Vec::new();
        for first in children(&links)? {
            for rest in children(&links.join(&first))? {
                let id = BuildId::from_hex(&format!("{first}{rest}"));
                entries.extend(id.and_then(|id| self.entry(id)));
            }
        }
        entries.sort();
        Ok(entries)
    }

    fn entry(&self, id: BuildId) -> Option<Entry> {
        let linked = self.linked_entry(&id)?;
        let directory = linked.parent()?;
        let name = match directory.as_os_str().as_bytes().starts_with(b"[") {
            true => directory.into(),
            false => Path::new("/").join(directory),
        };
        Some(Entry { id, name })
    }

    /// Removes the link of `id` and the entry that it names. Gives whether there was a link.
    ///
    /// A link that leads out of the cache is removed, but not followed.
    pub fn remove(&self, id: &BuildId) -> Result<bool, CacheError> {
        let mut any = false;
        for id in id.spellings().filter(has_link) {
            let (link, entry) = (self.link(&id), self.linked_entry(&id));
            any |= remove_tree(&link)?;
            if let Some(entry) = entry {
                remove_tree(&self.root.join(entry))?;
            }
        }
        Ok(any)
    }

    /// Removes every version of the file that was at `path`, and gives their ids.
    pub fn purge(&self, path: &Path) -> Result<Vec<BuildId>, CacheError> {
        let real = fs::canonicalize(path).or_else(|_| match path.as_os_str().as_bytes() {
            [b'[', ..] => Ok(path.into()),
            _ => std::path::absolute(path),
        });
        let directory = (self.root).join(directory_for(&real.map_err(CacheError::at(path))?));
        let mut ids = Vec::new();
        for name in children(&directory)? {
            let entry = directory.join(&name);
            // Under the path of a directory, `cafe` is a program with entries, not an id.
            let has = |part: &Part| entry.join(part.file_name()).is_file();
            let is_entry = entry.is_file() || Part::ALL.iter().any(has);
            if let Some(id) = BuildId::from_hex(&name).filter(|_| is_entry) {
                self.remove(&id)?;
                remove_tree(&entry)?;
                ids.push(id);
            }
        }
        Ok(ids)
    }
}

/// The names in a directory, sorted. There are none in what is not a directory.
fn children(directory: &Path) -> Result<Vec<String>, CacheError> {
    let listing = match fs::read_dir(directory) {
        Err(error) if is_absence(&error) => return Ok(Vec::new()),
        listing => listing.map_err(CacheError::at(directory))?,
    };
    let mut names = Vec::new();
    for child in listing {
        let name = child.map_err(CacheError::at(directory))?.file_name();
        names.extend(name.into_string());
    }
    names.sort();
    Ok(names)
}

/// Removes a file, link or directory, following no link. Gives whether it was there.
pub(super) fn remove_tree(path: &Path) -> Result<bool, CacheError> {
    let removed = fs::symlink_metadata(path).and_then(|metadata| match metadata.is_dir() {
        true => fs::remove_dir_all(path),
        false => fs::remove_file(path),
    });
    match removed {
        Err(error) if is_absence(&error) => Ok(false),
        removed => removed.map(|()| true).map_err(CacheError::at(path)),
    }
}

fn is_absence(error: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory)
}
