//! The text of source lines, for `-F srccode`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use foldhash::HashMap;
use perf_session::{Images, Line, TextId};
use perf_symbols::SourceFile;

use crate::text::cells::Put;

/// The files are forgotten when they hold this much.
const MAX_KEPT: usize = 256 << 20;

/// A file that cannot be read has no lines.
pub fn read(path: &[u8]) -> SourceFile {
    SourceFile::read(OsStr::from_bytes(path).as_ref()).unwrap_or_default()
}

/// Prints each thread's line whenever it is not the one printed last.
#[derive(Default)]
pub struct Listing {
    files: HashMap<TextId, SourceFile>,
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
            let file = read(images.text(line.file));
            self.kept += file.size();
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
