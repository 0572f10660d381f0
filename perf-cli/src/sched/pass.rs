//! One pass over a recording of the scheduler, which each subcommand but `script` makes.

use std::io::{self, Write};

use anyhow::{Context as _, bail, ensure};
use perf_analysis::Roster;
use perf_analysis::sched::{Decoder, Event};
use perf_format::{RecordKind, SampleType};
use perf_session::{Item, Outcome, Records, Session};

use super::SharedArgs;
use crate::context::Context;
use crate::input::InputArgs;
use crate::skipped::Skipped;
use crate::symbol_args::SymbolArgs;
use crate::terminal::Output;
use crate::text::putf;
use crate::tracepoints::Tracepoints;
use crate::{reading, replay};

/// What a subcommand is shown.
pub(super) enum Occurrence<'a> {
    Event(Event<'a>),
    /// The thread with this index in the roster has exited.
    Exit(usize),
    /// Any other sample, or a LOST record.
    Other,
}

/// A recording of the scheduler that is about to be read.
pub(super) struct Pass<'a> {
    pub session: Session,
    pub decoder: Decoder,
    input: &'a InputArgs,
    context: &'a Context,
}

/// What is left of a [`Pass`] that has run.
pub(super) struct Passed<'a> {
    pub roster: Roster,
    pub outcome: Outcome,
    skipped: Skipped,
    input: &'a InputArgs,
    context: &'a Context,
}

impl<'a> Pass<'a> {
    /// `wakings` is whether `sched_waking` counts as a wake-up.
    pub fn open(
        shared: &'a SharedArgs,
        symbols: &SymbolArgs,
        wakings: bool,
        context: &'a Context,
    ) -> anyhow::Result<Self> {
        let input = &shared.input;
        let mut settings = reading::settings(context, input, symbols, shared.verbose > 0)?;
        settings.records = Records::Only([Roster::RECORDS, &[RecordKind::LOST]].concat());
        let session = Session::new(input.open()?, settings);
        let metadata = session.metadata();
        let tracepoints = Tracepoints::new(metadata);
        let formats = replay::formats(&tracepoints, metadata, input, context);
        let decoder = Decoder::new(&formats, wakings, context.compat.dialect);
        let (decoder, name) = (decoder.with_context(|| input.name())?, input.name());
        let Some(switch) = decoder.switch_event() else {
            bail!("{name}: it has no sched:sched_switch events (`ferf sched record` records them)");
        };
        let needed = SampleType::CPU | SampleType::TIME | SampleType::RAW;
        ensure!(
            metadata.events()[switch].attr.sample_type.contains(needed),
            "{name}: its samples lack times, CPU numbers or fields (`ferf record -R` adds them)"
        );
        Ok(Self {
            session,
            decoder,
            input,
            context,
        })
    }

    /// How many CPUs the machine had available and online, if the recording says.
    pub fn cpus(&self) -> Option<(u32, u32)> {
        let counts = self.session.metadata().features().cpu_counts().ok()??;
        let most = perf_analysis::sched::MAX_CPUS;
        Some((counts.available.min(most), counts.online.min(most)))
    }

    pub fn run(
        self,
        mut visit: impl FnMut(&mut Roster, &Item<'_>, Occurrence<'_>) -> io::Result<()>,
    ) -> anyhow::Result<Passed<'a>> {
        let (mut roster, skipped) = (Roster::default(), Skipped::default());
        let outcome = self.session.for_each(|item| {
            let occurrence = match item.sample() {
                Some(sample) => (skipped.check(item, self.decoder.event(sample)).flatten())
                    .map_or(Occurrence::Other, Occurrence::Event),
                None => (roster.apply(item.record(), item.metadata()))
                    .filter(|_| item.record().kind() == RecordKind::EXIT)
                    .map_or(Occurrence::Other, Occurrence::Exit),
            };
            visit(&mut roster, item, occurrence)
        })?;
        Ok(Passed {
            roster,
            outcome,
            skipped,
            input: self.input,
            context: self.context,
        })
    }
}

impl Passed<'_> {
    /// The line on records that the kernel had no room for, if there were any.
    pub fn write_losses(&self, out: &mut Vec<u8>) {
        let (lost, chunks) = (
            self.outcome.lost_records,
            self.outcome.count(RecordKind::LOST),
        );
        let all: u64 = self.outcome.counts.values().sum();
        if lost > 0 {
            let share = lost as f64 / all as f64 * 100.0;
            putf!(
                out,
                "  INFO: {share:.3}% lost events ({lost} out of {all}, in {chunks} chunks)\n"
            );
        }
    }

    /// Writes the last of the text, and reports what was wrong with the recording.
    pub fn conclude(self, mut output: Output, text: &[u8]) -> anyhow::Result<()> {
        output.write_all(text)?;
        output.finish()?;
        reading::conclude(self.context, self.input, self.outcome)?;
        self.skipped.conclude(self.input)
    }
}
