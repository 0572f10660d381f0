//! What Perfetto's trace processor makes of scheduling, tracepoints and traced calls, against
//! `ferf script`.

use anyhow::{Result, ensure};

use super::Check;
use super::tools::text;

type Case = fn(&Check) -> Result<String>;

pub const CASES: [(&str, Case); 5] = [
    ("sched_switch", |check| {
        let query = "SELECT '' || count(*) FROM sched";
        agree(check, "sched.data", query, "-F event", "sched_switch")
    }),
    ("switch records", |check| {
        let query = "SELECT '' || count(*) FROM sched JOIN thread USING (utid) WHERE tid != 0";
        agree(check, "pt.data", query, "--show-switch-events", " IN ")
    }),
    ("switch records without CPUs", |check| {
        let query = "SELECT '' || count(*) FROM slice WHERE name = 'Running'";
        agree(check, "sideband.data", query, "--show-switch-events", " IN")
    }),
    ("tracepoints", |check| {
        let query = "SELECT '' || count(*) FROM slice WHERE name = 'raw_syscalls:sys_enter'
            AND extract_arg(arg_set_id, 'debug.id') = 9";
        agree(check, "payloads.data", query, "-F trace", "NR 9 (")
    }),
    ("traced calls", |check| {
        let query = "SELECT '' || count(*) FROM slice WHERE name = 'descend' AND dur >= 0";
        agree(
            check,
            "pt.data",
            query,
            "--itrace=c -F addr,sym",
            " descend",
        )
    }),
];

/// The switches in `payloads.data` were filtered as they were recorded, so they do not join up.
const ERRORS: &str = "SELECT name FROM stats WHERE severity != 'info' AND value > 0
    AND name != 'mismatched_sched_switch_tids'";

/// The query must count as many rows as `script` prints lines with this text, and find no errors.
fn agree(check: &Check, name: &str, query: &str, options: &str, mark: &str) -> Result<String> {
    let recording = testdata::root().join(name);
    let lines = text(&mut check.ferf(&format!("script {options}"), &recording))?;
    let expected = lines.lines().filter(|line| line.contains(mark)).count();
    let trace = check.export("perfetto", &recording)?;
    let seen = check.tools.perfetto(&trace, &[query, ERRORS])?;
    ensure!(
        expected > 0 && seen.trim() == expected.to_string(),
        "expected {expected}, but got {seen}"
    );
    Ok(format!("{expected}, as in script"))
}
