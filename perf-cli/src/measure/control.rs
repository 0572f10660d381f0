//! The value of `--control`.

use std::fs::{self, File};
use std::os::unix::fs::FileTypeExt;

use anyhow::{Context, bail, ensure};
use perf_record::Control;

/// Opens `fd:CTL[,ACK]` or `fifo:CTL[,ACK]`, if there is one.
pub fn open_control(value: Option<&str>) -> anyhow::Result<Option<Control>> {
    value.map(open).transpose().context("--control")
}

fn open(value: &str) -> anyhow::Result<Control> {
    let (open, names): (fn(&str) -> _, _) = match value.split_once(':') {
        Some(("fd", numbers)) => (descriptor, numbers),
        Some(("fifo", paths)) => (fifo, paths),
        _ => bail!("`{value}` is neither fd:CTL[,ACK] nor fifo:CTL[,ACK]"),
    };
    Ok(match names.split_once(',') {
        Some((requests, answers)) => Control::new(open(requests)?, Some(open(answers)?)),
        None => Control::new(open(names)?, None),
    })
}

fn descriptor(text: &str) -> anyhow::Result<File> {
    let number = text.parse().ok();
    let number = number.with_context(|| format!("`{text}` is not a file descriptor"))?;
    super::inherited(number).with_context(|| format!("descriptor {number}"))
}

/// Opened for both directions, a FIFO neither waits for its other side nor ends with it.
fn fifo(path: &str) -> anyhow::Result<File> {
    let metadata = fs::metadata(path).with_context(|| path.to_owned())?;
    ensure!(metadata.file_type().is_fifo(), "{path}: not a FIFO");
    let opened = File::options().read(true).write(true).open(path);
    opened.with_context(|| path.to_owned())
}
