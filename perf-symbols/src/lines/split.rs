//! The halves of units that `-gsplit-dwarf` leaves in `.dwo` files, or that `dwp` packs.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gimli::{DwarfPackage, DwarfSections, DwoId, SectionId, UnitRef};
use perf_buildid::archive::Key;

use super::source::{Finder, first_found};
use super::units::{Unit, Units, section};
use crate::Miss;
use crate::elf::{Elf, SectionBytes};
use crate::loader::as_path;

/// The half of a unit that has its functions.
pub(super) struct Split {
    /// What an archive calls its file.
    pub key: Key,
    pub path: PathBuf,
    pub units: Units,
    unit: Unit,
}

impl Split {
    pub fn unit(&self) -> UnitRef<'_, SectionBytes> {
        self.unit.unit_ref(&self.units.dwarf)
    }

    /// The unit among `units` that `skeleton` stands for.
    fn new(key: &Key, path: &Path, units: Units, skeleton: &Unit) -> Option<Self> {
        let mut all = (0..units.len()).filter_map(|index| units.read(index).ok());
        let mut unit = all.find(|unit| unit.dwo_id == skeleton.dwo_id)?;
        unit.copy_relocated_attributes(skeleton);
        let (key, path) = (key.clone(), path.into());
        Some(Self {
            key,
            path,
            units,
            unit,
        })
    }
}

/// The `.dwp` files beside a binary, opened on first need. A stale one only lacks the ids.
#[derive(Default)]
pub(super) struct Packages(OnceLock<Vec<Result<Package, Miss>>>);

struct Package {
    key: Key,
    path: PathBuf,
    contents: DwarfPackage<SectionBytes>,
}

/// gimli reports a damaged index through the error type of the function that reads sections.
enum PackageError {
    Section(Miss),
    Index(gimli::Error),
}

impl From<gimli::Error> for PackageError {
    fn from(error: gimli::Error) -> Self {
        Self::Index(error)
    }
}

impl Package {
    fn new((key, file): (Key, Elf)) -> Result<Self, Miss> {
        let path = &*file.path;
        let empty = || Ok(file.own_section(Vec::new()));
        // A unit's share of every section is checked against its size, even if it is never read.
        let read = |id: SectionId| {
            let bytes = id.dwo_name().and_then(|name| file.debug_section(name));
            bytes.unwrap_or_else(empty).map_err(PackageError::Section)
        };
        let contents = DwarfPackage::load(read, file.own_section(Vec::new()));
        Ok(Self {
            key,
            path: path.into(),
            contents: contents.map_err(|error| match error {
                PackageError::Section(miss) => miss,
                PackageError::Index(error) => Miss::corrupt(path, error),
            })?,
        })
    }

    fn find(&self, skeleton: UnitRef<'_, SectionBytes>, id: DwoId) -> Result<Split, Miss> {
        let found = self.contents.find_cu(id, skeleton.dwarf);
        let dwarf = found.map_err(|error| Miss::corrupt(&self.path, error))?;
        let split =
            dwarf.and_then(|dwarf| Split::new(&self.key, &self.path, Units::new(dwarf), &skeleton));
        split.ok_or_else(|| lacks(&self.path, id))
    }
}

impl Packages {
    /// The other half of a skeleton unit, from a package or else from its own file.
    pub fn find(
        &self,
        finder: &Finder,
        skeleton: UnitRef<'_, SectionBytes>,
        id: DwoId,
    ) -> Result<Split, Miss> {
        let packages = (self.0).get_or_init(|| {
            let files = finder.packages();
            files.map(|file| Package::new(file?)).collect()
        });
        let packed = packages.iter().map(|package| {
            let package = package.as_ref().map_err(Miss::clone)?;
            package.find(skeleton, id)
        });
        let name = skeleton.dwo_name().ok().flatten();
        let name = name.and_then(|name| skeleton.attr_string(name).ok());
        let name = as_path(name.as_deref().unwrap_or_default());
        let directory = as_path(skeleton.comp_dir.as_deref().unwrap_or_default());
        let files = finder.split_files(directory, name);
        let loose = files.map(|file| in_file(file?, skeleton, id));
        first_found(&directory.join(name), packed.chain(loose))
    }
}

fn in_file(
    (key, file): (Key, Elf),
    skeleton: UnitRef<'_, SectionBytes>,
    id: DwoId,
) -> Result<Split, Miss> {
    let path = &*file.path;
    let sections = DwarfSections::load(|id| match id {
        SectionId::DebugInfo => Ok(file.own_section(Vec::new())),
        _ => split_section(&file, id),
    })?;
    for part in file.debug_parts(".debug_info.dwo") {
        let mut dwarf = sections.borrow(SectionBytes::clone);
        dwarf.make_dwo(skeleton.dwarf);
        dwarf.debug_info = part?.into();
        if let Some(split) = Split::new(&key, path, Units::new(dwarf), &skeleton) {
            return Ok(split);
        }
    }
    Err(lacks(path, id))
}

fn split_section(file: &Elf, id: SectionId) -> Result<SectionBytes, Miss> {
    section(file, id, || file.debug_section(id.dwo_name()?))
}

fn lacks(path: &Path, id: DwoId) -> Miss {
    let cause = format!(
        "has no unit {:#x}: it is damaged, or of another build",
        id.0
    );
    Miss::corrupt(path, cause)
}
