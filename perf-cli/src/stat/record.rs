//! Writing the recording of `stat record`.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use perf_format::record::{CpuSet, EventUpdate, Stat, StatRound};
use perf_format::write::Encoder;
use perf_format::{Body, Endian, Feature, Features, SampleType};
use perf_record::describe_machine;
use perf_record::event::Catalog;

use super::args::CountArgs;
use super::run::{Moment, Run};
use super::settings::Settings;
use super::tally::Event;
use super::topology::Topology;
use crate::compat::Release;
use crate::input::{DEFAULT_FILE, InputArgs};
use crate::measure::stdout_is_pipe;
use crate::rewrite::{Sink, Target};

pub struct Recorder {
    /// Until the events are known.
    target: Option<Target>,
    sink: Option<Sink>,
    takes_stdout: bool,
    terms: Vec<(u64, u64)>,
    events: Vec<perf_format::Event>,
    features: Features,
    /// Sorted. A reading names its thread by its place here.
    tids: Vec<i32>,
}

impl Recorder {
    pub fn new(args: &CountArgs, catalog: &Catalog, release: Release) -> anyhow::Result<Self> {
        let default = Path::new(if stdout_is_pipe() { "-" } else { DEFAULT_FILE });
        let path = args.show.output.as_deref().unwrap_or(default);
        let no_input = InputArgs {
            input: Some("/dev/null".into()),
            ..InputArgs::default()
        };
        let settings = Settings {
            level: args.show.level().unwrap_or_default(),
            interval: args.interval().unwrap_or(0).into(),
            scales: args.show.scale != Some(false),
        };
        let target = Target::new(path, &no_input)?;
        Ok(Self {
            features: match target.is_stream() {
                true => Features::new(Endian::NATIVE),
                false => file_features(catalog)?,
            },
            target: Some(target),
            sink: None,
            takes_stdout: path == "-",
            terms: settings.terms(release),
            events: Vec::new(),
            tids: Vec::new(),
        })
    }

    pub fn takes_stdout(&self) -> bool {
        self.takes_stdout
    }

    /// Describes the run.
    pub fn start(
        &mut self,
        run: &Run<'_>,
        events: &[Event],
        topology: &Topology,
    ) -> anyhow::Result<()> {
        let Some(target) = self.target.take() else {
            return Ok(());
        };
        for (id, event) in (1..).zip(events) {
            let mut described = perf_format::Event::new(event.attr.clone(), vec![id]);
            // perf wants events told apart in a file, and takes a stream with fields for samples.
            described
                .attr
                .sample_type
                .set(SampleType::IDENTIFIER, !target.is_stream());
            described.name = Some(event.name.clone());
            self.events.push(described);
        }
        self.sink = Some(Sink::new(target, &self.events, self.features.clone())?);

        let cpus = or_any(run.target.cpus.iter().map(|cpu| cpu.cast_signed()));
        for (id, (event, opened)) in (1..).zip(events.iter().zip(run.set.events())) {
            let own = or_any(opened.counters.iter().map(|it| it.place().raw_cpu()));
            let updates = [
                (!event.unit.is_empty()).then_some(EventUpdate::Unit(&event.unit)),
                (event.scale != 1.0).then_some(EventUpdate::Scale(event.scale)),
                (!opened.counters.is_empty() && (own != cpus || opened.event.machine_wide))
                    .then(|| EventUpdate::Cpus(cpu_set(own))),
            ];
            for update in updates.into_iter().flatten() {
                self.put(&Body::EventUpdate(id, update))?;
            }
        }
        self.tids = or_any(run.target.threads.iter().map(|it| it.tid));
        let threads = self
            .tids
            .iter()
            .map(|&tid| (tid, topology.thread_name(tid)))
            .collect();
        self.put(&Body::ThreadMap(threads))?;
        self.put(&Body::CpuMap(cpu_set(cpus)))?;
        self.put(&Body::StatConfig(self.terms.clone()))
    }

    pub fn round(&mut self, moment: &Moment, is_last: bool) -> anyhow::Result<()> {
        for (&(event, spot), count) in &moment.readings {
            let mut stat = Stat::default();
            (stat.id, stat.cpu) = (event as u64 + 1, spot.cpu.cast_unsigned());
            stat.thread = self.tids.binary_search(&spot.tid).unwrap_or(0) as u32;
            (stat.value, stat.enabled, stat.running) = (count.value, count.enabled, count.running);
            self.put(&Body::Stat(stat))?;
        }
        let mut round = StatRound::default();
        (round.last, round.time) = (is_last, moment.elapsed);
        self.put(&Body::StatRound(round))?;
        self.sink.as_mut().map_or(Ok(()), Sink::flush)
    }

    fn put(&mut self, body: &Body<'_>) -> anyhow::Result<()> {
        let mut encoder = Encoder::new(Endian::NATIVE);
        let record = encoder.record(body, 0, None)?;
        self.sink
            .as_mut()
            .map_or(Ok(()), |sink| sink.append(&record))
    }

    pub fn finish(self) -> anyhow::Result<()> {
        self.sink
            .map_or(Ok(()), |sink| sink.finish(&self.events, self.features))
    }
}

/// Without the machine's description, no reader could add the counts up by core or node.
fn file_features(catalog: &Catalog) -> anyhow::Result<Features> {
    let mut features = describe_machine(catalog.pmus())?;
    let words: Vec<_> = std::env::args_os().map(OsStringExt::into_vec).collect();
    features.set_command_line(&words)?;
    features.insert(Feature::STAT, &[]);
    Ok(features)
}

/// The numbers in order, or -1 if there are none.
fn or_any(numbers: impl Iterator<Item = i32>) -> Vec<i32> {
    let numbers: BTreeSet<i32> = numbers.collect();
    if numbers.is_empty() {
        vec![-1]
    } else {
        numbers.into_iter().collect()
    }
}

fn cpu_set(cpus: Vec<i32>) -> CpuSet {
    let mut set = CpuSet::default();
    set.cpus = cpus;
    set
}
