//! The user's own code in `script`: handlers in Python or Perl, and filters in C.

mod dlfilter;
#[cfg_attr(not(feature = "tracepoint"), path = "absent.rs")]
mod handlers;
mod knowledge;

use std::ffi::OsString;
use std::path::PathBuf;

use perf_scripting::Options;

pub use self::dlfilter::{Dlfilter, list as list_dlfilters};
pub use self::handlers::Request;
pub use self::knowledge::Knowledge;
use super::Plan;

/// With these flags no sample reaches an extension.
const WITHOUT_SAMPLES: [&str; 2] = ["debug_mode", "header_only"];

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ExtensionArgs {
    /// Give the samples to the handlers in a Python or Perl file; `lang` lists the languages
    #[arg(short, long, value_name = "[LANGUAGE:]FILE", conflicts_with_all = WITHOUT_SAMPLES)]
    #[arg(conflicts_with_all = ["per_event_dump", "dump_raw_trace", "dump_unsorted_raw_trace"])]
    script: Option<OsString>,
    /// Write a script with a handler for each of the recording's tracepoints
    #[arg(short, long, value_name = "python|perl|FILE")]
    #[arg(conflicts_with_all = ["script", "fields", "dlfilter", "words"])]
    gen_script: Option<PathBuf>,
    /// List the installed scripts that can be run by name
    #[arg(short, long)]
    list: bool,
    /// Have a script that is run by name record all CPUs
    #[arg(short, long, requires = "words", conflicts_with_all = ["script", "gen_script"])]
    #[cfg_attr(not(feature = "tracepoint"), allow(dead_code))]
    all_cpus: bool,
    /// Keep only the samples that this shared object accepts
    #[arg(long, value_name = "FILE", conflicts_with_all = WITHOUT_SAMPLES)]
    pub dlfilter: Option<PathBuf>,
    /// An argument for it
    #[arg(long, value_name = "WORD", requires = "dlfilter")]
    dlarg: Vec<OsString>,
    /// List the filters that are here or installed
    #[arg(long)]
    pub list_dlfilters: bool,
    /// The arguments of the script that -s names. Without -s: FILE [ARGUMENT...],
    /// `record NAME ...`, `report NAME ...`, or NAME [ARGUMENT...] COMMAND for both at once
    #[arg(trailing_var_arg = true, value_name = "WORD")]
    words: Vec<OsString>,
}

fn options(plan: &Plan) -> Options {
    let mut options = Options::default();
    options.dialect = plan.rules.compat.dialect;
    options.max_stack = (!plan.rules.hide_chains).then_some(plan.max_stack);
    options.inlines = plan.inlines;
    options.source_paths = plan.source_paths;
    options.kernel_paths = plan.kernel_paths;
    options
}
