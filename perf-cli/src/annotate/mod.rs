//! `ferf annotate`: the source and instructions of functions, with their samples.

mod args;
mod brief;
#[cfg(feature = "tui")]
pub mod browse;
mod gather;
mod page;
mod print;
mod style;

use std::os::unix::ffi::OsStrExt;

use anyhow::anyhow;
use bstr::ByteSlice;
use perf_annotate::{Annotator, Error, Function, Hits};
use perf_session::{Images, Outcome, Session};
use rayon::prelude::*;

pub use args::{Args, CodeArgs};
pub use gather::is_named;
pub use page::{Events, Page};
pub use print::Printer;
pub use style::{Reading, Style};

use crate::compat::Release;
use crate::context::Context;
use crate::filter::Filters;
use crate::inspect::{self, Inspection};
use crate::itrace::{Decoding, Purpose};
use crate::report::paint::Paint;
use crate::{reading, report, source_args, terminal};

/// How many functions are formatted before their text is written.
const FUNCTIONS_AT_ONCE: usize = 64;

pub fn run(mut args: Args, context: &Context) -> anyhow::Result<()> {
    let symbols = &mut args.symbols;
    symbols.ignore_vmlinux = args.ignore_vmlinux;
    symbols.demangle = (symbols.demangle).or(context.config.boolean("annotate.demangle")?);
    symbols.demangle_kernel |= context.config.boolean("annotate.demangle_kernel")? == Some(true);
    let mut settings = reading::settings(context, &args.input, &args.symbols, args.verbose > 0)?;
    if args.dump_raw_trace {
        return inspect::dump(Inspection {
            context,
            input: &args.input,
            filters: &args.filters,
            settings,
            quiet: args.quiet,
            traces: &args.traces,
            skip_empty: args.skip_empty,
        });
    }
    let style = Style::new(
        &args.code,
        args.show_nr_samples,
        args.show_total_period,
        context,
    )?;
    let code = Reading::new(&args.code, &args.symbols, context)?;
    let paint = Paint::new(args.stdio_color.as_deref(), &context.config)?;

    let is_text = args.stdio || args.stdio2 || args.print_line;
    let browses = terminal::opens_browser("annotate", args.tui, is_text, context)?;

    let reader = args.input.open()?;
    let mut decoding = Decoding::new(&args.traces, Purpose::Report, style.release, &reader)?;
    let filters = Filters::new(&args.filters, reader.metadata())?;
    if !args.quiet {
        args.traces.note_undecoded(&args.input, &reader);
    }
    decoding.limit_to(&filters);
    settings.itrace.clone_from(&decoding.itrace);
    settings.preload_kernel = true;
    settings.off_cpu_as = filters.off_cpu_as;
    let name = (args.name.as_ref().or(args.symbol.as_ref())).map(|name| name.as_bytes());
    let (hits, outcome) = gather::gather(Session::new(reader, settings), &filters, name);
    context.timings.lap("reading and counting samples");

    let limit = args.percent_limit.unwrap_or(0.0);
    let chosen = |events| {
        (
            gather::functions(&hits, &outcome.images, &events, limit),
            events,
        )
    };
    let sections: Vec<_> = sections(&args, context, &hits, &outcome)
        .map(chosen)
        .collect();
    let shows_source = (style.source).unwrap_or(!args.stdio2 || style.release < Release::V7_3);
    let job = Job {
        args: &args,
        context,
        annotator: code.annotator(&outcome.images, shows_source || args.print_line),
        images: &outcome.images,
        hits: &hits,
        style,
    };
    let has_functions = sections.iter().any(|(functions, _)| !functions.is_empty());
    let shown = match (name, browses) {
        #[cfg(feature = "tui")]
        (_, true) if has_functions => {
            let viewer = browse::Viewer::new(&code, style, &outcome.images, context)?;
            crate::browser::ended(browse::tour(viewer, &hits, &sections, context))
        }
        _ if has_functions => job.print(&sections, paint),
        (Some(name), _) => Err(anyhow!(
            "{}: no samples are in `{}`",
            args.input.name(),
            name.as_bstr()
        )),
        (None, _) => Err(anyhow!(
            "{}: no function has samples to annotate",
            args.input.name()
        )),
    };
    context.timings.lap("disassembling and printing");
    if !args.quiet {
        args.symbols.note_unusable(&outcome.images);
        source_args::note_missing_lines(&outcome.images, args.verbose > 0);
    }
    decoding.conclude(context, &args.input, &outcome, args.quiet)?;
    match args.quiet {
        true => reading::conclude_quietly(context, &args.input, outcome),
        false => reading::conclude(context, &args.input, outcome),
    }
    .and(shown)
}

/// The events or groups that have samples.
fn sections(
    args: &Args,
    context: &Context,
    hits: &Hits,
    outcome: &Outcome,
) -> impl Iterator<Item = Events> {
    let metadata = &outcome.metadata;
    let names = report::event_names(metadata, context);
    let sections = report::grouped(
        metadata,
        &names,
        args.group == Some(true),
        args.group != Some(false),
    );
    sections.into_iter().filter_map(move |section| {
        let has_samples = |event: &usize| hits.total(*event).samples > 0;
        section.events.clone().find(has_samples)?;
        let members = section
            .events
            .clone()
            .filter(|it| !args.skip_empty || has_samples(it));
        Some(section.annotated(metadata, &names, members.collect()))
    })
}

/// Why a function has no listing, in one line.
pub fn explained(function: Function, error: &Error, images: &Images) -> String {
    let (name, image) = (
        images.symbol_name(function.image, function.symbol),
        images.get(function.image),
    );
    let advice = match error {
        Error::Objdump { .. } => " (--objdump names another disassembler)",
        _ => "",
    };
    format!(
        "cannot annotate {} in {}: {error}{advice}",
        name.as_bstr(),
        image.short_name().as_bstr()
    )
}

struct Job<'a> {
    args: &'a Args,
    context: &'a Context,
    annotator: Annotator,
    images: &'a Images,
    hits: &'a Hits,
    style: Style,
}

impl Job<'_> {
    fn print(&self, sections: &[(Vec<Function>, Events)], paint: Paint) -> anyhow::Result<()> {
        let Self {
            args,
            annotator,
            images,
            hits,
            ..
        } = self;
        let mut output = self.context.output()?;
        let (mut misses, mut has_printed) = (Vec::new(), false);
        for (functions, events) in sections {
            let printer = Printer {
                sums_lines: args.print_line,
                full_paths: args.full_paths,
                verbose: args.verbose > 0,
                ..Printer::new(&self.style, paint, events)
            };
            let write = if args.stdio2 {
                Printer::write_brief
            } else {
                Printer::write_plain
            };
            let text = |function: &Function| {
                let listing = annotator.listing(*function).map_err(|it| (*function, it))?;
                let (page, mut text) = (Page::new(listing, hits, events), Vec::new());
                write(&printer, &mut text, &page, images.get(function.image));
                Ok(text)
            };
            for some in functions.chunks(FUNCTIONS_AT_ONCE) {
                for text in some.par_iter().map(text).collect::<Vec<Result<_, _>>>() {
                    match text {
                        Ok(text) => {
                            has_printed |= paint.write(&mut output, &text).map(|()| true)?
                        }
                        Err(miss) => misses.push(miss),
                    }
                }
            }
        }
        output.finish()?;
        self.context.progress.end();
        self.note(misses, has_printed)
    }

    /// Gives one line for each binary, and fails if nothing else was printed.
    fn note(&self, mut misses: Vec<(Function, Error)>, has_printed: bool) -> anyhow::Result<()> {
        misses.retain(|_| !(self.args.skip_missing && has_printed));
        misses.sort_by_key(|(function, _)| function.image);
        let line = |alike: &[(Function, Error)]| {
            let line = explained(alike[0].0, &alike[0].1, self.images);
            match alike.len() - 1 {
                0 => line,
                others => format!("{line}; nor {others} more of its functions"),
            }
        };
        let mut lines: Vec<_> = misses
            .chunk_by(|a, b| a.0.image == b.0.image)
            .map(line)
            .collect();
        let failure = lines.pop_if(|_| !has_printed);
        for line in lines.iter().filter(|_| !self.args.quiet) {
            terminal::message(format_args!("warning: {line}"));
        }
        failure.map_or(Ok(()), |line| {
            Err(anyhow!("{}: {line}", self.args.input.name()))
        })
    }
}
