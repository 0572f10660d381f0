//! The search for the files that hold a binary's unwind information.

use perf_buildid::archive::Key;

use super::UnwindTable;
use crate::archived::Found;
use crate::elf::Elf;
use crate::loader::{as_path, binary_key};
use crate::search::Search;
use crate::{BuildId, Dialect, Loader, Mapper, Miss};

impl Loader {
    /// The unwind information of the file that [`mapped_binary`](Self::mapped_binary) reads. It
    /// needs no symbols. A file in another format than ELF gives [`Miss::NoDebugInfo`].
    pub fn unwind_table(
        &self,
        path: &[u8],
        id: Option<&BuildId>,
        mapper: &Mapper,
    ) -> Result<UnwindTable, Miss> {
        let key = binary_key(path, id, mapper);
        let table = match self.archive() {
            Some(archive) => {
                Found::new(archive, &key).and_then(|found| archived(&found, key, self.dialect()))
            }
            None => self.searched(key, mapper),
        };
        table.map_err(|miss| match miss {
            Miss::OtherFormat { path } => Miss::NoDebugInfo { path },
            other => other,
        })
    }

    fn searched(&self, key: Key, mapper: &Mapper) -> Result<UnwindTable, Miss> {
        let (root, id) = match self.symfs() {
            Some(_) => (None, key.id.clone()),
            None => mapper.locate(as_path(&key.name), key.id.as_ref())?,
        };
        let file = Search::new(self, root.clone(), &key.name, id.as_ref()).code_file()?;
        let (loader, name) = (self.clone(), key.name.clone());
        UnwindTable::new(key, self.dialect(), file, move || {
            let search = Search::new(&loader, root, &name, id.as_ref());
            search.debug_file(|file| file.has_debug_section(".debug_frame"))
        })
    }
}

fn archived(found: &Found<'_>, key: Key, dialect: Dialect) -> Result<UnwindTable, Miss> {
    let parse = |contents| Elf::parse(contents, found.source());
    let absent = || Miss::NotArchived {
        path: as_path(&key.name).into(),
    };
    let file = parse(found.code()?.ok_or_else(absent)?)?;
    // Where the inode is part of the key, the recorded id is only one of those that may be right.
    let file = file.verified(key.id.as_ref().filter(|_| key.inode.is_none()))?;
    let debug_file = found.symbols().and_then(parse).ok();
    UnwindTable::new(key, dialect, file, || debug_file)
}
