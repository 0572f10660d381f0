//! A recorder in this process that feeds the code which reads recordings.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context as _;
use perf_format::Reader;
use perf_record::event::Selector;

use super::{Job, Outputs};

impl Job {
    /// Records on another thread, which first calls `prepare`, and gives the stream to `show`.
    ///
    /// Recording ends when `show` returns, or calls the function that it is given.
    pub fn stream(
        mut self,
        prepare: impl FnOnce(&mut [Selector]) + Send,
        show: impl FnOnce(Reader, &dyn Fn()) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        // Names are read while the files are there.
        (self.settings.cache, self.settings.no_ids_in_header) = (None, true);
        let (records, pipe) = io::pipe().context("cannot make a pipe")?;
        let (outputs, is_done) = (
            Outputs::internal(OwnedFd::from(pipe).into()),
            AtomicBool::new(false),
        );
        let stop = || is_done.store(true, Ordering::Relaxed);
        std::thread::scope(|scope| {
            let recorder = scope.spawn(|| {
                prepare(&mut self.events);
                self.run(outputs, Some(&is_done))
            });
            let reader = Reader::from_file(File::from(OwnedFd::from(records)));
            let shown = reader
                .map_err(Into::into)
                .and_then(|reader| show(reader, &stop));
            stop();
            let recorded =
                (recorder.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            // A reader that stops first closes the pipe, and a recorder that fails leaves it empty.
            match recorded {
                Err(error) if !crate::is_closed_pipe(&error) => Err(error),
                _ => shown,
            }
        })
    }
}
