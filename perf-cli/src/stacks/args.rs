//! The options of the commands that show whole stacks.

use std::ffi::OsString;

use anyhow::Context as _;
use perf_analysis::NameTest;
use perf_format::Metadata;
use perf_session::Dialect;

use crate::filter::{self, FilterArgs, Ranges, Switch};
use crate::itrace::ItraceArgs;
use crate::options::values;
use crate::source_args::SourceArgs;
use crate::symbol_args::SymbolArgs;

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[command(mut_arg("dsos", |dsos| dsos.short('d')))]
#[command(mut_arg("full_source_path", |path| path.hide(true)))]
pub struct StackArgs {
    /// Say why each file has no symbols, and show the parameters of functions
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// Print no warnings
    #[arg(short, long)]
    pub quiet: bool,
    /// Only this event; its modifiers can be left out
    #[arg(short, long, value_name = "EVENT", help_heading = "Choosing samples")]
    pub event: Option<OsString>,
    #[command(flatten, next_help_heading = "Choosing samples")]
    pub filters: FilterArgs,
    #[command(flatten)]
    pub choice: ChoiceArgs,
    #[command(flatten, next_help_heading = "Stacks")]
    pub chains: ChainArgs,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub traces: ItraceArgs,
    #[command(flatten, next_help_heading = "Symbols")]
    pub symbols: SymbolArgs,
    /// Use kallsyms even if a vmlinux is found
    #[arg(long)]
    pub ignore_vmlinux: bool,
}

impl StackArgs {
    /// Finds the mistakes that do not depend on the recording.
    pub fn check_syntax(&self) -> anyhow::Result<()> {
        self.chains.cut_below()?;
        self.choice.levels_of_parallelism()?;
        self.filters.check_syntax()
    }
}

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ChainArgs {
    /// Use only the innermost N frames of each stack; -1 is no limit [default: 127]
    #[arg(long, value_name = "N", value_parser = values::stack_depth)]
    pub max_stack: Option<usize>,
    /// Complete call stacks that overflowed the branch records, from earlier samples
    #[arg(long)]
    pub stitch_lbr: bool,
    /// Count what these functions call as their own
    #[arg(long, value_name = "REGEX")]
    pub ignore_callees: Option<String>,
}

impl ChainArgs {
    pub fn cut_below(&self) -> anyhow::Result<Option<NameTest>> {
        let test = self.ignore_callees.as_deref().map(filter::matching);
        test.transpose().context("--ignore-callees")
    }
}

/// The filters that `report` has beyond those of `script`.
#[derive(Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ChoiceArgs {
    /// Only samples in functions whose name contains this
    #[arg(long, value_name = "TEXT")]
    pub symbol_filter: Option<OsString>,
    /// Only samples on this processor socket
    #[arg(long, value_name = "N")]
    pub socket_filter: Option<i32>,
    /// Only samples taken while this many threads ran, such as 1,3-4
    #[arg(long, value_name = "N,...")]
    pub parallelism: Option<String>,
    /// Only samples after this event
    #[arg(long, value_name = "EVENT")]
    pub switch_on: Option<OsString>,
    /// Only samples before this event
    #[arg(long, value_name = "EVENT")]
    pub switch_off: Option<OsString>,
    /// Keep the samples of those two events too
    #[arg(long)]
    pub show_on_off_events: bool,
    /// Leave out samples and frames that have no symbol
    #[arg(short = 'U', long)]
    pub hide_unresolved: bool,
}

impl ChoiceArgs {
    pub fn levels_of_parallelism(&self) -> anyhow::Result<Option<Ranges<u32>>> {
        let levels = self.parallelism.as_deref().map(filter::numbers);
        levels.transpose().context("--parallelism")
    }

    /// A negative number chooses none.
    pub fn socket(&self) -> Option<i32> {
        self.socket_filter.filter(|socket| *socket >= 0)
    }

    pub fn switch(&self, metadata: &Metadata, dialect: Dialect) -> anyhow::Result<Switch> {
        let events = [&self.switch_on, &self.switch_off];
        Switch::new(events, self.show_on_off_events, metadata, dialect)
    }
}
