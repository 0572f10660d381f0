//! Why measuring could not start or go on.

use std::io;

use crate::Refusal;

/// Why measuring could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kernel would not open an event or give it a buffer.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A file, process or system call failed.
    #[error("{what}: {cause}")]
    #[non_exhaustive]
    System {
        /// The file or program, or what was being done.
        what: String,
        /// What the system said.
        cause: io::Error,
    },
    /// Something does not fit the format of a recording.
    #[error(transparent)]
    Format(#[from] perf_format::Error),
    /// The settings make no sense, alone or together.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn at<E: Into<io::Error>>(what: impl std::fmt::Display) -> impl Fn(E) -> Self {
        move |cause| Self::System {
            what: what.to_string(),
            cause: cause.into(),
        }
    }
}
