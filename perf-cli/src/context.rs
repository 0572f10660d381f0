//! The global options, the environment and the configuration, resolved once for a command.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context as _, anyhow, bail, ensure};
use clap::ValueEnum;

use crate::cli::GlobalArgs;
use crate::compat::{Compat, Release};
use crate::config::Config;
use crate::terminal::{self, Output, Progress};
use crate::timings::Timings;

/// More threads than this only wait for the serial part of the pipeline.
const MAX_DEFAULT_JOBS: usize = 16;
const MAX_JOBS: usize = 1024;
/// Call trees are walked recursively, and a record has room for a chain of 8,192 frames.
pub const STACK_SIZE: usize = 8 << 20;

/// perf's other debugging variables. They trace code that ferf does not have.
const IDLE_DEBUG_VARIABLES: [&str; 6] = [
    "ordered-events",
    "stderr",
    "data-convert",
    "perf-event-open",
    "kmaps",
    "type-profile",
];

const PRINT_NAMES: [&str; 7] = [
    "annotate", "diff", "report", "sched", "script", "top", "trace",
];

pub struct Context {
    pub compat: Compat,
    /// What `--compat` names. Unlike `FERF_COMPAT`, it also applies to recordings that are written.
    pub chosen_release: Option<Release>,
    pub config: Config,
    pub timings: Timings,
    pub progress: Progress,
    /// The root of perf's build-id cache.
    pub buildid_dir: Option<PathBuf>,
    /// From `--debug verbose`. Commands add their own `-v` flags to it.
    pub verbose: u8,
    /// Whether the command prints names in rows, on a terminal.
    pub shows_names: bool,
    may_page: bool,
}

impl Context {
    /// Resolves the settings for `command`, and sets up the global thread pool.
    pub fn new(command: &str, args: GlobalArgs) -> anyhow::Result<Self> {
        let timings = Timings::new(args.timings);
        let release = args.compat.map_or_else(release_from_environment, Ok)?;
        let config = Config::load()?;
        let may_page = match (args.paginate, args.no_pager) {
            (false, false) => config.boolean(&format!("pager.{command}"))? != Some(false),
            (paginate, _) => paginate,
        };
        let buildid_dir = (args.buildid_dir)
            .or_else(|| config.path("buildid.dir"))
            .or_else(|| variable("HOME").map(|home| PathBuf::from(home).join(".debug")));
        start_threads(args.jobs)?;
        Ok(Self {
            compat: Compat::new(release),
            chosen_release: args.compat,
            config,
            timings,
            progress: Progress::new(),
            buildid_dir,
            verbose: debug_verbosity(&args.debug)?,
            shows_names: PRINT_NAMES.contains(&command) && io::stdout().is_terminal(),
            may_page,
        })
    }

    /// Standard output, through the pager if it is a terminal.
    pub fn output(&self) -> anyhow::Result<Output> {
        let pager = self.may_page.then(terminal::chosen_pager).flatten();
        Ok(Output::new(pager, self.progress.clone())?)
    }

    /// Standard error, through the pager if both it and standard output are terminals.
    #[cfg(feature = "tracepoint")]
    pub fn error_output(&self) -> anyhow::Result<Output> {
        use std::os::fd::AsFd;

        let may_page = self.may_page && io::stdout().is_terminal();
        let file = io::stderr().as_fd().try_clone_to_owned()?.into();
        let pager = may_page.then(terminal::chosen_pager).flatten();
        Ok(Output::to(file, pager, self.progress.clone()))
    }

    /// Standard output, for the short listings that perf never pages.
    pub fn unpaged_output(&self) -> anyhow::Result<Output> {
        Ok(Output::new(None, self.progress.clone())?)
    }
}

/// The value of an environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn release_from_environment() -> anyhow::Result<Release> {
    let Some(value) = variable("FERF_COMPAT") else {
        return Ok(Release::default());
    };
    let value = value.to_string_lossy();
    Release::from_str(&value, false)
        .map_err(|_| anyhow!("FERF_COMPAT is `{value}`, but must be 6.1, 6.12 or 7.3"))
}

fn start_threads(jobs: Option<NonZeroUsize>) -> anyhow::Result<()> {
    let available = || std::thread::available_parallelism().map_or(1, usize::from);
    let jobs = jobs.map_or_else(|| available().min(MAX_DEFAULT_JOBS), usize::from);
    ensure!(
        jobs <= MAX_JOBS,
        "--jobs {jobs} exceeds the limit of {MAX_JOBS}"
    );
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs)
        .use_current_thread()
        .stack_size(STACK_SIZE)
        .build_global()
        .with_context(|| format!("cannot start {jobs} threads (--jobs sets how many)"))
}

fn debug_verbosity(settings: &[String]) -> anyhow::Result<u8> {
    let mut verbose = 0;
    for setting in settings {
        let (name, level) = setting.split_once('=').unwrap_or((setting, "1"));
        let Ok(level) = level.parse() else {
            bail!("--debug {setting}: the level must be a small number");
        };
        match name {
            "verbose" => verbose = level,
            _ if IDLE_DEBUG_VARIABLES.contains(&name) => {}
            _ => bail!("--debug {setting}: there is no such variable"),
        }
    }
    Ok(verbose)
}
