//! Files in the user's cache directory, which only that user may read or have written.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use crate::contents::Contents;

/// Maps a file, unless it is somebody else's.
pub(crate) fn open(path: &Path) -> Option<Contents> {
    let file = perf_buildid::open_regular(path).ok()?;
    let is_ours = file.metadata().ok()?.uid() == rustix::process::geteuid().as_raw();
    is_ours.then(|| Contents::map(&file).ok())?
}

/// Writes a file in `dir`, whole or not at all.
pub(crate) fn write(dir: &Path, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    // A temporary file starts with mode 0600.
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.persist(path)?;
    Ok(())
}
