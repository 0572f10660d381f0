//! Recording samples in perf's format.
//!
//! A [`Plan`] applies [`Settings`] to events, and opens them. A [`Recorder`] then moves their
//! records to a [`Destination`], for as long as its caller calls [`step`](Recorder::step).

mod binaries;
mod buffers;
mod configure;
mod existing;
mod header;
mod intake;
mod off_cpu;
mod plan;
mod prologue;
mod ring;
mod settings;
mod sink;
#[cfg(test)]
mod tests;
mod trace;

use std::os::fd::BorrowedFd;
use std::time::Duration;

use binaries::Binaries;
pub use configure::{general_registers, highest_frequency};
use intake::{Intake, Tally};
use off_cpu::OffCpu;
use perf_format::record::Auxtrace;
use perf_format::write::Encoder;
use perf_format::{AttrFlags, Body, Endian, Features, Metadata, SampleId};
pub use plan::{Plan, Prepared};
use prologue::Prologue;
pub use settings::{Rate, Settings};
pub use sink::Destination;
use sink::Sink;

use crate::event::Selector;
use crate::{Error, EventSet};

/// Rings are emptied at least this often, which bounds what `kill -9` loses.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// What an output holds.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The bytes up to the end of its records.
    pub size: u64,
    /// The samples.
    pub samples: u64,
    /// The records that the kernel had no room for.
    pub lost: u64,
    /// How often the kernel paused an event for sampling too fast.
    pub throttled: u64,
    /// Why it ends early, as on a full disk. A file is valid even so.
    pub failure: Option<perf_format::Error>,
    /// What will keep samples from being named, a sentence each.
    pub warnings: Vec<String>,
}

/// A recording under way.
pub struct Recorder {
    prepared: Prepared,
    prologue: Prologue,
    intake: Intake,
    sink: Sink,
    encoder: Encoder,
    /// The lost records that earlier outputs have been told of.
    lost_before: u64,
    /// Whether the last round had records, which readers hold back until one more has ended.
    owes_round: bool,
    /// Whether the event that writes a trace, if there is one, is meant to run.
    is_tracing: bool,
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (out.debug_struct("Recorder").field("size", &self.size())).finish_non_exhaustive()
    }
}

impl Recorder {
    /// Writes the header and describes what already runs, then enables the events that wait
    /// neither for an exec nor for [`set_enabled`](Self::set_enabled).
    pub fn start(prepared: Prepared, destination: Destination) -> Result<Self, Error> {
        let (settings, events) = (&prepared.settings, &prepared.events);
        let binaries = Binaries::new(&prepared.target, &prepared.online, settings)?;
        let prologue = Prologue::new(&prepared, &binaries);
        let features = prologue.features(&prepared, &[])?;
        let mut sink = Sink::new(destination, events, &features, settings.compression)?;
        let off_cpu = events
            .iter()
            .rposition(|it| settings.off_cpu && it.is_off_cpu());
        let mut intake = Intake {
            metadata: Metadata::of_events(events, Endian::NATIVE),
            binaries,
            off_cpu: off_cpu.map(|index| (index, OffCpu::new(events[index].clone()))),
            processes: Default::default(),
            tally: Tally::default(),
            latest: 0,
        };
        let pids = || prepared.target.threads.iter().map(|thread| thread.pid);
        intake
            .processes
            .extend(pids().filter(|_| !settings.awaits_exec));

        // Changes are tracked before tasks are described, so that none falls in between.
        let is_due = |event: &Selector| {
            !event.attr.flags.contains(AttrFlags::ENABLE_ON_EXEC)
                && (event.attr.is_dummy() || !settings.starts_disabled)
        };
        let tracks = |event: &Selector| event.attr.flags.contains(AttrFlags::TASK);
        (prepared.set).set_enabled(true, |event| is_due(event) && tracks(event))?;
        prologue.write(
            &prepared,
            &mut intake.processes,
            &mut intake.binaries,
            &mut sink,
        );
        prepared.set.set_enabled(true, is_due)?;
        intake.processes.extend(pids());
        Ok(Self {
            is_tracing: !settings.starts_disabled,
            prepared,
            prologue,
            intake,
            sink,
            encoder: Encoder::new(Endian::NATIVE),
            lost_before: 0,
            owes_round: false,
        })
    }

    /// The events.
    pub fn events(&self) -> &EventSet {
        &self.prepared.set
    }

    /// The bytes that the present output has.
    pub fn size(&self) -> u64 {
        self.sink.size()
    }

    /// Whether the output takes no more. Its [`Summary`] will say why.
    pub fn has_failed(&self) -> bool {
        self.sink.has_failed()
    }

    /// Whether every task that was measured has ended.
    pub fn has_lost_its_tasks(&self) -> bool {
        buffers::have_ended(&self.prepared.buffers)
    }

    /// Waits until records are worth storing, one of `others` is readable or `timeout` has
    /// passed, and stores the records. Tells for each of `others` whether it is readable.
    pub fn step(
        &mut self,
        others: &[BorrowedFd<'_>],
        timeout: Duration,
    ) -> Result<Vec<bool>, Error> {
        let Prepared { buffers, set, .. } = &mut self.prepared;
        let readable = buffers::wait(buffers, set, others, timeout.min(LONGEST_WAIT))?;
        self.round()?;
        Ok(readable)
    }

    fn round(&mut self) -> Result<(), Error> {
        let (settled, buffers) = (self.intake.latest, &mut self.prepared.buffers);
        let rings = buffers.iter_mut().filter(|buffer| !buffer.overwrites);
        let rings = rings.map(|buffer| &mut buffer.ring);
        let has_records = self.intake.take_round(rings, &mut self.sink);
        // Overwritten samples come long after the changes around them, so they get no rounds.
        let has_rounds = !buffers.iter().any(|buffer| buffer.overwrites);
        if self.prepared.settings.trace_snapshot.is_none() {
            self.store_traces(ring::Ring::take_trace)?;
        }
        if std::mem::replace(&mut self.owes_round, has_records) || has_records {
            self.intake.store_waits(settled, false, &mut self.sink);
            if has_rounds {
                let end = self.encoder.record(&Body::FinishedRound, 0, None)?;
                self.sink.push_plain(end.bytes());
            }
            self.sink.flush();
        }
        Ok(())
    }

    fn store_traces(
        &mut self,
        take: impl Fn(&mut ring::Ring) -> Option<(u64, Vec<u8>)>,
    ) -> Result<(), Error> {
        let buffers = self.prepared.buffers.iter_mut();
        for (index, buffer) in (0..)
            .zip(buffers)
            .filter(|_| self.prepared.trace_info.is_some())
        {
            if let Some((offset, data)) = take(&mut buffer.ring) {
                let mut piece = Auxtrace::default();
                (piece.offset, piece.reference) = (offset, trace::reference());
                (piece.cpu, piece.tid) = (buffer.place.raw_cpu(), buffer.place.raw_tid());
                (piece.index, piece.data) = (index, &data);
                (self.sink).push_trace(&self.encoder.record(&Body::Auxtrace(piece), 0, None)?);
            }
        }
        Ok(())
    }

    /// Starts or stops the events or, given a name, that event. Tasks are tracked all the while.
    pub fn set_enabled(&mut self, enabled: bool, name: Option<&str>) -> Result<(), Error> {
        let is_named = |event: &Selector| name.is_none_or(|name| name == event.name);
        let set = &self.prepared.set;
        let is_chosen = |kind: fn(&Selector) -> bool| {
            (set.events().iter()).any(|it| is_named(&it.event) && kind(&it.event))
        };
        if !is_chosen(|_| true) {
            let name = name.unwrap_or_default();
            return Err(Error::Invalid(format!("no event is called {name}")));
        }
        set.set_enabled(enabled, |it| is_named(it) && !it.attr.is_dummy())?;
        if is_chosen(trace::is_source) {
            self.is_tracing = enabled;
        }
        let off_cpu = self.intake.off_cpu.as_ref().map(|(index, _)| *index);
        if !enabled && off_cpu.is_some_and(|it| is_named(&self.events().events()[it].event)) {
            self.round()?;
            self.store_all_waits();
            self.intake
                .off_cpu
                .iter_mut()
                .for_each(|(_, it)| it.forget());
        }
        Ok(())
    }

    fn store_all_waits(&mut self) {
        if let Some(clock) = self.prepared.settings.clock {
            self.intake
                .store_waits(header::now(clock), true, &mut self.sink);
        }
    }

    /// Stores the newest part of each trace, if traces are taken as snapshots.
    pub fn snapshot_traces(&mut self) -> Result<(), Error> {
        if let Some(most) = self.prepared.settings.trace_snapshot {
            self.prepared.set.set_enabled(false, trace::is_source)?;
            self.store_traces(|ring| ring.snapshot_trace(most))?;
            (self.prepared.set).set_enabled(self.is_tracing, trace::is_source)?;
        }
        Ok(())
    }

    /// Stores the samples that the overwritten buffers have got since the last time.
    pub fn snapshot_samples(&mut self) -> Result<(), Error> {
        self.round()?;
        for buffer in self.prepared.buffers.iter_mut().filter(|it| it.overwrites) {
            let owner = buffer.counter(&self.prepared.set, 0);
            let pause = |paused| owner.map_or(Ok(()), |owner| owner.set_paused(paused));
            pause(true).map_err(Error::at("cannot pause a buffer"))?;
            let copy = buffer.ring.copy_backward();
            pause(false).map_err(Error::at("cannot resume a buffer"))?;
            for record in copy.records() {
                self.intake.take(record, &mut self.sink);
            }
        }
        self.store_all_waits();
        self.sink.flush();
        Ok(())
    }

    /// Completes the present output, and goes on in another that can be read by itself.
    pub fn switch_to(&mut self, destination: Destination) -> Result<Summary, Error> {
        self.snapshot_samples()?;
        let (prepared, intake) = (&self.prepared, &mut self.intake);
        let (early, level) = (
            self.prologue.features(prepared, &[])?,
            prepared.settings.compression,
        );
        let mut sink = Sink::new(destination, &prepared.events, &early, level)?;
        (self.prologue).write(
            prepared,
            &mut intake.processes,
            &mut intake.binaries,
            &mut sink,
        );
        let features = self
            .prologue
            .features(prepared, &intake.binaries.listed())?;
        self.lost_before += intake.tally.lost;
        let old = std::mem::replace(&mut self.sink, sink);
        complete(old, features, std::mem::take(&mut intake.tally))
    }

    /// Stops the events, stores what is left, and waits until the binaries are cached.
    pub fn finish(mut self) -> Result<Summary, Error> {
        self.prepared.set.set_enabled(false, |_| true)?;
        self.snapshot_samples()?;
        self.store_losses()?;
        let (listed, mut warnings) = self.intake.binaries.finish();
        if self.prologue.kernel_is_hidden {
            warnings.push(
                "kernel addresses are hidden, so its samples have no names: \
                 run `sudo sysctl kernel.kptr_restrict=0`"
                    .into(),
            );
        }
        let features = self.prologue.features(&self.prepared, &listed)?;
        let summary = complete(self.sink, features, self.intake.tally)?;
        Ok(Summary {
            warnings,
            ..summary
        })
    }

    /// The kernel reports a loss with the next record that fits, so the last is only in its counts.
    fn store_losses(&mut self) -> Result<(), Error> {
        let mut total = 0;
        for (opened, event) in self.prepared.set.events().iter().zip(&self.prepared.events) {
            let readings = opened.counters.iter().flat_map(crate::Counter::read);
            let lost: u64 = readings.map(|reading| reading.lost).sum();
            // The counts are those of the whole run, and an overwritten ring loses only while paused.
            if lost > 0 && !event.attr.flags.contains(AttrFlags::WRITE_BACKWARD) {
                total += lost;
                let mut trailer = SampleId::default();
                trailer.id = event.ids.first().copied();
                let (body, trailer) = (Body::LostSamples(lost), Some((&event.attr, &trailer)));
                if self.lost_before == 0 {
                    self.sink
                        .push_plain(self.encoder.record(&body, 0, trailer)?.bytes());
                }
            }
        }
        let tally = &mut self.intake.tally;
        tally.lost = tally.lost.max(total.saturating_sub(self.lost_before));
        Ok(())
    }
}

fn complete(sink: Sink, mut features: Features, tally: Tally) -> Result<Summary, Error> {
    if let Some((first, last)) = tally.span {
        features.set_sample_times(first, last)?;
    }
    let (end, failure) = sink.finish(&features)?;
    Ok(Summary {
        size: end.position,
        samples: end.samples,
        lost: tally.lost,
        throttled: tally.throttled,
        failure,
        warnings: Vec::new(),
    })
}
