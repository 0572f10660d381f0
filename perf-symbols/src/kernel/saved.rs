//! A saved copy of the running kernel's symbols.
//!
//! The kernel takes tens of milliseconds to print `/proc/kallsyms`, which is longer than most
//! commands need for everything else. Outside modules, the list is fixed until the next boot.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::kallsyms::Core;
use crate::contents::crc32;
use crate::{BuildId, private};

/// The file is this, the CRC-32 of the rest, the length of the names, the names and the rows.
const MAGIC: &[u8; 8] = b"FERFKS01";
const PREFIX: &str = "kallsyms-";
const EXTENSION: &str = "table";

/// The file for one boot of one kernel.
pub(super) struct Saved {
    dir: PathBuf,
    path: PathBuf,
}

impl Saved {
    pub fn for_running_kernel(dir: &Path) -> Option<Self> {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        Some(Self::new(
            dir,
            &perf_buildid::of_running_kernel()?,
            boot.trim(),
        ))
    }

    fn new(dir: &Path, id: &BuildId, boot: &str) -> Self {
        Self {
            dir: dir.into(),
            path: dir.join(format!("{PREFIX}{id}-{boot}.{EXTENSION}")),
        }
    }

    /// Returns `None` unless the file is ours, whole and of this version.
    pub fn load(&self) -> Option<Core> {
        let contents = private::open(&self.path)?;
        let (crc, checked) = contents.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (names_len, body) = checked.split_first_chunk()?;
        let names_len = u32::from_le_bytes(*names_len) as usize;
        if names_len > body.len() || crc32(checked) != u32::from_le_bytes(*crc) {
            return None;
        }
        contents.release();
        let start = contents.len() - body.len();
        Some(Core {
            names: start..start + names_len,
            rows: start + names_len..contents.len(),
            contents: Arc::new(contents),
        })
    }

    /// Writes the file whole or not at all, for its owner only: the addresses defeat KASLR.
    pub fn store(&self, core: &Core) -> io::Result<()> {
        let names_len = (core.names.len() as u32).to_le_bytes();
        let body = &core.contents[core.names.start..core.rows.end];
        let mut crc = flate2::Crc::new();
        crc.update(&names_len);
        crc.update(body);
        let parts = [MAGIC, &crc.sum().to_le_bytes()[..], &names_len, body];
        private::write(&self.dir, &self.path, &parts)?;
        self.remove_other_boots()
    }

    fn remove_other_boots(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.dir)? {
            let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
            let is_table = name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && path.extension().is_some_and(|end| end == EXTENSION);
            if is_table && path != self.path {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;
    use crate::kernel::kallsyms;

    fn stored(dir: &Path, boot: &str) -> Saved {
        let text = &b"1000 T _text\n1040 t second\n9000 t theirs\t[module]\n"[..];
        let (core, _) = kallsyms::read(text, Path::new("kallsyms")).unwrap();
        let saved = Saved::new(dir, &BuildId::new(&[1, 2]).unwrap(), boot);
        saved.store(&core).unwrap();
        saved
    }

    #[test]
    fn holds_the_core_for_its_owner_only() {
        let dir = tempfile::tempdir().unwrap();
        let saved = stored(&dir.path().join("new/ferf"), "boot");
        let core = saved.load().unwrap();
        assert_eq!(core.address_of(b"second"), Some(0x1040));
        assert_eq!(core.address_of(b"theirs"), None);
        assert_eq!(fs::metadata(&saved.path).unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn refuses_any_changed_byte_and_any_cut() {
        let dir = tempfile::tempdir().unwrap();
        let saved = stored(dir.path(), "boot");
        let whole = fs::read(&saved.path).unwrap();
        for place in 0..whole.len() {
            let mut changed = whole.clone();
            changed[place] ^= 1;
            for damaged in [&changed[..], &whole[..place]] {
                fs::write(&saved.path, damaged).unwrap();
                assert!(saved.load().is_none(), "damage at {place}");
            }
        }
    }

    #[test]
    fn a_new_boot_removes_only_old_tables() {
        let dir = tempfile::tempdir().unwrap();
        let other = dir.path().join("kallsyms-of-the-user");
        fs::write(&other, "").unwrap();
        let (old, new) = (stored(dir.path(), "old"), stored(dir.path(), "new"));
        assert!(!old.path.exists() && new.path.exists() && other.exists());
    }
}
