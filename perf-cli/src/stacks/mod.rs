//! From a recording to its stacks, with the filters and symbol options of `report`.

mod args;
mod choice;

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use perf_analysis::stacks::{Options, Stacks, Tables};
use perf_session::{Item, Outcome, Session, Settings};

pub use self::args::{ChoiceArgs, StackArgs};
use self::choice::Choice;
use crate::context::Context;
use crate::doctor::Hint;
use crate::filter::{self, Filters};
use crate::input::InputArgs;
use crate::itrace::{Decoding, Purpose};
use crate::symbol_args::SymbolArgs;
use crate::{gaps, reading, source_args, terminal};

/// Reads the recording. The fields of `options` that have flags are set from those.
pub fn gather<'a>(
    input: &'a InputArgs,
    args: &'a StackArgs,
    options: Options,
    context: &Context,
) -> anyhow::Result<(Stacks, Ending<'a>)> {
    let (session, pass) = Pass::open(input, args, options, |_| {}, context)?;
    let (stacks, outcome) = Stacks::collect_chosen(session, &pass.options, || {
        let mut chooser = pass.choice.chooser();
        move |item: &Item<'_>| chooser.keeps(item)
    });
    context.timings.lap("reading and summing stacks");
    Ok((stacks, pass.end(outcome)?))
}

/// What is needed while a session runs.
pub struct Pass<'a> {
    pub options: Options,
    pub choice: Choice<'a>,
    input: &'a InputArgs,
    args: &'a StackArgs,
    decoding: Decoding,
}

impl<'a> Pass<'a> {
    /// `adjust` has the last word on the session's settings.
    pub fn open(
        input: &'a InputArgs,
        args: &'a StackArgs,
        mut options: Options,
        adjust: impl FnOnce(&mut Settings),
        context: &Context,
    ) -> anyhow::Result<(Session, Self)> {
        let (release, dialect) = (context.compat.release, context.compat.dialect);
        let symbols = SymbolArgs {
            ignore_vmlinux: args.ignore_vmlinux,
            ..args.symbols.clone()
        };
        let mut settings = reading::settings(context, input, &symbols, args.verbose > 0)?;
        let reader = input.open()?;
        let mut decoding = Decoding::new(&args.traces, Purpose::Report, release, &reader)?;
        let filters = Filters::new(&args.filters, reader.metadata())?;
        if !args.quiet {
            args.traces.note_undecoded(input, &reader);
        }
        decoding.limit_to(&filters);

        options.depth = decoding.depth(args.chains.max_stack, options.depth);
        options.inlined = args.source.inlines(release, reader.metadata());
        options.named_only = args.choice.hide_unresolved;
        let text = args.choice.symbol_filter.as_deref();
        options.functions = text.map(|text| filter::containing(text.as_bytes().into()));
        options.cut_below = args.chains.cut_below()?;
        options.dialect = dialect;

        settings.itrace.clone_from(&decoding.itrace);
        // A sample can come after its thread's exit.
        settings.keep_exited = true;
        settings.preload_kernel = true;
        settings.stitch_lbr = args.chains.stitch_lbr;
        settings.off_cpu_as = filters.off_cpu_as;
        adjust(&mut settings);
        let session = Session::new(reader, settings);
        let hint = match args.quiet {
            true => Hint::default(),
            false => Hint::new(&session, true, Some(options.depth)),
        };
        let choice = Choice::new(args, filters, hint, &session, dialect)?;
        options.one_worker = choice.switch.is_used();
        let pass = Self {
            options,
            choice,
            input,
            args,
            decoding,
        };
        Ok((session, pass))
    }

    pub fn end(self, outcome: Outcome) -> anyhow::Result<Ending<'a>> {
        crate::reading::check_unchanged(self.input, &outcome)?;
        self.choice.check_event(&outcome.metadata)?;
        Ok(Ending {
            outcome,
            pass: self,
        })
    }
}

/// What is left to say once the output is written.
pub struct Ending<'a> {
    pub outcome: Outcome,
    pass: Pass<'a>,
}

impl Ending<'_> {
    /// The error for a recording that has nothing to show.
    pub fn no_samples(&self) -> anyhow::Error {
        let name = self.pass.input.name();
        match (
            &self.outcome.damage,
            self.outcome.count(perf_format::RecordKind::SAMPLE),
        ) {
            (Some(damage), _) => anyhow::anyhow!("{name}: there are no samples to show: {damage}"),
            (None, 0) => anyhow::anyhow!("{name}: there are no samples to show"),
            (None, all) => anyhow::anyhow!(
                "{name}: there are no samples to show: the filters leave none of its {all}"
            ),
        }
    }

    /// The first event that has samples, for an output that cannot hold several.
    pub fn one_event(&self, tables: &Tables) -> anyhow::Result<u32> {
        let mut sampled = (tables.events.iter().zip(0..)).filter(|(event, _)| event.samples > 0);
        let (first, index) = sampled.next().ok_or_else(|| self.no_samples())?;
        let others = sampled.count();
        if others > 0 && !self.pass.args.quiet {
            terminal::message(format_args!(
                "{}: showing {}, the first of {} events with samples (-e chooses another)",
                self.pass.input.name(),
                first.name.as_bstr(),
                others + 1
            ));
        }
        Ok(index)
    }

    /// Gives the warnings, and fails if the recording is damaged.
    pub fn conclude(self, context: &Context) -> anyhow::Result<()> {
        let (outcome, result) = self.sum_up(context);
        // Freeing every symbol table and mapping would only delay the exit.
        std::mem::forget(outcome);
        result
    }

    /// The same, for a recording that others follow.
    #[cfg(feature = "parquet")]
    pub fn conclude_and_free(self, context: &Context) -> anyhow::Result<()> {
        self.sum_up(context).1
    }

    fn sum_up(self, context: &Context) -> (Outcome, anyhow::Result<()>) {
        let (pass, mut outcome) = (self.pass, self.outcome);
        let (input, args) = (pass.input, pass.args);
        context.progress.end();
        let logged = (pass.decoding).conclude(context, input, &outcome, args.quiet);
        if !args.quiet {
            let verbose = args.verbose > 0 || context.verbose > 0;
            args.symbols.note_unusable(&outcome.images);
            source_args::note_missing_lines(&outcome.images, verbose);
            if verbose {
                gaps::note_missing_symbols(&outcome.images);
            }
            (pass.choice.hint).print(context, input, &args.symbols, &outcome);
            reading::warn_of_losses(context, input, &outcome);
            reading::warn_of_unknowns(context, input, &outcome);
        }
        let whole = reading::check_damage(context, input, &mut outcome);
        (outcome, logged.and(whole))
    }
}
