//! Source files, and the choice of the lines that go between instructions.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::{Instruction, Options, SourceText};

/// Larger files are left out. SQLite's amalgamation has 9 MiB.
const MAX_FILE: u64 = 64 << 20;
/// Longer lines are cut, since minified code would repeat a whole file for each instruction.
const MAX_LINE: usize = 1024;
const CONTEXT: u32 = 5;

struct File {
    text: Vec<u8>,
    /// Where each line begins, and then where the last ends.
    starts: Vec<u32>,
}

impl File {
    fn read(path: &Path) -> Option<Self> {
        let file = perf_buildid::open_regular(path).ok()?;
        // The files of /proc claim to be empty, and reading some of them blocks.
        let size = Some(file.metadata().ok()?.len()).filter(|size| *size <= MAX_FILE)?;
        let mut text = Vec::new();
        file.take(size).read_to_end(&mut text).ok()?;
        Some(Self::new(text))
    }

    fn new(text: Vec<u8>) -> Self {
        let body = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text);
        let mut end = (text.len() - body.len()) as u32;
        let mut starts = vec![end];
        for line in body.lines_with_terminator() {
            end += line.len() as u32;
            starts.push(end);
        }
        Self { text, starts }
    }

    fn line(&self, number: u32) -> Option<SourceText> {
        let end = *self.starts.get(number as usize)?;
        let start = self.starts[number.checked_sub(1)? as usize];
        let text = self.text[start as usize..end as usize].trim_ascii_end();
        Some(SourceText {
            number,
            text: text[..text.len().min(MAX_LINE)].into(),
        })
    }
}

/// The files that were asked for so far, by the paths that their compilers knew.
#[derive(Default)]
pub(crate) struct Files(Mutex<HashMap<SourcePath, Option<Arc<File>>>>);

type SourcePath = Arc<[u8]>;

/// What one listing has shown of one file.
struct Shown {
    file: Option<Arc<File>>,
    last: u32,
    highest: u32,
}

impl Files {
    fn get(&self, path: &SourcePath, options: &Options) -> Option<Arc<File>> {
        let read = || {
            let path = relocated(Path::new(OsStr::from_bytes(path)), options);
            let relative = path.strip_prefix("/").unwrap_or(&path);
            let under_root = (options.source_root.as_ref()).map(|root| root.join(relative));
            let mut paths = under_root.iter().chain([&path]);
            paths.find_map(|path| File::read(path)).map(Arc::new)
        };
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        files.entry(Arc::clone(path)).or_insert_with(read).clone()
    }

    /// Gives instructions that have their lines their source.
    pub fn interleave(&self, instructions: &mut [Instruction], options: &Options) {
        let mut files: HashMap<Arc<[u8]>, Shown> = HashMap::default();
        for instruction in instructions {
            let Some((path, number)) = &instruction.line else {
                continue;
            };
            let shown = files.entry(Arc::clone(path)).or_insert_with(|| Shown {
                file: self.get(path, options),
                last: 0,
                highest: 0,
            });
            if let Some(file) = shown.file.as_ref().filter(|_| shown.last != *number) {
                let unseen = shown.highest.saturating_add(1).min(*number);
                let first = number.saturating_sub(CONTEXT).max(unseen);
                instruction.source = (first..=*number).filter_map(|it| file.line(it)).collect();
                (shown.last, shown.highest) = (*number, shown.highest.max(*number));
            }
        }
    }
}

/// As in objdump, only absolute paths move, and they always keep their file names.
fn relocated(path: &Path, options: &Options) -> PathBuf {
    let (Some(prefix), Ok(relative)) = (&options.prefix, path.strip_prefix("/")) else {
        return path.into();
    };
    let directories = relative.components().count().saturating_sub(1);
    let kept = (relative.components()).skip(options.prefix_strip.min(directories));
    prefix.join(kept.collect::<PathBuf>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_a_byte_order_mark_are_no_part_of_a_line() {
        let file = File::new(b"\xef\xbb\xbfone\r\n\r\n\tthree".into());
        let text = |number| file.line(number).map(|line| line.text.to_string());
        let expected = [None, Some("one"), Some(""), Some("\tthree"), None];
        assert_eq!(
            [0, 1, 2, 3, 4].map(text),
            expected.map(|it| it.map(String::from))
        );
    }

    #[test]
    fn a_prefix_replaces_leading_directories() {
        let moved = |path: &str, prefix_strip| {
            let options = Options {
                prefix: Some("/new".into()),
                prefix_strip,
                ..Options::default()
            };
            relocated(Path::new(path), &options)
        };
        assert_eq!(moved("/a/b/c.c", 1), Path::new("/new/b/c.c"));
        assert_eq!(moved("/a/b/c.c", 9), Path::new("/new/c.c"));
        assert_eq!(moved("b/c.c", 1), Path::new("b/c.c"));
    }
}
