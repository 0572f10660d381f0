//! `--switch-on` and `--switch-off`: keeping the samples between those of two events.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::Context;
use perf_format::Metadata;
use perf_symbols::Dialect;

/// The events that open and close, and where a pass over the samples has got to.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    on: Option<usize>,
    off: Option<usize>,
    shown: bool,
    open: bool,
}

impl Switch {
    /// `shown` is whether the samples that switch are kept too.
    pub fn new(
        [on, off]: [&Option<OsString>; 2],
        shown: bool,
        metadata: &Metadata,
        dialect: Dialect,
    ) -> anyhow::Result<Self> {
        let find = |name: &OsString| {
            let named = |index: &usize| {
                perf_session::event_name(metadata, *index, dialect) == name.as_bytes()
            };
            let index = (0..metadata.events().len()).find(named);
            index.with_context(|| {
                format!(
                    "there is no event `{}` (`ferf evlist` lists them)",
                    name.display()
                )
            })
        };
        Ok(Self {
            on: on.as_ref().map(find).transpose().context("--switch-on")?,
            off: off.as_ref().map(find).transpose().context("--switch-off")?,
            shown,
            open: on.is_none(),
        })
    }

    /// Whether it has any effect, in which case one switch must see every sample in order.
    pub fn is_used(&self) -> bool {
        self.on.or(self.off).is_some()
    }

    #[inline]
    pub fn passes(&mut self, event: usize) -> bool {
        let flips = Some(event) == if self.open { self.off } else { self.on };
        self.open ^= flips;
        if flips { self.shown } else { self.open }
    }
}
