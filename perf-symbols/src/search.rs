//! The search for the files that hold a program's symbols and layout.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::binary::Origin;
use crate::contents::{Contents, crc32};
use crate::elf::{Elf, program_table};
use crate::loader::{as_path, under};
use crate::{Binary, BuildId, Loader, Miss};

const DEBUG_ROOT: &str = "/usr/lib/debug";
const NATIVE_VDSO: &[u8] = b"[vdso]";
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
    /// The path as recorded.
    path: &'a Path,
    is_vdso: bool,
    id: Option<BuildId>,
    /// The file now at that path, if it is the one recorded.
    itself: Option<Rc<Elf>>,
    miss: Miss,
}

impl<'a> Search<'a> {
    pub fn new(loader: &'a Loader, name: &'a [u8], id: Option<&BuildId>) -> Self {
        let path = as_path(name);
        let is_vdso = name == NATIVE_VDSO || COMPAT_VDSOS.contains(&name);
        let opened = if !is_vdso {
            Elf::open(&loader.on_disk(path))
        } else if name == NATIVE_VDSO && (id.is_some() || loader.symfs().is_none()) {
            running_vdso(path)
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
            path,
            is_vdso,
            id: own_id.or_else(|| id.cloned()),
            itself,
            miss,
        }
    }

    /// Takes symbols from the first file with a full table and layout from the first with code.
    pub fn run(mut self) -> Result<Binary, Miss> {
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
        let (origin, file) = full.or(layout.clone()).ok_or(self.miss)?;
        let layout = layout.as_ref().map_or(&file, |(_, layout)| layout);
        let partial = origin == Origin::MiniDebugInfo;
        Ok(Binary {
            symbols: program_table(&file, layout, partial, self.loader.options.dialect)?,
            build_id: layout.build_id.clone(),
            origin,
            source: file.path.clone(),
            segments: layout.segments.clone(),
        })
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
        let in_tree = |path: &Path| under(&self.loader.on_disk(Path::new(DEBUG_ROOT)), path);
        let path = match origin {
            Origin::Cache if self.is_vdso => cached.and_then(|(cache, id)| cache.vdso(id)),
            Origin::Cache => cached.and_then(|(cache, id)| cache.elf(id)),
            Origin::CachedDebugFile => cached.and_then(|(cache, id)| cache.debug(id)),
            Origin::DebugTreeById => {
                let ids = self.id.iter().flat_map(BuildId::spellings);
                return ids.map(|id| in_tree(&by_id(&id))).collect();
            }
            _ if self.is_vdso => None,
            Origin::DebugTreeWithSuffix => Some(in_tree(&self.path.with_added_extension("debug"))),
            Origin::DebugTree => Some(in_tree(self.path)),
            Origin::DebugTreeWithoutUsr => (self.path.strip_prefix("/usr/lib").ok())
                .map(|rest| in_tree(&Path::new("lib").join(rest))),
            Origin::DebugSubdirectory => {
                let file = self.loader.on_disk(self.path);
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
        let (name, dir) = (as_path(name), itself.path.parent()?);
        let debug_root = self.loader.on_disk(Path::new(DEBUG_ROOT));
        let places = [
            name.to_path_buf(),
            under(dir, name),
            under(&dir.join(".debug"), name),
            under(&under(&debug_root, self.path.parent()?), name),
        ];
        // Without a build id, only the checksum tells a stale debug file from the right one.
        let is_verified = self.id.is_some();
        (places.iter().filter_map(|path| self.open(path)))
            .find(|file| file.has_full_table() && (is_verified || crc32(&file.contents) == crc))
    }
}

fn by_id(id: &BuildId) -> PathBuf {
    let hex = id.to_string();
    let (first, rest) = hex.split_at(2);
    format!(".build-id/{first}/{rest}.debug").into()
}

fn running_vdso(path: &Path) -> Result<Elf, Miss> {
    let image = perf_buildid::running_vdso().ok_or_else(|| Miss::NotFound { path: path.into() })?;
    Elf::parse(Contents::Owned(image), path)
}
