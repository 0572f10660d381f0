//! `--itrace=d`: the decoder's log.

use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Context;
use perf_session::TraceLog;

use crate::rewrite::Staged;

const NAME: &str = "intel_pt.log";

/// The file until it is complete, or the first failure to write it.
type Draft = Option<io::Result<BufWriter<Staged>>>;

pub struct Log(Arc<Mutex<Draft>>);

impl Log {
    pub fn create() -> anyhow::Result<Self> {
        let file = BufWriter::new(Staged::shared(NAME.into()).context(NAME)?);
        Ok(Self(Arc::new(Mutex::new(Some(Ok(file))))))
    }

    pub fn writer(&self) -> TraceLog {
        let draft = Arc::clone(&self.0);
        TraceLog::new(move |lines| {
            let mut draft = draft.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(Ok(file)) = &mut *draft
                && let Err(error) = file.write_all(lines)
            {
                *draft = Some(Err(error));
            }
        })
    }

    pub fn finish(self) -> anyhow::Result<()> {
        let persist = |file: io::Result<BufWriter<Staged>>| file?.into_inner()?.commit(None);
        self.take().map_or(Ok(()), persist).context(NAME)
    }

    fn take(&self) -> Draft {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// An unfinished log is removed, even if a writer outlives it.
impl Drop for Log {
    fn drop(&mut self) {
        self.take();
    }
}
