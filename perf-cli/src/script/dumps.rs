//! `--per-event-dump`: a file for each event, which appears only when it is complete.

use std::ffi::OsStr;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use bstr::ByteSlice;

use super::layout::Layout;
use crate::rewrite::Staged;

struct Dump {
    path: PathBuf,
    file: BufWriter<Staged>,
    bytes: usize,
    samples: u64,
}

/// The files, and which of them each event goes to. Events of one name share theirs.
pub struct Dumps {
    files: Vec<Dump>,
    by_event: Vec<usize>,
}

impl Dumps {
    pub fn create(recording: &Path, layouts: &[Layout]) -> anyhow::Result<Self> {
        let mut dumps = Self {
            files: Vec::new(),
            by_event: Vec::new(),
        };
        for layout in layouts {
            let mut path = recording.components().as_path().as_os_str().to_owned();
            // The name comes from the recording, and must not lead to another directory.
            path.push(OsStr::from_bytes(
                &[b".", &layout.name.replace("/", "_")[..], b".dump"].concat(),
            ));
            let known = dumps.files.iter().position(|dump| dump.path == path);
            dumps.by_event.push(known.unwrap_or(dumps.files.len()));
            if known.is_none() {
                dumps.files.push(Dump::create(path.into())?);
            }
        }
        Ok(dumps)
    }

    pub fn write(&mut self, event: usize, text: &[u8]) -> anyhow::Result<()> {
        let index = self
            .by_event
            .get(event)
            .context("an event was described after the first sample")?;
        let dump = &mut self.files[*index];
        dump.bytes += text.len();
        dump.samples += u64::from(!text.is_empty());
        dump.file
            .write_all(text)
            .with_context(|| dump.path.display().to_string())
    }

    pub fn finish(self, out: &mut impl Write) -> anyhow::Result<()> {
        for Dump {
            path,
            file,
            bytes,
            samples,
        } in self.files
        {
            let persist = || -> io::Result<_> { file.into_inner()?.commit(None) };
            let (name, megabytes) = (path.display(), bytes as f64 / f64::from(1 << 20));
            persist().with_context(|| name.to_string())?;
            writeln!(
                out,
                "[ perf script: Wrote {megabytes:.3} MB {name} ({samples} samples) ]"
            )?;
        }
        Ok(())
    }
}

impl Dump {
    fn create(path: PathBuf) -> anyhow::Result<Self> {
        let file = Staged::shared(path.clone());
        let file = BufWriter::new(file.with_context(|| path.display().to_string())?);
        Ok(Self {
            path,
            file,
            bytes: 0,
            samples: 0,
        })
    }
}
