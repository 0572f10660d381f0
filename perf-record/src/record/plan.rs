//! A recording before it has an output: its events, configured and then opened.

use perf_format::record::IdEntry;
use perf_format::trace::TraceKind;
use perf_format::{AttrFlags, Event, Features};

use super::buffers::{self, Buffer, USUAL_SIZE};
use super::{Settings, configure, header, trace};
use crate::event::{Catalog, Selector};
use crate::{Error, EventSet, Purpose, Refusal, Target, cpus};

/// A large ring wakes the recorder as early as one of the usual size, and keeps the rest in reserve.
const WATERMARK: u32 = USUAL_SIZE as u32 / 2;

/// The events of a recording, with the attributes that the kernel will be asked for.
#[derive(Clone, Debug)]
pub struct Plan {
    events: Vec<Selector>,
    target: Target,
    settings: Settings,
    online: Vec<u32>,
    buffer_size: usize,
}

/// Open events and their buffers. Nothing is measured yet.
#[derive(Debug)]
pub struct Prepared {
    pub(super) set: EventSet,
    pub(super) buffers: Vec<Buffer>,
    pub(super) target: Target,
    pub(super) settings: Settings,
    pub(super) online: Vec<u32>,
    pub(super) events: Vec<Event>,
    pub(super) index: Vec<IdEntry>,
    pub(super) features: Features,
    pub(super) trace_info: Option<(TraceKind, Vec<u64>)>,
}

impl Plan {
    /// Applies the settings to the events. A target without CPUs gets a buffer for each thread,
    /// and new tasks are then not followed.
    pub fn new(
        events: Vec<Selector>,
        target: Target,
        mut settings: Settings,
    ) -> Result<Self, Error> {
        if settings.off_cpu {
            // The end of a wait that outlasts the recording is read from this clock.
            settings.clock.get_or_insert(libc::CLOCK_MONOTONIC);
        }
        trace::check(&events, &settings)?;
        buffers::check_size(settings.buffer_size)?;
        buffers::check_size(settings.trace_buffer_size)?;
        let online = cpus::online()?;
        let mut events = configure::configure(events, &target, &online, &settings)?;
        let rings = match target.cpus.len() {
            0 => target.threads.len(),
            _ => online.len(),
        };
        let has_trace = events.iter().any(trace::is_source);
        let buffer_size = match settings.buffer_size {
            Some(size) => size,
            None if has_trace => USUAL_SIZE / 2,
            None => buffers::size_for(&events, rings),
        };
        for event in &mut events {
            if buffer_size > USUAL_SIZE && !settings.unbuffered {
                event.attr.flags |= AttrFlags::WATERMARK;
                event.attr.wakeup = WATERMARK;
            }
            if trace::is_source(event) && settings.trace_snapshot.is_none() {
                let size = settings.trace_buffer_size.unwrap_or(trace::LEAST_SIZE);
                event.attr.aux_watermark = (size / 4).try_into().unwrap_or(u32::MAX);
            }
        }
        Ok(Self {
            events,
            target,
            settings,
            online,
            buffer_size,
        })
    }

    /// The events, with those that the settings add.
    pub fn events(&self) -> &[Selector] {
        &self.events
    }

    /// Opens the events, and maps their buffers.
    pub fn open(self, catalog: &Catalog) -> Result<Prepared, Error> {
        let (target, settings, size) = (self.target, self.settings, self.buffer_size);
        let set = EventSet::open(self.events, &target, Purpose::Sampling)?;
        let least = settings.buffer_size.unwrap_or(USUAL_SIZE.min(size));
        let mut buffers = buffers::map(&set, size, least)?;
        let selectors: Vec<&Selector> = set.events().iter().map(|it| &it.event).collect();

        let mut trace_info = None;
        if let Some(index) = selectors.iter().position(|it| trace::is_source(it)) {
            map_traces(&mut buffers, &set, index, &settings)?;
            let (event, time) = (selectors[index], buffers[0].ring.time_conversion());
            let pmu = catalog
                .pmus()
                .iter()
                .find(|it| Some(&it.name) == event.pmu.as_ref());
            let time = time.unwrap_or_default();
            trace_info = pmu.and_then(|pmu| trace::info(event, pmu, time, &target, &settings));
        }

        let described = |selector: &&Selector| {
            let mut event = Event::new(selector.attr.clone(), Vec::new());
            event.name = Some(selector.name.clone().into());
            event
        };
        let (mut events, mut index) = (Vec::from_iter(selectors.iter().map(described)), Vec::new());
        for (number, buffer) in (0..).zip(&buffers) {
            for &(event, counter) in &buffer.writers {
                let (counter, mut entry) =
                    (&set.events()[event].counters[counter], IdEntry::default());
                entry.id = counter
                    .id()
                    .map_err(Error::at("cannot read an event's id"))?;
                entry.index = number;
                (entry.cpu, entry.tid) = (
                    counter.place().raw_cpu().into(),
                    counter.place().raw_tid().into(),
                );
                events[event].ids.push(entry.id);
                index.push(entry);
            }
        }
        Ok(Prepared {
            features: header::features(&selectors, catalog, &settings)?,
            set,
            buffers,
            target,
            settings,
            online: self.online,
            events,
            index,
            trace_info,
        })
    }
}

fn map_traces(
    buffers: &mut [Buffer],
    set: &EventSet,
    source: usize,
    settings: &Settings,
) -> Result<(), Error> {
    let (count, snapshots) = (buffers.len(), settings.trace_snapshot.is_some());
    let mut size = settings.trace_buffer_size.unwrap_or(trace::DEFAULT_SIZE);
    for buffer in buffers {
        let writer = buffer.writers.iter().position(|writer| writer.0 == source);
        let Some(counter) = writer.and_then(|writer| buffer.counter(set, writer)) else {
            continue;
        };
        while let Err(cause) = buffer.ring.map_trace(counter, size, snapshots) {
            if size <= settings.trace_buffer_size.unwrap_or(trace::LEAST_SIZE) {
                return Err(Refusal::of_buffers(size * count, &cause).into());
            }
            size = trace::LEAST_SIZE;
        }
    }
    Ok(())
}

impl Prepared {
    /// The events as the kernel accepted them, and what was given up for that.
    pub fn events(&self) -> &EventSet {
        &self.set
    }
}
