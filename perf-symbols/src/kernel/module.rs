//! The search for a module's symbols.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use perf_buildid::Part;
use perf_buildid::archive::{Archive, Key};

use super::kallsyms::{self, LIVE, Modules};
use crate::archived::Found;
use crate::binary::Origin;
use crate::contents::Contents;
use crate::elf::{Elf, module_table};
use crate::lines::DebugSource;
use crate::{Binary, BuildId, Kernel, Loader, Miss};

/// What the source of a kernel's symbols says about modules.
pub(super) enum ModuleNames {
    /// A vmlinux says nothing.
    None,
    Listed(Modules),
    /// Modules come and go, so they are never saved, and are read on first need.
    Live(OnceLock<Result<Modules, Miss>>),
}

pub(crate) struct ModuleQuery<'a> {
    pub path: &'a Path,
    pub short_name: &'a [u8],
    pub id: Option<&'a BuildId>,
    pub mapped: Range<u64>,
}

impl ModuleQuery<'_> {
    pub fn find(&self, loader: &Loader, kernel: Option<&Kernel>) -> Result<Binary, Miss> {
        let on_disk = loader.on_disk(self.path);
        let is_plain = self.path.extension().is_some_and(|end| end == "ko");
        let own_origin = if is_plain {
            Origin::Module
        } else {
            Origin::PackedModule
        };
        let cached = loader.cache().zip(self.id);
        let cached = cached.iter().flat_map(|(cache, id)| {
            [
                (Origin::Cache, cache.elf(id)),
                (Origin::CachedDebugFile, cache.debug(id)),
            ]
        });
        let itself = self.path.is_absolute().then(|| on_disk.clone());
        let mut miss = Miss::NotFound { path: on_disk };
        for (origin, path) in cached.chain([(own_origin, itself)]) {
            match path.map(|path| self.read_file(loader, &path, origin)) {
                Some(Ok(binary)) => return Ok(binary),
                Some(Err(later)) => miss.note(later),
                None => {}
            }
        }
        match kernel.map(|kernel| self.read_kallsyms(loader, kernel)) {
            Some(Ok(binary)) => return Ok(binary),
            Some(Err(later)) => miss.note(later),
            None => {}
        }
        match loader.fetch(self.id, Part::Debug) {
            Some(path) => self.read_file(loader, &path, Origin::Remote),
            None => Err(miss),
        }
    }

    pub fn find_archived(
        &self,
        loader: &Loader,
        kernel: Option<&Kernel>,
        archive: &Archive,
        key: &Key,
    ) -> Result<Binary, Miss> {
        match (Found::new(archive, key), kernel) {
            (Ok(found), Some(kernel)) if found.origin == Origin::Kallsyms => {
                self.read_kallsyms(loader, kernel)
            }
            (Ok(found), _) => {
                let file = Elf::parse_module(found.symbols()?, found.source())?;
                self.read_elf(loader, file, found.origin)
            }
            (Err(_), Some(kernel)) if loader.options.kallsyms.is_some() => {
                self.read_kallsyms(loader, kernel)
            }
            (Err(miss), _) => Err(miss),
        }
    }

    fn read_file(&self, loader: &Loader, path: &Path, origin: Origin) -> Result<Binary, Miss> {
        let file = Elf::parse_module(Contents::open(path)?, path)?;
        self.read_elf(loader, file, origin)
    }

    fn read_elf(&self, loader: &Loader, file: Elf, origin: Origin) -> Result<Binary, Miss> {
        let file = file.verified(self.id)?;
        let mut binary = Binary::listed(
            module_table(&file, loader.kernel_builder())?,
            origin,
            &file.path,
        );
        binary.code = (!file.is_debug_only()).then(|| file.path.clone());
        binary.debug = DebugSource::among([&file]);
        binary.build_id = file.build_id;
        Ok(binary)
    }

    fn read_kallsyms(&self, loader: &Loader, kernel: &Kernel) -> Result<Binary, Miss> {
        let not_found = || Miss::NotFound {
            path: self.path.into(),
        };
        let (modules, mapped) = match &kernel.modules {
            ModuleNames::None => return Err(not_found()),
            ModuleNames::Listed(modules) => (modules, self.mapped.clone()),
            ModuleNames::Live(modules) => {
                let mapped = self.live_mapping()?;
                (
                    modules
                        .get_or_init(read_live)
                        .as_ref()
                        .map_err(Miss::clone)?,
                    mapped,
                )
            }
        };
        // A list from another boot has the module elsewhere, and does not say where it starts.
        let first = modules.first_function(self.short_name);
        if !first.is_some_and(|first| mapped.contains(&first)) {
            return Err(not_found());
        }
        let table = modules.table(self.short_name, mapped.start, loader.kernel_builder());
        let table = table.map_err(|full| full.miss(&kernel.source))?;
        Ok(Binary::listed(table, Origin::Kallsyms, &kernel.source))
    }

    /// Where the module is now. Only its build id shows that one found elsewhere is the same.
    fn live_mapping(&self) -> Result<Range<u64>, Miss> {
        let Some(expected) = self.id else {
            return Ok(self.mapped.clone());
        };
        let found = perf_buildid::of_loaded_module(self.short_name);
        if !found.as_ref().is_some_and(|found| found.matches(expected)) {
            return Err(Miss::DifferentBuildId {
                path: self.path.into(),
                expected: expected.clone(),
                found,
            });
        }
        let start = perf_buildid::module_address(self.short_name).unwrap_or(self.mapped.start);
        Ok(start..start.saturating_add(self.mapped.end.saturating_sub(self.mapped.start)))
    }
}

fn read_live() -> Result<Modules, Miss> {
    let path = Path::new(LIVE);
    let file = File::open(path).map_err(|error| Miss::io(path, &error))?;
    Ok(kallsyms::read(file, path)?.1)
}
