//! The search for the files that hold a binary's debug information.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use perf_buildid::Part;
use perf_buildid::archive::{Archive, Key, Kind};

use crate::archived::Found;
use crate::elf::Elf;
use crate::loader::{as_path, under};
use crate::search::{DEBUG_ROOT, Search};
use crate::{BuildId, Loader, Miss};

/// What the search for a binary's symbols learned that the one for its debug information needs.
#[derive(Default)]
pub(crate) struct DebugSource {
    /// The files that supplied the symbols and the code.
    pub files: Vec<Elf>,
    /// The root directory of the process, if its file is not the one that this process sees.
    pub root: Option<PathBuf>,
}

impl DebugSource {
    pub fn among<'a>(files: impl IntoIterator<Item = &'a Elf>) -> Self {
        Self {
            files: files.into_iter().cloned().collect(),
            root: None,
        }
    }
}

impl std::fmt::Debug for DebugSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let paths = self.files.iter().map(|file| &file.path);
        f.debug_list().entries(paths).finish()
    }
}

/// Finds the files that one file of debug information refers to.
pub(super) struct Finder {
    loader: Loader,
    root: Option<PathBuf>,
    /// The binary's path as recorded.
    recorded: PathBuf,
    id: Option<BuildId>,
    pub file: Elf,
    /// What an archive calls that file, unless it has it for the sake of the symbols.
    pub key: Option<Key>,
}

fn has_lines(file: &Elf) -> bool {
    file.has_debug_section(".debug_info")
}

fn key(name: &Path, id: Option<&BuildId>) -> Key {
    Key::new(Kind::Debug, name.as_os_str().as_bytes(), id)
}

fn archived(archive: &Archive, key: &Key) -> Result<Elf, Miss> {
    let found = Found::new(archive, key)?;
    Elf::parse(found.symbols()?, found.source())
}

impl Finder {
    /// Finds the debug information of the binary that was recorded as `name`.
    pub fn new(
        loader: &Loader,
        source: &DebugSource,
        name: &[u8],
        id: Option<&BuildId>,
    ) -> Result<Self, Miss> {
        let recorded = PathBuf::from(as_path(name));
        let at_hand = source.files.iter().find(|file| has_lines(file)).cloned();
        let own_key = at_hand.is_none().then(|| key(&recorded, id));
        let searched = || match loader.archive() {
            Some(archive) => archived(archive, own_key.as_ref()?).ok(),
            // Nothing could show that a file belongs to names that came from a list.
            None if id.is_none() && source.files.is_empty() => None,
            None => Search::new(loader, source.root.clone(), name, id).debug_file(has_lines),
        };
        match at_hand.or_else(searched) {
            Some(file) => Ok(Self {
                loader: loader.clone(),
                root: source.root.clone(),
                recorded,
                id: id.cloned(),
                file,
                key: own_key,
            }),
            None => Err(Miss::NoDebugInfo { path: recorded }),
        }
    }

    /// Where unpacked sections are kept.
    pub fn cache(&self) -> Option<&Path> {
        self.loader.options.table_cache.as_deref()
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        match &self.root {
            Some(root) => under(root, path),
            None => self.loader.on_disk(path),
        }
    }

    /// The binary and its debug file, whose neighbours may hold more.
    fn neighbours(&self) -> impl Iterator<Item = PathBuf> {
        let binary = self.on_disk(&self.recorded);
        // Links by build id lead to the file that relative names start from.
        let debug_file = self.file.path.canonicalize().ok();
        let debug_file =
            debug_file.filter(|file| Some(file) != binary.canonicalize().ok().as_ref());
        [binary].into_iter().chain(debug_file)
    }

    fn beside(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        self.neighbours().map(move |file| file.with_file_name(name))
    }

    /// The archive's file with this key or, if there is no archive, each of these in turn.
    fn candidates(
        &self,
        key: Key,
        paths: impl IntoIterator<Item = PathBuf>,
    ) -> impl Iterator<Item = Result<(Key, Elf), Miss>> {
        let packed = self.loader.archive().map(|archive| archived(archive, &key));
        let loose = packed.is_none().then_some(paths).into_iter().flatten();
        let files = packed.into_iter().chain(loose.map(|path| Elf::open(&path)));
        files.map(move |file| Ok((key.clone(), file?)))
    }

    /// The file that dwz made, if there is one.
    pub fn supplement(&self) -> Option<Result<(Key, Elf), Miss>> {
        let (name, id) = self.file.supplement_link()?;
        let (name, id) = (as_path(name), id.as_ref());
        let mut paths = match name.is_absolute() {
            true => vec![self.on_disk(name)],
            false => self.beside(name).collect(),
        };
        let by_id = id.map(|id| Path::new(DEBUG_ROOT).join(crate::search::by_id(id)));
        paths.extend(by_id.map(|path| self.on_disk(&path)));
        let fetched = std::iter::once_with(|| self.loader.fetch(id, Part::Debug)).flatten();
        let files = self.candidates(key(name, id), paths.into_iter().chain(fetched));
        let verified = files.map(|found| {
            let (key, file) = found?;
            match file.supplement_checksum() == self.file.supplement_checksum() {
                true => Ok((key, file.verified(id)?)),
                false => Err(Miss::corrupt(
                    &file.path,
                    "is the supplement of other binaries",
                )),
            }
        });
        Some(first_found(name, verified))
    }

    /// The files that may be the binary's `.dwp`.
    pub fn packages(&self) -> impl Iterator<Item = Result<(Key, Elf), Miss>> {
        let in_tree = self.on_disk(&under(Path::new(DEBUG_ROOT), &self.recorded));
        let files = self.neighbours().chain([in_tree]);
        let key = key(&self.recorded.with_added_extension("dwp"), self.id.as_ref());
        let files = self.candidates(key, files.map(|file| file.with_added_extension("dwp")));
        files.filter(|file| !matches!(file, Err(Miss::NotArchived { .. })))
    }

    /// The files that may be the `.dwo` that a compiler in `directory` wrote as `name`.
    pub fn split_files(
        &self,
        directory: &Path,
        name: &Path,
    ) -> impl Iterator<Item = Result<(Key, Elf), Miss>> {
        let built = directory.join(name);
        let (key, mut paths) = (key(&built, self.id.as_ref()), vec![self.on_disk(&built)]);
        paths.extend(self.loader.symfs().map(|_| built));
        paths.extend(self.beside(name));
        if let Some(base) = name.file_name() {
            paths.extend(self.beside(Path::new(base)));
        }
        self.candidates(key, paths)
    }
}

/// The first success in the search for the file called `name`, or else the most telling miss.
pub(super) fn first_found<T>(
    name: &Path,
    attempts: impl Iterator<Item = Result<T, Miss>>,
) -> Result<T, Miss> {
    let mut miss = Miss::NotFound { path: name.into() };
    for attempt in attempts {
        match attempt {
            Ok(found) => return Ok(found),
            Err(later) => miss.note(later),
        }
    }
    Err(miss)
}
