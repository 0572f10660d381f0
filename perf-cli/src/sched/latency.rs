//! `ferf sched latency`: a table of the waits for a CPU.

use std::cmp::Reverse;

use clap::ValueEnum;
use perf_analysis::sched::{Anomalies, BUCKETS, Delays, Latencies, Scale};
use perf_analysis::{Member, Roster};

use super::SharedArgs;
use super::pass::{Occurrence, Pass, Passed};
use crate::compat::Release;
use crate::context::Context;
use crate::replay::time::{self, as_milliseconds, with_unit};
use crate::symbol_args::SymbolArgs;
use crate::terminal;
use crate::text::cells::Put;
use crate::text::{put, putf};

const NAME_WIDTH: usize = 24;
const BAR_WIDTH: u64 = 40;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) shared: SharedArgs,
    /// Sort by these, the greatest first
    #[arg(
        short,
        long,
        value_name = "KEY,...",
        default_value = "avg,max,switch,runtime"
    )]
    #[arg(value_parser = sort_keys)]
    sort: std::vec::Vec<SortKey>,
    /// The recording is of this CPU alone, so every wake-up and migration begins a wait
    #[arg(short = 'C', long = "CPU", value_name = "N")]
    cpu: Option<i32>,
    /// A row for each thread instead of each name
    #[arg(short, long)]
    pids: bool,
    /// Chart the distribution of the waits
    #[arg(short = 'H', long)]
    histogram: bool,
    /// The ranges of the chart; implies -H
    #[arg(long, value_name = "MODE")]
    hist_mode: Option<HistogramMode>,
    /// Only the waits that end in this time, in seconds
    #[arg(long, value_name = "START,STOP")]
    time: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum SortKey {
    Pid,
    Avg,
    Max,
    Switch,
    Runtime,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum HistogramMode {
    Log,
    Linear,
}

fn sort_keys(list: &str) -> Result<Vec<SortKey>, String> {
    let words = list.split([',', ' ']).filter(|word| !word.is_empty());
    let unknown = |word| format!("`{word}` is not one of pid, avg, max, switch and runtime");
    let key = |word| SortKey::from_str(word, false).map_err(|_| unknown(word));
    words.map(key).collect()
}

impl SortKey {
    fn value(self, row: &Delays, roster: &Roster) -> i128 {
        match self {
            Self::Pid => roster[row.thread].tid.into(),
            Self::Avg => row.mean().into(),
            Self::Max => row.max().into(),
            Self::Switch => row.count.into(),
            Self::Runtime => row.runtime.into(),
        }
    }
}

pub(super) fn run(args: &Args, shared: &SharedArgs, context: &Context) -> anyhow::Result<()> {
    let release = context.compat.release;
    let scale = match args.hist_mode {
        Some(HistogramMode::Linear) => Scale::Linear,
        _ => Scale::Doubling,
    };
    let one_cpu = args.cpu.is_some_and(|cpu| cpu != -1);
    let mut latencies = Latencies::new(super::window(args.time.as_deref())?, scale, one_cpu);
    let pass = Pass::open(
        shared,
        &SymbolArgs::default(),
        release > Release::V6_1,
        context,
    )?;
    let passed = pass.run(|roster, _, occurrence| {
        if let Occurrence::Event(event) = occurrence {
            latencies.add(roster, &event);
        }
        Ok(())
    })?;

    let roster = &passed.roster;
    let mut rows = latencies.delays(roster, !args.pids);
    rows.sort_by_cached_key(|row| {
        let values = args.sort.iter().map(|key| key.value(row, roster));
        Reverse(values.collect::<Vec<_>>())
    });
    let chart = (args.histogram || args.hist_mode.is_some()).then_some(scale);
    let out = &mut Vec::new();
    if rows.is_empty() && release >= Release::V7_3 {
        terminal::message(format_args!(
            "{}: no thread waited for a CPU",
            shared.input.name()
        ));
    } else {
        let total = write_table(
            out,
            &rows,
            roster,
            chart.filter(|_| shared.verbose > 0),
            release,
        );
        write_anomalies(out, latencies.anomalies(), &passed);
        if let Some(scale) = chart {
            let title = "CPU Wait Latency Distribution Histogram (between snapshots)";
            write_chart(out, title, &total, scale);
        }
    }
    passed.conclude(context.output()?, out)
}

fn rule(out: &mut Vec<u8>, length: usize) {
    putf!(out, " {:-<length$}\n", "");
}

/// Gives the sum of the rows.
fn write_table(
    out: &mut Vec<u8>,
    rows: &[Delays],
    roster: &Roster,
    chart: Option<Scale>,
    release: Release,
) -> Delays {
    let is_old = release < Release::V7_3;
    let [top, bottom, last] = if is_old {
        [139, 113, 51]
    } else {
        [138, 138, 54]
    };
    put!(out, "\n");
    rule(out, top);
    write_heading(out, release);
    rule(out, top);
    let mut total = Delays::default();
    for row in rows {
        write_name(out, &roster[row.thread], row.threads);
        if is_old {
            write_old_row(out, row)
        } else {
            write_row(out, row)
        }
        if let Some(scale) = chart {
            write_chart(out, "Task Latency Histogram", row, scale);
        }
        total.absorb(row);
    }
    rule(out, bottom);
    let runtime = match is_old {
        true => format!("|{:11.3} ms", as_milliseconds(total.runtime)),
        false => format!("  |{:>15}", with_unit(total.runtime)),
    };
    putf!(
        out,
        "{:NAME_WIDTH$}{runtime} |{:9} |\n",
        "  TOTAL:",
        total.count
    );
    rule(out, last);
    total
}

fn write_heading(out: &mut Vec<u8>, release: Release) {
    let count = match release {
        Release::V6_1 => "Switches",
        Release::V6_12 => " Count  ",
        Release::V7_3 => {
            return put!(
                out,
                "  Task                    |    Runtime     |  Count   |    Avg delay    |",
                "    Max delay    |      Max delay start  |     Max delay end     |\n"
            );
        }
    };
    put!(
        out,
        "  Task                  |   Runtime ms  | ",
        count,
        " | Avg delay ms    | Max delay ms    | Max delay start           | Max delay end          |\n"
    );
}

fn write_name(out: &mut Vec<u8>, thread: &Member, threads: usize) {
    let name = &mut Vec::new();
    put!(name, "  ", thread.comm);
    match threads {
        1 => putf!(name, ":{}", thread.tid),
        _ => putf!(name, ":({threads})"),
    }
    out.left(name, NAME_WIDTH);
}

fn write_row(out: &mut Vec<u8>, row: &Delays) {
    let [runtime, mean, max] = [row.runtime, row.mean(), row.max()].map(with_unit);
    putf!(
        out,
        "  |{runtime:>15} |{:9} |{mean:>16} |{max:>16} |",
        row.count
    );
    for end in [row.longest.0, row.longest.1] {
        time::seconds(out, end, 20);
        put!(out, " s |");
    }
    put!(out, "\n");
}

fn write_old_row(out: &mut Vec<u8>, row: &Delays) {
    let [runtime, mean, max] = [row.runtime, row.mean(), row.max()].map(as_milliseconds);
    if out.last() != Some(&b' ') {
        put!(out, " ");
    }
    putf!(
        out,
        "|{runtime:11.3} ms |{:9} | avg:{mean:8.3} ms | max:{max:8.3} ms",
        row.count
    );
    for (label, end) in [("start", row.longest.0), ("end", row.longest.1)] {
        put!(out, " | max ", label, ": ");
        time::seconds(out, end, 12);
        put!(out, " s");
    }
    put!(out, "\n");
}

fn write_anomalies(out: &mut Vec<u8>, anomalies: Anomalies, passed: &Passed<'_>) {
    let all = anomalies.wakeups;
    let line = |out: &mut Vec<u8>, count: u64, what: &str, end: &str| {
        if count > 0 && all > 0 {
            let share = count as f64 / all as f64 * 100.0;
            putf!(
                out,
                "  INFO: {share:.3}% {what} ({count} out of {all}){end}\n"
            );
        }
    };
    line(out, anomalies.early_wakeups, "unordered timestamps", "");
    passed.write_losses(out);
    let cause = match passed.outcome.lost_records {
        0 => "",
        _ => " (due to lost events?)",
    };
    line(out, anomalies.broken_switches, "context switch bugs", cause);
    put!(out, "\n");
}

fn write_chart(out: &mut Vec<u8>, title: &str, delays: &Delays, scale: Scale) {
    const WIDTH: usize = 67;
    let all = delays.count;
    if all == 0 {
        return;
    }
    putf!(out, "\n {title} (total samples: {all})\n");
    rule(out, WIDTH);
    put!(
        out,
        "  Latency Range    |      Count |    Pct | Histogram Graph\n"
    );
    rule(out, WIDTH);
    for (bucket, count) in delays
        .buckets
        .into_iter()
        .enumerate()
        .filter(|(_, n)| *n > 0)
    {
        let (range, share) = (range(bucket, scale), count as f64 * 100.0 / all as f64);
        let bar = (count * BAR_WIDTH / all).max(1) as usize;
        putf!(
            out,
            "  {range:16} | {count:10} | {share:5.1}% | {:#<bar$}\n",
            ""
        );
    }
    rule(out, WIDTH);
}

/// perf's name for a bucket, in which 1,024 µs pass for a millisecond.
fn range(bucket: usize, scale: Scale) -> String {
    const LAST: usize = BUCKETS - 1;
    let tenths = |count: usize| count as f64 / 10.0;
    match (scale, bucket) {
        (Scale::Linear, 0) => "< 100 us".into(),
        (Scale::Linear, ..10) => format!("{} - {} us", bucket * 100, (bucket + 1) * 100),
        (Scale::Linear, LAST) => format!(">= {:.1} ms", tenths(bucket)),
        (Scale::Linear, _) => format!("{:.1} - {:.1} ms", tenths(bucket), tenths(bucket + 1)),
        (_, 0) => "< 1 us".into(),
        (_, ..=10) => format!("{} - {} us", 1 << (bucket - 1), 1 << bucket),
        (_, LAST) => ">= 1.05 s".into(),
        _ => format!("{} - {} ms", 1 << (bucket - 11), 1 << (bucket - 10)),
    }
}
