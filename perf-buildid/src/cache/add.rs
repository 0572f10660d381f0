//! Writing entries.

use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::layout::{KALLSYMS, UP_TO_ROOT, VDSO, directory_for, key_for, link_for};
use super::remove::remove_tree;
use crate::file::of_open;
use crate::{BuildId, Cache, Part, of_file, open_regular};

const DEBUG_ROOT: &str = "usr/lib/debug";
const PROC_KALLSYMS: &str = "/proc/kallsyms";

/// Why the cache could not be changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CacheError {
    /// A file could not be read, written or removed.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file to be added is not the one that the id names.
    #[error("{}: its build id is not {expected}", path.display())]
    #[non_exhaustive]
    DifferentId {
        /// The name of the file.
        path: PathBuf,
        /// The id that it should have.
        expected: BuildId,
    },
    /// A kernel's memory could not be saved.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Kcore {
        /// The `kcore` file, or the one beside it that is at fault.
        path: PathBuf,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// Every address in the running kernel's kallsyms is zero.
    #[error("{PROC_KALLSYMS}: addresses are hidden by kptr_restrict or perf_event_paranoid")]
    AddressesHidden,
}

impl CacheError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Io {
            path: path.into(),
            cause,
        }
    }

    fn different(path: &Path, expected: &BuildId) -> Self {
        Self::DifferentId {
            path: path.into(),
            expected: expected.clone(),
        }
    }
}

/// What becomes of a good copy that is already there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Existing {
    Keep,
    Replace,
}

impl Cache {
    /// Adds the ELF or PE file at `path`, which must have `id`, and its debug file if one is
    /// installed. Gives the path of the copy. A good copy that is already there is kept.
    pub fn add(&self, path: &Path, id: &BuildId) -> Result<PathBuf, CacheError> {
        let real = fs::canonicalize(path).map_err(CacheError::at(path))?;
        self.add_from(Path::new("/"), &real, id)
    }

    /// As [`add`](Self::add), for a file that is called `name` in the tree under `root`, such as
    /// `/proc/PID/root`. The entry is named without `root`.
    pub fn add_from(&self, root: &Path, name: &Path, id: &BuildId) -> Result<PathBuf, CacheError> {
        self.copy_in(root, name, id, Existing::Keep)
    }

    /// As [`add_from`](Self::add_from), but the file takes the place of whatever is cached for
    /// `id`, such as a stripped copy. That stays until the new copy is whole.
    pub fn update(&self, root: &Path, name: &Path, id: &BuildId) -> Result<PathBuf, CacheError> {
        let old = self.linked_entry(&key_for(id));
        let copy = self.copy_in(root, name, id, Existing::Replace)?;
        let old = old.map(|entry| self.root.join(entry));
        if let Some(old) =
            old.filter(|old| !copy.starts_with(old) && !old.join("kallsyms").exists())
        {
            remove_tree(&old)?;
        }
        Ok(copy)
    }

    fn copy_in(
        &self,
        root: &Path,
        name: &Path,
        id: &BuildId,
        existing: Existing,
    ) -> Result<PathBuf, CacheError> {
        let path = root.join(name.strip_prefix("/").unwrap_or(name));
        let file = open_regular(&path).map_err(CacheError::at(&path))?;
        // The file's own id has its true length, where a recording may have padded it.
        let own = of_open(&file).map_err(CacheError::at(&path))?;
        let own = (own.filter(|own| own.matches(id))).ok_or(CacheError::different(&path, id))?;
        let copy = self.put(name, &own, Part::Binary, file, existing)?;

        let debug = root.join(DEBUG_ROOT).join(link_for(&own));
        if let Ok(file) = open_regular(&debug.with_extension("debug")) {
            match self.put(name, &own, Part::Debug, file, existing) {
                Ok(_) | Err(CacheError::DifferentId { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(copy)
    }

    /// Adds `/proc/kallsyms`, if `id` is that of the running kernel.
    pub fn add_running_kernel(&self, id: &BuildId) -> Result<PathBuf, CacheError> {
        let (name, source) = (Path::new(KALLSYMS), Path::new(PROC_KALLSYMS));
        let own = crate::of_running_kernel().filter(|own| own.matches(id));
        let own = own.ok_or(CacheError::different(name, id))?;
        // The kernel takes long to print its symbols.
        if let Some(copy) = self.kallsyms(&own) {
            return Ok(copy);
        }
        let text = fs::read(source).map_err(CacheError::at(source))?;
        let has_address = |line: &[u8]| {
            let mut digits = line.iter().take_while(|byte| byte.is_ascii_hexdigit());
            digits.any(|&digit| digit != b'0')
        };
        if !text.split(|&byte| byte == b'\n').any(has_address) {
            return Err(CacheError::AddressesHidden);
        }
        self.store(name, &own, Part::Kallsyms, &text[..])
    }

    /// Adds this process's vdso, if it has `id`.
    pub fn add_running_vdso(&self, id: &BuildId) -> Result<PathBuf, CacheError> {
        let name = Path::new(VDSO);
        let image = crate::running_vdso().unwrap_or_default();
        let own = crate::from_elf(&image).filter(|own| own.matches(id));
        let own = own.ok_or(CacheError::different(name, id))?;
        self.store(name, &own, Part::Vdso, &image[..])
    }

    /// Writes `contents` as one part of the entry for `id`, unless a good copy is there, and links
    /// the entry. Gives the path of the copy.
    ///
    /// `name` is where the file was, or a name such as `[vdso]`. Whatever it is, the entry is
    /// inside the cache. Contents that do not have `id` are refused; kallsyms has no id to check.
    pub fn store(
        &self,
        name: &Path,
        id: &BuildId,
        part: Part,
        contents: impl Read,
    ) -> Result<PathBuf, CacheError> {
        self.put(name, id, part, contents, Existing::Keep)
    }

    fn put(
        &self,
        name: &Path,
        id: &BuildId,
        part: Part,
        contents: impl Read,
        existing: Existing,
    ) -> Result<PathBuf, CacheError> {
        let key = key_for(id);
        let linked = self
            .linked_entry(&key)
            .map(|entry| (self.root.join(&entry), entry));
        let entry = match linked {
            // A debug file is found only beside the binary that the link leads to.
            Some((at, entry)) if part == Part::Debug && at.join("elf").is_file() => entry,
            _ => directory_for(name).join(key.to_string()),
        };
        let directory = self.root.join(&entry);
        let copy = directory.join(part.file_name());
        if existing == Existing::Replace || !is_good(&copy, part, id) {
            let written = write(&directory, part, id, contents);
            if !written.map_err(CacheError::at(&copy))? {
                // This fails, as it should, if the entry has other parts.
                let _ = fs::remove_dir(&directory);
                return Err(CacheError::different(name, id));
            }
        }
        let link = self.link(&key);
        // As in perf, the first of several paths with one id keeps the link, while it is of use.
        let is_of_use = |part: Part| is_good(&link.join(part.file_name()), part, id);
        let is_kept = is_of_use(part) || (part != Part::Binary && is_of_use(Part::Binary));
        if existing == Existing::Replace || !is_kept {
            let target = Path::new(UP_TO_ROOT).join(&entry);
            replace_link(&link, &target).map_err(CacheError::at(&link))?;
        }
        Ok(copy)
    }
}

fn is_good(copy: &Path, part: Part, id: &BuildId) -> bool {
    match part {
        Part::Kallsyms => copy.is_file(),
        _ => matches!(of_file(copy), Ok(Some(own)) if own.matches(id)),
    }
}

/// Gives `false`, and leaves no file, if the contents do not have `id`.
fn write(directory: &Path, part: Part, id: &BuildId, mut contents: impl Read) -> io::Result<bool> {
    // In old caches the entry is the file itself.
    if directory.is_file() {
        fs::remove_file(directory)?;
    }
    fs::create_dir_all(directory)?;
    // Kernel addresses are a secret that only some users may read.
    let mode = if part == Part::Kallsyms { 0o600 } else { 0o644 };
    let mut copy = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(directory)?;
    // Between two files this is `copy_file_range`, which reflinks where the file system can.
    io::copy(&mut contents, copy.as_file_mut())?;
    // The copy is what is checked, since the original may change while it is read.
    if !is_good(copy.path(), part, id) {
        return Ok(false);
    }
    copy.as_file().sync_data()?;
    copy.persist(directory.join(part.file_name()))?;
    Ok(true)
}

fn replace_link(link: &Path, target: &Path) -> io::Result<()> {
    let directory = link.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(directory)?;
    let fresh = tempfile::Builder::new().make_in(directory, |path| symlink(target, path))?;
    Ok(fresh.persist(link)?)
}
