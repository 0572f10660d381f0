//! The search for the files that hold a binary's debug information.

use std::path::{Path, PathBuf};

use perf_buildid::Part;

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
    pub file: Elf,
}

fn has_lines(file: &Elf) -> bool {
    file.has_debug_section(".debug_info")
}

impl Finder {
    /// Finds the debug information of the binary that was recorded as `name`.
    pub fn new(
        loader: &Loader,
        source: &DebugSource,
        name: &[u8],
        id: Option<&BuildId>,
    ) -> Result<Self, Miss> {
        let at_hand = source.files.iter().find(|file| has_lines(file)).cloned();
        let searched = || {
            // Nothing could show that a file belongs to names that came from a list.
            let is_known = id.is_some() || !source.files.is_empty();
            let search = (is_known && loader.archive().is_none())
                .then(|| Search::new(loader, source.root.clone(), name, id));
            search?.debug_file(has_lines)
        };
        let recorded = PathBuf::from(as_path(name));
        match at_hand.or_else(searched) {
            Some(file) => Ok(Self {
                loader: loader.clone(),
                root: source.root.clone(),
                recorded,
                file,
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

    /// The file that dwz made, if there is one.
    pub fn supplement(&self) -> Option<Result<Elf, Miss>> {
        let (name, id) = self.file.supplement_link()?;
        let (name, id) = (as_path(name), id.as_ref());
        let mut paths = match name.is_absolute() {
            true => vec![self.on_disk(name)],
            false => self.beside(name).collect(),
        };
        let by_id = id.map(|id| Path::new(DEBUG_ROOT).join(crate::search::by_id(id)));
        paths.extend(by_id.map(|path| self.on_disk(&path)));
        let fetched = std::iter::once_with(|| self.loader.fetch(id, Part::Debug)).flatten();
        let mut miss = Miss::NotFound { path: name.into() };
        for path in paths.into_iter().chain(fetched) {
            match Elf::open(&path).and_then(|file| file.verified(id)) {
                Ok(file) if file.supplement_checksum() == self.file.supplement_checksum() => {
                    return Some(Ok(file));
                }
                Ok(_) => miss.note(Miss::corrupt(&path, "is the supplement of other binaries")),
                Err(later) => miss.note(later),
            }
        }
        Some(Err(miss))
    }

    /// Where the binary's `.dwp` file may be.
    pub fn packages(&self) -> impl Iterator<Item = PathBuf> {
        let in_tree = self.on_disk(&under(Path::new(DEBUG_ROOT), &self.recorded));
        let files = self.neighbours().chain([in_tree]);
        files.map(|file| file.with_added_extension("dwp"))
    }

    /// Where the `.dwo` file may be that was written as `name` by a compiler in `directory`.
    pub fn split_files(&self, directory: &Path, name: &Path) -> Vec<PathBuf> {
        let built = directory.join(name);
        let mut paths = vec![self.on_disk(&built)];
        paths.extend(self.loader.symfs().map(|_| built));
        paths.extend(self.beside(name));
        if let Some(base) = name.file_name() {
            paths.extend(self.beside(Path::new(base)));
        }
        paths
    }
}
