//! ferf: Linux perf's data toolchain, rebuilt in Rust.

mod annotate;
mod archive;
#[cfg(feature = "tui")]
mod browser;
mod buildid_cache;
mod buildid_list;
mod cli;
mod compat;
mod config;
mod context;
mod data;
mod debuginfod;
mod doctor;
mod evlist;
mod export;
mod fatal;
mod filter;
mod flamegraph;
mod gaps;
mod generate;
mod inject;
mod input;
mod inspect;
mod itrace;
mod list;
mod measure;
mod options;
mod reading;
mod record;
mod repair;
#[cfg(feature = "tracepoint")]
mod replay;
mod report;
mod rewrite;
#[cfg(feature = "tracepoint")]
mod sched;
mod script;
mod skipped;
mod source_args;
mod stacks;
mod stat;
mod symbol_args;
mod terminal;
mod text;
mod timings;
#[cfg(feature = "tracepoint")]
mod trace;
#[cfg_attr(not(feature = "tracepoint"), path = "tracepoints/absent.rs")]
mod tracepoints;
mod version;
mod workload;

use std::io;
use std::process::ExitCode;

use crate::cli::{Command, Invocation};
use crate::context::Context;

fn main() -> ExitCode {
    fatal::survive_shrinking_files();
    fatal::survive_size_limit();
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&error),
    }
}

fn run() -> anyhow::Result<()> {
    let Invocation {
        name,
        global,
        command,
    } = cli::parse(std::env::args_os().skip(1))?;
    let context = Context::new(&name, global)?;
    let result = match command {
        Command::Annotate(args) => annotate::run(*args, &context),
        Command::Archive(args) => archive::run(args, &context),
        Command::BuildidCache(args) => buildid_cache::run(args, &context),
        Command::BuildidList(args) => buildid_list::run(args, &context),
        Command::Diff(args) => report::diff::run(*args, &context),
        Command::Doctor(args) => doctor::run(args, &context),
        Command::Data(args) => data::run(*args, &context),
        Command::Evlist(args) => evlist::run(args, &context),
        Command::Export(args) => export::run(*args, &context),
        Command::Flamegraph(args) => flamegraph::run(*args, &context),
        Command::Generate(args) => generate::run(args, &context),
        Command::Inject(args) => inject::run(*args, &context),
        Command::List(args) => list::run(args, &context),
        Command::Record(args) => record::run(*args, &context),
        Command::Repair(args) => repair::run(args, &context),
        Command::Report(args) => report::run(*args, &context),
        #[cfg(feature = "tracepoint")]
        Command::Sched(args) => sched::run(*args, &context),
        Command::Script(args) => script::run(*args, &context),
        Command::Stat(args) => stat::run(*args, &context),
        Command::Test(args) => workload::run(args, &context),
        Command::Top(args) => report::top::run(*args, &context),
        #[cfg(feature = "tracepoint")]
        Command::Trace(args) => trace::run(*args, &context),
        #[cfg(feature = "tracepoint")]
        Command::Tracepoint(args) => tracepoints::command::run(args, &context),
        Command::Version(args) => version::run(args, &context),
    };
    context.timings.print();
    result
}

fn fail(error: &anyhow::Error) -> ExitCode {
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        return cli::explain(usage).unwrap_or_else(|error| fail(&error));
    }
    // A reader that stops early, such as `head`, has all that it wants.
    if is_closed_pipe(error) {
        return ExitCode::SUCCESS;
    }
    terminal::message(format_args!("{error:#}"));
    ExitCode::FAILURE
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref());
    causes.any(|cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe)
}
