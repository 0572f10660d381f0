//! The source lines of a function, and the faults in what compilers write of them.

use std::ops::Range;

use gimli::Reader;

use super::records::{Fields, Header};
use super::{JitFunction, Parts};

/// perf once needed the size of an ELF header added to each address. V8 and LLVM still add it.
const OLD_SHIFT: u64 = 0x40;
const SAME_FILE: &[u8] = b"\xff";
/// A record may be padded to a multiple of eight bytes.
const MAX_PADDING: usize = 7;

/// The start of a run of instructions that come from one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JitLine<'a> {
    /// The distance from the start of the function.
    pub offset: u64,
    /// The source file. It is empty if the dump does not tell.
    pub file: &'a [u8],
    /// The line, from 1.
    pub line: u32,
}

/// A line, with the place of its file's name in the dump.
pub(super) struct Row {
    offset: u64,
    file: Range<usize>,
    line: u32,
}

/// A compiler that shifts its lines has none before the shift and, V8 apart, some right at it.
pub(super) fn shift(file: &[u8], header: &Header, functions: &[Parts]) -> u64 {
    let first_offset = |parts: &Parts| {
        let mut fields = Fields::new(&file[parts.lines.clone()?], header.endian);
        fields.read_u64().ok().filter(|count| *count > 0)?;
        fields.read_u64().ok()?.checked_sub(parts.address)
    };
    match functions.iter().filter_map(first_offset).min() {
        Some(OLD_SHIFT) => OLD_SHIFT,
        Some(OLD_SHIFT..) if header.is_v8 => OLD_SHIFT,
        _ => 0,
    }
}

impl<'a> JitFunction<'a> {
    /// Its lines, in order of offset.
    pub fn lines(&self) -> Vec<JitLine<'a>> {
        let table = self.parts.lines.clone().unwrap_or_default();
        let mut rest = Fields::new(&self.dump.contents[table], self.dump.header.endian);
        let mut lines: Vec<JitLine<'a>> = Vec::new();
        for left in (0..rest.read_u64().unwrap_or(0)).rev() {
            let Some(mut line) = self.next_line(&mut rest, left == 0) else {
                break;
            };
            if line.file == SAME_FILE {
                line.file = lines.last().map_or(&[], |last| last.file);
            }
            lines.push(line);
        }
        lines.retain(|line| line.offset < self.code.len() as u64);
        lines.sort_by_key(|line| line.offset);
        lines
    }

    /// The line of the instruction at this distance from the start.
    pub fn line_at(&self, offset: u64) -> Option<JitLine<'a>> {
        let contents = &self.dump.contents;
        let row = |JitLine { offset, file, line }: JitLine<'_>| {
            let start = file
                .first()
                .and_then(|first| contents.element_offset(first));
            let file = start.map_or(0..0, |start| start..start + file.len());
            Row { offset, file, line }
        };
        let rows = self
            .parts
            .rows
            .get_or_init(|| self.lines().into_iter().map(row).collect());
        let row = rows[..rows.partition_point(|row| row.offset <= offset)].last()?;
        Some(JitLine {
            offset: row.offset,
            file: &contents[row.file.clone()],
            line: row.line,
        })
    }

    fn read_offset(&self, fields: &mut Fields<'_>) -> Option<u64> {
        let from_start = fields.read_u64().ok()?.wrapping_sub(self.parts.address);
        Some(from_start.wrapping_sub(self.dump.line_shift))
    }

    fn next_line(&self, rest: &mut Fields<'a>, is_last: bool) -> Option<JitLine<'a>> {
        let offset = self.read_offset(rest)?;
        let (line, _column) = (rest.read_u32().ok()?, rest.read_u32().ok()?);
        let name = rest.slice();
        let mut file = rest.read_null_terminated_slice().ok()?.slice();
        // In place of a file's name, V8 11 writes as many bytes of the object that holds it, zeros
        // included. The next entry is then known only by its address.
        let has_ended = |rest: &Fields<'_>| match is_last {
            true => rest.len() <= MAX_PADDING,
            false => self.starts_entry(*rest),
        };
        if self.dump.header.is_v8 && (!has_ended(rest) || is_junk(file)) {
            while !rest.is_empty() && (is_last || !has_ended(rest)) {
                rest.skip(1).ok()?;
            }
            let room = name.len() - rest.len() - 1;
            let least = room.saturating_sub(if is_last { MAX_PADDING } else { 0 });
            let fitting = (least..=room).filter_map(|size| script_in(self.name, size));
            // Where padding hides the size and the name has spaces, a whole path is the likeliest.
            file = fitting
                .max_by_key(|it| it.starts_with(b"/"))
                .unwrap_or_default();
        }
        Some(JitLine { offset, file, line })
    }

    fn starts_entry(&self, mut rest: Fields<'_>) -> bool {
        let offset = self.read_offset(&mut rest);
        offset.is_some_and(|offset| offset <= self.code.len() as u64)
    }
}

fn is_junk(name: &[u8]) -> bool {
    name.iter().any(u8::is_ascii_control) || str::from_utf8(name).is_err()
}

/// The script in a name such as `JS:*main /srv/a.js:7:2`, if it has this size.
fn script_in(function: &[u8], size: usize) -> Option<&[u8]> {
    let stem = function.rsplitn(3, |byte| *byte == b':').nth(2)?;
    let (before, script) = stem.split_at(stem.len().checked_sub(size)?);
    before.ends_with(b" ").then_some(script)
}
