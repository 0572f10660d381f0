//! The command line as a whole: global options, and the choice of a command.

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::{ArgAction, CommandFactory, FromArgMatches};

use crate::compat::Release;
use crate::{
    archive, buildid_cache, buildid_list, evlist, options, report, script, terminal, version,
};

/// The exit status that perf gives a bad command line.
const USAGE_STATUS: u8 = 129;

/// The commands of perf 7.3, so that one which ferf lacks is not called a typing mistake.
const PERF_COMMANDS: &str = "annotate archive bench buildid-cache buildid-list c2c check config \
    daemon data diff evlist ftrace inject iostat kallsyms kmem kvm kwork list lock mem probe \
    record report sched script stat test timechart top trace version";

/// Linux perf's data toolchain, rebuilt in Rust
#[derive(Debug, clap::Parser)]
#[command(name = "ferf", bin_name = "ferf")]
struct Cli {
    /// Print the version; twice, the build options too
    #[arg(short, long, action = ArgAction::Count)]
    version: u8,
    /// List the commands on one line
    #[arg(long)]
    list_cmds: bool,
    #[command(flatten)]
    global: GlobalArgs,
    #[command(subcommand)]
    command: Option<Command>,
}

/// Options that belong to no one command.
#[derive(Debug, clap::Args)]
pub struct GlobalArgs {
    /// Use a pager on a terminal, whatever the configuration says
    #[arg(short, long, overrides_with = "no_pager")]
    pub paginate: bool,
    /// Use no pager
    #[arg(long)]
    pub no_pager: bool,
    /// The build-id cache [default: ~/.debug]
    #[arg(long, value_name = "DIR")]
    pub buildid_dir: Option<PathBuf>,
    /// Set debugging variables; `verbose` counts as that many -v
    #[arg(long, value_name = "NAME[=N]", value_delimiter = ',')]
    pub debug: Vec<String>,
    /// Print what this release of perf prints [env: FERF_COMPAT] [default: 7.3]
    #[arg(long, global = true, value_name = "RELEASE", help_heading = options::OWN)]
    pub compat: Option<Release>,
    /// Threads to use [default: the available CPUs, at most 16]
    #[arg(long, global = true, value_name = "N", help_heading = options::OWN)]
    #[arg(value_parser = options::values::thread_count)]
    pub jobs: Option<NonZeroUsize>,
    /// Print the time of each phase on stderr
    #[arg(long, global = true, help_heading = options::OWN)]
    pub timings: bool,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the source and instructions of functions, with their samples
    Annotate(Box<crate::annotate::Args>),
    /// Pack the files that name a recording's samples, for use on another machine
    Archive(archive::Args),
    /// Manage the build-id cache
    BuildidCache(buildid_cache::Args),
    /// List the build ids in a recording or a binary
    BuildidList(buildid_list::Args),
    /// Compare the profiles of two or more recordings
    Diff(Box<report::diff::Args>),
    /// Say how far a profile can be trusted, and what cures the rest
    Doctor(crate::doctor::Args),
    /// Convert a recording to JSON or CTF
    Data(Box<crate::data::Args>),
    /// List the events of a recording
    Evlist(evlist::Args),
    /// Convert a recording for pprof, Perfetto, other viewers or a query engine
    Export(Box<crate::export::Args>),
    /// Draw a recording or a command as an interactive flame graph
    Flamegraph(Box<crate::flamegraph::Args>),
    /// Write man pages or shell completions
    Generate(crate::generate::Args),
    /// Copy a recording, adding build ids or JIT code, or rewriting it for an older perf
    Inject(Box<crate::inject::Args>),
    /// List the events that can be counted or sampled
    List(crate::list::Args),
    /// Sample a command, running tasks or CPUs into a recording
    Record(Box<crate::record::Args>),
    /// Make a valid recording from a damaged one
    Repair(crate::repair::Args),
    /// Summarize the samples of a recording
    Report(Box<report::Args>),
    /// Show what the scheduler did
    #[cfg(feature = "tracepoint")]
    Sched(Box<crate::sched::Args>),
    /// Print the samples of a recording
    Script(Box<script::Args>),
    /// Count the events of a command, of running tasks or of CPUs
    Stat(Box<crate::stat::Args>),
    /// Run a workload to record
    Test(crate::workload::Args),
    /// Show where running tasks or CPUs spend their time, as it changes
    Top(Box<report::top::Args>),
    /// Show the fields of tracepoint formats, and whether their `print fmt` is understood
    #[cfg(feature = "tracepoint")]
    Tracepoint(crate::tracepoints::command::Args),
    /// Print the system calls of a command, of running tasks or in a recording
    #[cfg(feature = "tracepoint")]
    Trace(Box<crate::trace::Args>),
    /// Print the version
    Version(version::Args),
}

/// What the user asked for.
pub struct Invocation {
    /// The command's name, as configuration keys spell it.
    pub name: String,
    pub global: GlobalArgs,
    pub command: Command,
}

/// Reads the words after the program's name. A request for help comes back as an error.
pub fn parse(words: impl IntoIterator<Item = OsString>) -> anyhow::Result<Invocation> {
    let mut definition = Cli::command();
    let matches = options::parse(&mut definition, words, unknown_command)?;
    let cli = Cli::from_arg_matches(&matches)?;
    let command = match cli.command {
        _ if cli.list_cmds => return Err(command_list(&definition).into()),
        Some(command) if cli.version == 0 => command,
        None if cli.version == 0 => anyhow::bail!("no command given: see `ferf --help`"),
        _ => Command::Version(version::Args::new(cli.version > 1)),
    };
    Ok(Invocation {
        name: matches.subcommand_name().unwrap_or("version").into(),
        global: cli.global,
        command,
    })
}

/// The commands and options as their help shows them.
pub fn documented() -> clap::Command {
    options::as_shown(Cli::command())
}

/// The commands and options that a shell completes.
pub fn offered() -> clap::Command {
    options::as_offered(&Cli::command())
}

fn unknown_command(name: &str) -> String {
    #[cfg(not(feature = "tracepoint"))]
    if matches!(name, "sched" | "trace" | "tracepoint") {
        return format!("`{name}`: {}", crate::tracepoints::MISSING);
    }
    if PERF_COMMANDS.split(' ').any(|known| known == name) {
        format!("ferf lacks perf's `{name}` command: see `ferf --help` for those it has")
    } else {
        format!("`{name}` is not a command: see `ferf --help`")
    }
}

/// Like help, the list ends the run before any setting is read.
fn command_list(definition: &clap::Command) -> clap::Error {
    let names = definition.get_subcommands().map(clap::Command::get_name);
    let line: String = names.flat_map(|name| [name, " "]).collect();
    clap::Error::raw(clap::error::ErrorKind::DisplayVersion, line)
}

/// Prints the help that was asked for, or in one line what is wrong with the command line.
pub fn explain(error: &clap::Error) -> anyhow::Result<ExitCode> {
    let text = error.render().to_string();
    let text = text.strip_prefix("error: ").unwrap_or(&text);
    if !error.use_stderr() {
        let printed = writeln!(std::io::stdout(), "{}", text.trim_end_matches('\n'));
        printed.context("cannot write the output")?;
        return Ok(ExitCode::SUCCESS);
    }
    let cause = text.lines().take_while(|line| !line.is_empty());
    let cause: Vec<&str> = cause.map(str::trim).collect();
    terminal::message(format_args!("{}", cause.join(" ")));
    Ok(ExitCode::from(USAGE_STATUS))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> anyhow::Result<Invocation> {
        parse(line.split(' ').map(OsString::from))
    }

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn own_options_go_before_or_after_the_command() {
        for line in [
            "--compat 6.1 version --jobs=3",
            "--jobs 3 version --compat 6.1",
        ] {
            let global = parsed(line).unwrap().global;
            assert_eq!(global.compat, Some(Release::V6_1));
            assert_eq!(global.jobs, NonZeroUsize::new(3));
        }
    }

    #[test]
    fn the_last_word_on_the_pager_wins() {
        let global = parsed("-p --no-pager version").unwrap().global;
        assert!(global.no_pager && !global.paginate);
        let global = parsed("--no-pager -p version").unwrap().global;
        assert!(!global.no_pager && global.paginate);
    }

    #[test]
    fn a_missing_subcommand_gets_the_choices() {
        let message = parsed("generate").err().unwrap().to_string();
        assert!(message.ends_with("`ferf generate` needs one of: man, completions"));
    }

    #[test]
    fn a_missing_command_is_told_from_a_mistyped_one() {
        let message = |line| parsed(line).err().unwrap().to_string();
        assert!(message("kvm stat").contains("lacks perf's `kvm`"));
        assert!(message("reprot").contains("`reprot` is not a command"));
    }
}
