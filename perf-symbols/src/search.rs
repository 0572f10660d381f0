//! The search for the files that hold a program's symbols and layout.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use perf_buildid::Part;
use perf_buildid::archive::Kind;

use crate::binary::Origin;
use crate::contents::{Contents, crc32};
use crate::elf::{Elf, program_table};
use crate::lines::DebugSource;
use crate::loader::{as_path, under};
use crate::pe::{self, Pe};
use crate::{Binary, BuildId, Dialect, Loader, Miss};

pub(crate) const DEBUG_ROOT: &str = "/usr/lib/debug";
pub(crate) const NATIVE_VDSO: &[u8] = b"[vdso]";
const COMPAT_VDSOS: [&[u8]; 2] = [b"[vdso32]", b"[vdsox32]"];

/// perf's order of preference.
const PLACES: [Origin; 10] = [
    Origin::DebugLink,
    Origin::Cache,
    Origin::CachedDebugFile,
    Origin::DebugTreeWithSuffix,
    Origin::DebugTree,
    Origin::DebugTreeById,
    Origin::MiniDebugInfo,
    Origin::Itself,
    Origin::DebugSubdirectory,
    Origin::DebugTreeWithoutUsr,
];

pub(crate) struct Search<'a> {
    loader: &'a Loader,
    /// The root directory of the process, if its file is not the one that this process sees.
    root: Option<PathBuf>,
    /// The path as recorded.
    path: &'a Path,
    is_vdso: bool,
    has_recorded_id: bool,
    id: Option<BuildId>,
    /// The file now at that path, if it is the one recorded.
    itself: Option<Rc<Elf>>,
    miss: Miss,
}

impl<'a> Search<'a> {
    pub fn new(
        loader: &'a Loader,
        root: Option<PathBuf>,
        name: &'a [u8],
        id: Option<&BuildId>,
    ) -> Self {
        let path = as_path(name);
        let is_vdso = name == NATIVE_VDSO || COMPAT_VDSOS.contains(&name);
        let opened = if !is_vdso {
            Elf::open(&on_disk(loader, root.as_deref(), path))
        } else if name == NATIVE_VDSO && loader.symfs().is_none() {
            // Another kernel's vdso has not been replaced, but is missing.
            let own = running_vdso(path).and_then(|file| file.verified(id));
            own.map_err(|_| Miss::NotFound { path: path.into() })
        } else {
            Err(Miss::NotFound { path: path.into() })
        };
        let (itself, miss) = match opened.and_then(|file| file.verified(id)) {
            Ok(file) => {
                let path = file.path.clone();
                (Some(Rc::new(file)), Miss::NotFound { path })
            }
            Err(miss) => (None, miss),
        };
        // The file's own id is whole, where a recorded one may be cut short or absent.
        let own_id = itself.as_ref().and_then(|file| file.build_id.clone());
        Self {
            loader,
            root,
            path,
            is_vdso,
            has_recorded_id: id.is_some(),
            id: own_id.or_else(|| id.cloned()),
            itself,
            miss,
        }
    }

    /// Takes symbols from the first file with a full table and layout from the first with code.
    pub fn run(mut self, kind: Kind) -> Result<Binary, Miss> {
        // As in perf, such a vdso has names only if it was cached.
        if self.is_vdso && self.has_recorded_id {
            self.itself = None;
        }
        let mut layout: Option<(Origin, Rc<Elf>)> = None;
        let mut full = None;
        for origin in PLACES {
            if full.is_some() && layout.is_some() {
                break;
            }
            if origin == Origin::MiniDebugInfo {
                let host = layout
                    .as_ref()
                    .map(|(_, file)| file)
                    .or(self.itself.as_ref());
                let unpack = || host?.mini_debug_info().filter(Elf::has_full_table);
                full = full.or_else(|| Some((origin, Rc::new(unpack()?))));
                continue;
            }
            let Some(file) = self.try_place(origin) else {
                continue;
            };
            if full.is_none() && file.has_full_table() {
                full = Some((origin, Rc::clone(&file)));
            }
            if layout.is_none() && !file.is_debug_only() {
                layout = Some((origin, file));
            }
        }
        if full.is_none()
            && layout.is_none()
            && let Some(found) = self.windows_program(kind)
        {
            return found;
        }
        if full.is_none() {
            let file = self
                .fetched(Part::Debug)
                .filter(|file| file.has_full_table());
            full = file.map(|file| (Origin::Remote, file));
        }
        if layout.is_none() {
            layout = self
                .fetched(Part::Binary)
                .map(|file| (Origin::Remote, file));
            full = full.or(layout.clone());
        }
        let (origin, file) = full.or(layout.clone()).ok_or(self.miss)?;
        let layout = layout.as_ref().map(|(_, layout)| &**layout);
        let mut binary = program(origin, &file, layout, self.loader.options.dialect)?;
        binary.debug.root = self.root;
        Ok(binary)
    }

    /// The first file of this build that `is_wanted`, on this machine or else from a server.
    pub fn debug_file(mut self, is_wanted: impl Fn(&Elf) -> bool) -> Option<Elf> {
        let wanted = |file: Option<Rc<Elf>>| file.filter(|file| is_wanted(file));
        let local = PLACES
            .iter()
            .find_map(|place| wanted(self.try_place(*place)));
        let file = local.or_else(|| wanted(self.fetched(Part::Debug)));
        file.map(Rc::unwrap_or_clone)
    }

    /// The file with the code.
    pub fn code_file(mut self) -> Result<Elf, Miss> {
        let has_code = |file: Option<Rc<Elf>>| file.filter(|file| !file.is_debug_only());
        let mut places = [Origin::Itself].iter().chain(&PLACES);
        let local = places.find_map(|place| has_code(self.try_place(*place)));
        let file = local.or_else(|| has_code(self.fetched(Part::Binary)));
        file.map(Rc::unwrap_or_clone).ok_or(self.miss)
    }

    fn fetched(&mut self, part: Part) -> Option<Rc<Elf>> {
        let path = self.loader.fetch(self.id.as_ref(), part)?;
        self.open(&path).map(Rc::new)
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        on_disk(self.loader, self.root.as_deref(), path)
    }

    /// The same search among PE files. Gives `None` if there are none.
    fn windows_program(&mut self, kind: Kind) -> Option<Result<Binary, Miss>> {
        let own_path = self.on_disk(self.path);
        let itself = self.open_pe(&own_path);
        self.id = self.id.take().or_else(|| itself.as_ref()?.build_id.clone());
        let link = itself.as_ref().and_then(Pe::debug_link);
        let mut files = Vec::new();
        for origin in PLACES {
            let paths = match (origin, &link) {
                (Origin::DebugLink, Some((name, _))) => self.linked_paths(name, &own_path),
                (Origin::Itself, _) => vec![own_path.clone()],
                _ => self.paths(origin),
            };
            let file = paths.iter().find_map(|path| self.open_pe(path));
            let is_stale = |file: &Pe| {
                let crc = link
                    .as_ref()
                    .filter(|_| origin == Origin::DebugLink && self.id.is_none());
                crc.is_some_and(|(_, crc)| crc32(&file.contents) != *crc)
            };
            files.extend(
                file.filter(|file| !is_stale(file))
                    .map(|file| (origin, file)),
            );
        }
        let layout = files.iter().find(|(_, file)| file.has_code())?;
        let full = files.iter().find(|(_, file)| file.has_full_table());
        let (origin, file) = full.unwrap_or(layout);
        Some(pe::program(
            *origin,
            file,
            &layout.1,
            kind == Kind::Copied,
            self.loader.options.dialect,
        ))
    }

    fn open_pe(&mut self, path: &Path) -> Option<Pe> {
        let contents = Contents::open(path).ok().filter(|bytes| pe::is_pe(bytes))?;
        // What was said of it as an ELF file is beside the point.
        let file = Pe::parse(contents, path, self.id.as_ref());
        file.map_err(|miss| self.miss = miss).ok()
    }

    fn try_place(&mut self, origin: Origin) -> Option<Rc<Elf>> {
        let file = match origin {
            Origin::Itself => return self.itself.clone(),
            Origin::DebugLink => self.linked_file(),
            _ => (self.paths(origin).iter()).find_map(|path| self.open(path)),
        };
        file.map(Rc::new)
    }

    fn open(&mut self, path: &Path) -> Option<Elf> {
        let file = Elf::open(path).and_then(|file| file.verified(self.id.as_ref()));
        file.map_err(|miss| self.miss.note(miss)).ok()
    }

    fn paths(&self, origin: Origin) -> Vec<PathBuf> {
        let cached = self.loader.cache().zip(self.id.as_ref());
        let in_tree = |path: &Path| under(&self.on_disk(Path::new(DEBUG_ROOT)), path);
        let path = match origin {
            Origin::Cache if self.is_vdso => cached.and_then(|(cache, id)| cache.vdso(id)),
            Origin::Cache => cached.and_then(|(cache, id)| cache.elf(id)),
            Origin::CachedDebugFile => cached.and_then(|(cache, id)| cache.debug(id)),
            Origin::DebugTreeById => {
                let ids = self.id.iter().flat_map(BuildId::spellings);
                // An id means the same in every namespace.
                let on_host = self.root.as_ref().map(|_| Path::new(DEBUG_ROOT));
                let places =
                    |path: PathBuf| [Some(in_tree(&path)), on_host.map(|dir| dir.join(path))];
                return ids.flat_map(|id| places(by_id(&id))).flatten().collect();
            }
            _ if self.is_vdso => None,
            Origin::DebugTreeWithSuffix => Some(in_tree(&self.path.with_added_extension("debug"))),
            Origin::DebugTree => Some(in_tree(self.path)),
            Origin::DebugTreeWithoutUsr => (self.path.strip_prefix("/usr/lib").ok())
                .map(|rest| in_tree(&Path::new("lib").join(rest))),
            Origin::DebugSubdirectory => {
                let file = self.on_disk(self.path);
                let parts = file.parent().zip(file.file_name());
                parts.map(|(dir, name)| dir.join(".debug").join(name))
            }
            _ => None,
        };
        path.into_iter().collect()
    }

    /// The file that `.gnu_debuglink` names.
    fn linked_file(&mut self) -> Option<Elf> {
        let itself = self.itself.clone()?;
        let (name, crc) = itself.debug_link()?;
        let places = self.linked_paths(as_path(name), &itself.path);
        // Without a build id, only the checksum tells a stale debug file from the right one.
        let is_verified = self.id.is_some();
        (places.iter().filter_map(|path| self.open(path)))
            .find(|file| file.has_full_table() && (is_verified || crc32(&file.contents) == crc))
    }

    /// Where the debug file called `name` may be, for the binary that was found at `itself`.
    fn linked_paths(&self, name: &Path, itself: &Path) -> Vec<PathBuf> {
        let Some((dir, recorded_dir)) = itself.parent().zip(self.path.parent()) else {
            return Vec::new();
        };
        let debug_root = self.on_disk(Path::new(DEBUG_ROOT));
        vec![
            name.to_path_buf(),
            under(dir, name),
            under(&dir.join(".debug"), name),
            under(&under(&debug_root, recorded_dir), name),
        ]
    }
}

/// The program whose symbols are in `file`. `code` is the file that ran, if it was found.
pub(crate) fn program(
    origin: Origin,
    file: &Elf,
    code: Option<&Elf>,
    dialect: Dialect,
) -> Result<Binary, Miss> {
    let layout = code.unwrap_or(file);
    let symbols = program_table(file, layout, origin == Origin::MiniDebugInfo, dialect)?;
    Ok(Binary {
        build_id: layout.build_id.clone(),
        segments: layout.segments.clone(),
        code: code.map(|code| code.path.clone()),
        debug: DebugSource::among([file].into_iter().chain(code)),
        ..Binary::listed(symbols, origin, &file.path)
    })
}

fn on_disk(loader: &Loader, root: Option<&Path>, path: &Path) -> PathBuf {
    root.map_or_else(|| loader.on_disk(path), |root| under(root, path))
}

pub(crate) fn by_id(id: &BuildId) -> PathBuf {
    let hex = id.to_string();
    let (first, rest) = hex.split_at(2);
    format!(".build-id/{first}/{rest}.debug").into()
}

fn running_vdso(path: &Path) -> Result<Elf, Miss> {
    let image = perf_buildid::running_vdso().ok_or_else(|| Miss::NotFound { path: path.into() })?;
    Elf::parse(Contents::Owned(image), path)
}
