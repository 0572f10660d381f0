//! The samples that a command could not read in full.

#![cfg_attr(
    not(feature = "tracepoint"),
    allow(dead_code, reason = "only payloads can be unreadable")
)]

use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

use anyhow::bail;
use perf_session::Item;

use crate::input::InputArgs;

/// How many there were, and the first. Workers may share it.
#[derive(Default)]
pub struct Skipped(Mutex<(u64, Option<First>)>);

struct First {
    serial: u64,
    offset: u64,
    cause: String,
}

impl Skipped {
    /// What was read from `item`, or else nothing and a note of why.
    #[inline]
    pub fn check<T>(&self, item: &Item<'_>, read: Result<T, impl Display>) -> Option<T> {
        read.map_err(|cause| self.note(item, &cause)).ok()
    }

    #[cold]
    fn note(&self, item: &Item<'_>, cause: &dyn Display) {
        let (count, first) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *count += 1;
        if first
            .as_ref()
            .is_none_or(|first| item.serial() < first.serial)
        {
            *first = Some(First {
                serial: item.serial(),
                offset: item.record().position().offset,
                cause: cause.to_string(),
            });
        }
    }

    /// Fails if there were any.
    pub fn conclude(self, input: &InputArgs) -> anyhow::Result<()> {
        let (count, first) = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (name, Some(First { offset, cause, .. })) = (input.name(), first) else {
            return Ok(());
        };
        match count {
            1 => bail!("{name}: cannot read the sample at {offset:#x}: {cause}"),
            _ => bail!("{name}: cannot read {count} samples, first that at {offset:#x}: {cause}"),
        }
    }
}
