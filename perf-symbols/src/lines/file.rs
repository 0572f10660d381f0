//! The text of a source file, by line.

use std::io::Read;
use std::path::Path;

use crate::text::BYTE_ORDER_MARK;

/// SQLite's amalgamation has 9 MiB.
const MAX_SIZE: u64 = 64 << 20;

/// The lines of a source file. The default has none.
#[derive(Debug, Default)]
pub struct SourceFile {
    text: Vec<u8>,
    /// Where each line begins, and then where the last ends.
    starts: Vec<u32>,
}

impl SourceFile {
    /// Reads a regular file of at most 64 MiB.
    pub fn read(path: &Path) -> Option<Self> {
        let file = perf_buildid::open_regular(path).ok()?;
        // The files of /proc claim to be empty, and reading some of them blocks.
        let size = Some(file.metadata().ok()?.len()).filter(|size| *size <= MAX_SIZE)?;
        let mut text = Vec::new();
        file.take(size).read_to_end(&mut text).ok()?;
        Some(Self::new(text))
    }

    fn new(text: Vec<u8>) -> Self {
        let body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text);
        let mut starts = vec![(text.len() - body.len()) as u32];
        starts.extend(memchr::memchr_iter(b'\n', &text).map(|end| end as u32 + 1));
        starts.push(text.len() as u32);
        starts.dedup();
        Self { text, starts }
    }

    /// The line with this number, counted from 1, without its ending.
    pub fn line(&self, number: u32) -> Option<&[u8]> {
        let end = *self.starts.get(number as usize)?;
        let start = self.starts[number.checked_sub(1)? as usize];
        let line = &self.text[start as usize..end as usize];
        let bare = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n"));
        Some(bare.unwrap_or(line))
    }

    /// The bytes of memory that it takes.
    pub fn size(&self) -> usize {
        self.text.len() + size_of_val(&self.starts[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_a_byte_order_mark_are_no_part_of_a_line() {
        for ending in ["", "\n"] {
            let file = SourceFile::new(format!("\u{feff}one\r\n\r\n\tthree{ending}").into());
            let expected = [None, Some("one"), Some(""), Some("\tthree"), None];
            assert_eq!(
                [0, 1, 2, 3, 4].map(|number| file.line(number)),
                expected.map(|line| line.map(str::as_bytes))
            );
        }
    }
}
