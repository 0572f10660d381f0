//! Saved copies of compressed sections, unpacked.
//!
//! Distributions compress their debug files. Unpacking the C library's takes as long as a
//! hundred thousand samples do, and nearly every recording needs it.

use std::cmp::Reverse;
use std::fs;
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::contents::crc32;
use crate::elf::{Elf, SectionBytes};
use crate::{Miss, private};

const DIRECTORY: &str = "sections";
/// A smaller section unpacks as fast as a file opens. A larger one would push out all others.
const SAVED_SIZES: RangeInclusive<usize> = 16 << 10..=32 << 20;
/// The oldest files go when all of them together are larger.
const MAX_TOTAL: u64 = 512 << 20;

/// As [`Elf::debug_section`], through the copies in `cache`.
pub(super) fn section(
    cache: Option<&Path>,
    file: &Elf,
    name: &str,
) -> Option<Result<SectionBytes, Miss>> {
    let Some(saved) = cache.and_then(|cache| Saved::new(cache, file, name)) else {
        return file.debug_section(name);
    };
    let unpack = || {
        let bytes = file.debug_section(name)?;
        // The copy only saves time.
        Some(bytes.inspect(|bytes| drop(saved.store(bytes))))
    };
    saved.load(file).map(Ok).or_else(unpack)
}

/// The file for one section: its bytes, and then their CRC-32.
struct Saved {
    dir: PathBuf,
    path: PathBuf,
}

impl Saved {
    fn new(cache: &Path, file: &Elf, name: &str) -> Option<Self> {
        let packed = file.packed_section(name)?;
        let (id, size) = (file.build_id.as_ref()?, packed.len());
        let dir = SAVED_SIZES.contains(&size).then(|| cache.join(DIRECTORY))?;
        // dwz and objcopy change the debug information of a build without changing its id.
        let path = dir.join(format!("{id}{name}-{size}-{:08x}", crc32(packed)));
        Some(Self { dir, path })
    }

    fn load(&self, file: &Elf) -> Option<SectionBytes> {
        let contents = private::open(&self.path)?;
        let (bytes, crc) = contents.split_last_chunk()?;
        let size = (crc32(bytes) == u32::from_le_bytes(*crc)).then_some(bytes.len())?;
        contents.release();
        Some(file.whole(contents.into()).range(0..size))
    }

    fn store(&self, bytes: &[u8]) -> io::Result<()> {
        private::write(&self.dir, &self.path, &[bytes, &crc32(bytes).to_le_bytes()])?;
        prune(&self.dir, MAX_TOTAL)
    }
}

/// Keeps the newest files that fit in `room` bytes.
fn prune(dir: &Path, room: u64) -> io::Result<()> {
    // Another process may be pruning too.
    let describe = |entry: io::Result<fs::DirEntry>| {
        let (entry, metadata) = entry.and_then(|it| Ok((it.path(), it.metadata()?))).ok()?;
        Some((Reverse(metadata.modified().ok()?), metadata.len(), entry))
    };
    let mut files: Vec<_> = fs::read_dir(dir)?.filter_map(describe).collect();
    files.sort();
    let mut total = 0;
    for (_, size, path) in files {
        total += size;
        if total > room {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn the_oldest_files_make_room() {
        let dir = tempfile::tempdir().unwrap();
        let paths = [3, 1, 2].map(|age| {
            let path = dir.path().join(age.to_string());
            fs::write(&path, [0; 10]).unwrap();
            let time = SystemTime::now() - Duration::from_secs(age);
            fs::File::open(&path).unwrap().set_modified(time).unwrap();
            path
        });
        prune(dir.path(), 25).unwrap();
        assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
    }
}
