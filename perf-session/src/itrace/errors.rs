//! The records that say where a trace could not be followed.

use perf_format::record::{AuxtraceError, ThreadId};
use perf_format::{Body, SampleId};
use perf_intelpt::{Error, Event};

use super::emit::{Emitter, Source};
use super::is_kernel;
use crate::pipeline::{Batch, NO_THREAD};
use crate::{ImageId, Task};

const INSTRUCTION_TRACE: u32 = 1;

/// How often the code of one image has been missed.
#[derive(Default)]
pub(super) struct Misses {
    /// As perf counts them, to limit the errors that it shows.
    counted: u8,
    /// Whether the trace went there, and not just a probe.
    in_trace: bool,
}

impl Emitter {
    #[cold]
    pub(super) fn error(
        &mut self,
        error: Error,
        event: &Event<'_>,
        source: Source<'_>,
        batch: &mut Batch,
    ) {
        if let Error::NoBytes(image) = error {
            // Missing code would cause an error at nearly every packet. perf shows this many.
            let most = if is_kernel(event.from) { 1 } else { 2 };
            let misses = self.missed.entry(image).or_default();
            misses.in_trace = true;
            if misses.counted >= most {
                return;
            }
            misses.counted += 1;
        }
        let mut record = AuxtraceError::default();
        let (pid, tid) = (source.task.pid, source.task.tid);
        (record.cpu, record.thread, record.ip) = (source.cpu, ThreadId { pid, tid }, event.from);
        record.time = (self.setup.is_timed).then(|| self.setup.clock.nanoseconds(event.time));
        self.report(error, record, source.task, batch);
    }

    /// Counts a miss that is not shown, for each binary of a thread that has had none.
    pub fn probe(&mut self, task: &Task) {
        for image in task.user_images() {
            let misses = self.missed.entry(image.index() as u64).or_default();
            misses.counted = misses.counted.max(1);
        }
    }

    /// Whether the trace went through this image, and its code was not found.
    pub fn has_missed(&self, image: ImageId) -> bool {
        (self.missed.get(&(image.index() as u64))).is_some_and(|misses| misses.in_trace)
    }

    /// Reports the AUX record with this trailer, which says that a buffer was full.
    pub fn loss(&mut self, trailer: &SampleId, task: &Task, batch: &mut Batch) {
        let mut record = AuxtraceError::default();
        record.cpu = trailer.cpu.map_or(-1, u32::cast_signed);
        (record.thread, record.time) = (trailer.thread.unwrap_or(NO_THREAD), trailer.time);
        self.report(Error::Lost, record, task, batch);
    }

    fn report(
        &mut self,
        error: Error,
        record: AuxtraceError<'static>,
        task: &Task,
        batch: &mut Batch,
    ) {
        let is_hidden = match error {
            Error::Overflow => self.itrace.hide_overflows,
            Error::Lost => self.itrace.hide_lost,
            _ => false,
        };
        if is_hidden || !self.itrace.errors {
            return;
        }
        let (mut record, message) = (record, error.to_string());
        (record.kind, record.code) = (INSTRUCTION_TRACE, error.code());
        (record.time, record.message) = (record.time.or(Some(0)), message.as_bytes());
        if let Ok(record) = self.encoder.record(&Body::AuxtraceError(record), 0, None) {
            self.errors += 1;
            let task = batch.add_task(task.clone());
            batch.push_made(task, 0, None, |bytes| {
                bytes.extend_from_slice(record.bytes())
            });
        }
    }
}
