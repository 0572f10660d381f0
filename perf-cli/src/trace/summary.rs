//! The tables of `-s` and `-S`.

use perf_analysis::Roster;
use perf_analysis::syscalls::{Activity, Summary};

use super::args::{Args, SummaryMode};
use super::calls::Calls;
use crate::replay::time::as_milliseconds;
use crate::text::{put, putf};

const HEADING: &str = "
   syscall            calls  errors  total       min       avg       max       stddev
                                     (msec)    (msec)    (msec)    (msec)        (%)
   --------------- --------  ------ -------- --------- --------- ---------     ------
";

/// The busiest thread comes last, where it stays on the screen.
pub fn write(out: &mut Vec<u8>, summary: &Summary, roster: &Roster, calls: &Calls, args: &Args) {
    put!(out, "\n Summary of events:\n\n");
    let mut activities: Vec<_> = summary.activities().collect();
    activities.sort_by_key(|(thread, activity)| (activity.steps, roster[*thread].tid));
    for (thread, activity) in activities {
        let (thread, steps) = (&roster[thread], activity.steps);
        match args.summary_mode {
            SummaryMode::Total => put!(out, " total, ", summary.steps(), " events"),
            SummaryMode::Thread => {
                put!(
                    out,
                    " ",
                    thread.comm,
                    " (",
                    thread.tid,
                    "), ",
                    steps,
                    " events, "
                );
                putf!(out, "{:.1}%", steps as f64 / summary.steps() as f64 * 100.0);
            }
        }
        for (count, kind) in [
            (activity.major_faults, "maj"),
            (activity.minor_faults, "min"),
        ] {
            if count > 0 {
                put!(out, ", ", count, " ", kind, "faults");
            }
        }
        if args.sched {
            putf!(out, ", {:.3} msec", as_milliseconds(activity.runtime));
        }
        put!(out, "\n", HEADING);
        write_rows(out, activity, calls, args);
        put!(out, "\n\n");
    }
}

fn write_rows(out: &mut Vec<u8>, activity: &Activity, calls: &Calls, args: &Args) {
    let most = args.max_summary.filter(|most| *most > 0);
    for (id, sums) in activity
        .calls()
        .into_iter()
        .take(most.unwrap_or(usize::MAX))
    {
        let (name, times) = (calls.name(id), sums.durations);
        let (count, failures) = (times.count, sums.errors.values().sum::<u64>());
        let (mean, error) = (times.mean / 1e6, times.relative_error());
        let [min, max] = [times.min, times.max].map(as_milliseconds);
        let total = times.total_milliseconds();
        putf!(
            out,
            "   {name:15} {count:8} {failures:6} {total:9.3} {min:9.3} {mean:9.3} {max:9.3} {error:9.2}%\n"
        );
        for (number, count) in sums.errors.iter().filter(|_| args.errno_summary) {
            put!(
                out,
                "\t\t\t\t",
                calls.architecture().error(*number).0,
                ": ",
                count,
                "\n"
            );
        }
    }
}
