//! The forms that a recording is stored in, and how each yields its records.

mod buffer;
mod frame;
mod header;
mod inflate;
mod input;
mod open;
mod packing;
mod source;
mod watch;

pub(crate) use frame::{Frame, frame};
pub use header::FileLayout;
pub(crate) use inflate::Inflater;
pub(crate) use input::{Input, Origin};
pub(crate) use open::{Opened, open_file, open_path, open_stream};
pub(crate) use watch::Watch;

/// The form of a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Container {
    /// A file whose header points to its events, records and features.
    File,
    /// Records only, some of which describe the events and features. It may be stored in a file.
    Pipe,
    /// A file named `data`, beside files of records that each thread of the recorder wrote.
    Directory,
}

pub(crate) const MAGIC: u64 = u64::from_le_bytes(*b"PERFILE2");
/// What starts the features that a recorder stores before its records.
pub(crate) const EARLY_MAGIC: &[u8; 8] = b"FERFEAT1";
/// The magic before Linux 3.4, which is text and so the same in both byte orders.
pub(crate) const OLD_MAGIC: &[u8; 8] = b"PERFFILE";
pub(crate) const PIPE_HEADER_SIZE: usize = 16;
pub(crate) const FILE_HEADER_SIZE: usize = 104;
