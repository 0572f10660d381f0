//! The options of `annotate`, and those that it shares with the browser.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ArgAction;

use crate::filter::FilterArgs;
use crate::input::InputArgs;
use crate::itrace::ItraceArgs;
use crate::options::{LACKING, OWN, values};
use crate::symbol_args::SymbolArgs;

#[derive(Debug, clap::Args)]
#[command(mut_arg("dsos", |arg| arg.short('d')), mut_args(mark_own_filters))]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    /// Only this function
    #[arg(short, long, value_name = "SYMBOL")]
    pub symbol: Option<OsString>,
    /// The same as --symbol
    #[arg(value_name = "SYMBOL", conflicts_with = "symbol")]
    pub name: Option<OsString>,
    /// Only functions with at least this percentage
    #[arg(long, value_name = "PERCENT", value_parser = values::percent::<f32>)]
    pub percent_limit: Option<f32>,
    /// Say nothing of functions whose code cannot be had
    #[arg(long)]
    pub skip_missing: bool,
    /// List the sampled addresses first
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// Print no warnings
    #[arg(short, long)]
    pub quiet: bool,
    /// Print every record in hexadecimal and in words instead
    #[arg(short = 'D', long)]
    pub dump_raw_trace: bool,

    /// Print objdump's layout [default, except on a terminal]
    #[arg(long, help_heading = "Layout")]
    pub stdio: bool,
    /// Print the browser's layout
    #[arg(long, help_heading = "Layout")]
    pub stdio2: bool,
    /// Open the browser [default on a terminal]
    #[arg(long, help_heading = "Layout")]
    pub tui: bool,
    /// Colour the text: always, never or auto
    #[arg(long, value_name = "WHEN", help_heading = "Layout")]
    #[arg(num_args = 0..=1, default_missing_value = "always")]
    pub stdio_color: Option<String>,
    /// Show numbers of samples
    #[arg(short = 'n', long, help_heading = "Layout")]
    pub show_nr_samples: bool,
    /// Show sums of periods
    #[arg(long, conflicts_with = "show_nr_samples", help_heading = "Layout")]
    pub show_total_period: bool,
    /// Sum the samples by source line too
    #[arg(short = 'l', long, help_heading = "Layout")]
    pub print_line: bool,
    /// Show whole paths
    #[arg(short = 'P', long, help_heading = "Layout")]
    pub full_paths: bool,
    /// Show the events of a group, or else all events, side by side
    #[arg(long, help_heading = "Layout")]
    pub group: Option<bool>,
    /// Give events without samples no column
    #[arg(long, help_heading = "Layout")]
    pub skip_empty: bool,
    #[command(flatten, next_help_heading = "Choosing samples")]
    pub filters: FilterArgs,
    #[command(flatten, next_help_heading = "Code")]
    pub code: CodeArgs,
    #[command(flatten)]
    pub traces: ItraceArgs,
    #[command(flatten, next_help_heading = "Symbols")]
    pub symbols: SymbolArgs,
    /// Use kallsyms even if a vmlinux is found
    #[arg(long)]
    pub ignore_vmlinux: bool,
    #[command(flatten)]
    pub other: OtherArgs,
}

fn mark_own_filters(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "comms" | "pid" | "tid" | "symbols" | "time" => arg.help_heading(OWN),
        _ => arg,
    }
}

/// How a function's code is shown.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct CodeArgs {
    /// Show source between instructions [default, except with --stdio2]
    #[arg(long)]
    pub source: Option<bool>,
    /// Show the bytes of instructions
    #[arg(long)]
    pub asm_raw: bool,
    /// What percentages are of [default: local-period]
    #[arg(long, value_name = "TYPE")]
    #[arg(value_parser = ["local-period", "global-period", "local-hits", "global-hits"])]
    pub percent_type: Option<String>,
    /// att, intel, or any other of objdump's -M
    #[arg(short = 'M', long, value_name = "STYLE")]
    pub disassembler_style: Option<String>,
    /// Disassemble with this program [default: built in for x86 and aarch64, else objdump]
    #[arg(long, value_name = "PROGRAM")]
    pub objdump: Option<String>,
    /// Look for source files under this directory
    #[arg(long, value_name = "DIR")]
    pub prefix: Option<PathBuf>,
    /// Take this many directories off their paths first
    #[arg(long, value_name = "N", requires = "prefix")]
    pub prefix_strip: Option<usize>,
}

/// perf's options that change nothing here, and those that ferf lacks.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct OtherArgs {
    // ferf always reads the symbols of modules, and reads debug information itself.
    #[arg(short, long, hide = true)]
    modules: bool,
    #[arg(long, hide = true)]
    addr2line: Option<OsString>,

    #[arg(long, hide = true, help_heading = LACKING, num_args = 0..=1, require_equals = true)]
    data_type: Option<Option<String>>,
    #[arg(long, hide = true, help_heading = LACKING)]
    code_with_type: bool,
    #[arg(long, hide = true, help_heading = LACKING)]
    type_stat: bool,
    #[arg(long, hide = true, help_heading = LACKING)]
    insn_stat: bool,
}
