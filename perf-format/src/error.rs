//! What can be wrong with a recording.

use std::io;

use crate::{Feature, RecordKind};

/// Why a recording, or a part of it, cannot be read.
///
/// Messages give the place and the cause. The caller knows the file's name and adds it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant's fields")]
pub enum Error {
    /// The operating system, or the decoder of a packed file, refused a read or write.
    #[error(transparent)]
    Io(#[from] io::Error),

    /// The input has no bytes.
    #[error("the file is empty")]
    Empty,

    /// The input starts with something other than perf's magic.
    #[error("not a perf recording: it starts with \"{}\"", start.escape_ascii())]
    #[non_exhaustive]
    NotRecording { start: Vec<u8> },

    /// The file header, or a table that it points to, makes no sense.
    #[error("bad header at {offset:#x}: {problem}")]
    #[non_exhaustive]
    Header { offset: u64, problem: &'static str },

    /// The input ends before the recording does.
    #[error("cut short at {offset:#x}: missing {missing}")]
    #[non_exhaustive]
    Truncated { offset: u64, missing: String },

    /// Files of a directory recording are not there.
    #[error("only part of a directory recording: missing {missing}")]
    #[non_exhaustive]
    Partial { missing: String },

    /// The recorder stopped before it completed the header.
    #[error(
        "the recorder did not finish (it was killed, or is still running): its records end at \
         {offset:#x}; missing whatever it still held{}",
        if *has_features { "" } else { ", and the event names, build ids and other header features" }
    )]
    #[non_exhaustive]
    Unfinished { offset: u64, has_features: bool },

    /// Something wrote over the file, so the records may be a mix of two recordings.
    #[error("it was changed while it was being read, so the results may be wrong")]
    Changed,

    /// A record's size is impossible, so the next record cannot be found.
    #[error("damaged at {offset:#x}: a record claims a size of {size}; missing all that follows")]
    #[non_exhaustive]
    Framing { offset: u64, size: u64 },

    /// A record's contents do not fit its type. Later records are unaffected.
    #[error("bad {kind} record at {offset:#x}: {problem}")]
    #[non_exhaustive]
    Record {
        kind: RecordKind,
        offset: u64,
        problem: &'static str,
    },

    /// A header feature's contents do not fit its layout.
    #[error("bad {feature} header feature: it stops making sense at byte {at}")]
    #[non_exhaustive]
    Feature { feature: Feature, at: usize },

    /// The zstd stream inside the recording is broken.
    #[error("cannot decompress the record at {offset:#x}: {cause}; missing all that follows")]
    #[non_exhaustive]
    Decompress { offset: u64, cause: io::Error },

    /// The input is beyond a limit that no real recording reaches.
    #[error("{what} exceeds the limit of {limit}")]
    #[non_exhaustive]
    Limit { what: &'static str, limit: u64 },

    /// The format has no way to store what a writer was given.
    #[error("cannot write the recording: {0}")]
    Unwritable(&'static str),

    /// A temporary file, needed for input that cannot be read twice, failed.
    #[error("cannot use a temporary file (TMPDIR sets where): {0}")]
    Spool(io::Error),

    /// The error concerns one file of a directory recording.
    #[error("{name}: {cause}")]
    #[non_exhaustive]
    InFile { name: String, cause: Box<Error> },
}
