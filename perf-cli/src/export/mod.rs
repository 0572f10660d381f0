//! `ferf export`: a recording in the format of a viewer or a query engine.

mod args;
#[cfg(feature = "parquet")]
mod tables;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context as _, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use perf_export::{firefox, folded, perfetto, pprof, speedscope};
use perf_format::{EventType, Metadata};
use perf_session::{Item, Settings};

pub use self::args::Args;
use self::args::Format;
use crate::context::Context;
use crate::input::InputArgs;
use crate::rewrite::{Existing, TextFile};
use crate::stacks::{self, Ending, Pass};
use crate::terminal;
use crate::tracepoints::Tracepoints;

const BUFFER_SIZE: usize = 128 << 10;

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    args.check()?;
    let inputs = args.inputs();
    if args.format == Format::Parquet {
        #[cfg(feature = "parquet")]
        return tables::write(&args, &tables::distinct(inputs), context);
        #[cfg(not(feature = "parquet"))]
        anyhow::bail!("this ferf was built without the `parquet` feature");
    }
    let (path, input) = (&args.output, &inputs[0]);
    let wants_gzip = path.extension().is_some_and(|it| it == "gz");
    if matches!(args.format, Format::Pprof | Format::Perfetto) {
        refuse_terminal(path)?;
    }
    let (file, mut output) = TextFile::create(path, Existing::Replaced, input, context)?;
    let ending = if wants_gzip && args.format != Format::Pprof {
        let mut packed = GzEncoder::new(&mut output, Compression::fast());
        let ending = write(&args, input, &mut packed, context)?;
        packed.finish().with_context(|| name_of(path))?;
        ending
    } else {
        write(&args, input, &mut output, context)?
    };
    output.finish().with_context(|| name_of(path))?;
    file.commit()?;
    context.timings.lap("writing");
    ending.conclude(context)
}

fn refuse_terminal(path: &Path) -> anyhow::Result<()> {
    ensure!(
        !(is_stdout(path) && io::stdout().is_terminal()),
        "this format is not text: name a file with -o"
    );
    Ok(())
}

fn is_stdout(path: &Path) -> bool {
    matches!(path.to_str(), Some("-" | "/dev/stdout"))
}

fn name_of(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard output".into(),
        _ => path.display().to_string(),
    }
}

fn write<'a>(
    args: &'a Args,
    input: &'a InputArgs,
    out: &mut (dyn Write + Send),
    context: &Context,
) -> anyhow::Result<Ending<'a>> {
    if args.format == Format::Perfetto {
        return write_trace(args, input, out, context);
    }
    let (stacks, ending) = stacks::gather(input, &args.stacks, args.options(), context)?;
    let event = match args.format {
        Format::Pprof => stacks.main_event().ok_or_else(|| ending.no_samples())?,
        _ => ending.one_event(&stacks)?,
    };
    let (metadata, title) = (&ending.outcome.metadata, input.name());
    let out = BufWriter::with_capacity(BUFFER_SIZE, out);
    let written = match args.format {
        Format::Pprof => pprof::write(&stacks, metadata, out),
        Format::Firefox => firefox::write(&stacks, event, metadata, &title, out),
        Format::Speedscope => speedscope::write(&stacks, event, args.weight(), &title, out),
        _ => {
            let mut style = folded::Style::default();
            style.weight = args.weight();
            (style.parameters, style.marks) = (args.parameters, args.marks);
            folded::write(&stacks, event, style, out)
        }
    };
    written.with_context(|| name_of(&args.output))?;
    Ok(ending)
}

fn write_trace<'a>(
    args: &'a Args,
    input: &'a InputArgs,
    out: &mut (dyn Write + Send),
    context: &Context,
) -> anyhow::Result<Ending<'a>> {
    let adjust = |settings: &mut Settings| {
        if let (Some(itrace), false) = (&mut settings.itrace, args.stacks.traces.is_given()) {
            (itrace.branches, itrace.calls, itrace.returns) = (true, true, true);
        }
        perfetto::prepare(settings);
    };
    let (session, pass) = Pass::open(input, &args.stacks, args.options(), adjust, context)?;
    if !args.stacks.quiet {
        note_missing_formats(input, session.metadata());
    }
    let choice = &args.stacks.choice;
    let is_switched = choice.switch_on.is_some() || choice.switch_off.is_some();
    let choosers = || {
        let mut chooser = pass.choice.chooser();
        move |item: &Item<'_>| match chooser.keeps(item) {
            false if !is_switched && chooser.keeps_occasion(item) => perfetto::Verdict::Background,
            is_kept => is_kept.into(),
        }
    };
    let written = perfetto::write(session, &pass.options, choosers, out);
    let (items, outcome) = written.with_context(|| name_of(&args.output))?;
    let ending = pass.end(outcome)?;
    match items {
        0 => Err(ending.no_samples()),
        _ => Ok(ending),
    }
}

fn note_missing_formats(input: &InputArgs, metadata: &Metadata) {
    let tracepoints = Tracepoints::new(metadata);
    let attrs = metadata.events().iter().map(|event| &event.attr);
    for attr in attrs.filter(|attr| attr.kind == EventType::TRACEPOINT) {
        if let Err(cause) = tracepoints.field_names(attr) {
            let (file, id) = (input.name(), attr.config);
            terminal::message(format_args!(
                "{file}: warning: the fields of tracepoint {id} are left out: {cause}"
            ));
        }
    }
}
