//! `ferf report`: samples summed into rows, with their call graphs.

mod args;
mod branch_notes;
mod breakdown;
#[cfg(feature = "tui")]
mod browse;
mod call_graph;
mod columns;
mod counts;
pub mod diff;
mod gather;
mod graph;
mod json;
mod labels;
mod layout;
mod levels;
pub mod paint;
mod payload;
mod print;
mod rows;
mod sections;
mod settings;
mod sheet;
mod table;
pub mod top;

use std::ffi::OsString;
use std::io::Write;

use perf_analysis::EventTotals;
use perf_format::Metadata;
use perf_session::Session;

pub use args::Args;
use gather::Findings;
use print::Printer;
pub use sections::{abbreviated, event_names, grouped};
use settings::Settings;

use crate::context::Context;
use crate::doctor::Hint;
use crate::filter::Filters;
use crate::inspect::{self, Inspection};
use crate::itrace::{Decoding, Purpose};
use crate::{gaps, reading, source_args, terminal};

/// Latency is shown unasked only if less than this share of the samples ran alone.
const SERIAL_PERCENT: u64 = 99;

pub fn run(mut args: Args, context: &Context) -> anyhow::Result<()> {
    args.symbols.ignore_vmlinux = args.ignore_vmlinux;
    let reading = reading::settings(
        context,
        &args.input,
        &args.symbols,
        settings::verbose(&args, context),
    )?;
    if !args.views.inspect.replaces_profile() {
        return match report(&args, context, reading)? {
            Some(next) => {
                args.input.input = Some(next);
                run(args, context)
            }
            None => Ok(()),
        };
    }
    let job = Inspection {
        context,
        input: &args.input,
        filters: &args.filters,
        settings: reading,
        quiet: args.quiet,
        traces: &args.traces,
        skip_empty: settings::skip_empty(&args, context)?,
    };
    inspect::run(&args.views.inspect, job)
}

/// Returns the recording that the user switched to in the browser, if any.
fn report(
    args: &Args,
    context: &Context,
    mut reading: perf_session::Settings,
) -> anyhow::Result<Option<OsString>> {
    let reader = args.input.open()?;
    let mut decoding = Decoding::new(
        &args.traces,
        Purpose::Report,
        context.compat.release,
        &reader,
    )?;
    let mut settings = Settings::new(args, context, reader.metadata(), &decoding)?;
    let is_text =
        args.columns.stdio || args.columns.json || args.views.inspect.header || args.views.threads;
    settings.annotates = terminal::opens_browser("report", args.columns.tui, is_text, context)?;
    let filters = Filters::new(&args.filters, reader.metadata())?;
    if !args.quiet {
        args.traces.note_undecoded(&args.input, &reader);
    }
    decoding.limit_to(&filters);
    reading.itrace.clone_from(&decoding.itrace);
    // Rows show the last names of their threads.
    reading.keep_exited = true;
    reading.preload_kernel = true;
    reading.stitch_lbr = args.chains.stitch_lbr;
    reading.off_cpu_as = filters.off_cpu_as;
    reading.records = gather::records(&settings);
    let session = Session::new(reader, reading);
    let hint = match args.quiet {
        true => Hint::default(),
        false => Hint::new(
            &session,
            true,
            settings.plan.chains.as_ref().map(|it| it.depth),
        ),
    };
    let findings = gather::gather(session, &settings, &filters, &hint, context)?;
    let total = all_events(&findings);
    let latency_asked = args.columns.latency
        || settings
            .layout
            .order
            .as_ref()
            .is_some_and(|order| order.contains("latency"));
    if !latency_asked && total.serial_samples * 100 >= total.samples * SERIAL_PERCENT {
        settings
            .layout
            .withdraw([columns::LATENCY, columns::CHILDREN_LATENCY]);
    }

    let (mut text, verbose) = (Vec::new(), settings.verbose);
    let header = write_header(&mut text, args, context, &findings.outcome.metadata);
    let hidden = print::write_fixed_columns(&mut text, &settings, &filters);
    let next = match total.samples > 0 {
        #[cfg(feature = "tui")]
        true if settings.annotates => {
            let browser =
                browse::Browser::open(settings, hidden, &findings.outcome.images, context)?;
            crate::browser::ended(browser.browse(&findings))?
        }
        has_samples => {
            let printer = Printer {
                context,
                settings: &settings,
                findings: &findings,
                hidden: &hidden,
            };
            // A pager would hold back the message that there is nothing to page.
            let mut output = match has_samples {
                true => context.output()?,
                false => context.unpaged_output()?,
            };
            if args.columns.json {
                json::write(&printer, &mut output)?;
            } else {
                output.write_all(&text)?;
                has_samples
                    .then(|| printer.write(&mut output))
                    .transpose()?;
            }
            output.finish().map(|()| None)?
        }
    };
    if next.is_some() {
        return Ok(next);
    }
    context.progress.end();
    if total.samples == 0 {
        terminal::message(format_args!(
            "{}: there are no samples to report",
            args.input.name()
        ));
    }
    if !args.quiet {
        args.symbols.note_unusable(&findings.outcome.images);
        source_args::note_missing_lines(&findings.outcome.images, verbose);
    }
    if verbose {
        gaps::note_missing_symbols(&findings.outcome.images);
    }
    hint.print(context, &args.input, &args.symbols, &findings.outcome);
    decoding.conclude(context, &args.input, &findings.outcome, args.quiet)?;
    // Freeing every stack would only delay the exit.
    std::mem::forget(findings.profile);
    let conclude = if args.quiet {
        reading::conclude_quietly
    } else {
        reading::conclude
    };
    conclude(context, &args.input, findings.outcome).and(header.map(|()| None))
}

/// Fails, having written all that it could, if a part of the header is damaged.
fn write_header(
    out: &mut Vec<u8>,
    args: &Args,
    context: &Context,
    metadata: &Metadata,
) -> anyhow::Result<()> {
    let views = &args.views.inspect;
    match (args.quiet, views.header) {
        (true, _) => {}
        (_, true) => inspect::header::write(out, context, &args.input, metadata, views.show_info)?,
        (_, false) => out.extend(inspect::HEADER_HINT.bytes()),
    }
    Ok(())
}

fn all_events(findings: &Findings) -> EventTotals {
    let mut total = EventTotals::default();
    (0..findings.outcome.metadata.events().len())
        .for_each(|event| total += &findings.profile.event(event));
    total
}
