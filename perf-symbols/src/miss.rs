//! Why there are no symbols.

use std::io;
use std::path::{Path, PathBuf};

use crate::BuildId;

/// Why a binary, kernel or module has no symbols. Most misses are ordinary, not failures.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Miss {
    /// No candidate file exists.
    #[error("{}: not found", path.display())]
    #[non_exhaustive]
    NotFound { path: PathBuf },
    /// The archive that is the only source of symbols lacks the file.
    #[error("{}: not in the archive", path.display())]
    #[non_exhaustive]
    NotArchived { path: PathBuf },
    /// A file exists but could not be read, or is not a regular file.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Unreadable { path: PathBuf, cause: String },
    /// The file that the user named as kallsyms or vmlinux cannot be opened. perf stops here.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    ExplicitFile { path: PathBuf, cause: String },
    /// The file is not the one that was recorded.
    #[error("{}: build id is {}, but {expected} was recorded", path.display(), or_missing(found))]
    #[non_exhaustive]
    DifferentBuildId {
        path: PathBuf,
        expected: BuildId,
        found: Option<BuildId>,
    },
    /// The file at the path is the host's, and the process had its own.
    #[error("{}: mapped in another mount namespace, and has no recorded build id", path.display())]
    #[non_exhaustive]
    OtherNamespace { path: PathBuf },
    /// The recording has no kernel build id, and its release is not the running one.
    #[error("recorded on kernel {recorded}, but {running} is running")]
    #[non_exhaustive]
    DifferentRelease { recorded: String, running: String },
    /// The file is the right one, but names nothing.
    #[error("{}: no symbols", path.display())]
    #[non_exhaustive]
    Stripped { path: PathBuf },
    /// Neither the file nor a separate debug file has DWARF, so there are no source lines.
    #[error("{}: no debug information", path.display())]
    #[non_exhaustive]
    NoDebugInfo { path: PathBuf },
    /// Every address in kallsyms is zero.
    #[error("{}: addresses are hidden by kptr_restrict or perf_event_paranoid", path.display())]
    #[non_exhaustive]
    AddressesHidden { path: PathBuf },
    /// The symbol that ties the recording to the kernel's addresses is absent.
    #[error("{}: no symbol {anchor} to place the kernel by", path.display())]
    #[non_exhaustive]
    NoAnchor { path: PathBuf, anchor: String },
    /// The file is no binary in a format that has what was asked for. Programs map data too.
    #[error("{}: not an ELF file", path.display())]
    #[non_exhaustive]
    OtherFormat { path: PathBuf },
    /// The file is damaged, or is not in the expected format.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Corrupt { path: PathBuf, cause: String },
    /// The file is past a limit of size.
    #[error("{}: more than {limit}", path.display())]
    #[non_exhaustive]
    TooLarge { path: PathBuf, limit: &'static str },
}

fn or_missing(id: &Option<BuildId>) -> String {
    id.as_ref().map_or("missing".into(), BuildId::to_string)
}

impl Miss {
    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        let path = path.into();
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::NotFound { path },
            _ => Self::Unreadable {
                path,
                cause: error.to_string(),
            },
        }
    }

    pub(crate) fn corrupt(path: &Path, cause: impl ToString) -> Self {
        Self::Corrupt {
            path: path.into(),
            cause: cause.to_string(),
        }
    }

    /// Of two misses in one search, keeps the first that says more than "not found".
    pub(crate) fn note(&mut self, later: Self) {
        if matches!(self, Self::NotFound { .. }) && !matches!(later, Self::NotFound { .. }) {
            *self = later;
        }
    }
}
