//! `ferf diff`: the rows of several reports, side by side.

mod absolute;
mod args;
mod cycles;
mod recording;
mod shares;
mod streams;
mod table;

use std::io::Write;

use anyhow::ensure;
use bstr::ByteSlice;
use perf_analysis::{Histogram, Match, Totals};

pub use args::Args;
use args::Compute;
use recording::Recording;

use crate::context::Context;
use crate::terminal;
use crate::text::{put, putf};

/// What every event's table depends on.
struct Job<'a> {
    args: &'a Args,
    compute: Compute,
    /// The index of the recording that the rows are sorted by.
    order: usize,
    /// The baseline, and then the others.
    recordings: &'a [Recording<'a>],
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (compute, order) = (args.compute(&context.config)?, args.order(&context.config)?);
    let reports = args.reports()?;
    let recordings = recording::read_all(&reports, &args, compute, context)?;
    let job = Job {
        args: &args,
        compute,
        order,
        recordings: &recordings,
    };
    let (mut text, mut regressions) = (Vec::new(), Vec::new());
    for event in 0..recordings[0].events().len() {
        job.write_event(&mut text, event, &mut regressions);
    }
    context.timings.lap("comparing");
    let mut output = context.output()?;
    let written = recordings[0].settings.paint.write(&mut output, &text);
    let written = written
        .and_then(|()| output.flush())
        .and_then(|()| output.finish());
    let comparable = job.check();
    for recording in recordings {
        recording.conclude(context)?;
    }
    comparable?;
    // The verdict counts even if the reader of the table has gone.
    ensure!(regressions.is_empty(), "{}", regressions.join("; "));
    Ok(written?)
}

impl Job<'_> {
    /// For each recording, the index of its counterpart to an event of the baseline.
    fn counterparts(&self, event: usize) -> Vec<Option<usize>> {
        let (baseline, by_time) = (&self.recordings[0], self.compute == Compute::Absolute);
        let later = self.recordings[1..].iter();
        let later = later.map(|recording| recording.counterpart(baseline, event, by_time));
        [Some(event)].into_iter().chain(later).collect()
    }

    /// Says which recordings give nothing to compare. A gate must not pass for that reason.
    fn check(&self) -> anyhow::Result<()> {
        let baseline = &self.recordings[0];
        let sampled = |event: &usize| baseline.totals(*event).shown_samples > 0;
        let events = (0..baseline.events().len()).filter(sampled);
        let events: Vec<_> = events.map(|event| self.counterparts(event)).collect();
        for (index, recording) in self.recordings.iter().enumerate() {
            let is_shared = |event: &Vec<Option<usize>>| {
                event[index].is_some_and(|own| recording.totals(own).samples > 0)
            };
            let has_any = (0..recording.events().len()).any(|it| recording.totals(it).samples > 0);
            let unmatched = events.iter().find(|event| event[index].is_none());
            let fault = match (index, has_any) {
                _ if events.iter().any(is_shared) => {
                    let Some(&[Some(event), ..]) = unmatched.map(Vec::as_slice) else {
                        continue;
                    };
                    let name = baseline.event_names[event].as_bstr();
                    &format!("it lacks the baseline's event {name}")
                }
                (0, true) => "there are no samples to compare: the filters leave none",
                (_, false) => "there are no samples to compare",
                _ if events.is_empty() => continue,
                _ => "it has samples of none of the baseline's events",
            };
            ensure!(
                self.args.fail_over.is_none(),
                "{}: {fault}",
                recording.name()
            );
            terminal::message(format_args!("{}: {fault}", recording.name()));
        }
        Ok(())
    }

    fn write_event(&self, out: &mut Vec<u8>, event: usize, regressions: &mut Vec<String>) {
        let events = self.counterparts(event);
        let sides = || self.recordings.iter().zip(&events);
        let histograms: Vec<Option<Histogram<'_>>> = sides()
            .map(|(recording, event)| Some(recording.histogram((*event)?)))
            .collect();
        if self.args.stream {
            if let [Some(old), Some(new)] = &histograms[..] {
                streams::write(out, [old, new]);
            }
            return;
        }
        let is_absolute = self.compute == Compute::Absolute;
        let whole = |(recording, event): (&Recording<'_>, &Option<usize>)| {
            let totals = event.map(|it| recording.totals(it)).unwrap_or_default();
            match recording.settings.relative || is_absolute {
                true => totals.shown,
                false => totals.all,
            }
        };
        let wholes: Vec<Totals> = sides().map(whole).collect();
        if is_absolute && wholes.iter().all(|whole| whole.count == 0) {
            return;
        }
        self.write_heading(out, event);
        let matches = Match::all(&histograms);
        if is_absolute {
            let measures = absolute::Measures::new(self, &events, &wholes);
            regressions.extend(measures.write(out, matches));
        } else {
            shares::write(out, self, matches, &wholes);
        }
    }

    fn write_heading(&self, out: &mut Vec<u8>, event: usize) {
        let baseline = &self.recordings[0];
        if self.args.quiet {
            return;
        }
        put!(out, if out.is_empty() { "" } else { "\n" });
        put!(out, "# Event '", baseline.event_names[event], "'\n#\n");
        if baseline.settings.verbose || self.recordings.len() > 2 {
            put!(out, "# Data files:\n");
            for (index, recording) in self.recordings.iter().enumerate() {
                let role = if index == 0 { "(Baseline)" } else { "" };
                putf!(out, "#  [{index}] {} {role}\n", recording.name());
            }
            put!(out, "#\n");
        }
    }

    /// Whether `--baseline-only` lets a row be.
    fn keeps(&self, row: &Match<'_>) -> bool {
        !self.args.baseline_only || (row.side(0).is_some() && row.is_in_later())
    }
}
