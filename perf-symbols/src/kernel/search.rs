//! The search for the kernel's symbols.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use perf_buildid::Part;
use perf_buildid::archive::Archive;

use super::kallsyms::{self, Core, LIVE};
use super::module::ModuleNames;
use super::saved::Saved;
use super::{Anchor, Kernel, KernelQuery};
use crate::archived::{Found, KERNEL, kernel_key};
use crate::binary::Origin;
use crate::elf::{Elf, vmlinux_table};
use crate::lines::DebugSource;
use crate::{Loader, Miss};

/// Where distributions keep the vmlinux of a release, as the text before and after it.
const RELEASE_PLACES: [(&str, &str); 5] = [
    ("/boot/vmlinux-", ""),
    ("/usr/lib/debug/boot/vmlinux-", ""),
    ("/lib/modules/", "/build/vmlinux"),
    ("/usr/lib/debug/lib/modules/", "/vmlinux"),
    ("/usr/lib/debug/boot/vmlinux-", ".debug"),
];

enum Place {
    Vmlinux(PathBuf),
    /// A list saved with a copy of the kernel's memory, which is of use only for its own boot.
    Kcore(PathBuf),
    Live,
    Kallsyms(PathBuf),
    Remote,
}

pub(crate) fn find(loader: &Loader, query: &KernelQuery) -> Result<Kernel, Miss> {
    let (search, options) = (Search { loader, query }, &loader.options);
    if let Some(path) = &options.kallsyms {
        // The user may name a pipe.
        return search.list(File::open(path), path);
    }
    if let Some(path) = loader
        .explicit_vmlinux()
        .filter(|_| !options.ignore_vmlinux)
    {
        return search.vmlinux(&path);
    }
    if let Some(archive) = loader.archive() {
        return search.archived(archive);
    }
    let mut miss = Miss::NotFound {
        path: KERNEL.into(),
    };
    for place in search.places() {
        match search.try_place(&place) {
            Ok(kernel) => return Ok(kernel),
            Err(later) => miss.note(later),
        }
    }
    Err(miss)
}

struct Search<'a> {
    loader: &'a Loader,
    query: &'a KernelQuery,
}

impl Search<'_> {
    fn places(&self) -> Vec<Place> {
        let cached = self.loader.cache().zip(self.query.build_id.as_ref());
        let cached = cached.as_ref();
        let recorded = self.query.kcore_dir.iter().map(|dir| dir.join("kallsyms"));
        let mut places: Vec<Place> = recorded.map(Place::Kallsyms).collect();
        places.extend(
            cached
                .and_then(|(cache, id)| cache.elf(id))
                .map(Place::Vmlinux),
        );
        if !self.loader.options.ignore_vmlinux {
            places.extend(self.vmlinux_paths().into_iter().map(Place::Vmlinux));
        }
        if self.loader.symfs().is_none() {
            let kcore_dirs = cached
                .into_iter()
                .flat_map(|(cache, id)| cache.kcore_dirs(id));
            places.extend(kcore_dirs.map(|dir| Place::Kcore(dir.join("kallsyms"))));
            places.push(Place::Live);
        }
        places.extend(
            cached
                .and_then(|(cache, id)| cache.kallsyms(id))
                .map(Place::Kallsyms),
        );
        places.extend((!self.loader.options.ignore_vmlinux).then_some(Place::Remote));
        places
    }

    fn vmlinux_paths(&self) -> Vec<PathBuf> {
        let mut paths = vec![PathBuf::from("vmlinux")];
        let is_elsewhere = self.loader.symfs().is_some();
        // Without an id to check, this machine's own kernel is no stand-in for another's.
        if is_elsewhere || self.query.build_id.is_some() || self.check_running().is_ok() {
            paths.push("/boot/vmlinux".into());
        }
        let release = self.query.release.as_deref().map(String::from_utf8_lossy);
        if let Some(release) = release.filter(|release| !release.contains('/')) {
            let path = |(before, after)| PathBuf::from(format!("{before}{release}{after}"));
            paths.extend(RELEASE_PLACES.map(path));
        }
        paths.iter().map(|path| self.loader.on_disk(path)).collect()
    }

    fn try_place(&self, place: &Place) -> Result<Kernel, Miss> {
        match place {
            Place::Vmlinux(path) => self.vmlinux(path),
            Place::Kallsyms(path) => self.list(perf_buildid::open_regular(path), path),
            Place::Live => self.live(),
            Place::Remote => {
                let path = self.loader.fetch(self.query.build_id.as_ref(), Part::Debug);
                self.vmlinux(&path.ok_or(Miss::NotFound {
                    path: KERNEL.into(),
                })?)
            }
            Place::Kcore(path) => {
                let (core, modules) = read(perf_buildid::open_regular(path), path)?;
                if self.has_moved(&core) {
                    return Err(Miss::NotFound { path: path.clone() });
                }
                self.listed(&core, ModuleNames::Listed(modules), path)
            }
        }
    }

    fn vmlinux(&self, path: &Path) -> Result<Kernel, Miss> {
        self.in_vmlinux(Elf::open(path)?)
    }

    fn archived(&self, archive: &Archive) -> Result<Kernel, Miss> {
        let found = Found::new(archive, &kernel_key(self.query.build_id.as_ref()))?;
        let (contents, path) = (found.symbols()?, found.source());
        if found.origin == Origin::Vmlinux {
            return self.in_vmlinux(Elf::parse(contents, path)?);
        }
        let (core, modules) = kallsyms::read(&contents[..], path)?;
        self.listed(&core, ModuleNames::Listed(modules), path)
    }

    fn in_vmlinux(&self, file: Elf) -> Result<Kernel, Miss> {
        let file = file.verified(self.query.build_id.as_ref())?;
        let builder = self.loader.kernel_builder();
        let (symbols, extent, shift) = vmlinux_table(&file, Anchor::of(self.query), builder)?;
        Ok(Kernel {
            symbols,
            extent,
            origin: Origin::Vmlinux,
            debug: DebugSource::among([&file]),
            shift,
            has_moved: false,
            source: file.path,
            recorded_id: self.query.build_id.clone(),
            modules: ModuleNames::None,
        })
    }

    fn list(&self, file: io::Result<File>, path: &Path) -> Result<Kernel, Miss> {
        let (core, modules) = read(file, path)?;
        self.listed(&core, ModuleNames::Listed(modules), path)
    }

    fn live(&self) -> Result<Kernel, Miss> {
        self.check_running()?;
        let path = Path::new(LIVE);
        let table_cache = self.loader.options.table_cache.as_deref();
        let saved = table_cache.and_then(Saved::for_running_kernel);
        if let Some(core) = saved.as_ref().and_then(Saved::load) {
            return self.listed(&core, ModuleNames::Live(OnceLock::new()), path);
        }
        let (core, modules) = read(File::open(path), path)?;
        if let Some(saved) = saved {
            // Saving only makes the next run faster, so failing to is no fault.
            let _ = saved.store(&core);
        }
        self.listed(&core, ModuleNames::Live(OnceLock::from(Ok(modules))), path)
    }

    fn listed(&self, core: &Core, modules: ModuleNames, path: &Path) -> Result<Kernel, Miss> {
        let symbols = core.table(Anchor::of(self.query), self.loader.kernel_builder(), path)?;
        let ends = symbols.iter().next().zip(symbols.iter().next_back());
        Ok(Kernel {
            extent: ends.map(|(first, last)| first.start..last.end),
            symbols,
            origin: Origin::Kallsyms,
            source: path.into(),
            recorded_id: self.query.build_id.clone(),
            modules,
            debug: DebugSource::default(),
            shift: 0,
            has_moved: self.has_moved(core),
        })
    }

    fn has_moved(&self, core: &Core) -> bool {
        Anchor::of(self.query).is_some_and(|it| core.address_of(it.name) != Some(it.address))
    }

    /// Checks that the recorded kernel is the running one: by id, or else by release.
    fn check_running(&self) -> Result<(), Miss> {
        if let Some(expected) = &self.query.build_id {
            return match perf_buildid::of_running_kernel() {
                Some(found) if found.matches(expected) => Ok(()),
                found => Err(Miss::DifferentBuildId {
                    path: LIVE.into(),
                    expected: expected.clone(),
                    found,
                }),
            };
        }
        let system = rustix::system::uname();
        let running = [system.release().to_bytes(), system.machine().to_bytes()];
        let recorded = [
            self.query.release.as_deref().unwrap_or(b"(unknown)"),
            self.query.arch.as_deref().unwrap_or(running[1]),
        ];
        let describe = |parts: [&[u8]; 2]| parts.join(&b' ').escape_ascii().to_string();
        (recorded == running)
            .then_some(())
            .ok_or_else(|| Miss::DifferentRelease {
                recorded: describe(recorded),
                running: describe(running),
            })
    }
}

fn read(file: io::Result<File>, path: &Path) -> Result<(Core, kallsyms::Modules), Miss> {
    kallsyms::read(file.map_err(|error| Miss::io(path, &error))?, path)
}
