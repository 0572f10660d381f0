//! `archive --unpack`, for tools that cannot read an archive where it lies.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use bstr::ByteSlice;
use perf_buildid::archive::Archive;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::context::Context;
use crate::fatal::Scratch;
use crate::input::InputArgs;
use crate::{buildid_cache, terminal};

pub fn run(context: &Context, input: &InputArgs) -> anyhow::Result<()> {
    let path = input
        .input
        .clone()
        .map_or_else(only_archive_here, |path| Ok(path.into()))?;
    let (mut archive, cache) = (super::open(&path)?, buildid_cache::cache(context)?);
    let count = archive
        .unpack_into(&cache)
        .with_context(|| path.display().to_string())?;
    for item in archive.items().filter(|item| item.key.id.is_none()) {
        let name = item.key.name.as_bstr();
        terminal::message(format_args!(
            "warning: the recording has no build id for {name}: read it with --archive or -i"
        ));
    }
    let mut out = context.unpaged_output()?;
    writeln!(out, "files in {}: {count}", cache.root().display())?;
    if archive.recording_time().is_some() {
        writeln!(
            out,
            "recording: {}",
            place_recording(&mut archive)?.display()
        )?;
    }
    Ok(out.finish()?)
}

fn place_recording(archive: &mut Archive) -> anyhow::Result<PathBuf> {
    let scratch = Scratch::within(".".as_ref()).context("the current directory")?;
    let copy = archive
        .unpack_recording(scratch.path())?
        .unwrap_or_default();
    let name = PathBuf::from(copy.file_name().unwrap_or_default());
    let renamed = renameat_with(CWD, &copy, CWD, &name, RenameFlags::NOREPLACE);
    if renamed == Err(Errno::EXIST) {
        let name = name.display();
        bail!("{name} is here already: move it, or read the archive's recording with -i");
    }
    renamed
        .map_err(std::io::Error::from)
        .with_context(|| name.display().to_string())?;
    Ok(name)
}

fn only_archive_here() -> anyhow::Result<PathBuf> {
    let is_archive =
        |path: &Path| perf_buildid::open_regular(path).is_ok_and(|file| Archive::recognizes(&file));
    let names = fs::read_dir(".")?
        .flatten()
        .map(|child| PathBuf::from(child.file_name()));
    let mut found: Vec<PathBuf> = names.filter(|name| is_archive(name)).collect();
    match found.len() {
        1 => Ok(found.remove(0)),
        count => bail!("there are {count} archives here: name the one to unpack"),
    }
}
