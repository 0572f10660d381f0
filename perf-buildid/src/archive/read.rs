//! Reading an archive where it lies, and unpacking one.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memmap2::{Mmap, MmapOptions, UncheckedAdvice};

use super::manifest::{self, Manifest, RECORDING};
use super::{Error, Item, Key, Member};
use crate::{BuildId, Cache, CacheError, Part};

const MAX_MANIFEST: u64 = 256 << 20;
const MAX_MEMBERS: usize = 1 << 20;

/// An open archive.
#[derive(Debug)]
pub struct Archive {
    file: File,
    manifest: Manifest,
    members: Vec<Extent>,
}

#[derive(Debug)]
struct Extent {
    name: PathBuf,
    offset: u64,
    size: u64,
    modified: u64,
}

impl Archive {
    /// Whether the file starts as an archive does. Its position is not moved.
    pub fn recognizes(file: &File) -> bool {
        let mut start = [0; manifest::NAME.len()];
        file.read_exact_at(&mut start, 0).is_ok() && start == manifest::NAME.as_bytes()
    }

    /// Reads the manifest, and finds the members.
    pub fn new(mut file: File) -> Result<Self, Error> {
        if !Self::recognizes(&file) {
            return Err(Error::NotArchive);
        }
        file.rewind()?;
        let size = file.metadata()?.len();
        let mut members = extents(&file, size)?.into_iter();
        let first = members.next().ok_or(Error::NotArchive)?;
        if first.size > MAX_MANIFEST {
            return Err(Error::TooLarge("256 MiB of manifest"));
        }
        let manifest = Manifest::parse(&String::from_utf8_lossy(&map(&file, &first)?))?;
        if members.len() < manifest.members {
            return Err(Error::Truncated { size });
        }
        Ok(Self {
            file,
            manifest,
            members: members.collect(),
        })
    }

    /// The item for a source of code.
    pub fn item(&self, key: &Key) -> Option<&Item> {
        self.manifest.items.get(key)
    }

    /// Every item, in order of key.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.manifest.items.values()
    }

    /// The bytes of a member of this archive.
    pub fn map(&self, member: Member) -> io::Result<Mapped> {
        let extent = self.members.get(member.0).ok_or(io::ErrorKind::NotFound)?;
        map(&self.file, extent).map(Mapped)
    }

    /// When the recording was last written to, if the archive has one.
    pub fn recording_time(&self) -> Option<SystemTime> {
        // In a directory, the file with the header has the first name.
        let member = self.manifest.recording.values().next()?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(self.members[member.0].modified))
    }

    /// Copies the recording to `perf.data` in `directory`, and gives that path. No file is
    /// overwritten. Gives `None` if the archive has no recording.
    pub fn unpack_recording(&mut self, directory: &Path) -> Result<Option<PathBuf>, Error> {
        for (name, member) in &self.manifest.recording {
            let path = directory.join(name);
            let copied = self.copy_out(&self.members[member.0], &path);
            copied.map_err(CacheError::at(&path))?;
        }
        Ok((!self.manifest.recording.is_empty()).then(|| directory.join(RECORDING)))
    }

    fn copy_out(&self, extent: &Extent, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut copy = (File::options().write(true).create_new(true).mode(0o600)).open(path)?;
        io::copy(&mut self.reader(extent)?, &mut copy)?;
        let modified = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(extent.modified));
        modified.map_or(Ok(()), |time| copy.set_modified(time))
    }

    /// Stores every file that has a build id in `cache`, and gives how many there were.
    pub fn unpack_into(&mut self, cache: &Cache) -> Result<usize, Error> {
        let mut count = 0;
        for extent in &self.members {
            if let Some((name, id, part)) = place(&extent.name) {
                cache.store(name, &id, part, self.reader(extent)?)?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// This moves the file's position, which is why its callers take `&mut self`.
    fn reader(&self, extent: &Extent) -> io::Result<io::Take<&File>> {
        (&self.file).seek(SeekFrom::Start(extent.offset))?;
        Ok((&self.file).take(extent.size))
    }
}

/// The bytes of a member, read as they are touched.
#[derive(Debug)]
pub struct Mapped(Mmap);

impl Mapped {
    /// Gives back the memory of the bytes read so far. They are read anew if touched again.
    pub fn release(&self) {
        // SAFETY: the mapping is a read-only view of a file, so dropping its pages does not change
        // what any borrower sees.
        let _ = unsafe { self.0.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}

impl std::ops::Deref for Mapped {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The regular files. Links are only for those who unpack with tar.
fn extents(file: &File, size: u64) -> Result<Vec<Extent>, Error> {
    let mut all = Vec::new();
    for entry in tar::Archive::new(file).entries_with_seek()? {
        let entry = entry.map_err(|error| match (&*file).stream_position() {
            Ok(position) if position >= size => Error::Truncated { size },
            _ => error.into(),
        })?;
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let offset = entry.raw_file_position();
        if offset
            .checked_add(entry.size())
            .is_none_or(|end| end > size)
        {
            return Err(Error::Truncated { size });
        }
        if all.len() == MAX_MEMBERS {
            return Err(Error::TooLarge("1,048,576 files"));
        }
        all.push(Extent {
            name: entry.path()?.into(),
            offset,
            size: entry.size(),
            modified: entry.header().mtime()?,
        });
    }
    Ok(all)
}

fn map(file: &File, extent: &Extent) -> io::Result<Mmap> {
    let len = usize::try_from(extent.size).map_err(io::Error::other)?;
    // SAFETY: the range was checked to lie in the file, and is only read. Like every reader of
    // mapped files, we rely on nobody truncating it meanwhile.
    unsafe { MmapOptions::new().offset(extent.offset).len(len).map(file) }
}

/// Reads `NAME/ID/PART`.
fn place(path: &Path) -> Option<(&Path, BuildId, Part)> {
    let part = Part::ALL
        .into_iter()
        .find(|part| path.ends_with(part.file_name()))?;
    let entry = path.parent()?;
    let id = BuildId::from_hex(entry.file_name()?.to_str()?)?;
    Some((entry.parent()?, id, part))
}
