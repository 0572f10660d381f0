//! The sequencer's way through a recording whose trace is decoded.

use std::sync::Arc;

use perf_format::trace::TraceKind;
use perf_format::{Error, RecordKind};

use super::{Batch, Sequencer};
use crate::itrace::{Pause, Pool, Tracer};

impl Sequencer {
    /// Gets ready to decode the trace, if there is one that the settings ask for.
    pub fn start_tracer(&mut self) -> Result<(), Error> {
        let state = &mut self.state;
        self.tracer =
            Tracer::new(&mut self.reader, &state.settings, &mut state.machine)?.map(Box::new);
        Ok(())
    }

    pub fn trace_kind(&self) -> Option<TraceKind> {
        self.reader.trace_info().map(|info| info.kind)
    }

    /// The pieces of trace that workers decode.
    pub fn pool(&self) -> Option<&Arc<Pool>> {
        self.tracer.as_ref().map(|tracer| tracer.pool())
    }

    /// Fills `batch` until it is full, or a piece of trace has to be decoded first.
    pub(super) fn merge_into(&mut self, tracer: &mut Tracer, batch: &mut Batch) {
        loop {
            while tracer.wants_records() {
                if self.needs_quiet() {
                    return;
                }
                self.read_ahead(tracer);
            }
            tracer.update(self.reader.metadata());
            if batch.len() > 0 && !Arc::ptr_eq(&batch.metadata, tracer.metadata()) {
                return;
            }
            batch.metadata = Arc::clone(tracer.metadata());
            match tracer.merge(&self.state.machine, batch) {
                Pause::Unread => {}
                pause => {
                    (self.ended, batch.awaits_trace) =
                        (pause == Pause::End, pause == Pause::Undecoded);
                    return;
                }
            }
        }
    }

    fn read_ahead(&mut self, tracer: &mut Tracer) {
        let state = &mut self.state;
        let next = self.reader.next_record();
        if let Ok(Some((record, metadata))) = &next {
            tracer.prepare(record, metadata, &mut state.machine);
        }
        let staged = tracer.stage(&mut state.machine);
        let before = staged.len();
        match next {
            Ok(Some((record, metadata))) => {
                let result = match record.kind() {
                    RecordKind::SAMPLE => state.sample(&record, metadata, staged),
                    _ => state.side_band(&record, metadata, staged),
                };
                result.unwrap_or_else(|error| state.outcome.skip(error));
                let items = staged.len() - before;
                tracer.note(Some((&record, metadata)), items, &mut state.machine);
            }
            end => {
                state.end(end.err(), self.reader.metadata(), staged);
                let items = staged.len() - before;
                tracer.note(None, items, &mut state.machine);
            }
        }
    }
}
