//! `sched`, where perf is wrong or is no measure.

use crate::{ferf, perf_text, stage};

/// The words of the summary's row for a thread.
fn row<'a>(text: &'a str, thread: &str) -> Option<Vec<&'a str>> {
    let mut rows = text
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.find(|words| words.first() == Some(&thread))
}

#[test]
fn the_summary_has_all_the_time_of_a_thread_that_exits() {
    let stage = stage(&["sched-exit.data"]);
    let run = ferf(
        &stage,
        "sched timehist -i sched-exit.data -S --no-call-graph",
    );
    let (lines, summary) = run.text().split_once("Runtime summary").unwrap();
    let (_, exited) = summary.split_once("Terminated tasks:").unwrap();
    let thread = exited.split_whitespace().next().unwrap();
    let slices = lines.lines().filter(|line| line.contains(thread));
    let times: Vec<f64> = slices
        .map(|line| line.split_whitespace().last().unwrap().parse().unwrap())
        .collect();

    let sums = row(exited, thread).unwrap();
    assert_eq!((times.len(), sums[2]), (2, "2"));
    assert!((sums[3].parse::<f64>().unwrap() - times.iter().sum::<f64>()).abs() < 0.002);
    let perf = perf_text("sched-exit.data/sched_timehist_-s@7.3");
    assert_eq!(row(&perf, thread).unwrap()[2], "1");
}

#[test]
fn migrations_are_counted_whether_or_not_they_are_shown() {
    let run = ferf(
        &stage(&["sched.data"]),
        "sched timehist -i sched.data -s --no-call-graph",
    );
    let shown = perf_text("sched.data/sched_timehist_--no-call-graph_-S_-M@7.3");
    assert!(shown.ends_with(run.text()));
    assert_ne!(row(run.text(), "audio[24301]").unwrap().last(), Some(&"0"));
}

#[test]
fn mistakes_get_one_line() {
    let stage = stage(&["sched.data", "calls.data"]);
    for (line, cause) in [
        (
            "sched latency -i calls.data",
            "it has no sched:sched_switch events",
        ),
        (
            "sched latency -i sched.data -s name",
            "`name` is not one of",
        ),
        ("sched timehist -i sched.data -s -w", "-s cannot go with -w"),
        ("sched map -i sched.data --cpus x", "--cpus"),
        ("sched replay", "ferf lacks perf's `sched replay`"),
    ] {
        assert!(ferf(&stage, line).error().contains(cause), "{line}");
    }
}
