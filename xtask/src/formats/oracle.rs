//! libtraceevent, in a process for each format, since some payloads crash it.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use perf_tracepoint::Abi;

use crate::process;

pub struct Oracle {
    libraries: PathBuf,
    loader: PathBuf,
    directory: tempfile::TempDir,
    /// The file that `libtraceevent.so.1` leads to, whose name has the release.
    pub name: String,
}

impl Oracle {
    /// Builds a driver that runs with the libraries of the Debian system at `root`.
    pub fn build(root: &Path) -> Result<Self> {
        let libraries = root.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
        let library = fs::canonicalize(libraries.join("libtraceevent.so.1"))
            .with_context(|| format!("{} has no libtraceevent", libraries.display()))?;
        let mut files = fs::read_dir(&libraries)?.flatten();
        let loader =
            files.find(|file| file.file_name().as_encoded_bytes().starts_with(b"ld-linux"));
        let directory = tempfile::tempdir()?;
        let source = process::workspace().join("xtask/src/formats/oracle.c");
        let mut compiler = Command::new("cc");
        compiler
            .arg(source)
            .arg("-ltraceevent")
            .arg("-o")
            .arg(directory.path().join("oracle"));
        process::run(&mut compiler).context("the driver needs cc and libtraceevent-dev")?;
        Ok(Self {
            loader: loader.context("the root has no dynamic loader")?.path(),
            libraries,
            directory,
            name: library
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
        })
    }

    /// The text of each record up to one that crashes it, or `None` if the format does not parse.
    pub fn print(
        &self,
        abi: Abi,
        format: &[u8],
        records: &[Vec<u8>],
    ) -> Result<Option<Vec<Vec<u8>>>> {
        let mut bytes = (abi.long_size() as u32).to_ne_bytes().to_vec();
        for part in [format]
            .into_iter()
            .chain(records.iter().map(Vec::as_slice))
        {
            bytes.extend((part.len() as u32).to_ne_bytes());
            bytes.extend(part);
        }
        let mut input = tempfile::tempfile()?;
        input.write_all(&bytes)?;
        input.rewind()?;
        let mut command = Command::new(&self.loader);
        command
            .arg("--library-path")
            .arg(&self.libraries)
            .arg(self.directory.path().join("oracle"));
        let output = command.stdin(input).output()?;
        let messages = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.code().is_none_or(|code| code == 0),
            "the driver failed: {messages}"
        );
        let Some((parsed, mut rest)) = output.stdout.split_first_chunk::<4>() else {
            return Ok(None);
        };
        let mut texts = Vec::new();
        while let Some((length, after)) = rest.split_first_chunk() {
            let text;
            (text, rest) = after.split_at(u32::from_ne_bytes(*length) as usize);
            texts.push(text.to_vec());
        }
        Ok((*parsed != [0; 4]).then_some(texts))
    }
}
