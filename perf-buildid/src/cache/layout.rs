//! Where things lie: files in `NAME/ID/`, and a link to that directory at `.build-id/xx/rest`.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::{BuildId, Cache};

pub(super) const LINKS: &str = ".build-id";
pub(super) const KALLSYMS: &str = "[kernel.kallsyms]";
pub(super) const KCORE: &str = "[kernel.kcore]";
pub(super) const VDSO: &str = "[vdso]";

/// The way from a link's directory back to the root.
pub(crate) const UP_TO_ROOT: &str = "../..";

/// One of the files that an entry of the cache can hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Part {
    /// A program, library, module or vmlinux. perf calls it `elf` even if it is a PE file.
    Binary,
    /// The separate debug file of a binary.
    Debug,
    /// A kernel's `/proc/kallsyms`.
    Kallsyms,
    /// A kernel's vdso.
    Vdso,
}

impl Part {
    pub(crate) const ALL: [Self; 4] = [Self::Binary, Self::Debug, Self::Kallsyms, Self::Vdso];

    /// The name of the file within its entry.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Binary => "elf",
            Self::Debug => "debug",
            Self::Kallsyms => "kallsyms",
            Self::Vdso => "vdso",
        }
    }
}

impl Cache {
    pub(super) fn link(&self, id: &BuildId) -> PathBuf {
        self.root.join(link_for(id))
    }

    /// The entry that the link of `id` names, from the root, if it is a link as perf makes them.
    pub(super) fn linked_entry(&self, id: &BuildId) -> Option<PathBuf> {
        let target = fs::read_link(self.link(id)).ok()?;
        let entry = target.strip_prefix(UP_TO_ROOT).ok()?;
        let stays_inside = (entry.components()).all(|part| matches!(part, Component::Normal(_)));
        (stays_inside && entry.ends_with(id.to_string())).then(|| entry.into())
    }
}

/// Whether `id` can name a link. That of a single byte would be the directory of other links.
pub(super) fn has_link(id: &BuildId) -> bool {
    id.as_bytes().len() > 1
}

/// The form of `id` that its entry and link are named by.
pub(crate) fn key_for(id: &BuildId) -> BuildId {
    // perf looks a long id up by the bytes that a recording holds.
    let recorded = id.recorded();
    let usable = recorded.spellings().find(has_link);
    usable.unwrap_or(recorded)
}

/// The link of `id`, from the root.
pub(crate) fn link_for(id: &BuildId) -> PathBuf {
    let hex = id.to_string();
    let (first, rest) = hex.split_at(2);
    [LINKS, first, rest].iter().collect()
}

/// The directory, from the root, for the entries of a file called `name`.
///
/// Names come from recordings and archives, so `..` stops at the root, as it does at `/`.
pub(crate) fn directory_for(name: &Path) -> PathBuf {
    let mut directory = PathBuf::new();
    for component in name.components() {
        match component {
            Component::Normal(part) => directory.push(part),
            Component::ParentDir => drop(directory.pop()),
            _ => {}
        }
    }
    // Entries must not be mixed with the links, or be reached through one.
    match directory.starts_with(LINKS) {
        true => Path::new("_").join(directory),
        false => directory,
    }
}
