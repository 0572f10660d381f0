//! Where text is written, if not to standard output.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context as _, bail, ensure};

use super::staged::Staged;
use crate::context::Context;
use crate::input::InputArgs;
use crate::terminal::Output;

/// What becomes of a file that is in the way.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Refused,
    Replaced,
}

/// A file that appears once it is committed, or else a device or pipe.
pub struct TextFile {
    name: String,
    staged: Option<Staged>,
}

impl TextFile {
    /// Prepares `path`, where `-` is standard output, and gives the way to write to it.
    pub fn create(
        path: &Path,
        existing: Existing,
        input: &InputArgs,
        context: &Context,
    ) -> anyhow::Result<(Self, Output)> {
        let name = path.display().to_string();
        let (file, staged) = open(path, existing, input).with_context(|| name.clone())?;
        let output = Output::to(file, None, context.progress.clone());
        Ok((Self { name, staged }, output))
    }

    /// Makes or replaces a file whose text does not come from a recording.
    pub fn write(path: &Path, text: &[u8], context: &Context) -> anyhow::Result<()> {
        let no_input = InputArgs::default();
        let (file, mut output) = Self::create(path, Existing::Replaced, &no_input, context)?;
        let written = output.write_all(text).and_then(|()| output.finish());
        written.with_context(|| file.name.clone())?;
        file.commit()
    }

    /// Fails if writing to `path` would destroy a further input.
    #[cfg(feature = "parquet")]
    pub fn protect(path: &Path, input: &InputArgs) -> anyhow::Result<()> {
        let old = path.metadata().ok().filter(|old| old.is_file());
        let safe = old.map_or(Ok(()), |old| refuse_recording(path, &old, input));
        safe.with_context(|| path.display().to_string())
    }

    /// Brings out a full disk now, and not in `commit`.
    #[cfg(feature = "parquet")]
    pub fn sync(&self) -> io::Result<()> {
        (self.staged.as_ref()).map_or(Ok(()), |staged| staged.file().sync_all())
    }

    /// Call it after `Output::finish`.
    pub fn commit(self) -> anyhow::Result<()> {
        let committed = self.staged.map_or(Ok(()), |staged| staged.commit(None));
        committed.context(self.name)
    }
}

fn open(
    path: &Path,
    existing: Existing,
    input: &InputArgs,
) -> anyhow::Result<(File, Option<Staged>)> {
    let stream = match path.to_str() {
        Some("-" | "/dev/stdout") => Some(io::stdout().as_fd().try_clone_to_owned()?),
        Some("/dev/stderr") => Some(io::stderr().as_fd().try_clone_to_owned()?),
        _ => None,
    };
    if let Some(stream) = stream {
        return Ok((stream.into(), None));
    }
    let path = match path.metadata() {
        Ok(old) if old.is_dir() => bail!("it is a directory"),
        Ok(old) if !old.is_file() => return Ok((File::options().write(true).open(path)?, None)),
        Ok(old) => {
            refuse_recording(path, &old, input)?;
            ensure!(
                existing == Existing::Replaced,
                "it exists (use -f to overwrite it)"
            );
            path.canonicalize()?
        }
        Err(_) => path.into(),
    };
    let staged = Staged::shared(path)?;
    Ok((staged.file().try_clone()?, Some(staged)))
}

fn refuse_recording(path: &Path, old: &std::fs::Metadata, input: &InputArgs) -> anyhow::Result<()> {
    let input = input.path().unwrap_or_else(|| "/dev/stdin".into());
    let is_old = |file: std::fs::Metadata| (file.dev(), file.ino()) == (old.dev(), old.ino());
    let path = path.canonicalize()?;
    let holds = |directory: std::path::PathBuf| path.starts_with(directory);
    ensure!(
        !input.metadata().is_ok_and(is_old) && !input.canonicalize().is_ok_and(holds),
        "it is the recording"
    );
    Ok(())
}
