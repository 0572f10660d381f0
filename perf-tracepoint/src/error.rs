//! What can go wrong.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Version;

/// Why tracing data, a format or a filter cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Tracing data is cut short, or is something else.
    #[error("the tracing data lacks {expected} at byte {offset}")]
    #[non_exhaustive]
    Data {
        /// Where, from the start of the data.
        offset: usize,
        /// What should be there.
        expected: &'static str,
    },
    /// A line of a `format` file makes no sense.
    #[error("line {line}: expected {expected}")]
    #[non_exhaustive]
    Layout {
        /// Its number, from 1.
        line: usize,
        /// What should be there.
        expected: &'static str,
    },
    /// A `print fmt` or a filter does not compile.
    #[error("column {column}: {cause}")]
    #[non_exhaustive]
    Expression {
        /// Where, in bytes from 1.
        column: usize,
        /// What is wrong there.
        cause: String,
    },
    /// The input needs a higher [`Compat`](crate::Compat) level.
    #[error("{construct} needs the level of libtraceevent {needs}, and {level} was chosen")]
    #[non_exhaustive]
    Unsupported {
        /// What it uses.
        construct: &'static str,
        /// The first level with that.
        needs: Version,
        /// The chosen level.
        level: Version,
    },
    /// The input is larger or deeper than any kernel writes.
    #[error("more than {limit} {what}")]
    #[non_exhaustive]
    Limit {
        /// What there is too much of.
        what: &'static str,
        /// How much there may be.
        limit: usize,
    },
    /// A file in tracefs cannot be read.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
}

impl Error {
    /// A fault at this offset of a `print fmt` or a filter.
    pub(crate) fn at(offset: usize, cause: impl Into<String>) -> Self {
        Self::Expression {
            column: offset + 1,
            cause: cause.into(),
        }
    }

    pub(crate) fn limit(limit: usize, what: &'static str) -> Self {
        Self::Limit { what, limit }
    }
}

/// A field, or the data that it points to, is not inside its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("bytes {start} to {end} are outside the record's {record}")]
#[non_exhaustive]
pub struct OutOfRecord {
    /// The offset of its first byte.
    pub start: usize,
    /// The offset after its last.
    pub end: usize,
    /// The size of the record.
    pub record: usize,
}
