//! `ferf script`: a line, or a call chain, for each sample.

mod args;
mod counts;
mod dumps;
mod extensions;
mod fields;
mod heading;
mod layout;
mod lines;
mod listing;
mod metrics;
mod payload;
mod places;
mod plan;
mod printer;
mod traced;

use std::io::Write;
use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::Context as _;
use perf_format::{Container, Order};
use perf_session::{Item, Outcome, Records, Session};

pub use self::args::Args;
use self::dumps::Dumps;
use self::extensions::{Dlfilter, Knowledge, Request};
use self::fields::{Choices, Fields};
use self::plan::{Plan, TimeBase};
use self::printer::Printer;
use crate::compat::Release;
use crate::context::{Context, STACK_SIZE};
use crate::doctor::Hint;
use crate::inspect::{self, dump::Dumper};
use crate::itrace::{Decoding, Purpose};
use crate::terminal::{self, Output};
use crate::{gaps, reading, source_args};

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    if args.extensions.list_dlfilters {
        return extensions::list_dlfilters(context, args.verbose > 0 || context.verbose > 0);
    }
    let ControlFlow::Continue(script) = Request::take(&args, context)? else {
        return Ok(());
    };
    match args.extensions.dlfilter {
        // A filter sees the samples in order, and may keep its state with its thread.
        Some(_) => on_one_thread(|| read(args, script, context)),
        None => read(args, script, context),
    }
}

fn on_one_thread<T: Send>(work: impl FnOnce() -> anyhow::Result<T> + Send) -> anyhow::Result<T> {
    if rayon::current_num_threads() == 1 {
        return work();
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .stack_size(STACK_SIZE);
    pool.build()?.install(work)
}

fn read(args: Args, script: Option<Request>, context: &Context) -> anyhow::Result<()> {
    let choices = Choices::parse(&args.traces.field_lists(&args.fields))?;
    let verbose = args.verbose > 0 || context.verbose > 0;
    let mut settings = reading::settings(context, &args.input, &args.symbols, verbose)?;
    settings.one_line_names &= script.is_none() && args.extensions.dlfilter.is_none();
    let mut reader = args.input.open()?;
    if args.header_only {
        return inspect::header_only(context, &args.input, reader, args.show_info);
    }
    let ordered = !(args.show.show_round_events || args.dump_unsorted_raw_trace);
    reader.set_order(if ordered { Order::Time } else { Order::File });
    let (mut header, mut bad_feature) = (Vec::new(), Ok(()));
    // A stream has no header but its features, which perf prints for -I alone too.
    if args.header || (args.show_info && reader.metadata().container() == Container::Pipe) {
        bad_feature = inspect::header::write(
            &mut header,
            context,
            &args.input,
            reader.metadata(),
            args.show_info,
        );
    }
    let mut output = match script {
        Some(_) => context.unpaged_output()?,
        None => context.output()?,
    };
    output.write_all(&header).and_then(|()| output.flush())?;

    let knowledge = Arc::new(Knowledge::new(
        context,
        reader.metadata(),
        args.traces.letters(),
    ));
    let handlers = script.map(|script| script.start(&args, Arc::clone(&knowledge)));
    let (handlers, letters) = (handlers.transpose()?, knowledge.settle_letters());
    let mut decoding = Decoding::new(&letters, Purpose::Script, context.compat.release, &reader)?;
    letters.note_undecoded(&args.input, &reader);
    let mut plan = Plan::new(&args, choices, &reader, &decoding, context.compat)?;
    decoding.limit_to(&plan.filters);
    settings.itrace.clone_from(&decoding.itrace);
    if let Some(itrace) = &mut settings.itrace {
        itrace.call_depth = plan.follows_calls();
    }
    settings.records = Records::Only(plan.records());
    settings.preload_kernel =
        plan.prints(Fields::IP) || plan.prints(Fields::TRACE) && plan.texts.needs_symbols();
    settings.merge_deferred = args.merge_callchains != Some(false);
    settings.stitch_lbr = args.stitch_lbr;
    settings.off_cpu_as = plan.filters.off_cpu_as;
    settings.keep_exited = context.compat.release == Release::V6_1;
    if args.dump_raw_trace || args.dump_unsorted_raw_trace {
        plan.dumper = Some(
            Dumper::new(
                &args.input,
                &reader,
                &mut settings,
                context.compat,
                ordered,
                &letters,
            )
            .for_script(),
        );
    }
    if let Some(handlers) = &handlers {
        handlers.adjust(&mut plan, &mut settings);
    }
    let session = Session::new(reader, settings);
    if session.decodes_trace() {
        plan.add_events(&args, session.metadata())?;
    }
    plan.dlfilter = Dlfilter::start(
        &args.extensions,
        knowledge,
        &plan,
        session.images(),
        &mut output,
    )?;
    let chains = plan.layouts.iter().any(|layout| layout.chains);
    let depth = (chains && plan.prints(Fields::IP)).then_some(plan.max_stack);
    let hint = Hint::new(&session, plan.prints(Fields::SYM), depth);
    context.timings.lap("opening");

    let prints_samples = handlers.is_none() && !args.debug_mode;
    let outcome = match handlers {
        Some(handlers) => handlers.run(session, &plan, &args, context),
        None if args.debug_mode => check_order(session, &plan),
        None if args.per_event_dump => print_to_files(session, &plan, &args, &hint, &mut output),
        None => print(session, &plan, &hint, &mut output),
    };
    let stopped = (plan.dlfilter.take()).map_or(Ok(()), |filter| filter.stop(&mut output));
    let outcome = outcome?;
    stopped?;
    context.timings.lap("printing");
    output.finish()?;
    args.symbols.note_unusable(&outcome.images);
    source_args::note_missing_lines(&outcome.images, verbose);
    if verbose {
        gaps::note_missing_symbols(&outcome.images);
    }
    if prints_samples {
        hint.print(context, &args.input, &args.symbols, &outcome);
    }
    decoding.conclude(context, &args.input, &outcome, false)?;
    reading::conclude(context, &args.input, outcome).and(bad_feature)
}

fn print(
    session: Session,
    plan: &Plan,
    hint: &Hint,
    output: &mut Output,
) -> anyhow::Result<Outcome> {
    let images = Arc::clone(session.images());
    let printer = || Printer::new(plan, Arc::clone(&images));
    if let Some(dumper) = plan.dumper.as_ref().filter(|dumper| dumper.has_trace()) {
        let mut printer = printer();
        let format = |item: &Item<'_>, out: &mut Vec<u8>| printer.print(item, out);
        return Ok(inspect::dump::print_with_trace(
            session, dumper, format, output,
        )?);
    }
    // A batch is large unless a live stream has paused, and then its lines should be seen.
    let sink = |text: &[u8]| {
        output.write_all(text).and_then(|()| output.flush())?;
        plan.check()
    };
    let format = |printer: &mut Printer<'_>, item: &Item<'_>, out: &mut Vec<u8>| {
        hint.see(item);
        printer.print(item, out);
    };
    plan.in_order(|| session.map_ordered(printer, format, sink))
}

fn print_to_files(
    session: Session,
    plan: &Plan,
    args: &Args,
    hint: &Hint,
    output: &mut Output,
) -> anyhow::Result<Outcome> {
    let recording = args.input.path().unwrap_or_else(|| "-".into());
    let mut dumps = Dumps::create(&recording, &plan.layouts).context("--per-event-dump")?;
    let (mut printer, mut text) = (Printer::new(plan, Arc::clone(session.images())), Vec::new());
    let outcome = session.for_each(|item| {
        text.clear();
        hint.see(item);
        printer.print(item, &mut text);
        plan.check()?;
        match item.sample() {
            Some(sample) => dumps.write(sample.event, &text),
            None => Ok(output.write_all(&text)?),
        }
    })?;
    dumps.finish(output)?;
    Ok(outcome)
}

fn check_order(session: Session, plan: &Plan) -> anyhow::Result<Outcome> {
    let (mut previous, mut misordered) = (0, 0_u64);
    let outcome = session.for_each(|item| {
        let time = item.sample().and_then(|sample| sample.time);
        if let Some(time) = time.filter(|time| plan.filters.keeps_time(*time)) {
            if time < previous {
                terminal::message(format_args!(
                    "Samples misordered, previous: {previous} this: {time}"
                ));
                misordered += 1;
            }
            previous = time;
        }
        anyhow::Ok(())
    })?;
    terminal::message(format_args!("Misordered timestamps: {misordered}"));
    Ok(outcome)
}
