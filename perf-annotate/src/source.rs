//! Source files, and the choice of the lines that go between instructions.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use perf_symbols::SourceFile;

use crate::{Instruction, Options, SourceText};

/// Longer lines are cut, since minified code would repeat a whole file for each instruction.
const MAX_LINE: usize = 1024;
const CONTEXT: u32 = 5;

fn line_of(file: &SourceFile, number: u32) -> Option<SourceText> {
    let text = file.line(number)?.trim_ascii_end();
    Some(SourceText {
        number,
        text: text[..text.len().min(MAX_LINE)].into(),
    })
}

/// The files that were asked for so far, by the paths that their compilers knew.
#[derive(Default)]
pub(crate) struct Files(Mutex<HashMap<SourcePath, Option<Arc<SourceFile>>>>);

type SourcePath = Arc<[u8]>;

/// What one listing has shown of one file.
struct Shown {
    file: Option<Arc<SourceFile>>,
    last: u32,
    highest: u32,
}

impl Files {
    fn get(&self, path: &SourcePath, options: &Options) -> Option<Arc<SourceFile>> {
        let read = || {
            let path = relocated(Path::new(OsStr::from_bytes(path)), options);
            let relative = path.strip_prefix("/").unwrap_or(&path);
            let under_root = (options.source_root.as_ref()).map(|root| root.join(relative));
            let mut paths = under_root.iter().chain([&path]);
            paths.find_map(|path| SourceFile::read(path)).map(Arc::new)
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
                instruction.source = (first..=*number)
                    .filter_map(|it| line_of(file, it))
                    .collect();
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
