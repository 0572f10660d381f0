//! Where a dump is looked for, and its place in an archive.

use std::path::{Path, PathBuf};

use perf_buildid::archive::{Builder, Item, Key, Kind};

use super::JitDump;
use crate::archived::{Found, snapshot};
use crate::binary::Origin;
use crate::contents::Contents;
use crate::loader::{as_path, under};
use crate::{Loader, Mapper, Miss};

impl Loader {
    /// The jitdump file that a process mapped from `path`.
    ///
    /// It is looked for under the symfs, as the process sees it, and beside the recording.
    pub fn jit_dump(&self, path: &[u8], mapper: &Mapper) -> Result<JitDump, Miss> {
        let mut key = Key::new(Kind::JitDump, path, None);
        key.inode = mapper.inode;
        let dump = match &self.options.archive {
            Some(archive) => {
                let found = Found::new(archive, &key)?;
                JitDump::new(found.symbols()?, found.source())?
            }
            None => {
                let found = self.find_dump(as_path(path), mapper)?;
                // Its runtime may still be adding to it.
                let growing = perf_buildid::open_regular(&found).and_then(|it| Contents::map(&it));
                JitDump::new(growing.map_err(|error| Miss::io(&found, &error))?, &found)?
            }
        };
        Ok(JitDump { key, ..dump })
    }

    fn find_dump(&self, path: &Path, mapper: &Mapper) -> Result<PathBuf, Miss> {
        let as_mapped = mapper.locate(path, None);
        let as_mapped = as_mapped.map(|(root, _)| root.map_or(path.into(), |it| under(&it, path)));
        let beside = (self.options.recording_dir.as_ref()).zip(path.file_name());
        let places = [
            self.symfs().map(|_| self.on_disk(path)),
            as_mapped.clone().ok(),
            beside.map(|(directory, name)| directory.join(name)),
        ];
        let found = places.into_iter().flatten().find(|place| place.exists());
        // Opening it then says why it is not there.
        found.map_or(as_mapped, Ok)
    }
}

impl JitDump {
    /// As [`Binary::pack`](crate::Binary::pack).
    pub fn pack(&self, archive: &mut Builder) -> Result<(), Miss> {
        let mut item = Item::new(self.key.clone(), self.origin(), &self.source);
        item.symbols = Some(archive.add_file(snapshot(&self.source)?, None));
        archive.add_item(item);
        Ok(())
    }

    /// As [`Binary::origin`](crate::Binary::origin).
    pub fn origin(&self) -> char {
        char::from(Origin::JitMap as u8)
    }
}
