//! Choosing samples by thread, CPU, time, binary and symbol.

mod functions;
mod lists;
mod location;
mod switch;
#[cfg(test)]
mod tests;
mod time;

use std::ffi::OsString;

use anyhow::{Context, ensure};
use perf_format::{Metadata, SampleType};

pub use functions::{containing, matching};
pub use lists::{Names, Ranges, numbers};
pub use location::LocationFilter;
pub use switch::Switch;
#[cfg(feature = "tracepoint")]
pub use {lists::ids, time::interval};

/// The filters that `script` and `report` share.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct FilterArgs {
    /// Only these commands; an entry file://PATH stands for the lines of that file
    #[arg(short, long, value_name = "COMM,...")]
    pub comms: Option<OsString>,
    /// Only these processes
    #[arg(long, value_name = "PID,...")]
    pub pid: Option<String>,
    /// Only these threads
    #[arg(long, value_name = "TID,...")]
    pub tid: Option<String>,
    /// Only these CPUs, such as 0,2-3
    #[arg(short = 'C', long, value_name = "CPU,...")]
    pub cpu: Option<String>,
    /// Only these binaries
    #[arg(long, value_name = "DSO,...")]
    pub dsos: Option<OsString>,
    /// Only these symbols or hexadecimal addresses
    #[arg(short = 'S', long, value_name = "SYMBOL,...")]
    pub symbols: Option<OsString>,
    /// Only these times: "START,STOP ...", 10%/2,... or 0%-10%,...
    #[arg(long, value_name = "RANGES")]
    pub time: Option<String>,
    /// Count time off the CPU (`record --off-cpu`) together with time on it
    #[arg(long, help_heading = crate::options::OWN)]
    pub add_off_cpu: bool,
    /// `script --addr-range`: how many bytes each address in `symbols` covers.
    #[arg(skip)]
    pub addr_range: Option<u64>,
    /// `script --reltime`: whether `time` counts from the first sample.
    #[arg(skip)]
    pub relative_time: bool,
}

impl FilterArgs {
    /// Finds the mistakes that do not depend on the recording.
    pub fn check_syntax(&self) -> anyhow::Result<()> {
        Filters::for_span(self, Some((0, 1 << 32))).map(drop)
    }
}

/// The parsed filters. Each test is one branch when its filter is not in use.
#[derive(Clone, Debug, Default)]
pub struct Filters {
    pub comms: Option<Names>,
    pub dsos: Option<Names>,
    pub symbols: Option<Names>,
    /// For `Settings::off_cpu_as`.
    pub off_cpu_as: Option<usize>,
    addresses: Ranges<u64>,
    pids: Option<Ranges<i32>>,
    tids: Option<Ranges<i32>>,
    cpus: Option<Ranges<u32>>,
    times: Option<Ranges<u64>>,
}

impl Filters {
    pub fn new(args: &FilterArgs, metadata: &Metadata) -> anyhow::Result<Self> {
        let has_cpu = |event: &perf_format::Event| event.attr.sample_type.contains(SampleType::CPU);
        ensure!(
            args.cpu.is_none() || metadata.events().iter().any(has_cpu),
            "--cpu: the samples have no CPU numbers (`perf record --sample-cpu` adds them)"
        );
        let mut filters = Self::for_span(args, metadata.features().sample_times().ok().flatten())?;
        if args.add_off_cpu {
            let clock = metadata
                .events()
                .iter()
                .position(|event| event.attr.is_clock());
            filters.off_cpu_as = Some(clock.context(
                "--add-off-cpu: no event counts time; record with `--off-cpu -e cpu-clock`",
            )?);
        }
        Ok(filters)
    }

    /// `span` holds the times of the first and last samples, if they were recorded.
    fn for_span(args: &FilterArgs, span: Option<(u64, u64)>) -> anyhow::Result<Self> {
        let names = |list: &Option<OsString>| list.as_deref().map(Names::parse).transpose();
        let ids = |list: &Option<String>| list.as_deref().map(lists::ids).transpose();
        let times = |text| time::parse(text, span, args.relative_time);
        let mut symbols = names(&args.symbols).context("--symbols")?;
        let width = args.addr_range.unwrap_or(1);
        let addresses = symbols.as_mut().map(|names| names.take_addresses(width));
        Ok(Self {
            comms: names(&args.comms).context("--comms")?,
            dsos: names(&args.dsos).context("--dsos")?,
            symbols,
            off_cpu_as: None,
            addresses: addresses.unwrap_or_default(),
            pids: ids(&args.pid).context("--pid")?,
            tids: ids(&args.tid).context("--tid")?,
            cpus: (args.cpu.as_deref().map(lists::numbers).transpose()).context("--cpu")?,
            times: (args.time.as_deref().map(times).transpose()).context("--time")?,
        })
    }

    /// As in perf, a sample without a time is kept.
    #[inline]
    pub fn keeps_time(&self, time: u64) -> bool {
        (self.times.as_ref()).is_none_or(|times| time == 0 || times.contains(time))
    }

    #[inline]
    pub fn keeps_cpu(&self, cpu: Option<u32>) -> bool {
        (self.cpus.as_ref()).is_none_or(|cpus| cpu.is_some_and(|cpu| cpus.contains(cpu)))
    }

    #[inline]
    pub fn keeps_thread(&self, comm: &[u8], pid: i32, tid: i32) -> bool {
        self.comms.as_ref().is_none_or(|comms| comms.contains(comm))
            && self.pids.as_ref().is_none_or(|pids| pids.contains(pid))
            && self.tids.as_ref().is_none_or(|tids| tids.contains(tid))
    }

    /// Whether a sample's address must be looked up before it can be kept.
    #[inline]
    pub fn needs_location(&self) -> bool {
        self.dsos.is_some() || self.symbols.is_some()
    }

    /// `names` are the short and long names of the binary, if the address is mapped.
    #[inline]
    pub fn keeps_dso(&self, names: Option<(&[u8], &[u8])>) -> bool {
        self.dsos.as_ref().is_none_or(|dsos| {
            names.is_some_and(|(short, long)| dsos.contains(short) || dsos.contains(long))
        })
    }

    /// `name` is that of the symbol, if there is one, and `mapped_ip` the address, if it is mapped.
    #[inline]
    pub fn keeps_symbol(&self, name: Option<&[u8]>, mapped_ip: Option<u64>) -> bool {
        self.symbols.as_ref().is_none_or(|symbols| {
            name.is_some_and(|name| symbols.contains(name))
                || mapped_ip.is_some_and(|ip| self.addresses.contains(ip))
        })
    }
}
