//! The look-up of one address.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gimli::{Dwarf, SectionId, UnitRef};
use perf_buildid::Part;
use perf_buildid::archive::{Builder, Item, Key};

use super::functions::{Functions, Scope};
use super::index::Index;
use super::placement::Placement;
use super::rows::Rows;
use super::saved;
use super::source::Finder;
use super::split::{Packages, Split};
use super::units::{Units, section};
use super::{SourceFrame, SourceLine};
use crate::Miss;
use crate::binary::Origin;
use crate::elf::{Elf, MODULE_BASE, SectionBytes};

/// What has been read of one compilation unit.
#[derive(Default)]
struct Parts {
    rows: OnceLock<Option<Rows>>,
    split: OnceLock<Option<Box<Split>>>,
    functions: OnceLock<Option<Functions>>,
}

/// The source lines and inlined calls of one binary, module or kernel.
///
/// Damage costs only the part that it is in, and is reported by [`fault`](Self::fault).
pub struct LineTable {
    finder: Finder,
    placement: Placement,
    demangles: bool,
    /// The lowest address of code. Linkers move what they discard below it.
    floor: u64,
    units: Units,
    supplement: Option<Units>,
    supplement_file: Option<(Key, PathBuf)>,
    packages: Packages,
    index: Index,
    parts: Box<[OnceLock<Box<Parts>>]>,
    fault: Mutex<Option<Miss>>,
}

impl LineTable {
    /// As [`SymbolTable::changed_file`](crate::SymbolTable::changed_file).
    pub fn changed_file(&self) -> Option<&std::path::Path> {
        self.finder.file.contents.changed_file()
    }

    pub(super) fn new(finder: Finder, placement: Placement, demangles: bool) -> Result<Self, Miss> {
        let (file, is_module) = (&finder.file, matches!(placement, Placement::Module));
        let mut dwarf = load(file, is_module, finder.cache())?;
        let supplement = finder.supplement().map(|found| {
            let (key, file) = found?;
            Ok((
                Units::new(load(&file, false, finder.cache())?),
                (key, file.path),
            ))
        });
        let fault = (supplement.as_ref()).and_then(|found| found.as_ref().err().cloned());
        let (supplement, supplement_file) = supplement.and_then(Result::ok).unzip();
        dwarf.sup = supplement.as_ref().map(|units| Arc::clone(&units.dwarf));
        let first_code = file
            .code_sections()
            .map(|(addresses, _)| addresses.start)
            .min();
        let floor = if is_module {
            MODULE_BASE
        } else {
            first_code.unwrap_or(0)
        };
        let units = Units::new(dwarf);
        let cut =
            (units.damage).map(|error| Miss::corrupt(&file.path, format!(".debug_info: {error}")));
        let index = Index::new(&units, floor);
        file.contents.release();
        Ok(Self {
            finder,
            placement,
            demangles,
            floor,
            parts: (0..units.len()).map(|_| OnceLock::new()).collect(),
            units,
            supplement,
            supplement_file,
            packages: Packages::default(),
            index,
            fault: Mutex::new(cut.or(fault)),
        })
    }

    /// The file that holds the debug information.
    pub fn path(&self) -> &Path {
        &self.finder.file.path
    }

    /// The line that the code at an address came from.
    pub fn line(&self, address: u64) -> Option<SourceLine<'_>> {
        self.find(address)?.line()
    }

    /// The functions that are running at an address, from the innermost that was inlined to the
    /// one that holds the code. Code that only has a line gives one frame without a name.
    pub fn frames(&self, address: u64) -> Vec<SourceFrame<'_>> {
        let Some(found) = self.find(address) else {
            return Vec::new();
        };
        let (mut line, mut frames) = (found.line(), Vec::new());
        found.each_scope(|scope, function| {
            frames.push(SourceFrame {
                line,
                ..self.frame(function)
            });
            line = (scope.call_file).and_then(|file| found.source_line(file, scope.call_line));
        });
        if frames.is_empty() && line.is_some() {
            frames.push(SourceFrame {
                line,
                ..self.frame(None)
            });
        }
        frames
    }

    /// As [`frames`](Self::frames), but without lines, which saves reading their tables.
    pub fn functions(&self, address: u64) -> Vec<SourceFrame<'_>> {
        self.functions_span(address).0
    }

    /// As [`functions`](Self::functions), with some addresses around that have the same answer.
    pub fn functions_span(&self, address: u64) -> (Vec<SourceFrame<'_>>, RangeInclusive<u64>) {
        let (mut frames, mut same) = (Vec::new(), 0..=u64::MAX);
        let Some(linked) = self.placement.linked(address) else {
            return (frames, address..=address);
        };
        if let Some(found) = self.find(address) {
            found.each_scope(|_, function| frames.push(self.frame(function)));
            if let Some(Some(functions)) = found.parts.functions.get() {
                functions.narrow(linked, &mut same);
            }
        }
        self.index.narrow(linked, &mut same);
        let first = address.saturating_sub(linked - same.start());
        let last = address.saturating_add(same.end() - linked);
        (frames, self.placement.within_segment(address, first..=last))
    }

    /// Damage, or a missing `.dwo` or dwz file, that a look-up has met so far. Which of several
    /// is given does not depend on the order of the look-ups.
    pub fn fault(&self) -> Option<Miss> {
        let fault = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
        fault.clone()
    }

    /// Adds the files that it needs beyond those of [`Binary::pack`](crate::Binary::pack). Any that cannot be found
    /// becomes its [`fault`](Self::fault).
    pub fn pack(&self, archive: &mut Builder) {
        let own = (self.finder.key.clone()).map(|key| (key, self.path().into()));
        let mut files: BTreeMap<Key, PathBuf> = own.into_iter().collect();
        let units = (0..self.units.len()).filter_map(|index| self.units.read(index).ok());
        for (id, unit) in units.filter_map(|unit| Some((unit.dwo_id?, unit))) {
            let skeleton = unit.unit_ref(&self.units.dwarf);
            match self.packages.find(&self.finder, skeleton, id) {
                Ok(split) => drop(files.insert(split.key, split.path)),
                Err(miss) => self.note(miss),
            }
        }
        let mut add = |key: &Key, path: &Path, place| {
            let mut item = Item::new(key.clone(), char::from(Origin::Itself as u8), path);
            item.symbols = Some(archive.add_file(crate::archived::source(path), place));
            archive.add_item(item);
        };
        if let Some((key, path)) = &self.supplement_file {
            // Binaries share it, and a file with a place is stored only once.
            add(
                key,
                path,
                (key.id.as_ref()).map(|id| (Path::new("[dwz]"), id, Part::Debug)),
            );
        }
        files.iter().for_each(|(key, path)| add(key, path, None));
    }

    fn frame<'a>(&self, function: Option<&'a [u8]>) -> SourceFrame<'a> {
        SourceFrame {
            function,
            line: None,
            demangles: self.demangles,
        }
    }

    fn note(&self, miss: Miss) {
        let mut fault = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
        if (fault.as_ref()).is_none_or(|known| miss.to_string() < known.to_string()) {
            *fault = Some(miss);
        }
    }

    fn note_damage(&self, path: &Path, unit: usize, error: gimli::Error) {
        let offset = self.units.offset(unit);
        self.note(Miss::corrupt(path, format!("unit at {offset:#x}: {error}")));
    }

    fn find(&self, address: u64) -> Option<Found<'_>> {
        let address = self.placement.linked(address)?;
        let damaged = |unit, error| self.note_damage(self.path(), unit, error);
        let index = self.index.get(&self.units, address, damaged)?;
        let unit = self.units.get(index);
        Some(Found {
            table: self,
            index,
            unit: unit.map_err(|error| damaged(index, error)).ok()?,
            parts: self.parts[index].get_or_init(Box::default),
            address,
        })
    }
}

impl fmt::Debug for LineTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "LineTable({} units from {:?})",
            self.units.len(),
            self.path()
        )
    }
}

fn load(file: &Elf, is_module: bool, cache: Option<&Path>) -> Result<Dwarf<SectionBytes>, Miss> {
    Dwarf::load(|id: SectionId| {
        section(file, id, || match is_module {
            true => file.relocated_section(id.name()),
            false => saved::section(cache, file, id.name()),
        })
    })
}

/// An address of the debug information, and the unit that describes it.
struct Found<'a> {
    table: &'a LineTable,
    index: usize,
    unit: UnitRef<'a, SectionBytes>,
    parts: &'a Parts,
    address: u64,
}

impl<'a> Found<'a> {
    fn checked<T>(&self, path: &Path, result: gimli::Result<T>) -> Option<T> {
        let note = |error| self.table.note_damage(path, self.index, error);
        result.map_err(note).ok()
    }

    fn rows(&self) -> Option<&'a Rows> {
        let read = || self.checked(self.table.path(), Rows::read(&self.unit, self.table.floor));
        self.parts.rows.get_or_init(read).as_ref()
    }

    fn line(&self) -> Option<SourceLine<'a>> {
        let row = self.rows()?.get(self.address)?;
        self.source_line(row.file, row.line)
    }

    fn source_line(&self, file: u32, number: u32) -> Option<SourceLine<'a>> {
        Some(SourceLine::new(self.rows()?.path(self.unit, file)?, number))
    }

    fn split(&self) -> Option<&'a Split> {
        let (table, id) = (self.table, self.unit.dwo_id?);
        let find = || {
            let split = table.packages.find(&table.finder, self.unit, id);
            split.map(Box::new).map_err(|miss| table.note(miss)).ok()
        };
        self.parts.split.get_or_init(find).as_deref()
    }

    /// Visits the scopes around the address from the inside out, each with its function's name.
    fn each_scope(&self, mut visit: impl FnMut(&'a Scope, Option<&'a [u8]>)) {
        let table = self.table;
        // Without its other half, a skeleton may still have a copy of the inlined calls.
        let (path, units, unit) = match self.split() {
            Some(split) => (&*split.path, &split.units, split.unit()),
            None => (table.path(), &table.units, self.unit),
        };
        let read = || self.checked(path, Functions::read(unit, table.floor));
        let functions = self.parts.functions.get_or_init(read).as_ref();
        let body = functions.and_then(|functions| functions.get(unit, self.address));
        let body = body.and_then(|body| self.checked(path, body.as_ref().map_err(|error| *error)));
        for scope in body.into_iter().flat_map(|body| body.around(self.address)) {
            let name = scope.name.get_or_init(|| {
                let name = units.function_name(unit, scope.entry, table.supplement.as_ref());
                self.checked(path, name)?
            });
            visit(scope, name.as_deref());
        }
    }
}
