//! Noticing that a file was written over while it was being read.

use std::fs::{File, Metadata};
use std::sync::Arc;

/// A file as it was when it was opened. Moving, replacing or removing it changes nothing.
pub(crate) struct Watch {
    file: Arc<File>,
    before: Metadata,
    may_grow: bool,
}

impl Watch {
    pub fn new(file: &Arc<File>, may_grow: bool) -> Option<Self> {
        Some(Self {
            file: Arc::clone(file),
            before: file.metadata().ok()?,
            may_grow,
        })
    }

    pub fn has_changed(&self) -> bool {
        let version = |file: &Metadata| (file.len(), file.modified().ok());
        self.file.metadata().is_ok_and(|now| match self.may_grow {
            true => now.len() < self.before.len(),
            false => version(&now) != version(&self.before),
        })
    }
}
