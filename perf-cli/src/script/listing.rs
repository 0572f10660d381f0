//! The text of source lines, for `-F srccode`.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use foldhash::HashMap;
use perf_session::{Images, Line, TextId};

use super::put::Put;

/// Nothing is read past this point of a file.
const MAX_FILE: u64 = 64 << 20;
/// The files are forgotten when they hold this much.
const MAX_KEPT: usize = 256 << 20;

/// A source file. One that cannot be read has no lines.
#[derive(Default)]
pub struct File {
    text: Vec<u8>,
    starts: Vec<u32>,
}

impl File {
    pub fn read(path: &[u8]) -> Option<Self> {
        let file = perf_buildid::open_regular(OsStr::from_bytes(path).as_ref()).ok()?;
        let mut text = Vec::new();
        file.take(MAX_FILE).read_to_end(&mut text).ok()?;
        let later = text.find_iter("\n").map(|end| end as u32 + 1);
        let starts = [0].into_iter().chain(later).collect();
        Some(Self { text, starts })
    }

    pub fn line(&self, number: u32) -> Option<&[u8]> {
        let start = *self.starts.get(number.checked_sub(1)? as usize)?;
        self.text[start as usize..].lines().next()
    }
}

/// Prints each thread's line whenever it is not the one printed last.
#[derive(Default)]
pub struct Listing {
    files: HashMap<TextId, File>,
    kept: usize,
    /// By the id of the task.
    last: HashMap<u32, Line>,
}

impl Listing {
    pub fn put(&mut self, images: &Images, task: u32, line: Line, out: &mut Vec<u8>) {
        if self.last.get(&task) == Some(&line) {
            return;
        }
        if self.kept > MAX_KEPT {
            (self.files, self.kept) = Default::default();
        }
        let file = self.files.entry(line.file).or_insert_with(|| {
            let file = File::read(images.text(line.file)).unwrap_or_default();
            self.kept += file.text.len() + size_of_val(&file.starts[..]);
            file
        });
        if let Some(text) = file.line(line.number) {
            let mut number = itoa::Buffer::new();
            out.put(b"|").left(number.format(line.number).as_bytes(), 8);
            out.put(b" ").put(text).put(b"\n");
            self.last.insert(task, line);
        }
    }
}
