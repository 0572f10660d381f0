//! The line table of one compilation unit.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{LineProgramHeader, UnitRef};

use super::spans::Spans;
use crate::elf::SectionBytes;

type FilePath = Box<[u8]>;

#[derive(Clone, Copy)]
pub(super) struct Row {
    address: u64,
    pub file: u32,
    pub line: u32,
}

#[derive(Default)]
pub(super) struct Rows {
    rows: Vec<Row>,
    /// The addresses and the rows of each run of contiguous code.
    sequences: Vec<(Range<u64>, Range<usize>)>,
    by_address: Spans,
    /// By number in the table's header. Most are never asked for.
    paths: Box<[OnceLock<Option<FilePath>>]>,
}

impl Rows {
    /// Runs the unit's line program. Sequences that start below `floor` are of discarded code.
    pub fn read(unit: &gimli::Unit<SectionBytes>, floor: u64) -> gimli::Result<Self> {
        let (mut table, mut first) = (Self::default(), 0);
        let Some(program) = unit.line_program.clone() else {
            return Ok(table);
        };
        // Before DWARF 5, files count from 1.
        table.paths = vec![OnceLock::new(); program.header().file_names().len() + 1].into();
        let mut program = program.rows();
        while let Some((_, row)) = program.next_row()? {
            if row.end_sequence() {
                table.end_sequence(first, row.address(), floor);
                first = table.rows.len();
                continue;
            }
            table.add(first, row);
        }
        table.rows.shrink_to_fit();
        table.by_address = Spans::new(table.ranges().zip(0..).collect());
        Ok(table)
    }

    /// Keeps the last row for each address, and only if it changes the line.
    fn add(&mut self, first: usize, row: &gimli::LineRow) {
        let row = Row {
            address: row.address(),
            file: row.file_index().try_into().unwrap_or(u32::MAX),
            line: row.line().map_or(0, |line| line.get() as u32),
        };
        if (self.rows[first..].last()).is_some_and(|last| last.address == row.address) {
            self.rows.pop();
        }
        let differs = |last: &Row| (last.file, last.line) != (row.file, row.line);
        if self.rows[first..].last().is_none_or(differs) {
            self.rows.push(row);
        }
    }

    fn end_sequence(&mut self, first: usize, end: u64, floor: u64) {
        match self.rows.get(first).filter(|row| row.address >= floor) {
            Some(row) => (self.sequences).push((row.address..end, first..self.rows.len())),
            None => self.rows.truncate(first),
        }
    }

    /// The addresses that have lines.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.sequences.iter().map(|(range, _)| range.clone())
    }

    pub fn get(&self, address: u64) -> Option<Row> {
        let (_, rows) = &self.sequences[self.by_address.get(address)?];
        let rows = &self.rows[rows.clone()];
        let after = rows.partition_point(|row| row.address <= address);
        Some(rows[after.checked_sub(1)?])
    }

    /// The path of the file with this number in the unit that the rows were read from.
    pub fn path(&self, unit: UnitRef<'_, SectionBytes>, file: u32) -> Option<&[u8]> {
        let header = unit.unit.line_program.as_ref()?.header();
        let path = self.paths.get(file as usize)?;
        path.get_or_init(|| full_path(unit, header, file))
            .as_deref()
    }
}

fn full_path(
    unit: UnitRef<'_, SectionBytes>,
    header: &LineProgramHeader<SectionBytes>,
    file: u32,
) -> Option<FilePath> {
    let file = header
        .file(file.into())
        .filter(|_| file > 0 || header.version() >= 5)?;
    let text = |value| unit.attr_string(value).ok();
    // The first directory is that of the compilation, and the others may be relative to it.
    let base = unit
        .comp_dir
        .clone()
        .filter(|_| file.directory_index() != 0);
    let directory = file.directory(header).and_then(text);
    let name = text(file.path_name())?;
    let mut path = Vec::new();
    for part in base.iter().chain(&directory).chain([&name]) {
        if part.starts_with(b"/") {
            path.clear();
        } else if path.last().is_some_and(|last| *last != b'/') {
            path.push(b'/');
        }
        path.extend_from_slice(part);
    }
    Some(path.into())
}
