//! The options of `diff`.

use std::ffi::OsString;

use anyhow::{Context as _, bail, ensure};
use clap::{ArgAction, FromArgMatches};

use crate::config::Config;
use crate::filter::FilterArgs;
use crate::input::{DEFAULT_FILE, InputArgs};
use crate::options::OWN;
use crate::report;
use crate::symbol_args::SymbolArgs;

const OLD_FILE: &str = "perf.data.old";
const DEFAULT_ORDER: &str = "dso,symbol";
const STREAM_ORDER: &str = "srcline,symbol,dso";

#[derive(Debug, clap::Args)]
#[command(mut_arg("comms", |arg| arg.short('C')), mut_arg("cpu", |arg| arg.short(None)))]
#[command(mut_arg("dsos", |arg| arg.short('d')))]
#[command(mut_arg("time", |arg| arg.help("Only these times, as for `report`; A:B gives each file its own")))]
pub struct Args {
    /// The baseline, and the recordings to compare with it [default: perf.data.old perf.data]
    #[arg(value_name = "FILE")]
    files: Vec<OsString>,
    /// delta-abs, delta, ratio, wdiff:W1,W2, cycles, or ferf's own `absolute` [default: delta-abs]
    #[arg(short, long, value_name = "MODE", value_parser = Compute::parse)]
    compute: Option<Compute>,
    /// Leave out rows that the baseline lacks, or that only it has
    #[arg(short, long)]
    pub baseline_only: bool,
    /// Show the periods
    #[arg(short, long)]
    pub period: bool,
    /// Show how each value is computed
    #[arg(short = 'F', long)]
    pub formula: bool,
    /// With `-c cycles`, show how the differences are spread
    #[arg(long)]
    pub cycles_hist: bool,
    /// Compare the five hottest paths of two recordings with branch stacks
    #[arg(long, conflicts_with_all = ["sort", "baseline_only", "period", "formula", "order", "field_separator"])]
    pub stream: bool,
    /// Match rows by these keys of `report`; +KEY adds to the default [default: dso,symbol]
    #[arg(short, long, value_name = "KEY,...")]
    sort: Option<String>,
    /// Sort by the recording with this index; 0 is the baseline [default: 1]
    #[arg(short, long, value_name = "N")]
    order: Option<usize>,
    /// Put this between columns; within them it becomes a dot
    #[arg(short = 't', long, value_name = "TEXT")]
    pub field_separator: Option<String>,
    /// Whether percentages are of the chosen samples or of all [default: absolute]
    #[arg(long, value_parser = ["relative", "absolute"])]
    percentage: Option<String>,
    /// First print every record of each recording
    #[arg(short = 'D', long)]
    pub dump_raw_trace: bool,
    /// Read files that belong to another user
    #[arg(short, long)]
    force: bool,
    /// Show addresses, paths and the origin of each symbol
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Print no headings or warnings
    #[arg(short, long)]
    pub quiet: bool,
    #[arg(short, long, hide = true)]
    modules: bool,
    /// Fail if the total or a row grew, beyond noise, by more than this percentage of the
    /// baseline's total; implies `-c absolute`
    #[arg(long, value_name = "PERCENT", value_parser = limit, help_heading = OWN)]
    pub fail_over: Option<f64>,
    #[command(flatten, next_help_heading = "Choosing samples")]
    filters: FilterArgs,
    #[command(flatten, next_help_heading = "Symbols")]
    symbols: SymbolArgs,
}

/// What is shown for each recording after the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compute {
    Delta,
    /// The same figures, sorted by their size.
    DeltaAbs,
    Ratio,
    /// The weights of the baseline and of the other.
    Weighted(i64, i64),
    Cycles,
    Absolute,
}

impl Compute {
    fn parse(text: &str) -> anyhow::Result<Self> {
        Ok(match text {
            "delta" => Self::Delta,
            "delta-abs" => Self::DeltaAbs,
            "ratio" => Self::Ratio,
            "cycles" => Self::Cycles,
            "absolute" => Self::Absolute,
            _ if text.starts_with("wdiff") => {
                let weight = |text: &str| text.parse().ok().filter(|weight| *weight != 0);
                let weights = text
                    .strip_prefix("wdiff:")
                    .and_then(|it| it.split_once(','));
                let (old, new) = weights
                    .and_then(|(old, new)| weight(old).zip(weight(new)))
                    .context("expected two weights other than 0, as in wdiff:1,2")?;
                Self::Weighted(old, new)
            }
            _ => bail!("expected delta, delta-abs, ratio, wdiff:W1,W2, cycles or absolute"),
        })
    }
}

fn limit(text: &str) -> anyhow::Result<f64> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    let number = number.filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.context("expected a percentage such as 5")
}

impl Args {
    pub fn compute(&self, config: &Config) -> anyhow::Result<Compute> {
        let asked = self.compute.or(self.fail_over.map(|_| Compute::Absolute));
        let compute = match asked {
            Some(compute) => compute,
            None => (config.with("diff.compute", Compute::parse)?).unwrap_or(Compute::DeltaAbs),
        };
        ensure!(
            self.fail_over.is_none() || compute == Compute::Absolute,
            "--fail-over goes only with `-c absolute`"
        );
        ensure!(
            !self.cycles_hist || compute == Compute::Cycles,
            "--cycles-hist goes only with `-c cycles`"
        );
        ensure!(
            !(self.formula && matches!(compute, Compute::Cycles | Compute::Absolute)),
            "--formula does not go with `-c cycles` or `-c absolute`"
        );
        ensure!(
            !(self.stream && (asked.is_some() || self.files.len() > 2)),
            "--stream compares two recordings, and takes no -c or --fail-over"
        );
        ensure!(
            !(compute == Compute::Absolute && self.percentage.is_some()),
            "--percentage does not go with `-c absolute`, which counts only the chosen samples"
        );
        Ok(compute)
    }

    /// The index of the recording that the rows are sorted by.
    pub fn order(&self, config: &Config) -> anyhow::Result<usize> {
        let configured = config.with("diff.order", |text| anyhow::Ok(text.parse()?))?;
        let (order, last) = (
            self.order.or(configured).unwrap_or(1),
            self.files().len() - 1,
        );
        ensure!(
            order <= last,
            "--order {order}: the recordings are numbered from 0 to {last}"
        );
        Ok(order)
    }

    fn files(&self) -> Vec<OsString> {
        match &self.files[..] {
            [] => vec![OLD_FILE.into(), DEFAULT_FILE.into()],
            [new] => vec![OLD_FILE.into(), new.clone()],
            files => files.to_vec(),
        }
    }

    /// For each recording, the options of the report that has its rows.
    pub fn reports(&self) -> anyhow::Result<Vec<report::Args>> {
        let files = self.files();
        ensure!(
            files.iter().filter(|file| *file == "-").count() <= 1,
            "only one recording can come from standard input"
        );
        let times: Vec<_> = self
            .filters
            .time
            .iter()
            .flat_map(|it| it.split(':'))
            .collect();
        ensure!(
            times.len() <= 1 || times.len() == files.len(),
            "--time: {} ranges for {} recordings",
            times.len(),
            files.len()
        );
        let report = |(index, file)| self.report(file, times.get(index).or(times.first()).copied());
        files.into_iter().enumerate().map(report).collect()
    }

    fn report(&self, file: OsString, time: Option<&str>) -> anyhow::Result<report::Args> {
        let command = <report::Args as clap::Args>::augment_args(clap::Command::new("report"));
        let mut args = report::Args::from_arg_matches(&command.try_get_matches_from(["report"])?)?;
        args.input = InputArgs {
            input: Some(file),
            force: self.force,
            ..InputArgs::default()
        };
        (args.verbose, args.quiet) = (self.verbose, self.quiet);
        (args.filters, args.symbols) = (self.filters.clone(), self.symbols.clone());
        args.filters.time = time.map(Into::into);
        args.choice.percentage.clone_from(&self.percentage);
        args.columns
            .field_separator
            .clone_from(&self.field_separator);
        let sort = self.sort.as_deref().unwrap_or(DEFAULT_ORDER);
        args.columns.sort = Some(match sort.strip_prefix('+') {
            _ if self.stream => STREAM_ORDER.into(),
            Some(more) => format!("{DEFAULT_ORDER},{more}"),
            None => sort.into(),
        });
        (args.columns.branch_stack, args.chains.children) = (Some(false), Some(false));
        args.chains.no_call_graph = true;
        Ok(args)
    }
}
