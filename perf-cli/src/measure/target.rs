//! Which tasks and CPUs to measure.

use anyhow::bail;
use perf_record::{Target, cpus};

#[derive(Debug, Default, clap::Args)]
pub struct TargetArgs {
    /// Measure these running processes
    #[arg(short, long, value_name = "PID,...", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(i32).range(1..))]
    pub pid: Vec<i32>,
    /// Measure these running threads
    #[arg(short, long, value_name = "TID,...", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(i32).range(1..))]
    pub tid: Vec<i32>,
    /// Measure every task on every CPU
    #[arg(short, long)]
    pub all_cpus: bool,
    /// Measure on these CPUs, such as 0,2-3
    #[arg(short = 'C', long, value_name = "LIST")]
    pub cpu: Option<String>,
}

impl TargetArgs {
    /// What the options name, if any is given. As in perf, tasks take the place of `-a`.
    pub fn target(&self) -> anyhow::Result<Option<Target>> {
        let mut target = match (&self.pid[..], &self.tid[..]) {
            ([], []) if self.all_cpus || self.cpu.is_some() => Target::cpus(cpus::online()?),
            ([], []) => return Ok(None),
            (processes, []) => Target::processes(processes)?,
            ([], threads) => Target::threads(threads)?,
            _ => bail!("-p and -t do not go together"),
        };
        if let Some(list) = &self.cpu {
            target.cpus = cpus::chosen(list)?;
        }
        Ok(Some(target))
    }
}
