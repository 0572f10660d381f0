//! The times below the counts.

use crate::compat::Release;
use crate::stat::tally::Mean;
use crate::stat::times::Usage;

const NANOSECONDS: f64 = 1e9;

#[derive(Debug, Default)]
pub struct Totals {
    /// The nanoseconds that each run took.
    pub runs: Vec<u64>,
    pub lists_runs: bool,
    pub usage: Option<Usage>,
}

impl Totals {
    pub(super) fn text(&self, elapsed: &Mean, release: Release) -> String {
        let (mean, error) = (elapsed.value / NANOSECONDS, elapsed.error() / NANOSECONDS);
        if self.runs.len() <= 1 {
            let usage = self.usage.map(|usage| {
                let [user, system] = usage.map(|time| time.as_secs_f64());
                format!("\n\n {user:17.9} seconds user\n {system:17.9} seconds sys\n")
            });
            return format!(
                " {mean:17.9} seconds time elapsed{}\n\n",
                usage.unwrap_or_default()
            );
        }
        let places = match release {
            Release::V7_3 => 9,
            // Two digits more than the first of the error.
            _ => (-error.log10()).ceil().clamp(0.0, 9.0) as usize + 2,
        };
        let table = if self.lists_runs {
            self.table(mean, places)
        } else {
            String::new()
        };
        let noise = super::line::noise(elapsed);
        format!("{table} {mean:17.places$} +- {error:.places$} seconds time elapsed{noise}\n\n")
    }

    fn table(&self, mean: f64, places: usize) -> String {
        let indent = " ".repeat(
            18_usize
                .saturating_sub(format!("{mean:.places$}").len())
                .max(1),
        );
        let row = |&run: &u64| {
            let run = run as f64 / NANOSECONDS;
            // A mark for each five per cent that it is off.
            let marks = "#".repeat(1 + (20.0 * (run - mean) / run).abs().min(1000.0) as usize);
            format!(" {run:17.places$} ({:+.places$}) {marks}\n", run - mean)
        };
        let rows: String = self.runs.iter().map(row).collect();
        format!("{indent}# Table of individual measurements:\n{rows}\n{indent}# Final result:\n")
    }
}
