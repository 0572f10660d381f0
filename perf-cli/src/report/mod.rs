//! `ferf report`: samples summed into rows, with their call graphs.

mod args;
mod branch_notes;
mod breakdown;
mod call_graph;
mod columns;
mod counts;
pub mod diff;
mod gather;
mod graph;
mod labels;
mod layout;
pub mod paint;
mod payload;
mod print;
mod rows;
mod sections;
mod settings;
mod table;

use std::io::Write;

use perf_analysis::EventTotals;
use perf_format::Metadata;
use perf_session::Session;

pub use args::Args;
use gather::Findings;
use print::Printer;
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
        return report(&args, context, reading);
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

fn report(
    args: &Args,
    context: &Context,
    mut reading: perf_session::Settings,
) -> anyhow::Result<()> {
    let reader = args.input.open()?;
    let mut decoding = Decoding::new(
        &args.traces,
        Purpose::Report,
        context.compat.release,
        &reader,
    )?;
    let mut settings = Settings::new(args, context, reader.metadata(), &decoding)?;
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

    let mut text = Vec::new();
    let header = write_header(&mut text, args, context, &findings.outcome.metadata);
    let hidden = print::write_fixed_columns(&mut text, &settings, &filters);
    let mut output = context.output()?;
    output.write_all(&text)?;
    if total.samples > 0 {
        Printer {
            context,
            settings: &settings,
            findings: &findings,
            hidden: &hidden,
        }
        .write(&mut output)?;
    }
    output.finish()?;
    context.progress.end();
    if total.samples == 0 {
        terminal::message(format_args!(
            "{}: there are no samples to report",
            args.input.name()
        ));
    }
    if !args.quiet {
        args.symbols.note_unusable(&findings.outcome.images);
        source_args::note_missing_lines(&findings.outcome.images, settings.verbose);
    }
    if settings.verbose {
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
    conclude(context, &args.input, findings.outcome).and(header)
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
