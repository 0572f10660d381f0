//! Files from another machine.

use std::fmt::Debug;
use std::path::PathBuf;

use perf_buildid::Part;

use crate::{BuildId, Loader};

/// A source of files by build id, such as debuginfod servers. It is asked only for what this
/// machine lacks, and what it gives is checked against the id.
pub trait Remote: Debug + Send + Sync {
    /// The path of a local copy of a binary or its debug file, if there is one to be had.
    fn fetch(&self, id: &BuildId, part: Part) -> Option<PathBuf>;
}

impl Loader {
    pub(crate) fn fetch(&self, id: Option<&BuildId>, part: Part) -> Option<PathBuf> {
        self.options.remote.as_ref()?.fetch(id?, part)
    }
}
