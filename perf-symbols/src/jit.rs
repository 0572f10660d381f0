//! `/tmp/perf-PID.map`: a line of start, size and name for each piece of generated code.

use std::io::Read;
use std::path::Path;

use crate::table::{Builder, Entry};
use crate::text::{for_each_line, hex_field};
use crate::{Dialect, Miss, SymbolTable};

pub(crate) fn read(path: &Path) -> Result<SymbolTable, Miss> {
    let file = perf_buildid::open_regular(path).map_err(|error| Miss::io(path, &error))?;
    parse_all(file, path)
}

pub(crate) fn parse_all(file: impl Read, path: &Path) -> Result<SymbolTable, Miss> {
    let mut builder = Builder::new(Dialect::default(), false);
    for_each_line(file, path, |line, is_ended| match parse(line) {
        Some((entry, name)) if !is_ended && builder.has_longer_name(entry.start, name) => Ok(()),
        Some((entry, name)) => builder.push_named(entry, name).map_err(|f| f.miss(path)),
        // A runtime that is still writing leaves a torn line, which spoils no other.
        None => Ok(()),
    })?;
    if builder.is_empty() {
        return Err(Miss::Stripped { path: path.into() });
    }
    Ok(builder.finish_latest_wins())
}

fn parse(line: &[u8]) -> Option<(Entry, &[u8])> {
    let (start, rest) = hex_field(line)?;
    let (size, name) = hex_field(rest)?;
    (!name.is_empty()).then(|| (Entry::function(start, size, 0), name))
}
