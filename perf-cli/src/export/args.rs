//! The options of `export`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::ensure;
use perf_analysis::stacks::Options;
use perf_export::Weight;

use crate::input::InputArgs;
use crate::stacks::StackArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to write
    #[arg(long, value_name = "FORMAT")]
    pub format: Format,
    /// The recording, or - for stdin [default: stdin if it is a pipe, else perf.data]
    #[arg(short, long, value_name = "FILE")]
    input: Vec<OsString>,
    /// More recordings; only parquet takes several
    #[arg(value_name = "RECORDING")]
    recordings: Vec<OsString>,
    /// Read a file that belongs to another user
    #[arg(short, long)]
    force: bool,
    /// The file, or - for stdout; one named *.gz is compressed. For parquet, a directory
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,
    /// Give each frame its address, at the price of many more stacks
    #[arg(long)]
    addresses: bool,
    /// Give each frame its source file and line, and its address
    #[arg(long)]
    lines: bool,
    /// folded, speedscope: count samples, not the sum of their periods
    #[arg(short = 'n', long)]
    count_samples: bool,
    /// folded: keep the parameters of functions
    #[arg(long)]
    pub parameters: bool,
    /// folded: end kernel, JIT and inlined functions in _[k], _[j] and _[i]
    #[arg(long)]
    pub marks: bool,
    /// parquet: write only this table, to a file or stdout
    #[arg(long, value_parser = ["samples", "stacks", "frames", "recordings"])]
    pub table: Option<String>,
    #[command(flatten)]
    pub stacks: StackArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A line for each stack, for flame graph tools
    Folded,
    /// For `pprof` and the services that take its profiles
    Pprof,
    /// For the Firefox Profiler
    Firefox,
    /// For Perfetto, with scheduling, tracepoints and traced calls
    Perfetto,
    /// For speedscope
    Speedscope,
    /// Tables of many recordings, for DuckDB or Spark
    Parquet,
}

impl Args {
    /// Refuses the options that the format has no use for.
    pub fn check(&self) -> anyhow::Result<()> {
        use Format::{Folded, Parquet, Speedscope};
        let is = |formats: &[Format]| formats.contains(&self.format);
        for (option, given, applies) in [
            ("--addresses", self.addresses, !is(&[Folded, Speedscope])),
            ("--lines", self.lines, !is(&[Folded])),
            (
                "--count-samples",
                self.count_samples,
                is(&[Folded, Speedscope]),
            ),
            ("--parameters", self.parameters, is(&[Folded])),
            ("--marks", self.marks, is(&[Folded])),
            ("--table", self.table.is_some(), is(&[Parquet])),
        ] {
            let format = format!("{:?}", self.format).to_lowercase();
            ensure!(
                !given || applies,
                "{option} does not apply to --format {format}"
            );
        }
        ensure!(
            self.inputs().len() == 1 || is(&[Parquet]),
            "only --format parquet takes several recordings"
        );
        Ok(())
    }

    /// There is at least one.
    pub fn inputs(&self) -> Vec<InputArgs> {
        let named = self.input.iter().chain(&self.recordings).cloned().map(Some);
        let usual = (self.input.is_empty() && self.recordings.is_empty()).then_some(None);
        let input = |input| InputArgs {
            input,
            force: self.force,
            ..InputArgs::default()
        };
        named.chain(usual).map(input).collect()
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        (options.addresses, options.lines) = (self.addresses, self.lines);
        options.moments = matches!(self.format, Format::Firefox | Format::Speedscope);
        options.unnamed_addresses = !matches!(self.format, Format::Folded | Format::Speedscope);
        options.thread_ids = self.format != Format::Folded;
        options
    }

    pub fn weight(&self) -> Weight {
        match self.count_samples {
            true => Weight::Samples,
            false => Weight::Period,
        }
    }
}
